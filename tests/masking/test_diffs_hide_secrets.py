"""A reviewer can read an edit, but not the secret in it."""

import json

import pytest

from raywright.lower.command_line import cli_entrypoint, decoded_command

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
