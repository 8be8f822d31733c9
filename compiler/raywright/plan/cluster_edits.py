"""Edits of a running RayCluster whose effect alone would mislead."""

from __future__ import annotations

from typing import Any

from raywright.document import KeyPath, dig
from raywright.objects.kinds import GROUPS
from raywright.plan.effects import Edit, Outcome
from raywright.releases.ray import RayVersion, image_ray_version, parse_ray_version

_CANNOT_JOIN = "new workers cannot join the old head, so scaling up and replacing a lost worker fail."
_OTHER_VERSION = f"Running pods keep their Ray version, and {_CANNOT_JOIN}"
_OTHER_AUTH = f"Running pods keep their auth settings, and {_CANNOT_JOIN}"
_SHRINKS = Outcome("in-place", "Workers are removed, and the tasks and actors on them are lost.")
_MAY_SHRINK = Outcome("in-place", "Any workers above the new size are removed, with the tasks and actors on them.")


def split_from_head(edit: Edit, path: KeyPath) -> str | None:
    """A sentence, if this field of the spec sets later pods at odds with those that run."""
    before, after = edit.before.get("spec", {}), edit.after.get("spec", {})
    if path[0] == "authOptions":
        return _OTHER_AUTH if _token_auth(before) != _token_auth(after) else None
    if "env" in path and any(str(key).startswith("RAY_AUTH_") for key in path):
        return _OTHER_AUTH
    head = after.get("headGroupSpec")
    if path == ("rayVersion",):
        groups = [head, *after.get(GROUPS, [])]
    elif path[0] == GROUPS and len(path) > 1 and (len(path) == 2 or path[-1] == "image"):
        groups = [_group(after, path[1])]
    else:
        groups = [head] if path[0] == "headGroupSpec" and path[-1] == "image" else []
    running = _ray_version(before, before.get("headGroupSpec"))
    differs = any(_ray_version(after, group) not in (None, running) for group in groups if group)
    return _OTHER_VERSION if running and differs else None


def shrinkage(edit: Edit, name: object, key: object) -> Outcome | None:
    """What follows, if this field of a worker group takes workers away."""
    before, after = edit.before.get("spec", {}), edit.after.get("spec", {})
    old, new = _group(before, name), _group(after, name)
    if key not in ("replicas", "minReplicas", "maxReplicas", "suspend"):
        return None
    if edit.status is not None or not before.get("enableInTreeAutoscaling"):
        return _SHRINKS if _size(new) < _size(old) else None
    # Offline, an autoscaled group may have any size up to its maximum.
    if after.get("enableInTreeAutoscaling"):
        return _MAY_SHRINK if key in ("maxReplicas", "suspend") and _ceiling(new) < _ceiling(old) else None
    return _MAY_SHRINK if _size(new) < _ceiling(old) else None


def keeps_service_type(edit: Edit) -> bool:
    def service_type(head: Any) -> str:
        return dig(head, "serviceType") or dig(head, "headService", "spec", "type") or "ClusterIP"

    return len({service_type(dig(side, "spec", "headGroupSpec")) for side in (edit.before, edit.after)}) == 1


def _group(cluster: dict[str, Any], name: object) -> dict[str, Any]:
    return next((group for group in cluster.get(GROUPS, []) if group.get("groupName") == name), {})


def _ceiling(group: dict[str, Any]) -> float:
    return 0 if group.get("suspend") else float(group.get("maxReplicas", "inf"))


def _size(group: dict[str, Any]) -> float:
    return min(float(max(group.get("replicas", 0), group.get("minReplicas", 0))), _ceiling(group))


def _ray_version(cluster: dict[str, Any], group: Any) -> RayVersion | None:
    image = dig(group, "template", "spec", "containers", 0, "image")
    return parse_ray_version(image_ray_version(image) or cluster.get("rayVersion"))


def _token_auth(cluster: dict[str, Any]) -> Any:
    return cluster["authOptions"] if dig(cluster, "authOptions", "mode") == "token" else None
