"""Holds our lists of Ray's keys and values against the installed Ray. Nothing here starts it."""

import copy
import importlib

import pytest

from raywright.releases.ray import parse_ray_version
from raywright.rules.ray import serve_shapes
from raywright.rules.ray.runtime_env import ARCHIVES, RUNTIME_ENV, SCHEMES
from raywright.rules.ray.start_params import OPTIONS
from tests.support.ray_findings import request_findings
from tests.support.requirements import unavailable

pytestmark = pytest.mark.slow

VALUES = [None, True, 0, 1, 2, -1, 0.5, 101, "", "2", "auto", "a.b", "/a", "INFO", [], ["a"], [1], {}, {"a": 1}]


def ray_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        unavailable("Ray is not installed: run `make servers`")


@pytest.fixture
def release():
    return parse_ray_version(ray_module("ray").__version__)


def errors(found):
    return [finding.message for rule, finding in found if (finding.severity or rule.severity) == "error"]


@pytest.mark.parametrize(
    ("record", "model"),
    [
        ("SERVE_CONFIG", "schema.ServeDeploySchema"),
        ("APPLICATION", "schema.ServeApplicationSchema"),
        ("DEPLOYMENT", "schema.DeploymentSchema"),
        ("ACTOR_OPTIONS", "schema.RayActorOptionsSchema"),
        ("HTTP_OPTIONS", "schema.HTTPOptionsSchema"),
        ("GRPC_OPTIONS", "schema.gRPCOptionsSchema"),
        ("LOGGING", "schema.LoggingConfig"),
        ("TRACING", "schema.TracingConfig"),
        ("AUTOSCALING", "config.AutoscalingConfig"),
        ("REQUEST_ROUTER", "config.RequestRouterConfig"),
        ("GANG", "config.GangSchedulingConfig"),
        ("BACKPRESSURE", "config.BackpressureConfig"),
        ("CONTROLLER", "config.ControllerOptions"),
    ],
)
def test_serve_keys(record, model):
    module, name = model.split(".")
    ours, theirs = getattr(serve_shapes, record), getattr(ray_module(f"ray.serve.{module}"), name)
    assert set(ours.fields) == set(theirs.model_fields)
    assert set(ours.required) == {key for key, field in theirs.model_fields.items() if field.is_required()}
    assert ours.strict == (theirs.model_config.get("extra") == "forbid")


def test_runtime_env_keys_schemes_and_archives():
    known = ray_module("ray.runtime_env").RuntimeEnv.known_fields
    assert set(RUNTIME_ENV.fields) == known | {"nsight", "rocprof_sys"}
    protocols = {protocol.value for protocol in ray_module("ray._common.runtime_env_uri").Protocol}
    assert set(SCHEMES) == protocols - {"conda", "pip", "uv"}
    assert set(ARCHIVES) == set(
        ray_module("ray._common.runtime_env_package").RUNTIME_ENV_PACKAGE_EXTENSIONS["working_dir"]
    )


def test_start_options():
    params = ray_module("ray.scripts.scripts").start.params
    theirs = {name[2:]: param for param in params for name in param.opts if name.startswith("--")}
    ours = {key: option for key, option in OPTIONS.items() if not option.gone}
    assert {key: option.is_switch for key, option in ours.items()} == {
        key: param.is_flag or param.count for key, param in theirs.items()
    }
    assert [key for key, param in theirs.items() if param.type.name == "integer" and ours[key].accepts("1.5")] == []


def serve_config_with(record, key, value):
    maps = {name: {} for name in ("SERVE_CONFIG", "HTTP_OPTIONS", "GRPC_OPTIONS", "LOGGING", "ACTOR_OPTIONS")}
    maps["DEPLOYMENT"] = {"name": "A", "ray_actor_options": maps["ACTOR_OPTIONS"]}
    maps["APPLICATION"] = {"import_path": "a.b", "deployments": [maps["DEPLOYMENT"]]}
    maps["SERVE_CONFIG"].update(
        applications=[maps["APPLICATION"]],
        http_options=maps["HTTP_OPTIONS"],
        grpc_options=maps["GRPC_OPTIONS"],
        logging_config=maps["LOGGING"],
    )
    maps[record][key] = value
    return maps["SERVE_CONFIG"]


# Serve's schema lets these through, and a later stage checks them.
CHECKED_LATER = {"route_prefix", "max_replicas_per_node", "placement_group_strategy", "port", "ssl_keyfile"}


@pytest.mark.parametrize(
    "record", ["SERVE_CONFIG", "APPLICATION", "DEPLOYMENT", "ACTOR_OPTIONS", "HTTP_OPTIONS", "GRPC_OPTIONS", "LOGGING"]
)
def test_a_serve_value_is_an_error_just_when_serve_refuses_it(record, release):
    schema = ray_module("ray.serve.schema").ServeDeploySchema
    disagreements = []
    for key in getattr(serve_shapes, record).fields:
        for value in VALUES:
            config = serve_config_with(record, key, value)
            try:
                refused = not schema.model_validate(copy.deepcopy(config))
            except (ValueError, TypeError, AttributeError):
                refused = True
            flagged = bool(errors(request_findings(serve=config, version=release)))
            if flagged != refused and not (flagged and key in CHECKED_LATER):
                disagreements.append((key, value, refused))
    assert disagreements == []


@pytest.mark.parametrize("key", ["working_dir", "py_modules", "excludes", "pip", "uv", "conda", "env_vars", "config"])
def test_a_runtime_env_value_has_a_finding_just_when_ray_refuses_it(key, release):
    module = ray_module("ray.runtime_env.runtime_env")
    uris = ["s3://a/b.zip", "s3://a/b.whl", "s3://a/b", "ftp://a/b.zip", "local:///a", "local://a", "https://a/b.tgz?c"]
    maps = [{"packages": ["a"]}, {"packages": 1}, {"setup_timeout_seconds": 1.5}, {"eager_install": "no"}]
    disagreements = []
    # Whether an absolute path exists depends on the machine.
    for value in [*(value for value in VALUES if value not in ("/a", "")), *uris, *([uri] for uri in uris), *maps]:
        try:
            refused = module._validate_no_local_paths(module.RuntimeEnv(**{key: value}))
        except (ValueError, TypeError):
            refused = True
        found = request_findings({key: value}, version=release)
        if (refused and not found) or (errors(found) and not refused):
            disagreements.append((value, refused))
    assert disagreements == []
