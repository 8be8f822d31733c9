from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from contextlib import nullcontext

from raywright.cli.arguments import EXIT_FAILED, EXIT_OK, Commands, add_command, add_compile_options, add_format
from raywright.cli.operating import add_follow, add_ray_cluster, find_head, print_log
from raywright.cli.reaching import say

_STOP_SECONDS = 30

_DETAILS = """\
Reaches Ray through the Kubernetes API server, with your kubeconfig's rights. If the
cluster asks for a token, it is RAY_AUTH_TOKEN or else the one in the cluster's Secret."""

_SUBMIT_DETAILS = """\
Starts the job and prints its id. With --wait it prints the job's log instead, and exits
with 0 if the job succeeded and 1 if not; Ctrl-C then leaves the job running.
Several words after -- are a list of arguments, and a single one is a bash command.
-e enforces an environment's `context`, and gives the default for -n. --var, --kuberay
and --feature-gates need -f.

  raywright job submit --cluster dev --working-dir . --wait -- python train.py
  raywright job submit --cluster dev --id nightly -- 'cd /app && make report'
  raywright job submit --cluster rayjob/train -f workloads/evaluate.yaml"""


def register(commands: Commands) -> None:
    group = add_command(commands, "job", None, "submit and manage Ray jobs on a running cluster", _DETAILS)
    verbs = group.add_subparsers(title="commands", metavar="COMMAND", required=True)

    submit = add_command(verbs, "submit", _submit, "start a command or a job spec", _SUBMIT_DETAILS)
    submit.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="what to run, last and after --")
    submit.add_argument("-f", "--file", metavar="SPEC", help="a job spec to run instead of a command")
    submit.add_argument("--id", help="the job's id (default: the spec's `jobId`, else a new one)")
    submit.add_argument("--working-dir", metavar="DIR", help="a folder or archive to upload and run in, or its URI")
    submit.add_argument("--wait", action="store_true", help="print the log, and exit with the job's result")
    add_ray_cluster(submit, from_spec=True)
    add_compile_options(submit)

    listing = add_command(verbs, "list", _list, "list the cluster's jobs, oldest first")
    add_format(listing)
    add_ray_cluster(listing)

    def add_verb(
        name: str, run: Callable[[argparse.Namespace], int], summary: str, details: str
    ) -> argparse.ArgumentParser:
        parser = add_command(verbs, name, run, summary, details)
        parser.add_argument("id", metavar="ID", help="the job's id")
        add_ray_cluster(parser)
        return parser

    add_format(add_verb("status", _status, "show one job", "Exits with 0 whatever the job's status is."))
    add_follow(add_verb("logs", _logs, "print a job's log", "Ctrl-C leaves the job running."))
    add_verb("stop", _stop, "stop a job", "Ray sends SIGTERM, and SIGKILL 3 seconds later. Waits for the job to end.")
    add_verb("delete", _delete, "delete the record of a job that has ended", "Its id can then be used again.")


def _submit(arguments: argparse.Namespace) -> int:
    from raywright.cli.submitting import submit

    return EXIT_OK if submit(arguments) else EXIT_FAILED


def _list(arguments: argparse.Namespace) -> int:
    from raywright.dashboard.jobs import list_jobs
    from raywright.report.ray_records import as_json, jobs_table

    head = find_head(arguments)
    jobs = list_jobs(head)
    if arguments.format == "json":
        sys.stdout.write(as_json({"jobs": [job.raw for job in jobs]}))
    elif jobs:
        sys.stdout.write(jobs_table(jobs))
    else:
        say(f"cluster {head.name} has no jobs")
    return EXIT_OK


def _status(arguments: argparse.Namespace) -> int:
    from raywright.dashboard.jobs import get_job
    from raywright.report.ray_records import as_json, job_details

    job = get_job(find_head(arguments), arguments.id)
    sys.stdout.write(as_json(job.raw) if arguments.format == "json" else job_details(job))
    return EXIT_OK


def _logs(arguments: argparse.Namespace) -> int:
    from raywright.cli.submitting import leaving_job_running
    from raywright.dashboard.job_log import read_log

    head = find_head(arguments)
    pieces = read_log(head, arguments.id, arguments.follow)
    with leaving_job_running(arguments, head, arguments.id) if arguments.follow else nullcontext():
        print_log(pieces)
    return EXIT_OK


def _stop(arguments: argparse.Namespace) -> int:
    from raywright.dashboard.jobs import stop_job, wait_for_job
    from raywright.diagnostic import RaywrightError, quoted

    head = find_head(arguments)
    was_under_way = stop_job(head, arguments.id)
    job = wait_for_job(head, arguments.id, _STOP_SECONDS)
    if not job.ended:
        raise RaywrightError(
            f"job {quoted(job.id)} was asked to stop, but is still {job.status}",
            "Ray stops a pending job only once it starts, and fails one that has not started in 15 minutes",
        )
    stopped = was_under_way and job.status == "STOPPED"
    print(f"job {quoted(job.id)} " + ("stopped" if stopped else f"had already ended: {job.status}"))
    return EXIT_OK


def _delete(arguments: argparse.Namespace) -> int:
    from raywright.dashboard.jobs import delete_job
    from raywright.diagnostic import quoted

    delete_job(find_head(arguments), arguments.id)
    print(f"job {quoted(arguments.id)} deleted")
    return EXIT_OK
