"""Whose the files in a rendered folder are, where several projects could have written them."""

import contextlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from raywright.diagnostic import RaywrightError, quoted
from raywright.git import git_entries
from raywright.language.project import PROJECT_FILES, Project
from raywright.report.rendered_files import recorded
from raywright.sources.files import Files
from raywright.sources.project_files import load_project, project_file_in


class OtherProjects:
    """Those of the same repository, and those in the folders beside `project`. `output` is the rendered folder."""

    def __init__(self, files: Files, project: Project, output: Path) -> None:
        self._files = files
        self._project = project
        self._output = output

    def author(self, kustomization: str, texts: Iterable[str]) -> str | None:
        """Words for who rendered these files beside this kustomization, unless it was `project` for all we can tell."""
        name, sources = recorded(kustomization, "Project"), {recorded(text, "Source") for text in texts} - {None}
        if kustomization and name != self._project.name:
            return f"the project {quoted(name)}" if name else "a project without a name, or none"
        if sources and self._project.file is None:
            return "a project"
        # The rendered files give no more than the name, so a namesake must be found by the sources that it has.
        gone = [str(source) for source in sources if not self._files.status(self._project.root / str(source))]
        for other in self._others if gone else ():
            is_outside = other.output is None and not self._output.is_relative_to(self._project.root)
            renders_here = other.name == self._project.name and (other.output == self._output or is_outside)
            if renders_here and any(self._files.status(other.root / source) for source in gone):
                return f"the project in {quoted(self._files.shown(other.root))}"
        return None

    def was_renamed_from(self, kustomization: str, texts: Iterable[str]) -> bool:
        """Whether no project has the name that rendered these files, while their sources are those of `project`."""
        name, sources = recorded(kustomization, "Project"), filter(None, (recorded(text, "Source") for text in texts))
        has_sources = any(self._files.is_file(self._project.root / source) for source in sources)
        return has_sources and name not in (each.name for each in (self._project, *self._others))

    @cached_property
    def _others(self) -> list[Project]:
        root, folders = self._project.root, set()
        with contextlib.suppress(OSError):
            folders |= {root.parent / name for name in self._files.names(root.parent)}
        with contextlib.suppress(RaywrightError):
            patterns = (f":(top,glob)**/{name}" for name in PROJECT_FILES)
            listed = git_entries(root, "ls-files", "--cached", "--others", "--exclude-standard", "--", *patterns)
            folders |= {self._files.real(root / name).parent for name in listed}
        projects = []
        for folder in sorted(folders - {root, self._files.real(root)}):
            with contextlib.suppress(RaywrightError):
                projects += (
                    [load_project(self._files, file)[0]] if (file := project_file_in(self._files, folder)) else []
                )
        return projects
