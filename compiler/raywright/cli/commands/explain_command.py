"""`raywright explain`."""

from raywright.cli.arguments import (
    EXIT_FAILED,
    EXIT_OK,
    Arguments,
    Parser,
    add_compile_options,
    add_format,
    compile_options,
    describe,
)
from raywright.cli.console import put, show
from raywright.report.explanation_formats import as_json, as_text
from raywright.workflows.builds import explain
from raywright.workflows.events import Found

_DETAILS = """\
It shows the spec after defaults, presets, overrides and variables are merged. Values
that look like secrets are masked.

examples:
  raywright explain train -e prod
  raywright explain train workers.gpu.memory -e prod"""


def configure(parser: Parser) -> None:
    describe(parser, run, _DETAILS)
    parser.add_argument(
        "name", metavar="NAME", help="the spec's name, KIND/NAME, NAMESPACE/NAME or KIND/NAMESPACE/NAME"
    )
    # With `nargs="?"`, argparse settles for no KEY as soon as a flag follows NAME.
    parser.add_argument("key", metavar="KEY", help="a dotted key, such as head.cpu (default: all)").required = False
    parser.usage = "%(prog)s [options] NAME [KEY]"
    parser.add_argument("-n", "--namespace", metavar="NAME", help="only the specs with this `namespace`")
    parser.add_argument(
        "-f", "--file", action="append", default=[], metavar="PATH", help="where to look (default: the project)"
    )
    add_format(parser)
    add_compile_options(parser)


def run(arguments: Arguments) -> int:
    explanations = explain(
        arguments.name, arguments.key, arguments.file, compile_options(arguments), arguments.namespace
    )
    errors = [error for explanation in explanations for error in explanation.errors]
    show(Found(errors))
    put(as_json(explanations) if arguments.format == "json" else as_text(explanations))
    return EXIT_FAILED if errors else EXIT_OK
