import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from raywright.sources.recognition import RENDERED_HEADER
from tests.support.gitops import PROJECT, SHARED, TRAIN, by_identity, read_all, run, tree

DEV = {"dev/dev_raycluster_shared.yaml", "dev/dev_rayjob_train.yaml", "dev/kustomization.yaml"}
PROD = {name.replace("dev", "prod") for name in DEV}
ALONE = '{kind: cluster, name: NAME, image: "rayproject/ray:2.56.0"}'


@pytest.fixture
def rendered(project, raywright):
    assert raywright("render", "-o", "rendered").code == 0
    return project / "rendered"


def resources(folder):
    return read_all(folder / "kustomization.yaml")[0]["resources"]


def test_each_object_gets_a_file_and_each_environment_a_kustomization(project, raywright):
    result = raywright("render", "-o", "out")
    assert (result.code, result.stdout) == (0, "")
    assert result.stderr.endswith("created   out/prod/kustomization.yaml\nChanged 6 files in out.\n")
    assert set(tree(project / "out")) == DEV | PROD
    text = (project / "out/prod/prod_rayjob_train.yaml").read_text()
    assert text.startswith(f"{RENDERED_HEADER}# Source: workloads/train.yaml\napiVersion: ray.io/v1\n")
    for name in ("dev", "prod"):
        built = run("kustomize", "build", project / "out" / name).objects
        assert by_identity(built) == by_identity(raywright("render", "-e", name).objects)


def test_without_a_project_the_paths_are_everything(write, raywright, tmp_path):
    write("a.yaml", ALONE.replace("NAME", "a"))
    write("b.yaml", ALONE.replace("NAME", "b"))
    assert raywright("render", "-o", "out").code == 0
    assert resources(tmp_path / "out") == ["raycluster_a.yaml", "raycluster_b.yaml"]
    assert raywright("render", "-o", "out", "--check").code == 0, "the output is no source"
    assert raywright("render", "a.yaml", "-o", "out").code == 0
    assert set(tree(tmp_path / "out")) == {"raycluster_a.yaml", "kustomization.yaml"}


def test_plain_render_stays_on_stdout(project, raywright):
    assert len(raywright("render", "-e", "dev").objects) == 2
    assert not (project / "rendered").exists()


def test_the_folder_is_the_same_from_any_working_folder(rendered, project, raywright, monkeypatch):
    monkeypatch.chdir(project / "workloads")
    assert raywright("render", "--check").code == 0


def test_unchanged_files_are_not_touched(rendered, write, raywright):
    def identities():
        return {name: (rendered / name).stat().st_ino for name in tree(rendered)}

    before = identities()
    write("workloads/train.yaml", TRAIN.replace("}", ", overrides: {prod: {timeout: 1h}}}"))
    result = raywright("render", "-o", "rendered")
    assert result.stderr == "updated   rendered/prod/prod_rayjob_train.yaml\nChanged 1 file in rendered.\n"
    assert {name for name, inode in identities().items() if inode != before[name]} == {"prod/prod_rayjob_train.yaml"}


def test_a_crlf_checkout_is_current_and_still_ours(rendered, project, raywright):
    for name, content in tree(rendered).items():
        (rendered / name).write_bytes(content.replace(b"\n", b"\r\n"))
    before = tree(rendered)
    assert raywright("render", "--check").code == 0
    assert raywright("render", "-o", "rendered").stderr == "rendered is up to date.\n"
    assert tree(rendered) == before
    (project / "workloads/train.yaml").unlink()
    raywright("render", "-o", "rendered")
    assert not list(rendered.rglob("*train*"))


def test_check_names_what_is_out_of_date_and_writes_nothing(rendered, project, write, raywright):
    (project / "workloads/train.yaml").unlink()
    write("workloads/new.yaml", SHARED.replace("shared", "new"))
    before = tree(project)
    assert raywright("render", "--check", "-e", "dev") == (
        1,
        "",
        "missing   rendered/dev/dev_raycluster_new.yaml\n"
        "differs   rendered/dev/kustomization.yaml\n"
        "stale     rendered/dev/dev_rayjob_train.yaml\n"
        "rendered is out of date: render to it with `-o`.\n",
    )
    assert raywright("render", "--check", "-o", "absent").code == 1
    assert tree(project) == before
    assert not (project / "absent").exists()


@pytest.mark.parametrize("arguments", [["--check"], ["-o", ""]])
def test_a_folder_must_be_known(write, raywright, arguments):
    write("a.yaml", ALONE.replace("NAME", "a"))
    result = raywright("render", *arguments)
    assert result.code == 2
    assert "there is no folder to render to" in result.stderr


def test_stale_files_go_and_all_others_stay(rendered, project, write, raywright):
    write("rendered/dev/mine.yaml", "kind: Mine")
    write("rendered/dev/notes.txt", RENDERED_HEADER)
    write("rendered/dev/old/kept.yaml", RENDERED_HEADER)
    write("rendered/kustomization.yaml", "resources: [dev]")
    (rendered / "dev/link.yaml").symlink_to("../prod/prod_raycluster_shared.yaml")
    before = set(tree(rendered))
    (project / "workloads/train.yaml").unlink()
    assert raywright("render", "-o", "rendered").code == 0
    assert before - set(tree(rendered)) == {"dev/dev_rayjob_train.yaml", "prod/prod_rayjob_train.yaml"}
    assert resources(rendered / "dev") == ["dev_raycluster_shared.yaml"]


def test_the_last_spec_takes_its_files_along(rendered, project, raywright):
    for spec in (project / "workloads").iterdir():
        spec.unlink()
    assert raywright("render", "-o", "rendered").code == 0
    assert set(tree(rendered)) == {"dev/kustomization.yaml", "prod/kustomization.yaml"}
    assert run("kustomize", "build", rendered / "dev").objects == []


def test_an_empty_path_removes_nothing(write, raywright, tmp_path):
    write("specs/a.yaml", ALONE.replace("NAME", "a"))
    raywright("render", "specs", "-o", "out")
    (tmp_path / "empty").mkdir()
    assert raywright("render", "empty", "-o", "out").code == 2
    assert resources(tmp_path / "out") == ["raycluster_a.yaml"]


def test_a_removed_environment_goes_only_in_a_whole_render(rendered, write, raywright):
    write("raywright.yaml", PROJECT.replace("      prod: {defaults: {namespace: prod}}\n", ""))
    raywright("render", "-o", "rendered", "-e", "dev")
    raywright("render", "-o", "rendered", "workloads/train.yaml")
    assert set(tree(rendered)) == DEV | PROD
    assert raywright("render", "--check").code == 1
    raywright("render", "-o", "rendered")
    assert [path.name for path in rendered.iterdir()] == ["dev"]


def test_a_project_may_lose_and_gain_environments(rendered, write, raywright):
    write("rendered/prod/README.md", "mine")
    write("raywright.yaml", PROJECT.partition("    environments")[0])
    raywright("render", "-o", "rendered")
    flat = {"kustomization.yaml", "raycluster_shared.yaml", "rayjob_train.yaml"}
    assert set(tree(rendered)) == {*flat, "prod/README.md"}
    write("raywright.yaml", PROJECT)
    raywright("render", "-o", "rendered")
    assert set(tree(rendered)) == {*DEV, *PROD, "prod/README.md"}


def test_other_projects_and_copies_in_the_folder_stay(rendered, write, raywright):
    write("other/raywright.yaml", "{name: other, environments: {lab: {}}}")
    write("other/a.yaml", ALONE.replace("NAME", "a"))
    assert raywright("render", "other", "-o", "rendered").code == 0
    write("rendered/backup/kustomization.yaml", (rendered / "dev/kustomization.yaml").read_bytes())
    assert raywright("render", "-o", "rendered").stderr == "rendered is up to date.\n"
    assert set(tree(rendered)) > {*DEV, *PROD, "lab/raycluster_a.yaml"}


def test_some_paths_change_only_what_came_from_them(rendered, project, write, raywright):
    write("workloads/team a/one.yaml", SHARED.replace("shared", "one"))
    write("workloads/team a/two.yaml", SHARED.replace("shared", "two"))
    raywright("render", "-o", "rendered")
    (project / "workloads/team a/one.yaml").unlink()
    (project / "workloads/shared.yaml").unlink()
    write("workloads/team a/two.yaml", SHARED.replace("shared", "three"))
    assert raywright("render", "-o", "rendered", "workloads/team a").code == 0
    expected = ["dev_raycluster_shared.yaml", "dev_raycluster_three.yaml", "dev_rayjob_train.yaml"]
    assert resources(rendered / "dev") == expected
    assert set(tree(rendered / "dev")) == {*expected, "kustomization.yaml"}


def test_a_job_that_reruns_keeps_its_file(project, write, raywright):
    names = set()
    for script in ("a.py", "b.py"):
        write("workloads/train.yaml", f"{{kind: job, name: train, rerun: onChange, entrypoint: python {script}}}")
        raywright("render", "-o", "out")
        assert set(tree(project / "out")) == DEV | PROD
        names.add(read_all(project / "out/dev/dev_rayjob_train.yaml")[0]["metadata"]["name"])
    assert len(names) == 2


def test_names_that_are_alike_or_unsafe_get_files_of_their_own(write, raywright, tmp_path):
    roles = ["system:reader", "system-reader", "System-Reader", "system_reader", "..x", "naïve", "x" * 250, "x" * 251]
    objects = [("rbac.authorization.k8s.io/v1", "ClusterRole", f'name: "{name}"') for name in roles]
    objects += [("v1", "ConfigMap", f"name: same, namespace: {namespace}") for namespace in ("a", "b")]
    objects += [(f"{group}.example.com/v1", "Gateway", "name: same") for group in ("a", "b")]
    objects += [("ray.io.example.com/v1", "Thing", "name: ../../../escape")]
    write("all.yaml", "\n---\n".join(f"{{apiVersion: {v}, kind: {k}, metadata: {{{m}}}}}" for v, k, m in objects))
    write("raywright.yaml", "ignore: [object-name]")
    result = raywright("render", "-o", "out")
    assert result.code == 0, result.stderr
    names = resources(tmp_path / "out")
    assert len({name.lower() for name in names}) == len(objects)
    assert all(name.isascii() and len(name) < 200 and not {":", "/"} & set(name) for name in names)
    assert {"a_configmap_same.yaml", "gateway.a.example.com_same.yaml", "clusterrole_system-reader.yaml"} < set(names)
    assert len(run("kustomize", "build", tmp_path / "out").objects) == len(objects)


def test_a_hashed_and_a_plain_namesake_both_get_a_file(project, write, raywright):
    write("workloads/again.yaml", TRAIN.replace("}", ", rerun: onChange}"))
    assert raywright("render", "-o", "out").code == 0
    assert len(run("kustomize", "build", project / "out/dev").objects) == 3


def test_an_object_without_a_name_is_refused(write, raywright, tmp_path):
    write("a.yaml", "{apiVersion: example.com/v1, kind: Run, metadata: {generateName: run-}}")
    result = raywright("render", "-o", "out")
    assert result.code != 0
    assert "a.yaml:1" in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("prod/kustomization.yaml", lambda path: path.write_text("resources: [mine.yaml]")),
        ("prod/kustomization.yml", lambda path: path.write_text("resources: [mine.yaml]")),
        ("prod/prod_rayjob_train.yaml", lambda path: path.write_bytes(b"\xff mine")),
        ("prod/prod_rayjob_train.yaml", Path.mkdir),
        ("prod/prod_rayjob_train.yaml", lambda path: path.symlink_to("../../nowhere.yaml")),
        ("prod", lambda path: path.write_text("mine")),
        ("prod", lambda path: path.symlink_to("../workloads")),
    ],
)
def test_what_is_in_the_way_stops_all_writing(project, raywright, name, make):
    path = project / "out" / name
    path.parent.mkdir(parents=True)
    make(path)
    before = tree(project)
    result = raywright("render", "-o", "out")
    assert result.code == 2
    assert f"`out/{name}` is in the way" in result.stderr
    checked = raywright("render", "-o", "out", "--check")
    assert checked.code == 1
    assert f"not ours  out/{name}\n" in checked.stderr
    assert tree(project) == before


def test_an_error_in_one_environment_writes_nothing(rendered, write, raywright):
    before = tree(rendered)
    write("workloads/train.yaml", TRAIN.replace("}", ", timeout: 1h, overrides: {prod: {timeout: soon}}}"))
    assert raywright("render", "-o", "rendered").code == 1
    assert tree(rendered) == before


def test_a_full_disk_changes_nothing(rendered, write, raywright, monkeypatch):
    before = tree(rendered)
    write("workloads/train.yaml", TRAIN.replace("train.py", "other.py"))
    write_bytes = Path.write_bytes

    def fill_disk(path, content):
        if b"namespace: prod" in content:
            write_bytes(path, content[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    result = raywright("render", "-o", "rendered")
    assert result.code == 2
    assert "cannot write to `rendered`: No space left on device" in result.stderr
    assert tree(rendered) == before


@pytest.mark.slow
@pytest.mark.parametrize("moves", [0, 1, 3])
def test_a_crash_leaves_folders_that_build_and_the_next_render_tidies_up(rendered, project, write, raywright, moves):
    write("workloads/train.yaml", TRAIN.replace("name: train", "name: tune"))
    crashing = f"""
import os, itertools
from raywright.cli.main import run
replace, calls = os.replace, itertools.count()
os.replace = lambda *paths: replace(*paths) if next(calls) < {moves} else os._exit(9)
run(["render", "-o", "rendered"])"""
    assert subprocess.run([sys.executable, "-c", crashing], cwd=project).returncode == 9
    for name in ("dev", "prod"):
        assert len(run("kustomize", "build", rendered / name).objects) == 2
    raywright("render", "-o", "rendered")
    raywright("render", "-o", "fresh")
    assert tree(rendered) == tree(project / "fresh")
