"""The `raywright` program."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from raywright.cli.arguments import EXIT_CANNOT_RUN
from raywright.version import __version__

# Each command with its module in `commands`, in the order of the help.
_COMMANDS = {
    **{name: name for name in ("render", "check", "explain", "rules", "diff", "apply", "status")},
    **dict.fromkeys(("logs", "suspend", "resume"), "workload"),
    **{name: name for name in ("job", "serve")},
    "import": "import",
    **{name: name for name in ("init", "schema", "krm", "completion")},
}
_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141


def build_parser(only: str | None = None) -> argparse.ArgumentParser:
    """If `only` names a command, the others are not loaded."""
    parser = argparse.ArgumentParser(
        prog="raywright",
        description="Compile short Ray specs into KubeRay manifests, then check, diff and apply them.",
        epilog="Start with `raywright init`. Exit codes: 0 fine, 1 errors found, 2 could not run.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"raywright {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in [_COMMANDS[only]] if only in _COMMANDS else dict.fromkeys(_COMMANDS.values()):
        import_module(f"raywright.cli.commands.{module}_command").register(commands)
    return parser


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = build_parser(arguments[0] if arguments else None)
    if not arguments:
        parser.exit(EXIT_CANNOT_RUN, parser.format_help())
    if arguments[0] not in _COMMANDS and not arguments[0].startswith("-"):
        from raywright.diagnostic import quoted, suggest

        hint = suggest(arguments[0], _COMMANDS, "`raywright --help` lists the commands")
        parser.exit(EXIT_CANNOT_RUN, f"raywright: there is no command {quoted(arguments[0])}\n  hint: {hint}\n")
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        # argparse would show the usage of `raywright`, not that of the command.
        options.command_parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    return options


def run(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    options = _parse(arguments)
    from raywright.diagnostic import RaywrightError

    try:
        code: int = options.run(options)
        sys.stdout.flush()
    except RaywrightError as error:
        print(
            f"raywright: {error.message}", *([f"  hint: {error.hint}"] if error.hint else []), sep="\n", file=sys.stderr
        )
        return EXIT_CANNOT_RUN
    except KeyboardInterrupt:
        print("raywright: interrupted", file=sys.stderr)
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        # Python would otherwise complain again when it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
    except OSError as error:
        print(f"raywright: {error}", file=sys.stderr)
        return EXIT_CANNOT_RUN
    return code


def main() -> int:
    # A build keeps nearly all that it allocates, so frequent collections only cost time.
    gc.set_threshold(1_000_000, 50, 100)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    code = run()
    # Spares the interpreter a last collection of what the process is about to give back anyway.
    gc.freeze()
    return code
