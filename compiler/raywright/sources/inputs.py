"""Reading the selected files into the documents to compile."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from raywright.diagnostic import Diagnostic, InputError, source_of
from raywright.document import Source, Traced
from raywright.language.environment import Environment
from raywright.language.layers import Layers, in_environment
from raywright.language.resolution import files_mounts
from raywright.sources import recognition
from raywright.sources.discovery import KUSTOMIZATIONS, InputFile
from raywright.sources.files import Files
from raywright.sources.named_files import NamedFiles
from raywright.yamlio import parse

_UNRELATED = "no spec or Ray manifest"


class Skipped(NamedTuple):
    file: str
    reason: str


class Document(NamedTuple):
    """A `loose` manifest is one that `check` met outside the sources; it need not belong with those of other files."""

    data: Traced
    is_spec: bool
    loose: bool = False

    def is_in(self, environment: Environment) -> bool:
        return not self.is_spec or in_environment(self.data, environment)

    @property
    def scope(self) -> Source | None:
        """Documents of one scope are checked against each other."""
        return self.data.origin.source if self.loose else None


class Inputs(NamedTuple):
    documents: list[Document]
    diagnostics: list[Diagnostic]
    skipped: list[Skipped]

    @classmethod
    def none(cls) -> Inputs:
        return cls([], [], [])


class ReadFile(NamedTuple):
    file: InputFile
    source: Source
    documents: list[Traced]
    faults: list[Diagnostic]

    @property
    def specs(self) -> list[Traced]:
        return [document for document in self.documents if recognition.is_spec(document.value)]


def read_file(files: Files, file: InputFile) -> ReadFile:
    try:
        source = files.source(file.path)
    except InputError as error:
        return ReadFile(file, source_of(error.diagnostics[0]) or Source("", ""), [], list(error.diagnostics))
    documents, faults = parse(source)
    return ReadFile(file, source, [item for document in documents for item in recognition.list_items(document)], faults)


def paths_named_by(specs: Iterable[Traced], environments: list[Environment], files: NamedFiles) -> set[Path]:
    """The Serve configs and shipped files of `specs` in any environment. These are no sources."""
    paths = set()
    for spec in specs:
        for environment in environments:
            with contextlib.suppress(InputError):
                for layer in Layers(spec, environment).layers:
                    named = [*files_mounts(layer), layer.written("serve")]
                    paths |= {files.path_of(path) for path in named if path and isinstance(path.value, str)}
    return paths


def sort_out(files: Files, read: list[ReadFile], named_paths: Callable[[], set[Path]], *, tolerant: bool) -> Inputs:
    """With `tolerant`, what is neither a source nor plainly ours is skipped. Otherwise it is an error."""
    inputs = Inputs.none()
    patches = recognition.KustomizePatches(files, [entry.file.path for entry in read if entry.file.path])
    only_output = all(recognition.is_rendered(entry.source) for entry in read)
    holding_specs: set[Path] | None = None
    for entry in read:
        path, lenient = entry.file.path, tolerant and not entry.file.is_source
        specs = entry.specs
        reason = None
        if path and recognition.is_rendered(entry.source) and not (only_output and entry.file.named):
            reason = "rendered output"
        elif path and path.name in KUSTOMIZATIONS:
            reason = "a kustomization"
        elif path and not specs and (named := named_paths().intersection((path, *path.parents))):
            # Shipping the folder that the specs are in must not hide the manifests beside them.
            if holding_specs is None:
                holding_specs = {
                    f for other in read if other.file.path and other.specs for f in other.file.path.parents
                }
            if not (named <= holding_specs and any(recognition.is_manifest(d.value) for d in entry.documents)):
                continue
        elif path and lenient and (entry.faults or not specs):
            reason = _reason_to_skip(files, entry, path, patches)
        if reason is None:
            is_json_data = path is not None and path.suffix == ".json" and not entry.file.named
            reason = _take(entry, inputs, lenient=lenient, optional=lenient or is_json_data)
        if reason:
            inputs.skipped.append(Skipped(entry.source.name, reason))
    return inputs


def _reason_to_skip(files: Files, entry: ReadFile, path: Path, patches: recognition.KustomizePatches) -> str | None:
    if recognition.in_helm_chart(files, path) or recognition.trips_over_template(entry.source, entry.faults):
        return "a template"
    return "a kustomize patch" if path in patches else None


def _take(entry: ReadFile, inputs: Inputs, *, lenient: bool, optional: bool) -> str | None:
    """Adds the file's documents to `inputs`, or gives the reason why none belongs there."""
    before = len(inputs.documents) + len(inputs.diagnostics)
    for document in entry.documents:
        if recognition.is_spec(document.value):
            inputs.documents.append(Document(document, is_spec=True))
        elif recognition.is_manifest(document.value):
            if not lenient or recognition.concerns_us(document.value):
                inputs.documents.append(Document(document, is_spec=False, loose=lenient))
        elif not optional or recognition.was_meant_as_spec(document.value):
            inputs.diagnostics.append(recognition.stray_document(document))
    ours = before < len(inputs.documents) + len(inputs.diagnostics)
    unread = not entry.source.text and entry.faults
    if ours or not optional or unread or recognition.is_plainly_ours(entry.source.text):
        inputs.diagnostics.extend(entry.faults)
        return None if ours or entry.faults or not entry.documents else _UNRELATED
    return f"does not parse, and is {_UNRELATED}" if entry.faults else _UNRELATED
