"""The last steps on a main object: `patch`, the images that it must have by then, and a hash in its name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from raywright.diagnostic import quoted
from raywright.document import KeyPath, Manifest, Traced, dig, traced_list, traced_map
from raywright.lower.assembly import instead, short_hash
from raywright.lower.context import Context
from raywright.lower.pod_template import with_container_first
from raywright.lower.submitter_pod import part
from raywright.merge import apply_fragment
from raywright.objects.kinds import CLUSTER_PATHS
from raywright.yamlio import parse_embedded

_SUBMITTER_PATHS: dict[str, KeyPath] = {
    "RayJob": ("spec", "submitterPodTemplate"),
    "RayCronJob": ("spec", "jobTemplate", "submitterPodTemplate"),
    "Job": ("spec", "template"),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
}
_NOT_PART_OF_A_RUN = ("suspend", "ttlSecondsAfterFinished")


class _Pod(NamedTuple):
    """`role` is `head`, `submitter` or `group`. `path` leads to the PodSpec, and `first` is its first container."""

    role: str
    group_name: str
    path: KeyPath
    first: Any


def patched(main: Traced, context: Context) -> Traced:
    patch = context.data.written("patch")
    if patch is None:
        return main
    ray_containers = {(pod.role, pod.group_name): dig(pod.first, "name") for pod in _pods(main.value)}
    result = apply_fragment(main, patch)
    for key in ("apiVersion", "kind"):
        if result.value.get(key) != main.value[key]:
            context.report("invalid-value", patch.origin.at(key), f"`patch` cannot change `{key}`", "remove it")
            result = result.updated({key: main.child(key)})
    for pod in _pods(result.value):
        if name := ray_containers.get((pod.role, pod.group_name)):
            reorder = partial(with_container_first, name=name, hatch=patch.origin, context=context)
            result = _changed_at(result, pod.path, reorder)
    return result


def check_images(manifest: Traced, context: Context) -> None:
    pods = _pods(manifest.value)
    lacking = [pod for pod in pods if isinstance(pod.first, dict) and not pod.first.get("image")]
    hint = "add `image`, such as `rayproject/ray:2.56.0`"
    if lacking and context.form.on_cluster:
        hint = f"add `image`, as the project has no cluster {quoted(context.data.value.get('cluster'))}"
        context.report("missing-image", context.data.origin, "the submitter has no `image`", hint)
    elif lacking and len(lacking) == len(pods):
        # Beside a cluster of its own, a Job lacks an image only because that does.
        if manifest.value["apiVersion"] != "batch/v1":
            context.report("missing-image", context.data.origin, f"the {context.form.kind} has no `image`", hint)
    else:
        for pod in (pod for pod in lacking if pod.role != "submitter"):
            title = f"the group {quoted(pod.group_name)}" if pod.role == "group" else "the head"
            context.report("missing-image", manifest.origin.at(*pod.path), f"{title} has no `image`", hint)


def with_run_hash(main: Traced, cluster: Traced | None) -> Traced:
    """A Job cannot be edited and a RayJob ignores edits, so a change to what runs needs a new name."""
    name = part(main, "metadata", "name")
    if name is None:
        return main
    runs = [_run(manifest.value) for manifest in (main, cluster) if manifest]
    return _changed_at(main, ("metadata", "name"), lambda _: instead(name, f"{name.value}-{short_hash(*runs)}"))


def _run(manifest: Manifest) -> dict[str, Any]:
    """What affects the run. A Job's whole pod counts, as the server refuses any edit of it."""
    spec = manifest["spec"] if isinstance(manifest.get("spec"), dict) else {}
    submitter_retries = "backoffLimit" if manifest["kind"] == "Job" else "submitterConfig"
    run = {key: value for key, value in spec.items() if key not in (*_NOT_PART_OF_A_RUN, submitter_retries)}
    if "submitterPodTemplate" in run:
        run["submitterPodTemplate"] = [dig(spec, "submitterPodTemplate", "spec", k) for k in ("containers", "volumes")]
    if isinstance(text := run.get("runtimeEnvYAML"), str):
        run["runtimeEnvYAML"] = parse_embedded(text).value
    return run


def in_namespace_of(main: Traced, companion: Traced) -> Traced:
    """A patch may have moved the main object, which needs its ConfigMaps and its cluster beside it."""
    namespace = part(main, "metadata", "namespace")
    if (namespace and namespace.value) == companion.value["metadata"].get("namespace"):
        return companion
    moved = traced_map({"namespace": namespace or Traced(None, main.origin)}, main.origin)
    return _changed_at(companion, ("metadata",), lambda metadata: apply_fragment(metadata, moved))


def _pods(manifest: Manifest) -> list[_Pod]:
    templates = []
    if path := _SUBMITTER_PATHS.get(manifest["kind"]):
        templates.append(("submitter", "", path, dig(manifest, *path)))
    if (path := CLUSTER_PATHS.get(manifest["kind"])) and isinstance(cluster := dig(manifest, *path), dict):
        templates.append(("head", "", (*path, "headGroupSpec", "template"), dig(cluster, "headGroupSpec", "template")))
        groups = cluster.get("workerGroupSpecs")
        for index, group in enumerate(groups if isinstance(groups, list) else ()):
            place = (*path, "workerGroupSpecs", index, "template")
            templates.append(("group", str(dig(group, "groupName")), place, dig(group, "template")))
    return [
        _Pod(role, name, (*path, "spec"), dig(spec, "containers", 0))
        for role, name, path, template in templates
        if isinstance(spec := dig(template, "spec"), dict)
    ]


def _changed_at(data: Traced, path: KeyPath, change: Callable[[Traced], Traced]) -> Traced:
    if not path:
        return change(data)
    key, before = path[0], data.child(path[0])
    after = _changed_at(before, path[1:], change)
    if after is before:
        return data
    if isinstance(key, str):
        return data.updated({key: after})
    return traced_list([after if index == key else item for index, item in enumerate(data.elements())], data.origin)
