"""`raywright init`."""

from __future__ import annotations

import argparse

from raywright.cli.arguments import Commands, add_command

_DETAILS = """\
It writes a project with three workloads and two environments, their rendered manifests,
a pre-commit config, a GitHub workflow, editor settings and the chosen tool's objects.
It never overwrites a file, writes nothing outside DIR, and refuses a DIR that is a
project already.

examples:
  raywright init
  raywright init acme-ml --gitops flux --repo-url git@git.example.com:acme/ml.git"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "init", run, "start a GitOps repository", _DETAILS)
    parser.add_argument("folder", nargs="?", default=".", metavar="DIR", help="default: this folder")
    parser.add_argument("--gitops", choices=("argocd", "flux"), help="the tool that will apply it (default: none)")
    parser.add_argument("--repo-url", metavar="URL", help="the git URL that the tool pulls (default: git's `origin`)")
    parser.add_argument(
        "--raywright-url",
        metavar="URL",
        help="the git URL that hooks and CI install Raywright from (default: the one it was installed from)",
    )
    parser.add_argument(
        "--raywright-ref", metavar="REF", help="its tag or commit (default: the installed commit, else main)"
    )


def run(arguments: argparse.Namespace) -> int:
    from raywright.cli.starting import start_project

    return start_project(arguments)
