"""What may be a source and was not read. Its objects would seem removed, so nothing may be deleted while it stands."""

from pathlib import Path

from raywright.diagnostic import WARNING, Diagnostic, diagnose
from raywright.document import Origin, Source
from raywright.sources.files import Files

RULE = "source-not-read"


def unread(place: Origin, cause: str, remedy: str) -> Diagnostic:
    hint = f"{remedy}; if it is no source, list it under `exclude` in raywright.yaml"
    return diagnose(RULE, place, f"{cause}, so any objects in it are missing", hint, WARNING)


def unread_path(files: Files, path: Path, cause: str, remedy: str) -> Diagnostic:
    return unread(Origin(Source(files.shown(path), "")), f"this {cause}", remedy)
