"""The state of workloads, as a table or as JSON."""

import json
from collections.abc import Mapping

from raywright.objects.identity import Identity
from raywright.report.terminal import table

_LONGEST_CELL = 100


def abridged(detail: str, longest: int = _LONGEST_CELL) -> str:
    """The end is kept, as a traceback's cause stands there."""
    half = (longest - len(" ... ")) // 2
    return detail if len(detail) <= longest else f"{detail[:half]} ... {detail[-half:]}"


def status_table(states: Mapping[Identity, tuple[str, str]]) -> str:
    rows = [
        (each.kind, each.namespace or "", each.name, state, abridged(detail))
        for each, (state, detail) in states.items()
    ]
    return table(("KIND", "NAMESPACE", "NAME", "STATE", "DETAIL"), rows)


def status_json(environment: str | None, states: Mapping[Identity, tuple[str, str]]) -> str:
    workloads = [
        {"environment": environment, "kind": each.kind, "namespace": each.namespace, "name": each.name}
        | {"state": state, "detail": detail}
        for each, (state, detail) in states.items()
    ]
    return json.dumps({"workloads": workloads}, indent=2, ensure_ascii=False) + "\n"
