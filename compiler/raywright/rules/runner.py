"""Runs the schema check and then every rule on a manifest."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from raywright.document import KeyPath, Manifest, dig
from raywright.objects.kinds import FLUX_SUBSTITUTE
from raywright.objects.views import Pod, Workload
from raywright.releases import Target
from raywright.rules.catalogue import RULES
from raywright.rules.repetition import group_shapes
from raywright.rules.rule import PASSES, Finding, Pass, Rule
from raywright.rules.schema_check import conform

_KEYS_THAT_MATTER = frozenset(key for each in PASSES for key in each.about.split())
_MOST_SHAPES_REMEMBERED = 4096
_sound_shapes: set[Hashable] = set()


class Checked(NamedTuple):
    workload: Workload
    findings: list[tuple[Rule, Finding]]


def check_manifest(manifest: Manifest, target: Target, gitops: str | None = None) -> Checked:
    conformed = conform(manifest, target)
    workload = Workload(conformed.manifest, target, gitops, conformed.faulty)
    found = _run_passes(workload, _KEYS_THAT_MATTER.intersection(conformed.keys))
    findings = [(RULES[rule_id], finding) for rule_id, finding in conformed.findings]
    findings += [(rule, finding) for rule, finding in found if not _follows_from(finding.path, conformed.faulty)]
    if gitops == "flux" and workload.annotations.get(FLUX_SUBSTITUTE) != "disabled":
        # Flux fills in `${NAME}` before the cluster sees it, so nothing is known of such a value.
        findings = [found for found in findings if not _has_placeholder(dig(manifest, *found[1].path))]
    return Checked(workload, findings)


def _run_passes(workload: Workload, keys: frozenset[str]) -> list[tuple[Rule, Finding]]:
    shapes = group_shapes(workload)
    unseen = {shape for shape in shapes.values() if shape not in _sound_shapes}
    found = []
    for view in workload.views:
        data, shape = view.data, shapes.get(view.group if type(view) is Pod else view)
        view_class: type = type(view)
        is_known = shape is not None and shape in _sound_shapes
        for _, when, _, per_shape, scan, rule in _passes_for(view_class, workload.target, keys, is_known):
            if when is None or when in data:
                for finding in scan(view):
                    found.append((rule, finding) if rule else finding)
                    if per_shape:
                        unseen.discard(shape)
    if len(_sound_shapes) < _MOST_SHAPES_REMEMBERED:
        _sound_shapes.update(unseen)
    return found


@lru_cache(maxsize=4096)
def _passes_for(view_class: type, target: Target, keys: frozenset[str], shape_is_known: bool) -> list[Pass]:
    return [
        each
        for each in PASSES
        if issubclass(view_class, each.on) and not (each.per_shape and shape_is_known)
        if not (each.about and keys.isdisjoint(each.about.split()))
        if each.rule is None or target.within(each.rule.since, each.rule.until)
    ]


def _has_placeholder(value: object) -> bool:
    return isinstance(value, str) and "${" in value


def _follows_from(path: KeyPath, faulty: frozenset[KeyPath]) -> bool:
    """A rule that misses what the schema check removed, or already asked for, would only repeat it."""
    return any(path[:length] in faulty for length in range(len(path) + 1))
