"""A RayService's own settings."""

from raywright.diagnostic import WARNING, listing, quoted, suggest
from raywright.objects.views import Head, Service
from raywright.rules.kuberay.common import parse_go_duration, parse_go_integer, refused_from
from raywright.rules.rule import Example, Finding, Findings, Topic

topic = Topic("KubeRay: RayService")

INCREMENTAL = "NewClusterWithIncrementalUpgrade"
INCREMENTAL_GATE = "RayServiceIncrementalUpgrade"

_OPTIONS = ("upgradeStrategy", "clusterUpgradeOptions")
_TIMEOUT = "ray.io/initializing-timeout"


def _is_incremental(service: Service) -> bool:
    return service.get("upgradeStrategy", "type") == INCREMENTAL and INCREMENTAL_GATE in service.target.gates


@topic.rule(
    "head-service-name",
    why="A RayService runs two clusters during an upgrade, and they cannot share a head Service. The operator "
    "refuses a fixed name from KubeRay 1.3. Before that it is a warning, as it is in a RayCronJob, whose runs can "
    "overlap.",
    example=Example(
        "service",
        bad="rayClusterConfig:\n  headGroupSpec: {headService: {metadata: {name: api-head}}}",
        good="serveService: {metadata: {name: api}}",
    ),
).check(Head, when=("headService",))
def _head_service_name(head: Head) -> Findings:
    keys = ("headService", "metadata", "name")
    if not (name := head.get(*keys)):
        return
    workload, fault = head.workload, f"the head Service has the fixed name {quoted(name)}"
    if workload.service:
        hint = f"remove the name; {quoted(workload.name + '-head-svc')} always leads to the active head"
        yield refused_from("1.3", head, head.at(*keys), fault, earlier="an upgrade's two clusters share it", hint=hint)
    elif workload.kind == "RayCronJob":
        message = f"{fault}, so a run is sent to the cluster of an earlier one that is still up"
        yield Finding(head.at(*keys), message, "remove the name", severity=WARNING)


@topic.rule(
    "service-upgrade-type",
    since="1.3",
    why="The CRD takes any text as the upgrade type, and the operator refuses one that it does not know. With the "
    "incremental gate on, KubeRay 1.5 and 1.6 crash on an `upgradeStrategy` with no type.",
    example=Example("service", bad="upgradeStrategy: {type: Recreate}", good="upgradeStrategy: {type: NewCluster}"),
).check(Service, when=("upgradeStrategy",))
def _service_upgrade_type(service: Service) -> Findings:
    target, path = service.target, service.at("upgradeStrategy", "type")
    known = ["NewCluster", "None", *([INCREMENTAL] if target.at_least("1.5") else [])]
    written = service.get("upgradeStrategy", "type")
    if written is None:
        if INCREMENTAL_GATE in target.gates and not target.at_least("1.7"):
            message = f"KubeRay {target.version} crashes on an `upgradeStrategy` without a `type`"
            yield Finding(path, message, f"set it to {listing(known)}")
    elif written not in known:
        message = f"KubeRay {target.version} refuses the upgrade type {quoted(written)}"
        yield Finding(path, message, suggest(written, known, f"use {listing(known)}"))


@topic.rule(
    "incremental-upgrade",
    since="1.5",
    why="An incremental upgrade needs the autoscaler, a gateway class, an interval above zero and percentages from 0 "
    "to 100; from KubeRay 1.7 the step may not exceed the surge. The operator refuses anything else. A percentage of "
    "0 is accepted and never finishes, which is a warning.",
    example=Example(
        "service",
        bad=f"""
        upgradeStrategy:
          type: {INCREMENTAL}
          clusterUpgradeOptions: {{gatewayClassName: istio, stepSizePercent: 10, intervalSeconds: 30}}
        """,
        good=f"""
        rayClusterConfig: {{enableInTreeAutoscaling: true}}
        upgradeStrategy:
          type: {INCREMENTAL}
          clusterUpgradeOptions: {{gatewayClassName: istio, stepSizePercent: 10, intervalSeconds: 30}}
        """,
    ),
).check(Service, when=("upgradeStrategy",))
def _incremental_upgrade(service: Service) -> Findings:
    if not _is_incremental(service):
        return
    cluster = service.cluster
    if cluster and not cluster.autoscaling and cluster.intact("enableInTreeAutoscaling"):
        turned_off = "enableInTreeAutoscaling" in cluster.data
        yield Finding(
            cluster.at("enableInTreeAutoscaling") if turned_off else service.at("upgradeStrategy", "type"),
            "the operator refuses an incremental upgrade without autoscaling",
            "set `enableInTreeAutoscaling: true` in `rayClusterConfig`",
            "give a group `replicas: {min, max}`, or set `autoscaler: true`",
        )
    if service.get(*_OPTIONS) is None:
        message = "the operator refuses an incremental upgrade without `clusterUpgradeOptions`"
        yield Finding(
            service.at(*_OPTIONS), message, "add `gatewayClassName`, `stepSizePercent` and `intervalSeconds` there"
        )
    else:
        yield from _option_faults(service)


def _option_faults(service: Service) -> Findings:
    def refused(key: str, fault: str, hint: str) -> Finding:
        return Finding(service.at(*_OPTIONS, key), f"`{key}` is {fault}, which the operator refuses", hint)

    options = service.get(*_OPTIONS)
    if options.get("gatewayClassName") == "":
        yield refused("gatewayClassName", "empty", "name a GatewayClass of the cluster")
    if (interval := options.get("intervalSeconds", 1)) <= 0:
        yield refused("intervalSeconds", interval, "use 1 or more")
    surge, step = options.get("maxSurgePercent", 100), options.get("stepSizePercent")
    if step is not None and 0 <= surge < step <= 100 and service.target.at_least("1.7"):
        yield refused("stepSizePercent", f"{step}, above `maxSurgePercent` ({surge})", "lower it, or raise the surge")
        return
    for key, percent in (("maxSurgePercent", surge), ("stepSizePercent", step)):
        if percent == 0:
            message = f"`{key}` is 0, so an upgrade never finishes"
            yield Finding(service.at(*_OPTIONS, key), message, "use 1 to 100", severity=WARNING)
        elif percent is not None and not 0 < percent <= 100:
            yield refused(key, percent, "use 1 to 100")


@topic.rule(
    "service-init-timeout",
    since="1.5",
    why=f"The annotation `{_TIMEOUT}` must be a Go duration, which has no unit for days, or a number of seconds, and "
    "above zero. The operator refuses anything else.",
    example=Example(
        "RayService",
        bad=f"metadata:\n  annotations: {{{_TIMEOUT}: 1d}}",
        good=f"metadata:\n  annotations: {{{_TIMEOUT}: 24h}}",
    ),
).check(Service)
def _service_init_timeout(service: Service) -> Findings:
    text = service.workload.annotations.get(_TIMEOUT)
    if text and (parse_go_duration(text) or parse_go_integer(text) or 0) <= 0:
        message = f"the timeout {quoted(text)} is not a duration above zero, so the operator refuses the service"
        yield Finding(("metadata", "annotations", _TIMEOUT), message, 'write it like `90s`, `1h30m` or "600"')


@topic.rule(
    "service-no-endpoint",
    severity=WARNING,
    why="With the head taken out of the Serve Service, only workers receive requests. A service that can have no "
    "worker never becomes ready.",
    example=Example(
        "service",
        bad="excludeHeadPodFromServeSvc: true\nrayClusterConfig: {workerGroupSpecs: null}",
        good="excludeHeadPodFromServeSvc: false\nrayClusterConfig: {workerGroupSpecs: null}",
    ),
).check(Service, when=("excludeHeadPodFromServeSvc",))
def _service_no_endpoint(service: Service) -> Findings:
    cluster = service.cluster
    if not service.data["excludeHeadPodFromServeSvc"] or cluster is None or not cluster.intact("workerGroupSpecs"):
        return
    if not any(
        w.max_replicas > 0 and (cluster.autoscaling or max(w.replicas, w.min_replicas) > 0) for w in cluster.workers
    ):
        message = "the head is kept out of the Serve Service and there is no worker, so nothing receives requests"
        yield Finding(service.at("excludeHeadPodFromServeSvc"), message, "add workers, or remove it")


@topic.rule(
    "service-setting-ignored",
    severity=WARNING,
    why="The two unhealthy thresholds do nothing in any supported version. `clusterUpgradeOptions` is read only for "
    "an incremental upgrade, which in turn ignores `serveService`. Up to KubeRay 1.5 the head's `serve` port "
    "replaces the ports of `serveService`.",
    example=Example(
        "service",
        bad="serviceUnhealthySecondThreshold: 900",
        good="upgradeStrategy: {type: NewCluster}",
    ),
).check(Service)
def _service_setting_ignored(service: Service) -> Findings:
    for key in ("serviceUnhealthySecondThreshold", "deploymentUnhealthySecondThreshold"):
        if key in service.data:
            yield Finding(service.at(key), f"`{key}` is deprecated and does nothing", "remove it")
    if service.get(*_OPTIONS) and service.get("upgradeStrategy", "type") in (None, "NewCluster", "None"):
        message = "`clusterUpgradeOptions` does nothing unless the upgrade is incremental"
        yield Finding(service.at(*_OPTIONS), message, f"set `type: {INCREMENTAL}`, or remove it")
    if "serveService" in service.data and _is_incremental(service):
        message = "`serveService` does nothing with an incremental upgrade, where a Gateway takes the traffic"
        yield Finding(service.at("serveService"), message, "remove it")
    elif "serveService" in service.data and not service.target.at_least("1.6"):
        yield from _replaced_ports(service)


def _replaced_ports(service: Service) -> Findings:
    head = service.cluster.head_container if service.cluster else None
    listed = {port.get("name"): port.get("containerPort") for port in (head.data.get("ports", ()) if head else ())}
    serve_port = (listed or service.target.standard_head_ports).get("serve")
    for index, port in enumerate(service.get("serveService", "spec", "ports") or ()):
        if serve_port and (port.get("port") != serve_port or "nodePort" in port):
            yield Finding(
                service.at("serveService", "spec", "ports", index),
                f"KubeRay {service.target.version} replaces this port with the head's `serve` port, {serve_port}",
                "remove it, or add a Service of your own",
            )
