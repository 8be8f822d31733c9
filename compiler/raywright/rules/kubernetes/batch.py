"""batch/v1 Jobs and CronJobs, apart from their pods."""

from typing import Any

from raywright.diagnostic import quoted
from raywright.document import KeyPath, dig
from raywright.objects.views import Workload
from raywright.rules.kubernetes import syntax
from raywright.rules.kubernetes.pod_parts import OBJECTS
from raywright.rules.kubernetes.value_checks import (
    between,
    each,
    exactly_one,
    fields,
    forbidden,
    if_set,
    one_of,
    satisfies,
)
from raywright.rules.rule import Example, Finding, Findings

_COUNTS = ("activeDeadlineSeconds", "backoffLimit", "backoffLimitPerIndex", "completions", "maxFailedIndexes")


def _parts_agree(spec: dict[str, Any], path: KeyPath) -> Findings:
    indexed = spec.get("completionMode") == "Indexed"
    for key in ("backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"):
        if key in spec and not indexed:
            yield Finding((*path, key), f"`{key}` needs `completionMode: Indexed`", "set that, or remove it")
    if indexed and "parallelism" in spec and "completions" not in spec:
        yield Finding((*path, "completions"), "an indexed Job has no `completions`", "set the number of indexes")
    if spec.get("manualSelector") and "selector" not in spec:
        yield Finding((*path, "manualSelector"), "`manualSelector` needs a `selector`", "remove it")
    pod_labels = dig(spec, "template", "metadata", "labels") or {}
    for key, value in (dig(spec, "selector", "matchLabels") or {}).items():
        if pod_labels.get(key) != value:
            message = f"the selector's label {quoted(key)} does not match the pod template"
            yield Finding((*path, "selector", "matchLabels", key), message, "remove `selector`; the server writes one")
    if "podFailurePolicy" in spec:
        if dig(spec, "template", "spec", "restartPolicy") == "OnFailure":
            message = "`podFailurePolicy` needs pods with `restartPolicy: Never`"
            yield Finding((*path, "podFailurePolicy"), message, "change the restart policy, or remove it")
        if spec.get("podReplacementPolicy") == "TerminatingOrFailed":
            message = "`podFailurePolicy` needs `podReplacementPolicy: Failed`"
            yield Finding((*path, "podReplacementPolicy"), message, "remove `podReplacementPolicy`")


_job = fields(
    _parts_agree,
    needs="",
    managedBy=satisfies(
        lambda name: "/" in name and syntax.is_label_key(name),
        "a controller's name",
        "write one such as `kueue.x-k8s.io/multikueue`",
    ),
    selector=syntax.label_selector,
    completionMode=one_of("NonIndexed", "Indexed"),
    podReplacementPolicy=one_of("Failed", "TerminatingOrFailed"),
    podFailurePolicy=fields(
        rules=each(
            fields(
                exactly_one("onExitCodes", "onPodConditions"),
                action=one_of("Count", "FailIndex", "FailJob", "Ignore"),
                onExitCodes=fields(needs="values", operator=one_of("In", "NotIn")),
            )
        )
    ),
    **dict.fromkeys((*_COUNTS, "parallelism", "ttlSecondsAfterFinished"), between(0)),
)
_generated = forbidden("in a CronJob, whose Jobs get their own")
_SPECS = {
    "Job": _job,
    "CronJob": fields(
        concurrencyPolicy=if_set(one_of("Allow", "Forbid", "Replace")),
        startingDeadlineSeconds=between(0),
        successfulJobsHistoryLimit=between(0),
        failedJobsHistoryLimit=between(0),
        jobTemplate=fields(needs="spec", spec=fields(_job, selector=_generated, manualSelector=if_set(_generated))),
    ),
}
_EXAMPLE = """
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: %d
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox}]
"""


@OBJECTS.rule(
    "batch-field",
    why="The server refuses a Job or CronJob with a negative count, an unknown policy, or settings that disagree.",
    example=Example("file", _EXAMPLE % -1, _EXAMPLE % 0),
).check(Workload, when=("spec",))
def _batch_field(workload: Workload) -> Findings:
    if workload.api_version == "batch/v1" and workload.kind in _SPECS:
        yield from _SPECS[workload.kind](workload.data["spec"], ("spec",))
