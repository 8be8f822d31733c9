"""The history server's collector, whose storage is set up through environment variables."""

from typing import Any

from raywright.diagnostic import listing, quoted
from raywright.objects.kinds import COLLECTOR
from raywright.objects.views import Cluster
from raywright.rules.rule import Example, Finding, Findings, Topic

topic = Topic("KubeRay: clusters")


_BACKEND_VARIABLES = {
    "gcs": ("GCS_BUCKET",),
    "s3": ("S3_REGION",),
    "aliyunoss": ("OSS_BUCKET", "OSS_ENDPOINT", "OSS_REGION"),
}
_AZURE_STRING = "AZURE_STORAGE_CONNECTION_STRING"
_AZURE_URL = "AZURE_STORAGE_ACCOUNT_URL"
_AZURE_CHOICES = {"connection_string": (_AZURE_STRING,), "workload_identity": (_AZURE_URL,), "default": (_AZURE_URL,)}


@topic.rule(
    "history-collector",
    since="1.7",
    why="The operator refuses `historyServerOptions` unless the collector has an image, a literal `STORAGE_BACKEND` "
    "and the variables that this backend needs.",
    example=Example(
        "cluster",
        bad="""
        historyServerOptions:
          collectorOptions:
            image: registry.example.com/collector:1.7.0
            env: [{name: STORAGE_BACKEND, value: gcs}]
        """,
        good="""
        historyServerOptions:
          collectorOptions:
            image: registry.example.com/collector:1.7.0
            env: [{name: STORAGE_BACKEND, value: gcs}, {name: GCS_BUCKET, value: ray-history}]
        """,
        gates={"RayClusterHistoryServer": True},
    ),
).check(Cluster, when=("historyServerOptions",))
def _history_collector(cluster: Cluster) -> Findings:
    def lacks(what: str, hint: str, *keys: str) -> Finding:
        return Finding(cluster.at(*COLLECTOR, *keys), f"the operator refuses a history collector without {what}", hint)

    options = cluster.get(*COLLECTOR)
    if options is None:
        yield lacks("`collectorOptions`", "add it, with an `image` and the storage settings in `env`")
        return
    if not options.get("image"):
        yield lacks("an `image`", "name the collector's image", "image")
    if not cluster.intact(*COLLECTOR, "env"):
        return
    env = {entry.get("name"): entry for entry in options.get("env", ())}
    backend = env.get("STORAGE_BACKEND", {}).get("value", "")
    if not backend:
        backends = listing([*_BACKEND_VARIABLES, "azureblob"])
        yield lacks("a literal `STORAGE_BACKEND`", f"give it the `value` {backends} in `env`", "env")
    elif missing := _missing_variables(backend.lower(), env):
        yield lacks(f"{missing} for the backend {quoted(backend)}", "add that to `env`", "env")


def _missing_variables(backend: str, env: dict[str, dict[str, Any]]) -> str:
    present = {name for name, entry in env.items() if entry.get("value") or "valueFrom" in entry}
    if backend == "azureblob":
        mode = env.get("AZURE_STORAGE_AUTH_MODE", {}).get("value", "").lower()
        choices = _AZURE_CHOICES.get(mode, (_AZURE_STRING, _AZURE_URL))
        return listing(choices) if present.isdisjoint(choices) else ""
    missing = [name for name in _BACKEND_VARIABLES.get(backend, ()) if name not in present]
    return listing(missing, "and") if missing else ""
