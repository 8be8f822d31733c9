from __future__ import annotations

import argparse
from functools import partial

from raywright.cli.arguments import EXIT_OK, Commands, add_command
from raywright.cli.operating import add_follow, add_place, open_connection, print_log
from raywright.cli.reaching import say

_LOGS_DETAILS = """\
A RayJob's log comes from Ray, or from its submitter pod once the cluster is gone. A batch
Job shows its pod, a scheduled job its latest run, and a cluster or a service its head pod.
A service with `cluster:` shows its deploy Job. The hash of `rerun: onChange` may be left out.

  raywright logs rayjob/train --follow"""

_SUSPEND_DETAILS = """\
Does not ask. A RayJob's cluster is deleted, and the job restarts from scratch on resume.
A RayCluster's pods are deleted, and a RayService's clusters. A scheduled job starts no runs.
Refuses what the operator would refuse, and what Kueue owns.

  raywright suspend raycluster/dev"""

_RESUME_DETAILS = """\
A RayJob restarts from scratch. On KubeRay 1.7 a RayCronJob starts a run for every tick
that it missed.

  raywright resume raycluster/dev"""


def register(commands: Commands) -> None:
    logs = add_command(commands, "logs", _logs, "print a workload's log", _LOGS_DETAILS)
    suspend = add_command(commands, "suspend", partial(_set, True), "suspend a workload", _SUSPEND_DETAILS)
    resume = add_command(commands, "resume", partial(_set, False), "resume a suspended workload", _RESUME_DETAILS)
    add_follow(logs)
    for parser in (suspend, resume):
        parser.add_argument("--dry-run", action="store_true", help="say what would happen, and change nothing")
    for parser in (logs, suspend, resume):
        parser.add_argument("workload", metavar="KIND/NAME", help="such as rayjob/train, or a spec's job/train")
        add_place(parser)


def _logs(arguments: argparse.Namespace) -> int:
    from raywright.dashboard.workload_log import workload_log
    from raywright.kube.lookup import NamespacedObjects

    objects = NamespacedObjects(open_connection(arguments))
    try:
        print_log(workload_log(objects, arguments.workload, arguments.follow, say))
    except KeyboardInterrupt:
        say(f"{arguments.workload} is left running")
        raise
    return EXIT_OK


def _set(suspend: bool, arguments: argparse.Namespace) -> int:
    from raywright.apply.suspension import check_suspension, effect_of, is_suspended, set_suspension
    from raywright.kube.lookup import NamespacedObjects, reference_to

    objects = NamespacedObjects(open_connection(arguments))
    workload = objects.find(arguments.workload, say)
    check_suspension(workload, suspend)
    reference = reference_to(workload)
    if is_suspended(workload) == suspend:
        print(f"{reference} is {'already' if suspend else 'not'} suspended")
        return EXIT_OK
    set_suspension(objects, workload, suspend, arguments.dry_run)
    done = ("would be " if arguments.dry_run else "") + ("suspended" if suspend else "resumed")
    print(f"{reference} {done}: {effect_of(workload, suspend)}")
    return EXIT_OK
