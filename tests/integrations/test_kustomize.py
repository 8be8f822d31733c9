import json

import pytest

from tests.support.gitops import TRAIN, by_identity, run

pytestmark = pytest.mark.slow

GENERATOR = """
    apiVersion: raywright/v1
    kind: Render
    metadata:
      name: workloads
      annotations:
        config.kubernetes.io/function: "exec: {path: raywright, args: [ARGUMENTS]}"
    spec: SETTINGS
"""
AWKWARD = ["yes", "2024-1-1", "0755", "1e3", "a: b", "two\nlines\n\n", " padded ", "${HOME}", "é\t"]


@pytest.fixture
def build(write, tmp_path):
    def build_overlay(settings, arguments="krm", folder="overlay", kustomization="generators: [raywright.fn.yaml]"):
        write(f"{folder}/raywright.fn.yaml", GENERATOR.replace("SETTINGS", settings).replace("ARGUMENTS", arguments))
        write(f"{folder}/kustomization.yaml", kustomization)
        return run("kustomize", "build", "--enable-alpha-plugins", "--enable-exec", tmp_path / folder)

    return build_overlay


def test_the_function_gives_what_render_gives(project, write, raywright, build):
    env = json.dumps({f"V{number}": text for number, text in enumerate(AWKWARD)})
    write("workloads/train.yaml", TRAIN.replace("}", f", env: {env}}}"))
    expected = raywright("render", "-e", "prod").objects
    assert by_identity(build("{environment: prod}").objects) == by_identity(expected)


def test_settings_choose_and_arguments_beat_them(project, write, build):
    write("workloads/train.yaml", '{kind: job, name: t, schedule: "@daily", entrypoint: "run ${vars.a} ${vars.b}"}')
    settings = """{paths: [../workloads/train.yaml], environment: dev, kuberay: 1.6,
        featureGates: {RayCronJob: true}, vars: {a: "2.10", b: mine}}"""
    [job] = build(settings, "krm, -e, prod, --var, b=theirs").objects
    assert (job["metadata"]["namespace"], job["spec"]["jobTemplate"]["entrypoint"]) == ("prod", "run 2.10 theirs")


def test_the_generators_own_file_is_no_output(write, build):
    write("specs/train.yaml", TRAIN.replace("}", ', image: "rayproject/ray:2.56.0"}'))
    assert [each["kind"] for each in build("{}", folder="specs").objects] == ["RayJob"]


def test_as_a_transformer_it_keeps_other_resources(project, write, build):
    write("overlay/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {a: 'yes'}}")
    result = build("{environment: dev}", kustomization="{resources: [map.yaml], transformers: [raywright.fn.yaml]}")
    objects = by_identity(result.objects)
    assert (len(objects), objects["ConfigMap", None, "kept"]["data"]) == (3, {"a": "yes"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("{}", "choose one with -e"),
        ("{enviroment: dev}", "did you mean `environment`?"),
        ("{environment: dev, paths: [absent]}", "there is no file or folder `absent`"),
        ("{environment: dev, paths: ['-']}", "`-` cannot be a path"),
        ("{environment: dev, paths: [../broken.yaml]}", "did you mean `entrypoint`?"),
        ("{environment: dev, paths: [../empty.yaml]}", "there are no specs or manifests"),
    ],
)
def test_a_fault_fails_the_build(project, write, build, settings, message):
    write("broken.yaml", TRAIN.replace("entrypoint", "entrypont"))
    write("empty.yaml", "")
    result = build(settings)
    assert (result.code, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    "text",
    ["", "[1]", "kind: Other", "{kind: ResourceList, items: 3}", "{kind: ResourceList, functionConfig: 3}", "a: ["],
)
def test_other_input_is_refused(project, raywright, text):
    result = raywright("krm", "-e", "dev", stdin=text)
    assert result.code != 0
    assert result.stdout == ""
    assert "ResourceList" in result.stderr or "functionConfig" in result.stderr
