"""A cluster's groups and its own settings."""

from raywright.diagnostic import WARNING, listing, quoted
from raywright.objects.views import Cluster, Group, Worker, Workload
from raywright.rules.kuberay.common import refused_from
from raywright.rules.kubernetes.syntax import label_map
from raywright.rules.kueue import MULTIKUEUE
from raywright.rules.rule import Example, Finding, Findings, Topic, field

topic = Topic("KubeRay: clusters")

_RESOURCE_PARAMS = ("num-cpus", "num-gpus", "memory", "resources")
_MANAGERS = ("ray.io/kuberay-operator", MULTIKUEUE)


@topic.rule(
    "group-no-container",
    why="The operator runs Ray in a group's first container. It refuses a group that has none, and before KubeRay "
    "1.3 crashes on it.",
    example=Example(
        "cluster",
        bad="""
        workerGroupSpecs:
          - groupName: gpu
            template: {spec: {containers: []}}
        """,
        good="""
        workerGroupSpecs:
          - groupName: gpu
            template: {spec: {containers: [{name: ray-worker, image: "rayproject/ray:2.56.0"}]}}
        """,
    ),
).check(Group)
def _group_no_container(group: Group) -> Findings:
    if group.ray is None and group.intact("template"):
        message = f"{group.title} has no container, so the operator cannot make its pod"
        yield Finding(group.pod.at("containers"), message, "add a container with a Ray image")


@topic.rule(
    "no-cluster",
    why="The CRDs accept a job that neither has a cluster nor names one and, before KubeRay 1.4, a service "
    "without a cluster. Nothing can run.",
    example=Example(
        "file",
        bad="""
        apiVersion: ray.io/v1
        kind: RayJob
        metadata: {name: train}
        spec:
          entrypoint: python train.py
        """,
        good="""
        apiVersion: ray.io/v1
        kind: RayJob
        metadata: {name: train}
        spec:
          entrypoint: python train.py
          clusterSelector: {ray.io/cluster: shared}
        """,
    ),
).check(Workload)
def _no_cluster(workload: Workload) -> Findings:
    job, service = workload.job, workload.service
    if job and not job.cluster and not job.selector and job.intact("clusterSelector"):
        message = "the job has neither `rayClusterSpec` nor `clusterSelector`, which the operator refuses"
        hint = "describe its cluster in `rayClusterSpec`, or name one with `clusterSelector: {ray.io/cluster: NAME}`"
        yield Finding(job.at("rayClusterSpec"), message, hint)
    elif service and not service.cluster:
        message = "the service has no `rayClusterConfig`, so it has no cluster to run on"
        yield Finding(service.at("rayClusterConfig"), message, "describe its cluster there")


@topic.rule(
    "replica-bounds",
    why="From KubeRay 1.6 the operator refuses a negative bound and a minimum above the maximum. Earlier versions "
    "run the group at its maximum, which is a warning.",
    example=Example("worker", bad="minReplicas: 3\nmaxReplicas: 1", good="minReplicas: 1\nmaxReplicas: 1"),
).check(Worker)
def _replica_bounds(worker: Worker) -> Findings:
    low, high = worker.min_replicas, worker.max_replicas
    for key, bound in (("minReplicas", low), ("maxReplicas", high)):
        if bound < 0:
            fault, earlier = f"{field(key)} is {bound}", "a group cannot have fewer pods than none"
            yield refused_from("1.6", worker, worker.at(key), fault, earlier=earlier, hint="use 0 or more")
    if low > high >= 0:
        fault = f"{field('minReplicas')} ({low}) is above {field('maxReplicas')} ({high})"
        hint = "lower the minimum or raise the maximum"
        yield refused_from(
            "1.6", worker, worker.at("minReplicas"), fault, earlier=f"the group runs at {high}", hint=hint
        )


@topic.rule(
    "replicas-clamped",
    severity=WARNING,
    why="The operator moves `replicas` into the range from `minReplicas` to `maxReplicas` without a word, so the "
    "group has another size than the one written. Under the autoscaler a start below the minimum is not reported.",
    example=Example(
        "worker",
        bad="replicas: 8\nminReplicas: 4\nmaxReplicas: 4",
        good="replicas: 8\nminReplicas: 8\nmaxReplicas: 8",
    ),
).check(Worker, when=("replicas",))
def _replicas_clamped(worker: Worker) -> Findings:
    replicas, low, high = worker.replicas, worker.min_replicas, worker.max_replicas
    if not 0 <= low <= high:
        return
    if replicas > high:
        bound = f"above {field('maxReplicas')}, so the group gets {high}"
    elif replicas < (0 if worker.cluster.autoscaling else low):
        bound = f"below {field('minReplicas')}, so the group gets {low}"
    else:
        return
    yield Finding(worker.at("replicas"), f"{replicas} replicas is {bound}", "change the number or the bound")


@topic.rule(
    "group-resources-conflict",
    since="1.5",
    why="A group's `resources` map replaces the start parameters `num-cpus`, `num-gpus`, `memory` and `resources`. "
    "The operator refuses a group that has both, even for different resources.",
    example=Example(
        "head",
        bad='resources: {memory: 4Gi}\nrayStartParams: {num-cpus: "0"}',
        good='resources: {memory: 4Gi, cpu: "0"}',
    ),
).check(Group, when=("resources",))
def _group_resources_conflict(group: Group) -> Findings:
    params = [key for key in _RESOURCE_PARAMS if group.start_params.get(key)]
    if params and group.data["resources"]:
        yield Finding(
            group.at("resources"),
            f"{group.title} has `resources` beside {listing(params, 'and')} in `rayStartParams`, "
            "which the operator refuses",
            "move all of them to one of the two places",
            "use `rayResources` and `rayStartParams`, or remove those parameters with `null` in the patch",
        )


@topic.rule(
    "group-label-syntax",
    since="1.5",
    why="A group's `labels` become pod labels as well as Ray's node labels, so the operator refuses a key or value "
    "that Kubernetes would.",
    example=Example("worker", bad="labels: {accelerator: NVIDIA L4}", good="labels: {accelerator: nvidia-l4}"),
).check(Group, when=("labels",))
def _group_label_syntax(group: Group) -> Findings:
    return label_map(group.data["labels"], group.at("labels"))


@topic.rule(
    "start-params-labels",
    since="1.5",
    why="From KubeRay 1.5 Ray's node labels come from the group's `labels`, and the start parameter is refused.",
    example=Example("worker", bad="rayStartParams: {labels: tier=spot}", good="labels: {tier: spot}"),
).check(Group, when=("*.labels",))
def _start_params_labels(group: Group) -> Findings:
    if "labels" in group.start_params:
        yield Finding(
            group.at("rayStartParams", "labels"),
            "the operator refuses the start parameter `labels`",
            "write them as a map under the group's own `labels`",
            "set the group's own labels with `patch`, in `headGroupSpec` or its entry of `workerGroupSpecs`",
        )


@topic.rule(
    "cluster-upgrade-owned",
    since="1.6",
    why="Only a RayCluster that stands alone may have an `upgradeStrategy`. Inside a job or service it passes the "
    "parent's checks, the cluster made from it is refused, and the parent waits for ever.",
    example=Example(
        "service",
        bad="rayClusterConfig:\n  upgradeStrategy: {type: Recreate}",
        good="upgradeStrategy: {type: NewCluster}",
    ),
).check(Cluster, when=("upgradeStrategy",))
def _cluster_upgrade_owned(cluster: Cluster) -> Findings:
    workload = cluster.workload
    owner = workload.labels.get("ray.io/originated-from-crd") if workload.kind == "RayCluster" else workload.kind
    if (
        cluster.get("upgradeStrategy", "type")
        and workload.own_cluster
        and owner in ("RayJob", "RayService", "RayCronJob")
    ):
        message = f"the operator refuses `upgradeStrategy` on the cluster of a {owner}, so it never starts"
        hint = "remove it; a RayService has its own `spec.upgradeStrategy`" if workload.service else "remove it"
        yield Finding(cluster.at("upgradeStrategy"), message, hint)


@topic.rule(
    "managed-by-value",
    since="1.3",
    why="The API server accepts only two controllers in `managedBy`: KubeRay's operator and MultiKueue.",
    example=Example("cluster", bad="managedBy: argocd", good="managedBy: ray.io/kuberay-operator"),
).check(Workload, when=("*.managedBy",))
def _managed_by_value(workload: Workload) -> Findings:
    for view in (workload.job, workload.service, workload.cluster):
        if view and (manager := view.data.get("managedBy", _MANAGERS[0])) not in _MANAGERS:
            message = f"the API server refuses {quoted(manager)} in `managedBy`"
            yield Finding(view.at("managedBy"), message, f"remove it, or use {listing(_MANAGERS)}")


@topic.rule(
    "cluster-setting-ignored",
    severity=WARNING,
    why="Some fields only refine a feature that another field turns on, and do nothing without it.",
    example=Example(
        "cluster",
        bad="authOptions: {secretName: ray-token}",
        good="authOptions: {mode: token, secretName: ray-token}",
    ),
).check(Cluster, when=("*.authOptions", "*.ingressOptions"))
def _cluster_setting_ignored(cluster: Cluster) -> Findings:
    if not cluster.token_auth and cluster.get("authOptions", "secretName") and cluster.intact("authOptions"):
        message = "`secretName` does nothing without `mode: token`, so the operator sets up no auth"
        yield Finding(cluster.at("authOptions", "secretName"), message, "set `mode: token`, or remove it")
    head = cluster.head
    if head and "ingressOptions" in head.data and not head.data.get("enableIngress") and head.intact("enableIngress"):
        message = "`ingressOptions` does nothing without `enableIngress`"
        yield Finding(head.at("ingressOptions"), message, "set `enableIngress: true`, or remove it")
