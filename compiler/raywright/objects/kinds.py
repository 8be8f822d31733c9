"""The kinds and names that Kubernetes, KubeRay, Kueue and Flux fix, and where each kind nests its parts."""

import re

from raywright.document import KeyPath, Manifest, dig

RAY_API = "ray.io/v1"
OLD_RAY_API = "ray.io/v1alpha1"
CLUSTER_PATHS: dict[str, KeyPath] = {
    "RayCluster": ("spec",),
    "RayJob": ("spec", "rayClusterSpec"),
    "RayService": ("spec", "rayClusterConfig"),
    "RayCronJob": ("spec", "jobTemplate", "rayClusterSpec"),
}
JOB_PATHS: dict[str, KeyPath] = {"RayJob": ("spec",), "RayCronJob": ("spec", "jobTemplate")}
BATCH_POD_PATHS: dict[str, KeyPath] = {
    "Job": ("spec", "template"),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
}
RAY_KINDS = tuple(CLUSTER_PATHS)
WORKLOAD_KINDS = (*RAY_KINDS, *BATCH_POD_PATHS)
# The kinds that Raywright has a schema of.
API_VERSIONS = {
    **dict.fromkeys(RAY_KINDS, RAY_API),
    **dict.fromkeys(BATCH_POD_PATHS, "batch/v1"),
    **dict.fromkeys(("ConfigMap", "Namespace", "Secret", "Service", "ServiceAccount"), "v1"),
}
HEAD = "headGroupSpec"
GROUPS = "workerGroupSpecs"
COLLECTOR = ("historyServerOptions", "collectorOptions")
MAX_INT32 = 2**31 - 1
# The CRD's default for a group's `maxReplicas`.
NO_MAXIMUM = MAX_INT32

CLUSTER_LABEL = "ray.io/cluster"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
FLUX_SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
_LONGEST_DERIVED_NAME = 50


def operators_name(name: str) -> str:
    """A name as the operator shortens it for the objects that it derives."""
    return re.sub("^[^A-Za-z]", "r", name[-_LONGEST_DERIVED_NAME:])


def group_and_kind(manifest: Manifest) -> tuple[str, str]:
    """The core group is empty."""
    return str(manifest.get("apiVersion")).rpartition("/")[0], str(manifest.get("kind"))


def is_ray(manifest: Manifest) -> bool:
    group, kind = group_and_kind(manifest)
    return group == "ray.io" and kind in RAY_KINDS


def is_workload(manifest: Manifest) -> bool:
    return is_ray(manifest) or group_and_kind(manifest) in (("batch", "Job"), ("batch", "CronJob"))


def is_queued(manifest: Manifest) -> bool:
    """Whether Kueue admits and suspends this object. It takes no schedule, only the runs that one makes."""
    queue = dig(manifest, "metadata", "labels", QUEUE_LABEL)
    return bool(queue) and is_workload(manifest) and not manifest["kind"].endswith("CronJob")


def is_run(manifest: Manifest) -> bool:
    """Whether this runs once, so that re-creating it loses no service or data."""
    return group_and_kind(manifest) in (("batch", "Job"), ("ray.io", "RayJob"))
