"""`raywright render`."""

from __future__ import annotations

import argparse
import sys

from raywright.cli.arguments import EXIT_FAILED, EXIT_OK, Commands, add_command, add_compile_options, add_paths

_DETAILS = """\
It runs every check first, and on any error it writes nothing.

With -o it writes a file per object and a kustomization.yaml to DIR/ENV/ for every
environment (to DIR/ if there are none), and removes the files there that it once
rendered and no longer does. It never touches another file.

examples:
  raywright render hello.yaml
  raywright render -e prod --var tag=v1.5.0
  raywright render -o rendered
  raywright render --check"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "render", run, "compile specs into manifests", _DETAILS)
    add_paths(parser)
    parser.add_argument("-o", "--output", metavar="DIR", help="write to this folder, not to standard output")
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing; exit with 1 if the folder (default: the project's `output`) is out of date",
    )
    parser.add_argument(
        "--pre-commit",
        action="store_true",
        help="write the `output` of each project in the git repository; exit with 1 if files are left to stage",
    )
    add_compile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from raywright.cli.compiling import build_and_report
    from raywright.cli.rendering import render_for_commit, render_to_folder, require_documents
    from raywright.sources.recognition import RENDERED_HEADER
    from raywright.yamlio import dump_all

    if arguments.pre_commit:
        return render_for_commit(arguments)
    if arguments.output is not None or arguments.check:
        return render_to_folder(arguments)
    result = build_and_report(arguments)
    if not result.ok:
        return EXIT_FAILED
    require_documents(result)
    [environment] = result.environments
    sys.stdout.write(RENDERED_HEADER + dump_all(environment.manifests))
    return EXIT_OK
