"""Names and shapes that Kubernetes, KubeRay, Kueue and Flux fix, for every stage that reads or writes objects."""

from __future__ import annotations

import re

from raywright.document import KeyPath, Manifest, dig

RAY_KINDS = ("RayCluster", "RayJob", "RayService", "RayCronJob")
FLUX_SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
# The variable in which a rendered Job holds the Serve config that it deploys.
SERVE_CONFIG_VARIABLE = "RAYWRIGHT_SERVE_CONFIG"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
GROUPS = "workerGroupSpecs"
COLLECTOR = ("historyServerOptions", "collectorOptions")
CLUSTER_PATHS: dict[str, KeyPath] = {
    "RayCluster": ("spec",),
    "RayJob": ("spec", "rayClusterSpec"),
    "RayService": ("spec", "rayClusterConfig"),
    "RayCronJob": ("spec", "jobTemplate", "rayClusterSpec"),
}
_LONGEST_DERIVED_NAME = 50


def operators_name(name: str) -> str:
    """A name as the operator shortens it for the objects that it derives."""
    return re.sub("^[^A-Za-z]", "r", name[-_LONGEST_DERIVED_NAME:])


def group_and_kind(manifest: Manifest) -> tuple[str, str]:
    """The core group goes by `v1`."""
    return str(manifest.get("apiVersion")).partition("/")[0], str(manifest.get("kind"))


def cluster_path(manifest: Manifest) -> KeyPath | None:
    """Where an object of a Ray kind keeps its cluster spec."""
    group, kind = group_and_kind(manifest)
    return CLUSTER_PATHS.get(kind) if group == "ray.io" else None


def is_queued(manifest: Manifest) -> bool:
    """Whether Kueue admits and suspends this object."""
    managed = manifest.get("kind") in ("RayCluster", "RayJob", "RayService", "Job")
    return managed and bool(dig(manifest, "metadata", "labels", QUEUE_LABEL))


def is_run(manifest: Manifest) -> bool:
    """Whether this runs once, so that re-creating it loses no service or data."""
    return group_and_kind(manifest) in (("batch", "Job"), ("ray.io", "RayJob"))
