"""The warning about a secret that is written out."""

import json

import pytest

BASE = {"name": "a", "image": "rayproject/ray:2.56.0"}
JOB = BASE | {"kind": "job", "entrypoint": "python a.py", "workers": {"w": {}}}
SERVE = {"applications": [{"name": "a", "import_path": "a:b", "args": {"api_key": "hush"}}]}
SERVICE = BASE | {"kind": "service", "serve": SERVE}
RUNTIME_ENV = {"runtimeEnv": {"env_vars": {"HF_TOKEN": "hush"}}}
ENTRYPOINT = {"entrypoint": "python a.py --token 'hush' $HOME"}


@pytest.fixture
def warnings(raywright):
    def found(text):
        diagnostics = raywright("check", "-", "--format", "json", stdin=text).json["diagnostics"]
        assert [each for each in diagnostics if each["severity"] == "error"] == []
        return [each for each in diagnostics if each["rule"] == "literal-secret"]

    return found


@pytest.mark.parametrize(
    ("spec", "path"),
    [
        (JOB | {"env": {"HF_TOKEN": "hush"}}, "env.HF_TOKEN"),
        (JOB | {"env": {"A": "hf_" + "aB3" * 11}}, "env.A"),
        (JOB | {"env": {"DB": "postgres://u:hush@h/d"}}, "env.DB"),
        (JOB | {"env": {"MAPS_KEY": "a1b2c3d4e5f6a7b8c9"}}, "env.MAPS_KEY"),
        (JOB | RUNTIME_ENV, "runtimeEnv"),
        (JOB | RUNTIME_ENV | {"renderAs": "Job"}, "runtimeEnv.env_vars.HF_TOKEN"),
        (JOB | ENTRYPOINT, "entrypoint"),
        (JOB | ENTRYPOINT | {"renderAs": "Job"}, "entrypoint"),
        (JOB | ENTRYPOINT | {"image": "rayproject/ray:2.52.0"}, "entrypoint"),
        (JOB | {"faultTolerance": {"redis": "r:6379", "password": "hush"}}, "faultTolerance.password"),
        (JOB | {"head": {"rayStartParams": {"redis-password": "hush"}}}, "head.rayStartParams.redis-password"),
        (JOB | {"pod": {"initContainers": [{"name": "i", "image": "i:1", "args": ["--token", "hush"]}]}}, "pod."),
        (SERVICE, "serve"),
        (SERVICE | {"cluster": "c"}, "serve.applications[0].args.api_key"),
    ],
)
def test_one_warning_points_at_the_secret(warnings, spec, path):
    [found] = warnings(json.dumps(spec))
    assert found["path"].startswith(path)
    assert "`{secret: NAME, key: KEY}`" in found["hint"]


def test_a_manifest_is_told_its_own_remedy(raywright, warnings):
    rendered = raywright("render", "-", stdin=json.dumps(JOB | {"head": {"env": {"HF_TOKEN": "hush"}}})).stdout
    [found] = warnings(rendered.partition("\n")[2])
    assert "secretKeyRef" in found["hint"]


@pytest.mark.parametrize("form", ["RayJob", "Job"])
def test_no_false_alarm(warnings, form):
    values = ["", "$${X}", "$(X)", "$X", "true", "0", "4096", "/var/run/Key.json", "<your token>", "Bearer $(X)"]
    env = {f"A{index}_TOKEN": value for index, value in enumerate(values)} | {
        "HF_TOKEN": {"secret": "hf", "key": "token"},
        "MAX_TOKENS": 5,
        "EOS_TOKEN": "end",
        "TOKENIZER": "gpt2",
        "PARTITION_KEY": "date",
        "SECRET_NAME": "db",
        "TOKEN_URL": "https://example.com/token",
        "DB": "postgres://u:$(PASSWORD)@h/d",
        "DATA": "abfss://container@account.example.com/a",
    }
    entrypoint = 'python a.py --token "$HF_TOKEN" --max-tokens 5 --tokenizer x --secret name'
    assert warnings(json.dumps(JOB | {"env": env, "entrypoint": entrypoint, "renderAs": form, "auth": "token"})) == []
