"""The operator's conditions for running Ray's autoscaler."""

from raywright.diagnostic import WARNING, quoted
from raywright.objects.views import Cluster, Worker
from raywright.rules.kuberay.common import needs_ray_version, refused_from
from raywright.rules.rule import Example, Finding, Findings, Topic, field

topic = Topic("KubeRay: autoscaler")

_V2_VARIABLE = "RAY_enable_autoscaler_v2"
_V2_BY_DEFAULT = (2, 47, 0)
_PRIORITY = (2, 56, 0)


def _variable_selects_v2(cluster: Cluster) -> bool:
    entry = cluster.head_container.env(_V2_VARIABLE) if cluster.head_container else None
    return entry is not None and entry.get("value") in ("1", "true")


def _v2_is_explicit(cluster: Cluster) -> bool:
    return cluster.get("autoscalerOptions", "version") == "v2" or _variable_selects_v2(cluster)


@topic.rule(
    "autoscaler-version-conflict",
    why=f"The variable `{_V2_VARIABLE}` on the head is the older way to choose the autoscaler's version. The "
    "operator refuses it beside `autoscalerOptions.version` and, from KubeRay 1.5, refuses to see it turned on "
    "without autoscaling.",
    example=Example(
        "head-container",
        bad=f'env: [{{name: {_V2_VARIABLE}, value: "1"}}]',
        good="env: []",
    ),
).check(Cluster, when=("*.env",))
def _autoscaler_version_conflict(cluster: Cluster) -> Findings:
    head = cluster.head_container
    if head is None or head.env(_V2_VARIABLE) is None:
        return
    path = head.env_path(_V2_VARIABLE)
    if cluster.autoscaling and cluster.get("autoscalerOptions", "version"):
        message = f"the operator refuses `{_V2_VARIABLE}` beside the autoscaler's `version`"
        yield Finding(path, message, "remove the variable")
    elif not cluster.autoscaling and _variable_selects_v2(cluster) and cluster.intact("enableInTreeAutoscaling"):
        yield refused_from(
            "1.5",
            cluster,
            path,
            f"`{_V2_VARIABLE}` is on while autoscaling is off",
            earlier="it scales nothing",
            hint="remove the variable, or set `enableInTreeAutoscaling: true`",
            spec_hint="remove the variable, or give a group `replicas: {min, max}`",
        )


@topic.rule(
    "autoscaler-version-ignored",
    severity=WARNING,
    since="1.4",
    until="1.6",
    why="Before KubeRay 1.7, `version: v1` changes nothing in the pod, and from Ray 2.47 Ray's own default is v2.",
    example=Example(
        "cluster",
        bad="enableInTreeAutoscaling: true\nautoscalerOptions: {version: v1}",
        good="enableInTreeAutoscaling: true\nautoscalerOptions: {version: v2}",
        kuberay="1.6",
    ),
).check(Cluster, when=("autoscalerOptions",))
def _autoscaler_version_ignored(cluster: Cluster) -> Findings:
    defaults_to_v2 = cluster.running_version is not None and cluster.running_version >= _V2_BY_DEFAULT
    if cluster.autoscaling and defaults_to_v2 and cluster.get("autoscalerOptions", "version") == "v1":
        yield Finding(
            cluster.at("autoscalerOptions", "version"),
            f"KubeRay {cluster.target.version} does not pass `v1` on to Ray, which runs autoscaler v2",
            f'remove `version`, and set `{_V2_VARIABLE}` to "0" in the head\'s `env`',
        )


@topic.rule(
    "autoscaler-restart-policy",
    why="The autoscaler takes a pod for one Ray node, and loses track of a container that restarts in place. With "
    "`version: v2` the operator refuses any `restartPolicy` but `Never`. Otherwise such a worker is a warning.",
    example=Example(
        "cluster",
        bad="""
        enableInTreeAutoscaling: true
        autoscalerOptions: {version: v2}
        headGroupSpec: {template: {spec: {restartPolicy: Always}}}
        """,
        good="""
        enableInTreeAutoscaling: true
        autoscalerOptions: {version: v2}
        """,
    ),
).check(Cluster, when=("enableInTreeAutoscaling",))
def _autoscaler_restart_policy(cluster: Cluster) -> Findings:
    if not cluster.autoscaling:
        return
    version = cluster.get("autoscalerOptions", "version")
    # The operator forces `Never` only for the field, not for the variable.
    default = "Always" if version is None and _variable_selects_v2(cluster) else "Never"
    for group in cluster.groups:
        policy = group.pod.data.get("restartPolicy") or default
        if policy not in ("Always", "OnFailure"):
            continue
        path, hint = group.pod.at("restartPolicy"), "set `restartPolicy: Never`; the operator replaces failed pods"
        spec_hint = "set `pod: {restartPolicy: Never}`; the operator replaces failed pods"
        fault = f"{group.title} has the restart policy {quoted(policy)}"
        if version == "v2":
            yield Finding(path, f"{fault}, which the operator refuses with autoscaler v2", hint, spec_hint)
        elif group.role == "worker":
            message = f"{fault}, and the autoscaler loses track of a worker that restarts in place"
            yield Finding(path, message, hint, spec_hint, WARNING)


@topic.rule(
    "autoscaler-v2-required",
    since="1.3",
    why="A group's `idleTimeoutSeconds` and `priority` work only with autoscaler v2. From KubeRay 1.6 the operator "
    "refuses them unless v2 is chosen explicitly, even where it is Ray's default. Earlier versions get a warning "
    "where Ray runs v1.",
    example=Example(
        "cluster",
        bad="""
        enableInTreeAutoscaling: true
        workerGroupSpecs: [{groupName: cpu, idleTimeoutSeconds: 300}]
        """,
        good="""
        enableInTreeAutoscaling: true
        autoscalerOptions: {version: v2}
        workerGroupSpecs: [{groupName: cpu, idleTimeoutSeconds: 300}]
        """,
    ),
).check(Worker, when=("*.idleTimeoutSeconds", "*.priority"))
def _autoscaler_v2_required(worker: Worker) -> Findings:
    cluster = worker.cluster
    key = "idleTimeoutSeconds" if "idleTimeoutSeconds" in worker.data else "priority" if worker.get("priority") else ""
    if not key or _v2_is_explicit(cluster) or not cluster.intact("autoscalerOptions", "version"):
        return
    if worker.target.at_least("1.6") or (cluster.running_version or _V2_BY_DEFAULT) < _V2_BY_DEFAULT:
        has_field = worker.target.at_least("1.4")
        yield refused_from(
            "1.6",
            worker,
            worker.at(key),
            f"{worker.title} has `{key}` without an explicit choice of autoscaler v2",
            earlier="v1 ignores it",
            hint="set `autoscalerOptions.version: v2`" if has_field else f'set `{_V2_VARIABLE}` to "1" on the head',
            spec_hint="set `autoscaler: {version: v2}`" if has_field else None,
        )


@topic.rule(
    "priority-ray-version",
    since="1.7",
    why="The autoscaler reads a group's `priority` from Ray 2.56. The operator refuses it unless `rayVersion` says "
    "that the cluster is that new.",
    example=Example(
        "cluster",
        bad="""
        rayVersion: nightly
        enableInTreeAutoscaling: true
        autoscalerOptions: {version: v2}
        workerGroupSpecs: [{groupName: cpu, priority: 1}]
        """,
        good="""
        rayVersion: "2.56.0"
        enableInTreeAutoscaling: true
        autoscalerOptions: {version: v2}
        workerGroupSpecs: [{groupName: cpu, priority: 1}]
        """,
    ),
).check(Cluster, when=("*.priority",))
def _priority_ray_version(cluster: Cluster) -> Findings:
    for worker in cluster.workers:
        if worker.data.get("priority"):
            if finding := needs_ray_version(cluster, "`priority`", worker.at("priority"), _PRIORITY):
                yield finding
            return


@topic.rule(
    "idle-timeout-negative",
    why="A negative idle timeout does not mean never. The operator refuses it from KubeRay 1.6; before that it is a "
    "warning.",
    example=Example(
        "cluster",
        bad="enableInTreeAutoscaling: true\nautoscalerOptions: {idleTimeoutSeconds: -1}",
        good="enableInTreeAutoscaling: true\nautoscalerOptions: {idleTimeoutSeconds: 3600}",
    ),
).check(Cluster, when=("*.idleTimeoutSeconds",))
def _idle_timeout_negative(cluster: Cluster) -> Findings:
    owners = [(cluster.at("autoscalerOptions"), cluster.data.get("autoscalerOptions", {}))]
    for path, data in owners + [(worker.path, worker.data) for worker in cluster.workers]:
        if (seconds := data.get("idleTimeoutSeconds", 0)) < 0:
            yield refused_from(
                "1.6",
                cluster,
                (*path, "idleTimeoutSeconds"),
                f"`idleTimeoutSeconds` is {seconds}",
                earlier="it does not keep idle workers",
                hint=f"use 0 or more; {field('minReplicas')} keeps workers for good",
            )


@topic.rule(
    "group-suspend-autoscaling",
    since="1.3",
    why="The autoscaler knows nothing of suspended groups, so the operator refuses the two together.",
    example=Example(
        "cluster",
        bad="enableInTreeAutoscaling: true\nworkerGroupSpecs: [{groupName: cpu, suspend: true}]",
        good="workerGroupSpecs: [{groupName: cpu, suspend: true}]",
    ),
).check(Worker, when=("suspend",))
def _group_suspend_autoscaling(worker: Worker) -> Findings:
    if worker.data["suspend"] and worker.cluster.autoscaling:
        message = f"{worker.title} is suspended under the autoscaler, which the operator refuses"
        yield Finding(
            worker.at("suspend"), message, f"set its {field('minReplicas')} and {field('maxReplicas')} to 0 instead"
        )
