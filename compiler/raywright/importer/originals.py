"""Reading the objects to import."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from raywright.diagnostic import Diagnostic, InputError, RaywrightError, diagnose, has_errors
from raywright.document import Manifest, Origin, Source, Traced, dig
from raywright.importer import server_fields
from raywright.importer.first_draft import KINDS
from raywright.importer.meaning import embedded_map, identical
from raywright.language.project import Project
from raywright.objects.schema import OLD_RAY_API, RAY_API
from raywright.pipeline.ignores import unsilenced
from raywright.releases import Target
from raywright.rules.neighbours import check_environment
from raywright.rules.runner import check_manifest
from raywright.rules.schema_check import is_tool_config
from raywright.sources import recognition
from raywright.sources.discovery import by_project, select
from raywright.sources.inputs import ReadFile, read_files
from raywright.yamlio import dump, locate

_DOCUMENT_MARK = re.compile(r"(---|\.\.\.)(\s|$)")


class Original(NamedTuple):
    """`manifest` is without what the server wrote."""

    manifest: Manifest
    origin: Origin

    @property
    def kind(self) -> str:
        return str(self.manifest.get("kind"))

    @property
    def name(self) -> str:
        return str(dig(self.manifest, "metadata", "name") or dig(self.manifest, "metadata", "generateName") or "")

    @property
    def namespace(self) -> str:
        return str(dig(self.manifest, "metadata", "namespace") or "")

    @property
    def title(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    @property
    def place(self) -> str:
        return f"{self.origin.source.name}:{self.origin.line}"

    def is_ray(self, api_version: str = RAY_API) -> bool:
        return self.kind in KINDS and self.manifest.get("apiVersion") == api_version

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


def read_originals(paths: Sequence[str], cwd: Path, warnings: list[str]) -> list[Original]:
    """Raises InputError if a file does not parse, since importing the rest would lose objects in silence."""
    by_project(paths, cwd)  # Refuses a path that does not exist.
    selection = select(Project(cwd), paths, cwd, beyond_sources=True)
    warnings += [f"skipped {folder.name}, which is a Raywright project" for folder in selection.other_projects]
    files = read_files(selection.files, cwd)
    patches = recognition.KustomizePatches([entry.file.path for entry in files if entry.file.path], cwd)
    originals: dict[str, Original] = {}
    faults: list[Diagnostic] = []
    for entry in files:
        if reason := _reason_to_skip(entry, patches):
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


def _reason_to_skip(entry: ReadFile, patches: recognition.KustomizePatches) -> str | None:
    path = entry.file.path
    if path is None or entry.file.named:
        return None
    if recognition.in_helm_chart(path) or recognition.trips_over_template(entry.source, entry.faults):
        return "a template: import the output of `helm template` instead"
    return "a kustomize patch: import the output of `kustomize build` to get its effect" if path in patches else None


def _objects_in(entry: ReadFile, warnings: list[str]) -> Iterator[Original]:
    for value, origin in entry.documents:
        if not (recognition.is_manifest(value) and value.get("kind")) or is_tool_config(value):
            warnings.append(f"skipped {origin.source.name}:{origin.line}, which is no Kubernetes object")
            continue
        original = Original(server_fields.authored(value), origin)
        if maker := server_fields.maker(value):
            warnings.append(f"skipped {original.title}: {maker} makes it, so that is the one to import")
            continue
        warnings += [f"{original.title} comes from a cluster: {doubt}" for doubt in server_fields.doubts(value)]
        yield original


def faults_in(originals: list[Original], target: Target, project: Project) -> list[Diagnostic]:
    """What `check` says of them, at the lines of the input."""
    checked = [check_manifest(original.manifest, target, project.gitops) for original in originals]
    findings = [(index, *found) for index, each in enumerate(checked) for found in each.findings]
    findings += check_environment([each.workload for each in checked])
    faults = []
    for index, rule, finding in sorted(findings, key=lambda found: found[0]):
        origin = locate(Traced(*originals[index]), finding.path, finding.within)
        faults.append(diagnose(rule.id, origin, finding.message, finding.hint, finding.severity or rule.severity))
    return list(unsilenced(faults, project.settings))
