"""The CPUs, memory and GPUs that an object's Ray pods ask for."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from raywright.document import Manifest
from raywright.objects.kinds import NO_MAXIMUM
from raywright.objects.node import is_gpu
from raywright.objects.status import is_suspended
from raywright.objects.views import Pod, Workload
from raywright.quantity import parse_quantity

RESOURCES = ("cpu", "memory", "gpu")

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
    workload = Workload(manifest or {})
    cluster = workload.own_cluster
    if not cluster or ((is_suspended(workload.data) or cluster.data.get("suspend")) and not workload.is_queued):
        return capacity
    for group in cluster.groups:
        fewest, most = group.scale
        counts = {"minimum": fewest} | ({"unbounded": 1} if most >= NO_MAXIMUM else {"maximum": most})
        for resource, amount in _pod_needs(group.pod).items():
            capacity.update({(resource, scale): amount * count * group.hosts for scale, count in counts.items()})
    return capacity


def _pod_needs(pod: Pod) -> Counter[str]:
    sidecars = [each for each in pod.init_containers if each.data.get("restartPolicy") == "Always"]
    needs: Counter[str] = Counter()
    for container in [*pod.containers, *sidecars]:
        # A missing request is as large as the limit.
        for name, quantity in (container.limits | container.requests).items():
            needs["gpu" if is_gpu(name) else name] += int((parse_quantity(quantity) or 0) * 1000)
    return needs
