"""Which files the paths of a command stand for."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from raywright.diagnostic import RaywrightError, quoted
from raywright.language.project import (
    PROJECT_FILES,
    Project,
    absolute,
    display_name,
    find_project_file,
    project_file_in,
)

STDIN = "-"
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_EXTENSIONS = (".yaml", ".yml", ".json")


class InputFile(NamedTuple):
    """`path` is None for stdin. `named` says that the user gave this very file, not a folder above it."""

    path: Path | None
    is_source: bool
    named: bool


class Selection(NamedTuple):
    files: list[InputFile]
    whole_project: bool
    other_projects: list[Path]


def by_project(paths: Sequence[str], cwd: Path) -> dict[Path | None, list[str]]:
    """The paths under the project file that each belongs to, or under None."""
    groups: dict[Path | None, list[str]] = {}
    found: dict[Path, Path | None] = {}
    for text in paths:
        path = cwd if text == STDIN else absolute(cwd / text)
        if not os.path.exists(path):
            raise RaywrightError(f"there is no file or folder {quoted(text)}", "check the path")
        folder = path if path.is_dir() else path.parent
        if folder not in found:
            found[folder] = find_project_file(folder)
        groups.setdefault(found[folder], []).append(text)
    return groups or {find_project_file(cwd): []}


def select(project: Project, paths: Sequence[str], cwd: Path, *, beyond_sources: bool) -> Selection:
    """With `beyond_sources`, a folder also gives its files that are not the project's sources."""
    roots = project.sources if project.file else []
    given = [absolute(cwd / text) for text in paths if text != STDIN]
    if project.file in given or not paths:
        given = [path for path in given if path != project.file] + (roots if project.file else [cwd])
    walker = _Walker(project, cwd)
    files: dict[Path | None, InputFile] = {None: InputFile(None, False, True)} if STDIN in paths else {}
    for path in given:
        inside = [root for root in roots if root.is_relative_to(path)]
        only_sources = inside and not beyond_sources and not any(path.is_relative_to(root) for root in roots)
        for start in inside if only_sources else [path, *inside]:
            for file in walker.files(start):
                files.setdefault(file.path, file)
    whole = bool(project.file) and all(any(root.is_relative_to(path) for path in given) for root in roots)
    whole = whole and (beyond_sources or all(file.is_source for file in files.values()))
    return Selection(list(files.values()), whole, walker.other_projects)


class _Walker:
    def __init__(self, project: Project, cwd: Path) -> None:
        self.other_projects: list[Path] = []
        self._cwd = cwd
        self._output = project.output
        self._roots = project.sources if project.file else []
        self._excluded = _matcher(project)
        self._visited: set[str] = set()

    def files(self, start: Path) -> Iterator[InputFile]:
        if start.is_dir():
            yield from self._files_under(start, self._is_source(start))
        elif os.path.exists(start) and not (start in self._roots and self._excluded(start)):
            yield InputFile(start, self._is_source(start), True)

    def _is_source(self, path: Path) -> bool:
        if self._excluded(path) or (self._output and path.is_relative_to(self._output)):
            return False
        inner = (path.relative_to(root).parts for root in self._roots if path.is_relative_to(root))
        return path.name not in KUSTOMIZATIONS and any(not any(p.startswith(".") for p in parts) for parts in inner)

    def _files_under(self, folder: Path, is_source: bool) -> Iterator[InputFile]:
        if (real := os.path.realpath(folder)) in self._visited:
            return
        self._visited.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            message = f"cannot list {quoted(display_name(folder, self._cwd))}: {error.strerror}"
            raise RaywrightError(message, "check its permissions") from error
        for entry in entries:
            path = folder / entry.name
            if entry.name.startswith(".") or self._excluded(path):
                continue
            if not entry.is_dir():
                is_yaml = entry.name.lower().endswith(_EXTENSIONS) and (entry.is_file() or entry.is_symlink())
                if is_yaml and entry.name not in (*KUSTOMIZATIONS, *PROJECT_FILES):
                    yield InputFile(path, is_source or path in self._roots, False)
            elif project_file_in(path):
                self.other_projects.append(path)
            elif path != self._output and not _holds_dependencies(path):
                yield from self._files_under(path, is_source or path in self._roots)


def _holds_dependencies(folder: Path) -> bool:
    return folder.name == "node_modules" or os.path.exists(folder / "pyvenv.cfg")


def _matcher(project: Project) -> Callable[[Path], bool]:
    globs = project.settings.value.get("exclude")
    if not globs:
        return lambda _: False
    from pathspec import GitIgnoreSpec

    try:
        patterns = GitIgnoreSpec.from_lines(glob.removeprefix("./") for glob in globs)
    except ValueError as error:
        raise RaywrightError(f"`exclude` in raywright.yaml: {error}", "write globs as in .gitignore") from error
    return lambda path: patterns.match_file(os.path.relpath(path, project.root) + ("/" if path.is_dir() else ""))
