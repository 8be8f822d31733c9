"""Projects that share a repository or a rendered folder, move, or change their names."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from raywright.language.options import Options
from raywright.workflows import output_folder
from raywright.workflows.render import render_to_folder
from tests.support.stage import CLUSTER, NEW_IMAGE


@pytest.fixture
def team(write):
    def write_project(folder, *clusters, **settings):
        write(f"{folder}/raywright.yaml", json.dumps({"name": folder.rpartition("/")[2]} | settings))
        for name in clusters:
            write(f"{folder}/{name}.yaml", json.dumps(CLUSTER | {"name": name}))

    return write_project


@pytest.fixture
def changes(raywright):
    def listed(*paths):
        result = raywright("diff", "--against", "HEAD", "--format", "json", *paths)
        assert result.code in (0, 1), result.stderr
        return sorted((change["action"], change["name"]) for change in result.json["changes"])

    return listed


@pytest.mark.parametrize("name", ["y", "x", None])
def test_a_project_keeps_out_of_the_files_of_another(team, raywright, tmp_path, name):
    team("x", "a")
    team("y", "b", name=name)
    assert raywright("render", "x", "-o", "out").code == 0
    for path in ("y", "y/b.yaml") if name != "x" else ("y",):
        result = raywright("render", path, "-o", "out")
        assert (result.code, "`x`" in result.stderr) == (2, True)
    assert sorted(os.listdir(tmp_path / "out")) == ["kustomization.yaml", "raycluster_a.yaml"]


def test_so_does_a_loose_spec(team, write, raywright):
    team("x", "a")
    write("z/c.yaml", json.dumps(CLUSTER))
    raywright("render", "x", "-o", "out")
    assert raywright("render", "z/c.yaml", "-o", "out").code == 2


def test_so_does_the_hook(team, git, raywright, tmp_path):
    for name in "ab":
        team(f"teams/{name}", name, environments={"prod": {}}, output="../../rendered")
    git("add", "-A")
    assert raywright("render", "--pre-commit").code == 2
    assert (tmp_path / "rendered/prod/raycluster_a.yaml").exists()


def test_a_renamed_project_keeps_its_folder_if_it_removes_nothing(team, raywright, tmp_path):
    team("x", "a", "b")
    raywright("render", "x", "-o", "out")
    team("x", name="new")
    assert raywright("render", "x", "-o", "out").code == 0
    team("x", name="newer")
    (tmp_path / "x/b.yaml").unlink()
    assert "if this one was renamed, delete the folder" in raywright("render", "x", "-o", "out").stderr
    assert (tmp_path / "out/raycluster_b.yaml").exists()


def test_a_folder_left_under_two_old_names_is_not_up_to_date(team, raywright):
    team("x", "a", environments={"prod": {}})
    raywright("render", "x", "-o", "out")
    team("x", name="new", environments={"live": {}})
    assert "out/prod" in raywright("render", "x", "-o", "out").stderr
    assert "out/prod" in raywright("render", "x", "-o", "out", "--check").stderr


def test_two_renders_at_once_leave_one_set_of_files(write, raywright, tmp_path, monkeypatch):
    write("raywright.yaml", "{name: p, vars: {n: a}}")
    write("a.yaml", json.dumps(CLUSTER | {"name": "c-${vars.n}"}))
    raywright("render", "-o", "out")
    locked, both_have_planned = output_folder._locked, Barrier(2, timeout=60)
    monkeypatch.setattr(output_folder, "_locked", lambda *args: (both_have_planned.wait(), locked(*args))[1])

    def render(value):
        render_to_folder([], Options(variables={"n": value}), "out", lambda _: None, write=True)

    with ThreadPoolExecutor() as threads:
        list(threads.map(render, "bc"))
    assert len(list(tmp_path.glob("out/raycluster*"))) == 1


@pytest.mark.parametrize("paths", [(), (".",), ("teams",), ("teams/a", "teams/b")])
def test_a_diff_above_several_projects_covers_them(team, commit, changes, paths):
    for name in "ab":
        team(f"teams/{name}", name, defaults={"namespace": name})
    commit()
    team("teams/b", defaults={"namespace": "new"})
    assert changes(*paths) == [("create", "b"), ("delete", "b")]


def test_and_one_that_is_gone(team, commit, changes, tmp_path):
    for name in "ab":
        team(f"teams/{name}", name)
    commit()
    shutil.rmtree(tmp_path / "teams/b")
    assert changes() == [("delete", "b")]


@pytest.mark.parametrize("name", ["p", None])
def test_a_moved_project_is_followed(team, commit, changes, tmp_path, name):
    team("p", "a", "b", name=name)
    commit()
    (tmp_path / "p").rename(tmp_path / "q")
    (tmp_path / "q/b.yaml").unlink()
    assert changes("q") == [("delete", "b")]


def test_a_hook_in_a_linked_work_tree(team, commit, git, write, tmp_path):
    team("p", "a", "b")
    commit()
    said = tmp_path / "said"
    hook = f"#!/bin/sh\n'{sys.executable}' -m raywright diff p --against HEAD > '{said}'\nexit 0\n"
    write(".git/hooks/pre-commit", hook).chmod(0o755)
    git("worktree", "add", "-q", "linked")
    git("-C", "linked", "rm", "-q", "p/b.yaml")
    git("-C", "linked", "commit", "-qm", "Remove b")
    assert "delete RayCluster b" in said.read_text()
    assert "create" not in said.read_text()


def test_the_committed_output_is_what_runs(team, raywright, commit, changes, tmp_path):
    team("p", "a", output="out")
    raywright("render", "p", "-o", "p/out")
    file = tmp_path / "p/out/raycluster_a.yaml"
    file.write_text(file.read_text().replace(CLUSTER["image"], NEW_IMAGE["image"]))
    commit()
    raywright("render", "p", "-o", "p/out")
    assert changes("p") == [("update", "a")]
    commit()
    assert changes("p") == []
    file.unlink()
    assert changes("p") == [("delete", "a")]


def test_nothing_to_compare_is_not_no_changes(write, commit, raywright):
    write("README.md", "Nothing here.")
    commit()
    assert raywright("diff", "--against", "HEAD").code == 2


@pytest.mark.parametrize("contexts", [("us", "eu"), (None, None)])
@pytest.mark.parametrize("loser", ["a", "b"])
def test_a_namesake_in_another_project_hides_no_deletion(team, commit, changes, tmp_path, contexts, loser):
    for name, context in zip("ab", contexts, strict=True):
        team(name, "x", environments={"prod": {"context": context}})
    commit()
    (tmp_path / loser / "x.yaml").unlink()
    assert changes() == [("delete", "x")]


def test_an_object_may_move_between_projects(team, commit, changes, tmp_path):
    team("a", "x")
    team("b")
    commit()
    (tmp_path / "a/x.yaml").rename(tmp_path / "b/x.yaml")
    assert changes() == []


def test_a_project_below_another_and_outside_its_sources(team, write, commit, changes, tmp_path):
    write("raywright.yaml", "sources: [w]")
    write("w/a.yaml", json.dumps(CLUSTER))
    team("teams/b", "y")
    commit()
    assert changes(".") == []
    shutil.rmtree(tmp_path / "teams")
    assert (changes(), changes(".")) == ([], [("delete", "y")])


def test_other_yaml_beside_the_projects_is_named(team, write, commit, raywright):
    team("a", "x")
    write("mkdocs.yml", "site_name: Docs")
    commit()
    result = raywright("diff", "--against", "HEAD")
    assert (result.code, "`mkdocs.yml`" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: None,
        lambda text: text + "images: [{name: rayproject/ray, newTag: 2.40.0}]\n",
        lambda text: text.partition("\n")[2],
        lambda text: text.partition("resources")[0] + "resources: 3",
    ],
    ids=["gone", "images", "no header", "no list"],
)
def test_a_rendered_folder_that_cannot_be_compared(team, raywright, commit, tmp_path, spoil):
    team("p", "a", output="out")
    raywright("render", "p", "-o", "p/out")
    commit()
    file = tmp_path / "p/out/kustomization.yaml"
    if text := spoil(file.read_text()):
        file.write_text(text)
    else:
        shutil.rmtree(file.parent)
    result = raywright("diff", "--against", "HEAD", "p")
    assert (result.code, "`p/out` has changed, and was not compared" in result.stderr) == (2, True)
