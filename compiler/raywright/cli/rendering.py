"""`render` into a folder, by hand or as the pre-commit hook."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from raywright.cli.arguments import EXIT_FAILED, EXIT_OK
from raywright.cli.compiling import build_and_report
from raywright.diagnostic import InputError, RaywrightError
from raywright.language.project import PROJECT_FILES, absolute, display_name, load_project
from raywright.pipeline import Build
from raywright.report.terminal import count, printable
from raywright.sources.discovery import STDIN
from raywright.workflows.output_folder import OutputPlan, plan_output, write_output

_DONE = {"create": "created", "update": "updated", "remove": "removed"}
_OUT_OF_DATE = {"create": "missing", "update": "differs", "remove": "stale"}


def require_documents(build: Build) -> None:
    # Empty output would look like "nothing differs" to kubectl, and like "prune everything" to Argo CD.
    if not build.documents:
        hint = "check the paths, or `sources` in raywright.yaml"
        raise RaywrightError("there are no specs or manifests to render", hint)


def render_to_folder(arguments: argparse.Namespace) -> int:
    plan = _render(arguments)
    return EXIT_FAILED if plan is None or (arguments.check and (plan.changes or plan.obstacles)) else EXIT_OK


def render_for_commit(arguments: argparse.Namespace) -> int:
    """pre-commit notices neither a new file nor one that `git commit -a` leaves behind, so both fail here."""
    plans = [_render(argparse.Namespace(**vars(arguments) | {"paths": paths})) for paths in _hook_paths(arguments)]
    untracked = set(_git_files("--others", "--exclude-standard")) if plans else set()
    left_out = [path for plan in plans if plan for path in plan.files if path in untracked]
    if not left_out and all(plan and not (plan.changes or plan.obstacles) for plan in plans):
        return EXIT_OK
    changed = {change.path for plan in plans if plan for change in plan.changes}
    for path in left_out:
        if path not in changed:
            _tell("untracked", path)
    if all(plans) and not arguments.check:
        print("Review these files, `git add` them and commit again.", file=sys.stderr)
    return EXIT_FAILED


def _render(arguments: argparse.Namespace) -> OutputPlan | None:
    """None if the sources have errors."""
    build = build_and_report(arguments, every_environment=True)
    if not build.ok:
        return None
    # A project may have lost its last spec, and then its files must go too.
    if not build.whole_project:
        require_documents(build)
    folder = build.project.output if arguments.output is None else arguments.output and absolute(Path(arguments.output))
    if not folder:
        raise RaywrightError("there is no folder to render to", "pass `-o DIR`, or set `output` in raywright.yaml")
    paths = [absolute(Path(path)) for path in arguments.paths if path != STDIN]
    plan = plan_output(build, folder, paths, every_environment=arguments.environment is None)
    if not arguments.check:
        write_output(plan)
    _report(plan, written=not arguments.check)
    return plan


def _report(plan: OutputPlan, *, written: bool) -> None:
    for change in plan.changes:
        _tell((_DONE if written else _OUT_OF_DATE)[change.action], change.path)
    for path in plan.obstacles:
        _tell("not ours", path)
    folder = _name(plan.folder)
    if not (plan.changes or plan.obstacles):
        print(f"{folder} is up to date.", file=sys.stderr)
    elif written:
        print(f"Changed {count(len(plan.changes), 'file')} in {folder}.", file=sys.stderr)
    else:
        print(f"{folder} is out of date: render to it with `-o`.", file=sys.stderr)


def _tell(word: str, path: Path) -> None:
    print(f"{word:<9} {_name(path)}", file=sys.stderr)


def _name(path: Path) -> str:
    return printable(display_name(path, Path.cwd()))


def _hook_paths(arguments: argparse.Namespace) -> list[list[str]]:
    """The paths of each build that the hook makes."""
    if arguments.paths:
        return [arguments.paths]
    projects = list(filter(_is_project_file, _git_files("--cached")))
    if arguments.output is not None:
        return [[str(project) for project in projects]]
    if not projects:
        print("Nothing to render: git tracks no raywright.yaml outside hidden folders.", file=sys.stderr)
    # If none has an `output`, the hook was set up in vain, and the build says so.
    return [[str(project)] for project in list(filter(_may_have_output, projects)) or projects[:1]]


def _is_project_file(path: Path) -> bool:
    # A namesake in a hidden folder belongs to another tool, as `.github/workflows/raywright.yaml` does.
    if path.name not in PROJECT_FILES or not path.is_file():
        return False
    return not any(part.startswith(".") for part in path.relative_to(Path.cwd()).parts)


def _may_have_output(project_file: Path) -> bool:
    try:
        project, diagnostics = load_project(project_file, Path.cwd())
    except InputError:
        return True
    return bool(project.output or diagnostics)


def _git_files(*which: str) -> list[Path]:
    import subprocess

    done = subprocess.run(["git", "ls-files", "-z", *which], capture_output=True)
    if done.returncode:
        message = f"git: {' '.join(done.stderr.decode(errors='replace').split())}"
        raise RaywrightError(message, "--pre-commit needs a git repository; elsewhere use `-o DIR`")
    cwd = Path.cwd()
    return [cwd / os.fsdecode(name) for name in dict.fromkeys(done.stdout.split(b"\0")) if name]
