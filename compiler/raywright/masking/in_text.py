"""Secrets in free text: a command, a URL, a script, a message."""

import re
from collections.abc import Container

MASK = "***"

_SECRET_WORD = (
    r"(?:passw(?:or)?d|passphrase|(?-i:_PASS|_KEY)\b|pwd|secret|token|credentials?|connection[-_]?string"
    r"|(?:api|access|private|secret|account)[-_]?key)"
)
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}(?![a-z])(?![-_]?(?:name|path|file|ref|keyref)\b)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s@]{1,512}(?=@)")
_URL_SIGNATURE = re.compile(rf"((?:[?&](?:sig|[\w-]{{0,40}}signature)|{_SECRET_WORD})=)[^\s&'\"]+", re.IGNORECASE)
_FLAG_VALUE = re.compile(rf"((?:--[\w-]{{0,40}}{_SECRET_WORD}|\bBearer) +)[^\s'\"-][^\s'\"]*", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]{1,100})\\?["']?[ \t]*[:=][ \t]*(?=\S)""")
_ASSIGNED = re.compile(
    r"""\\"(?:[^\\\n]|\\[^"])*\\"|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[|>][-+]?(?:\n[ \t]+.*)+|(?<=[ \t]).+|\S+"""
)
_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(?=-----END|\Z)", re.DOTALL)


def is_secret_name(name: str) -> bool:
    """Whether a key, flag or environment variable with this name is likely to hold a secret."""
    return bool(_SECRET_NAME.search(name))


def mask_text(text: str, harmless: Container[str] = ()) -> str:
    """Without private keys, credentials in URLs, and values of flags and names that tell of a secret but `harmless`."""
    text = _URL_PASSWORD.sub(MASK, _PRIVATE_KEY.sub(rf"\1{MASK}", text))
    text = _FLAG_VALUE.sub(rf"\1{MASK}", _URL_SIGNATURE.sub(rf"\1{MASK}", text))
    pieces, position = [], 0
    for assignment in _ASSIGNMENT.finditer(text):
        secret = assignment.start() >= position and assignment[1] not in harmless and is_secret_name(assignment[1])
        if secret and (value := _ASSIGNED.match(text, assignment.end())) and not value[0].startswith(MASK):
            pieces += [text[position : value.start()], MASK]
            position = value.end()
    return "".join(pieces) + text[position:]
