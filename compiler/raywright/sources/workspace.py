"""A project with the files that one command reads from it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from raywright.diagnostic import Diagnostic, RaywrightError, listing
from raywright.document import Source
from raywright.language.environment import choose_environments
from raywright.language.options import Options
from raywright.language.project import Project, display_name, load_project
from raywright.sources import recognition
from raywright.sources.discovery import by_project, select
from raywright.sources.inputs import Inputs, ReadFile, paths_named_by, read_files, sort_out
from raywright.sources.named_files import NamedFiles


class Workspace:
    """Raises InputError if the project file cannot be used at all. `tolerant` is for `check`; see `sort_out`."""

    def __init__(
        self, project_file: Path | None, paths: Sequence[str], options: Options, cwd: Path, *, tolerant: bool = False
    ) -> None:
        self.project = Project(cwd)
        self.project_diagnostics: list[Diagnostic] = []
        if project_file:
            self.project, self.project_diagnostics = load_project(project_file, cwd)
        self.options = options
        self.files = NamedFiles(self.project, cwd)
        self.selection = select(self.project, paths, cwd, beyond_sources=tolerant)
        self._cwd = cwd
        self._tolerant = tolerant

    @cached_property
    def inputs(self) -> Inputs:
        return sort_out(self._read, lambda: self._named_paths, self._cwd, tolerant=self._tolerant)

    @cached_property
    def rest_of_project(self) -> Inputs:
        """The sources that the paths leave out. A spec may need them for the cluster that it names."""
        return sort_out(self._rest, lambda: self._named_paths, self._cwd, tolerant=False)

    @property
    def shared_sources(self) -> set[Source]:
        """The project file, and the Serve configs read so far."""
        return {self.project.settings.origin.source, *self.files.sources}

    @cached_property
    def _read(self) -> list[ReadFile]:
        return read_files(self.selection.files, self._cwd)

    @cached_property
    def _rest(self) -> list[ReadFile]:
        if self.project.file is None or self.selection.whole_project:
            return []
        given = {file.path for file in self.selection.files}
        everything = select(self.project, [], self._cwd, beyond_sources=False).files
        return read_files((file for file in everything if file.path not in given), self._cwd)

    @cached_property
    def _named_paths(self) -> set[Path]:
        environments = choose_environments(self.project, self.options._replace(environment=None), every=True)
        inherited = self.project.settings.origin.source
        specs = (
            spec
            for entry in (*self._read, *self._rest)
            if any(source.mentions(word) for word in ("files", "serve") for source in (inherited, entry.source))
            and not recognition.is_rendered(entry.source)
            for spec in entry.specs
        )
        return paths_named_by(specs, environments, self.files)


def single_project_file(paths: Sequence[str], cwd: Path) -> Path | None:
    project_files = list(by_project(paths, cwd))
    if len(project_files) > 1:
        names = [display_name(file, cwd) if file else "no project" for file in project_files]
        raise RaywrightError(f"the paths belong to {listing(names, 'and')}", "run the command once for each project")
    return project_files[0]
