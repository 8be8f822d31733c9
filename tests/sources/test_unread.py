"""Whatever may be a source and was not read is named, and stops all that would take it for removed."""

import json
import shutil

import pytest

from tests.support.stage import CLUSTER, claim, config_map

TEAM = json.dumps(CLUSTER | {"name": "team"})
CLAIM = json.dumps(claim("data"))


@pytest.fixture
def checkout(write, raywright, commit, tmp_path):
    write("raywright.yaml", "name: p\noutput: out\n")
    write("a.yaml", json.dumps(CLUSTER))
    write("team/b.yaml", TEAM)
    write("app/claim.json", CLAIM)
    assert raywright("render", "-o", "out").code == 0
    commit()
    return tmp_path


@pytest.fixture
def stopped(raywright, tmp_path):
    def by(name):
        before = sorted((tmp_path / "out").iterdir())
        for command in (["check", "--strict"], ["render", "-o", "out"], ["diff", "--against", "HEAD"]):
            result = raywright(*command)
            assert result.code in ((2,) if command[0] == "diff" else (1, 2)), command
            assert name in result.stdout + result.stderr, command
        return sorted((tmp_path / "out").iterdir()) == before

    return by


@pytest.mark.parametrize(
    "text",
    [
        CLAIM.replace('"spec": {', '"spec": {{'),
        json.dumps(CLUSTER | {"name": "z"}, indent="\t").replace('"z",', '"z"'),
        json.dumps(dict(reversed(CLUSTER.items()))).replace(",", ",,", 1),
        CLAIM[:12],
        CLAIM.replace('"kind"', '"knd"'),
        CLAIM.replace('"apiVersion"', '"apiversion"'),
        f"[{CLAIM}]",
    ],
    ids=["brace", "tabs", "comma", "cut short", "kind", "apiVersion", "list"],
)
def test_a_slip_in_json(checkout, write, stopped, text):
    write("app/claim.json", text)
    assert stopped("app/claim.json")


def test_other_json_is_no_source(checkout, write, raywright):
    write("package.json", '{"name": "web", "version": "1.0.0"}')
    write("tsconfig.json", '{\n  // Strict.\n  "compilerOptions": {"strict": true,}: \n}')
    write("labels.json", '[{"name": "cat", "image": "cat.png"}]')
    write(".gitignore", "results.json")
    write("results.json", '{"loss": 1}\n{"loss": ')
    assert raywright("check", "--strict").code == 0


def test_a_programs_own_settings_are_shipped_in_silence(checkout, write, raywright):
    write("a.yaml", json.dumps(CLUSTER | {"mounts": {"/app": {"files": "./code"}}}))
    write("code/model.yaml", "{kind: resnet, name: small, workers: 4}")
    write("code/grafana.yaml", "{apiVersion: 1, datasources: []}")
    assert raywright("check", "--strict").code == 0


def test_a_sparse_checkout(checkout, git, stopped):
    git("sparse-checkout", "set", "app", "out")
    assert stopped("team")


def test_a_sparse_checkout_that_holds_all_the_sources(checkout, write, commit, git, raywright):
    write("raywright.yaml", "name: p\nsources: [team]\n")
    commit()
    git("sparse-checkout", "set", "team")
    assert raywright("check", "--strict").code == 0


def test_a_submodule_that_is_not_checked_out(checkout, git, stopped):
    git("update-index", "--add", "--cacheinfo", f"160000,{git('rev-parse', 'HEAD').strip()},lib")
    git("commit", "-qm", "Add a submodule")
    (checkout / "lib").mkdir()
    assert stopped("lib")


def test_a_link_to_a_folder_that_is_gone(checkout, stopped):
    shutil.rmtree(checkout / "team")
    (checkout / "team").symlink_to("../elsewhere")
    assert stopped("team")


def test_a_project_file_among_the_sources(checkout, write, stopped):
    write("team/raywright.yaml", "defaults: {namespace: search}")
    assert stopped("team")


def test_a_manifest_that_a_mount_swallows(checkout, write, stopped):
    write("a.yaml", json.dumps(CLUSTER | {"mounts": {"/app": {"files": "./app"}}}))
    assert stopped("app/claim.json")


def test_exclude_says_that_it_is_no_source(checkout, write, raywright):
    write("team/raywright.yaml", "defaults: {namespace: search}")
    write("raywright.yaml", "name: p\nexclude: [team]\n")
    assert raywright("check", "--strict").code == 0
    assert "removed" in raywright("render", "-o", "out").stderr


def test_silencing_the_warning_lets_nothing_be_deleted(checkout, write, raywright):
    write("team/raywright.yaml", "defaults: {namespace: search}")
    write("raywright.yaml", "name: p\nignore: [source-not-read]\n")
    assert raywright("check", "--strict").code == 0
    assert raywright("render", "-o", "out").code == 2


@pytest.mark.parametrize("command", ["check", "render"])
@pytest.mark.parametrize("stdin", ["", "\n", "# nothing\n---\n", "{apiVersion: v1, kind: List, items: []}"])
def test_empty_input_is_no_pass(raywright, command, stdin):
    result = raywright(command, "-", stdin=stdin)
    assert (result.code, result.stdout) == (2, "")
    assert "standard input is empty" in result.stderr


def test_an_empty_folder_is_no_pass(raywright):
    assert raywright("check").code == 2


def test_a_list_of_specs(raywright):
    result = raywright("check", "-", stdin=f"- {json.dumps(CLUSTER)}")
    assert result.code == 1
    assert "`---`" in result.stdout


def test_a_named_file_is_judged_as_render_judges_it(raywright, write):
    write("a.yaml", "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: x}")
    assert (raywright("check", "a.yaml").code, raywright("render", "a.yaml").code) == (1, 1)


@pytest.mark.slow
def test_a_named_file_past_the_limit(faults, write):
    write("a.yaml", json.dumps(config_map("a") | {"x": [1] * 1_000_001}))
    assert [found.split()[1] for found in faults(None, "a.yaml")] == ["input-limit:"]
