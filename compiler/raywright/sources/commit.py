"""The files of a git commit, written to a temporary folder. The work tree and the index are not touched."""

import os
from collections.abc import Sequence
from pathlib import Path

from raywright.diagnostic import RaywrightError, quoted
from raywright.git import git, git_answer, git_entries
from raywright.language.project import PROJECT_FILES

_SYMLINK, _SUBMODULE = "120000", "160000"
_NAME_A_COMMIT = "give a branch, tag or commit; `git branch --all` lists the branches"


def commit_id(folder: Path, ref: str) -> str:
    """Empty if the repository around `folder` has no such commit, or there is none."""
    return git_answer(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


class Commit:
    """One of the repository around `folder`."""

    def __init__(self, folder: Path, ref: str) -> None:
        top = git(folder, "rev-parse", "--show-toplevel", hint="--against needs sources in a git repository")
        self._root = Path(top).resolve()
        self._id = commit_id(self._root, ref)
        if not self._id:
            shallow = git(self._root, "rev-parse", "--is-shallow-repository") == "true"
            hint = "this clone is shallow, so fetch it first: git fetch origin BRANCH" if shallow else _NAME_A_COMMIT
            raise RaywrightError(f"there is no commit {quoted(ref)}", hint)

    def inside(self, path: Path) -> Path:
        """`path` as the repository names it. Links that lead into the repository are followed, those within it kept."""
        outermost_first = reversed((path, *path.parents))
        top = next((each for each in outermost_first if each.resolve().is_relative_to(self._root)), None)
        if top is None:
            raise RaywrightError(f"{path} is outside the repository {self._root}", "compare one repository at a time")
        return top.resolve().relative_to(self._root) / path.relative_to(top)

    def check_out(self, folders: Sequence[Path], tree: Path) -> list[str]:
        """Writes out as little as a build of `folders` can read, and returns the submodules left out."""
        modes = {entry.partition("\t")[2]: entry[:6] for entry in git_entries(self._root, "ls-tree", "-r", self._id)}
        above = {parent for folder in folders for parent in folder.parents}
        projects = (each for each in above if any((each / name).as_posix() in modes for name in PROJECT_FILES))
        prefixes = tuple(f"{root.as_posix()}/".removeprefix("./") for root in (*folders, *projects))
        files = [name for name in modes if f"{name}/".startswith(prefixes)]
        submodules = [name for name in files if modes[name] == _SUBMODULE]
        if any(modes.get(name) == _SYMLINK for name in (*files, *(each.as_posix() for each in above))):
            files = list(modes)
        tree.mkdir(exist_ok=True)
        # An index of our own lets git convert line ends just as it did for the work tree.
        index = {"GIT_INDEX_FILE": str(tree.with_name("index")), "GIT_LFS_SKIP_SMUDGE": "1"}
        git(self._root, "read-tree", self._id, environment=index)
        names = b"".join(os.fsencode(name) + b"\0" for name in files)
        git(self._root, "checkout-index", "-fz", f"--prefix={tree}/", "--stdin", given=names, environment=index)
        return submodules
