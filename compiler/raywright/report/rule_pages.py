"""The rule catalogue as a list, as JSON and as the reference page."""

import json
import textwrap
from collections.abc import Iterable
from typing import Any

from raywright.report.terminal import table
from raywright.rules.examples import PLACES
from raywright.rules.rule import Rule
from raywright.templating import render_template

_WIDTH = 100


def rules_as_text(rules: Iterable[Rule]) -> str:
    rows = [(rule.id, rule.severity, _versions(rule), rule.topic) for rule in _in_order(rules)]
    return table(("RULE", "SEVERITY", "KUBERAY", "TOPIC"), rows)


def rule_as_text(rule: Rule) -> str:
    record = _record(rule)
    example = record["example"]
    paragraphs = (
        f"{rule.id} ({rule.severity}; KubeRay versions: {_versions(rule)})",
        textwrap.fill(record["why"], _WIDTH, break_long_words=False, break_on_hyphens=False),
        f"Bad, {_setting(rule)}:",
        textwrap.indent(example["bad"].rstrip(), "    "),
        "Good:",
        textwrap.indent(example["good"].rstrip(), "    "),
    )
    return "\n\n".join(paragraphs) + "\n"


def rules_as_json(rules: Iterable[Rule]) -> str:
    return json.dumps({"rules": [_record(rule) for rule in _in_order(rules)]}, indent=2) + "\n"


def rules_as_markdown(rules: Iterable[Rule]) -> str:
    topics: dict[str, list[dict[str, Any]]] = {}
    for rule in _in_order(rules):
        entry = _record(rule) | {"versions": _versions(rule), "setting": _setting(rule)}
        topics.setdefault(rule.topic, []).append(entry)
    return render_template("rules.md.j2", topics=topics)


def _in_order(rules: Iterable[Rule]) -> list[Rule]:
    """Sorted, as the order of definition depends on which modules were imported first."""
    return sorted(rules, key=lambda rule: (rule.topic.lower(), rule.id))


def _record(rule: Rule) -> dict[str, Any]:
    example = rule.example.dedented()
    return {
        "id": rule.id,
        "severity": rule.severity,
        "topic": rule.topic,
        "since": rule.since,
        "until": rule.until,
        "why": " ".join(rule.why.split()),
        "example": {
            "place": PLACES[example.place].label,
            "kuberay": example.kuberay,
            "featureGates": example.gates or {},
            "bad": example.bad,
            "good": example.good,
        },
    }


def _versions(rule: Rule) -> str:
    if rule.since and rule.until:
        return rule.since if rule.since == rule.until else f"{rule.since} to {rule.until}"
    if rule.since:
        return f"from {rule.since}"
    return f"up to {rule.until}" if rule.until else "all"


def _setting(rule: Rule) -> str:
    """Where the example stands, and the target that it needs."""
    example = rule.example
    parts = [f"{'as' if example.place == 'file' else 'in'} {PLACES[example.place].label}"]
    if example.kuberay:
        parts.append(f"for KubeRay {example.kuberay}")
    parts += [f"with the gate `{gate}` {'on' if on else 'off'}" for gate, on in (example.gates or {}).items()]
    return ", ".join(parts)
