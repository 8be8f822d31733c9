"""`raywright resume`."""

from raywright.cli.arguments import Parser
from raywright.cli.commands import suspend_command

_DETAILS = """\
A RayJob restarts from scratch. On KubeRay 1.7 a RayCronJob starts a run for every tick
that it missed.

  raywright resume raycluster/dev"""


def configure(parser: Parser) -> None:
    suspend_command.configure(parser, False, _DETAILS)
