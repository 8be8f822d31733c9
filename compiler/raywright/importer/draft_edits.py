"""Changed copies of a spec. Drafts share their parts, so none is ever changed in place."""

from collections.abc import Iterator
from typing import Any

from raywright.document import KeyPath, dig
from raywright.importer.pod_keys import Keys

HATCHES = ("container", "pod", "patch")


def has(data: Any, path: KeyPath) -> bool:
    """Whether the key is written, even as null."""
    holder = dig(data, *path[:-1])
    return isinstance(holder, dict) and path[-1] in holder


def with_value(data: dict[Any, Any], path: KeyPath, value: Any) -> Keys:
    key = str(path[0])
    return data | {key: with_value(data.get(key) or {}, path[1:], value) if path[1:] else value}


def without(data: dict[Any, Any], path: KeyPath) -> Keys:
    """A map that this empties goes too, unless it is a group."""
    if not has(data, path):
        return data
    if path[:1] == ("workers",) and len(path) > 2:
        return with_value(data, path[:2], without(data["workers"][path[1]], path[2:]))
    if path[1:] and (rest := without(data[path[0]], path[1:])):
        return with_value(data, path[:1], rest)
    return {key: value for key, value in data.items() if key != path[0]}


def nodes(spec: Keys) -> Iterator[tuple[KeyPath, Keys]]:
    """The head and each group, with its path."""
    if spec.get("head") is not None:
        yield ("head",), spec["head"]
    for name, group in (spec.get("workers") or {}).items():
        if group is not None:
            yield ("workers", name), group


def pod_holders(spec: Keys) -> Iterator[tuple[KeyPath, Keys]]:
    """Every map that may hold pod keys."""
    yield (), spec
    yield from nodes(spec)
    if isinstance(spec.get("submitter"), dict):
        yield ("submitter",), spec["submitter"]
