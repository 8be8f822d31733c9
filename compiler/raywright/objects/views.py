"""The parts of a manifest that rules look at, found wherever each kind nests them.

A view's `data` is its part of the manifest and `path` leads there. Types are already right, as the schema check
removes nulls and whatever has the wrong type, but any key may be missing, required ones too.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from raywright.document import Key, KeyPath, Manifest, dig
from raywright.objects.kinds import RAY_KINDS
from raywright.quantity import parse_quantity
from raywright.releases import Target
from raywright.releases.ray import RayVersion, image_ray_version, parse_ray_version
from raywright.yamlio import parse_embedded

CLUSTER_LABEL = "ray.io/cluster"

_ADDRESS_VARIABLES = ("RAY_DASHBOARD_ADDRESS", "RAY_ADDRESS", "RAY_API_SERVER_ADDRESS")


class View:
    def __init__(self, workload: Workload, data: dict[str, Any], path: KeyPath) -> None:
        self.workload = workload
        self.target: Target = workload.target
        self.data = data
        self.path = path
        workload.views.append(self)

    def at(self, *keys: Key) -> KeyPath:
        return self.path + keys

    def get(self, *keys: Key) -> Any:
        return dig(self.data, *keys)

    def intact(self, *keys: Key) -> bool:
        """Whether the schema check found nothing at or below `keys`, so that what is absent there was not written."""
        return self.path + keys not in self.workload.damaged


class Workload(View):
    """A whole object of any kind. `gitops` is the project's tool, if it names one."""

    def __init__(
        self, manifest: Manifest, target: Target, gitops: str | None = None, faulty: Iterable[KeyPath] = ()
    ) -> None:
        self.views: list[View] = []
        self.damaged = {path[:length] for path in faulty for length in range(len(path) + 1)}
        self.target = target
        super().__init__(self, manifest, ())
        self.gitops = gitops
        self.kind: str = manifest.get("kind", "")
        self.api_version: str = manifest.get("apiVersion", "")
        self.is_ray = self.api_version.startswith("ray.io/") and self.kind in RAY_KINDS
        metadata = manifest.get("metadata", {})
        self.name: str = metadata.get("name", "")
        self.namespace: str | None = metadata.get("namespace")
        self.labels: dict[str, str] = metadata.get("labels", {})
        self.annotations: dict[str, str] = metadata.get("annotations", {})
        self.cluster: Cluster | None = None
        self.job: Job | None = None
        self.service: Service | None = None
        self.pods: list[Pod] = []
        if self.is_ray:
            self._find_ray_parts(manifest.get("spec", {}))
        elif self.api_version == "batch/v1" and self.kind in ("Job", "CronJob"):
            path = ("spec", "template") if self.kind == "Job" else ("spec", "jobTemplate", "spec", "template")
            if (template := dig(manifest, *path)) is not None:
                Pod(self, template, path, "batch")

    @property
    def own_cluster(self) -> Cluster | None:
        """The cluster that the operator builds for this object."""
        return self.job.own_cluster if self.job else self.cluster

    @property
    def uses_ray(self) -> bool:
        """Whether this is a Ray object, or a batch Job or CronJob that plainly talks to Ray."""
        return self.is_ray or any(container.talks_to_ray for pod in self.pods for container in pod.containers)

    def _find_ray_parts(self, spec: dict[str, Any]) -> None:
        if self.kind == "RayCluster":
            self.cluster = Cluster(self, spec, ("spec",))
        elif self.kind == "RayService":
            self.service = Service(self, spec, ("spec",))
        elif self.kind == "RayJob":
            self.job = Job(self, spec, ("spec",))
        elif "jobTemplate" in spec:
            self.job = Job(self, spec["jobTemplate"], ("spec", "jobTemplate"))


class Job(View):
    """A RayJob's spec, or a RayCronJob's `jobTemplate`."""

    def __init__(self, workload: Workload, data: dict[str, Any], path: KeyPath) -> None:
        super().__init__(workload, data, path)
        self.mode: str = data.get("submissionMode") or "K8sJobMode"
        self.selector: dict[str, str] = data.get("clusterSelector", {})
        self.selected_name: str = self.selector.get(CLUSTER_LABEL, "")
        self.shutdown: bool = data.get("shutdownAfterJobFinishes", False)
        self.cluster = workload.cluster = _embedded_cluster(self, "rayClusterSpec")
        # With a selector the operator checks `rayClusterSpec`, but builds no cluster from it.
        self.own_cluster = None if self.selector else self.cluster
        self.submitter: Pod | None = None
        if "submitterPodTemplate" in data:
            self.submitter = Pod(workload, data["submitterPodTemplate"], self.at("submitterPodTemplate"), "submitter")
        # A submitter with a command of its own gets none from the operator.
        self.own_command: list[str] = self.get("submitterPodTemplate", "spec", "containers", 0, "command") or []
        self.runtime_env = parse_embedded(data.get("runtimeEnvYAML", ""))


class Service(View):
    """A RayService's spec."""

    def __init__(self, workload: Workload, data: dict[str, Any], path: KeyPath) -> None:
        super().__init__(workload, data, path)
        self.cluster = workload.cluster = _embedded_cluster(self, "rayClusterConfig")
        self.serve_config = parse_embedded(data.get("serveConfigV2", ""))


def _embedded_cluster(parent: View, key: str) -> Cluster | None:
    return Cluster(parent.workload, parent.data[key], parent.at(key)) if key in parent.data else None


class Cluster(View):
    """A RayCluster's spec, or the one inside a job or a service."""

    def __init__(self, workload: Workload, data: dict[str, Any], path: KeyPath) -> None:
        super().__init__(workload, data, path)
        self.autoscaling: bool = data.get("enableInTreeAutoscaling", False)
        self.token_auth: bool = self.get("authOptions", "mode") == "token"
        self.head = Head(self, data["headGroupSpec"], self.at("headGroupSpec")) if "headGroupSpec" in data else None
        self.workers = [
            Worker(self, group, self.at("workerGroupSpecs", index))
            for index, group in enumerate(data.get("workerGroupSpecs", ()))
        ]
        self.groups: list[Group] = [self.head, *self.workers] if self.head else [*self.workers]
        self.head_container = self.head.ray if self.head else None
        # The operator reads `rayVersion`; what really runs is the image.
        self.declared_version = parse_ray_version(data.get("rayVersion"))
        self.running_version = (self.head_container and self.head_container.ray_version) or self.declared_version


class Group(View):
    """The head or a worker group. `ray` is its first container, which KubeRay runs Ray in."""

    role = ""

    def __init__(self, cluster: Cluster, data: dict[str, Any], path: KeyPath) -> None:
        super().__init__(cluster.workload, data, path)
        self.cluster = cluster
        self.name: str = data.get("groupName", "")
        self.start_params: dict[str, str] = data.get("rayStartParams", {})
        self.pod = Pod(self.workload, data.get("template", {}), self.at("template"), self.role, self)
        self.ray = self.pod.containers[0] if self.pod.containers else None

    @property
    def title(self) -> str:
        return "the head" if self.role == "head" else f"group `{self.name}`"


class Head(Group):
    role = "head"


class Worker(Group):
    """Its numbers have the CRD's defaults filled in."""

    role = "worker"

    def __init__(self, cluster: Cluster, data: dict[str, Any], path: KeyPath) -> None:
        super().__init__(cluster, data, path)
        self.replicas: int = data.get("replicas", 0)
        self.min_replicas: int = data.get("minReplicas", 0)
        self.max_replicas: int = data.get("maxReplicas", 2**31 - 1)
        self.hosts: int = data.get("numOfHosts", 1)


class Pod(View):
    """A pod template's `spec`. `role` is `head`, `worker`, `submitter`, or `batch` in a Job or CronJob."""

    def __init__(
        self, workload: Workload, template: dict[str, Any], path: KeyPath, role: str, group: Group | None = None
    ) -> None:
        super().__init__(workload, template.get("spec", {}), (*path, "spec"))
        workload.pods.append(self)
        self.role = role
        self.group = group
        self.metadata: dict[str, Any] = template.get("metadata", {})
        self.metadata_path = (*path, "metadata")
        self.containers = list(self._containers("containers"))
        self.init_containers = list(self._containers("initContainers"))

    def _containers(self, key: str) -> Iterator[Container]:
        for index, data in enumerate(self.data.get(key, ())):
            yield Container(self, data, self.at(key, index))


class Container(View):
    """Any container or init container."""

    def __init__(self, pod: Pod, data: dict[str, Any], path: KeyPath) -> None:
        super().__init__(pod.workload, data, path)
        self.pod = pod
        self.name: str = data.get("name", "")
        self.image: str = data.get("image", "")
        self.ray_version: RayVersion | None = parse_ray_version(image_ray_version(self.image))
        resources = data.get("resources", {})
        self.requests: dict[str, str | int] = resources.get("requests", {})
        self.limits: dict[str, str | int] = resources.get("limits", {})
        self._env_indexes = {entry.get("name"): index for index, entry in enumerate(data.get("env", ()))}

    @property
    def talks_to_ray(self) -> bool:
        command = " ".join([*self.data.get("command", ()), *self.data.get("args", ())])
        has_address = any(name in self._env_indexes for name in _ADDRESS_VARIABLES)
        return has_address or "ray job submit" in command or "serve deploy" in command

    def env(self, name: str) -> dict[str, Any] | None:
        """The `env` entry with this name."""
        return self.data["env"][self._env_indexes[name]] if name in self._env_indexes else None

    def env_path(self, name: str) -> KeyPath:
        return self.at("env", self._env_indexes[name]) if name in self._env_indexes else self.at("env")

    def request(self, resource: str) -> Decimal | None:
        return parse_quantity(self.requests.get(resource))

    def limit(self, resource: str) -> Decimal | None:
        return parse_quantity(self.limits.get(resource))
