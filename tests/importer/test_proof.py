"""The proof refuses every difference that means something, whatever the drafting does."""

import pytest

from raywright.importer import migration
from raywright.importer.proof import differences
from raywright.releases import Target
from raywright.yamlio import dump_all
from tests.importer.round_trip import cluster, group, job

A, B = {"name": "A", "value": "1"}, {"name": "B", "value": "2"}


def with_spec(**fields):
    return cluster() | {"spec": cluster()["spec"] | fields}


def egress(peer):
    return with_spec(networkPolicy={"head": {"egressRules": [{"to": [peer]}]}})


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (cluster(env=[], resources={}), cluster(resources={"limits": {}})),
        (cluster(env=[{"name": "A"}]), cluster(env=[{"value": "", "name": "A"}])),
        (cluster(resources={"limits": {"cpu": 1}}), cluster(resources={"limits": {"cpu": "1"}})),
        (cluster(ports=[{"containerPort": 1}]), cluster(ports=[{"containerPort": 1, "protocol": "TCP"}])),
        (cluster("c", group()), cluster("c", group() | {"numOfHosts": 1})),
        (job(runtimeEnvYAML="pip: [a]\nb: 1"), job(runtimeEnvYAML="b: 1 # why\npip:\n  - 'a'\n", backoffLimit=0)),
    ],
)
def test_these_say_the_same(one, other):
    assert differences(one, other, Target.of()) == []


@pytest.mark.parametrize(
    ("one", "other", "field"),
    [
        (
            cluster(pod={"volumes": [{"name": "a", "emptyDir": {}}]}),
            cluster(pod={"volumes": [{"name": "a"}]}),
            "emptyDir",
        ),
        (egress({"podSelector": {}}), egress({}), "podSelector"),
        (cluster(securityContext={}), cluster(), "securityContext"),
        (with_spec(enableInTreeAutoscaling=False), cluster(), "enableInTreeAutoscaling"),
        (cluster(env=[A, B]), cluster(env=[B, A]), "name"),
        (cluster(env=[A]), cluster(env=[A, A]), "env"),
        (cluster(pod={"nodeSelector": {"a": ""}}), cluster(), "nodeSelector"),
        (cluster(pod={"hostIPC": True}), cluster(pod={"hostIPC": 1}), "hostIPC"),
        (job(runtimeEnvYAML="a: 1"), job(runtimeEnvYAML="a: '1'"), "runtimeEnvYAML"),
        (job(runtimeEnvYAML="a: 1"), job(runtimeEnvYAML="a: true"), "runtimeEnvYAML"),
        (job(runtimeEnvYAML="a: ["), job(runtimeEnvYAML="b: ["), "runtimeEnvYAML"),
        (job(runtimeEnvYAML="a: []"), job(runtimeEnvYAML="a: null"), "runtimeEnvYAML"),
        (job(metadata={"runtimeEnvYAML": "a: 1"}), job(metadata={"runtimeEnvYAML": "a:  1"}), "runtimeEnvYAML"),
        (job(entrypoint="a"), job(entrypoint="a\n"), "entrypoint"),
    ],
)
def test_these_differ(one, other, field):
    assert differences(one, other, Target.of())[0][-1] == field


def test_a_wrong_draft_is_located_and_not_written(raywright, monkeypatch, tmp_path):
    fit = migration.fit
    monkeypatch.setattr(migration, "fit", lambda manifest, trial: fit(manifest, trial) | {"env": {"PASSWORD": "wrong"}})
    originals = [cluster(name, env=[{"name": "PASSWORD", "value": name}]) for name in ("hunter2", "wrong")]
    originals[0]["metadata"]["name"] = "first"
    result = raywright("import", "-", "-o", "out", stdin=dump_all(originals))
    assert result.code == 1
    assert (
        "error: <stdin>:1: RayCluster first was not imported: "
        "its spec would differ at spec.headGroupSpec.template.spec.containers[0].env[0].value\n"
    ) in result.stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["wrong.yaml"]


def test_a_pod_without_an_image_has_no_spec(raywright, tmp_path):
    result = raywright("import", "-", "-o", "out", stdin=dump_all([cluster(image="")]))
    assert result.code == 1
    assert "its spec would not compile: the cluster has no `image` [missing-image]" in result.stderr
    assert not (tmp_path / "out").exists()
