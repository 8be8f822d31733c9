"""Secrets in a manifest, a spec or a reply, where the keys above a value tell what it holds."""

import base64
import contextlib
import re
from collections.abc import Iterator
from typing import Any

from raywright.document import Item, Key, KeyPath, Manifest
from raywright.masking.in_text import MASK, is_secret_name, mask_text

# The `kind` of a spec's data.
SPEC = "spec"
# These lead to the name of a secret, never to its value.
_REFERENCES = frozenset(("valueFrom", "secretName", "serviceAccountToken", "volumes", "envFrom"))
_SPEC_REFERENCES = ("secret", "configMap", "key", "field")
_FREE_FORM = frozenset(("serve", "runtimeEnv", "metadata", "vars", "labels", "annotations"))
_SHORTEST_SECRET = 4


def mask_value(value: Any, path: KeyPath = (), kind: str = "") -> Any:
    """`value`, which stands at `path` in an object of this kind, with a mask in place of each secret."""
    if isinstance(value, dict):
        return {key: mask_value(entry, (*path, key), kind) for key, entry in value.items()}
    if isinstance(value, list):
        return [mask_value(item, (*path, key), kind) for key, item in _keyed(value)]
    if type(value) in (str, int, float) and value != "" and _holds_secret(kind, path):
        return MASK
    return mask_text(value) if isinstance(value, str) else value


def mask_message(message: str, manifest: Manifest) -> str:
    """A server's message, which may quote any value of the manifest."""
    secrets = {text for text in _secrets(str(manifest.get("kind")), (), manifest) if len(text) >= _SHORTEST_SECRET}
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(secret, MASK)
    return mask_text(message)


def _secrets(kind: str, path: KeyPath, value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else _keyed(value):
            yield from _secrets(kind, (*path, key), entry)
    elif not isinstance(value, bool) and _holds_secret(kind, path):
        yield " ".join(str(value).split())
        if path[0] == "data":
            with contextlib.suppress(ValueError):
                yield base64.b64decode(str(value)).decode()


def _keyed(items: list[Any]) -> Iterator[tuple[Key, Any]]:
    """Each item under what may show it to be a secret: its name, or the flag before it."""
    for index, item in enumerate(items):
        flag = items[index - 1] if index else None
        name = item.get("name") if isinstance(item, dict) else None
        if isinstance(flag, str) and re.fullmatch(r"--[\w-]+", flag) and not str(item).startswith("--"):
            yield flag, item
        else:
            yield Item(name) if isinstance(name, str) else index, item


def _holds_secret(kind: str, path: KeyPath) -> bool:
    if kind == "Secret" and (path[0] in ("data", "stringData") or path[:2] == ("metadata", "annotations")):
        return True
    if not path or _REFERENCES.intersection(path):
        return False
    if kind == SPEC:
        path = path[2:] if path[0] == "workers" else path
        if _FREE_FORM.isdisjoint(path) and ("mounts" in path or (len(path) > 1 and path[-1] in _SPEC_REFERENCES)):
            return False
    # An item's name speaks for its `value` alone: a worker group may well be called `token`.
    pairs = zip(path, (*path[1:], ""), strict=False)
    keys = (key for key, below in pairs if not isinstance(key, Item) or below == "value")
    return any(isinstance(key, str) and is_secret_name(key) for key in keys)
