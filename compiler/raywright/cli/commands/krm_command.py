"""`raywright krm`."""

import sys

from raywright.cli.arguments import (
    EXIT_OK,
    Arguments,
    Parser,
    add_compile_options,
    add_paths,
    compile_options,
    describe,
)
from raywright.cli.console import put, show
from raywright.diagnostic import RaywrightError
from raywright.workflows.builds import disk
from raywright.workflows.krm import USAGE, render_resource_list

_DETAILS = """\
kustomize runs it: it reads a ResourceList on standard input and prints one with the
rendered objects. List a file like this under `generators`, and build with both
--enable-alpha-plugins and --enable-exec. Arguments beat the file's `spec`.

  apiVersion: raywright/v1
  kind: Render
  metadata:
    name: workloads
    annotations:
      config.kubernetes.io/function: "exec: {path: raywright, args: [krm]}"
  spec:
    paths: [../../workloads]
    environment: prod"""


def configure(parser: Parser) -> None:
    describe(parser, run, _DETAILS)
    add_paths(parser)
    add_compile_options(parser)


def run(arguments: Arguments) -> int:
    if sys.stdin and sys.stdin.isatty():
        raise RaywrightError("standard input is a terminal, not a ResourceList", USAGE)
    put(render_resource_list(disk().read(None), arguments.paths, compile_options(arguments), show))
    return EXIT_OK
