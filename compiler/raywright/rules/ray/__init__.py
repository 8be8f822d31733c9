"""What Ray refuses, ignores or cannot schedule. Importing a module defines its rules."""

from __future__ import annotations

from raywright.rules.ray import (
    autoscaling,  # noqa: F401
    entrypoint,  # noqa: F401
    ray_files,  # noqa: F401
    ray_resources,  # noqa: F401
    ray_variables,  # noqa: F401
    start_command,  # noqa: F401
    start_params,  # noqa: F401
    submission,  # noqa: F401
)
from raywright.rules.ray.fit import check_driver_fit
from raywright.rules.ray.runtime_env import check_runtime_env
from raywright.rules.ray.selected_cluster import fit_on_cluster
from raywright.rules.ray.serve_proxies import check_serve_config

__all__ = ["check_driver_fit", "check_runtime_env", "check_serve_config", "fit_on_cluster"]
