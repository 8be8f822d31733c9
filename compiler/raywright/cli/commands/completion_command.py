"""`raywright completion`."""

import argparse

import shtab

from raywright.cli.arguments import (
    EXIT_OK,
    Arguments,
    Parser,
    describe,
)
from raywright.cli.main import build_parser

_DETAILS = """\
It completes commands, flags, their choices and paths.

examples:
  source <(raywright completion bash)
  raywright completion zsh > "${fpath[1]}/_raywright"
  raywright completion fish > ~/.config/fish/completions/raywright.fish"""


def configure(parser: Parser) -> None:
    describe(parser, run, _DETAILS)
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh", "powershell"), help="the shell that reads it")


def run(arguments: Arguments) -> int:
    root = build_parser()
    _mark_paths(root, {"PATH": shtab.FILE, "FILE": shtab.FILE, "SPEC": shtab.FILE, "DIR": shtab.DIRECTORY})
    print(shtab.complete(root, arguments.shell))
    return EXIT_OK


def _mark_paths(parser: Parser, by_metavar: dict[object, object]) -> None:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _mark_paths(command, by_metavar)
        elif action.metavar in by_metavar:
            vars(action)["complete"] = by_metavar[action.metavar]
