"""Whether what a driver or a Serve replica asks for exists on any pod."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from raywright.diagnostic import WARNING, quoted
from raywright.document import dig
from raywright.objects.node import Node, resource_map
from raywright.objects.views import Cluster, Job, RestRequest, Selection
from raywright.quantity import format_bytes, format_count
from raywright.rules.ray import serve_config
from raywright.rules.ray.serve_config import NEVER_SCALES, Deployment, Need, deployment_example, deployments
from raywright.rules.rule import Example, Finding, Findings, Rule, Topic, under

topic = Topic("Drivers")

DRIVER_FIT = topic.rule(
    "driver-fit",
    why="A driver runs in one pod. If none has all that it reserves, the job is pending until Ray gives up.",
    example=Example("job", "entrypointNumCpus: 3", "entrypointNumCpus: 2"),
)
DRIVER_RESOURCES = topic.rule(
    "driver-resources",
    why="`entrypointResources` is a JSON object of custom resources, and more than one GPU comes in whole numbers.",
    example=Example("job", """entrypointResources: '{"CPU": 1}'""", "entrypointNumCpus: 1"),
)
REPLICA_FIT = serve_config.topic.rule(
    "serve-replica-fit",
    why="A replica, or each of its bundles, has to fit in one pod, however much the cluster has in total.",
    example=deployment_example("ray_actor_options: {num_cpus: 3}", "ray_actor_options: {num_cpus: 2}"),
)
CAPACITY = serve_config.topic.rule(
    "serve-capacity",
    why="An application is not running until all of its replicas are, so the cluster at its largest has to hold them.",
    example=deployment_example(
        "num_replicas: 5\nray_actor_options: {num_cpus: 1}", "num_replicas: 4\nray_actor_options: {num_cpus: 1}"
    ),
    severity=WARNING,
)

# Ray counts resources in ten-thousandths.
_PRECISION = 1e-5
_DRIVER_KEYS = {"CPU": "entrypointNumCpus", "GPU": "entrypointNumGpus"}


@DRIVER_FIT.check(Job)
def _job_driver(job: Job) -> Findings:
    yield from under(job.path, _driver_value_faults(job.data))
    if job.own_cluster:
        yield from under(job.path, driver_misfit(job.data, job.own_cluster))


@DRIVER_FIT.check(Selection)
def _driver_on_selected_cluster(selection: Selection) -> Findings:
    if selection.cluster:
        yield from under(selection.job.path, driver_misfit(selection.job.data, selection.cluster))


@DRIVER_FIT.check(RestRequest)
def _requested_driver(request: RestRequest) -> Findings:
    if request.cluster:
        yield from _driver_value_faults(request.driver)
        yield from driver_misfit(request.driver, request.cluster)


def driver_misfit(spec: Mapping[str, Any], cluster: Cluster) -> Findings:
    if needs := _driver_needs(spec):
        yield from _misfit(DRIVER_FIT, "the driver", needs, _nodes(cluster))


def driver_hosts(spec: Mapping[str, Any], cluster: Cluster) -> list[Node]:
    """Where the driver can run: on the head, unless it reserves something."""
    needs = _driver_needs(spec)
    return [node for node in _nodes(cluster) if (_copies(needs, node) if needs else node.group is cluster.head)]


def _driver_needs(spec: Mapping[str, Any]) -> list[Need]:
    needs = [Need(resource, spec.get(key) or 0, (key,)) for resource, key in _DRIVER_KEYS.items()]
    if spec.get("entrypointResources"):
        custom = resource_map(spec["entrypointResources"]) or {}
        needs += [Need(name, custom[name], ("entrypointResources",)) for name in custom if name not in _DRIVER_KEYS]
    return [need for need in needs if need.amount > 0]


def _driver_value_faults(spec: Mapping[str, Any]) -> Findings:
    if (gpus := spec.get("entrypointNumGpus") or 0) > 1 and gpus % 1:
        message = f"Ray refuses {format_count(gpus)} GPUs: only a single GPU can be shared"
        yield Finding(("entrypointNumGpus",), message, "write a whole number", rule=DRIVER_RESOURCES)
    if not (text := spec.get("entrypointResources")):
        return
    custom = resource_map(text)
    if custom is None:
        message = f"{quoted(text)} is not a JSON object of amounts, so the job is never submitted"
        hint = """write it like `'{"name": 1}'`"""
        yield Finding(("entrypointResources",), message, hint, "give each resource a number", rule=DRIVER_RESOURCES)
    elif built_in := next((name for name in (*_DRIVER_KEYS, "memory") if name in custom), None):
        hint = f"use `{_DRIVER_KEYS[built_in]}`" if built_in in _DRIVER_KEYS else "remove it"
        message = f"Ray refuses `{built_in}` as a custom resource, so the job fails"
        yield Finding(("entrypointResources",), message, hint, rule=DRIVER_RESOURCES)


def replica_misfits(config: dict[str, Any], cluster: Cluster) -> Findings:
    """What in a read Serve config finds no room on `cluster`."""
    nodes = _nodes(cluster)
    listed = list(deployments(config))
    found = [fault for deployment in listed for fault in _deployment_misfit(deployment, nodes)]
    yield from found
    if not found and nodes and config.get("target_capacity") in (None, 100):
        running = [node for node in nodes if node.most_pods]
        yield from _shortage(listed, running)
        yield from _model_shortage(config, running)
        for deployment in listed:
            yield from _unmatched_labels(deployment, nodes)
            yield from _no_growth(deployment, cluster, running)


def _deployment_misfit(deployment: Deployment, nodes: list[Node]) -> Findings:
    bundles = deployment.bundles
    if not bundles:
        yield from _misfit(REPLICA_FIT, f"a replica of {deployment.title}", deployment.actor_needs, nodes)
    elif deployment.data.get("placement_group_strategy") == "STRICT_PACK":
        path = (*deployment.path, "placement_group_strategy")
        packed = [Need(resource, amount, path) for resource, amount in _total(bundles).items()]
        yield from _misfit(REPLICA_FIT, f"a packed replica of {deployment.title}", packed, nodes)
    else:
        for bundle in bundles:
            if found := list(_misfit(REPLICA_FIT, f"a bundle of {deployment.title}", bundle, nodes)):
                yield from found
                break


def _misfit(rule: Rule, subject: str, needs: list[Need], nodes: list[Node]) -> Findings:
    if not needs or not nodes:
        return
    hosts = [node for node in nodes if _copies(needs, node)]
    if any(node.most_pods for node in hosts):
        return
    wanted = " and ".join(_amount(need.resource, need.amount) for need in needs)
    if hosts:
        message = f"{subject} needs {wanted}, which only {hosts[0].group.title} has, and that never gets a pod"
        yield Finding(needs[0].path, message, "give the group a replica, or autoscale it", severity=WARNING, rule=rule)
        return
    hint = "ask for less, or give a group's pods more"
    for need in needs:
        if (most := max(node.offers(need.resource) for node in nodes)) < need.amount:
            supply = f"the largest pod has {_amount(need.resource, most)}" if most else "no pod has any"
            message = f"{subject} needs {_amount(need.resource, need.amount)}, but {supply}, so it stays pending"
            # With no limit, a pod that is steered to a GPU machine may see all of its devices.
            unsettled = need.resource == "GPU" and not most and any(node.picks_machines for node in nodes)
            yield Finding(need.path, message, hint, severity=WARNING if unsettled else None, rule=rule)
            return
    message = f"{subject} needs {wanted}, which no pod has together, so it stays pending"
    yield Finding(needs[0].path, message, hint, rule=rule)


def _shortage(listed: list[Deployment], nodes: list[Node]) -> Findings:
    hint = "lower the replicas or what each needs, or allow more workers"
    demand: Counter[str] = Counter()
    pods = sum(node.most_pods for node in nodes)
    cpus = sum(node.offers("CPU") * node.most_pods for node in nodes)
    for deployment in listed:
        replicas, bundles, needs = deployment.fewest_replicas, deployment.bundles, deployment.actor_needs
        if deployment.data.get("placement_group_strategy") == "STRICT_SPREAD" and len(bundles) > pods:
            message = f"{deployment.title} needs a pod for each of {len(bundles)} bundles, but there are at most {pods}"
            yield Finding((*deployment.path, "placement_group_strategy"), message, hint, rule=CAPACITY)
            return
        if (room := _room(deployment, nodes)) < replicas:
            message = f"{deployment.title} needs {replicas} replicas, but the cluster holds at most {room:.0f}"
            keys = ("autoscaling_config", "min_replicas") if deployment.autoscales else ("num_replicas",)
            yield Finding(deployment.path + keys, message, hint, rule=CAPACITY)
            return
        if "ray_actor_options" not in deployment.data and not bundles and replicas > max(cpus, 1):
            message = (
                f"unless its code says otherwise, {deployment.title} needs a CPU for each of {replicas} replicas, "
                f"but the cluster has at most {format_count(cpus)}"
            )
            yield Finding(deployment.path, message, f"state `ray_actor_options.num_cpus`, or {hint}", rule=CAPACITY)
            return
        demand.update({resource: amount * replicas for resource, amount in _total(bundles or [needs]).items()})
    for resource, amount in demand.items():
        supply = sum(node.offers(resource) * node.most_pods for node in nodes)
        if amount > supply + _PRECISION:
            message = (
                f"the replicas need {_amount(resource, amount)} in all, but the cluster has at most "
                f"{_amount(resource, supply)}, so some stay pending"
            )
            yield Finding(("applications",), message, hint, rule=CAPACITY)


def _room(deployment: Deployment, nodes: list[Node]) -> float:
    """How many replicas the pods hold if nothing else runs there. Bundles are not counted."""
    needs = [] if deployment.bundles else deployment.actor_needs
    per_pod = deployment.data.get("max_replicas_per_node") or math.inf
    return sum(min(_copies(needs, node), per_pod) * node.most_pods for node in nodes)


def _no_growth(deployment: Deployment, cluster: Cluster, nodes: list[Node]) -> Findings:
    """Both the deployment and a group have a range, but nothing adds pods."""
    if cluster.autoscaling or all(
        group.max_replicas <= max(group.replicas, group.min_replicas) for group in cluster.workers
    ):
        return
    most, room = deployment.scaling.get("max_replicas") or 0, _room(deployment, nodes)
    if deployment.fewest_replicas <= room < most:
        message = f"{deployment.title} stops at {room:.0f} of {most:.0f} replicas, as no autoscaler adds pods"
        path = (*deployment.path, "autoscaling_config", "max_replicas")
        yield Finding(
            path, message, "set `enableInTreeAutoscaling: true`", "remove `autoscaler: false`", rule=NEVER_SCALES
        )


def _model_shortage(config: dict[str, Any], nodes: list[Node]) -> Findings:
    """Serve's LLM builder takes a GPU for each shard of a model."""
    supply = sum(node.offers("GPU") * node.most_pods for node in nodes)
    has_other_devices = any(node.may_have_unlisted_gpus for node in nodes)
    for index, application in enumerate(config.get("applications") or ()):
        models = dig(application, "args", "llm_configs")
        if not (dig(application, "import_path") or "").startswith("ray.serve.llm") or not isinstance(models, list):
            continue
        for position, model in enumerate(models):
            sizes = [dig(model, "engine_kwargs", f"{way}_parallel_size") for way in ("tensor", "pipeline")]
            shards = math.prod(size for size in sizes if isinstance(size, int))
            # Without any GPU in sight, only a named accelerator shows that the model is not for CPUs.
            short = shards > max(supply, 1) if supply else dig(model, "accelerator_type") and not has_other_devices
            if short and not model.keys() & {"placement_group_config", "resources_per_bundle"}:
                message = f"a replica of this model needs {shards} GPUs, but the cluster has at most {supply:.0f}"
                path = ("applications", index, "args", "llm_configs", position, "engine_kwargs")
                yield Finding(path, message, "split the model less, or allow more GPUs", rule=CAPACITY)


def _unmatched_labels(deployment: Deployment, nodes: list[Node]) -> Findings:
    options, path = deployment.data.get("ray_actor_options") or {}, (*deployment.path, "ray_actor_options")
    kind = options.get("accelerator_type")
    if kind and not any(node.names_accelerator(kind) or node.may_detect_accelerator for node in nodes):
        message = f"no running pod has an accelerator, and no group tells the autoscaler that it has {quoted(kind)}"
        hint = f"give a group the resource {quoted('accelerator_type:' + kind)}, or keep one of its pods running"
        yield Finding((*path, "accelerator_type"), message, hint, severity=WARNING, rule=REPLICA_FIT)
    if options.get("fallback_strategy") or any(node.has_unlisted_labels for node in nodes):
        return
    for key, value in (options.get("label_selector") or {}).items():
        is_exact = value and not value.startswith(("!", "in(")) and not key.startswith("ray.io/")
        if is_exact and all(node.group.get("labels", key) != value for node in nodes):
            message = f"no group has the label {quoted(f'{key}={value}')}, so {deployment.title} stays pending"
            yield Finding((*path, "label_selector", key), message, "add it to a group's `labels`", rule=REPLICA_FIT)


def _nodes(cluster: Cluster) -> list[Node]:
    """None at all unless every group is complete enough to judge."""
    nodes = [node for group in cluster.groups if (node := group.node)]
    return nodes if cluster.head and len(nodes) == len(cluster.groups) and cluster.intact() else []


def _copies(needs: list[Need], node: Node) -> float:
    """How many times `needs` fit in one pod."""
    ratio = min(((node.offers(need.resource) + _PRECISION) / need.amount for need in needs), default=math.inf)
    return ratio if math.isinf(ratio) else max(math.floor(ratio), 0)


def _total(bundles: list[list[Need]]) -> dict[str, float]:
    total: dict[str, float] = {}
    for bundle in bundles:
        for need in bundle:
            total[need.resource] = total.get(need.resource, 0) + need.amount
    return total


def _amount(resource: str, amount: float) -> str:
    if resource == "memory":
        return f"{format_bytes(min(amount, 1e24))} of memory"
    return f"{format_count(amount)} {resource if resource in _DRIVER_KEYS else quoted(resource)}"
