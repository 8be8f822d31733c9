"""Builds the project as it was at a git commit, in a temporary folder. The work tree and the index are not touched."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from raywright.diagnostic import ERROR, InputError, RaywrightError, quoted
from raywright.language.options import Options
from raywright.language.project import PROJECT_FILES, Project, absolute, load_project, project_file_in
from raywright.pipeline import build
from raywright.pipeline.results import Build, EnvironmentBuild
from raywright.rules.schema_check import conform

_SYMLINK, _SUBMODULE = b"120000", b"160000"
_NAME_A_COMMIT = "give a branch, tag or commit; `git branch --all` lists the branches"
# Nothing that the repository configures may run, or hold files back.
_GIT_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
)


class Revision(NamedTuple):
    environments: list[EnvironmentBuild]
    warnings: list[str]


def build_revision(ref: str, paths: Sequence[str], options: Options, project: Project) -> Revision:
    """`project` is the one in the work tree. A project, path or environment that `ref` lacks has no objects."""
    if "-" in paths:
        raise RaywrightError("--against cannot compare standard input with a commit", "give files or folders")
    wanted = [absolute(Path(path)) for path in paths]
    folders = [project.root] if project.file or not wanted else [p if p.is_dir() else p.parent for p in wanted]
    repository = _Repository(folders[0], ref)
    with tempfile.TemporaryDirectory(prefix="raywright-") as scratch:
        tree = Path(scratch, "tree")
        warnings = repository.check_out([repository.inside(folder) for folder in folders], tree)
        cwd = tree / repository.inside(folders[0])
        old_paths = [path for path in (tree / repository.inside(path) for path in wanted) if path.exists()]
        if not (old_paths if wanted else cwd.is_dir()):
            return Revision([], warnings)
        old_project = _project_above(cwd, tree)
        if old_project and not all(source.is_relative_to(old_project.root) for source in old_project.sources):
            repository.check_out([Path()], tree)
        names = old_project.environment_names if old_project else []
        if options.environment is not None and options.environment not in names:
            if names:
                return Revision([], warnings)
            options = options._replace(environment=None)
        old = build([str(path) for path in old_paths], options, every_environment=True, cwd=cwd)
    if project.file and not old.project.file and not old.complete:
        return Revision([], [*warnings, f"there is no project at {ref}, so everything is new"])
    warnings += _judge_errors(ref, old)
    return Revision(old.environments if old.ok else list(map(_well_typed, old.environments)), warnings)


def names_commit(text: str) -> bool:
    """In the repository of the current folder, if there is one."""
    try:
        _Repository(Path(), text)
    except RaywrightError:
        return False
    return True


def _well_typed(environment: EnvironmentBuild) -> EnvironmentBuild:
    """Without the values that no server would have stored."""
    objects = [
        rendered._replace(manifest=conform(rendered.manifest, environment.target).manifest)
        for rendered in environment.objects
    ]
    return environment._replace(objects=objects)


def _project_above(folder: Path, tree: Path) -> Project | None:
    folders = (each for each in (folder, *folder.parents) if each.is_relative_to(tree))
    file = next(filter(None, map(project_file_in, folders)), None)
    try:
        return load_project(file, folder)[0] if file else None
    except InputError:
        # The build reports it.
        return None


def _judge_errors(ref: str, old: Build) -> list[str]:
    errors = [diagnostic for diagnostic in old.diagnostics if diagnostic.severity == ERROR]
    if not errors:
        return []
    first = f"{errors[0].file}:{errors[0].line}: {errors[0].message} [{errors[0].rule}]"
    if not old.complete:
        raise RaywrightError(
            f"the sources at {quoted(ref)} do not compile, so there is nothing to compare with: {first}",
            "compare with a commit that compiles, or with the cluster",
        )
    return [f"the sources at {ref} do not pass `check`, so their objects may not be running: {first}"]


class _Repository:
    def __init__(self, folder: Path, ref: str) -> None:
        found = _git(folder, "rev-parse", "--show-toplevel", hint="--against needs sources in a git repository")
        self._root = Path(os.fsdecode(found.removesuffix(b"\n"))).resolve()
        shallow = _git(self._root, "rev-parse", "--is-shallow-repository").strip() == b"true"
        hint = "this clone is shallow, so fetch it first: git fetch origin BRANCH" if shallow else _NAME_A_COMMIT
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        self._commit = _git(self._root, *arguments, problem=f"there is no commit {quoted(ref)}", hint=hint).strip()

    def inside(self, path: Path) -> Path:
        """`path` as the repository names it. Links that lead into the repository are followed, those within it kept."""
        top = next(
            (each for each in reversed((path, *path.parents)) if each.resolve().is_relative_to(self._root)), None
        )
        if top is None:
            raise RaywrightError(f"{path} is outside the repository {self._root}", "compare one repository at a time")
        return top.resolve().relative_to(self._root) / path.relative_to(top)

    def check_out(self, folders: Sequence[Path], tree: Path) -> list[str]:
        """Writes out as little as a build of `folders` can read, and returns warnings."""
        listing = _git(self._root, "ls-tree", "-r", "-z", self._commit.decode()).split(b"\0")[:-1]
        modes = {os.fsdecode(entry.partition(b"\t")[2]): entry[:6] for entry in listing}
        above = {parent for folder in folders for parent in folder.parents}
        roots = [
            *folders,
            *(each for each in above if any((each / name).as_posix() in modes for name in PROJECT_FILES)),
        ]
        prefixes = tuple(f"{root.as_posix()}/".removeprefix("./") for root in roots)
        files = [name for name in modes if f"{name}/".startswith(prefixes)]
        warnings = [f"the old state of submodule {name} is not read" for name in files if modes[name] == _SUBMODULE]
        if any(modes.get(name) == _SYMLINK for name in (*files, *(each.as_posix() for each in above))):
            files = list(modes)
        tree.mkdir(exist_ok=True)
        # An index of our own lets git convert line ends just as it did for the work tree.
        index = {"GIT_INDEX_FILE": str(tree.with_name("index")), "GIT_LFS_SKIP_SMUDGE": "1"}
        _git(self._root, "read-tree", self._commit.decode(), environment=index)
        names = b"".join(os.fsencode(name) + b"\0" for name in files)
        _git(self._root, "checkout-index", "-fz", f"--prefix={tree}/", "--stdin", given=names, environment=index)
        return warnings


def _git(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    environment: dict[str, str] | None = None,
    problem: str = "",
    hint: str = "",
) -> bytes:
    command = ["git", "-C", str(folder), *(word for setting in _GIT_SETTINGS for word in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(command, input=given, capture_output=True, env=os.environ | (environment or {}))
    except FileNotFoundError:
        raise RaywrightError("--against needs git, which is not installed", "install git") from None
    if done.returncode:
        raise RaywrightError(problem or f"git: {' '.join(done.stderr.decode(errors='replace').split())}", hint)
    return done.stdout
