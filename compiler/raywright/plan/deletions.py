"""What deleting an object does to what is running."""

from collections.abc import Iterable

from raywright.document import Manifest
from raywright.objects.addresses import deploy_address, submits_to_ray
from raywright.objects.identity import Identity
from raywright.objects.kinds import group_and_kind, is_run
from raywright.objects.rendered import Rendered
from raywright.objects.status import has_ended

STILL_NEEDED = (
    "Another object still uses it. `apply --prune` spares it for now; the prune of Argo CD or Flux would not."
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
    ("", "ConfigMap"): _NEEDED,
    ("", "Secret"): _NEEDED,
    ("", "Service"): "Its address stops answering.",
    ("", "PersistentVolumeClaim"): "Its data is lost, unless the volume's reclaim policy is Retain.",
    ("", "Namespace"): "Everything in it goes too. `apply --prune` spares it; Argo CD or Flux would not.",
    ("apiextensions.k8s.io", "CustomResourceDefinition"): (
        "Every object of its kind goes too. `apply --prune` spares it; Argo CD or Flux would not."
    ),
}


class Deletions:
    """`remaining` is what the sources give now."""

    def __init__(self, remaining: Iterable[Rendered]) -> None:
        hashed = (each.identity for each in remaining if each.spec_name not in (None, each.identity.name))
        self._lineages = {(each.namespace, *_lineage(each)) for each in hashed}

    def consequence(self, manifest: Manifest) -> str:
        if deploy_address(manifest):
            return "Only the Job goes: the applications that it deployed run until another config replaces them."
        sentence = _CONSEQUENCES.get(group_and_kind(manifest), "Whatever depends on it stops working.")
        if is_run(manifest) and has_ended(manifest):
            sentence = "The job has ended; its status, its logs and any pods that it kept are deleted."
        elif submits_to_ray(manifest):
            sentence += f" {_OUTLIVES}"
        identity = Identity.of(manifest)
        lineages = ((namespace, *_lineage(identity)) for namespace in (None, identity.namespace))
        succeeded = is_run(manifest) and not self._lineages.isdisjoint(lineages)
        return f"{sentence} {_SUCCEEDED}" if succeeded else sentence


def _lineage(identity: Identity) -> tuple[str, str, int]:
    """Equal for names that differ only in their hash."""
    return identity.kind, identity.name.rpartition("-")[0], len(identity.name)
