"""What protects a user holds for a Python caller too."""

import pytest

from raywright import CompileError, RaywrightError
from raywright.language.options import Options
from raywright.workflows.apply import ApplyOptions, apply
from raywright.workflows.events import Planned
from raywright.workflows.places import Place
from tests.support.stage import BATCH, config_map


def run(stage, events, approved=True):
    return apply([], Options(), Place(str(stage.kubeconfig)), ApplyOptions(), events.append, lambda _: approved)


def test_a_plan_that_would_fail_midway_writes_nothing_and_prints_nothing(stage, capsys):
    stage.apply(BATCH)
    stage.sources(config_map("a"), BATCH | {"entrypoint": "python b.py"}, BATCH | {"name": "x", "namespace": "absent"})
    with pytest.raises(CompileError) as raised:
        run(stage, events := [])
    assert [(each.rule, each.file, each.line, each.message) for each in raised.value.diagnostics] == [
        (
            "server-refusal",
            "workloads/all.yaml",
            3,
            f"Job {stage.namespace}/b cannot be edited in place (needs-replace)",
        ),
        ("server-refusal", "workloads/all.yaml", 5, "namespace absent does not exist"),
    ]
    assert raised.value.__notes__ == ["Nothing was applied."]
    assert [len(event.changes) for event in events if isinstance(event, Planned)] == [3]
    assert (stage.names("ConfigMap"), capsys.readouterr()) == ([], ("", ""))


def test_another_context_is_refused(stage):
    stage.project(environments={"prod": {"context": "gke-prod"}})
    stage.sources(config_map("a"))
    with pytest.raises(RaywrightError, match="bound to the kube context `gke-prod`"):
        run(stage, [])


def test_nothing_is_written_without_approval(stage):
    stage.sources(config_map("a"))
    assert (run(stage, [], approved=False).declined, stage.names("ConfigMap")) == (True, [])
    assert ([step.identity.name for step in run(stage, []).written], stage.names("ConfigMap")) == (["a"], ["a"])
