import argparse
import sys

from raywright.cli.arguments import (
    EXIT_FAILED,
    EXIT_OK,
    Commands,
    add_cluster_options,
    add_command,
    add_compile_options,
    add_format,
    add_paths,
)

_DETAILS = """\
Lists each workload of the sources as missing, pending, running, ready, complete, failed,
suspended or scheduled, with the operator's reason. It only reads, and exits with 0
whatever the states are.

  raywright status -e prod
  raywright status train.yaml --format json"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "status", run, "show the state of the workloads in the cluster", _DETAILS)
    add_paths(parser)
    add_format(parser)
    add_compile_options(parser)
    add_cluster_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from raywright.apply.missed_edits import missed_edit_warnings, rerun_notes
    from raywright.apply.placement import place
    from raywright.apply.states import read_states
    from raywright.cli.compiling import build_and_report
    from raywright.cli.reaching import note, point_to_logs, reach, say, warn
    from raywright.objects.status import is_workload
    from raywright.report.status_table import status_json, status_table

    build = build_and_report(arguments)
    if not build.ok:
        return EXIT_FAILED
    (environment,) = build.environments
    objects = reach(arguments, build)
    placed = place(objects, list(filter(is_workload, environment.manifests)), arguments.namespace)
    states, found = read_states(objects, [each.manifest for each in placed])
    if arguments.format == "json":
        sys.stdout.write(status_json(environment.name, states))
    elif states:
        sys.stdout.write(status_table(states))
    else:
        say("The sources hold no workloads.")
    sys.stdout.flush()
    context = objects.connection.context
    warn(text for live in found for text in missed_edit_warnings(live))
    point_to_logs(states, context)
    note(text for live in found for text in rerun_notes(live, context))
    return EXIT_OK
