"""Findings as a compiler prints them: the place, the cause, the source line and the remedy."""

from collections.abc import Sequence

from raywright.diagnostic import ERROR, Diagnostic, count, sentence_of, source_of
from raywright.document import Source
from raywright.masking import mask_line
from raywright.report.terminal import Palette, printable

_WIDEST_EXCERPT = 160


def findings_text(diagnostics: Sequence[Diagnostic], paint: Palette) -> str:
    return "".join(_format(diagnostic, paint) for diagnostic in diagnostics)


def tally(diagnostics: Sequence[Diagnostic]) -> str:
    errors = sum(diagnostic.severity == ERROR for diagnostic in diagnostics)
    numbers = ((errors, "error"), (len(diagnostics) - errors, "warning"))
    return ", ".join(count(number, noun) for number, noun in numbers if number) or "no findings"


def _format(diagnostic: Diagnostic, paint: Palette) -> str:
    colour = "red" if diagnostic.severity == ERROR else "yellow"
    place = paint(printable(f"{diagnostic.file}:{diagnostic.line}:{diagnostic.column}:"), "bold")
    severity = paint(f"{diagnostic.severity}:", "bold", colour)
    lines = [f"{place} {severity} {printable(sentence_of(diagnostic))} {paint(f'[{diagnostic.rule}]', 'dim')}"]
    excerpt, start, end = _excerpt(diagnostic)
    if excerpt.strip():
        number = f"{diagnostic.line:>4}"
        lines.append(f"{paint(number + ' |', 'dim')} {printable(excerpt)}")
        lines.append(
            f"{paint(' ' * len(number) + ' |', 'dim')} {' ' * start}{paint('^' * (end - start), 'bold', colour)}"
        )
    if diagnostic.hint:
        lines.append(f"  {paint('hint:', 'cyan')} {printable(diagnostic.hint)}")
    return "\n".join(lines) + "\n\n"


def _excerpt(diagnostic: Diagnostic) -> tuple[str, int, int]:
    """The finding's first line, masked and cut to the width around it, and the part of that to underline."""
    source = source_of(diagnostic) or Source("", "")
    shown = mask_line(source, diagnostic.line).replace("\t", " ").rstrip()
    # A mask is seldom as long as what it hides, which moves all that follows.
    ends = (diagnostic.column - 1, diagnostic.end_column - 1 if diagnostic.end_line == diagnostic.line else None)
    first, last = (len(mask_line(source, diagnostic.line, length)) for length in ends)
    cut = max(0, first - _WIDEST_EXCERPT // 2) if len(shown) > _WIDEST_EXCERPT else 0
    cut = cut if cut < len(shown) else 0
    before, after = "..." * bool(cut), "..." * (len(shown) > cut + _WIDEST_EXCERPT)
    text = before + shown[cut : cut + _WIDEST_EXCERPT] + after
    start, end = (min(place - cut + len(before), len(text)) for place in (first, last))
    return text, start, max(end, start + 1)
