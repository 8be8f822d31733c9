from __future__ import annotations

import argparse
import os
import sys
from typing import TYPE_CHECKING

from raywright.cli.arguments import (
    EXIT_CANNOT_RUN,
    EXIT_FAILED,
    EXIT_OK,
    Commands,
    add_cluster_options,
    add_command,
    add_compile_options,
    add_format,
    add_paths,
)

if TYPE_CHECKING:
    from raywright.pipeline.results import Build
    from raywright.plan.changes import Change

_DETAILS = """\
Lists each changed field with its effect: needs-replace, new-cluster, restarts-pods,
new-pods-only, in-place or ignored. It writes nothing, to the cluster or the work tree.
Exits with 0 if nothing differs, 1 if something does, and 2 on any error.
--var, --kuberay and --feature-gates apply to both sides of --against.

  raywright diff -e prod
  raywright diff --against origin/main --format markdown"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "diff", run, "say what applying would change, and what that would do", _DETAILS)
    add_paths(parser)
    parser.add_argument("--against", metavar="GITREF", help="compare with a commit, offline, for every environment")
    parser.add_argument("--prune", action="store_true", help="also list what `apply --prune` would delete")
    add_format(parser, "markdown")
    add_compile_options(parser)
    add_cluster_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from raywright.cli.compiling import build_and_report

    offline = arguments.against is not None
    if not offline:
        _refuse_commits(arguments.paths)
    build = build_and_report(arguments, every_environment=offline)
    changes = (_against_commit if offline else _against_cluster)(arguments, build) if build.ok else None
    if changes is None:
        return EXIT_CANNOT_RUN
    _print(changes, arguments.format)
    return EXIT_FAILED if changes else EXIT_OK


def _refuse_commits(paths: list[str]) -> None:
    """`git diff` takes a commit where this command takes a path."""
    from raywright.diagnostic import RaywrightError, quoted
    from raywright.sources.commit import names_commit

    for path in paths:
        if path != "-" and not os.path.lexists(path) and names_commit(path):
            hint = f"to compare with that commit, write --against {path}"
            raise RaywrightError(f"there is no file or folder {quoted(path)}", hint)


def _against_commit(arguments: argparse.Namespace, build: Build) -> list[Change] | None:
    from raywright.cli.compiling import compile_options
    from raywright.cli.reaching import warn
    from raywright.plan.offline import plan_between
    from raywright.sources.commit import build_revision

    old = build_revision(arguments.against, arguments.paths, compile_options(arguments), build.project)
    warn(old.warnings)
    return plan_between(old.environments, build.environments)


def _against_cluster(arguments: argparse.Namespace, build: Build) -> list[Change] | None:
    from raywright.apply.preview import preview, require_prunable
    from raywright.cli.reaching import complain, note, reach, warn

    if arguments.prune:
        require_prunable(build)
    plan = preview(reach(arguments, build), build, arguments.namespace, prune=arguments.prune, replace=False)
    warn(plan.warnings)
    warn(f"namespace {name} does not exist yet: create it before you apply" for name in plan.absent_namespaces)
    note(plan.notes)
    complain(plan.refusals)
    return None if plan.refusals else plan.changes


def _print(changes: list[Change], form: str) -> None:
    from raywright.cli.reaching import say
    from raywright.report.plan_json import plan_json
    from raywright.report.plan_markdown import plan_markdown
    from raywright.report.plan_text import plan_text
    from raywright.report.terminal import Palette

    if form != "text":
        sys.stdout.write(plan_json(changes) if form == "json" else plan_markdown(changes))
    elif changes:
        sys.stdout.write(plan_text(changes, Palette(sys.stdout)))
    else:
        say("No changes.")
