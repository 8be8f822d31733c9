"""Variables, mounts, containers and labels that the operator adds to pods itself."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from raywright.diagnostic import ERROR, WARNING, Severity, quoted
from raywright.document import KeyPath
from raywright.objects.kinds import CLUSTER_LABEL, COLLECTOR
from raywright.objects.views import Cluster, Group, Head, Workload
from raywright.rules.rule import Example, Finding, Findings, Topic

topic = Topic("KubeRay: what the operator adds to pods")

_TLS_VARIABLES = ("RAY_USE_TLS", "RAY_TLS_SERVER_CERT", "RAY_TLS_SERVER_KEY", "RAY_TLS_CA_CERT")
_COLLECTOR_VARIABLES = (
    "POD_IP",
    "FQ_RAY_IP",
    "RAY_CLUSTER_NAME",
    "RAY_CLUSTER_NAMESPACE",
    "RAY_ROLE",
    "OWNER_KIND",
    "OWNER_NAME",
    "EVENTS_PORT",
)


class _Claim(NamedTuple):
    """What a feature sets up in the container, or container-like options, at `path`."""

    path: KeyPath
    data: dict[str, Any]
    feature: str
    variables: tuple[str, ...]
    volume: str | None = None
    mount_path: str | None = None


def _uses_rocksdb(cluster: Cluster) -> bool:
    return bool(cluster.get("gcsFaultToleranceOptions", "backend") == "rocksdb")


def _claims(cluster: Cluster) -> Iterator[_Claim]:
    autoscaler = cluster.at("autoscalerOptions"), cluster.data.get("autoscalerOptions", {})
    if autoscaler[1]:
        yield _Claim(*autoscaler, "the autoscaler", ("KUBERAY_GEN_AUTOSCALER_START_CMD",))
    if cluster.get("tlsOptions", "enabled"):
        for path, data in (autoscaler, *((group.ray.path, group.ray.data) for group in cluster.groups if group.ray)):
            yield _Claim(path, data, "`tlsOptions`", _TLS_VARIABLES, "ray-tls", "/etc/ray/tls")
    if (head := cluster.head_container) and _uses_rocksdb(cluster):
        variables = ("RAY_gcs_storage", "RAY_gcs_storage_path")
        yield _Claim(head.path, head.data, "the `rocksdb` backend", variables, "gcs-storage", "/data/gcs")
    if collector := cluster.get(*COLLECTOR):
        yield _Claim(cluster.at(*COLLECTOR), collector, "the history collector", _COLLECTOR_VARIABLES)


@topic.rule(
    "reserved-env",
    since="1.7",
    why="The operator sets some variables for TLS, the `rocksdb` backend, the autoscaler and the history collector. "
    "It refuses a cluster that sets them too.",
    example=Example(
        "cluster",
        bad="""
        enableInTreeAutoscaling: true
        autoscalerOptions:
          env: [{name: KUBERAY_GEN_AUTOSCALER_START_CMD, value: ray kuberay-autoscaler}]
        """,
        good="enableInTreeAutoscaling: true",
    ),
).check(Cluster, when=("*.env",))
def _reserved_env(cluster: Cluster) -> Findings:
    for claim in _claims(cluster):
        for index, entry in enumerate(claim.data.get("env", ())):
            if entry.get("name") in claim.variables:
                message = f"the operator sets `{entry['name']}` for {claim.feature}, and refuses it here"
                yield Finding((*claim.path, "env", index), message, "remove the variable")


@topic.rule(
    "reserved-mount",
    since="1.7",
    why="With TLS the operator mounts `ray-tls` at `/etc/ray/tls`, and with the `rocksdb` backend `gcs-storage` at "
    "`/data/gcs`. It refuses a cluster that uses those names or paths.",
    example=Example(
        "cluster",
        bad="""
        gcsFaultToleranceOptions: {backend: rocksdb}
        headGroupSpec:
          template: {spec: {volumes: [{name: gcs-storage, emptyDir: {}}]}}
        """,
        good="gcsFaultToleranceOptions: {backend: rocksdb}",
        gates={"GCSFaultToleranceEmbeddedStorage": True},
    ),
).check(Cluster, when=("*.volumeMounts", "*.volumes"))
def _reserved_mount(cluster: Cluster) -> Findings:
    hint = "remove it, or choose another"
    reported = set()
    for claim in _claims(cluster):
        for index, mount in enumerate(claim.data.get("volumeMounts", ()) if claim.volume else ()):
            for key, reserved in (("name", claim.volume), ("mountPath", claim.mount_path)):
                if mount.get(key) == reserved:
                    message = f"the operator uses `{reserved}` for {claim.feature}, and refuses it here"
                    yield Finding((*claim.path, "volumeMounts", index, key), message, hint)
                    reported.add(reserved)
                    break
    if cluster.head and _uses_rocksdb(cluster) and "gcs-storage" not in reported:
        for index, volume in enumerate(cluster.head.pod.data.get("volumes", ())):
            if volume.get("name") == "gcs-storage":
                message = "the operator uses `gcs-storage` for the `rocksdb` backend, and refuses it here"
                yield Finding(cluster.head.pod.at("volumes", index, "name"), message, hint)


@topic.rule(
    "reserved-container-name",
    why="The operator adds the containers `autoscaler`, `ray-job-submitter`, `ray-history-collector` and, to "
    "workers, `wait-gcs-ready`. A pod with two containers of one name is refused. The last is a warning, as the "
    "operator can be told not to add it.",
    example=Example(
        "worker-pod",
        bad='initContainers: [{name: wait-gcs-ready, image: "busybox:1.36"}]',
        good='initContainers: [{name: fetch-data, image: "busybox:1.36"}]',
    ),
).check(Group)
def _reserved_container_name(group: Group) -> Findings:
    for container in (*group.pod.containers, *group.pod.init_containers):
        if severity := _clash_with_added_container(group, container.name):
            message = f"the operator adds its own container `{container.name}`, so {group.title} gets no pod"
            yield Finding(container.at("name"), message, "rename this container", severity=severity)


def _clash_with_added_container(group: Group, name: str) -> Severity | None:
    if name == "ray-history-collector":
        return ERROR if group.cluster.get(*COLLECTOR) is not None else None
    if group.role == "worker":
        return WARNING if name == "wait-gcs-ready" else None
    job = group.workload.job
    has_sidecar = job is not None and job.mode == "SidecarMode"
    clashes = (name == "autoscaler" and group.cluster.autoscaling) or (name == "ray-job-submitter" and has_sidecar)
    return ERROR if clashes else None


@topic.rule(
    "reserved-label",
    severity=WARNING,
    why="The operator puts its own values in the pod labels `ray.io/cluster`, `ray.io/node-type` and `ray.io/group`, "
    "so whatever selects on yours matches nothing.",
    example=Example(
        "worker",
        bad="template: {metadata: {labels: {ray.io/group: spot}}}",
        good="template: {metadata: {labels: {example.com/pool: spot}}}",
    ),
).check(Group, when=("*.labels",))
def _reserved_label(group: Group) -> Findings:
    workload = group.workload
    for path, name, value in _pod_labels(group):
        actual = {
            CLUSTER_LABEL: workload.name if workload.kind == "RayCluster" else None,
            "ray.io/node-type": group.role,
            "ray.io/group": group.name or "headgroup",
        }
        if actual.get(name, value) != value:
            message = f"the operator replaces {quoted(value)} in the pod label `{name}` with its own value"
            yield Finding(path, message, "remove the label, or use a key of your own")


@topic.rule(
    "head-label-override",
    severity=WARNING,
    why="Head Services select the head pod by `app.kubernetes.io/created-by` and `ray.io/identifier`, and a "
    "RayService's stable one also by `app.kubernetes.io/name`. With other values they match no pod. KubeRay 1.1 also "
    "loses the head Service of a cluster with another `app.kubernetes.io/name`. It is an error where the operator "
    "itself then cannot reach a job's or service's head.",
    example=Example(
        "service",
        bad="""
        rayClusterConfig:
          headGroupSpec: {template: {metadata: {labels: {app.kubernetes.io/name: api}}}}
        """,
        good="""
        rayClusterConfig:
          headGroupSpec: {template: {metadata: {labels: {app.kubernetes.io/component: api}}}}
        """,
    ),
).check(Head, when=("*.labels",))
def _head_label_override(head: Head) -> Findings:
    for path, name, value in _pod_labels(head):
        if outcome := _override_outcome(head.workload, name, value):
            consequence, blocks_operator = outcome
            message = f"with {quoted(value)} in the head's label `{name}`, {consequence}"
            hint = "use another key, such as `app.kubernetes.io/component`"
            yield Finding(path, message, hint, severity=ERROR if blocks_operator else WARNING)


def _override_outcome(workload: Workload, name: str, value: str) -> tuple[str, bool] | None:
    """What this label on the head does, and whether that keeps the operator from running the workload."""
    if workload.own_cluster is None:
        return None
    selected = {"ray.io/identifier": f"{workload.name}-head", "app.kubernetes.io/created-by": "kuberay-operator"}
    if selected.get(name, value) != value:
        return "the head Service matches no pod", workload.kind != "RayCluster"
    if name != "app.kubernetes.io/name" or value == "kuberay":
        return None
    if not workload.target.at_least("1.2"):
        return "KubeRay 1.1 cannot find the head Service, and the cluster never counts as ready", bool(workload.job)
    return (f"the Service {quoted(workload.name + '-head-svc')} matches no pod", False) if workload.service else None


def _pod_labels(group: Group) -> Iterator[tuple[KeyPath, str, str]]:
    """A group's own `labels` become pod labels too."""
    for name, value in group.pod.metadata.get("labels", {}).items():
        yield (*group.pod.metadata_path, "labels", name), name, value
    for name, value in group.data.get("labels", {}).items():
        yield group.at("labels", name), name, value
