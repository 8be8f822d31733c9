"""Running the user's git, with nothing that a repository configures allowed to run or to hold files back."""

import os
import subprocess
from pathlib import Path
from typing import Any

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
    # git tells a hook of its own repository and index, by paths that would mislead it from any other folder.
    of_the_hook = {"GIT_INDEX_FILE", *(() if "GIT_WORK_TREE" in os.environ else ("GIT_DIR",))}
    inherited = {name: value for name, value in os.environ.items() if name not in of_the_hook}
    inherited |= {name: os.path.abspath(inherited[name]) for name in ("GIT_DIR", "GIT_WORK_TREE") if name in inherited}
    try:
        done = subprocess.run(command, input=given, capture_output=True, env=inherited | (environment or {}))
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


def git_entries(folder: Path, command: str, *arguments: str, **options: Any) -> list[str]:
    """The records of a command that lists files, each once."""
    return list(dict.fromkeys(git(folder, command, "-z", *arguments, **options).split("\0")[:-1]))
