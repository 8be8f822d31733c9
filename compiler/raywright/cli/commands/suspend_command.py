"""`raywright suspend`."""

from functools import partial

from raywright.cli.arguments import (
    EXIT_OK,
    Arguments,
    Parser,
    describe,
)
from raywright.cli.cluster_arguments import (
    add_workload,
    client,
)
from raywright.cli.console import show
from raywright.workflows.workloads import suspend

_DETAILS = """\
Does not ask. A RayJob's cluster is deleted, and the job restarts from scratch on resume.
A RayCluster's pods are deleted, and a RayService's clusters. A scheduled job starts no runs.
Refuses what the operator would refuse, and what Kueue owns.

  raywright suspend raycluster/dev"""


def configure(parser: Parser, suspended: bool = True, details: str = _DETAILS) -> None:
    describe(parser, partial(_set, suspended), details)
    parser.add_argument("--dry-run", action="store_true", help="say what would happen, and change nothing")
    add_workload(parser)


def _set(suspended: bool, arguments: Arguments) -> int:
    reference, effect = suspend(client(arguments), arguments.workload, suspended, show, dry_run=arguments.dry_run)
    done = "would be " * arguments.dry_run + ("suspended" if suspended else "resumed")
    print(
        f"{reference} {done}: {effect}" if effect else f"{reference} is {'already' if suspended else 'not'} suspended"
    )
    return EXIT_OK
