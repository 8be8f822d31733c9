"""`raywright rules`."""

from raywright.cli.arguments import (
    EXIT_OK,
    Arguments,
    Parser,
    add_format,
    describe,
)
from raywright.cli.console import put
from raywright.diagnostic import RaywrightError, quoted, suggest
from raywright.report.rule_pages import rule_as_text, rules_as_json, rules_as_markdown, rules_as_text
from raywright.rules.catalogue import RULES

_DETAILS = """\
With an ID: why the rule exists, with a bad and a good example. Markdown gives the reference page.

examples:
  raywright rules
  raywright rules name-too-long
  raywright rules --format json"""


def configure(parser: Parser) -> None:
    describe(parser, run, _DETAILS)
    parser.add_argument("id", nargs="?", metavar="ID", help="a rule's id, as a finding shows it")
    add_format(parser, "markdown")


def run(arguments: Arguments) -> int:
    if arguments.id is not None and arguments.id not in RULES:
        hint = suggest(arguments.id, RULES, "`raywright rules` lists them all")
        raise RaywrightError(f"there is no rule {quoted(arguments.id)}", hint)
    if arguments.id and arguments.format == "text":
        put(rule_as_text(RULES[arguments.id]))
    else:
        formats = {"text": rules_as_text, "json": rules_as_json, "markdown": rules_as_markdown}
        put(formats[arguments.format]([RULES[arguments.id]] if arguments.id else RULES.values()))
    return EXIT_OK
