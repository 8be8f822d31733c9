"""`diff --against`: each project as it is, beside what a commit has of it, wherever that kept it."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from raywright.diagnostic import CompileError, InputError, RaywrightError, errors_in, first_few, quoted
from raywright.language.options import Options
from raywright.language.project import Project
from raywright.objects.rendered import Rendered, RenderedSet
from raywright.pipeline.results import Build
from raywright.pipeline.whole_build import compile_workspace
from raywright.plan.changes import Change
from raywright.plan.offline import plan_between
from raywright.rules.catalogue import RULES
from raywright.rules.schema_check import conform
from raywright.sources.commit import Commit, CommitFiles
from raywright.sources.files import Files
from raywright.sources.project_files import STDIN, by_project, find_project_file, load_project, project_file_in
from raywright.sources.work_tree import NO_SUBMODULE
from raywright.sources.workspace import Workspace
from raywright.workflows.builds import disk
from raywright.workflows.events import Found, Listener, Notice
from raywright.workflows.rendered_folder import RenderedFolder


class _Side(NamedTuple):
    """One project, or the files that belong to none. With no `paths` it is the whole project."""

    files: Files
    build: Build
    paths: list[Path]


def diff_commit(ref: str, paths: Sequence[str], options: Options, on: Listener) -> list[Change]:
    """Offline, for every environment. A project, path or environment that `ref` lacks has no objects."""
    if STDIN in paths:
        raise RaywrightError("--against cannot compare standard input with a commit", "give files or folders")
    files = disk()
    by_project(files, paths)  # Refuses a path that does not exist.
    wanted = [files.path(path) for path in paths]
    # With no path inside a project, the command is about that project alone.
    descends = bool(paths) or find_project_file(files, files.cwd) is None
    new = list(_sides(files, wanted, options, descends))
    diagnostics = [diagnostic for side in new for diagnostic in side.build.diagnostics]
    if errors_in(diagnostics):
        raise CompileError(diagnostics)
    on(Found(diagnostics))
    for side in new:
        side.build.require_all_read("--against")
    if options.environment is not None and not any(side.build.environments for side in new):
        # This raises, and names the environments that there are.
        compile_workspace(Workspace(files, new[0].build.project.file, [], options), RULES)
    with tempfile.TemporaryDirectory(prefix="raywright-") as scratch:
        first = wanted[0] if wanted else files.cwd
        start = new[0].build.project.root if len(new) == 1 and new[0].build.project.file else first
        commit = Commit(start if start.is_dir() else start.parent, ref, Path(scratch).resolve() / "tree")
        old = _earlier_sides(commit, new, options, descends, on)
        if not any(side.build.documents for side in (*old, *new)):
            raise RaywrightError(
                f"there are no specs or manifests to compare, here or at {quoted(ref)}", "check the paths"
            )
        before = [each for side in old for each in _as_running(side, ref, options, new, on)]
        uncompared = [] if _overrules(options) else _uncompared_folders(old, new)
    for side in (each for each in new if each.build.skipped and not each.build.project.file and len(new) > 1):
        names = first_few([quoted(each.file) for each in side.build.skipped])
        on(Notice(f"not compared, as in no project and not Ray's: {names}", "note"))
    changes = _changes(before, new, options, on)
    for folder in uncompared:
        message = (
            f"{quoted(folder)} has changed, and was not compared, as it is gone or its kustomization is not as rendered"
        )
        if not changes:
            raise RaywrightError(message, "read `git diff` for it; `render -o` puts it right")
        on(Notice(message, "warning"))
    return changes


def _changes(before: list[RenderedSet], new: list[_Side], options: Options, on: Listener) -> list[Change]:
    """Those of the sources, or if these have none, those of the rendered files."""
    compiled = [each for side in new for each in side.build.environments]
    changes = plan_between(before, compiled)
    if _overrules(options):
        return changes
    rendered = [each for side in new for each in _as_rendered(side)]
    if not plan_between(compiled, rendered):
        return changes
    if changes:
        on(Notice("the rendered files are not what the sources give; this is what rendering would change", "warning"))
    elif changes := plan_between(before, rendered):
        on(Notice("the sources give what they gave, but the rendered files do not: these are their changes", "warning"))
    return changes


def _uncompared_folders(old: list[_Side], new: list[_Side]) -> list[str]:
    """The rendered folders that differ, where the files of one side do not tell what a GitOps tool would apply."""

    def folders(sides: list[_Side]) -> dict[tuple[str | None, str | None], RenderedFolder]:
        wholes = (side.build for side in sides if side.build.project.output and not side.paths)
        return {
            (build.project.name, each.name): RenderedFolder(build.project, each.name)
            for build in wholes
            for each in build.environments
        }

    before, after = folders(old), folders(new)
    pairs = ((before[key], after[key]) for key in before.keys() & after.keys())
    return sorted(
        disk().shown(now.path)
        for then, now in pairs
        if then.texts and then.texts != now.texts and not (then.is_as_rendered and now.is_as_rendered)
    )


def _sides(files: Files, paths: list[Path], options: Options, descends: bool) -> Iterator[_Side]:
    """The project of each path, and if it `descends` those in the folders below."""
    for project_file, own in by_project(files, list(map(str, paths))).items():
        try:
            workspace = Workspace(files, project_file, own, options)
        except InputError as error:
            yield _Side(files, Build(Project(files.cwd, project_file), (), tuple(error.diagnostics)), [])
            continue
        as_check_sees = Workspace(files, project_file, own, options, tolerant=True) if descends else None
        inner = as_check_sees.selection.other_projects if as_check_sees else []
        if as_check_sees and inner and not project_file:
            # Beside projects lies much that is nobody's source.
            workspace = as_check_sees
        build = Build(workspace.project, (), ())
        if options.environment in (None, *workspace.project.environment_names):
            build = compile_workspace(workspace, RULES, every_environment=True)
        compared = set() if project_file else {files.shown(folder) for folder in inner}
        build = build._replace(
            diagnostics=tuple(each for each in build.diagnostics if each.file not in compared),
            unread=tuple(each for each in build.unread if each.file not in compared),
        )
        is_whole = workspace.selection.whole_project
        yield _Side(files, build, [] if is_whole else list(map(Path, own)) or [files.cwd])
        if inner:
            yield from _sides(files, inner, options, descends)


def _earlier_sides(commit: Commit, new: list[_Side], options: Options, descends: bool, on: Listener) -> list[_Side]:
    now = [commit.inside(path) for side in new for path in side.paths or [side.build.project.root]]
    commit.check_out(now)
    paths = []
    for side in new:
        for path in map(commit.inside, side.paths or [side.build.project.root]):
            paths += _earlier_paths(commit, side, path, on)
    commit.check_out(paths)
    present = [commit.tree / path for path in dict.fromkeys(paths) if (commit.tree / path).exists()]
    if not present:
        return []
    files = CommitFiles(commit, present[0] if present[0].is_dir() else present[0].parent)
    for project in _projects_around(commit, files, present):
        if not all(path.is_relative_to(project.root) for path in (*project.sources, project.output or project.root)):
            commit.check_out([Path()])
        # The project's first environments change nothing in the cluster.
        if len(new) == 1 and not project.environment_names:
            options = options._replace(environment=None)
    sides = list(_sides(files, present, options, descends))
    # A project in a folder that is given too is found twice.
    return list({(side.build.project.file, tuple(side.paths)): side for side in sides}.values())


def _earlier_paths(commit: Commit, side: _Side, path: Path, on: Listener) -> list[Path]:
    """Where the commit has what is now at `path`."""
    project, files = side.build.project, CommitFiles(commit, commit.tree)
    root = commit.inside(project.root) if project.file else path
    if project_file_in(files, commit.tree / root) if project.file else (commit.tree / path).exists():
        return [path]
    # A project that is gone from its folder, and has this one's name, is this one.
    gone = [folder for folder in commit.project_folders if not project_file_in(side.files, commit.root / folder)]
    commit.check_out(gone)
    names = {
        each.root: each.name for each in _projects_around(commit, files, [commit.tree / folder for folder in gone])
    }
    namesakes = [folder for folder in gone if project.file and names.get(commit.tree / folder, "") == project.name]
    earlier = namesakes[0] if len(namesakes) == 1 and project.name else commit.earlier_name(root)
    if earlier is None and len(namesakes) == 1:
        earlier = namesakes[0]
    if earlier is None or (project.file and earlier not in gone):
        if not (commit.tree / path).exists():
            elsewhere = (
                f"; it has a project in {quoted(gone[0])} that is gone now, and was not compared" if gone else ""
            )
            on(Notice(f"the commit has nothing at {quoted(path)}, so all of it is new{elsewhere}", "warning"))
        return [path]
    on(Notice(f"{quoted(root)} is compared with {quoted(earlier)}, where the commit has it", "note"))
    return [earlier / path.relative_to(root) if path.is_relative_to(root) else path]


def _projects_around(commit: Commit, files: Files, paths: list[Path]) -> Iterator[Project]:
    """Those that cannot be loaded are left to the build, which reports them."""
    for file in dict.fromkeys(find_project_file(files, path) for path in paths):
        with contextlib.suppress(InputError):
            yield load_project(files, file if file and file.is_relative_to(commit.tree) else None)[0]


def _as_running(side: _Side, ref: str, options: Options, new: list[_Side], on: Listener) -> Sequence[RenderedSet]:
    """What the commit put in the cluster: its rendered files if it has any, less what no server would have stored."""
    old = side.build
    if unread := [each.file for each in old.unread if NO_SUBMODULE in each.message]:
        message = f"the submodule {quoted(unread[0])} cannot be read as {quoted(ref)} has it, and may hold sources"
        raise RaywrightError(message, "check it out and fetch in it, or compare with the cluster")
    if old.unread:
        names = first_few([quoted(each.file) for each in old.unread])
        on(Notice(f"these may be sources at {ref}, and were not read: {names}", "warning"))
    first = InputError(errors[0]).message if (errors := errors_in(old.diagnostics)) else ""
    if not old.complete and not old.project.file and any(each.build.project.file for each in new):
        on(Notice(f"there is no project at {ref}, so everything is new", "warning"))
        return []
    if not old.complete:
        raise RaywrightError(
            f"the sources at {quoted(ref)} do not compile, so there is nothing to compare with: {first}",
            "compare with a commit that compiles, or with the cluster",
        )
    if first:
        on(Notice(f"the sources at {ref} do not pass `check`, so their objects may not be running: {first}", "warning"))
    compiled = old.environments if old.ok else list(map(_well_typed, old.environments))
    rendered = (
        compiled
        if _overrules(options)
        else _as_rendered(side._replace(build=old._replace(environments=tuple(compiled))))
    )
    if plan_between(compiled, rendered):
        on(Notice(f"the rendered files at {ref} are not what its sources give; they are what is compared", "warning"))
    return rendered


def _as_rendered(side: _Side) -> list[RenderedSet]:
    """Each environment as the project's `output` has it, which is what Argo CD or Flux applies."""

    def rendered(environment: RenderedSet) -> RenderedSet:
        found = None if side.paths else RenderedFolder(side.build.project, environment.name).objects(side.files)
        if found is None:
            return environment
        compiled = {each.identity: each for each in environment.objects}
        return environment._replace(
            objects=tuple(_like(compiled.get(each.identity), each, environment) for each in found)
        )

    return list(map(rendered, side.build.environments))


def _like(compiled: Rendered | None, found: Rendered, environment: RenderedSet) -> Rendered:
    if compiled and compiled.manifest == found.manifest:
        return compiled
    return Rendered(conform(found.manifest, environment.target).manifest, found.origin, compiled and compiled.spec_name)


def _well_typed(environment: RenderedSet) -> RenderedSet:
    sound = (
        each._replace(manifest=conform(each.manifest, environment.target).manifest) for each in environment.objects
    )
    return environment._replace(objects=tuple(sound))


def _overrules(options: Options) -> bool:
    """Whether both sides are to be compiled otherwise than their rendered files were."""
    return bool(options.variables or options.kuberay or options.feature_gates)
