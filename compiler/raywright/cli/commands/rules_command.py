"""`raywright rules`: the rule catalogue."""

from __future__ import annotations

import argparse

from raywright.cli.arguments import EXIT_OK, Commands, add_command, add_format

_DETAILS = """\
With an ID: why the rule exists, with a bad and a good example. Markdown gives the reference page.

examples:
  raywright rules
  raywright rules name-too-long
  raywright rules --format json"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "rules", run, "list the rules that check applies, or explain one", _DETAILS)
    parser.add_argument("id", nargs="?", metavar="ID", help="a rule's id, as a finding shows it")
    add_format(parser, "markdown")


def run(options: argparse.Namespace) -> int:
    from raywright.diagnostic import RaywrightError, quoted, suggest
    from raywright.report.rule_pages import rule_as_text, rules_as_json, rules_as_markdown, rules_as_text
    from raywright.rules.catalogue import RULES

    if options.id is not None and options.id not in RULES:
        hint = suggest(options.id, RULES, "`raywright rules` lists them all")
        raise RaywrightError(f"there is no rule {quoted(options.id)}", hint)
    if options.id and options.format == "text":
        print(rule_as_text(RULES[options.id]), end="")
    else:
        formats = {"text": rules_as_text, "json": rules_as_json, "markdown": rules_as_markdown}
        print(formats[options.format]([RULES[options.id]] if options.id else RULES.values()), end="")
    return EXIT_OK
