"""Why a field is unknown: it is of another version, misspelt, or at the wrong level."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from raywright.diagnostic import closest, listing, quoted
from raywright.document import KeyPath, Manifest, dig, format_path
from raywright.objects.kinds import OLD_RAY_API, RAY_API
from raywright.objects.schema import Node, Schema, versions_of
from raywright.releases import Target
from raywright.rules.schema_check.schema_rules import Report, field_name

_FARTHEST_LEVEL = 3
_FEW_FIELDS = 8
# Searching for what was meant is slow, and nobody reads more hints than this.
_MOST_SEARCHES = 200

_RETIRED = {
    "runtimeEnv": ("runtimeEnvYAML", "write the runtime env as YAML text under `runtimeEnvYAML`"),
    "serveConfig": ("serveConfigV2", "write Ray Serve's own config as YAML text under `serveConfigV2`"),
    "serveDeploymentGraphConfig": ("serveConfigV2", "write Ray Serve's own config as YAML text under `serveConfigV2`"),
}


class _Level(NamedTuple):
    """A map in the manifest, written or not, and its schema."""

    path: KeyPath
    node: Node


def report_unknown_fields(manifest: Manifest, path: KeyPath, schema: Schema, target: Target, report: Report) -> None:
    """Reports and removes each unknown key of the map at `path`."""
    *ancestors, here = _levels_to(path, schema)
    value = dig(manifest, *path)
    for key in [key for key in value if key not in here.node["properties"]]:
        del value[key]
        if key in here.node["x-absent"]:
            _report_absent(here.node["x-absent"][key], (*path, key), manifest, target, report)
            continue
        meant, hint = None, "remove it"
        if len(report.findings) < _MOST_SEARCHES:
            meant, hint = _remedy(key, here, ancestors, manifest, schema)
        report.error("schema-unknown-field", (*path, key), f"{field_name(path)} has no field {quoted(key)}", hint)
        if meant and dig(manifest, *meant) is None:
            report.faulty.add(meant)


def _report_absent(field: Node, path: KeyPath, manifest: Manifest, target: Target, report: Report) -> None:
    name, versions = field_name(path), versions_of(field)
    if not versions:
        message = f"no KubeRay version accepts {name} inside its objects"
        report.error("schema-unknown-field", path, message, "remove it")
    elif target.version in versions:
        message = f"`{OLD_RAY_API}` has no field {name}"
        report.error("schema-unknown-field", path, message, f"write `apiVersion: {RAY_API}`")
    elif target.at_least(versions[0]):
        message = f"{name} was removed after KubeRay {versions[-1]}; the target is {target.version}"
        hint = f"use `{field['x-successor']}` instead" if "x-successor" in field else "remove it"
        report.error("kuberay-version-field", path, message, hint)
    else:
        message = f"{name} needs KubeRay {versions[0]}; the target is {target.version}"
        hint = f"remove it, or upgrade the operator and set `kuberay` or `--kuberay` to {versions[0]}"
        report.error("kuberay-version-field", path, message, hint)


def _remedy(
    key: str, here: _Level, ancestors: list[_Level], manifest: Manifest, schema: Schema
) -> tuple[KeyPath | None, str]:
    """The path that was probably meant, and the hint."""
    fields = here.node["properties"]
    if key in _RETIRED and _RETIRED[key][0] in fields:
        return (*here.path, _RETIRED[key][0]), _RETIRED[key][1]
    # A pod has such a field, but admission fills it in and refuses another value.
    if key == "priority" and len(here.path) <= 2:
        return None, "set the label `kueue.x-k8s.io/priority-class` for Kueue, or `priorityClassName` in the pods"
    similar = closest(key, fields)
    if not similar or similar.lower().rstrip("s") != key.lower().rstrip("s"):
        for level, hint in _levels_around(here, ancestors, manifest, schema):
            # Most levels have a `name`, so one further up that is already written says nothing.
            taken = len(level.path) < len(here.path) and dig(manifest, *level.path, key) is not None
            if key in level.node["properties"] and not taken:
                return (*level.path, key), hint
    if similar:
        return (*here.path, similar), f"did you mean `{similar}`?"
    return None, f"remove it, or use {listing(fields)}" if len(fields) <= _FEW_FIELDS else "remove it"


def _levels_to(path: KeyPath, schema: Schema) -> Iterator[_Level]:
    node = schema.document
    yield _Level((), node)
    for depth, key in enumerate(path, start=1):
        node = schema.follow(node["items"] if isinstance(key, int) else node["properties"][key])
        if "properties" in node:
            yield _Level(path[:depth], node)


def _levels_around(
    here: _Level, ancestors: list[_Level], manifest: Manifest, schema: Schema
) -> Iterator[tuple[_Level, str]]:
    """Nearest first. Below, only maps that the manifest has count beyond the first level."""
    below = [here]
    for distance in range(1, _FARTHEST_LEVEL + 1):
        levels = "one level" if distance == 1 else f"{distance} levels"
        if distance <= len(ancestors):
            beside = here.path[len(ancestors[-distance].path)]
            yield ancestors[-distance], f"it belongs {levels} up, beside `{beside}`"
        below = [child for level in below for child in _children(level, schema)]
        written = [level for level in below if dig(manifest, *level.path) is not None]
        for level in written + (below if distance == 1 else []):
            yield level, f"it belongs {levels} down, under `{format_path(level.path[len(here.path) :])}`"
        below = written


def _children(level: _Level, schema: Schema) -> Iterator[_Level]:
    for key, field in level.node["properties"].items():
        path: KeyPath = (*level.path, key)
        node: Any = field
        if "items" in field:
            path, node = (*path, 0), field["items"]
        if "properties" in (node := schema.follow(node)):
            yield _Level(path, node)
