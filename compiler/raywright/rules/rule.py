"""The rule catalogue. A rule's id, reason, versions, examples and check stand together at its definition."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from raywright.diagnostic import ERROR, Severity
from raywright.document import KeyPath

View = TypeVar("View")


class Finding(NamedTuple):
    """What a check yields. `path` leads from the manifest's root, and may run on into embedded YAML.

    `message` gives the offending value and its consequence, `hint` the remedy. `spec_hint` replaces `hint`
    where the manifest came from a spec and the remedy there is another. `severity` replaces the rule's where
    a fault is certain in some cases and only likely in others. `within` is a line and column in embedded YAML.
    """

    path: KeyPath
    message: str
    hint: str
    spec_hint: str | None = None
    severity: Severity | None = None
    within: tuple[int, int] | None = None


class Example(NamedTuple):
    """YAML that breaks a rule and YAML that does not: fragments for a `place` of `examples.PLACES`."""

    place: str
    bad: str
    good: str
    kuberay: str | None = None
    gates: dict[str, bool] | None = None

    def dedented(self) -> Example:
        """Without the indentation that the fragments have in the source."""
        bad, good = (textwrap.dedent(text).lstrip("\n") for text in (self.bad, self.good))
        return self._replace(bad=bad, good=good)


class Rule(NamedTuple):
    """`since` and `until` are KubeRay versions, both included."""

    id: str
    why: str
    example: Example
    severity: Severity = ERROR
    since: str | None = None
    until: str | None = None
    topic: str = ""


Found: TypeAlias = Iterator[tuple[Rule, Finding]]


class Pass(NamedTuple):
    """`scan` runs on every view of class `on`; with `when`, only if the view's data has that key.

    It yields findings of `rule`, or with no `rule`, pairs of a rule and a finding.

    Two fields only save time. `about` names keys, and the scan is spared a manifest that has none of them anywhere.
    `per_shape` says that it reads no more than `repetition.group_shapes` lists, so a sound shape is seen once.
    """

    on: type
    when: str | None
    about: str
    per_shape: bool
    scan: Callable[[Any], Iterable[Any]]
    rule: Rule | None = None


RULES: dict[str, Rule] = {}
PASSES: list[Pass] = []


class Topic(NamedTuple):
    """A heading of the catalogue, through which its rules are defined."""

    title: str

    def rule(
        self,
        id: str,
        on: type[View],
        *,
        why: str,
        example: Example,
        severity: Severity = ERROR,
        since: str | None = None,
        until: str | None = None,
        when: str | None = None,
        about: str = "",
        per_shape: bool = False,
    ) -> Callable[[Callable[[View], Iterable[Finding]]], None]:
        """Runs the decorated check on every view of class `on`. See `Pass` for the last three."""

        def register(check: Callable[[View], Iterable[Finding]]) -> None:
            rule = _add(Rule(id, why, example, severity, since, until, self.title))
            PASSES.append(Pass(on, when, about, per_shape, check, rule))

        return register

    def describe(self, id: str, *, why: str, example: Example, severity: Severity = ERROR) -> Rule:
        """Lists a rule that a stage of the compiler, or a pass for several rules, reports."""
        return _add(Rule(id, why, example, severity, topic=self.title))


def shared_pass(
    on: type[View], when: str | None = None, about: str = "", per_shape: bool = False
) -> Callable[[Callable[[View], Found]], None]:
    """Runs the decorated scan, which decides several rules in one look, on every view of class `on`."""
    return lambda scan: PASSES.append(Pass(on, when, about, per_shape, scan))


def under(prefix: KeyPath, found: Found) -> Found:
    """`found`, with `prefix` in front of each path."""
    for rule, finding in found:
        yield rule, finding._replace(path=prefix + finding.path)


def _add(rule: Rule) -> Rule:
    if rule.id in RULES:
        raise ValueError(f"rule {rule.id} is defined twice")
    RULES[rule.id] = rule
    return rule
