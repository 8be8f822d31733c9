"""A reviewer can read an edit, but not the secret in it."""

import json

import pytest

from raywright.lower.command_line import cli_entrypoint, decoded_command
from tests.support.stage import BATCH, CLUSTER

JOB = {"kind": "job", "name": "t", "image": "rayproject/ray:2.56.0", "entrypoint": "python a.py"}
every_format = pytest.mark.parametrize("form", ["text", "json", "markdown"])


@every_format
@pytest.mark.parametrize(
    "keys",
    [
        {"entrypoint": 'python a.py --token "S3CRET"'},
        {"entrypoint": "cd x && python a.py --password 'S3CRET'"},
        {"entrypoint": "HF_TOKEN='S3CRET' python a.py"},
        {"entrypoint": 'HF_TOKEN="S3CRET" python a.py'},
        {"env": {"DB": "postgres://u:S3CRET/x@h/d"}},
        {"env": {"DB": "postgres://u:p@S3CRET@h/d"}},
        {"env": {"H": "Authorization: Basic S3CRET"}},
        {"vars": {"a": "S3CRET-99"}, "env": {"HF_TOKEN": "${vars.a}", "COPY": "${vars.a}"}},
    ],
)
@pytest.mark.slow
def test_the_diff_and_explain_mask_it(raywright, edit, keys, form):
    for result in (edit(json.dumps(JOB), json.dumps(JOB | keys), "--format", form), raywright("explain", "t")):
        assert "***" in result.stdout
        assert "S3CRET" not in result.stdout + result.stderr


@every_format
def test_a_base64_entrypoint_is_shown_decoded(edit, form):
    old_ray = JOB | {"image": "rayproject/ray:2.52.0"}
    before, after = (json.dumps(old_ray | {"entrypoint": f"HF_TOKEN=S3CRET python {name} $HOME"}) for name in "ab")
    shown = edit(before, after, "--format", form).stdout
    assert "(Base64, decoded) HF_TOKEN=*** python a $HOME" in shown
    assert "(Base64, decoded) HF_TOKEN=*** python b $HOME" in shown
    assert "base64 -d" not in shown


def test_nothing_can_hide_beside_the_base64():
    entrypoint = cli_entrypoint("echo $HOME", None)
    assert decoded_command(entrypoint) == "echo $HOME"
    assert decoded_command(entrypoint + "; other") is None


@every_format
@pytest.mark.parametrize("args", ["{HF_TOKEN:S3CRET}", "{password: ab,S3CRET}"])
def test_a_secret_that_became_a_key_is_masked(raywright, edit, args, form):
    spec = "kind: service\nname: s\nimage: rayproject/ray:2.56.0\nserve:\n  applications:\n  - name: a\n"
    spec += "    import_path: a:b\n    args: "
    for result in (edit(spec + "{a: 1}", spec + args, "--format", form), raywright("explain", "s")):
        assert "***" in result.stdout
        assert "S3CRET" not in result.stdout + result.stderr


def test_a_diff_against_a_cluster_shows_neither_secret(stage):
    def specs(secret):
        command = {"entrypoint": f"cd x && python a.py --token '{secret} x' $HOME"}
        return JOB | command | {"image": "rayproject/ray:2.52.0"}, BATCH | command, CLUSTER | {"env": {"PWD": secret}}

    applied = stage.apply(*specs("S3CRET-1"))
    stage.sources(*specs("S3CRET-2"))
    for form in ("text", "json", "markdown"):
        result = stage.run("diff", "--format", form)
        assert "(Base64, decoded) cd x && python a.py --token *** $HOME" in result.stdout
        assert "S3CRET" not in f"{applied} {result}"


@every_format
def test_a_shipped_file_is_masked_line_by_line(raywright, write, commit, form):
    write("a.yaml", json.dumps(JOB | {"mounts": {"/app": {"files": "./app"}}}))
    write("app/a.py", "print(1)\n")
    commit()
    write("app/a.py", "# It's new.\nlogin(token='S3CRET S3CRET', retries=3)\n")
    write("app/secrets.txt", "S3CRET")
    shown = raywright("diff", "--against", "HEAD", "--format", form).stdout
    assert "login(token=***, retries=3)" in shown
    assert "S3CRET" not in shown
