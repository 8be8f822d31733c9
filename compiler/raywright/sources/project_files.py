"""Finding the project that a path belongs to, and loading its file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from raywright.diagnostic import Diagnostic, RaywrightError, diagnose, quoted
from raywright.language.project import PROJECT_FILES, Project, read_project
from raywright.sources.files import Files, display_name

STDIN = "-"


def project_file_in(files: Files, folder: Path) -> Path | None:
    return next((folder / name for name in PROJECT_FILES if files.is_file(folder / name)), None)


def find_project_file(files: Files, folder: Path) -> Path | None:
    """The nearest project file in `folder` or above it."""
    return next(filter(None, (project_file_in(files, each) for each in (folder, *folder.parents))), None)


def by_project(files: Files, paths: Sequence[str]) -> dict[Path | None, list[str]]:
    """The paths under the project file that each belongs to, or under None. Raises if one does not exist."""
    groups: dict[Path | None, list[str]] = {}
    found: dict[Path, Path | None] = {}
    for text in paths:
        path = files.cwd if text == STDIN else files.path(text)
        if not (status := files.status(path)):
            raise RaywrightError(f"there is no file or folder {quoted(text)}", "check the path")
        folder = path if status.is_folder else path.parent
        if folder not in found:
            found[folder] = find_project_file(files, folder)
        groups.setdefault(found[folder], []).append(text)
    return groups or {find_project_file(files, files.cwd): []}


def load_project(files: Files, file: Path | None) -> tuple[Project, list[Diagnostic]]:
    """The project without its faulty keys, or none at all. Raises InputError if the file cannot be used."""
    if file is None:
        return Project(files.cwd), []
    project, diagnostics = read_project(files.source(file), file)
    return project, [*diagnostics, *_check_paths(files, project)]


def _check_paths(files: Files, project: Project) -> Iterator[Diagnostic]:
    origin = project.settings.origin
    for index, source in enumerate(project.sources):
        name = quoted(display_name(source, project.root))
        if not files.status(source):
            hint = "create it, or correct the path, which starts at the project file's folder"
            yield diagnose("file-not-found", origin.at("sources", index), f"the source {name} does not exist", hint)
        elif project.output and source.is_relative_to(project.output):
            message = f"`output` holds the source {name}, and output is never read as a source"
            yield diagnose("invalid-value", origin.at("output"), message, "render to a folder of its own")
