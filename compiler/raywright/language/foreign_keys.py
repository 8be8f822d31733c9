"""Names from KubeRay and Kubernetes, and what a spec writes instead."""

SPEC_KEYS = {
    "activeDeadlineSeconds": "timeout",
    "authOptions": "auth",
    "autoscalerOptions": "autoscaler",
    "clusterSelector": "cluster",
    "enableInTreeAutoscaling": "autoscaler",
    "gcsFaultToleranceOptions": "faultTolerance",
    "headGroupSpec": "head",
    "maxReplicas": "replicas.max",
    "minReplicas": "replicas.min",
    "numOfHosts": "hosts",
    "redisAddress": "redis",
    "redisPassword": "password",
    "redisUsername": "username",
    "runtimeEnvYAML": "runtimeEnv",
    "serveConfigV2": "serve",
    "serviceAccountName": "serviceAccount",
    "submitterConfig": "submitter.backoffLimit",
    "submitterPodTemplate": "submitter",
    "ttlSecondsAfterFinished": "ttl",
    "workerGroupSpecs": "workers",
}

_OTHER_NAMES = {
    "cron": "schedule",
    "gpus": "gpu",
    "limits": "limit",
    "mem": "memory",
    "ram": "memory",
    "requests": "request",
    "retries": "backoffLimit",
    "serveConfig": "serve",
    "volumeMounts": "mounts",
    "volumes": "mounts",
}

_HATCHES = {
    "container": "args lifecycle livenessProbe readinessProbe securityContext startupProbe workingDir",
    "pod": "affinity containers dnsConfig dnsPolicy hostAliases hostIPC hostNetwork initContainers priorityClassName "
    "restartPolicy runtimeClassName schedulerName terminationGracePeriodSeconds topologySpreadConstraints",
    "patch": "deletionPolicy deletionStrategy enableIngress excludeHeadPodFromServeSvc headService "
    "headServiceAnnotations historyServerOptions idleTimeoutSeconds managedBy networkPolicy "
    "preRunningDeadlineSeconds priority rayClusterDeletionDelaySeconds serveService serviceType tlsOptions",
}

_ADVICE = {
    **{key: f"write it under the escape hatch `{hatch}`" for hatch, keys in _HATCHES.items() for key in keys.split()},
    **dict.fromkeys(("rayClusterSpec", "rayClusterConfig"), "a spec has `head` and `workers` at its top"),
    **dict.fromkeys(("pip", "uv", "conda", "working_dir", "env_vars"), "write it under `runtimeEnv`"),
    "applications": "write it under `serve`",
    "command": "a job's command is `entrypoint`; a container's goes under the escape hatch `container`",
    "groupName": "a group's name is its key under `workers`",
    "secretKeyRef": "write `{secret: NAME, key: KEY}`",
    "spec": "a spec's keys stand at its top; a manifest needs `apiVersion`",
    "template": "write pod keys such as `image` here, and anything else under `pod` or `container`",
    "value": "write the value directly after the variable's name",
    "valueFrom": "write `{secret: NAME, key: KEY}`, `{configMap: NAME, key: KEY}` or `{field: PATH}`",
}


def foreign_key_hint(key: str, valid_keys: list[str]) -> str | None:
    """What to write for `key` in a map that takes `valid_keys`, if it is a name from elsewhere."""
    instead = SPEC_KEYS.get(key) or _OTHER_NAMES.get(key)
    if instead is None:
        return _ADVICE.get(key)
    parent, _, child = instead.partition(".")
    if child and child not in valid_keys:
        return f"did you mean `{parent}: {{{child}: ...}}`?"
    return f"did you mean `{child or parent}`?"
