"""`raywright krm`."""

from __future__ import annotations

import argparse

from raywright.cli.arguments import Commands, add_command, add_compile_options, add_paths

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


def register(commands: Commands) -> None:
    parser = add_command(commands, "krm", run, "render as a kustomize generator function", _DETAILS)
    add_paths(parser)
    add_compile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from raywright.cli.krm_function import run_function

    return run_function(arguments)
