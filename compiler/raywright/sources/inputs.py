"""Reading the selected files into the documents to compile."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from raywright.diagnostic import Diagnostic, InputError, RaywrightError, source_of
from raywright.document import Origin, Source, Traced
from raywright.language.environment import Environment
from raywright.language.layers import Layers, in_environment
from raywright.language.resolution import files_mounts
from raywright.sources import recognition
from raywright.sources.discovery import KUSTOMIZATIONS, InputFile
from raywright.sources.files import Files
from raywright.sources.named_files import NamedFiles
from raywright.sources.unread import unread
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
    documents = [item for document in documents for item in recognition.list_items(document)]
    if file.path is None and not (documents or faults):
        # Without `pipefail`, this is all that shows of a failed `kustomize build`.
        raise RaywrightError("standard input is empty", "see whether the command before this one failed")
    return ReadFile(file, source, documents, faults)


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
    holding_specs = cache(lambda: {f for each in read if each.file.path and each.specs for f in each.file.path.parents})
    for entry in read:
        path, lenient = entry.file.path, tolerant and not entry.file.is_source
        specs = entry.specs
        reason = doubt = None
        if path and recognition.is_rendered(entry.source) and not (only_output and entry.file.named):
            reason = "rendered output"
        elif path and path.name in KUSTOMIZATIONS:
            reason = "a kustomization"
        elif path and not specs and (named := named_paths().intersection((path, *path.parents))):
            # Shipping the folder that the specs are in must not hide the manifests beside them.
            if not (named <= holding_specs() and any(recognition.is_manifest(d.value) for d in entry.documents)):
                if not lenient and (doubt := _doubt_about_shipped(entry)) and not files.is_ignored(path):
                    inputs.diagnostics.append(doubt)
                if not entry.file.named:
                    continue
                reason = "checked with the spec that names it"
        elif path and lenient and (entry.faults or not specs):
            reason = _reason_to_skip(files, entry, path, patches)
        if reason is None:
            is_json_data = path is not None and path.suffix == ".json" and not entry.file.named
            reason = _take(entry, inputs, lenient=lenient, optional=lenient or is_json_data)
            if reason and path and not lenient and (doubt := _doubt_about_json(entry)) and not files.is_ignored(path):
                inputs.diagnostics.append(doubt)
        if reason:
            inputs.skipped.append(Skipped(entry.source.name, reason))
    return inputs


def _doubt_about_shipped(entry: ReadFile) -> Diagnostic | None:
    is_broken_source = entry.faults and recognition.is_plainly_a_source(entry.source.text)
    origins = (document.origin for document in entry.documents if recognition.is_shipped_by_mistake(document.value))
    if origin := next(origins, Origin(entry.source) if is_broken_source else None):
        return unread(
            origin, "a spec's `files` or `serve` names this file, which makes it no source", "move it elsewhere"
        )
    return None


def _doubt_about_json(entry: ReadFile) -> Diagnostic | None:
    if entry.faults and not entry.documents and recognition.may_have_held_object(entry.source.text):
        return unread(
            Origin(entry.source, entry.faults[0].line, entry.faults[0].column), "this JSON does not parse", "correct it"
        )
    if origin := next((d.origin for d in entry.documents if recognition.may_hold_object(d.value)), None):
        return unread(
            origin, "this JSON is much like a spec or a manifest, but is neither", "check `kind` and `apiVersion`"
        )
    return None


def _reason_to_skip(files: Files, entry: ReadFile, path: Path, patches: recognition.KustomizePatches) -> str | None:
    if recognition.in_helm_chart(files, path) or recognition.trips_over_template(entry.source, entry.faults):
        return "a template"
    return "a kustomize patch" if path in patches else None


def _take(entry: ReadFile, inputs: Inputs, *, lenient: bool, optional: bool) -> str | None:
    """Adds the file's documents to `inputs`, or gives the reason why none belongs there."""
    before = len(inputs.documents) + len(inputs.diagnostics)
    # What the user names is judged as `render` would judge it. A stream or a folder holds much that is not Ray's.
    is_named = entry.file.named and entry.file.path is not None
    for document in entry.documents:
        if recognition.is_spec(document.value):
            inputs.documents.append(Document(document, is_spec=True))
        elif recognition.is_manifest(document.value):
            if (
                not lenient
                or recognition.concerns_us(document.value)
                or (is_named and recognition.is_plain_object(document.value))
            ):
                inputs.documents.append(Document(document, is_spec=False, loose=lenient))
        elif not optional or recognition.was_meant_as_spec(document.value):
            inputs.diagnostics.append(recognition.stray_document(document))
    ours = before < len(inputs.documents) + len(inputs.diagnostics)
    text = entry.source.text
    is_ours_if_broken = recognition.is_plainly_a_source if is_named or not lenient else recognition.is_plainly_ours
    if ours or not optional or (entry.faults and (not text or is_ours_if_broken(text))):
        inputs.diagnostics.extend(entry.faults)
        return None if ours or entry.faults or not entry.documents else _UNRELATED
    return f"does not parse, and is {_UNRELATED}" if entry.faults else _UNRELATED
