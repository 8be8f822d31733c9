"""What the commands that operate a running cluster share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from raywright.cli.arguments import add_cluster_options
from raywright.cli.reaching import say, warn

if TYPE_CHECKING:
    from raywright.dashboard.head import Head
    from raywright.kube.connection import Connection
    from raywright.language.options import Options
    from raywright.pipeline.request import Request


def add_ray_cluster(parser: argparse.ArgumentParser, *, from_spec: bool = False) -> None:
    parser.add_argument(
        "--cluster",
        metavar="NAME",
        required=not from_spec,
        help="a RayCluster, or rayjob/NAME or rayservice/NAME for the cluster behind it"
        + (" (default: the spec's `cluster`)" if from_spec else ""),
    )
    if from_spec:
        add_cluster_options(parser)
    else:
        add_place(parser)


def add_place(parser: argparse.ArgumentParser) -> None:
    """For a command that takes no spec. The others get -e with the options for compiling."""
    parser.add_argument(
        "-e",
        "--environment",
        "--env",
        metavar="ENV",
        help="an environment of the project: enforces its `context`, and gives the default for -n",
    )
    add_cluster_options(parser)


def add_follow(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-f", "--follow", action="store_true", help="keep printing until the log ends")


def read_spec(compile_spec: Callable[[str, Options], Request], arguments: argparse.Namespace) -> Request | None:
    """What the spec in `arguments.file` asks for. None if it has errors, which are printed."""
    from raywright.cli.compiling import compile_options
    from raywright.diagnostic import InputError, listing
    from raywright.report.findings_text import print_diagnostics

    try:
        spec = compile_spec(arguments.file, compile_options(arguments))
    except InputError as error:
        print_diagnostics(error.diagnostics, sys.stderr)
        return None
    if spec.left_out:
        warn([f"the spec's {listing(spec.left_out, 'and')} cannot reach a running cluster: use a runtime env instead"])
    return spec


def find_head(arguments: argparse.Namespace, spec: Request | None = None) -> Head:
    """The head that the flags name, or else the spec."""
    from raywright.dashboard.head import Head
    from raywright.diagnostic import RaywrightError

    cluster = arguments.cluster or (spec and spec.cluster)
    if not cluster:
        raise RaywrightError(
            "no cluster is named", "pass --cluster NAME" + (", or set the spec's `cluster`" if spec else "")
        )
    return Head(open_connection(arguments, spec), cluster, tell=say)


def open_connection(arguments: argparse.Namespace, spec: Request | None = None) -> Connection:
    """A spec, or else -e, fills in the namespace and may insist on a context. With neither, no project is read."""
    from raywright.kube.connection import connect

    context, namespace = None, arguments.namespace
    if spec:
        context, namespace = spec.context, namespace or spec.namespace
    elif arguments.environment is not None:
        from raywright.cli.environment import context_and_namespace

        context, namespace = context_and_namespace(arguments.environment, namespace)
    connection = connect(arguments.kubeconfig, arguments.context, namespace)
    if context:
        from raywright.apply.placement import require_context

        require_context(connection, spec.environment if spec else arguments.environment, context)
    return connection


def timeout_seconds(text: str) -> int:
    from raywright.diagnostic import RaywrightError, quoted
    from raywright.language.values import Invalid, read_duration

    try:
        return read_duration(text)
    except Invalid as error:
        raise RaywrightError(f"--timeout: {quoted(text)} is not a duration", error.hint) from None


def print_log(pieces: Iterable[str]) -> None:
    for piece in pieces:
        sys.stdout.write(piece)
        sys.stdout.flush()
