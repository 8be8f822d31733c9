import argparse

from raywright.cli.arguments import Commands, add_cluster_options, add_command, add_compile_options, add_paths

_DETAILS = """\
Checks the sources, dry-runs every object, shows the plan, asks, and then writes what
changed by server-side apply. The autoscaler's replicas and what Kueue wrote are kept.
In a project with a name, it labels objects `apply.raywright/*` for --prune to find.

It deletes only under --prune and --replace, with one exception: to roll a Serve config
back, it re-creates the old Job that once deployed it.

  raywright apply -e dev
  raywright apply -e prod --prune --wait --timeout 20m --yes"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "apply", run, "create and update the objects in the cluster", _DETAILS)
    add_paths(parser)
    parser.add_argument("--dry-run", action="store_true", help="check and show the plan, but write nothing")
    parser.add_argument(
        "--prune", action="store_true", help="delete what this project and environment applied and no longer have"
    )
    parser.add_argument(
        "--replace",
        action="store_true",
        help="delete and run anew a Job or RayJob whose edit would be refused or ignored",
    )
    parser.add_argument("--wait", action="store_true", help="wait until each workload is ready, complete or failed")
    parser.add_argument("--timeout", default="30m", metavar="DURATION", help="the longest wait (default: 30m)")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask; needed where there is no terminal")
    add_compile_options(parser)
    add_cluster_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from raywright.cli.applying import apply

    return apply(arguments)
