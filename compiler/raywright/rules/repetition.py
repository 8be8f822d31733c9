"""A fleet repeats a few shapes of group under many images and sizes, so most rules need to see each shape once."""

from __future__ import annotations

import marshal
from collections.abc import Hashable

from raywright.objects.views import View, Workload

_SIZE = ("replicas", "minReplicas", "maxReplicas")
_GROUPS = ("headGroupSpec", "workerGroupSpecs")
# The last format without back references, so that equal values give equal bytes.
_PLAIN_FORMAT = 2


def fingerprint(value: object) -> bytes:
    """Plain data as bytes, several times quicker than `repr`. Text appears in it as UTF-8."""
    return marshal.dumps(value, _PLAIN_FORMAT)  # type: ignore[arg-type]


def group_shapes(workload: Workload) -> dict[View | None, Hashable]:
    """All that a `per_shape` pass may read, for each group. A cluster's shape is that of all its groups.

    That is the group, its cluster's settings and Ray version, whether there are workers, and the object's kind, mode
    and annotations. It is not the group's size or Ray image, another group, or the object's name or labels.
    """
    cluster, job = workload.cluster, workload.job
    if cluster is None or workload.damaged:
        return {}
    settings = {key: value for key, value in cluster.data.items() if key not in _GROUPS}
    mode = job and (job.mode, job.selector)
    context = workload.kind, workload.annotations, mode, cluster.running_version, bool(cluster.workers), settings
    shared = workload.target, fingerprint(context)
    shapes: dict[View | None, Hashable] = {}
    for group in cluster.groups:
        if ray := group.ray:
            pod = group.pod.data | {
                "containers": [ray.data | {"image": ray.ray_version}, *group.pod.data["containers"][1:]]
            }
            rest = {key: value for key, value in group.data.items() if key not in _SIZE and key != "template"}
            shapes[group] = shared, group.role, fingerprint((rest, group.pod.metadata, pod))
    # A job's submitter is part of what its cluster's rules read.
    if job is None and len(shapes) == len(cluster.groups):
        shapes[cluster] = tuple(shapes.values())
    return shapes
