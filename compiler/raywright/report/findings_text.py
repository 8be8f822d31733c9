"""Findings as a compiler prints them: the place, the cause, the source line and the remedy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TextIO

from raywright.diagnostic import ERROR, Diagnostic, source_of
from raywright.report.excerpt import masked_line
from raywright.report.terminal import Palette, count, printable

_WIDEST_EXCERPT = 160


def print_diagnostics(diagnostics: Sequence[Diagnostic], stream: TextIO) -> None:
    paint = Palette(stream)
    stream.write("".join(_format(diagnostic, paint) for diagnostic in diagnostics))


def tally(diagnostics: Sequence[Diagnostic]) -> str:
    errors = sum(diagnostic.severity == ERROR for diagnostic in diagnostics)
    numbers = ((errors, "error"), (len(diagnostics) - errors, "warning"))
    return ", ".join(count(number, noun) for number, noun in numbers if number) or "no findings"


def _format(diagnostic: Diagnostic, paint: Palette) -> str:
    colour = "red" if diagnostic.severity == ERROR else "yellow"
    place = paint(printable(f"{diagnostic.file}:{diagnostic.line}:{diagnostic.column}:"), "bold")
    severity = paint(f"{diagnostic.severity}:", "bold", colour)
    lines = [f"{place} {severity} {printable(diagnostic.message)} {paint(f'[{diagnostic.rule}]', 'dim')}"]
    source = source_of(diagnostic)
    if source and (text := masked_line(source, diagnostic.line, diagnostic.column, _WIDEST_EXCERPT))[0].strip():
        excerpt, offset = text
        number = f"{diagnostic.line:>4}"
        lines.append(f"{paint(number + ' |', 'dim')} {printable(excerpt)}")
        lines.append(f"{paint(' ' * len(number) + ' |', 'dim')} {' ' * offset}{paint('^', 'bold', colour)}")
    if diagnostic.hint:
        lines.append(f"  {paint('hint:', 'cyan')} {printable(diagnostic.hint)}")
    return "\n".join(lines) + "\n\n"
