"""The Job or CronJob that submits a job, or deploys a Serve config, to a running cluster."""

import json
import re
from functools import cache
from typing import Any

from raywright.document import Traced, dig
from raywright.lower.assembly import assemble, instead, without_nulls
from raywright.lower.command_line import escaped_for_kubelet, rest_entrypoint
from raywright.lower.context import Context
from raywright.lower.ray_cluster import suspension
from raywright.lower.submitter_pod import part, submitter_template
from raywright.objects.addresses import SERVE_CONFIG_VARIABLE, dashboard_port, head_service
from raywright.objects.kinds import QUEUE_LABEL
from raywright.objects.views import ADDRESS_VARIABLE, Workload
from raywright.templating import render_template

_SCHEDULE_MARK = "raywright/schedule"
# Linux starts no process with a longer variable.
_LONGEST_VARIABLE = 128 * 1024 - 64
# An eviction is not the job's failure, so it uses up none of the retries.
_IGNORE_EVICTIONS = {
    "rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]
}


def job_request(data: Traced) -> Traced:
    """The body of Ray's `POST /api/jobs/` for a job spec."""
    entrypoint = data.written("entrypoint")
    body = {
        "entrypoint": entrypoint and instead(entrypoint, rest_entrypoint(entrypoint.value)),
        "runtime_env": without_nulls(data.written("runtimeEnv")),
        "metadata": without_nulls(data.written("metadata")),
        "entrypoint_num_cpus": data.written("entrypointNumCpus"),
        "entrypoint_num_gpus": data.written("entrypointNumGpus"),
        "entrypoint_resources": without_nulls(data.written("entrypointResources")),
    }
    return assemble(body, data.origin)


def submitting_job(context: Context, cluster: Traced | None) -> Traced:
    data, scheduled = context.data, context.form.scheduled
    name, timeout = data.value.get("name", ""), data.written("timeout")
    request = job_request(data).value
    if scheduled:
        request = request | {"metadata": request.get("metadata", {}) | {_SCHEDULE_MARK: name}}
    env: list[Any] = [_json_variable("RAYWRIGHT_JOB", Traced(request, data.origin.at("entrypoint")), context)]
    # The Job's uid is the same for all its pods, and new for each Job object.
    uid = {"fieldRef": {"fieldPath": "metadata.labels['batch.kubernetes.io/controller-uid']"}}
    env.append({"name": "RAYWRIGHT_JOB_UID", "valueFrom": uid})
    job_id = data.written("jobId")
    submission_id = instead(job_id, escaped_for_kubelet(job_id.value)) if job_id else f"{name}-$(RAYWRIGHT_JOB_UID)"
    env.append({"name": "RAY_JOB_SUBMISSION_ID", "value": submission_id})
    if timeout:
        env.append({"name": "RAYWRIGHT_TIMEOUT", "value": str(timeout.value)})
    script = _script("job", timeout=bool(timeout), scheduled=scheduled, fixed_id=bool(job_id))
    spec = {"activeDeadlineSeconds": timeout, "ttlSecondsAfterFinished": data.written("ttl")}
    spec |= _job_spec(context, cluster, script, env)
    # With a cluster of its own, that is what Kueue admits.
    queued = context.form.on_cluster
    if not scheduled:
        return context.manifest("batch/v1", "Job", {"spec": {"suspend": suspension(context), **spec}}, queued=queued)
    queue = data.written("queue") if queued else None
    cron = {
        "schedule": data.written("schedule"),
        "timeZone": data.written("timeZone"),
        "concurrencyPolicy": "Forbid",
        "suspend": suspension(context),
        "jobTemplate": {"metadata": queue and {"labels": {QUEUE_LABEL: queue}}, "spec": spec},
    }
    return context.manifest("batch/v1", "CronJob", {"spec": cron})


def deploying_job(context: Context) -> Traced:
    config = context.data.written("serve") or instead(context.data, {})
    env = [_json_variable(SERVE_CONFIG_VARIABLE, config, context)]
    spec = _job_spec(context, context.cluster, _script("serve"), env)
    return context.manifest("batch/v1", "Job", {"spec": {"suspend": suspension(context), **spec}})


def _job_spec(context: Context, cluster: Traced | None, script: str, env: list[Any]) -> dict[str, Any]:
    address = {"name": ADDRESS_VARIABLE, "value": _dashboard_address(context, cluster)}
    template = submitter_template(context, cluster, command=["python", "-c", script], own_env=[address, *env])
    restarts_in_new_pods = dig(template.value, "spec", "restartPolicy") == "Never"
    return {
        "backoffLimit": part(context.data, "submitter", "backoffLimit"),
        "podFailurePolicy": _IGNORE_EVICTIONS if restarts_in_new_pods else None,
        "template": template,
    }


def _dashboard_address(context: Context, cluster: Traced | None) -> str:
    name = context.data.value.get("cluster") or context.data.value.get("name", "")
    head = Workload(cluster.value).head if cluster else None
    return f"{head_service(name, head, cut=not context.target.has('uncut-service-names'))}:{dashboard_port(head)}"


def _json_variable(name: str, data: Traced, context: Context) -> dict[str, Any]:
    # As a JSON escape, a dollar is out of the kubelet's reach. YAML tools mangle the others.
    text = json.dumps(data.value, ensure_ascii=False)
    text = re.sub(r"\$(?=[$(])|[\x7f-\x9f\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)
    if len(text.encode()) > _LONGEST_VARIABLE:
        message = "this is over the 128 KiB that a Job can hold in one variable"
        context.report("input-limit", data.origin, message, "move long text into a file that the cluster can read")
    return {"name": name, "value": Traced(text, data.origin.with_children(None))}


@cache
def _script(name: str, **features: bool) -> str:
    """The user's values reach a script through its environment only, so one text serves every spec."""
    return render_template(f"submitter/{name}.py.j2", **features)
