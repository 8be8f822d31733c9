"""From a command's arguments to a build."""

from __future__ import annotations

import argparse
import sys

from raywright.diagnostic import RaywrightError, quoted
from raywright.language.options import Options
from raywright.pipeline import Build, build
from raywright.report.findings_text import print_diagnostics

_BOOLEANS = {"true": True, "false": False}


def compile_options(arguments: argparse.Namespace) -> Options:
    gates = _pairs("--feature-gates", [pair.strip() for flag in arguments.feature_gates for pair in flag.split(",")])
    for name, value in gates.items():
        if value.lower() not in _BOOLEANS:
            raise RaywrightError(f"--feature-gates: {quoted(value)} is not true or false", f"write {name}=true")
    return Options(
        environment=arguments.environment,
        kuberay=arguments.kuberay,
        feature_gates={name: _BOOLEANS[value.lower()] for name, value in gates.items()},
        variables=_pairs("--var", arguments.var),
    )


def build_and_report(arguments: argparse.Namespace, *, every_environment: bool = False) -> Build:
    """Builds the command's paths and prints the findings to stderr. Use the objects only if the build is `ok`."""
    result = build(arguments.paths, compile_options(arguments), every_environment=every_environment)
    print_diagnostics(result.diagnostics, sys.stderr)
    return result


def _pairs(flag: str, texts: list[str]) -> dict[str, str]:
    pairs = {}
    for text in filter(None, texts):
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise RaywrightError(f"{flag}: {quoted(text)} is not NAME=VALUE", "write a name, `=` and a value")
        pairs[name] = value
    return pairs
