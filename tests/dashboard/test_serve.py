"""`raywright serve`, through a real API server's proxy to real Serve applications."""

import json
import os

import pytest

from raywright import ClusterClient, ConflictError, RaywrightError
from raywright.language.options import Options
from raywright.pipeline.request import compile_request
from raywright.rules.catalogue import RULES
from raywright.sources.workspace import Workspace
from raywright.workflows.builds import disk
from tests.support.ray_head import SERVE_PORT
from tests.support.ray_jobs import RAY, SERVICE, TOKEN_AUTH, failure, wait_until


def application(name, **fields):
    defaults = {"import_path": "greeter:build", "args": {"greeting": f"hello from {name}"}}
    return {"name": name, "route_prefix": f"/{name}", **defaults, **fields}


@pytest.fixture
def spec(write):
    def write_spec(*applications):
        fields = {"kind": "service", "name": "s", "image": "rayproject/ray:2.61.0", "cluster": "dev"}
        return write("s.yaml", json.dumps({**fields, "serve": {"applications": applications}}))

    return write_spec


@pytest.fixture
def serve(raywright):
    return lambda *arguments: raywright("serve", *arguments, "--cluster", "dev")


@pytest.fixture
def answering(start):
    """Runs a command at a terminal, where a line has been typed."""

    def run(line, *arguments):
        keyboard, terminal = os.openpty()
        os.write(keyboard, line.encode())
        process = start("serve", *arguments, "--cluster", "dev", stdin=terminal)
        _, stderr = process.communicate()
        os.close(keyboard)
        os.close(terminal)
        return process.returncode, stderr

    return run


def test_the_life_of_an_application(operator, raywright, serve, spec, answering):
    assert serve("status") == (0, "", "cluster `dev` has no Serve applications\n")
    assert raywright("serve", "deploy", spec(application("a")), "--wait") == (
        0,
        "deploying `a` to cluster `dev`\n"
        "NAME        STATUS    ROUTE   REPLICAS\n"
        "a           RUNNING   /a\n"
        "  Greeter   HEALTHY           1/1\n",
        "",
    )
    wait_until(lambda: operator.head.request("GET", "/a", port=SERVE_PORT) == (200, "hello from a"))
    status = serve("status", "--format", "json").json
    assert status.keys() == operator.head.request("GET", "/api/serve/applications/")[1].keys()
    assert status["applications"]["a"]["status"] == "RUNNING"

    broken = spec(application("b", import_path="absent:app"))
    removes = "this deploy removes `a` from cluster `dev`\n"
    refused = serve("deploy", broken)
    assert refused.code == 2 and refused.stderr.startswith(removes) and "pass --yes" in refused.stderr
    assert answering("\n", "deploy", broken) == (2, f"{removes}Go on? [y/N] raywright: nothing was changed\n")
    refused = serve("delete")
    assert refused.code == 2 and "this shuts Serve down on cluster `dev`, and removes `a`\n" in refused.stderr
    assert operator.head.request("GET", "/a", port=SERVE_PORT) == (200, "hello from a")

    result = serve("deploy", broken, "--yes", "--wait")
    cause = "b: ModuleNotFoundError: No module named 'absent'\n"
    assert (result.code, result.stderr) == (1, f"{removes}not running: `b`\n  {cause}")
    for shown in (result.stdout, serve("status").stdout):
        assert "DEPLOY_FAILED" in shown and f"\n\n{cause}" in shown and "x1b" not in shown

    assert answering("y\n", "delete")[0] == 0
    assert serve("status", "--format", "json").json["applications"] == {}


def test_the_same_without_auth_and_from_python(open_operator, serve, spec):
    never_placed = application("a", deployments=[{"name": "Greeter", "ray_actor_options": {"num_gpus": 1}}])
    result = serve("deploy", spec(never_placed), "--wait", "--timeout", "1s")
    assert (result.code, result.stderr) == (1, "not running after 1s: `a`\n")

    with ClusterClient("dev") as client:
        with pytest.raises(TimeoutError):
            client.wait_for_serve(timeout=0)
        with pytest.raises(RaywrightError, match=r"validation error .* applications.0.import_path Field required$"):
            client.deploy_serve({"applications": [{"name": "a"}]})
        config = {"applications": [application("b")]}
        with pytest.raises(ConflictError, match="would remove `a`"):
            client.deploy_serve(config)
        assert client.deploy_serve(config, allow_removal=True) == ["a"]
        status = client.wait_for_serve(timeout=180)
    assert status.running and list(status.applications) == ["b"]
    assert status.applications["b"].deployments["Greeter"].running_replicas == 1
    wait_until(lambda: open_operator.head.request("GET", "/b", port=SERVE_PORT) == (200, "hello from b"))

    assert serve("delete", "--yes")[:2] == (0, "Serve is shut down on cluster `dev`\n")
    assert serve("status").stdout == ""


@pytest.mark.parametrize("cluster", ["llm-abcde", "rayservice/llm"])
def test_a_cluster_of_a_rayservice_is_only_read(operator, raywright, spec, cluster):
    owner = operator.add(
        RAY, "RayService", "llm", spec=SERVICE, status={"activeServiceStatus": {"rayClusterName": "llm-abcde"}}
    )
    operator.add_cluster("llm-abcde", spec=TOKEN_AUTH, owner=owner)
    operator.add_token("llm-abcde")
    reason = (
        "cluster `llm-abcde` belongs to rayservice/llm, whose operator deploys its applications and would undo this"
    )
    assert failure(raywright("serve", "deploy", spec(application("a")), "--cluster", cluster, "--yes")) == reason
    assert failure(raywright("serve", "delete", "--cluster", cluster, "--yes")) == reason
    assert raywright("serve", "status", "--cluster", cluster).code == 0
    with ClusterClient(cluster) as client:
        for change in (client.delete_serve, lambda: client.deploy_serve({"applications": []})):
            with pytest.raises(ConflictError, match=reason):
                change()


def test_a_faulty_spec_is_reported_before_any_cluster_is_asked(serve, spec):
    result = serve("deploy", spec(application("a"), application("a")))
    assert (result.code, result.stdout) == (1, "") and "s.yaml:1:" in result.stderr


def test_rays_own_config_is_to_be_wrapped(serve, write):
    write("app/serve.yaml", json.dumps({"applications": [application("a")]}))
    result = serve("deploy", "app/serve.yaml")
    assert failure(result) == "`app/serve.yaml` is a Serve config, not a spec"
    assert "`kind: service`, a `name` and `serve: serve.yaml`" in result.stderr
    write("app/s.yaml", "{kind: service, name: s, serve: serve.yaml}")
    workspace = Workspace.of(disk(), ["app/s.yaml"], Options())
    assert compile_request(workspace, RULES, "app/s.yaml", "service").body == {"applications": [application("a")]}
