"""`raywright import`."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

from raywright.cli.arguments import EXIT_FAILED, EXIT_OK, Commands, add_command, add_compile_options

if TYPE_CHECKING:
    from raywright.importer.migration import Migration

_DETAILS = """\
It renders each spec and compares the result with the original. An object that fails this
proof is left out, and the exit code is 1. Faults in an original are reported, kept, and
listed under `ignore`. With -o it creates DIR and a file for each object, and raywright.yaml
for what several specs share. It never overwrites a file and never reaches a cluster.

--tidy leaves a default switched off where taking it would bring a new finding: the head
keeps `num-cpus: null` if, say, the Serve replicas need its CPUs. It never turns the
autoscaler on, so a range of replicas that had none keeps `autoscaler: false`.

examples:
  raywright import rayjob.yaml
  kustomize build overlays/prod | raywright import - -o workloads
  kubectl get rayservice llm -o yaml | raywright import - --tidy"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "import", run, "turn KubeRay manifests into specs that render the same", _DETAILS)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, a folder or -")
    parser.add_argument("-o", "--output", metavar="DIR", help="the folder to write to (default: stdout)")
    parser.add_argument(
        "--tidy", action="store_true", help="also drop boilerplate, take the defaults that fit, and print the effect"
    )
    add_compile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from pathlib import Path

    from raywright.cli.compiling import compile_options
    from raywright.cli.reaching import complain, say, warn
    from raywright.diagnostic import InputError
    from raywright.importer.destination import write_files
    from raywright.importer.migration import migrate
    from raywright.language.project import absolute, display_name
    from raywright.report.findings_text import print_diagnostics

    cwd = Path.cwd()
    folder = None if arguments.output in (None, "-") else absolute(cwd / arguments.output)
    try:
        migration = migrate(arguments.paths, folder, compile_options(arguments), cwd, tidied=arguments.tidy)
    except InputError as error:
        print_diagnostics(error.diagnostics, sys.stderr)
        say("Nothing was imported.")
        return EXIT_FAILED
    if folder and migration.files:
        write_files(folder, migration.files, cwd)
    print_diagnostics(migration.faults, sys.stderr)
    warn(migration.warnings)
    complain(migration.failures)
    if folder is None:
        _print_specs(migration)
    if migration.changes:
        from raywright.report.plan_text import plan_text
        from raywright.report.terminal import Palette

        stream = sys.stdout if folder else sys.stderr
        print(plan_text(migration.changes, Palette(stream)), end="", file=stream, flush=True)
    if folder:
        for file in migration.files:
            say(f"Wrote {display_name(folder / file.name, cwd)}")
    say(_summary(migration, arguments.tidy))
    return EXIT_FAILED if migration.failures else EXIT_OK


def _print_specs(migration: Migration) -> None:
    from raywright.cli.reaching import warn

    on_terminal = sys.stdout.isatty()
    for title in (each.entry.original.title for each in migration.imported if each.entry.is_secret):
        if on_terminal:
            warn([f"{title} is not shown on a terminal: use -o, or redirect the output"])
        else:
            warn([f"the output holds {title}, unencrypted: keep it out of the repository"])
    print(migration.stream(with_secrets=not on_terminal), end="", flush=True)


def _summary(migration: Migration, tidied: bool) -> str:
    from raywright.report.terminal import count

    specs = sum(each.entry.spec is not None for each in migration.imported)
    others = len(migration.imported) - specs
    text = f"Imported {count(specs, 'spec')}" + (f" and kept {count(others, 'manifest')}" if others else "")
    text += f", and left {len(migration.failures)} out." if migration.failures else "."
    if tidied and migration.changes:
        return f"{text} Tidying changes {count(len(migration.changes), 'object')}, as shown above."
    return f"{text} Proven: what they render says the same as the input." if specs else text
