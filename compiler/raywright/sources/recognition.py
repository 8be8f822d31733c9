"""Telling specs, manifests and everything else apart."""

import contextlib
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from raywright.diagnostic import Diagnostic, InputError, closest, diagnose, quoted, suggest
from raywright.document import Source, Traced, dig
from raywright.language.models import KINDS
from raywright.language.project import normal
from raywright.objects.kinds import RAY_KINDS
from raywright.rules.schema_check import is_tool_config
from raywright.sources.discovery import KUSTOMIZATIONS
from raywright.sources.files import Files
from raywright.yamlio import parse

RENDERED_HEADER = "# Rendered by Raywright. Do not edit: change the spec and render again.\n"

_TELLING_KEYS = frozenset(("entrypoint", "workers", "head", "serve", "rayVersion", "runtimeEnv"))
_RAY_TEXT = re.compile(r"""apiVersion["']?[ \t]*:[ \t]*["']?ray\.io/|^kind[ \t]*:[ \t]*["']?Ray[CJS]""", re.M)
_MANIFEST_TEXT = re.compile(r"""^apiVersion[ \t]*:|"apiVersion"|[{,][ \t]*apiVersion[ \t]*:""", re.M)
_SPEC_TEXT = re.compile(
    r"""(?:^[{ \t]*["']?kind["']?|"kind")[ \t]*:[ \t]*["']?(?:job|service|cluster)\b""", re.M | re.I
)
_OUR_WORDS = re.compile(r"\b(?:kind|apiVersion|entrypoint)\b|\bray(?:project|\.io)/", re.I)
_MOST_KEYS_TRIED = 30
_TEMPLATE_ACTION = re.compile(r"\{\{|\{%")


def is_rendered(source: Source) -> bool:
    return source.text.startswith(RENDERED_HEADER.partition(". ")[0])


def is_spec(value: Any) -> bool:
    """A `Job` or `Service` with `spec` and no `name` is a manifest that has lost its `apiVersion`."""
    kind = dig(value, "kind")
    if not isinstance(kind, str) or kind.lower() not in KINDS or "apiVersion" in value:
        return False
    return "name" in value or "spec" not in value


def is_manifest(value: Any) -> bool:
    if not isinstance(value, dict) or _is_spec_in_disguise(value):
        return False
    return "apiVersion" in value or value.get("kind") in RAY_KINDS


def _is_spec_in_disguise(value: dict[str, Any]) -> bool:
    """A spec's keys, under a manifest's `apiVersion` or `kind`."""
    has_our_kind = str(value.get("kind")).lower().removeprefix("ray") in KINDS
    has_our_keys = "name" in value and ("image" in value or not _TELLING_KEYS.isdisjoint(value))
    return has_our_kind and has_our_keys and "spec" not in value and dig(value, "metadata", "name") is None


def concerns_us(manifest: dict[str, Any]) -> bool:
    """Whether `check` has anything to say about a manifest that is no source: Ray's, or one that Ray's may use."""
    api_version, kind = str(manifest.get("apiVersion")), str(manifest.get("kind"))
    if (
        api_version.startswith("ray.io")
        or kind in RAY_KINDS
        or (kind.lower().startswith("ray") and closest(kind, RAY_KINDS))
    ):
        return True
    if api_version == "batch/v1" or (api_version, kind) == ("v1", "ConfigMap"):
        return isinstance(manifest.get("metadata"), dict)
    return False


def is_plain_object(manifest: dict[str, Any]) -> bool:
    """Whether a server would get it as it is written. A tool reads its own settings, and decrypts what SOPS wrote."""
    return "kind" in manifest and "sops" not in manifest and not is_tool_config(manifest)


def list_items(document: Traced) -> list[Traced]:
    """The objects in a `kind: List`, or the document itself."""
    items = document.get("items")
    if items is None or not is_manifest(document.value) or not str(document.value.get("kind")).endswith("List"):
        return [document]
    if not isinstance(items.value, list | None):
        return [document]
    return [inner for item in items.elements() for inner in list_items(item)]


def may_hold_object(value: Any) -> bool:
    """Whether JSON that is no spec and no manifest may be one with a slip in it, and not mere data."""
    if isinstance(value, list):
        return any(isinstance(item, dict) and _has_key_like(item, "kind") and may_hold_object(item) for item in value)
    if not isinstance(value, dict):
        # Such as the pointer that Git LFS leaves in a file's place.
        return isinstance(value, str)
    has_spec_keys = _has_key_like(value, "kind") or "image" in value or not _TELLING_KEYS.isdisjoint(value)
    has_body = not value.keys().isdisjoint(("metadata", "items"))
    return (has_spec_keys and "name" in value) or (has_body and _has_key_like(value, "kind", "apiVersion"))


def may_have_held_object(text: str) -> bool:
    """The same for JSON that does not parse. A `tsconfig.json` with comments is whole, and has none of our words."""
    return bool(_OUR_WORDS.search(text)) or not text.rstrip().endswith(("}", "]"))


def is_shipped_by_mistake(value: Any) -> bool:
    """Whether a document among a program's own files is a manifest, or a spec or manifest with a slip in it."""
    if not isinstance(value, dict) or is_tool_config(value):
        return False
    if dig(value, "metadata", "name") or dig(value, "metadata", "generateName"):
        return _has_key_like(value, "kind", "apiVersion")
    if is_manifest(value):
        return "kind" in value
    return "name" in value and was_meant_as_spec(value) and bool(closest(str(value.get("kind", "job")), KINDS))


def _has_key_like(value: dict[str, Any], *keys: str) -> bool:
    return any(closest(key, keys) for key in list(value)[:_MOST_KEYS_TRIED] if key != "version")


def _is_list_of_workloads(value: Any) -> bool:
    items = [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
    return any(item.get("kind") in RAY_KINDS or (is_spec(item) and was_meant_as_spec(item)) for item in items)


def was_meant_as_spec(value: Any) -> bool:
    if not isinstance(value, dict):
        return _is_list_of_workloads(value)
    kind = value.get("kind")
    if _is_spec_in_disguise(value):
        return True
    if isinstance(kind, str):
        return not _TELLING_KEYS.isdisjoint(value) or ({"name", "image"} <= value.keys() and bool(closest(kind, KINDS)))
    if any(
        closest(key, ["kind"]) and isinstance(entry, str) and entry.lower() in KINDS for key, entry in value.items()
    ):
        return True
    return "name" in value and "ray" in str(value.get("image")) and not _TELLING_KEYS.isdisjoint(value)


def stray_document(document: Traced) -> Diagnostic:
    kind = document.written("kind")
    if _is_list_of_workloads(document.value):
        message = "this is a list, and each spec or manifest must be a document of its own"
        hint = "remove the dashes, and put a line of `---` between the items"
    elif kind and _is_spec_in_disguise(document.value):
        message = "this has a spec's keys, but starts like a manifest"
        hint = f"a spec has no `apiVersion`, and starts with `kind: {kind.value.lower().removeprefix('ray')}`"
        kind = document.get("apiVersion") or kind
    elif kind and "spec" in document.value:
        message, hint = f"this {quoted(kind.value)} has no `apiVersion`", "add it; without one, a document is a spec"
    elif kind:
        message = f"unknown kind {quoted(kind.value)}"
        hint = suggest(str(kind.value), KINDS, "write `job`, `service` or `cluster`, or add `apiVersion` to a manifest")
    else:
        message = "this document is no spec (it has no `kind`) and no manifest (it has no `apiVersion`)"
        hint = "add `kind: job`, `service` or `cluster`, or list the file under `exclude` in raywright.yaml"
    return diagnose("unknown-document", (kind or document).origin, message, hint)


def is_plainly_ours(text: str) -> bool:
    """Whether a file that does not parse is a spec or a Ray manifest all the same."""
    return bool(_RAY_TEXT.search(text)) or _reads_as_spec(text)


def is_plainly_a_source(text: str) -> bool:
    """The same, where a manifest of any kind would be one."""
    return is_plainly_ours(text) or bool(_MANIFEST_TEXT.search(text))


def _reads_as_spec(text: str) -> bool:
    return "apiVersion" not in text and bool(_SPEC_TEXT.search(text))


def trips_over_template(source: Source, faults: list[Diagnostic]) -> bool:
    """A spec is never a template, so there `{{` is a mistake to report."""
    near = (source.line(line) for fault in faults for line in range(fault.line - 1, fault.line + 2))
    return any(map(_TEMPLATE_ACTION.search, near)) and not _reads_as_spec(source.text)


def in_helm_chart(files: Files, path: Path) -> bool:
    return any(p.name == "templates" and files.is_file(p.parent / "Chart.yaml") for p in path.parents)


class KustomizePatches:
    """The files that kustomizations list as patches: beside or above the given files, or near the working folder."""

    def __init__(self, files: Files, given: list[Path]) -> None:
        self._files = files
        self._given = given

    def __contains__(self, path: Path) -> bool:
        return path in self._patches

    @cached_property
    def _patches(self) -> set[Path]:
        files = self._files
        above = {folder for parent in {file.parent for file in self._given} for folder in (parent, *parent.parents)}
        nearby = {folder for folder in above if folder.is_relative_to(files.cwd)}
        for _ in range(2):
            nearby = {inner for folder in nearby for inner in _folders_in(files, folder)}
            above |= nearby
        found = [folder / name for folder in above for name in KUSTOMIZATIONS if files.is_file(folder / name)]
        return {normal(file.parent / patch) for file in found for patch in _patches_in(files, file)}


def _folders_in(files: Files, folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        return [folder / name for name in files.names(folder) if files.is_folder(folder / name)]
    return []


def _patches_in(files: Files, kustomization: Path) -> list[str]:
    entries: list[Any] = []
    with contextlib.suppress(InputError):
        for document in parse(files.source(kustomization)).documents:
            for key in ("patches", "patchesStrategicMerge", "patchesJson6902"):
                entries += [item.value for item in listed.elements()] if (listed := document.get(key)) else []
    return [path for entry in entries if isinstance(path := dig(entry, "path") or entry, str)]
