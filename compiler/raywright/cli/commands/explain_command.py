"""`raywright explain`."""

from __future__ import annotations

import argparse
import sys

from raywright.cli.arguments import EXIT_FAILED, EXIT_OK, Commands, add_command, add_compile_options, add_format

_DETAILS = """\
It shows the spec after defaults, presets, overrides and variables are merged. Values
that look like secrets are masked.

examples:
  raywright explain train -e prod
  raywright explain train workers.gpu.memory -e prod"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "explain", run, "show a spec's values and the lines that set them", _DETAILS)
    parser.add_argument("name", metavar="NAME", help="the spec's name, or KIND/NAME")
    parser.add_argument("key", nargs="?", metavar="KEY", help="a dotted key, such as head.cpu (default: all)")
    parser.add_argument(
        "-f", "--file", action="append", default=[], metavar="PATH", help="where to look (default: the project)"
    )
    add_format(parser)
    add_compile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from raywright.cli.compiling import compile_options
    from raywright.diagnostic import InputError
    from raywright.pipeline.explanation import explain
    from raywright.report.explanation_formats import as_json, as_text
    from raywright.report.findings_text import print_diagnostics

    try:
        explanations = explain(arguments.name, arguments.key, arguments.file, compile_options(arguments))
    except InputError as error:
        print_diagnostics(error.diagnostics, sys.stderr)
        return EXIT_FAILED
    errors = [error for explanation in explanations for error in explanation.errors]
    print_diagnostics(errors, sys.stderr)
    sys.stdout.write(as_json(explanations) if arguments.format == "json" else as_text(explanations))
    return EXIT_FAILED if errors else EXIT_OK
