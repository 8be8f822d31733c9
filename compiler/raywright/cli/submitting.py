"""`job submit`: from the arguments to a running job, and on to its end."""

from __future__ import annotations

import argparse
import shlex
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from raywright.cli.operating import find_head, print_log, read_spec
from raywright.cli.reaching import say, warn
from raywright.dashboard import jobs
from raywright.dashboard.head import Head
from raywright.dashboard.job_log import read_log
from raywright.dashboard.uploads import Files
from raywright.diagnostic import RaywrightError, listing, quoted
from raywright.kube.errors import AccessError, NotFoundError, UnavailableError
from raywright.kube.lookup import name_of
from raywright.report.ray_records import job_outcome


def submit(arguments: argparse.Namespace) -> bool:
    """Returns False if the spec has errors, or if the job was waited for and did not succeed."""
    words = _command(arguments.command)
    if bool(words) == bool(arguments.file):
        raise RaywrightError("give either a command after -- or a spec with -f", "see `raywright job submit --help`")
    if words:
        _refuse_compile_options(arguments)
        body = {
            "entrypoint": jobs.shell_line(words[0] if len(words) == 1 else words),
            "submission_id": jobs.new_job_id(),
        }
        return _run(arguments, find_head(arguments), body, Files(), None)

    from raywright.pipeline.request import job_request

    spec = read_spec(job_request, arguments)
    if not spec:
        return False
    body = {"submission_id": jobs.new_job_id(spec.name), **spec.body}
    return _run(arguments, find_head(arguments, spec), body, Files(spec.folder, spec.root), spec.timeout)


def _command(words: list[str]) -> list[str]:
    """`words` are all from the first one that is no flag of ours."""
    if words[:1] == ["--"]:
        return words[1:]
    # The command's own `-n 3` or `-e 10` must not be taken for ours.
    if flag := next((word for word in words if word.startswith("-")), None):
        raise RaywrightError(
            f"cannot tell whether {quoted(flag.partition('=')[0])} is for Raywright or for the command",
            "put Raywright's flags first, and `--` before the command: "
            "raywright job submit --cluster dev -- python train.py --epochs 3",
        )
    return words


def _refuse_compile_options(arguments: argparse.Namespace) -> None:
    flags = {"--var": arguments.var, "--kuberay": arguments.kuberay, "--feature-gates": arguments.feature_gates}
    if given := [flag for flag, value in flags.items() if value not in (None, [])]:
        raise RaywrightError(
            f"there is no spec for {listing(given, 'and')} to act on", "name a spec with -f, or leave that out"
        )


@contextmanager
def leaving_job_running(arguments: argparse.Namespace, head: Head, job_id: str) -> Iterator[None]:
    """Says how to get back to the job, if the user or the network ends the wait for it."""
    flags = ["--cluster", name_of(head.cluster), "-n", head.objects.namespace]
    for name in ("context", "kubeconfig"):
        flags += [f"--{name}", value] if (value := getattr(arguments, name)) else []
    address = shlex.join([*flags, *(["--"] if job_id.startswith("-") else []), job_id])
    try:
        yield
    except KeyboardInterrupt:
        say(f"job {quoted(job_id)} is left running")
        say(f"  to follow it: raywright job logs --follow {address}")
        say(f"  to stop it:   raywright job stop {address}")
        raise
    except UnavailableError as error:
        raise UnavailableError(
            error.message, f"the job may still be running; to follow it: raywright job logs --follow {address}"
        ) from None


def _run(arguments: argparse.Namespace, head: Head, body: dict[str, Any], files: Files, timeout: int | None) -> bool:
    job_id = body["submission_id"] if arguments.id is None else arguments.id
    body = jobs.prepare_job(head, {**body, "submission_id": job_id}, files, arguments.working_dir)
    try:
        jobs.send_job(head, body)
    except KeyboardInterrupt:
        say(f"job {quoted(job_id)} may have been submitted, and is then left running")
        raise
    with leaving_job_running(arguments, head, job_id):
        say(f"submitted job {quoted(job_id)} to cluster {head.name}")
        if not arguments.wait:
            if timeout:
                warn(["Ray has no time limit for jobs, so the spec's `timeout` holds only during --wait"])
            print(job_id)
            return True
        with _stopping_after(timeout, head, job_id):
            _print_log_if_readable(head, job_id)
            job = jobs.wait_for_job(head, job_id, None)
    sys.stderr.write(job_outcome(job))
    return job.succeeded


def _print_log_if_readable(head: Head, job_id: str) -> None:
    """The job's result counts for more than its log, which is lost with the node that the job ran on."""
    try:
        print_log(read_log(head, job_id, follow=True))
    except (AccessError, NotFoundError, UnavailableError):
        raise
    except RaywrightError as error:
        warn([f"{error.message}; waiting for the job without its log"])


@contextmanager
def _stopping_after(timeout: int | None, head: Head, job_id: str) -> Iterator[None]:
    def stop() -> None:
        try:
            if jobs.stop_job(head, job_id):
                say(f"job {quoted(job_id)} has passed the spec's `timeout` of {timeout}s: stopping it")
        except RaywrightError as error:
            say(f"job {quoted(job_id)} has passed the spec's `timeout`, but could not be stopped: {error.message}")

    timer = threading.Timer(timeout or 0, stop)
    timer.daemon = True
    if timeout:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
