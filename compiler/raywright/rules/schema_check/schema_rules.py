"""The ids that the schema check reports under, and its findings on one manifest."""

from raywright.diagnostic import WARNING, quoted
from raywright.document import KeyPath, format_path
from raywright.rules.rule import Example, Finding, Topic, field

_topic = Topic("Manifest schema")
_LONGEST_FIELD = 64


class Report:
    def __init__(self) -> None:
        self.findings: list[tuple[str, Finding]] = []
        self.faulty: set[KeyPath] = set()
        self.keys: set[str] = set()

    def error(self, rule: str, path: KeyPath, message: str, hint: str, spec_hint: str | None = None) -> None:
        """Only the first fault at a path counts, and rules keep quiet about whatever lies under it."""
        if path not in self.faulty:
            self.faulty.add(path)
            self.findings.append((rule, Finding(path, message, hint, spec_hint)))

    def warning(self, rule: str, path: KeyPath, message: str, hint: str) -> None:
        self.findings.append((rule, Finding(path, message, hint, severity=WARNING)))


def field_name(path: KeyPath) -> str:
    """The end of a path, for a message: `image`, or `args[2]`."""
    if not path:
        return "the manifest"
    if isinstance(path[-1], str):
        return field(path[-1]) if path[-1].isalnum() and len(path[-1]) <= _LONGEST_FIELD else quoted(path[-1])
    return quoted(format_path(path[-2:]))


API_VERSION = _topic.rule(
    "api-version",
    why="The server finds a kind by its exact `apiVersion`, and refuses an object that names another.",
    example=Example("RayCluster", "apiVersion: ray.io/v2", "apiVersion: ray.io/v1"),
)
API_VERSION_DEPRECATED = _topic.rule(
    "api-version-deprecated",
    why="""`ray.io/v1alpha1` is still served, but it has none of the fields added since KubeRay 1.0, and KubeRay 1.7
    marks it as deprecated.""",
    example=Example("RayCluster", "apiVersion: ray.io/v1alpha1", "apiVersion: ray.io/v1"),
    severity=WARNING,
)
API_KIND = _topic.rule(
    "api-kind",
    why="The server refuses a kind that its API group does not have. Letter case counts.",
    example=Example("RayCluster", "kind: Raycluster", "kind: RayCluster"),
)
KUBERAY_VERSION_KIND = _topic.rule(
    "kuberay-version-kind",
    why="The target KubeRay version installs no definition of this kind, so the server refuses the object.",
    example=Example("RayJob", "kind: RayCronJob", "kind: RayJob", kuberay="1.5"),
)
KUBERAY_VERSION_FIELD = _topic.rule(
    "kuberay-version-field",
    why="""The field belongs to another KubeRay version than the target. A strict or server-side apply refuses it,
    and any other apply drops it without a word.""",
    example=Example("job", "preRunningDeadlineSeconds: 600", "activeDeadlineSeconds: 600", kuberay="1.5"),
)
SCHEMA_UNKNOWN_FIELD = _topic.rule(
    "schema-unknown-field",
    why="""The kind has no such field at this place. A strict or server-side apply refuses it, and any other apply
    drops it without a word.""",
    example=Example("worker", "minReplica: 1", "minReplicas: 1"),
)
SCHEMA_REQUIRED = _topic.rule(
    "schema-required",
    why="The server refuses an object that lacks a required field. A field with a default may be left out.",
    example=Example("worker", "groupName: null", "groupName: cpu"),
)
SCHEMA_TYPE = _topic.rule(
    "schema-type",
    why="""The server converts nothing: it refuses a number where text belongs, and the reverse. YAML reads a bare
    `2.10`, `1` or `yes` as a number or a boolean.""",
    example=Example("head", "rayStartParams: {num-cpus: 0}", 'rayStartParams: {num-cpus: "0"}'),
)
SCHEMA_ENUM = _topic.rule(
    "schema-enum",
    why="The server accepts only the listed values for this field. Letter case counts.",
    example=Example(
        "cluster",
        "{enableInTreeAutoscaling: true, autoscalerOptions: {upscalingMode: default}}",
        "{enableInTreeAutoscaling: true, autoscalerOptions: {upscalingMode: Default}}",
    ),
)
SCHEMA_RANGE = _topic.rule(
    "schema-range",
    why="""The server refuses a value outside the field's bounds. It may store a number that is too large for its
    field, which the operator then cannot read.""",
    example=Example("job", "activeDeadlineSeconds: 9999999999", "activeDeadlineSeconds: 86400"),
)
SCHEMA_QUANTITY = _topic.rule(
    "schema-quantity",
    why="""A quantity is a number with an optional suffix: `m`, `k`, `M`, `G`, `T`, or `Ki`, `Mi`, `Gi`, `Ti`. In a
    custom resource a fraction must also be in quotes.""",
    example=Example("worker-container", "resources: {limits: {memory: 8GB}}", "resources: {limits: {memory: 8Gi}}"),
)
SCHEMA_DUPLICATE_ITEM = _topic.rule(
    "schema-duplicate-item",
    why="""Kubernetes tells the items of some lists apart by a key, such as an env variable's name or a mount's path.
    A repeated key fails the apply.""",
    example=Example(
        "worker-container",
        "env: [{name: MODE, value: fast}, {name: MODE, value: safe}]",
        "env: [{name: MODE, value: safe}]",
    ),
)
SCHEMA_NULL = _topic.rule(
    "schema-null",
    why="""A key with nothing after it is null. In a custom resource the server refuses it under server-side
    apply, which Flux and `raywright apply` use; only a client-side apply drops it.""",
    example=Example(
        "file",
        """
        apiVersion: ray.io/v1
        kind: RayJob
        metadata: {name: demo}
        spec:
          entrypoint: python main.py
          clusterSelector: {ray.io/cluster: shared}
          runtimeEnvYAML:
        """,
        """
        apiVersion: ray.io/v1
        kind: RayJob
        metadata: {name: demo}
        spec:
          entrypoint: python main.py
          clusterSelector: {ray.io/cluster: shared}
        """,
    ),
)
