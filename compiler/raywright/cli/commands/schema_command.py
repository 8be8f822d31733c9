"""`raywright schema`."""

from __future__ import annotations

import argparse
import sys

from raywright.cli.arguments import EXIT_OK, Commands, add_command

_DETAILS = """\
Editors use it to complete, describe and check keys. With no argument it fits both
kinds of file, which suits an editor that takes one schema for a whole folder.

examples:
  raywright schema spec > .raywright/spec.schema.json
  raywright schema project > .raywright/project.schema.json"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "schema", run, "print the JSON Schema of specs and project files", _DETAILS)
    parser.add_argument("subject", nargs="?", choices=("spec", "project"), help="default: both")


def run(arguments: argparse.Namespace) -> int:
    from raywright.language.editor_schema import schema_text

    sys.stdout.write(schema_text(arguments.subject))
    return EXIT_OK
