"""Secrets in a line of a YAML file, where the lines around it tell what it holds."""

import re
from functools import lru_cache
from itertools import pairwise

from raywright.document import Source
from raywright.masking.in_text import MASK, is_secret_name, mask_text

_ENTRY = re.compile(r"""(?<![\w./-])([\w./-]+)["']?:[ \t]+(?=[^\s{|>])""")
_WRAPPED_VALUE = re.compile(r"""(?<![\w./-])([\w./-]+)["']?: *\{ *["']?value["']?: *""")
_ENV_NAME = re.compile(r"""\bname["']?: *["']?([\w.-]+)""")
_LEADING_KEY = re.compile(r"""[ \t-]*(?:["']?[\w./-]+["']?:(?=\s|$))?""")
_SECRET_KIND = re.compile(r"""\bkind["']?[ \t]*:[ \t]*["']?Secret\b""")
# Keys that name a secret or say something about one, rather than hold it.
_HARMLESS_KEYS = ("secret", "imagePullSecrets", "automountServiceAccountToken", "enableK8sTokenAuth")
_SECRET_STRUCTURE = re.compile(r"\s*(apiVersion|kind|metadata|name|namespace|type|labels|data|stringData): *[\w./-]*$")
_NEIGHBOURS = 20


def mask_line(line: str, source: Source, number: int) -> str:
    """`line` is line `number` of `source`, or its start. The file may not parse, so this works on text."""
    in_secret = number in _lines_of_secrets(source) and not (
        _SECRET_STRUCTURE.match(line) and _is_shallow(source, number)
    )
    if in_secret or _under_secret_key(source, number):
        key = _LEADING_KEY.match(line)
        end = key.end() if key else 0
        return line if not line[end:].strip() else f"{line[:end]}{' ' * line[:end].endswith(':')}{MASK}"
    beside = " ".join(source.line(near)[:1024] for near in (number - 1, number + 1)) + " " + line
    names_a_secret = any(map(is_secret_name, _ENV_NAME.findall(beside)))
    if wrapped := next((match for match in _WRAPPED_VALUE.finditer(line) if _is_secret_key(match[1])), None):
        line = line[: wrapped.end()] + MASK
    for entry in _ENTRY.finditer(line):
        if _is_secret_key(entry[1]) or (entry[1] == "value" and names_a_secret):
            return mask_text(line[: entry.end()], _HARMLESS_KEYS) + MASK
    return mask_text(line, _HARMLESS_KEYS)


def _is_secret_key(key: str) -> bool:
    return key not in _HARMLESS_KEYS and is_secret_name(key)


def _parent_line(source: Source, number: int) -> str:
    indent = _indent(source.line(number))
    above = (source.line(earlier) for earlier in range(number - 1, max(0, number - _NEIGHBOURS), -1))
    return next((line for line in above if line.strip() and _indent(line) < indent), "")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_shallow(source: Source, number: int) -> bool:
    return _parent_line(source, number).strip() in ("", "metadata:")


def _under_secret_key(source: Source, number: int) -> bool:
    """A block of text, or a `value`, beneath a key such as `password`."""
    key, _, rest = _parent_line(source, number).strip(" -").partition(":")
    is_value = rest.strip().startswith(("|", ">")) or source.line(number).lstrip().startswith("value:")
    return is_value and _is_secret_key(key[:256])


@lru_cache(maxsize=8)
def _lines_of_secrets(source: Source) -> frozenset[int]:
    """The lines of each document that is, or lists, a Secret."""
    if "Secret" not in source.text:
        return frozenset()
    starts = [0, *(index for index, line in enumerate(source.lines) if line.startswith("---")), len(source.lines)]
    spans = (range(first + 1, last + 1) for first, last in pairwise(starts))
    return frozenset(n for span in spans if any(_SECRET_KIND.search(source.line(n)) for n in span) for n in span)
