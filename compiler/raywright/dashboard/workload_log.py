"""The log that best tells what a workload is doing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from raywright.dashboard.head import Head
from raywright.dashboard.job_log import read_log
from raywright.dashboard.ray_token import cluster_behind, refuse_suspended
from raywright.diagnostic import RaywrightError, quoted
from raywright.document import dig
from raywright.kube.errors import AccessError, NotFoundError, UnavailableError
from raywright.kube.lookup import NamespacedObjects, is_deploy, name_of, reference_to
from raywright.kube.pod_log import read_pod_log
from raywright.objects.status import state_of

_RUNS = {"RayCronJob": "RayJob", "CronJob": "Job"}


def workload_log(
    objects: NamespacedObjects, reference: str, follow: bool, tell: Callable[[str], None]
) -> Iterator[str]:
    """`tell` hears where the log comes from, if that is not plain from `reference`."""
    workload = objects.find(reference, tell, or_newest=True)
    if workload["kind"] in _RUNS:
        run = objects.newest(_RUNS[workload["kind"]], owner=workload)
        if not run:
            raise NotFoundError(f"{reference_to(workload)} has no run yet, or its runs were deleted")
        workload = run
        tell(f"showing the latest run, {reference_to(run)}")
    if workload["kind"] == "RayJob":
        return _ray_job_log(objects, workload, follow, tell)
    if workload["kind"] == "Job":
        role, pod = "deploy" if is_deploy(workload) else "submitter", _submitter_pod(objects, workload)
    else:
        role, pod = "head", objects.newest("Pod", f"ray.io/cluster={cluster_behind(workload)},ray.io/node-type=head")
    if not pod:
        refuse_suspended(workload)
        raise NotFoundError(f"{reference_to(workload)} has no {role} pod, and so no log", _state_hint(workload))
    tell(f"showing the log of {role} pod {quoted(name_of(pod))}")
    return read_pod_log(objects, pod, follow)


def _ray_job_log(
    objects: NamespacedObjects, job: dict[str, Any], follow: bool, tell: Callable[[str], None]
) -> Iterator[str]:
    reference = reference_to(job)
    try:
        job_id = dig(job, "status", "jobId")
        if not job_id:
            refuse_suspended(job)
            raise NotFoundError("it has not been submitted yet")
        pieces = read_log(Head(objects.connection, reference), job_id, follow)
    except (NotFoundError, UnavailableError, AccessError) as error:
        pod = _submitter_pod_or(error, objects, job)
        tell(f"{error.message}; showing the log of submitter pod {quoted(name_of(pod))}")
        yield from read_pod_log(objects, pod, follow)
        return
    try:
        yield from pieces
    except NotFoundError:
        # The operator deletes the cluster as soon as it sees the job end.
        if state_of(objects.get("RayJob", name_of(job))).phase not in ("complete", "failed"):
            raise
        tell(f"{reference} ended and its cluster is gone; run this again for the submitter's copy of any last lines")


def _submitter_pod_or(error: RaywrightError, objects: NamespacedObjects, job: dict[str, Any]) -> dict[str, Any]:
    try:
        pod = _submitter_pod(objects, job)
    except AccessError as denied:
        raise (error if isinstance(error, AccessError) else denied) from None
    if pod:
        return pod
    if isinstance(error, AccessError):
        raise error
    mode = dig(job, "spec", "submissionMode") or "K8sJobMode"
    lack = "it has no submitter pod" if mode == "K8sJobMode" else f"{mode} has no submitter pod to keep a copy"
    raise NotFoundError(f"{reference_to(job)} has no log: {error.message}, and {lack}", _state_hint(job))


def _submitter_pod(objects: NamespacedObjects, job: dict[str, Any]) -> dict[str, Any] | None:
    """The last attempt, which printed the log from its top."""
    return objects.newest("Pod", f"job-name={name_of(job)}")


def _state_hint(workload: dict[str, Any]) -> str:
    phase, detail = state_of(workload)
    return f"it is {phase}: {detail}" if detail else f"it is {phase}"
