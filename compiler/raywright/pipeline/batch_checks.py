"""The rules for a runtime env or a Serve config, run on a spec that sends one over REST instead of in a Ray object."""

from __future__ import annotations

from raywright.document import Traced
from raywright.lower.assembly import assemble, without_nulls
from raywright.lower.ray_job import driver_needs
from raywright.objects.views import Cluster
from raywright.releases.ray import parse_ray_version
from raywright.rules.ray import check_driver_fit, check_runtime_env, check_serve_config
from raywright.rules.rule import Found, under


def check_batch_job(spec: Traced, cluster: Cluster | None) -> Found:
    """Paths lead from the spec's root."""
    version = (cluster and cluster.running_version) or parse_ray_version(spec.value.get("rayVersion"))
    if runtime_env := without_nulls(spec.written("runtimeEnv")):
        yield from under(("runtimeEnv",), check_runtime_env(runtime_env.value, version))
    if serve := spec.written("serve"):
        yield from under(("serve",), check_serve_config(serve.value, version, cluster))
    if cluster:
        yield from check_driver_fit(assemble(driver_needs(spec), spec.origin).value, cluster)
