"""The other objects that one needs in order to run."""

from collections.abc import Iterator
from typing import Any

from raywright.document import Manifest, dig
from raywright.objects.addresses import head_service
from raywright.objects.identity import Identity
from raywright.objects.kinds import CLUSTER_LABEL, QUEUE_LABEL
from raywright.objects.views import ADDRESS_VARIABLE, Workload

_CONFIG_MAP, _SECRET, _ACCOUNT = (("", kind) for kind in ("ConfigMap", "Secret", "ServiceAccount"))
# By the field that holds the name, or by that and the field above it. These mean the same in every kind.
_NAMESPACED = {
    **dict.fromkeys(("configMap.name", "configMapRef.name", "configMapKeyRef.name"), _CONFIG_MAP),
    **dict.fromkeys(("secretName", "secret.name", "secretRef.name", "secretKeyRef.name"), _SECRET),
    **dict.fromkeys(("imagePullSecrets.name", "nodePublishSecretRef.name"), _SECRET),
    **dict.fromkeys(("serviceAccountName", "serviceAccount"), _ACCOUNT),
    "claimName": ("", "PersistentVolumeClaim"),
    "resourceClaimName": ("resource.k8s.io", "ResourceClaim"),
    "resourceClaimTemplateName": ("resource.k8s.io", "ResourceClaimTemplate"),
    f"clusterSelector.{CLUSTER_LABEL}": ("ray.io", "RayCluster"),
    f"labels.{QUEUE_LABEL}": ("kueue.x-k8s.io", "LocalQueue"),
}
_CLUSTER_WIDE = {
    "priorityClassName": ("scheduling.k8s.io", "PriorityClass"),
    "runtimeClassName": ("node.k8s.io", "RuntimeClass"),
    "storageClassName": ("storage.k8s.io", "StorageClass"),
    "volumeName": ("", "PersistentVolume"),
}
# The kinds that a pod can need, and so that only a look at the pods shows to be unused.
NEEDED_BY_PODS = frozenset(kind for _, kind in (*_NAMESPACED.values(), *_CLUSTER_WIDE.values())) - {"RayCluster"}
NEEDED_KINDS = NEEDED_BY_PODS | {"RayCluster", "Service"}


def needs_of(manifest: Manifest) -> set[Identity]:
    """A cluster that is reached by its address is there as its head Service; see `answers_to`."""
    namespace, needs = Identity.of(manifest).namespace, set()
    parts = {key: manifest.get(key) for key in ("spec", "imagePullSecrets")}
    for above, key, text in _texts(parts | {"labels": dig(manifest, "metadata", "labels")}, ""):
        if found := _NAMESPACED.get(key) or _NAMESPACED.get(f"{above}.{key}"):
            needs.add(Identity(*found, namespace, text))
        elif found := _CLUSTER_WIDE.get(key):
            needs.add(Identity(*found, None, text))
        elif key == "redisAddress" or (key == "value" and above in (ADDRESS_VARIABLE, "RAY_ADDRESS")):
            name, *domain = text.rpartition("//")[2].partition(":")[0].split(".")
            needs.add(Identity("", "Service", domain[0] if domain else namespace, name))
    return needs


def answers_to(manifest: Manifest) -> set[Identity]:
    """What another object's needs may call this one."""
    identity = Identity.of(manifest)
    if (identity.group, identity.kind) != ("ray.io", "RayCluster"):
        return {identity}
    names = (head_service(identity.name, Workload(manifest).head, cut=cut) for cut in (False, True))
    return {identity, *(Identity("", "Service", identity.namespace, name) for name in names)}


def _texts(value: Any, above: str) -> Iterator[tuple[str, str, str]]:
    """Each text in a map, with its key and the key above that. A variable's `value` is under the variable's name."""
    for item in value if isinstance(value, list) else [value]:
        for key, entry in item.items() if isinstance(item, dict) else ():
            if isinstance(entry, str):
                yield str(item.get("name")) if above == "env" else above, key, entry
            else:
                yield from _texts(entry, key)
