"""`raywright logs`."""

from raywright.cli.arguments import (
    EXIT_OK,
    Arguments,
    Parser,
    describe,
)
from raywright.cli.cluster_arguments import (
    add_follow,
    add_workload,
    client,
)
from raywright.cli.console import print_log, say, show
from raywright.workflows.workloads import logs

_DETAILS = """\
A RayJob's log comes from Ray, or from its submitter pod once the cluster is gone. A batch
Job shows its pod, a scheduled job its latest run, and a cluster or a service its head pod.
A service with `cluster:` shows its deploy Job. The hash of `rerun: onChange` may be left out.

  raywright logs rayjob/train --follow"""


def configure(parser: Parser) -> None:
    add_follow(describe(parser, run, _DETAILS))
    add_workload(parser)


def run(arguments: Arguments) -> int:
    try:
        print_log(logs(client(arguments), arguments.workload, show, follow=arguments.follow))
    except KeyboardInterrupt:
        say(f"{arguments.workload} is left running")
        raise
    return EXIT_OK
