"""Faults that only show between the objects of one environment."""

from pathlib import Path

import pytest

from raywright.language.options import Options
from raywright.pipeline.whole_build import compile_workspace
from raywright.rules.catalogue import RULES
from raywright.sources.files import Memory
from raywright.sources.workspace import Workspace
from raywright.yamlio import dump
from tests.support.findings import manifest_with

SELECTOR = 'spec.clusterSelector["ray.io/cluster"]'
TOKEN = "{name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: ray, key: token}}}"


def named(place, fragment="{}", name="demo", namespace=None):
    manifest = manifest_with(place, fragment)
    manifest["metadata"] = {"name": name} | ({"namespace": namespace} if namespace else {})
    return manifest


def cluster(place="cluster", fragment="{}", namespace=None):
    return named(place, fragment, "shared", namespace)


def job(fragment="{}", namespace=None):
    return named("selector-job", fragment, "train", namespace)


def other(api_version, kind, name="demo"):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}


def findings(*manifests, kuberay="1.7"):
    """Those that no manifest has alone."""

    def found(texts):
        workspace = Workspace.of(Memory(Path("/memory"), texts), [], Options(kuberay=kuberay))
        return [(int(d.file[0]), d.severity, d.rule, d.path) for d in compile_workspace(workspace, RULES).diagnostics]

    texts = {f"{index}.yaml": dump(manifest) for index, manifest in enumerate(manifests)}
    alone = [finding for name, text in texts.items() for finding in found({name: text})]
    return [finding for finding in found(texts) if finding not in alone]


def test_each_later_copy_is_a_duplicate_whatever_its_api_version():
    old = named("cluster") | {"apiVersion": "ray.io/v1alpha1"}
    assert findings(named("cluster"), old, named("cluster")) == [
        (1, "error", "duplicate-object", "metadata.name"),
        (2, "error", "duplicate-object", "metadata.name"),
    ]


def test_namespace_kind_and_group_tell_objects_apart():
    objects = [named("cluster", namespace="a"), named("cluster", namespace="b"), other("v1", "ConfigMap")]
    objects += [other("batch/v1", "Job"), other("batch.volcano.sh/v1alpha1", "Job")]
    assert findings(*objects, other("v1", "Secret", ""), other("v1", "Secret", "")) == []


@pytest.mark.parametrize(
    ("first", "second", "kuberay", "clashes"),
    [
        (named("cluster"), named("service"), "1.1", True),
        (named("cluster"), named("job"), "1.4", False),
        (named("cluster"), named("job"), "1.5", True),
        (named("cluster"), named("selector-job"), "1.7", False),
        (named("head", "headService: {metadata: {name: own}}"), named("service"), "1.7", False),
        (other("batch/v1", "Job"), named("job"), "1.7", True),
        (other("batch/v1", "Job"), named("job", "submissionMode: HTTPMode"), "1.7", False),
        (named("cluster"), other("batch/v1", "Job"), "1.7", False),
    ],
)
def test_objects_of_one_name_that_derive_the_same_object(first, second, kuberay, clashes):
    assert findings(first, second, kuberay=kuberay) == [(1, "warning", "derived-name-clash", "metadata.name")] * clashes


def test_a_cluster_that_the_environment_lacks_is_no_fault():
    assert findings(job(), named("cluster")) == []


def test_a_cluster_that_is_only_in_another_namespace():
    assert findings(job(namespace="ml"), cluster(namespace="platform")) == [
        (0, "warning", "selected-cluster-namespace", SELECTOR)
    ]


@pytest.mark.parametrize(
    ("job_namespace", "cluster_namespace"), [("ml", "ml"), (None, None), (None, "ml"), ("ml", None)]
)
def test_an_unwritten_namespace_may_be_any(job_namespace, cluster_namespace):
    suspended = cluster(fragment="suspend: true", namespace=cluster_namespace)
    assert findings(suspended, job(namespace=job_namespace)) == [(1, "warning", "selected-cluster-suspended", SELECTOR)]


def test_the_cluster_in_the_jobs_own_namespace_is_the_one_that_counts():
    elsewhere = cluster(fragment="suspend: true", namespace="platform")
    assert findings(elsewhere, cluster(namespace="ml"), job(namespace="ml")) == []


@pytest.mark.parametrize(
    "container",
    [
        "ports: [{name: gcs, containerPort: 6379}]",
        f"env: [{{name: RAY_AUTH_MODE, value: token}}, {TOKEN}]",
        f"{{image: 'rayproject/ray:2.61.0', env: [{TOKEN}]}}",
    ],
)
def test_a_cluster_that_the_operator_cannot_reach(container):
    assert findings(cluster("head-container", container), job()) == [
        (1, "error", "selected-cluster-unreachable", SELECTOR)
    ]


def test_the_operator_passes_its_own_token_to_the_submitter():
    assert findings(cluster(fragment="authOptions: {mode: token}"), job()) == []


def test_the_default_submitter_inherits_only_the_image():
    image = "hub.example.com/rayproject/ray:2.5.1"
    pod = f"{{imagePullSecrets: [{{name: hub}}], containers: [{{name: ray-head, image: '{image}'}}]}}"
    assert findings(cluster("head-pod", pod), job("metadata: {owner: search}")) == [
        (1, "warning", "submitter-pull-secret", "spec.clusterSelector"),
        (1, "error", "job-metadata-ray-version", "spec.metadata"),
    ]


def test_a_driver_must_fit_the_selected_cluster():
    assert findings(cluster(), job("entrypointNumGpus: 1")) == [(1, "error", "driver-fit", "spec.entrypointNumGpus")]
