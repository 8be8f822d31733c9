"""A Ray object to a first draft of its spec: first-class keys only, each group in full, and every default stated."""

import json
import shlex
from typing import Any

from raywright.document import Manifest, dig
from raywright.importer.meaning import embedded_map
from raywright.importer.pod_keys import Keys, amounts, as_one, env_value, pod_keys, port_numbers, size_keys, written
from raywright.language.forms import SUBMITTER_INHERITS, exclusions, form_of
from raywright.objects.kinds import CLUSTER_PATHS, GROUPS, HEAD, JOB_PATHS, NO_MAXIMUM, QUEUE_LABEL
from raywright.releases import Target

KINDS = {"RayCluster": "cluster", "RayJob": "job", "RayCronJob": "job", "RayService": "service"}
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def lift(manifest: Manifest, target: Target) -> Keys:
    """`manifest` has the types that its schema asks for, and nothing in it that means nothing."""
    kind, metadata, spec = manifest["kind"], manifest.get("metadata", {}), manifest.get("spec", {})
    keys = {"kind": KINDS[kind], "name": metadata.get("name")}
    keys |= written({key: metadata.get(key) for key in ("namespace", "labels", "annotations")})
    keys |= written({key: spec.get(key) for key in ("suspend", "schedule", "timeZone")})
    if strategy := spec.get("upgradeStrategy"):
        keys["upgradeStrategy"] = strategy["type"] if list(strategy) == ["type"] else strategy
    if kind == "RayService":
        keys["serve"] = embedded_map(spec.get("serveConfigV2"))
    if kind == "RayCronJob":
        # The key decides the kind. If the original has no schedule, `patch` takes this one away again.
        keys.setdefault("schedule", "none")
    if kind in JOB_PATHS:
        keys |= _job_keys(dig(manifest, *JOB_PATHS[kind]) or {})
    if "cluster" not in keys:
        keys |= _cluster_keys(dig(manifest, *CLUSTER_PATHS[kind]) or {}, target)
    excluded = exclusions(form_of(keys["kind"], keys))
    if "queue" not in excluded and dig(keys, "labels", QUEUE_LABEL):
        labels = dict(keys.pop("labels"))
        keys |= written({"queue": labels.pop(QUEUE_LABEL), "labels": labels})
    return {key: value for key, value in keys.items() if key not in excluded}


def _job_keys(job: dict[str, Any]) -> Keys:
    keys = {key: job.get(key) for key in ("metadata", "jobId", "entrypointNumCpus", "entrypointNumGpus")}
    keys |= {
        "runtimeEnv": embedded_map(job.get("runtimeEnvYAML")),
        "entrypointResources": _json_map(job.get("entrypointResources", "")),
        "submissionMode": job.get("submissionMode"),
        "backoffLimit": job.get("backoffLimit"),
        "timeout": _duration(job.get("activeDeadlineSeconds")),
        "ttl": _duration(job.get("ttlSecondsAfterFinished")),
        "cluster": dig(job, "clusterSelector", "ray.io/cluster"),
    }
    return written(keys) | {
        "entrypoint": _command(job.get("entrypoint")),
        "shutdownAfterJobFinishes": job.get("shutdownAfterJobFinishes"),
        "submitter": _submitter(job),
    }


def _command(entrypoint: str | None) -> str | None:
    """The command inside `bash -c '...'`, which is how a spec renders one that needs a shell."""
    if entrypoint and entrypoint.startswith("bash -c '") and len(words := _words(entrypoint)) == 3:
        return words[2].replace("$$", "$")
    return entrypoint


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return []


def _json_map(text: str) -> Keys | None:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) else None


def _duration(seconds: int | None) -> int | str | None:
    if seconds is None or seconds < 60:
        return seconds
    text, rest = "", seconds
    for unit, length in _UNITS:
        amount, rest = divmod(rest, length)
        text += f"{amount}{unit}" if amount else ""
    return seconds if seconds % 60 else text


def _submitter(job: dict[str, Any]) -> Keys | bool:
    template = job.get("submitterPodTemplate")
    if not dig(template, "spec", "containers") or ("clusterSelector" in job and "image" not in pod_keys(template)):
        return False
    keys: Keys = {"backoffLimit": dig(job, "submitterConfig", "backoffLimit")}
    sizes = amounts(template)
    for name in ("cpu", "memory"):
        # The default has both bounds, and maps merge.
        keys[name] = as_one({"request": None, "limit": None} | sizes[name]) if name in sizes else None
    return keys | dict.fromkeys(("image", *SUBMITTER_INHERITS)) | pod_keys(template)


def _cluster_keys(cluster: dict[str, Any], target: Target) -> Keys:
    groups = cluster.get(GROUPS, [])
    names = [dig(group, "groupName") for group in groups]
    keys = {
        "rayVersion": cluster.get("rayVersion") or None,
        "auth": _auth(cluster.get("authOptions", {})),
        "autoscaler": bool(cluster.get("enableInTreeAutoscaling")) and (cluster.get("autoscalerOptions") or True),
        "head": _head(cluster.get(HEAD, {}), target),
    }
    if all(names) and len(set(names)) == len(names):
        keys |= written({"workers": {name: _group(group) for name, group in zip(names, groups, strict=True)}})
    return keys | written({"faultTolerance": _fault_tolerance(cluster.get("gcsFaultToleranceOptions", {}))})


def _auth(options: dict[str, Any]) -> Any:
    if options.get("mode") != "token":
        return None
    return written({"secret": options.get("secretName")}) or "token"


def _fault_tolerance(options: dict[str, Any]) -> Keys:
    if not options.get("redisAddress"):
        return {}
    fields = {"username": "redisUsername", "password": "redisPassword"}
    credentials = {key: env_value(options[field]) for key, field in fields.items() if field in options}
    return {"redis": options["redisAddress"]} | written(credentials)


def _head(group: dict[str, Any], target: Target) -> Keys:
    keys = _node(group)
    keys.setdefault("rayStartParams", {}).setdefault("num-cpus", None)
    ports = keys.get("ports", {})
    for name, standard in target.standard_head_ports.items() if ports else ():
        if name not in ports and standard not in ports.values():
            ports[name] = None
    return keys


def _group(group: dict[str, Any]) -> Keys:
    count, fewest = group.get("replicas", 0), group.get("minReplicas", 0)
    most = group.get("maxReplicas", NO_MAXIMUM)
    replicas = count
    if fewest < most:
        replicas = {"min": fewest, "max": most} | ({"initial": count} if fewest < count <= most else {})
    return {"replicas": replicas} | written({"hosts": group.get("numOfHosts")}) | _node(group)


def _node(group: dict[str, Any]) -> Keys:
    template, params = group.get("template"), dict(group.get("rayStartParams", {}))
    resources = _json_map("".join(_words(params.get("resources", ""))))
    # Only in the spelling that a spec renders: any other is a change to the pod's command.
    if resources and shlex.quote(json.dumps(resources, separators=(",", ":"))) == params["resources"]:
        del params["resources"]
    else:
        resources = None
    own = {"rayResources": resources, "rayStartParams": params, "ports": port_numbers(template)}
    return size_keys(template) | written(own) | pod_keys(template)
