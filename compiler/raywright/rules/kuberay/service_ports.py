"""The Services that the operator makes from the head's ports."""

from typing import NamedTuple

from raywright.diagnostic import WARNING, quoted
from raywright.document import KeyPath, dig
from raywright.objects.views import Head, Service, Workload
from raywright.rules.kubernetes.pod_parts import embedded_services
from raywright.rules.rule import Example, Finding, Findings, Topic

topic = Topic("KubeRay: Services and ports")

_GCS_PORT = 6379
_REPLACES_DEFAULTS = "listing any port on the head drops the default ones"


class _Port(NamedTuple):
    """A port of the head Service. One that the operator adds has no `path`."""

    name: str
    number: int | None
    protocol: str = "TCP"
    path: KeyPath = ()


def _container_ports(head: Head) -> list[_Port]:
    """The Service's ports without those of `headService`. The operator makes them all TCP."""
    defaults = head.target.standard_head_ports
    if head.ray is None or not head.ray.data.get("ports") or not head.ray.intact("ports"):
        return [_Port(name, number) for name, number in defaults.items()]
    ports = {"metrics": _Port("metrics", defaults["metrics"])}
    for index, port in enumerate(head.ray.data["ports"]):
        name = port.get("name") or f"{port.get('containerPort')}-port"
        ports[name] = _Port(name, port.get("containerPort"), path=head.ray.at("ports", index))
    return list(ports.values())


def _service_ports(head: Head) -> list[_Port]:
    keys = ("headService", "spec", "ports")
    return _container_ports(head) + [
        _Port(port.get("name", ""), port.get("port"), port.get("protocol", "TCP"), head.at(*keys, index))
        for index, port in enumerate(head.get(*keys) or ())
    ]


def _lists_ports(head: Head) -> bool:
    return head.ray is not None and "ports" in head.ray.data


def _missing(head: Head, message: str, name: str, number: int) -> Finding:
    path = head.ray.at("ports") if head.ray else head.pod.path
    hint = f"add `{{name: {name}, containerPort: {number}}}`, or name the port that has this number"
    return Finding(path, f"{message}; {_REPLACES_DEFAULTS}", hint, f"add `{name}: {number}` to the head's `ports`")


def lacks_dashboard_port(head: Head) -> bool:
    return _lists_ports(head) and all(port.name != "dashboard" for port in _service_ports(head))


@topic.rule(
    "head-dashboard-port",
    why="The operator reaches a job's or service's cluster through the head Service's port named `dashboard`. That "
    f"Service is made from the Ray container's ports, and {_REPLACES_DEFAULTS}.",
    example=Example(
        "job-head-container",
        bad="ports: [{name: gcs-server, containerPort: 6379}]",
        good="ports: [{name: gcs-server, containerPort: 6379}, {name: dashboard, containerPort: 8265}]",
    ),
).check(Head, when=("*.ports",))
def _head_dashboard_port(head: Head) -> Findings:
    workload = head.workload
    if workload.kind != "RayCluster" and workload.own_cluster and lacks_dashboard_port(head):
        message = f"the head has no port named `dashboard`, so the {workload.kind} never starts"
        yield _missing(head, message, "dashboard", 8265)


@topic.rule(
    "head-serve-port",
    why="The Service for Serve takes the head's port named `serve` (from KubeRay 1.6 also `serve-*`), or that of "
    "`serveService`. Without one it is never created. A `serveService` with no such port is a warning.",
    example=Example(
        "service-head-container",
        bad="ports: [{name: dashboard, containerPort: 8265}]",
        good="ports: [{name: dashboard, containerPort: 8265}, {name: serve, containerPort: 8000}]",
    ),
).check(Head, when=("*.ports",))
def _head_serve_port(head: Head) -> Findings:
    workload, service = head.workload, head.workload.service
    annotated = workload.kind == "RayCluster" and workload.annotations.get("ray.io/enable-serve-service") == "true"
    if not (service or annotated) or not _lists_ports(head):
        return
    names = [port.name for port in _container_ports(head)]
    names += [port.get("name", "") for port in (service and service.get("serveService", "spec", "ports")) or ()]
    if "serve" in names or (head.target.at_least("1.6") and any(name.startswith("serve-") for name in names)):
        return
    finding = _missing(head, "the head has no port named `serve`, so Serve gets no Service", "serve", 8000)
    yield finding._replace(severity=WARNING) if service and "serveService" in service.data else finding


@topic.rule(
    "head-gcs-port",
    why="Workers join through port 6379 of the head Service. Unless that Service is headless, as it is by default "
    "from KubeRay 1.2, it forwards only the ports that the head lists.",
    example=Example(
        "head-container",
        bad="ports: [{name: dashboard, containerPort: 8265}]",
        good="ports: [{name: dashboard, containerPort: 8265}, {name: gcs, containerPort: 6379}]",
        kuberay="1.1",
    ),
).check(Head, when=("*.ports",))
def _head_gcs_port(head: Head) -> Findings:
    if not _lists_ports(head) or _is_headless(head) or "port" in head.start_params or not head.workload.own_cluster:
        return
    joins = any("address" not in worker.start_params for worker in head.cluster.workers)
    if joins and all(port.number != _GCS_PORT for port in _service_ports(head)):
        yield _missing(head, f"the head Service lacks port {_GCS_PORT}, so no worker can join", "gcs-server", _GCS_PORT)


def _is_headless(head: Head) -> bool:
    if "headService" in head.data:
        return bool(head.get("headService", "spec", "clusterIP") == "None")
    return head.target.at_least("1.2") and head.data.get("serviceType", "") in ("", "ClusterIP")


@topic.rule(
    "embedded-service-ignored",
    severity=WARNING,
    why="The operator replaces the selector and the namespace of `headService` and `serveService` with its own, "
    "and the ports of `serveService` with the head's port `serve`. From KubeRay 1.6 a port of the same name is kept.",
    example=Example(
        "service",
        bad="serveService:\n  spec: {type: LoadBalancer, selector: {ray.io/group: gpu}}",
        good="serveService:\n  spec: {type: LoadBalancer}",
    ),
).check(Workload, when=("*.headService", "*.serveService"))
def _embedded_service_ignored(workload: Workload) -> Findings:
    hint = "remove it, or write a Service of your own"
    for service, path in embedded_services(workload):
        if dig(service, "spec", "selector"):
            yield Finding((*path, "spec", "selector"), "the operator replaces this selector with its own", hint)
        namespace = dig(service, "metadata", "namespace")
        if namespace and workload.namespace and namespace != workload.namespace:
            message = f"the operator makes the Service in {quoted(workload.namespace)}, not in {quoted(namespace)}"
            yield Finding((*path, "metadata", "namespace"), message, hint)
    if workload.service and workload.cluster and workload.cluster.head:
        yield from _replaced_serve_ports(workload.service, workload.cluster.head)


def _replaced_serve_ports(service: Service, head: Head) -> Findings:
    keys = ("serveService", "spec", "ports")
    if not (written := service.get(*keys)):
        return
    heads = {port.name: port.number for port in _container_ports(head)}
    by_name = service.target.at_least("1.6")
    for index, port in enumerate(written if "serve" in heads else ()):
        if port.get("port") not in heads.values() and not (by_name and port.get("name") in heads):
            message = f"the Service gets the head's port `serve`, {heads['serve']}, in place of this one"
            hint = "name it `serve`" if by_name else "write a Service of your own, or use KubeRay 1.6"
            yield Finding(service.at(*keys, index), message, hint)


@topic.rule(
    "head-service-port-clash",
    why="The head Service gets the Ray container's ports (or the default ones), `metrics` on 8080 unless a port has "
    "that name, and on top those of `headService`. They are not merged: with a repeated name or number, or a port "
    "without a name, Kubernetes refuses the Service and the operator creates no pod.",
    example=Example(
        "head",
        bad="headService:\n  spec:\n    ports: [{name: dashboard, port: 8265}]",
        good="headService:\n  spec:\n    ports: [{name: http, port: 80, targetPort: 8265}]",
    ),
).check(Head, when=("*.ports",))
def _head_service_port_clash(head: Head) -> Findings:
    if not (_lists_ports(head) or "headService" in head.data) or not head.workload.own_cluster:
        return
    if not head.intact("headService") or (head.ray and not head.ray.intact("ports")):
        return
    # Names repeated within `headService` are the fault of that list alone.
    names = {port.name for port in _container_ports(head)}
    numbers: dict[tuple[int | None, str], _Port] = {}
    for port in _service_ports(head):
        earlier = numbers.setdefault((port.number, port.protocol), port)
        if not port.name:
            fault, hint = "this port has no name, and the head Service has several", "name it"
        elif port.name in names and "headService" in port.path:
            fault, hint = f"the head Service already gets a port named {quoted(port.name)}", "remove or rename this one"
        elif earlier is not port:
            fault = f"the head Service already gets port {port.number}, as {quoted(earlier.name)}"
            is_metrics = earlier.name == "metrics" and not earlier.path and "headService" not in port.path
            hint = "name this port `metrics`, or use another number" if is_metrics else "remove this one"
        else:
            continue
        yield Finding(port.path, f"{fault}, so Kubernetes refuses it and the cluster never starts", hint)
