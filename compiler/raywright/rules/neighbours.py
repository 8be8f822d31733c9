"""What only shows when the objects of one environment are seen together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from raywright.diagnostic import WARNING, quoted
from raywright.objects.views import CLUSTER_LABEL, Cluster, Job, Workload
from raywright.rules.kuberay.service_ports import lacks_dashboard_port
from raywright.rules.kuberay.submitter_template import (
    metadata_beyond_submitter,
    missing_pull_secret,
    submitting_container,
)
from raywright.rules.kueue import is_queued
from raywright.rules.ray import fit_on_cluster
from raywright.rules.ray.token_auth import Process
from raywright.rules.rule import RULES, Example, Finding, Rule, Topic

topic = Topic("Across an environment")

_IMAGE = 'image: "rayproject/ray:2.56.0"'
_SELECTING_JOB = f"{{kind: job, name: train, namespace: ml, cluster: shared, {_IMAGE}, entrypoint: python train.py}}"


def _cluster_and_job(*, bad: str, good: str) -> Example:
    bad, good = (f"kind: cluster\nname: shared\n{_IMAGE}\n{keys}\n---\n{_SELECTING_JOB}" for keys in (bad, good))
    return Example("file", bad, good)


_DUPLICATE_OBJECT = topic.describe(
    "duplicate-object",
    why="Two objects with one kind, namespace and name are one object on the cluster. The later overwrites the "
    "earlier, and Kustomize and Flux refuse the whole build.",
    example=Example(
        "file",
        bad=f"""
        {{kind: job, name: train, {_IMAGE}, entrypoint: python small.py}}
        ---
        {{kind: job, name: train, {_IMAGE}, entrypoint: python large.py}}
        """,
        good=f"""
        {{kind: job, name: train-small, {_IMAGE}, entrypoint: python small.py}}
        ---
        {{kind: job, name: train-large, {_IMAGE}, entrypoint: python large.py}}
        """,
    ),
)
_DERIVED_NAME_CLASH = topic.describe(
    "derived-name-clash",
    severity=WARNING,
    why="A RayCluster, a RayService and, from KubeRay 1.5, a RayJob with its own cluster each get the Service "
    "`NAME-head-svc`, and a RayJob's submitter is a batch Job of its own name. Two objects of different kinds can "
    "therefore take each other's.",
    example=Example(
        "file",
        bad=f"""
        {{kind: cluster, name: ml, {_IMAGE}}}
        ---
        {{kind: job, name: ml, {_IMAGE}, entrypoint: python train.py}}
        """,
        good=f"""
        {{kind: cluster, name: ml, {_IMAGE}}}
        ---
        {{kind: job, name: train, {_IMAGE}, entrypoint: python train.py}}
        """,
    ),
)
_OTHER_NAMESPACE = topic.describe(
    "selected-cluster-namespace",
    severity=WARNING,
    why="The operator looks for a job's cluster only in the job's own namespace. Unless a cluster of that name is "
    "made there in some other way, the job waits for ever.",
    example=_cluster_and_job(bad="namespace: platform", good="namespace: ml"),
)
_SUSPENDED = topic.describe(
    "selected-cluster-suspended",
    severity=WARNING,
    why="A job waits until the cluster that it names is ready, which a suspended cluster never is.",
    example=_cluster_and_job(bad="namespace: ml\nsuspend: true", good="namespace: ml"),
)
_UNREACHABLE = topic.describe(
    "selected-cluster-unreachable",
    why="The operator talks to a job's cluster through the port named `dashboard`, and sends a token only where "
    "`authOptions` set one up. It cannot run a job on a cluster without that port, or with token auth wired by hand.",
    example=_cluster_and_job(
        bad="namespace: ml\nenv:\n  RAY_AUTH_MODE: token\n  RAY_AUTH_TOKEN: {secret: ray, key: token}",
        good="namespace: ml\nauth: token",
    ),
)


def check_environment(workloads: Sequence[Workload]) -> Iterator[tuple[int, Rule, Finding]]:
    """Each finding comes with the index of the workload at fault."""
    yield from _name_clashes(workloads)
    clusters: dict[str, dict[str, Cluster]] = {}
    for workload in workloads:
        if workload.kind == "RayCluster" and workload.cluster and workload.name:
            clusters.setdefault(workload.name, {}).setdefault(workload.namespace or "", workload.cluster)
    for index, workload in enumerate(workloads):
        if workload.job and (by_namespace := clusters.get(workload.job.selected_name)):
            for rule, finding in _selected_cluster_faults(workload.job, by_namespace):
                yield index, rule, finding


def _name_clashes(workloads: Sequence[Workload]) -> Iterator[tuple[int, Rule, Finding]]:
    path = ("metadata", "name")
    defined = set()
    owners: dict[tuple[str, str, str], Workload] = {}
    for index, workload in enumerate(workloads):
        if not workload.name:
            continue
        namespace = workload.namespace or ""
        identity = (workload.api_version.rpartition("/")[0], workload.kind, namespace, workload.name)
        if identity in defined:
            message = f"{workload.kind} {quoted(workload.name)} is defined twice, so one would overwrite the other"
            yield index, _DUPLICATE_OBJECT, Finding(path, message, "rename or remove one of them")
            continue
        defined.add(identity)
        for kind, name in _contested_objects(workload):
            if (owner := owners.setdefault((kind, namespace, name), workload)) is not workload:
                message = f"this {workload.kind} and the {owner.kind} of its name both use the {kind} {quoted(name)}"
                yield index, _DERIVED_NAME_CLASH, Finding(path, message, "rename one of them")


def _contested_objects(workload: Workload) -> Iterator[tuple[str, str]]:
    """The kind and name of each object that a workload of another kind could claim too."""
    job = workload.job if workload.kind == "RayJob" else None
    if (job and job.mode == "K8sJobMode") or (workload.api_version, workload.kind) == ("batch/v1", "Job"):
        yield "Job", workload.name
    if workload.kind == "RayCluster" and workload.cluster:
        has_service = not workload.cluster.get("headGroupSpec", "headService", "metadata", "name")
    else:
        has_service = bool(workload.service or (job and job.own_cluster and workload.target.at_least("1.5")))
    if has_service:
        yield "Service", f"{workload.name}-head-svc"


def _selected_cluster_faults(job: Job, by_namespace: dict[str, Cluster]) -> Iterator[tuple[Rule, Finding]]:
    namespace = job.workload.namespace or ""
    # An object without a namespace gets one when it is applied, which may be any.
    cluster = by_namespace.get(namespace) or by_namespace.get("")
    if cluster:
        yield from _misfits(job, cluster)
    elif namespace:
        elsewhere = quoted(next(iter(by_namespace)))
        fault = f"is in the namespace {elsewhere}, but the operator looks for it in the job's, {quoted(namespace)}"
        yield _OTHER_NAMESPACE, _about_cluster(job, fault, "put both in one namespace")
    elif len(by_namespace) == 1:
        yield from _misfits(job, *by_namespace.values())


def _misfits(job: Job, cluster: Cluster) -> Iterator[tuple[Rule, Finding]]:
    if cluster.data.get("suspend") and not is_queued(cluster.workload) and not job.workload.get("spec", "suspend"):
        yield _SUSPENDED, _about_cluster(job, "is suspended, so the job cannot start", "resume the cluster")
    if cluster.head and lacks_dashboard_port(cluster.head):
        fault = "has no port named `dashboard`, so the job never starts"
        hint = "add `{name: dashboard, containerPort: 8265}` to its head's ports"
        yield _UNREACHABLE, _about_cluster(job, fault, hint)
    locks_operator_out = _has_hand_wired_token(cluster)
    if locks_operator_out:
        fault = "has token auth wired by hand, so it refuses the operator, which does not know the token"
        hint = "set up its token with `authOptions`, or submit from a batch Job"
        yield _UNREACHABLE, _about_cluster(job, fault, hint, "give the cluster `auth: token`, or use `renderAs: Job`")
    for rule, finding in fit_on_cluster(job, cluster):
        # Giving the submitter the token would not help the operator.
        if not (locks_operator_out and rule.id == "auth-partial"):
            yield rule, finding
    for finding in missing_pull_secret(job, cluster):
        yield RULES["submitter-pull-secret"], finding
    if job.submitter is None and job.target.at_least("1.7"):
        for finding in metadata_beyond_submitter(job, submitting_container(job, cluster)):
            yield RULES["job-metadata-ray-version"], finding


def _about_cluster(job: Job, fault: str, hint: str, spec_hint: str | None = None) -> Finding:
    path = job.at("clusterSelector", CLUSTER_LABEL)
    return Finding(path, f"the cluster {quoted(job.selected_name)} {fault}", hint, spec_hint)


def _has_hand_wired_token(cluster: Cluster) -> bool:
    if cluster.token_auth or (ray := cluster.head_container) is None:
        return False
    head = Process("the head", ray.data, ray.path, cluster.running_version)
    return head.mode == "token" and head.may_have_token
