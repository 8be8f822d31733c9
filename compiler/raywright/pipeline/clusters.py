"""Compiling every document for one environment, and what only shows across them."""

from __future__ import annotations

from collections.abc import Iterable

from raywright.diagnostic import ERROR, WARNING, diagnose, quoted
from raywright.document import Traced, dig
from raywright.language.environment import Environment
from raywright.language.layers import in_environment
from raywright.objects.views import Workload
from raywright.pipeline import stages
from raywright.pipeline.findings import Unit
from raywright.rules.neighbours import check_environment
from raywright.sources.inputs import Document
from raywright.sources.workspace import Workspace


def compile_environment(workspace: Workspace, environment: Environment) -> list[Unit]:
    """A unit for each of the workspace's documents that the environment has."""

    def started(documents: Iterable[Document]) -> list[Unit]:
        chosen = (d for d in documents if not d.is_spec or in_environment(d.data, environment))
        return [stages.start(document, environment, workspace.files) for document in chosen]

    units = started(workspace.inputs.documents)
    # A spec renders the same alone as with its whole project, so one that names a cluster needs the rest too.
    background = started(_not_among(units, workspace.rest_of_project.documents)) if any(map(_on_cluster, units)) else []
    everything, gitops = background + units, workspace.project.gitops
    clusters = _Clusters(workspace)
    for unit in everything:
        if not _on_cluster(unit):
            stages.finish(unit, environment, gitops, None)
            clusters.add(unit)
    for unit in filter(_on_cluster, everything):
        stages.finish(unit, environment, gitops, clusters.named_by(unit))
    _check_across(everything)
    _check_one_service_a_cluster(everything)
    return units


def _on_cluster(unit: Unit) -> bool:
    return unit.spec is not None and unit.spec.form.on_cluster


def _not_among(units: list[Unit], documents: list[Document]) -> list[Document]:
    """A copy of a project's spec, given on stdin or from elsewhere, stands in for the original."""

    def identity(document: Document) -> str:
        return str([dig(document.data.value, key) for key in ("kind", "name", "namespace", "metadata")])

    given = {identity(unit.document) for unit in units}
    return [document for document in documents if identity(document) not in given]


class _Clusters:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._by_name: dict[str, list[tuple[Unit, Traced, Workload]]] = {}

    def add(self, unit: Unit) -> None:
        if unit.document.loose and self._workspace.project.file:
            return
        for manifest, workload in unit.objects:
            if workload.is_ray and workload.kind == "RayCluster":
                self._by_name.setdefault(workload.name, []).append((unit, manifest, workload))

    def named_by(self, unit: Unit) -> tuple[Traced, Workload] | None:
        """The cluster's own errors become the unit's too, as it may not be among the paths given."""
        name, namespace = unit.value("cluster") or "", unit.value("namespace")
        namesakes = self._by_name.get(name, [])
        reachable = [found for found in namesakes if not namespace or found[2].namespace in (None, namespace)]
        if reachable:
            owner, manifest, workload = min(reachable, key=lambda found: found[2].namespace != namespace)
            unit.causes.append(owner)
            return manifest, workload
        if not namesakes:
            # The cluster may be in a file that does not parse.
            unread = self._workspace.rest_of_project.diagnostics
            unit.diagnostics.extend(d for d in unread if d.severity == ERROR and d.rule != "unknown-document")
        elif unit.spec and unit.spec.form.batch:
            message = f"the project's cluster {quoted(name)} is in namespace {quoted(namesakes[0][2].namespace)}"
            message += f", but this Job looks for it in {quoted(namespace)}"
            origin, hint = unit.spec.data.origin.at("cluster"), "give both the same `namespace`"
            unit.diagnostics.append(diagnose("selected-cluster-namespace", origin, message, hint, WARNING))
        return None


def _check_across(units: list[Unit]) -> None:
    groups: dict[object, list[tuple[Unit, Traced, Workload]]] = {}
    for unit in units:
        group = groups.setdefault(unit.document.data.origin.source if unit.document.loose else None, [])
        group.extend((unit, manifest, workload) for manifest, workload in unit.objects)
    for group in groups.values():
        for index, rule, finding in check_environment([workload for _, _, workload in group]):
            unit, manifest, _ = group[index]
            unit.add_findings(manifest, [(rule, finding)])


def _check_one_service_a_cluster(units: list[Unit]) -> None:
    first: dict[object, Unit] = {}
    for unit in filter(_on_cluster, units):
        if unit.spec and unit.spec.form.kind == "service":
            cluster = unit.causes[0] if unit.causes else (unit.value("namespace"), unit.value("cluster"))
            other = first.setdefault(cluster, unit)
            if other is not unit:
                message = f"the service {quoted(other.value('name'))} also deploys to the cluster "
                message += f"{quoted(unit.value('cluster'))}, and a deploy replaces all applications there"
                origin, hint = unit.spec.data.origin.at("cluster"), "list all the applications in one service"
                unit.diagnostics.append(diagnose("services-share-cluster", origin, message, hint))
