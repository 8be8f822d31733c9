"""`diff`, against a cluster or against a commit."""

import dataclasses
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from raywright.apply.preview import preview
from raywright.diagnostic import WARNING, InputError, RaywrightError, errors_in, quoted
from raywright.language.options import Options
from raywright.language.project import Project
from raywright.objects.rendered import RenderedSet
from raywright.pipeline.results import Build
from raywright.pipeline.whole_build import compile_workspace
from raywright.plan.changes import Change
from raywright.plan.offline import plan_between
from raywright.rules.catalogue import RULES
from raywright.rules.schema_check import conform
from raywright.sources.commit import Commit, commit_id
from raywright.sources.files import Disk
from raywright.sources.project_files import STDIN, find_project_file, load_project
from raywright.sources.workspace import Workspace
from raywright.workflows.builds import disk, sound_build
from raywright.workflows.events import Found, Listener, Notice
from raywright.workflows.places import Place, reach_for


def diff_cluster(paths: Sequence[str], options: Options, place: Place, on: Listener, *, prune: bool) -> list[Change]:
    """Raises CompileError for errors in the files, and for what the server refuses."""
    for path in paths:
        # `git diff` takes a commit where this takes a path.
        if path != STDIN and not os.path.lexists(path) and commit_id(Path(), path):
            hint = f"to compare with that commit, write --against {path}"
            raise RaywrightError(f"there is no file or folder {quoted(path)}", hint)
    build = sound_build(paths, options, on)
    plan = preview(reach_for(place, build), build, place.namespace, prune=prune, replace=False)
    if errors_in(plan.findings):
        raise InputError(*plan.findings)
    on(Found([*plan.findings, *(dataclasses.replace(each, severity=WARNING) for each in plan.obstacles)]))
    for note in plan.notes:
        on(Notice(note, "note"))
    return plan.changes


def diff_commit(ref: str, paths: Sequence[str], options: Options, on: Listener) -> list[Change]:
    """Offline, for every environment. A project, path or environment that `ref` lacks has no objects."""
    if STDIN in paths:
        raise RaywrightError("--against cannot compare standard input with a commit", "give files or folders")
    new = sound_build(paths, options, on, every_environment=True)
    old = _build_at(ref, [disk().path(path) for path in paths], options, new.project, on)
    if old and new.project.file and not old.project.file and not old.complete:
        on(Notice(f"there is no project at {ref}, so everything is new", "warning"))
        old = None
    return plan_between(_as_running(old, ref, on) if old else [], new.environments)


def _build_at(ref: str, wanted: list[Path], options: Options, project: Project, on: Listener) -> Build | None:
    folders = [project.root] if project.file or not wanted else [p if p.is_dir() else p.parent for p in wanted]
    commit = Commit(folders[0], ref)
    with tempfile.TemporaryDirectory(prefix="raywright-") as scratch:
        tree = Path(scratch, "tree")
        for name in commit.check_out([commit.inside(folder) for folder in folders], tree):
            on(Notice(f"the old state of submodule {name} is not read", "warning"))
        files = Disk(tree / commit.inside(folders[0]))
        paths = [str(path) for path in (tree / commit.inside(path) for path in wanted) if path.exists()]
        if not (paths if wanted else files.cwd.is_dir()):
            return None
        file = find_project_file(files, files.cwd)
        try:
            old_project, _ = load_project(files, file if file and file.is_relative_to(tree) else None)
            if not all(source.is_relative_to(old_project.root) for source in old_project.sources):
                commit.check_out([Path()], tree)
            if options.environment not in (None, *old_project.environment_names):
                if old_project.environment_names:
                    return None
                options = options._replace(environment=None)
            return compile_workspace(Workspace.of(files, paths, options), RULES, every_environment=True)
        except InputError as error:
            return Build(Project(files.cwd, file), (), tuple(error.diagnostics))


def _as_running(old: Build, ref: str, on: Listener) -> Sequence[RenderedSet]:
    """Without the values that no server would have stored."""
    if old.ok:
        return old.environments
    first = InputError(errors_in(old.diagnostics)[0]).message
    if not old.complete:
        raise RaywrightError(
            f"the sources at {quoted(ref)} do not compile, so there is nothing to compare with: {first}",
            "compare with a commit that compiles, or with the cluster",
        )
    on(Notice(f"the sources at {ref} do not pass `check`, so their objects may not be running: {first}", "warning"))
    return [
        each._replace(
            objects=tuple(o._replace(manifest=conform(o.manifest, each.target).manifest) for o in each.objects)
        )
        for each in old.environments
    ]
