"""Names from KubeRay, Kubernetes and other launchers, and what a spec writes instead."""

GPU_TYPE_HINT = "write the number as `gpu`, and choose the type with `nodeSelector` or a `compute` preset"
_PRIORITY_HINT = (
    "for Kueue's queue, set the label `kueue.x-k8s.io/priority-class`; for the pods, `pod.priorityClassName`"
)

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
    "preRunningDeadlineSeconds rayClusterDeletionDelaySeconds serveService serviceType tlsOptions",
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

# Words of other launchers, in lower case and without separators.
_LAUNCHER_WORDS = {
    "run cmd script": "a job's command is `entrypoint`",
    "maxretries maxrestarts retry": "a job's retries are `backoffLimit`",
    "shm shmsize sharedmemory": "the operator sizes `/dev/shm` by `memory`; for another size, "
    "write `mounts: {/dev/shm: {emptyDir: {medium: Memory, sizeLimit: 8Gi}}}`",
    "tpu tpus": "write `resources: {google.com/tpu: 4}` in a group under `workers`",
    "requirements dependencies packages": "list the packages under `runtimeEnv.pip`, or in Serve `runtime_env.pip`",
    "numnodes nnodes nodes numworkers": "write `replicas` in a group under `workers`",
    "accelerator accelerators acceleratortype gputype": GPU_TYPE_HINT,
    "workdir": "ship a local folder with `mounts: {/app: {files: PATH}}`",
    "envs": "did you mean `env`?",
    "priority priorityclass": _PRIORITY_HINT,
}
_LAUNCHER_ADVICE = {word: advice for words, advice in _LAUNCHER_WORDS.items() for word in words.split()}
_OF_A_GROUP = {
    "priority": "for the autoscaler's choice of group, write it under `patch`; for the pods, `pod.priorityClassName`",
    **dict.fromkeys(("numnodes", "nnodes", "nodes", "numworkers"), "did you mean `replicas`?"),
}


def _launcher_word_hint(key: str, valid_keys: list[str]) -> str | None:
    """For a word that SkyPilot, Slurm or torchrun would take, in a map of pod keys."""
    word = key.lower().replace("_", "").replace("-", "")
    of_group = _OF_A_GROUP.get(word) if "replicas" in valid_keys else None
    return (of_group or _LAUNCHER_ADVICE.get(word)) if "image" in valid_keys else None


def foreign_key_hint(key: str, valid_keys: list[str]) -> str | None:
    """What to write for `key` in a map that takes `valid_keys`, if it is a name from elsewhere."""
    instead = SPEC_KEYS.get(key) or _OTHER_NAMES.get(key)
    if instead is None:
        return _ADVICE.get(key) or _launcher_word_hint(key, valid_keys)
    parent, _, child = instead.partition(".")
    if child and child not in valid_keys:
        return f"did you mean `{parent}: {{{child}: ...}}`?"
    return f"did you mean `{child or parent}`?"
