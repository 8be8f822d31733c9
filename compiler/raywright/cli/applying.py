"""The course of `apply`: plan, ask, write, wait. However it ends, it says what was and was not applied."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from raywright.apply.missed_edits import rerun_notes
from raywright.apply.plan_writer import Writer, try_deletions
from raywright.apply.preview import Preview, preview, require_prunable
from raywright.apply.states import follow
from raywright.apply.survey import Step
from raywright.cli.arguments import EXIT_FAILED, EXIT_OK
from raywright.cli.asking import ask, can_ask
from raywright.cli.compiling import build_and_report
from raywright.cli.operating import timeout_seconds
from raywright.cli.reaching import complain, note, point_to_logs, reach, say, warn
from raywright.diagnostic import RaywrightError, quoted
from raywright.kube.client import Objects
from raywright.objects.status import State
from raywright.plan.changes import Identity
from raywright.report.plan_text import plan_text
from raywright.report.status_table import abridged, status_table
from raywright.report.terminal import Palette, count

_NOTHING_APPLIED = "Nothing was applied."
_LONGEST_REASON = 300
_PAST = {"create": "created", "update": "updated", "delete": "deleted"}


def apply(arguments: argparse.Namespace) -> int:
    timeout = timeout_seconds(arguments.timeout)
    with _on_failure(_NOTHING_APPLIED):
        build = build_and_report(arguments)
        if not build.ok:
            say(_NOTHING_APPLIED)
            return EXIT_FAILED
        if arguments.prune:
            require_prunable(build)
        objects = reach(arguments, build)
        plan = preview(objects, build, arguments.namespace, prune=arguments.prune, replace=arguments.replace)
        writes = [step for step in plan.steps if step.write != "nothing"]
        try_deletions(objects, writes)
        if not _show(plan, objects.connection.context) or not _is_approved(arguments, objects, writes):
            say(_NOTHING_APPLIED)
            return EXIT_FAILED
    if arguments.dry_run:
        say(f"This was a dry run. {_NOTHING_APPLIED}")
        return EXIT_OK
    _write(Writer(objects, plan.surveyor, writes, timeout))
    say(_summary(writes, len(plan.steps) - len(writes)))
    with _on_failure("Everything was applied; only the wait ended early."):
        return _wait(objects, plan.steps, timeout) if arguments.wait else EXIT_OK


@contextmanager
def _on_failure(message: str) -> Iterator[None]:
    try:
        yield
    except (RaywrightError, KeyboardInterrupt):
        say(message)
        raise


def _show(plan: Preview, context: str | None) -> bool:
    """Prints the plan, and returns whether it can be carried out."""
    sys.stdout.write(plan_text(plan.changes, Palette(sys.stdout)))
    sys.stdout.flush()
    warn(plan.warnings)
    warn(
        f"{change.identity}: the edit of {', '.join(field.path for field in change.ignored[:3])}"
        f"{' and more' * (len(change.ignored) > 3)} will be stored but ignored. {change.outcomes[-1].remedy}".rstrip()
        for change in plan.changes
        if change.ignored
    )
    note(plan.notes)
    staying = (step.live for step in plan.steps if step.live and step.write in ("nothing", "mark"))
    note(text for live in staying for text in rerun_notes(live, context))
    if unmarked := [step for step in plan.steps if step.write == "mark"]:
        say(f"{count(len(unmarked), 'unchanged object')} will be labelled as this project's, for --prune to find.")
    errors = [
        *plan.refusals,
        *(f"namespace {name} does not exist: create it, or add it to the sources" for name in plan.absent_namespaces),
        *(
            f"{change.identity} cannot be edited in place (needs-replace). {change.outcomes[0].remedy}"
            for change in plan.changes
            if change.effect == "needs-replace" and not change.recreated
        ),
    ]
    complain(errors)
    return not errors


def _is_approved(arguments: argparse.Namespace, objects: Objects, writes: Sequence[Step]) -> bool:
    if arguments.yes or arguments.dry_run or not writes:
        return True
    if not can_ask():
        raise RaywrightError("there is no terminal on which to ask", "pass --yes to apply this plan")
    connection = objects.connection
    place = f"context {quoted(connection.context)}" if connection.context else connection.server
    return ask(f"\nApply this to {place}?")


def _write(writer: Writer) -> None:
    total = len(writer.remaining)
    try:
        for number, step in enumerate(writer.write(), start=1):
            say(f"[{number}/{total}] {step.identity} {_past_tense(step)}")
    except (RaywrightError, KeyboardInterrupt):
        remaining = writer.remaining
        say(f"Applied: {_names(writer.done)}")
        if writer.doubt:
            say(f"{remaining.pop(0).identity}: {writer.doubt}")
        say(f"Not applied: {_names(remaining)}")
        say("Run the same command again to finish.")
        raise


def _summary(writes: Sequence[Step], unchanged: int) -> str:
    deleted = sum(step.write == "delete" for step in writes)
    counts = [(len(writes) - deleted, "written"), (deleted, "deleted")]
    done = ", ".join(f"{number} {verb}" for number, verb in counts if number)
    return f"Done: {done}, {unchanged} unchanged." if writes else "No changes."


def _past_tense(step: Step) -> str:
    if step.change is None:
        return "labelled"
    return "replaced" if step.change.recreated else _PAST[step.change.action]


def _names(steps: Sequence[Step]) -> str:
    return ", ".join(f"{'deletion of ' * (step.write == 'delete')}{step.identity}" for step in steps) or "nothing"


def _wait(objects: Objects, steps: Sequence[Step], timeout: int) -> int:
    def progress(identity: Identity, state: State) -> None:
        # The error at the end gives the reason for a failure.
        if state.succeeded or not state.settled:
            say(f"{identity}: {state.phase}" + (f" ({abridged(state.detail)})" if state.detail else ""))
        else:
            say(f"{identity}: {state.phase}")

    states = follow(objects, steps, timeout, progress)
    if states:
        rows = {identity: state if state.succeeded else State(state.phase) for identity, state in states.items()}
        sys.stdout.write(status_table(rows))
        sys.stdout.flush()
    errors = [
        f"{identity} {'failed' if state.settled else f'timed out after {timeout} s, still {state.phase}'}"
        + (f": {abridged(state.detail, _LONGEST_REASON)}" if state.detail else "")
        for identity, state in states.items()
        if not state.succeeded
    ]
    complain(errors)
    point_to_logs(states, objects.connection.context)
    return EXIT_FAILED if errors else EXIT_OK
