from __future__ import annotations

import argparse
import sys

from raywright.cli.arguments import EXIT_FAILED, EXIT_OK, Commands, add_command, add_compile_options, add_format
from raywright.cli.asking import ask, can_ask
from raywright.cli.operating import add_ray_cluster, find_head, read_spec, timeout_seconds
from raywright.cli.reaching import say

_DETAILS = """\
Reaches Ray through the Kubernetes API server, as `raywright job` does."""

_DEPLOY_DETAILS = """\
A deploy replaces the cluster's whole Serve config. It names the applications that this
would remove, and asks first if there are any. Refuses a cluster that a RayService owns.

  raywright serve deploy workloads/llm.yaml --cluster dev --wait"""

_DELETE_DETAILS = """\
Shuts Serve down, with every application on the cluster. Asks first. Refuses a cluster
that a RayService owns."""


def register(commands: Commands) -> None:
    group = add_command(commands, "serve", None, "manage Serve applications on a running cluster", _DETAILS)
    verbs = group.add_subparsers(title="commands", metavar="COMMAND", required=True)

    deploy = add_command(verbs, "deploy", _deploy, "deploy a service spec's applications", _DEPLOY_DETAILS)
    deploy.add_argument("file", metavar="SPEC", help="a spec of `kind: service`")
    deploy.add_argument("--wait", action="store_true", help="wait until they run; exit with 1 if one fails")
    deploy.add_argument("--timeout", default="30m", metavar="DURATION", help="the longest wait (default: 30m)")
    deploy.add_argument("-y", "--yes", action="store_true", help="remove other applications without asking")
    add_ray_cluster(deploy, from_spec=True)
    add_compile_options(deploy)

    status = add_command(verbs, "status", _status, "show the applications and their deployments")
    add_format(status)
    add_ray_cluster(status)

    delete = add_command(verbs, "delete", _delete, "delete all applications", _DELETE_DETAILS)
    delete.add_argument("-y", "--yes", action="store_true", help="do not ask")
    add_ray_cluster(delete)


def _deploy(arguments: argparse.Namespace) -> int:
    from raywright.dashboard import serve_api
    from raywright.diagnostic import listing
    from raywright.pipeline.request import serve_request
    from raywright.report.ray_records import serve_causes, serve_table

    timeout = timeout_seconds(arguments.timeout)
    _refuse_serve_config(arguments.file)
    spec = read_spec(serve_request, arguments)
    if not spec:
        return EXIT_FAILED
    head = find_head(arguments, spec)
    serve_api.refuse_owned(head)
    if removed := serve_api.removed_by(head, spec.body):
        _ask(arguments, f"this deploy removes {listing(removed, 'and')} from cluster {head.name}")
    serve_api.deploy(head, spec.body)
    names = serve_api.application_names(spec.body)
    print(f"deploying {listing(names, 'and')} to cluster {head.name}", flush=True)
    if not arguments.wait:
        return EXIT_OK
    status = serve_api.wait_until_settled(head, names, timeout)
    print(serve_table(status), end="", flush=True)
    running = [name for name, application in status.applications.items() if application.status == "RUNNING"]
    if late := [name for name in names if name not in running]:
        settled = serve_api.is_settled(status, names)
        say(f"not running{'' if settled else f' after {arguments.timeout}'}: {listing(late, 'and')}")
        for cause in serve_causes(status):
            say(f"  {cause}")
        return EXIT_FAILED
    return EXIT_OK


def _refuse_serve_config(file: str) -> None:
    """Ray's own `serve deploy` takes such a file, so it is the likeliest thing to be passed in place of a spec."""
    import os
    from pathlib import Path

    from raywright.diagnostic import InputError, RaywrightError, quoted
    from raywright.yamlio import parse, read_source

    # A pipe can be read only once.
    if not os.path.isfile(file):
        return
    try:
        documents = parse(read_source(Path(file), file)).documents
    except InputError:
        return
    keys = {key for document in documents if isinstance(document.value, dict) for key in document.value}
    if keys & {"applications", "import_path"} and not keys & {"kind", "apiVersion", "serve"}:
        raise RaywrightError(
            f"{quoted(file)} is a Serve config, not a spec",
            f"wrap it in a spec beside it, with `kind: service`, a `name` and {quoted(f'serve: {Path(file).name}')}, "
            "and deploy that",
        )


def _status(arguments: argparse.Namespace) -> int:
    from raywright.dashboard.serve_api import serve_status
    from raywright.report.ray_records import as_json, serve_table

    head = find_head(arguments)
    status = serve_status(head)
    if arguments.format == "json":
        sys.stdout.write(as_json(status.raw))
    elif status.applications:
        sys.stdout.write(serve_table(status))
    else:
        say(f"cluster {head.name} has no Serve applications")
    return EXIT_OK


def _delete(arguments: argparse.Namespace) -> int:
    from raywright.dashboard import serve_api
    from raywright.diagnostic import listing

    head = find_head(arguments)
    serve_api.refuse_owned(head)
    names = sorted(serve_api.serve_status(head).applications)
    loss = f"and removes {listing(names, 'and')}" if names else "which has no applications"
    _ask(arguments, f"this shuts Serve down on cluster {head.name}, {loss}")
    serve_api.shut_down(head)
    print(f"Serve is shut down on cluster {head.name}")
    return EXIT_OK


def _ask(arguments: argparse.Namespace, consequence: str) -> None:
    from raywright.diagnostic import RaywrightError

    say(consequence)
    if arguments.yes:
        return
    if not can_ask():
        raise RaywrightError("nothing was changed, as there is no terminal to ask at", "pass --yes to go on")
    if not ask("Go on?"):
        raise RaywrightError("nothing was changed")
