"""What `diff`, `apply` and `status` share: reaching an environment's cluster, and talking to the user."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from raywright.report.terminal import Palette, printable

if TYPE_CHECKING:
    from raywright.kube.client import Objects
    from raywright.objects.status import State
    from raywright.pipeline.results import Build
    from raywright.plan.changes import Identity


def reach(arguments: argparse.Namespace, build: Build) -> Objects:
    # Importing the Kubernetes client takes longer than all of an offline diff.
    from raywright.apply.placement import require_context
    from raywright.kube.client import Objects
    from raywright.kube.connection import connect

    connection = connect(arguments.kubeconfig, arguments.context, arguments.namespace)
    (environment,) = build.environments
    require_context(connection, environment.name, environment.context)
    return Objects(connection)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def point_to_logs(states: Mapping[Identity, State], context: str | None) -> None:
    from raywright.apply.missed_edits import command_on

    failed = (identity for identity, state in states.items() if state.phase == "failed")
    note(f"for the log, run `{command_on('raywright logs', identity, context)}`" for identity in failed)


def note(notes: Iterable[str]) -> None:
    _tell("note", "cyan", notes)


def warn(warnings: Iterable[str]) -> None:
    _tell("warning", "yellow", warnings)


def complain(errors: Iterable[str]) -> None:
    _tell("error", "red", errors)


def _tell(severity: str, colour: str, messages: Iterable[str]) -> None:
    for message in messages:
        print(f"{Palette(sys.stderr)(severity, 'bold', colour)}: {printable(message)}", file=sys.stderr)
