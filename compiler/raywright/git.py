"""Running the user's git, with nothing that a repository configures allowed to run or to hold files back."""

import os
import subprocess
from pathlib import Path

from raywright.diagnostic import RaywrightError

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
)


def git(
    folder: Path, *arguments: str, given: bytes = b"", environment: dict[str, str] | None = None, hint: str = ""
) -> str:
    """What it prints, as the file system would name it. Raises RaywrightError with `hint` if it fails."""
    command = ["git", "-C", str(folder), *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(command, input=given, capture_output=True, env=os.environ | (environment or {}))
    except OSError:
        raise RaywrightError("this needs git, which is not installed", "install git") from None
    if done.returncode:
        raise RaywrightError(f"git: {' '.join(done.stderr.decode(errors='replace').split())}", hint)
    return os.fsdecode(done.stdout).removesuffix("\n")


def git_answer(folder: Path, *arguments: str) -> str:
    """Empty if git is absent or has no answer."""
    try:
        return git(folder, *arguments)
    except RaywrightError:
        return ""


def git_entries(folder: Path, command: str, *arguments: str, hint: str = "") -> list[str]:
    """The records of a command that lists files, each once."""
    return list(dict.fromkeys(git(folder, command, "-z", *arguments, hint=hint).split("\0")[:-1]))
