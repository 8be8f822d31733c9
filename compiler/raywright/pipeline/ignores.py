"""`ignore:` in a spec or project file, and `# raywright: ignore[rule-id]` on a line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from raywright.diagnostic import ERROR, WARNING, Diagnostic, diagnose, quoted, source_of, suggest
from raywright.document import Traced
from raywright.rules.catalogue import RULES
from raywright.rules.stage_rules import STAGE_RULES

_COMMENT = re.compile(r"#\s*raywright:\s*ignore\[([^\]]*)\]")


def unsilenced(diagnostics: Iterable[Diagnostic], *holders: Traced | None) -> Iterator[Diagnostic]:
    """`holders` are the validated project settings and spec, whose `ignore` lists apply."""
    listed = [item for holder in holders if holder and (ids := holder.written("ignore")) for item in ids.elements()]
    ignored = {item.value for item in listed}
    for diagnostic in (*diagnostics, *_unknown_ids(listed)):
        # After such an error there is nothing sound to render.
        is_fatal = diagnostic.severity == ERROR and diagnostic.rule in STAGE_RULES
        if is_fatal or not (diagnostic.rule in ignored or diagnostic.rule in _ids_in_comments(diagnostic)):
            yield diagnostic


def _unknown_ids(listed: list[Traced]) -> Iterator[Diagnostic]:
    for item in listed:
        if item.value not in RULES:
            hint = suggest(item.value, RULES, "`raywright rules` lists the ids")
            yield diagnose("unknown-rule", item.origin, f"there is no rule {quoted(item.value)}", hint, WARNING)


def _ids_in_comments(diagnostic: Diagnostic) -> list[str]:
    """From the finding's line, or from a line above it that holds only a comment."""
    source = source_of(diagnostic)
    if source is None:
        return []
    above = source.line(diagnostic.line - 1)
    text = source.line(diagnostic.line) + (above if above.lstrip().startswith("#") else "")
    return [rule_id.strip() for ids in _COMMENT.findall(text) for rule_id in ids.split(",")]
