"""`raywright status`."""

from raywright.cli.arguments import (
    EXIT_OK,
    Arguments,
    Parser,
    add_compile_options,
    add_format,
    add_paths,
    compile_options,
    describe,
)
from raywright.cli.cluster_arguments import (
    add_cluster_options,
    place,
)
from raywright.cli.console import put, remark, say, show
from raywright.report.status_table import status_json, status_table
from raywright.workflows.events import Found
from raywright.workflows.workloads import status

_DETAILS = """\
Lists each workload of the sources as missing, pending, running, ready, complete, failed,
suspended or scheduled, with the operator's reason. It only reads, and exits with 0
whatever the states are.

  raywright status -e prod
  raywright status train.yaml --format json"""


def configure(parser: Parser) -> None:
    describe(parser, run, _DETAILS)
    add_paths(parser)
    add_format(parser)
    add_compile_options(parser)
    add_cluster_options(parser)


def run(arguments: Arguments) -> int:
    result = status(arguments.paths, compile_options(arguments), place(arguments), show)
    if arguments.format == "json":
        put(status_json(result.environment, result.states))
    elif result.states:
        put(status_table(result.states))
    else:
        say("The sources hold no workloads.")
    show(Found(result.findings))
    remark("note", result.notes)
    return EXIT_OK
