"""`raywright serve`."""

from raywright.cli.arguments import (
    EXIT_FAILED,
    EXIT_OK,
    Arguments,
    Parser,
    add_command,
    add_compile_options,
    add_format,
    compile_options,
    describe,
)
from raywright.cli.cluster_arguments import (
    add_ray_cluster,
    add_timeout,
    head,
    place,
    timeout_seconds,
)
from raywright.cli.console import ask, put, say, show
from raywright.dashboard import serve_api
from raywright.diagnostic import RaywrightError, listing
from raywright.report.ray_records import as_json, serve_causes, serve_table
from raywright.workflows.ray_jobs import read_spec

_DETAILS = """\
Reaches Ray through the Kubernetes API server, as `raywright job` does."""
_DEPLOY_DETAILS = """\
A deploy replaces the cluster's whole Serve config. It names the applications that this
would remove, and asks first if there are any. Refuses a cluster that a RayService owns.

  raywright serve deploy workloads/llm.yaml --cluster dev --wait"""
_DELETE_DETAILS = """\
Shuts Serve down, with every application on the cluster. Asks first. Refuses a cluster
that a RayService owns."""


def configure(parser: Parser) -> None:
    describe(parser, None, _DETAILS)
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    deploy = describe(add_command(verbs, "deploy", "deploy a service spec's applications"), _deploy, _DEPLOY_DETAILS)
    deploy.add_argument("file", metavar="SPEC", help="a spec of `kind: service`")
    deploy.add_argument("--wait", action="store_true", help="wait until they run; exit with 1 if one fails")
    add_timeout(deploy)
    deploy.add_argument("-y", "--yes", action="store_true", help="remove other applications without asking")
    add_ray_cluster(deploy, from_spec=True)
    add_compile_options(deploy)

    status = describe(add_command(verbs, "status", "show the applications and their deployments"), _status)
    add_format(status)
    add_ray_cluster(status)

    delete = describe(add_command(verbs, "delete", "delete all applications"), _delete, _DELETE_DETAILS)
    delete.add_argument("-y", "--yes", action="store_true", help="do not ask")
    add_ray_cluster(delete)


def _deploy(arguments: Arguments) -> int:
    timeout = timeout_seconds(arguments)
    spec, ray = read_spec(
        arguments.file, "service", compile_options(arguments), place(arguments), arguments.cluster, show
    )
    serve_api.deploy(
        ray,
        spec.body,
        lambda removed: _confirm(arguments, f"this deploy removes {listing(removed, 'and')} from cluster {ray.name}"),
    )
    names = serve_api.application_names(spec.body)
    put(f"deploying {listing(names, 'and')} to cluster {ray.name}\n")
    if not arguments.wait:
        return EXIT_OK
    status = serve_api.wait_until_settled(ray, names, timeout)
    put(serve_table(status))
    running = [name for name, application in status.applications.items() if application.status == "RUNNING"]
    if late := [name for name in names if name not in running]:
        settled = serve_api.is_settled(status, names)
        say(f"not running{'' if settled else f' after {arguments.timeout}'}: {listing(late, 'and')}")
        for cause in serve_causes(status):
            say(f"  {cause}")
    return EXIT_FAILED if late else EXIT_OK


def _status(arguments: Arguments) -> int:
    status = serve_api.serve_status(ray := head(arguments))
    if arguments.format == "json":
        put(as_json(status.raw))
    elif status.applications:
        put(serve_table(status))
    else:
        say(f"cluster {ray.name} has no Serve applications")
    return EXIT_OK


def _delete(arguments: Arguments) -> int:
    def confirm(names: list[str]) -> None:
        loss = f"and removes {listing(names, 'and')}" if names else "which has no applications"
        _confirm(arguments, f"this shuts Serve down on cluster {ray.name}, {loss}")

    serve_api.shut_down(ray := head(arguments), confirm)
    print(f"Serve is shut down on cluster {ray.name}")
    return EXIT_OK


def _confirm(arguments: Arguments, consequence: str) -> None:
    say(consequence)
    unasked = RaywrightError("nothing was changed, as there is no terminal to ask at", "pass --yes to go on")
    if not (arguments.yes or ask("Go on?", unasked)):
        raise RaywrightError("nothing was changed")
