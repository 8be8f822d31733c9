"""Finds what a project and environment once applied and no longer have."""

from collections.abc import Sequence
from typing import NamedTuple

from raywright.apply.ownership import CONTAINING_KINDS, Owner, was_floating
from raywright.apply.survey import Step
from raywright.diagnostic import RaywrightError, quoted
from raywright.document import Manifest, dig
from raywright.kube.client import Client, Resource
from raywright.kube.errors import AccessError
from raywright.kube.parallel import in_parallel
from raywright.objects.identity import Identity
from raywright.objects.kinds import API_VERSIONS, RAY_API, WORKLOAD_KINDS
from raywright.pipeline.results import Build
from raywright.plan.deletions import mounted_config_maps

# Raywright renders these, so a prune that may not list them would quietly leave workloads running.
_RENDERED_KINDS = (*WORKLOAD_KINDS, "ConfigMap")


class Orphans(NamedTuple):
    """Users come before what they use."""

    objects: list[Manifest]
    warnings: list[str]


def require_prunable(build: Build) -> None:
    if not build.project.name:
        message = "--prune needs a project with a name, which marks what it may delete"
        raise RaywrightError(message, "set `name` in raywright.yaml")
    if not build.whole_project:
        message = "--prune needs the whole project: on a part, all the rest would seem removed"
        raise RaywrightError(message, "leave the paths out")
    if not build.environments[0].objects:
        raise RaywrightError(
            f"--prune refuses to delete everything: the sources of {quoted(build.project.name)} give no objects",
            "if that is meant, delete them with kubectl, by their `apply.raywright/project` label",
        )


def find_orphans(client: Client, owner: Owner, steps: Sequence[Step]) -> Orphans:
    current = {step.identity for step in steps}
    kinds = {*_RENDERED_KINDS, *(identity.kind for identity in current)}
    namespaces = _namespaces_in_use(client, steps)
    warnings: set[str] = set()

    def labelled(resource: Resource, namespace: str | None = None) -> list[Manifest]:
        try:
            return client.find(resource.api_version, resource.kind, namespace, labelSelector=owner.selector)
        except AccessError:
            if resource.namespaced and namespace is None:
                if resource.kind in _RENDERED_KINDS:
                    warnings.add(f"you may not list all namespaces, so --prune looks only in {', '.join(namespaces)}")
                return [found for each in namespaces for found in labelled(resource, each)]
            if resource.kind in kinds and resource.kind not in CONTAINING_KINDS:
                raise
            return []

    found = [each for listed in in_parallel(labelled, _deletable(client, warnings)) for each in listed]
    # A server may offer one object under two groups.
    wanted = {dig(step.live, "metadata", "uid") for step in steps}
    stale = {
        live["metadata"]["uid"]: live
        for live in found
        if Identity.of(live) not in current and live["metadata"]["uid"] not in wanted
        if _is_prunable(live, owner, client.namespace)
    }
    mounted = _still_mounted(client, stale, steps)
    orphans = []
    for live in sorted(stale.values(), key=lambda live: (-Identity.of(live).rank, str(Identity.of(live)))):
        identity = Identity.of(live)
        if identity.kind in CONTAINING_KINDS:
            warnings.add(f"{identity} is not pruned, as all that it holds would go with it: delete it yourself")
        elif identity in mounted:
            warnings.add(f"{identity} is not pruned yet, as {mounted[identity]} still mounts it")
        else:
            orphans.append(live)
    return Orphans(orphans, sorted(warnings))


def glance_for_orphans(client: Client, owner: Owner, steps: Sequence[Step]) -> list[Identity]:
    """Those that a few cheap requests find: of the kinds that Raywright renders, in the namespaces in use."""

    def labelled(place: tuple[str, str]) -> list[Manifest]:
        kind, namespace = place
        try:
            return client.find(API_VERSIONS[kind], kind, namespace, metadata_only=True, labelSelector=owner.selector)
        except RaywrightError:
            # Nobody asked for this, so it must not stop the run.
            return []

    places = [(kind, namespace) for namespace in _namespaces_in_use(client, steps) for kind in _RENDERED_KINDS]
    current = {step.identity for step in steps}
    return [
        Identity.of(live)
        for listed in in_parallel(labelled, places)
        for live in listed
        if Identity.of(live) not in current and _is_prunable(live, owner, client.namespace)
    ]


def _namespaces_in_use(client: Client, steps: Sequence[Step]) -> list[str]:
    named = {namespace for step in steps if (namespace := step.identity.namespace)}
    return sorted(named) or [client.namespace]


def _is_prunable(live: Manifest, owner: Owner, default_namespace: str) -> bool:
    metadata = live["metadata"]
    # `apply -n a` and `apply -n b` make two copies of a project, and neither may prune the other.
    other_copy = was_floating(live) and metadata.get("namespace") != default_namespace
    spared = other_copy or metadata.get("ownerReferences") or metadata.get("deletionTimestamp")
    return Owner.of(live) == owner and not spared


def _deletable(client: Client, warnings: set[str]) -> list[Resource]:
    """Every kind, as a plain manifest of any may have been applied and then removed."""
    reply = client.connection.request("GET", "/apis").checked("list the cluster's API groups")

    def kinds_of(versions: list[str]) -> list[Resource]:
        try:
            # The preferred version comes first, and wins.
            return list({kind: r for v in reversed(versions) for kind, r in client.resources(v).items()}.values())
        except RaywrightError as error:
            if versions[0] in ("v1", "batch/v1", RAY_API):
                raise
            warnings.add(f"--prune skips {versions[0]}: {error.message}")
            return []

    groups = [["v1"], *([each["groupVersion"] for each in group["versions"]] for group in reply.json()["groups"])]
    resources = (resource for kinds in in_parallel(kinds_of, groups) for resource in kinds)
    return [resource for resource in resources if {"list", "delete"} <= resource.verbs and resource.kind != "Event"]


def _still_mounted(client: Client, stale: dict[str, Manifest], steps: Sequence[Step]) -> dict[Identity, Identity]:
    """The ConfigMaps that the running cluster of a job or service needs for its next pod, and that cluster."""
    namespaces = {Identity.of(live).namespace for live in stale.values() if live["kind"] == "ConfigMap"}
    going = {*stale, *(dig(step.live, "metadata", "uid") for step in steps if step.write == "recreate")}
    return {
        Identity("", "ConfigMap", namespace, name): Identity.of(cluster)
        for namespace in namespaces
        for cluster in client.find(RAY_API, "RayCluster", namespace)
        if any(parent["uid"] not in going for parent in cluster["metadata"].get("ownerReferences") or [])
        for name in mounted_config_maps(cluster)
    }
