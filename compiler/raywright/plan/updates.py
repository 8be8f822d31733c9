"""What follows from an accepted edit, for each kind of object."""

from collections.abc import Callable

from raywright.document import KeyPath
from raywright.objects.kinds import group_and_kind
from raywright.plan.effects import AT_ONCE, ON_START, Edit, Judge, Outcome, suspension
from raywright.plan.ray_updates import judge_cluster, judge_job, judge_service

_METADATA = Outcome("in-place", "Only the object's own metadata changes; no pod is touched.")
_LATER_RUNS = Outcome("new-pods-only", "Only later runs get this; a run in progress is left alone.")


def outcomes(edit: Edit) -> list[Outcome]:
    """One for each of the edit's paths, given that the server accepts the edit."""
    judge = _JUDGES.get(group_and_kind(edit.after.data), _other)(edit)
    return [_METADATA if path[0] in ("metadata", "apiVersion") else judge(path) for path in edit.paths]


def _batch_job(edit: Edit) -> Judge:
    def judge(path: KeyPath) -> Outcome:
        if path[1] == "suspend":
            return suspension(edit, path)
        return ON_START if path[1] == "template" else AT_ONCE

    return judge


def _scheduled(edit: Edit) -> Judge:
    catches_up = edit.after.kind == "RayCronJob" and edit.target.at_least("1.7")

    def judge(path: KeyPath) -> Outcome:
        if path[1] == "suspend" and not edit.after.get(*path):
            late = "one run for every tick that was missed" if catches_up else "one late run if any was missed"
            return Outcome("in-place", f"The schedule resumes, and at once starts {late}.")
        if path[1] == "jobTemplate":
            return _LATER_RUNS
        return Outcome("in-place", "This applies to the schedule from now on; a run in progress is left alone.")

    return judge


def _rolling(edit: Edit) -> Judge:
    if edit.after.get("spec", "updateStrategy", "type") == "OnDelete":
        template = Outcome("new-pods-only", "Only pods made later get this.", "Delete the pods to change them now.")
    else:
        template = Outcome("restarts-pods", "Kubernetes replaces its pods.")
    return lambda path: template if path[:2] == ("spec", "template") else AT_ONCE


def _configuration(_: Edit) -> Judge:
    sentence = "Mounted files update within minutes; a pod that took it as environment variables keeps the old values."
    return lambda _: Outcome("in-place", sentence)


def _other(_: Edit) -> Judge:
    return lambda _: Outcome("in-place", "The object is updated; what follows is up to its controller.")


_JUDGES: dict[tuple[str, str], Callable[[Edit], Judge]] = {
    ("ray.io", "RayCluster"): judge_cluster,
    ("ray.io", "RayService"): judge_service,
    ("ray.io", "RayJob"): judge_job,
    ("ray.io", "RayCronJob"): _scheduled,
    ("batch", "Job"): _batch_job,
    ("batch", "CronJob"): _scheduled,
    ("apps", "Deployment"): _rolling,
    ("apps", "StatefulSet"): _rolling,
    ("apps", "DaemonSet"): _rolling,
    ("", "ConfigMap"): _configuration,
    ("", "Secret"): _configuration,
}
