"""What only shows when the objects of one environment are seen together."""

from raywright.diagnostic import WARNING, quoted
from raywright.objects.identity import Identity
from raywright.objects.kinds import CLUSTER_LABEL
from raywright.objects.summary import Neighbours
from raywright.objects.views import Job, Selection
from raywright.rules.kuberay.service_ports import lacks_dashboard_port
from raywright.rules.ray.token_auth import has_hand_wired_token
from raywright.rules.rule import Example, Finding, Findings, Topic

topic = Topic("Across an environment")

_IMAGE = 'image: "rayproject/ray:2.56.0"'
_SELECTING_JOB = f"{{kind: job, name: train, namespace: ml, cluster: shared, {_IMAGE}, entrypoint: python train.py}}"


def _cluster_and_job(*, bad: str, good: str) -> Example:
    bad, good = (f"kind: cluster\nname: shared\n{_IMAGE}\n{keys}\n---\n{_SELECTING_JOB}" for keys in (bad, good))
    return Example("file", bad, good)


@topic.rule(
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
).check(Neighbours)
def _duplicate_object(neighbours: Neighbours) -> Findings:
    first: dict[Identity, int] = {}
    for index, (identity, _, _) in enumerate(neighbours.summaries):
        if first.setdefault(identity, index) != index:
            message = f"{identity.kind} {quoted(identity.name)} is defined twice, so one would overwrite the other"
            yield Finding((index,), message, "rename or remove one of them")


@topic.rule(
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
).check(Neighbours)
def _derived_name_clash(neighbours: Neighbours) -> Findings:
    owners: dict[Identity, Identity] = {}
    for index, (identity, _, claims) in enumerate(neighbours.summaries):
        for claim in claims:
            if (owner := owners.setdefault(claim, identity)) != identity:
                both = f"this {identity.kind} and the {owner.kind} of its name both"
                yield Finding((index,), f"{both} use the {claim.kind} {quoted(claim.name)}", "rename one of them")


@topic.rule(
    "selected-cluster-namespace",
    severity=WARNING,
    why="The operator looks for a job's cluster only in the job's own namespace. Unless a cluster of that name is "
    "made there in some other way, the job waits for ever.",
    example=_cluster_and_job(bad="namespace: platform", good="namespace: ml"),
).check(Selection)
def _selected_cluster_namespace(selection: Selection) -> Findings:
    if not selection.cluster and (namespace := selection.job.workload.namespace):
        elsewhere = quoted(selection.namesakes[0].workload.namespace)
        fault = f"is in the namespace {elsewhere}, but the operator looks for it in the job's, {quoted(namespace)}"
        yield _about_cluster(selection.job, fault, "put both in one namespace")


@topic.rule(
    "selected-cluster-suspended",
    severity=WARNING,
    why="A job waits until the cluster that it names is ready, which a suspended cluster never is.",
    example=_cluster_and_job(bad="namespace: ml\nsuspend: true", good="namespace: ml"),
).check(Selection)
def _selected_cluster_suspended(selection: Selection) -> Findings:
    job, cluster = selection.job, selection.cluster
    if cluster and cluster.get("suspend") and not (cluster.workload.is_queued or job.workload.get("spec", "suspend")):
        yield _about_cluster(job, "is suspended, so the job cannot start", "resume the cluster")


@topic.rule(
    "selected-cluster-unreachable",
    why="The operator talks to a job's cluster through the port named `dashboard`, and sends a token only where "
    "`authOptions` set one up. It cannot run a job on a cluster without that port, or with token auth wired by hand.",
    example=_cluster_and_job(
        bad="namespace: ml\nenv:\n  RAY_AUTH_MODE: token\n  RAY_AUTH_TOKEN: {secret: ray, key: token}",
        good="namespace: ml\nauth: token",
    ),
).check(Selection)
def _selected_cluster_unreachable(selection: Selection) -> Findings:
    job, cluster = selection.job, selection.cluster
    if cluster and cluster.head and lacks_dashboard_port(cluster.head):
        hint = "add `{name: dashboard, containerPort: 8265}` to its head's ports"
        yield _about_cluster(job, "has no port named `dashboard`, so the job never starts", hint)
    if cluster and has_hand_wired_token(cluster):
        fault = "has token auth wired by hand, so it refuses the operator, which does not know the token"
        hint = "set up its token with `authOptions`, or submit from a batch Job"
        yield _about_cluster(job, fault, hint, "give the cluster `auth: token`, or use `renderAs: Job`")


def _about_cluster(job: Job, fault: str, hint: str, spec_hint: str | None = None) -> Finding:
    path = job.at("clusterSelector", CLUSTER_LABEL)
    return Finding(path, f"the cluster {quoted(job.selected_name)} {fault}", hint, spec_hint)
