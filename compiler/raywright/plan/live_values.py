"""Copies what the autoscaler and Kueue wrote into the manifest that is about to be applied.

Worker groups and tolerations are atomic lists, so an apply that left those values out would remove them.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from raywright.document import Manifest, dig
from raywright.objects.kinds import GROUPS, cluster_path, group_and_kind, is_queued
from raywright.plan.normal_form import LAST_APPLIED, MARK_PREFIX

# Digests of the scheduling entries that the user wrote, which tell one that they removed from one of Kueue's.
SCHEDULING_RECORD = f"{MARK_PREFIX}scheduling"

_KUEUE_WRITES = (
    ("metadata", "labels"),
    ("metadata", "annotations"),
    ("spec", "nodeSelector"),
    ("spec", "tolerations"),
    ("spec", "schedulingGates"),
)


def keeping_live_values(manifest: Manifest, live: Manifest) -> Manifest:
    result: Manifest = json.loads(json.dumps(manifest))
    if path := cluster_path(result):
        cluster, live_cluster = dig(result, *path), dig(live, *path)
        if cluster and dig(live_cluster, GROUPS):
            # With the key left out, the groups would stay for as long as someone else owns the list.
            cluster.setdefault(GROUPS, [])
            if result["kind"] == "RayCluster":
                _keep_scale(cluster, live_cluster)
    if is_queued(live):
        _keep_admission(result, live)
    return result


def scheduling_record(manifest: Manifest) -> str:
    digests = (
        _digest(name, field, entry)
        for name, template in _templates(manifest)
        for section, field in _KUEUE_WRITES
        for entry in dig(template, section, field) or ()
    )
    return " ".join(sorted(digests))


def _keep_scale(cluster: dict[str, Any], live: dict[str, Any]) -> None:
    if not (cluster.get("enableInTreeAutoscaling") and live.get("enableInTreeAutoscaling")):
        return
    running = {group["groupName"]: group for group in live[GROUPS]}
    for group in cluster[GROUPS]:
        current = running.get(group.get("groupName"), {})
        group.update({key: current[key] for key in ("replicas", "scaleStrategy") if current.get(key) is not None})
        for bound, clamp in (("minReplicas", max), ("maxReplicas", min)):
            if "replicas" in current and group.get(bound) not in (None, current.get(bound)):
                group["replicas"] = clamp(group["replicas"], group[bound])


def _keep_admission(manifest: Manifest, live: Manifest) -> None:
    holder = ("spec", "rayClusterConfig") if manifest["kind"] == "RayService" else ("spec",)
    if isinstance(spec := dig(manifest, *holder), dict):
        spec.pop("suspend", None)
        if dig(live, *holder, "suspend") is not None:
            spec["suspend"] = dig(live, *holder, "suspend")
    once_ours = set(_last_record(live).split())
    running = dict(_templates(live))
    for name, template in _templates(manifest):
        for section, field in _KUEUE_WRITES:
            current = dig(running.get(name), section, field)
            if not current:
                continue
            ours = dig(template, section, field) or type(current)()
            added = [e for e in current if e not in ours and _digest(name, field, e) not in once_ours]
            merged = [*ours, *added] if isinstance(current, list) else ours | {key: current[key] for key in added}
            template.setdefault(section, {})[field] = merged


def _last_record(live: Manifest) -> str:
    annotations: dict[str, str] = dig(live, "metadata", "annotations") or {}
    if SCHEDULING_RECORD in annotations:
        return annotations[SCHEDULING_RECORD]
    try:
        return scheduling_record(json.loads(annotations.get(LAST_APPLIED, "")))
    except ValueError:
        return ""


def _templates(manifest: Manifest) -> Iterator[tuple[str, dict[str, Any]]]:
    path = cluster_path(manifest)
    cluster = dig(manifest, *path) if path else None
    found = {f"group {group.get('groupName')}": group.get("template") for group in dig(cluster, GROUPS) or []}
    found["head"] = dig(cluster, "headGroupSpec", "template")
    batch = group_and_kind(manifest) == ("batch", "Job")
    found["submitter"] = dig(manifest, "spec", "template" if batch else "submitterPodTemplate")
    return ((name, template) for name, template in found.items() if template)


def _digest(template: str, field: str, entry: Any) -> str:
    """`entry` is a map's key or a list's item."""
    said = {key: value for key, value in entry.items() if value != ""} if isinstance(entry, dict) else entry
    return hashlib.sha256(json.dumps([template, field, said], sort_keys=True).encode()).hexdigest()[:8]
