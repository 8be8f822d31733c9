"""Settings that need a feature gate of the operator."""

from collections.abc import Iterator

from raywright.document import KeyPath
from raywright.objects.views import Workload
from raywright.releases.kuberay import GATES
from raywright.rules.kuberay.service_spec import INCREMENTAL, INCREMENTAL_GATE
from raywright.rules.rule import Example, Finding, Findings, Topic, field

topic = Topic("KubeRay: clusters")

_DELETION_GATE = "RayJobDeletionPolicy"
_CLUSTER_GATES = {
    "networkPolicy": "RayClusterNetworkPolicy",
    "tlsOptions": "RayClusterMTLS",
    "historyServerOptions": "RayClusterHistoryServer",
}
_CONSEQUENCES = {
    "RayCronJob": "the object is stored and never runs",
    INCREMENTAL_GATE: "the operator accepts it and then never upgrades the cluster",
}


@topic.rule(
    "feature-gate-off",
    since="1.3",
    why="The CRDs accept fields whose feature gate is off; the operator then refuses the object or never acts on "
    "it. Raywright assumes the version's default gates unless `featureGates` or `--feature-gates` says otherwise. "
    "`tlsOptions` also needs cert-manager on the cluster, which cannot be checked offline.",
    example=Example(
        "job",
        bad="deletionStrategy:\n  onSuccess: {policy: DeleteCluster}\n  onFailure: {policy: DeleteCluster}",
        good="shutdownAfterJobFinishes: true",
        kuberay="1.5",
    ),
).check(Workload)
def _feature_gate_off(workload: Workload) -> Findings:
    for gate, path, setting in _gated_settings(workload):
        if gate not in workload.target.gates and workload.target.at_least(GATES[gate].since):
            consequence = _CONSEQUENCES.get(gate, "the operator refuses it")
            yield Finding(
                path,
                f"{setting} needs the feature gate `{gate}`, which is off, so {consequence}",
                f"turn it on in the operator, and say so with `featureGates: {{{gate}: true}}` in raywright.yaml "
                f"or `--feature-gates {gate}=true`",
            )


def _gated_settings(workload: Workload) -> Iterator[tuple[str, KeyPath, str]]:
    job, service, cluster = workload.job, workload.service, workload.cluster
    if workload.is_ray and workload.kind == "RayCronJob":
        yield "RayCronJob", ("kind",), "a RayCronJob"
    for key in ("deletionPolicy", "deletionStrategy"):
        if job and key in job.data:
            yield _DELETION_GATE, job.at(key), f"{field(key)}"
    if service and service.get("upgradeStrategy", "type") == INCREMENTAL:
        yield INCREMENTAL_GATE, service.at("upgradeStrategy", "type"), f"`{INCREMENTAL}`"
    if cluster is None:
        return
    for key, gate in _CLUSTER_GATES.items():
        if key in cluster.data:
            yield gate, cluster.at(key), f"{field(key)}"
    if cluster.get("gcsFaultToleranceOptions", "backend") == "rocksdb":
        yield "GCSFaultToleranceEmbeddedStorage", cluster.at("gcsFaultToleranceOptions", "backend"), "`rocksdb`"
    for worker in cluster.workers:
        if worker.data.get("suspend"):
            yield _DELETION_GATE, worker.at("suspend"), "`suspend` on a worker group"
