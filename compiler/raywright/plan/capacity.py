"""The CPUs, memory and GPUs that an object's Ray pods ask for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

from raywright.document import Manifest, dig
from raywright.objects.kinds import GROUPS, cluster_path, is_queued
from raywright.quantity import parse_quantity

RESOURCES = ("cpu", "memory", "gpu")
# The CRD's default for a group without a maximum.
_NO_MAXIMUM = 2**31 - 1
_GPU = re.compile(r".*gpu|nvidia\.com/mig-.*")

# Whole milli-units by resource and scale. Groups without a maximum count one replica under `unbounded`.
Capacity: TypeAlias = "Counter[tuple[str, str]]"


class Growth(NamedTuple):
    """In cores, bytes or devices. `maximum` is infinite where a group without a maximum changes."""

    minimum: Decimal
    maximum: Decimal


def capacity_change(before: Manifest | None, after: Manifest | None) -> Capacity:
    change = _capacity(after)
    change.subtract(_capacity(before))
    return change


def total_growth(changes: Iterable[Capacity]) -> dict[str, Growth]:
    total: Capacity = Counter()
    for change in changes:
        total.update(change)
    return {
        resource: Growth(
            Decimal(total[resource, "minimum"]) / 1000,
            Decimal("Infinity").copy_sign(total[resource, "unbounded"])
            if total[resource, "unbounded"]
            else Decimal(total[resource, "maximum"]) / 1000,
        )
        for resource in RESOURCES
    }


def _capacity(manifest: Manifest | None) -> Capacity:
    capacity: Capacity = Counter()
    path = manifest and cluster_path(manifest)
    if not (manifest and path and (cluster := dig(manifest, *path))) or dig(manifest, *path[:-1], "clusterSelector"):
        return capacity
    if (dig(manifest, "spec", "suspend") or cluster.get("suspend")) and not is_queued(manifest):
        return capacity
    autoscaling = bool(cluster.get("enableInTreeAutoscaling"))
    sizes = [(group, _pod_counts(group, autoscaling)) for group in cluster.get(GROUPS, [])]
    for group, counts in [(cluster.get("headGroupSpec"), {"minimum": 1, "maximum": 1}), *sizes]:
        for resource, amount in _pod_needs(dig(group, "template", "spec") or {}).items():
            capacity.update({(resource, scale): amount * pods for scale, pods in counts.items()})
    return capacity


def _pod_counts(group: dict[str, Any], autoscaling: bool) -> dict[str, int]:
    low, high = group.get("minReplicas", 0), group.get("maxReplicas", _NO_MAXIMUM)
    hosts = 0 if group.get("suspend") else group.get("numOfHosts", 1)
    if not autoscaling:
        low = high = min(max(group.get("replicas", 0), low), high)
    return {"minimum": low * hosts} | ({"unbounded": hosts} if high >= _NO_MAXIMUM else {"maximum": high * hosts})


def _pod_needs(pod: dict[str, Any]) -> Counter[str]:
    sidecars = [each for each in pod.get("initContainers", []) if each.get("restartPolicy") == "Always"]
    needs: Counter[str] = Counter()
    for container in [*pod.get("containers", []), *sidecars]:
        # A missing request is as large as the limit.
        asked = (dig(container, "resources", "limits") or {}) | (dig(container, "resources", "requests") or {})
        for name, quantity in asked.items():
            needs["gpu" if _GPU.fullmatch(name) else name] += int((parse_quantity(quantity) or 0) * 1000)
    return needs
