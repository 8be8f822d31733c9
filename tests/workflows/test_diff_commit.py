"""`diff --against`, for the things that happen to a repository."""

import os

import pytest

PROJECT = "name: demo\nsources: [workloads]\nenvironments:\n"
DEV = "  dev: {defaults: {namespace: dev}}\n"
PROD = "  prod: {defaults: {namespace: prod}}\n"


def cluster(name, extra=""):
    return f"kind: cluster\nname: {name}\nimage: rayproject/ray:2.52.0\n{extra}"


@pytest.fixture
def diff(raywright):
    def listed(*arguments):
        result = raywright("diff", "--against", "HEAD", "--format", "json", *arguments)
        assert result.code in (0, 1), result.stderr
        assert result.code == bool(result.json["changes"])
        return [(change["environment"], change["action"], change["name"]) for change in result.json["changes"]]

    return listed


@pytest.fixture
def project(write, commit):
    write("raywright.yaml", PROJECT + DEV + PROD)
    write("workloads/a.yaml", cluster("a"))
    commit()


def test_every_environment_is_covered_and_nothing_is_touched(project, write, git, diff, tmp_path):
    write("workloads/a.yaml", cluster("a", "overrides: {prod: {head: {cpu: 4}}}"))
    write("workloads/b.yaml", cluster("b", "only: [dev]"))
    git("add", "workloads/b.yaml")

    def files():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    assert diff() == [("dev", "create", "b"), ("prod", "update", "a")]
    assert diff("-e", "prod") == [("prod", "update", "a")]
    assert files() == before


def test_a_deleted_spec(project, write, diff, tmp_path):
    (tmp_path / "workloads/a.yaml").unlink()
    write("workloads/b.yaml", cluster("b"))
    assert diff("-e", "dev") == [("dev", "create", "b"), ("dev", "delete", "a")]


def test_a_path_that_is_new(project, write, diff):
    write("workloads/b.yaml", cluster("b"))
    assert diff("workloads/b.yaml", "-e", "dev") == [("dev", "create", "b")]


def test_environments_added_and_removed(project, write, diff):
    write("raywright.yaml", PROJECT + DEV + "  test: {defaults: {namespace: test}}\n")
    assert diff() == [("test", "create", "a"), ("prod", "delete", "a")]
    assert diff("-e", "test") == [("test", "create", "a")]


def test_renaming_an_environment_changes_nothing(project, write, diff):
    write("raywright.yaml", PROJECT + DEV + PROD.replace("prod:", "live:"))
    assert diff() == []


def test_a_commit_from_before_the_project(write, commit, diff):
    write("compose.yaml", "services: {}")
    commit()
    write("raywright.yaml", PROJECT + DEV)
    write("workloads/a.yaml", cluster("a"))
    assert diff() == [("dev", "create", "a")]


def test_a_project_in_a_folder_that_is_new(write, commit, diff):
    commit()
    write("ml/raywright.yaml", PROJECT + DEV)
    write("ml/workloads/a.yaml", cluster("a"))
    assert diff("ml") == [("dev", "create", "a")]


def test_from_a_subfolder_with_files_links_and_attributes(write, commit, diff, tmp_path, monkeypatch):
    write(".gitattributes", "* export-ignore\n*.py eol=crlf\n")
    write("ml/raywright.yaml", "sources: [workloads]")
    write("ml/workloads/a.yaml", cluster("a", "mounts: {/app: {files: ./app}}"))
    write("ml/workloads/app/main.py", b"print(1)\r\n")
    write("shared/b.yaml", cluster("b"))
    os.symlink("../../shared/b.yaml", tmp_path / "ml/workloads/b.yaml")
    commit()
    monkeypatch.chdir(tmp_path / "ml/workloads")
    assert diff() == []
    write("ml/workloads/app/main.py", b"print(2)\r\n")
    assert [action for _, action, _ in diff()] == ["create", "update", "delete"]


def test_an_old_commit_that_fails_a_rule_is_still_compared(edit):
    result = edit(cluster("a", "container: {name: Bad_Name}"), cluster("a"))
    assert result.stdout.startswith("~ update RayCluster a")
    assert "warning: the sources at HEAD do not pass `check`" in result.stderr


def test_an_old_manifest_of_the_wrong_shape(edit):
    broken = "{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: a, labels: x}, spec: {workerGroupSpecs: [1]}}"
    assert edit(broken, cluster("a")).stdout.startswith("~ update RayCluster a")


def test_an_old_commit_that_does_not_compile(write, commit, raywright):
    write("a.yaml", "kind: cluster\nname: [")
    commit()
    write("a.yaml", cluster("a"))
    result = raywright("diff", "--against", "HEAD")
    assert (result.code, result.stdout) == (2, "")
    assert "the sources at `HEAD` do not compile, so there is nothing to compare with: a.yaml:" in result.stderr


def test_errors_in_the_work_tree_exit_with_2(project, write, raywright):
    write("workloads/a.yaml", cluster("a", "wrokers: {}"))
    result = raywright("diff", "--against", "HEAD")
    assert (result.code, result.stdout) == (2, "")


@pytest.mark.parametrize("ref", ["nowhere", "--output=x", "", "HEAD:workloads"])
def test_not_a_commit(project, raywright, ref):
    result = raywright("diff", f"--against={ref}")
    assert result.code == 2
    assert f"there is no commit `{ref}`" in result.stderr


def test_not_a_repository(write, raywright, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    write("a.yaml", cluster("a"))
    result = raywright("diff", "--against", "HEAD")
    assert result.code == 2
    assert "--against needs sources in a git repository" in result.stderr


def test_a_commit_given_as_a_path(project, raywright):
    assert "write --against HEAD" in raywright("diff", "HEAD").stderr
    assert "--against" not in raywright("diff", "nowhere").stderr


def test_only_a_shallow_clone_is_told_to_fetch(project, git, raywright, write):
    assert "shallow" not in raywright("diff", "--against", "nowhere").stderr
    write(".git/shallow", git("rev-parse", "HEAD"))
    assert "this clone is shallow" in raywright("diff", "--against", "nowhere").stderr
