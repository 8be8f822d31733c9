"""Where pods, containers and Services are described in a manifest, and how a rule reaches them all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeAlias

from raywright.document import KeyPath
from raywright.objects.kinds import COLLECTOR
from raywright.objects.views import Pod, Workload
from raywright.rules.kubernetes.value_checks import Check
from raywright.rules.rule import Example, Finding, Found, Rule, Topic, shared_pass

Part: TypeAlias = tuple[dict[str, Any], KeyPath]

PODS = Topic("Pods and containers")
OBJECTS = Topic("Kubernetes objects")


# The rules of one pod run in a row.
@lru_cache(maxsize=1)
def containers_of(pod: Pod) -> list[Part]:
    """With a head's come the options that the operator builds its own containers from."""
    parts = [(container.data, container.path) for container in (*pod.containers, *pod.init_containers)]
    if pod.group and pod.role == "head":
        cluster = pod.group.cluster
        if cluster.autoscaling and "autoscalerOptions" in cluster.data:
            parts.append((cluster.data["autoscalerOptions"], cluster.at("autoscalerOptions")))
        if "historyServerOptions" in cluster.data and (collector := cluster.get(*COLLECTOR)):
            parts.append((collector, cluster.at(*COLLECTOR)))
    return parts


def embedded_services(workload: Workload) -> Iterator[Part]:
    head = workload.cluster and workload.cluster.head
    for view, key in ((head, "headService"), (workload.service, "serveService")):
        if view and key in view.data:
            yield view.data[key], view.at(key)


def unexplained(findings: Iterable[Finding], workload: Workload) -> Iterator[Finding]:
    """A map can look incomplete merely because the schema check took a misspelt key out of it."""
    for finding in findings:
        if finding.path not in workload.damaged:
            yield finding


class _FieldRules:
    """Rules made of checks that each see one field and nothing else."""

    def __init__(self) -> None:
        self._checks: dict[str, list[tuple[Rule, Check]]] = {}

    def define(self, id: str, *, why: str, example: Example, **checks: Check) -> None:
        rule = PODS.describe(id, why=why, example=example)
        for key, check in checks.items():
            self._checks.setdefault(key, []).append((rule, check))

    def scan(self, data: dict[str, Any], path: KeyPath, workload: Workload) -> Found:
        for key, value in data.items():
            for rule, check in self._checks.get(key, ()):
                for finding in unexplained(check(value, (*path, key)), workload):
                    yield rule, finding


_POD_FIELDS, _CONTAINER_FIELDS = _FieldRules(), _FieldRules()
pod_rule, container_rule = _POD_FIELDS.define, _CONTAINER_FIELDS.define


@shared_pass(Pod, per_shape=True)
def _fields(pod: Pod) -> Found:
    yield from _POD_FIELDS.scan(pod.data, pod.path, pod.workload)
    for data, path in containers_of(pod):
        yield from _CONTAINER_FIELDS.scan(data, path, pod.workload)
