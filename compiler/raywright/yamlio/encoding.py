"""Bytes to text."""

import json
from pathlib import Path

from raywright.diagnostic import InputError, diagnose
from raywright.document import Origin, Source

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_LINES = 2_000_000
_LINE_BREAKS = [character.encode() for character in "\n\r\x85\u2028\u2029"]


def decode(raw: bytes, name: str, path: Path | None = None) -> Source:
    """A file in UTF-8, UTF-16 or UTF-32, called `name` in messages. Raises InputError."""
    if len(raw) > MAX_FILE_BYTES or (len(raw) > MAX_LINES and max(map(raw.count, _LINE_BREAKS)) > MAX_LINES):
        message = "the file " + (
            "is larger than 64 MiB" if len(raw) > MAX_FILE_BYTES else f"has more than {MAX_LINES:,} lines"
        )
        raise InputError(diagnose("input-limit", Origin(Source(name, "")), message, "split it into several files"))
    try:
        return Source(name, raw.decode(json.detect_encoding(raw)), path)
    except UnicodeDecodeError as error:
        shown = Source(name, error.object.decode(error.encoding, "replace").removeprefix("\ufeff"))
        before = Source(name, shown.text.partition("\ufffd")[0]).lines
        message = f"byte 0x{error.object[error.start]:02X} is not valid {error.encoding.upper()}"
        message += ": the file is in another encoding, such as Latin-1 or Windows-1252"
        origin = Origin(shown, len(before), len(before[-1]) + 1)
        raise InputError(diagnose("unreadable-file", origin, message, "save the file as UTF-8")) from error
