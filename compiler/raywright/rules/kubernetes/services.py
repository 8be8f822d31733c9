"""Services: on their own, and as a Ray object's `headService` and `serveService`."""

from collections.abc import Iterable
from typing import Any

from raywright.document import KeyPath
from raywright.objects.views import Workload
from raywright.rules.kubernetes import syntax
from raywright.rules.kubernetes.pod_parts import OBJECTS, embedded_services
from raywright.rules.kubernetes.value_checks import all_of, distinct, each, fields, if_set, one_of
from raywright.rules.rule import Example, Finding, Findings


def _cluster_ip(address: str, path: KeyPath) -> Iterable[Finding]:
    return () if address == "None" else syntax.ip_address(address, path)


_LOAD_BALANCER_FIELDS = (
    "allocateLoadBalancerNodePorts",
    "healthCheckNodePort",
    "loadBalancerClass",
    "loadBalancerSourceRanges",
)
_service_type = if_set(one_of("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"))
_traffic_policy = if_set(one_of("Cluster", "Local"))
_values = fields(
    type=_service_type,
    sessionAffinity=if_set(one_of("ClientIP", "None")),
    externalTrafficPolicy=_traffic_policy,
    internalTrafficPolicy=_traffic_policy,
    ipFamilyPolicy=one_of("SingleStack", "PreferDualStack", "RequireDualStack"),
    ipFamilies=each(one_of("IPv4", "IPv6")),
    trafficDistribution=one_of("PreferClose", "PreferSameZone", "PreferSameNode"),
    clusterIP=if_set(_cluster_ip),
    clusterIPs=each(_cluster_ip),
    externalIPs=each(syntax.ip_address),
    ports=all_of(
        each(
            fields(
                name=if_set(syntax.dns_label),
                port=syntax.port_number,
                targetPort=if_set(syntax.port),
                nodePort=if_set(syntax.port_number),
                protocol=if_set(syntax.protocol),
                appProtocol=syntax.label_key,
            )
        ),
        distinct("name", "the port name"),
    ),
)
# The operator adds a selector, ports and perhaps a type, so only single values can be judged.
_embedded = fields(metadata=fields(name=if_set(syntax.service_name)), spec=_values)


def _parts_agree(spec: dict[str, Any], path: KeyPath) -> Findings:
    ports, kind, headless = spec.get("ports", ()), spec.get("type") or "ClusterIP", spec.get("clusterIP") == "None"
    if not ports and not headless and kind != "ExternalName":
        yield Finding((*path, "ports"), "the Service has no ports", "list at least one")
    if headless and kind in ("NodePort", "LoadBalancer"):
        yield Finding((*path, "clusterIP"), f"a {kind} Service cannot be headless", "remove `clusterIP`")
    if kind == "ExternalName" and not spec.get("externalName"):
        yield Finding((*path, "externalName"), "the Service has no `externalName`", "name the host")
    for key in _LOAD_BALANCER_FIELDS:
        if spec.get(key) not in (None, [], 0) and kind != "LoadBalancer":
            yield Finding((*path, key), f"`{key}` needs `type: LoadBalancer`", "set that, or remove it")
    if spec.get("externalTrafficPolicy") and kind == "ClusterIP" and not spec.get("externalIPs"):
        message = "`externalTrafficPolicy` needs a Service that is reached from outside"
        yield Finding((*path, "externalTrafficPolicy"), message, "set `type`, or remove it")
    for index, port in enumerate(ports):
        if len(ports) > 1 and not port.get("name"):
            yield Finding((*path, "ports", index, "name"), "one of several ports has no name", "name every port")
        if port.get("nodePort") and kind == "ClusterIP":
            place = (*path, "ports", index, "nodePort")
            yield Finding(place, "a ClusterIP Service has no node ports", "remove it, or set `type: NodePort`")


_whole = fields(spec=fields(_values, _parts_agree, selector=syntax.label_map))


@OBJECTS.rule(
    "service-field",
    why="""A Service is refused unless its type and ports are valid. Inside a Ray object it is stored unchecked, and
    the operator then fails to create it.""",
    example=Example("head", "serviceType: Loadbalancer", "serviceType: LoadBalancer"),
).check(Workload)
def _service_field(workload: Workload) -> Findings:
    if (workload.api_version, workload.kind) == ("v1", "Service"):
        yield from _whole(workload.data, ())
    for service, path in embedded_services(workload):
        yield from _embedded(service, path)
    if workload.cluster and (head := workload.cluster.head) and "serviceType" in head.data:
        yield from _service_type(head.data["serviceType"], head.at("serviceType"))
