"""A RayJob against the cluster that its selector names."""

from __future__ import annotations

from raywright.objects.views import Cluster, Job
from raywright.rules.ray.fit import driver_misfit
from raywright.rules.ray.ray_images import submitter_mismatch
from raywright.rules.ray.runtime_env import read_runtime_env
from raywright.rules.ray.token_auth import submitter_disagreement
from raywright.rules.rule import RULES, Found, under


def fit_on_cluster(job: Job, cluster: Cluster) -> Found:
    """The faults of `job` that only show beside `cluster`. Paths lead from the root of the job's manifest."""
    yield from under(job.path, driver_misfit(job.data, cluster))
    for finding in submitter_disagreement(job, cluster):
        yield RULES["auth-partial"], finding
    for finding in submitter_mismatch(job, cluster):
        yield RULES["submitter-ray-version"], finding
    if isinstance(env := job.runtime_env.value, dict):
        known = {finding.path for _, finding in read_runtime_env(env, None).found}
        found = read_runtime_env(env, cluster.running_version).found
        yield from under(job.at("runtimeEnvYAML"), (pair for pair in found if pair[1].path not in known))
