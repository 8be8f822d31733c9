"""What tells one object from another, and whose it is."""

from typing import Any, NamedTuple, Self

from raywright.document import Manifest, dig
from raywright.objects.kinds import group_and_kind

_CREATE_FIRST = (
    "Namespace",
    "CustomResourceDefinition",
    "PriorityClass",
    "StorageClass",
    "ResourceQuota",
    "LimitRange",
)
_CREATE_NEXT = ("ServiceAccount", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding", "Secret", "ConfigMap")
_CREATE_LAST = ("Pod", "Deployment", "StatefulSet", "DaemonSet", "RayCluster", "RayService", "RayJob", "RayCronJob")
_ORDER = (*_CREATE_FIRST, *_CREATE_NEXT, "", *_CREATE_LAST, "Job", "CronJob")


class Identity(NamedTuple):
    """`group` is the API group, and empty for the core group."""

    group: str
    kind: str
    namespace: str | None
    name: str

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        metadata = manifest.get("metadata")
        name = dig(metadata, "name") or dig(metadata, "generateName") or ""
        return cls(*group_and_kind(manifest), str(dig(metadata, "namespace") or "") or None, str(name))

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    @property
    def reference(self) -> str:
        """KIND/NAME, as commands take it."""
        return f"{self.kind.lower()}/{self.name}"

    @property
    def rank(self) -> int:
        """An object ranks after whatever it may refer to."""
        return _ORDER.index(self.kind if self.kind in _ORDER else "")


def name_of(manifest: Manifest) -> str:
    return Identity.of(manifest).name


def uid_of(live: Manifest | None) -> str:
    return dig(live, "metadata", "uid") or ""


def reference_to(manifest: Manifest) -> str:
    return Identity.of(manifest).reference


def controller_of(manifest: Manifest) -> dict[str, Any]:
    """The reference to the object's owner, or an empty map."""
    owners = dig(manifest, "metadata", "ownerReferences") or []
    return next((owner for owner in owners if owner.get("controller")), owners[0] if owners else {})


def ray_owner_of(cluster: Manifest) -> str | None:
    """KIND/NAME of the RayJob or RayService that made a RayCluster."""
    owner = controller_of(cluster)
    labels = dig(cluster, "metadata", "labels") or {}
    kind = owner.get("kind") or labels.get("ray.io/originated-from-crd")
    name = owner.get("name") or labels.get("ray.io/originated-from-cr-name")
    return f"{kind.lower()}/{name}" if kind in ("RayJob", "RayService") and name else None
