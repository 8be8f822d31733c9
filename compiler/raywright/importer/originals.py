"""Reading the objects to import."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from raywright.diagnostic import Diagnostic, InputError, RaywrightError, has_errors
from raywright.document import Manifest, Origin, Source, Traced
from raywright.importer import server_fields
from raywright.importer.meaning import embedded_map, identical
from raywright.language.project import Project
from raywright.objects.identity import Identity
from raywright.objects.kinds import OLD_RAY_API, RAY_API, RAY_KINDS
from raywright.pipeline.results import Setup
from raywright.pipeline.stages import compile_documents
from raywright.rules.schema_check import is_tool_config
from raywright.sources import recognition
from raywright.sources.discovery import select
from raywright.sources.files import Files
from raywright.sources.inputs import Document, ReadFile, read_file
from raywright.sources.project_files import by_project
from raywright.yamlio import dump

_DOCUMENT_MARK = re.compile(r"(---|\.\.\.)(\s|$)")


class Original(NamedTuple):
    """`manifest` is without what the server wrote."""

    manifest: Manifest
    origin: Origin

    @property
    def identity(self) -> Identity:
        return Identity.of(self.manifest)

    @property
    def place(self) -> str:
        return f"{self.origin.source.name}:{self.origin.line}"

    def is_ray(self, api_version: str = RAY_API) -> bool:
        return self.identity.kind in RAY_KINDS and self.manifest.get("apiVersion") == api_version

    def text(self) -> str:
        """As it was written, comments and all, if it has a document to itself and has lost nothing."""
        lines, first, last = self.origin.source.lines, self.origin.line - 1, self.origin.line
        if self.origin.trail is None:
            while first > 0 and not _DOCUMENT_MARK.match(lines[first - 1]):
                first -= 1
            while last < len(lines) and not _DOCUMENT_MARK.match(lines[last]):
                last += 1
        text = "\n".join(lines[first:last]).strip("\n") + "\n"
        is_whole = identical(embedded_map(text), self.manifest) and not recognition.is_rendered(Source("", text))
        return text if is_whole else dump(self.manifest)


def read_originals(files: Files, paths: Sequence[str], warnings: list[str]) -> list[Original]:
    """Raises InputError if a file does not parse, since importing the rest would lose objects in silence."""
    by_project(files, paths)  # Refuses a path that does not exist.
    selection = select(files, Project(files.cwd), paths, beyond_sources=True)
    warnings += [f"skipped {folder.name}, which is a Raywright project" for folder in selection.other_projects]
    read = [read_file(files, file) for file in selection.files]
    patches = recognition.KustomizePatches(files, [entry.file.path for entry in read if entry.file.path])
    originals: dict[str, Original] = {}
    faults: list[Diagnostic] = []
    for entry in read:
        if reason := _reason_to_skip(files, entry, patches):
            warnings.append(f"skipped {entry.source.name}, {reason}")
            continue
        faults += entry.faults
        for original in _objects_in(entry, warnings):
            # The very same object given twice is one.
            originals.setdefault(json.dumps(original.manifest, sort_keys=True), original)
    if has_errors(faults):
        raise InputError(*faults)
    if not any(original.is_ray() or original.is_ray(OLD_RAY_API) for original in originals.values()):
        hint = "give it KubeRay manifests, or pipe in `kustomize build` or `helm template` with `-`"
        raise RaywrightError("the input has no RayCluster, RayJob, RayService or RayCronJob to import", hint)
    return list(originals.values())


def _reason_to_skip(files: Files, entry: ReadFile, patches: recognition.KustomizePatches) -> str | None:
    path = entry.file.path
    if path is None or entry.file.named:
        return None
    if recognition.in_helm_chart(files, path) or recognition.trips_over_template(entry.source, entry.faults):
        return "a template: import the output of `helm template` instead"
    return "a kustomize patch: import the output of `kustomize build` to get its effect" if path in patches else None


def _objects_in(entry: ReadFile, warnings: list[str]) -> Iterator[Original]:
    for value, origin in entry.documents:
        if not (recognition.is_manifest(value) and value.get("kind")) or is_tool_config(value):
            warnings.append(f"skipped {origin.source.name}:{origin.line}, which is no Kubernetes object")
            continue
        original = Original(server_fields.authored(value), origin)
        if maker := server_fields.maker(value):
            warnings.append(f"skipped {original.identity}: {maker} makes it, so that is the one to import")
            continue
        warnings += [f"{original.identity} comes from a cluster: {doubt}" for doubt in server_fields.doubts(value)]
        yield original


def faults_in(originals: list[Original], setup: Setup) -> list[Diagnostic]:
    """What `check` says of them, at the lines of the input."""
    compiled = compile_documents((Document(Traced(*original), is_spec=False) for original in originals), setup)
    return [diagnostic for each in compiled for diagnostic in each.diagnostics]
