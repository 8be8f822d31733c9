"""Which files the paths of a command stand for."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from raywright.diagnostic import RaywrightError, quoted
from raywright.language.project import PROJECT_FILES, Project
from raywright.sources.files import Files, Status
from raywright.sources.project_files import STDIN, project_file_in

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


def select(files: Files, project: Project, paths: Sequence[str], *, beyond_sources: bool) -> Selection:
    """With `beyond_sources`, a folder also gives its files that are not the project's sources."""
    roots = project.sources if project.file else []
    given = [files.path(text) for text in paths if text != STDIN]
    if project.file in given or not paths:
        given = [path for path in given if path != project.file] + (roots if project.file else [files.cwd])
    walker = _Walker(files, project)
    found: dict[Path | None, InputFile] = {None: InputFile(None, False, True)} if STDIN in paths else {}
    for path in given:
        inside = [root for root in roots if root.is_relative_to(path)]
        only_sources = inside and not beyond_sources and not any(path.is_relative_to(root) for root in roots)
        for start in inside if only_sources else [path, *inside]:
            for file in walker.files(start):
                found.setdefault(file.path, file)
    whole = bool(project.file) and all(any(root.is_relative_to(path) for path in given) for root in roots)
    whole = whole and (beyond_sources or all(file.is_source for file in found.values()))
    return Selection(list(found.values()), whole, walker.other_projects)


class _Walker:
    def __init__(self, files: Files, project: Project) -> None:
        self.other_projects: list[Path] = []
        self._files = files
        self._output = project.output
        self._roots = project.sources if project.file else []
        self._excluded = _matcher(files, project)
        self._visited: set[Path] = set()

    def files(self, start: Path) -> Iterator[InputFile]:
        if self._files.is_folder(start):
            yield from self._files_under(start, self._is_source(start))
        elif self._files.status(start) and not (start in self._roots and self._excluded(start)):
            yield InputFile(start, self._is_source(start), True)

    def _is_source(self, path: Path) -> bool:
        if self._excluded(path) or (self._output and path.is_relative_to(self._output)):
            return False
        inner = (path.relative_to(root).parts for root in self._roots if path.is_relative_to(root))
        return path.name not in KUSTOMIZATIONS and any(not any(p.startswith(".") for p in parts) for parts in inner)

    def _files_under(self, folder: Path, is_source: bool) -> Iterator[InputFile]:
        if (real := self._files.real(folder)) in self._visited:
            return
        self._visited.add(real)
        try:
            names = self._files.names(folder)
        except OSError as error:
            message = f"cannot list {quoted(self._files.shown(folder))}: {error.strerror}"
            raise RaywrightError(message, "check its permissions") from error
        for name in names:
            path = folder / name
            if name.startswith(".") or self._excluded(path):
                continue
            # A dangling link is taken for a file, which then cannot be read.
            status = self._files.status(path) or Status(is_file=True)
            if not status.is_folder:
                is_yaml = name.lower().endswith(_EXTENSIONS) and status.is_file
                if is_yaml and name not in (*KUSTOMIZATIONS, *PROJECT_FILES):
                    yield InputFile(path, is_source or path in self._roots, False)
            elif project_file_in(self._files, path):
                self.other_projects.append(path)
            elif path != self._output and name != "node_modules" and not self._files.status(path / "pyvenv.cfg"):
                yield from self._files_under(path, is_source or path in self._roots)


def _matcher(files: Files, project: Project) -> Callable[[Path], bool]:
    globs = project.settings.value.get("exclude")
    if not globs:
        return lambda _: False
    from pathspec import GitIgnoreSpec

    try:
        patterns = GitIgnoreSpec.from_lines(glob.removeprefix("./") for glob in globs)
    except ValueError as error:
        raise RaywrightError(f"`exclude` in raywright.yaml: {error}", "write globs as in .gitignore") from error
    return lambda path: patterns.match_file(os.path.relpath(path, project.root) + "/" * files.is_folder(path))
