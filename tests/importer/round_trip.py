"""A judge of round trips that shares no code with the importer's own proof, and manifests to start from."""

import json

from raywright.objects.schema import with_defaults
from raywright.quantity import parse_quantity
from raywright.releases import Target
from tests.support.cli import load_all

IMAGE = "rayproject/ray:2.52.0"
_EMPTY_MAP_IS_NOTHING = {
    *("metadata", "labels", "annotations", "nodeSelector", "rayStartParams"),
    *("limits", "requests", "resources", "scaleStrategy"),
}


def said(manifest, kuberay="1.7"):
    """What a manifest says, as text in which `1`, `1.0` and `true` differ."""
    if manifest["apiVersion"] == "ray.io/v1":
        manifest = _plain(with_defaults(manifest, Target.of(kuberay)), "")
    return json.dumps({key: value for key, value in manifest.items() if key != "status"}, sort_keys=True, indent=1)


def _plain(value, key):
    if key in ("runtimeEnvYAML", "serveConfigV2"):
        try:
            return json.dumps(load_all(value), sort_keys=True)
        except AssertionError:
            return value
    if key in ("limits", "requests"):
        return {name: str(parse_quantity(amount) or amount) for name, amount in value.items()}
    if isinstance(value, list):
        return [_plain(item, "") for item in value]
    if not isinstance(value, dict):
        return value
    entries = {name: _plain(entry, name) for name, entry in value.items()}
    return {
        name: entry
        for name, entry in entries.items()
        if entry != [] and not (entry == {} and name in _EMPTY_MAP_IS_NOTHING) and (name, entry) != ("value", "")
    }


def assert_same(rendered, originals, kuberay="1.7"):
    assert sorted({said(each, kuberay) for each in rendered}) == sorted({said(each, kuberay) for each in originals})


def template(name, pod=None, **container):
    size = {"cpu": "2", "memory": "8Gi"}
    container = {"name": name, "image": IMAGE, "resources": {"requests": size, "limits": size}} | container
    return {"spec": {"containers": [container]} | (pod or {})}


def group(name="cpu", pod=None, **container):
    counts = dict.fromkeys(("replicas", "minReplicas", "maxReplicas"), 1)
    return {"groupName": name, **counts, "rayStartParams": {}, "template": template("ray-worker", pod, **container)}


def cluster_spec(*groups, pod=None, **container):
    head = {"rayStartParams": {"num-cpus": "0"} if groups else {}, "template": template("ray-head", pod, **container)}
    return {"rayVersion": "2.52.0", "headGroupSpec": head} | ({"workerGroupSpecs": list(groups)} if groups else {})


def ray(kind, name, spec, **metadata):
    return {"apiVersion": "ray.io/v1", "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def cluster(name="c", *groups, **container):
    return ray("RayCluster", name, cluster_spec(*groups, **container))


def job(name="j", **spec):
    base = {"entrypoint": "python main.py", "shutdownAfterJobFinishes": True, "rayClusterSpec": cluster_spec()}
    return ray("RayJob", name, {key: value for key, value in (base | spec).items() if value is not None})


def service(name="s", **spec):
    serve = "applications:\n- {name: app, import_path: 'main:app'}\n"
    return ray("RayService", name, {"serveConfigV2": serve, "rayClusterConfig": cluster_spec()} | spec)
