"""What deleting an object does to what is running."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from raywright.document import Manifest, dig
from raywright.objects.kinds import GROUPS, cluster_path, group_and_kind, is_run
from raywright.plan.deploys import deploy_address

if TYPE_CHECKING:
    from raywright.pipeline.results import Rendered

STILL_MOUNTED = (
    "The running cluster of a job or service still mounts it, and cannot start a pod without it. "
    "`apply --prune` spares it for now; the prune of Argo CD or Flux would not."
)
_SUCCEEDED = "Its successor under a new name starts from scratch."
_SCHEDULE = "The schedule ends, and the runs that it made are deleted with it."
_OUTLIVES = "A Ray job that it submitted runs on while its cluster does: end it with `raywright job stop`."
_PODS = "Its pods are stopped."
_NEEDED = "Running pods keep what they read from it; a pod that still refers to it cannot start."
_CONSEQUENCES = {
    ("ray.io", "RayCluster"): "Its pods are deleted, and every job, actor and Serve application on them is lost.",
    ("ray.io", "RayService"): "The service goes down: its cluster and its endpoint are deleted.",
    ("ray.io", "RayJob"): "If the job is still running, it is stopped, and any cluster of its own is deleted.",
    ("ray.io", "RayCronJob"): _SCHEDULE,
    ("batch", "CronJob"): _SCHEDULE,
    ("batch", "Job"): "Its pods are deleted, running or not, with their logs.",
    ("apps", "Deployment"): _PODS,
    ("apps", "StatefulSet"): _PODS,
    ("apps", "DaemonSet"): _PODS,
    ("v1", "ConfigMap"): _NEEDED,
    ("v1", "Secret"): _NEEDED,
    ("v1", "Service"): "Its address stops answering.",
    ("v1", "PersistentVolumeClaim"): "Its data is lost, unless the volume's reclaim policy is Retain.",
    ("v1", "Namespace"): "Everything in it goes too. `apply --prune` spares it; Argo CD or Flux would not.",
    ("apiextensions.k8s.io", "CustomResourceDefinition"): (
        "Every object of its kind goes too. `apply --prune` spares it; Argo CD or Flux would not."
    ),
}


class Deletions:
    """`remaining` is what the sources give now."""

    def __init__(self, remaining: Iterable[Rendered]) -> None:
        hashed = (each for each in remaining if each.spec_name not in (None, each.name))
        self._lineages = {(each.namespace, *_lineage(each.manifest)) for each in hashed}

    def consequence(self, manifest: Manifest) -> str:
        if deploy_address(manifest):
            return "Only the Job goes: the applications that it deployed run until another config replaces them."
        sentence = _CONSEQUENCES.get(group_and_kind(manifest), "Whatever depends on it stops working.")
        if is_run(manifest) and _has_ended(manifest):
            sentence = "The job has ended; its status, its logs and any pods that it kept are deleted."
        elif _submits(manifest):
            sentence += f" {_OUTLIVES}"
        namespaces = (None, dig(manifest, "metadata", "namespace"))
        succeeded = is_run(manifest) and any((each, *_lineage(manifest)) in self._lineages for each in namespaces)
        return f"{sentence} {_SUCCEEDED}" if succeeded else sentence


def mounted_config_maps(manifest: Manifest) -> Iterator[str]:
    """Those of a Ray object's head and workers."""
    path = cluster_path(manifest)
    cluster = dig(manifest, *path) if path else None
    for group in (dig(cluster, "headGroupSpec"), *(dig(cluster, GROUPS) or [])):
        for volume in dig(group, "template", "spec", "volumes") or []:
            if name := dig(volume, "configMap", "name"):
                yield name


def _lineage(manifest: Manifest) -> tuple[str, str, int]:
    """Equal for names that differ only in their hash."""
    name = str(dig(manifest, "metadata", "name"))
    return manifest["kind"], name.rpartition("-")[0], len(name)


def _submits(manifest: Manifest) -> bool:
    job = dig(manifest, "spec", "jobTemplate") or manifest
    entries = dig(job, "spec", "template", "spec", "containers", 0, "env") or []
    return any(entry.get("name") == "RAY_DASHBOARD_ADDRESS" for entry in entries)


def _has_ended(run: Manifest) -> bool:
    holding = [each.get("type") for each in dig(run, "status", "conditions") or [] if each.get("status") == "True"]
    return not {"Complete", "Failed"}.isdisjoint([*holding, dig(run, "status", "jobDeploymentStatus")])
