"""Scheduled jobs: RayCronJob, and Kubernetes' own CronJob."""

from raywright.diagnostic import WARNING, quoted
from raywright.objects.views import Job, Workload
from raywright.rules.kuberay.cron_syntax import ScheduleError, ever_fires, time_zone_hint, time_zones
from raywright.rules.rule import Example, Finding, Findings, Topic

topic = Topic("KubeRay: schedules")

_GATE = {"RayCronJob": True}
_SCHEDULE = ("spec", "schedule")
_TIME_ZONE = ("spec", "timeZone")


def _refuser(workload: Workload) -> str | None:
    """Who checks this object's schedule, if it has one."""
    if workload.kind == "CronJob" and workload.api_version == "batch/v1":
        return "the API server"
    return "the operator" if workload.kind == "RayCronJob" and workload.is_ray else None


@topic.rule(
    "cron-schedule",
    why="A schedule is five cron fields, or a descriptor such as `@daily` or `@every 2h`. Seconds, weekday 7, `L` "
    "and `#` are refused, and so is a `CRON_TZ=` prefix except on KubeRay 1.6, which has no `timeZone`. A Ray job's "
    "schedule that matches no date is a warning.",
    example=Example("cron", bad="schedule: 0 2 * * 7", good="schedule: 0 2 * * sun", gates=_GATE),
).check(Workload, when=("*.schedule",))
def _cron_schedule(workload: Workload) -> Findings:
    refuser = _refuser(workload)
    if refuser is None or (schedule := workload.get(*_SCHEDULE)) is None:
        return
    try:
        if "TZ" in schedule and (not workload.is_ray or workload.target.at_least("1.7")):
            raise ScheduleError("names a time zone", "move the zone to `timeZone`")
        fires = ever_fires(schedule)
    except ScheduleError as error:
        message = f"the schedule {quoted(schedule)} {error.fault}, so {refuser} refuses it"
        yield Finding(_SCHEDULE, message, error.hint)
        return
    if not fires and workload.uses_ray:
        message = f"no date matches the schedule {quoted(schedule)}"
        yield Finding(_SCHEDULE, message, "correct the day or month; `suspend: true` pauses it", severity=WARNING)


@topic.rule(
    "cron-time-zone",
    why="`timeZone` must be a name from the tz database, in its exact letter case. An offset or an abbreviation "
    "such as `PST` is refused.",
    example=Example("cron", bad="timeZone: PST", good="timeZone: America/Los_Angeles", gates=_GATE),
).check(Workload, when=("*.timeZone",))
def _cron_time_zone(workload: Workload) -> Findings:
    refuser = _refuser(workload)
    if refuser is None or (zone := workload.get(*_TIME_ZONE)) is None:
        return
    if zone not in time_zones() and not (zone == "Local" and workload.is_ray):
        yield Finding(
            _TIME_ZONE, f"{quoted(zone)} is no known time zone, so {refuser} refuses it", time_zone_hint(zone)
        )


@topic.rule(
    "cron-fixed-job-id",
    severity=WARNING,
    since="1.6",
    why="Ray keeps a finished job under its id. On an existing cluster, every later run with that id finds the first "
    "run and reports its result instead of running.",
    example=Example(
        "cron",
        bad="jobTemplate:\n  clusterSelector: {ray.io/cluster: shared}\n  jobId: nightly",
        good="jobTemplate:\n  clusterSelector: {ray.io/cluster: shared}",
        gates=_GATE,
    ),
).check(Job, when=("jobId",))
def _cron_fixed_job_id(job: Job) -> Findings:
    if job.workload.kind == "RayCronJob" and job.selector and job.data["jobId"]:
        message = f"every run has the id {quoted(job.data['jobId'])} on one cluster, so only the first one runs"
        yield Finding(job.at("jobId"), message, "remove it; the operator then makes an id for each run")


@topic.rule(
    "cron-annotation-ignored",
    severity=WARNING,
    since="1.6",
    why="A RayCronJob passes none of its annotations to its jobs, so those that steer the operator do nothing there.",
    example=Example(
        "RayCronJob",
        bad='metadata:\n  annotations: {ray.io/ft-enabled: "true"}',
        good='spec:\n  jobTemplate:\n    rayClusterSpec:\n      gcsFaultToleranceOptions: {redisAddress: "redis:6379"}',
        gates=_GATE,
    ),
).check(Workload, when=("*.annotations",))
def _cron_annotation_ignored(workload: Workload) -> Findings:
    if workload.kind == "RayCronJob" and workload.is_ray:
        for name in workload.annotations:
            if name.startswith("ray.io/"):
                message = f"a RayCronJob does not pass {quoted(name)} on to its jobs, so it does nothing"
                yield Finding(("metadata", "annotations", name), message, "remove it, or use a field of `jobTemplate`")
