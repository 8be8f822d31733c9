"""The pipeline is handed its files and its rules, and what it gives back does not change."""

import builtins
import os
from pathlib import Path

import pytest

from raywright.language.options import Options
from raywright.pipeline.whole_build import compile_workspace
from raywright.rules.catalogue import RULES, STAGE_RULES
from raywright.sources.files import Memory
from raywright.sources.workspace import Workspace

IMAGE = "image: rayproject/ray:2.56.0\n"
TEXTS = {
    "raywright.yaml": "{name: p, environments: {dev: {}, prod: {}}, exclude: [drafts/]}",
    "drafts/broken.yaml": "{",
    "app/main.py": "print(1)",
    "specs/shared.yaml": f"kind: cluster\nname: shared\n{IMAGE}mounts: {{/app: {{files: ../app}}}}",
    "specs/api.yaml": "kind: service\nname: api\ncluster: shared\nserve: serve.yaml",
    "specs/serve.yaml": "applications: [{import_path: 'main:app'}]",
}


def build(texts, rules=RULES, paths=()):
    workspace = Workspace.of(Memory(Path("/no/such/folder"), texts), paths, Options())
    return compile_workspace(workspace, rules, every_environment=True)


def test_a_project_in_memory_compiles_with_no_disk_and_no_working_folder(monkeypatch):
    expected = build(TEXTS)
    with monkeypatch.context() as patched:
        for module, name in ((builtins, "open"), *((os, name) for name in ("getcwd", "stat", "lstat", "listdir"))):
            patched.setattr(module, name, None)
        result = build(TEXTS)
    assert result.diagnostics == ()
    assert [each.identity.kind for each in result.environments[0].objects] == ["Job", "ConfigMap", "RayCluster"]
    assert result.environments[1].manifests == expected.environments[1].manifests


def test_a_spec_alone_renders_as_with_its_project():
    alone = build(TEXTS, paths=["specs/api.yaml"])
    assert alone.environments[0].manifests == build(TEXTS).environments[0].manifests[:1]


def test_only_the_given_rules_run():
    texts = {"a.yaml": f"kind: cluster\nname: a\n{IMAGE}head: {{memory: 1Gi}}"}
    assert [diagnostic.rule for diagnostic in build(texts).diagnostics] == ["ray-memory"]
    assert build(texts, STAGE_RULES).diagnostics == ()


def test_results_are_frozen():
    result = build(TEXTS)
    assert {type(part) for part in (result.environments, result.diagnostics, result.environments[0].objects)} == {tuple}
    with pytest.raises(AttributeError):
        result.whole_project = False


def test_a_finding_lists_its_environments_as_data():
    spec = f"kind: cluster\nname: a\n{IMAGE}ignore: [nope]\noverrides: {{prod: {{head: {{memory: 1Gi}}}}}}"
    everywhere, in_prod = build(TEXTS | {"a.yaml": spec}).diagnostics
    assert (everywhere.environments, in_prod.environments) == (("dev", "prod"), ("prod",))
    assert "prod" not in in_prod.message


def test_a_variable_that_one_environments_serve_file_uses_is_not_called_unused():
    api = TEXTS["specs/api.yaml"] + "\noverrides: {prod: {serve: prod.yaml, vars: {x: main}}}"
    serve = "applications: [{import_path: '${vars.x}:app'}]"
    assert build(TEXTS | {"specs/api.yaml": api, "specs/prod.yaml": serve}).diagnostics == ()


def test_a_field_gets_the_specs_key_and_a_value_stays_as_written():
    [finding] = build({"a.yaml": f"kind: cluster\nname: a\n{IMAGE}serviceAccount: serviceAccountName"}).diagnostics
    assert finding.message.startswith("`serviceAccount` is `serviceAccountName`,")
    [finding] = build({"a.yaml": f"kind: cluster\nname: a\n{IMAGE}pod: {{serviceAccountName: A}}"}).diagnostics
    assert finding.message.startswith("`serviceAccountName` is `A`,")
