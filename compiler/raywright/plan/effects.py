"""The effects that an edit of a running object can have."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from raywright.document import KeyPath, Manifest, dig
from raywright.objects.kinds import is_queued
from raywright.releases.kuberay import Target

Effect: TypeAlias = Literal["needs-replace", "new-cluster", "restarts-pods", "new-pods-only", "in-place", "ignored"]
# An object's effect is the first of these that any of its fields has.
EFFECTS: Final[tuple[Effect, ...]] = (
    "needs-replace",
    "new-cluster",
    "restarts-pods",
    "new-pods-only",
    "in-place",
    "ignored",
)


class Outcome(NamedTuple):
    """Neither text ever holds anything that the user wrote."""

    effect: Effect
    sentence: str
    remedy: str = ""


class Edit(NamedTuple):
    """`paths` lead to the changed fields, through list items by their names; a path that ends at such a list
    means that its order changed. `status` is the live status, or None to assume that the object is running."""

    before: Manifest
    after: Manifest
    paths: Sequence[KeyPath]
    target: Target
    status: dict[str, Any] | None


RERUN = "Apply with --replace to delete it and run it anew, or set `rerun: onChange` so that each edit gets a new name."
AT_ONCE = Outcome("in-place", "This takes effect at once; no pod restarts.")
ON_START = Outcome("in-place", "It is not running, so it gets this when it starts or resumes.")
_SUSPENDS = Outcome("in-place", "Suspending deletes its pods, and whatever runs in them is lost.")
_RESUMES = Outcome("in-place", "It resumes with new pods, from the beginning.")
_KUEUE_SUSPENDS = Outcome(
    "ignored", "Kueue decides when a queued workload is suspended.", "Deactivate its Kueue Workload instead."
)
Judge: TypeAlias = Callable[[KeyPath], Outcome]


def suspension(edit: Edit, path: KeyPath) -> Outcome:
    if is_queued(edit.before):
        return _KUEUE_SUSPENDS
    return _SUSPENDS if dig(edit.after, *path) else _RESUMES
