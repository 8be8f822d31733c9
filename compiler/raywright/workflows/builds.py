"""Compiling the files on the disk: what `render` and `check` are, and where the other verbs start."""

from collections.abc import Sequence
from pathlib import Path

from raywright.diagnostic import CompileError, InputError, RaywrightError
from raywright.language.options import Options
from raywright.language.project import Project
from raywright.pipeline.explanation import Explanation, explain_spec
from raywright.pipeline.results import Build
from raywright.pipeline.whole_build import compile_workspace
from raywright.rules.catalogue import RULES
from raywright.sources.files import Files
from raywright.sources.project_files import by_project
from raywright.sources.work_tree import WorkTree
from raywright.sources.workspace import Workspace
from raywright.workflows.events import Found, Listener


def disk() -> Files:
    return WorkTree(Path.cwd())


def sound_build(paths: Sequence[str], options: Options, on: Listener, *, every_environment: bool = False) -> Build:
    """Raises CompileError if the files have errors, and RaywrightError for a wrong path or option."""
    build = compile_workspace(Workspace.of(disk(), paths, options), RULES, every_environment=every_environment)
    if not build.ok:
        raise CompileError(build.diagnostics)
    on(Found(build.diagnostics))
    return build


def require_documents(build: Build) -> Build:
    # Empty output would look like "nothing differs" to kubectl, and like "prune everything" to Argo CD.
    if not build.documents:
        hint = "check the paths, or `sources` in raywright.yaml"
        raise RaywrightError("there are no specs or manifests to render", hint)
    return build


def check(paths: Sequence[str], options: Options) -> list[Build]:
    """A build for each project in or under `paths`, for every environment, passing over what is not ours."""
    builds = _check(paths, options)
    # A project may have lost its last spec.
    if not any(build.documents or build.skipped or build.diagnostics or build.whole_project for build in builds):
        raise RaywrightError("there is nothing to check", "name files or folders that hold specs or manifests")
    return builds


def _check(paths: Sequence[str], options: Options) -> list[Build]:
    files, builds = disk(), []
    for project_file, own_paths in by_project(files, paths).items():
        try:
            workspace = Workspace(files, project_file, own_paths, options, tolerant=True)
        except InputError as error:
            builds.append(Build(Project(files.cwd, project_file), (), tuple(error.diagnostics)))
            continue
        others = workspace.selection.other_projects
        if workspace.selection.files or project_file or not others:
            builds.append(compile_workspace(workspace, RULES, every_environment=True))
        if others and (own_paths or project_file is None):
            builds += _check([str(folder) for folder in others], options)
    return builds


def explain(
    name: str, key: str | None, paths: Sequence[str], options: Options, namespace: str | None = None
) -> list[Explanation]:
    return explain_spec(Workspace.of(disk(), paths, options, tolerant=True), RULES, name, key, namespace)
