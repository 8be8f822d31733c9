"""What the server and its controllers add to an object, as `kubectl get -o yaml` shows it."""

from raywright.document import Manifest, dig
from raywright.importer.draft_edits import without
from raywright.objects.kinds import CLUSTER_PATHS, GROUPS, is_queued
from raywright.plan.normal_form import LAST_APPLIED, MARK_PREFIX

_METADATA = (
    *("uid", "resourceVersion", "generation", "selfLink", "managedFields"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)
_FINALIZERS = ("ray.io/", "kueue.x-k8s.io/", "kubernetes.io/", "foregroundDeletion", "orphan")


def is_live(manifest: Manifest) -> bool:
    return any(dig(manifest, "metadata", key) for key in ("uid", "resourceVersion", "managedFields"))


def maker(manifest: Manifest) -> str | None:
    """The object whose controller made this one, and would make it again."""
    owners = dig(manifest, "metadata", "ownerReferences")
    for owner in owners if isinstance(owners, list) and is_live(manifest) else ():
        if dig(owner, "controller"):
            return f"{owner.get('kind')} {owner.get('name')}"
    return None


def authored(manifest: Manifest) -> Manifest:
    result = {key: value for key, value in manifest.items() if key != "status"}
    if not isinstance(metadata := manifest.get("metadata"), dict):
        return result
    for key in _METADATA:
        result = without(result, ("metadata", key))
    for field in ("labels", "annotations"):
        for name in metadata[field] if isinstance(metadata.get(field), dict) else ():
            if name == LAST_APPLIED or name.startswith(MARK_PREFIX):
                result = without(result, ("metadata", field, name))
    if isinstance(finalizers := metadata.get("finalizers"), list) and is_live(manifest):
        own = [name for name in finalizers if not str(name).startswith(_FINALIZERS)]
        result = without(result, ("metadata", "finalizers"))
        result |= {"metadata": result.get("metadata", {}) | {"finalizers": own}} if own else {}
    return _without_orders(result) if is_live(manifest) else result


def _without_orders(manifest: Manifest) -> Manifest:
    """The autoscaler names the pods to delete in the spec itself."""
    groups = dig(manifest, "spec", GROUPS)
    if manifest.get("kind") != "RayCluster" or not isinstance(groups, list):
        return manifest
    cleaned = [without(g, ("scaleStrategy", "workersToDelete")) if isinstance(g, dict) else g for g in groups]
    return manifest | {"spec": manifest["spec"] | {GROUPS: cleaned}}


def doubts(manifest: Manifest) -> list[str]:
    """Fields that a controller may have written, where nothing tells them from the author's."""
    kind = str(manifest.get("kind"))
    if not is_live(manifest) or kind not in CLUSTER_PATHS:
        return []
    found = []
    if kind == "RayCluster" and dig(manifest, "spec", "enableInTreeAutoscaling"):
        found.append("each group's `initial` is the size that the autoscaler had chosen")
    if is_queued(manifest):
        found.append("Kueue may have written `suspend` and the pods' placement, labels and annotations")
    return found
