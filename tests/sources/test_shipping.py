"""`files` ships from a work tree what it would ship from its clean checkout."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.stage import CLUSTER


@pytest.fixture
def shipped(write, raywright):
    write("raywright.yaml", "name: p")
    write("app/a.py", "1")

    def contents(folder="app"):
        write("a.yaml", json.dumps(CLUSTER | {"mounts": {"/app": {"files": folder}}}))
        (files,) = (each for each in raywright("render").objects if each["kind"] == "ConfigMap")
        return sorted(files["data"].values())

    return contents


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("ignore_file", [".gitignore", "app/.gitignore", ".git/info/exclude"])
def test_ignored_files_are_left_out(shipped, write, git, commit, ignore_file, committed):
    write(ignore_file, "credentials.json\nckpt/\n")
    if committed:
        commit()
    write("app/credentials.json", "hush")
    write("app/new/credentials.json", "hush")
    write("app/new/b.py", "2")
    write("app/ckpt/model", "x" * 2**21)
    assert shipped() == ["1", "2"]


def test_a_tracked_file_ships_whatever_ignores_it(shipped, write, git):
    write(".gitignore", "*.py")
    write("app/b.py", "2")
    git("add", "-f", "app/a.py")
    assert shipped() == ["1"]


@pytest.mark.parametrize("pattern", ["build/", "build/app", "/build"])
def test_an_ignored_folder_ships_whole(shipped, write, git, pattern):
    write(".gitignore", f"{pattern}\n*.so\n")
    write("build/app/a.py", "1")
    write("build/app/b.so", "2")
    assert shipped("build/app") == ["1", "2"]


def test_a_clean_tree_has_no_changes(shipped, write, commit, raywright):
    write(".gitignore", "secrets.txt")
    write("app/secrets.txt", "hush")
    shipped()
    commit()
    assert raywright("diff", "--against", "HEAD").code == 0


def test_with_no_repository_to_ask_there_is_a_warning(shipped, write, faults):
    write("app/.gitignore", "credentials.json")
    write("app/credentials.json", "2")
    assert shipped() == ["1", "2"]
    (found,) = faults()
    assert "ignored-file-shipped: this ships `app/credentials.json`" in found


def test_files_that_are_not_checked_out_are_missed(shipped, write, git, commit, faults):
    write("app/lib/b.py", "2")
    write("app/kept/c.py", "3")
    shipped()
    commit()
    git("sparse-checkout", "set", "app/kept")
    assert any("only a part of the files would be shipped" in found for found in faults())


def test_rendered_output_is_not_shipped(shipped, raywright):
    shipped(".")
    assert raywright("render", "-o", "out").code == 0
    assert raywright("render", "-o", "out", "--check").code == 0


def test_a_name_that_the_locale_cannot_spell(write, tmp_path):
    write("dö nner/a.py", "1")
    write("a.yaml", json.dumps(CLUSTER | {"mounts": {"/app": {"files": "dö nner"}}}, ensure_ascii=False))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, "-m", "raywright", "render", "a.yaml"]
    done = subprocess.run(command, cwd=tmp_path, env=ascii_only, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 or "set PYTHONUTF8=1" in done.stderr
