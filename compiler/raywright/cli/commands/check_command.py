"""`raywright check`."""

from __future__ import annotations

import argparse
import sys

from raywright.cli.arguments import (
    EXIT_FAILED,
    EXIT_OK,
    Commands,
    add_command,
    add_compile_options,
    add_format,
    add_paths,
)

_DETAILS = """\
It reads specs and hand-written manifests, for every environment unless -e picks one. It
needs no cluster and writes no file. Outside a project's sources it skips unrelated YAML,
Helm templates and kustomize patches, and says so. It exits with 1 if it finds an error.

examples:
  raywright check
  raywright check --kuberay 1.4 manifests/
  kustomize build overlays/prod | raywright check -"""
_MOST_SKIPPED_NAMED = 10


def register(commands: Commands) -> None:
    parser = add_command(commands, "check", run, "find what would fail on the cluster", _DETAILS)
    add_paths(parser)
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    add_format(parser, "sarif", "github")
    add_compile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from raywright.cli.compiling import compile_options
    from raywright.diagnostic import has_errors
    from raywright.pipeline import check_paths
    from raywright.report.findings_text import print_diagnostics, tally
    from raywright.report.terminal import count, printable

    builds = check_paths(arguments.paths, compile_options(arguments))
    diagnostics = [diagnostic for build in builds for diagnostic in build.diagnostics]
    if arguments.format == "text":
        print_diagnostics(diagnostics, sys.stdout)
    else:
        from raywright.report.findings_formats import FORMATS

        sys.stdout.write(FORMATS[arguments.format](diagnostics))
    sys.stdout.flush()

    by_reason: dict[str, list[str]] = {}
    for build in builds:
        for file, reason in build.skipped:
            by_reason.setdefault(reason, []).append(printable(file))
    for reason, files in by_reason.items():
        more = f" and {len(files) - _MOST_SKIPPED_NAMED} more" if len(files) > _MOST_SKIPPED_NAMED else ""
        print(f"Skipped ({reason}): {', '.join(files[:_MOST_SKIPPED_NAMED])}{more}", file=sys.stderr)
    names = sorted({environment.name for build in builds for environment in build.environments if environment.name})
    scope = count(sum(build.documents for build in builds), "document") + (f" in {', '.join(names)}" if names else "")
    print(f"Checked {scope}: {tally(diagnostics)}.", file=sys.stderr)
    return EXIT_FAILED if has_errors(diagnostics) or (arguments.strict and diagnostics) else EXIT_OK
