"""How the program ends when something is amiss beyond the files."""

import subprocess
import sys

import pytest

from raywright.cli.commands import diff_command


def test_a_crash_is_no_difference_and_shows_no_value(raywright, monkeypatch):
    monkeypatch.setattr(diff_command, "run", lambda _: {}["hush"])
    result = raywright("diff")
    assert (result.code, result.stdout) == (2, "")
    assert "internal error" in result.stderr
    assert "report it" in result.stderr
    assert "hush" not in result.stderr


@pytest.mark.parametrize(("command", "said"), [("render >&-", "standard output"), ("check - <&-", "standard input")])
def test_a_closed_stream(tmp_path, command, said):
    script = f'"$0" -m raywright {command}'
    done = subprocess.run(["sh", "-c", script, sys.executable], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert f"raywright: {said} is closed" in done.stderr


def test_a_verb_without_its_command(raywright):
    assert "did you mean `job submit`?" in raywright("submit").stderr
