"""Bringing a folder of rendered files up to date. A file is ours only if it starts with the rendered header."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from raywright.diagnostic import RaywrightError, quoted
from raywright.document import Source
from raywright.language.project import Project
from raywright.objects.rendered import RenderedSet
from raywright.pipeline.results import Build
from raywright.report.rendered_files import is_kustomization_of, kustomization, object_files, recorded_source
from raywright.sources.discovery import KUSTOMIZATIONS
from raywright.sources.files import display_name
from raywright.sources.recognition import is_rendered

_KUSTOMIZATION = KUSTOMIZATIONS[0]
_STAGING = ".raywright-staging"


class FileChange(NamedTuple):
    action: Literal["create", "update", "remove"]
    path: Path
    text: str = ""


class OutputPlan(NamedTuple):
    """`changes` are in an order in which an environment's kustomization never lists a missing file.

    `files` has every file that belongs in the folder, and `obstacles` what stands in their way without being ours.
    """

    folder: Path
    changes: list[FileChange]
    files: list[Path]
    obstacles: list[Path]

    @property
    def is_current(self) -> bool:
        return not (self.changes or self.obstacles)


def plan_output(build: Build, folder: Path, paths: Sequence[Path], *, every_environment: bool) -> OutputPlan:
    """If the build is of some `paths` of a project, files that came from its other sources stay."""
    plan = OutputPlan(folder, [], [], [])
    is_whole = build.whole_project or build.project.file is None
    for environment in build.environments:
        _plan_environment(plan, environment, build.project, None if is_whole else paths)
    if build.whole_project and every_environment:
        for abandoned in _abandoned_folders(folder, build):
            # The kustomization marks the folder as ours, so it goes last and an interrupted run can be repeated.
            names = sorted(_our_files(abandoned), key=lambda name: (name == _KUSTOMIZATION, name))
            plan.changes.extend(FileChange("remove", abandoned / name) for name in names)
    return plan


def write_output(plan: OutputPlan) -> None:
    """Each file is written in full beside its place, and none is moved there before all are written."""
    if plan.obstacles:
        message = f"{quoted(display_name(plan.obstacles[0], Path.cwd()))} is in the way, and Raywright did not write it"
        raise RaywrightError(message, "move it, or render elsewhere; your own kustomization can list this folder")
    staging = plan.folder / _STAGING
    if not plan.changes and not staging.exists():
        return
    try:
        plan.folder.mkdir(parents=True, exist_ok=True)
        with _locked(plan.folder):
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            try:
                _carry_out(plan, staging)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        message = f"cannot write to {quoted(display_name(plan.folder, Path.cwd()))}: {error.strerror}"
        raise RaywrightError(message, "check its permissions and the free space, then render again") from error


def _plan_environment(
    plan: OutputPlan, environment: RenderedSet, project: Project, paths: Sequence[Path] | None
) -> None:
    folder = plan.folder / (environment.name or "")
    # A link may lead to another environment's files.
    if (folder.exists() and not folder.is_dir()) or (environment.name and folder.is_symlink()):
        plan.obstacles.append(folder)
        return
    present, wanted = _our_files(folder), object_files(environment.objects, project)
    others = sorted(present.keys() - wanted.keys() - {_KUSTOMIZATION})
    stale = [name for name in others if paths is None or _came_from(paths, recorded_source(present[name], project))]
    listed = {*wanted, *others}.difference(stale)
    wanted[_KUSTOMIZATION] = kustomization(project, environment.name, listed)
    for name, text in wanted.items():
        path = folder / name
        plan.files.append(path)
        if name not in present and os.path.lexists(path):
            plan.obstacles.append(path)
        elif present.get(name) != text:
            plan.changes.append(FileChange("update" if name in present else "create", path, text))
    plan.changes.extend(FileChange("remove", folder / name) for name in stale)
    # kustomize refuses a folder with two kustomizations.
    plan.obstacles.extend(folder / name for name in KUSTOMIZATIONS[1:] if os.path.lexists(folder / name))


def _came_from(paths: Sequence[Path], source: Path | None) -> bool:
    return source is not None and any(source.is_relative_to(path) for path in paths)


def _abandoned_folders(folder: Path, build: Build) -> Iterator[Path]:
    """Those that this project rendered for an environment that it no longer has, or before it had any."""
    current = {environment.name for environment in build.environments}
    inner = [entry.name for entry in _entries(folder) if entry.is_dir(follow_symlinks=False)]
    for name in (None, *sorted(inner)):
        candidate = folder / (name or "")
        if name not in current and is_kustomization_of(_our_text(candidate / _KUSTOMIZATION), build.project, name):
            yield candidate


def _our_files(folder: Path) -> dict[str, str]:
    names = (entry.name for entry in _entries(folder) if entry.name.endswith(".yaml"))
    return {name: text for name in names if (text := _our_text(folder / name))}


def _our_text(path: Path) -> str:
    """Empty unless the file is ours. Line ends are as we write them, whatever git made of them."""
    if path.is_symlink() or not path.is_file():
        return ""
    with contextlib.suppress(PermissionError):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if is_rendered(Source(path.name, text)):
            return text
    return ""


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    return list(os.scandir(folder)) if folder.is_dir() else []


def _carry_out(plan: OutputPlan, staging: Path) -> None:
    for index, change in enumerate(plan.changes):
        if change.action != "remove":
            (staging / str(index)).write_bytes(change.text.encode())
            change.path.parent.mkdir(exist_ok=True)
        if not os.access(change.path.parent, os.W_OK) and change.path.parent.exists():
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    for index, change in enumerate(plan.changes):
        if change.action == "remove":
            change.path.unlink(missing_ok=True)
        else:
            os.replace(staging / str(index), change.path)
    for folder in {change.path.parent for change in plan.changes} - {plan.folder}:
        with contextlib.suppress(OSError):
            folder.rmdir()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Makes two renders take turns, where the system and the file system can lock a folder."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
