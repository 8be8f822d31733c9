"""The compiler's pipeline, from paths to checked manifests."""

from raywright.pipeline.results import Build, EnvironmentBuild, Rendered
from raywright.pipeline.whole_build import build, check_paths

__all__ = ["Build", "EnvironmentBuild", "Rendered", "build", "check_paths"]
