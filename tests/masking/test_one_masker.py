"""What one output hides, every output hides."""

import pytest

JOB = "kind: job\nname: a\nimage: rayproject/ray:2.56.0\n"


@pytest.mark.parametrize("words", ["""--cfg '{"api_key": "hush"}'""", "token = hush", "api_key:hush"])
def test_explain_the_excerpt_and_the_diff_agree(raywright, edit, write, words):
    outputs = [edit(JOB + "entrypoint: a", JOB + f"entrypoint: |-\n  python a.py {words}"), raywright("explain", "a")]
    write("spec.yaml", JOB + f"entrypoint: a\nnotes: x {words.replace(': ', ':')}")
    for result in (*outputs, raywright("check")):
        assert "***" in result.stdout
        assert "hush" not in result.stdout + result.stderr
