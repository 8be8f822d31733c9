"""What each KubeRay version does with an edit of a running cluster, service or job."""

from raywright.document import KeyPath
from raywright.objects.kinds import GROUPS, HEAD
from raywright.objects.status import ENDED_STAGES, job_stage
from raywright.objects.views import Worker
from raywright.plan.cluster_edits import service_type, shrinkage, split_from_head
from raywright.plan.effects import AT_ONCE, ON_START, RERUN, Edit, Judge, Outcome, suspension
from raywright.releases.kuberay import Target

_KUEUE_REQUEUES = Outcome(
    "restarts-pods", "This no longer matches the quota that Kueue admitted, so Kueue stops it and queues it again."
)


def judge_cluster(edit: Edit) -> Judge:
    before, after = edit.before.cluster, edit.after.cluster
    assert before and after
    can_recreate = edit.target.at_least("1.6")
    recreates = can_recreate and after.get("upgradeStrategy", "type") == "Recreate"
    restart = "set `upgradeStrategy: Recreate`" if can_recreate else "delete and apply the cluster again"
    # Offline, an autoscaled group may have pods whatever its replicas say.
    populated = (group for group in before.workers if (group.size if edit.live else group.scale[1]))
    orphaned = {group.name for group in populated if not after.worker(group.name)}

    def judge(full_path: KeyPath) -> Outcome:
        path = full_path[1:]
        group, key = (path[1], path[2]) if path[0] == GROUPS and len(path) > 2 else (None, None)
        old, new = before.worker(group), after.worker(group)
        if path == ("suspend",):
            return suspension(edit, full_path)
        if _unmatches_quota(edit, path):
            return _KUEUE_REQUEUES
        if key == "replicas" and old and new and _autoscaler_keeps(old, new):
            return Outcome(
                "ignored",
                "The autoscaler owns the replicas of a running cluster, and apply keeps its number.",
                "Change the group's minimum or maximum instead.",
            )
        if path[0] == "headServiceAnnotations" or path[1:2] in (("headService",), ("serviceType",)):
            if path[1:] == ("serviceType",) and service_type(before) == service_type(after) and not recreates:
                return Outcome("ignored", "The head Service has this type either way, so nothing needs doing.")
            if not recreates:
                remedy = "Delete the head Service, and the operator makes it anew."
                return Outcome("ignored", "KubeRay never updates the head Service of a running cluster.", remedy)
        elif before.get("suspend") or after.get("suspend"):
            return ON_START
        if path[0] == GROUPS and len(path) == 2 and path[1] in orphaned and not recreates:
            return Outcome(
                "ignored",
                "KubeRay leaves the pods of a removed group running, and they can crash the autoscaler.",
                "Scale the group to 0 and apply, then remove it; or delete its pods yourself.",
            )
        if recreates and _is_hashed(path, edit.target):
            return Outcome("restarts-pods", "KubeRay replaces every pod, the head too; running work is lost.")
        if sentence := split_from_head(before, after, path):
            remedy = f"Once it is applied, delete all the cluster's pods, the head too; or {restart}."
            return Outcome("in-place" if _is_read_live(path) else "new-pods-only", sentence, remedy)
        if _is_read_live(path):
            return (old and new and shrinkage(old, new, key, is_live=edit.live is not None)) or AT_ONCE
        return Outcome(
            "new-pods-only",
            "Running pods keep their old settings; only pods made later get this.",
            f"To change them all now, delete the pods or {restart}.",
        )

    return judge


def _is_read_live(path: KeyPath) -> bool:
    if path[0] == GROUPS:
        return len(path) < 3 or path[2] not in ("template", "rayStartParams", "resources", "labels")
    if path[0] == "autoscalerOptions":
        return path[-1] in ("idleTimeoutSeconds", "upscalingMode")
    return path[0] in ("upgradeStrategy", "networkPolicy", "managedBy") or path[1:2] in (
        ("enableIngress",),
        ("ingressOptions",),
    )


def _autoscaler_keeps(old: Worker, new: Worker) -> bool:
    same_bounds = (old.min_replicas, old.max_replicas) == (new.min_replicas, new.max_replicas)
    return old.cluster.autoscaling and new.cluster.autoscaling and same_bounds


def _is_hashed(path: KeyPath, target: Target) -> bool:
    """Whether a field of the cluster spec is part of the hash by which the operator notices a change."""
    within = path[2:] if path[0] == GROUPS else path[1:] if path[0] == HEAD else ()
    if within[:1] in (("replicas",), ("scaleStrategy",)):
        return False
    if within[:1] in (("minReplicas",), ("maxReplicas",)):
        return not target.at_least("1.2")
    if within[:3] in (("template", "spec", "tolerations"), ("template", "spec", "schedulingGates")):
        return not target.at_least("1.5")
    return path[0] != "upgradeStrategy"


def judge_service(edit: Edit) -> Judge:
    target = edit.target
    old_groups, new_groups = (
        [w.name for w in c.workers] if c else [] for c in (edit.before.cluster, edit.after.cluster)
    )
    appended = set(new_groups[len(old_groups) :]) if new_groups[: len(old_groups)] == old_groups else set()
    cluster_paths = [path[2:] for path in edit.paths if path[:2] == ("spec", "rayClusterConfig") and path[2:]]
    hashed = {
        path
        for path in cluster_paths
        if _is_hashed(path, target) and not (path == ("suspend",) and target.at_least("1.5"))
    }
    rollout: Outcome | None = None
    if hashed and hashed <= {(GROUPS, name) for name in appended}:
        rollout = Outcome(
            "in-place", "The running cluster gets the added groups, and all its replicas are reset to this spec's."
        )
    elif hashed:
        rollout = _service_rollout(edit)
    carried = rollout if rollout and rollout.effect != "ignored" else None

    def judge(path: KeyPath) -> Outcome:
        key = path[1]
        if key == "suspend" or (path[1:] == ("rayClusterConfig", "suspend") and edit.before.is_queued):
            return suspension(edit, path)
        if edit.before.get("spec", "suspend") or edit.after.get("spec", "suspend"):
            return ON_START
        if key == "serveConfigV2":
            return Outcome(
                "in-place", "The new Serve config is sent to Ray, which updates the deployments that differ."
            )
        if key == "serveService":
            if rollout and rollout.effect == "new-cluster":
                return rollout
            remedy = "Delete the Serve Service, and the operator makes it anew."
            return Outcome("ignored", "KubeRay rewrites the Serve Service only when it switches clusters.", remedy)
        if str(key).endswith("UnhealthySecondThreshold"):
            return Outcome("ignored", "No KubeRay version reads this field.", "Remove it.")
        if key != "rayClusterConfig":
            return AT_ONCE
        if rollout and path[2:] in hashed:
            return rollout
        if path[2:] == ("suspend",) and target.within("1.5", "1.6"):
            return suspension(edit, path)
        return carried or Outcome(
            "ignored",
            f"KubeRay {target.version} does not copy this field to a service's running cluster.",
            "Edit the running RayCluster too, or change a pod annotation with it to roll out a new cluster.",
        )

    return judge


def _service_rollout(edit: Edit) -> Outcome:
    strategy = edit.after.get("spec", "upgradeStrategy", "type")
    incremental = strategy == "NewClusterWithIncrementalUpgrade"
    if strategy == "None" or (incremental and "RayServiceIncrementalUpgrade" not in edit.target.gates):
        return Outcome(
            "ignored",
            "With this upgrade strategy, KubeRay never replaces the running cluster.",
            "Set `upgradeStrategy: NewCluster`, or delete the service and apply it again.",
        )
    if incremental:
        return Outcome("new-cluster", "KubeRay starts a second cluster and moves capacity and traffic to it in steps.")
    return Outcome(
        "new-cluster",
        "KubeRay starts a second cluster and moves traffic once its applications run; there must be room for both.",
    )


_CLEAN_UP = ("shutdownAfterJobFinishes", "ttlSecondsAfterFinished", "deletionPolicy", "deletionStrategy")
_RUN_LIMITS = ("activeDeadlineSeconds", "preRunningDeadlineSeconds", "backoffLimit")


def judge_job(edit: Edit) -> Judge:
    if edit.live is None:
        stage = "Suspended" if edit.before.get("spec", "suspend") and not edit.before.is_queued else "Running"
    else:
        stage = job_stage(edit.live)
    finished = stage in ENDED_STAGES
    stops = edit.after.get("spec", "suspend") and not edit.before.is_queued
    requeued = any(_unmatches_quota(edit, path[2:]) for path in edit.paths if path[1:2] == ("rayClusterSpec",))
    unsubmitted = stage in ("Initializing", "Waiting") and edit.before.get("spec", "submissionMode") != "SidecarMode"

    def judge(path: KeyPath) -> Outcome:
        key = path[1]
        if key in _CLEAN_UP and stage != "ValidationFailed":
            return AT_ONCE
        if finished:
            return Outcome("ignored", "The job has ended, and KubeRay never runs it again.", RERUN)
        if key == "suspend":
            return suspension(edit, path)
        if key in _RUN_LIMITS or (key, stage) == ("jobId", "Waiting"):
            return AT_ONCE
        if stage in ("", "Suspended", "Suspending", "Retrying") or stops:
            return ON_START
        if requeued:
            return _KUEUE_REQUEUES
        if unsubmitted and key not in ("rayClusterSpec", "clusterSelector", "submissionMode", "jobId"):
            return Outcome("in-place", "Its cluster is still starting, so the job is submitted with this.")
        sentence = "The job has started, so KubeRay disregards this edit unless it retries or resumes the job."
        if edit.before.is_queued and "containers" in path:
            sentence += " Some Kueue versions stop it and queue it again."
        return Outcome("ignored", sentence, RERUN)

    return judge


def _unmatches_quota(edit: Edit, path: KeyPath) -> bool:
    """Whether a field of the cluster spec is one by which Kueue matches an admitted workload to its quota."""
    if not edit.before.is_queued or (edit.live is not None and edit.before.get("spec", "suspend")):
        return False
    if path[:1] == (GROUPS,) and path[2:] in ((), ("replicas",), ("numOfHosts",)):
        elastic = edit.after.get("metadata", "annotations", "kueue.x-k8s.io/elastic-job") == "true"
        return len(path) < 3 or not elastic
    return "containers" in path and "resources" in path
