"""One document in one environment: what it has become so far, and what was found in it."""

from __future__ import annotations

from collections.abc import Iterable

from raywright.diagnostic import ERROR, Diagnostic, diagnose
from raywright.document import KeyPath, Origin, Traced, format_path
from raywright.language.foreign_keys import in_spec_words
from raywright.language.forms import Spec
from raywright.objects.views import Workload
from raywright.rules.rule import Finding, Rule
from raywright.rules.stage_rules import STAGE_RULES
from raywright.sources.inputs import Document
from raywright.yamlio import locate

# A manifest may mean for the submitter to fill in `$NAME`. A spec promises that its text arrives as written.
_ERRORS_IN_SPECS = ("runtime-env-rewritten", "metadata-rewritten")
_FORM_KEYS = frozenset((key,) for key in ("cluster", "renderAs", "submissionMode", "schedule"))
_HATCHES = frozenset(("patch", "pod", "container"))


class Unit:
    """`lost` has the spec's paths that failed validation, and `complete` is the spec with its defaults."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.spec: Spec | None = None
        self.complete: Traced | None = None
        self.lost: set[KeyPath] = set()
        self.objects: list[tuple[Traced, Workload]] = []
        self.diagnostics: list[Diagnostic] = []
        # Units that this one was built from, whose errors would make it wrong too.
        self.causes: list[Unit] = []
        self._blamed: set[tuple[str, int, str]] = set()

    @property
    def form_is_uncertain(self) -> bool:
        """Whether a key that decides what is rendered was faulty, so that anything more would be a guess."""
        return not _FORM_KEYS.isdisjoint(self.lost)

    def value(self, key: str) -> str | None:
        text: str | None = self.spec.data.value.get(key) if self.spec else None
        return text

    def add_findings(self, data: Traced, findings: Iterable[tuple[Rule, Finding]]) -> None:
        """Turns findings on `data` into diagnostics at the lines that the user wrote."""
        earlier = [d for d in self.diagnostics if d.severity == ERROR and d.rule in STAGE_RULES] if self.spec else []
        # Errors first, so that none hides behind a warning on the same value.
        for rule, finding in sorted(findings, key=lambda found: (found[1].severity or found[0].severity) != ERROR):
            origin = locate(data, finding.path, finding.within)
            severity, message, hint = finding.severity or rule.severity, finding.message, finding.hint
            if self.document.is_spec:
                severity = ERROR if rule.id in _ERRORS_IN_SPECS else severity
                if earlier and (severity != ERROR or self._may_follow_from(earlier, origin, finding.path)):
                    continue
                if not self._first_on(rule, origin):
                    continue
                hint = finding.spec_hint or hint
                if _HATCHES.isdisjoint(origin.path):
                    message, hint = in_spec_words(message), hint if finding.spec_hint else in_spec_words(hint)
            self.diagnostics.append(diagnose(rule.id, origin, message, hint, severity))

    def _first_on(self, rule: Rule, origin: Origin) -> bool:
        """One written value may reach several pods, but it is one mistake."""
        if origin.children is not None or origin.trail is None:
            return True
        place = (rule.id, id(origin.source), format_path(origin.path))
        is_first = place not in self._blamed
        self._blamed.add(place)
        return is_first

    def _may_follow_from(self, errors: list[Diagnostic], origin: Origin, path: KeyPath) -> bool:
        """A finding on a map that lost a key, or on the very key reported, would only repeat that error."""
        written = format_path(origin.path)
        within = (f"{written}.", f"{written}[") if written else ""
        if any(error.path == written or error.path.startswith(within) for error in errors):
            return True
        return path[-1:] == ("image",) and any(error.rule == "missing-image" for error in errors)
