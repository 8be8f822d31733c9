"""Kubernetes' own rules, where the API server cannot be asked: what the operator adds, and what fails on a node."""

import pytest

from raywright.releases import Target
from raywright.rules.examples import whole_example
from raywright.rules.kubernetes.pod_parts import OBJECTS, PODS
from tests.support.cli import load_all
from tests.support.findings import check_manifest

SHARED_MEMORY = "{name: sidecar, image: busybox, volumeMounts: [{name: shared-mem, mountPath: /dev/shm}]}"
LOGS = "volumeMounts: [{name: ray-logs, mountPath: /logs}]"


def found(place, fragment, kuberay="1.7"):
    [manifest] = load_all(whole_example(place, fragment))
    findings = check_manifest(manifest, Target.of(kuberay, {"RayCronJob": True})).findings
    ours = (PODS.title, OBJECTS.title, "Manifest schema")
    return [f"{finding.severity or rule.severity} {rule.id}" for rule, finding in findings if rule.topic in ours]


@pytest.mark.parametrize(
    ("place", "fragment"),
    [
        ("worker-pod", f"containers: [{SHARED_MEMORY}]"),
        ("cluster", f"{{enableInTreeAutoscaling: true, autoscalerOptions: {{{LOGS}}}}}"),
        ("cluster", "autoscalerOptions: {imagePullPolicy: unused}"),
        ("worker-container", "volumeMounts: [{name: vault-secrets, mountPath: /vault}]"),
        ("worker-container", "readinessProbe: {tcpSocket: {port: metrics}}"),
        ("worker-container", "resources: {requests: {memory: 1288490188800m}}"),
        ("worker-container", "resources: {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 1000m}}"),
        ("worker-container", "image: 'Registry.example.com:5000/ml/ray__x:v1.0_B@sha256:" + "0" * 64 + "'"),
        ("job", "{submissionMode: HTTPMode, submitterPodTemplate: {spec: {containers: [{name: a, image: b}]}}}"),
        ("RayJob", "metadata: {name: null, generateName: a-, annotations: {argocd.argoproj.io/hook: Sync}}"),
        ("RayJob", r"metadata: {annotations: {pattern: '\x85'}}"),
    ],
)
def test_these_are_sound(place, fragment):
    assert found(place, fragment) == []


@pytest.mark.parametrize(
    ("place", "fragment", "expected"),
    [
        ("worker-container", "volumeMounts: [{name: shared-mem, mountPath: /dev/shm}]", "error mount-without-volume"),
        ("worker-container", "livenessProbe: {httpget: {port: 80}}", "error schema-unknown-field"),
        (
            "worker-pod",
            f"{{volume: [{{name: ray-logs}}], containers: [{{name: ray-worker, {LOGS}}}]}}",
            "error schema-unknown-field",
        ),
        ("head", "headService: {spec: {clusterIP: none}}", "error service-field"),
        ("head-container", LOGS, "error mount-without-volume"),
        ("worker-container", "resources: {requests: {memory: 512m}}", "warning resource-unit"),
        ("worker-container", "resources: {requests: null, limits: {memory: 8}}", "error resource-unit"),
        ("worker-container", "resources: {limits: {cpu: 500M}}", "warning resource-unit"),
        ("worker-container", "resources: {limits: {nvidia.com/gpus: 1}}", "warning resource-name"),
        ("worker-container", "image: '${IMAGE}'", "warning container-image"),
        ("worker-container", "image: 'busybox '", "error container-image"),
        ("worker-container", "securityContext: {runAsUser: 0, runAsNonRoot: true}", "error pod-security-context"),
        ("worker-pod", "volumes: [{name: shm, emptyDir: {medium: memory}}]", "error volume-source"),
        ("worker-pod", "tolerations: [{key: sla, operator: Gt, value: '9'}]", "warning pod-toleration"),
        ("head", "headService: {spec: {ports: [{name: Web, port: 80}]}}", "error service-field"),
        ("service", "serveService: {metadata: {labels: {a b: c}}}", "error label-syntax"),
        ("cluster", "headServiceAnnotations: {a b: c}", "error annotation-syntax"),
        (
            "cluster",
            "{enableInTreeAutoscaling: true, autoscalerOptions: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}}",
            "error resource-request-above-limit",
        ),
        ("cluster", "historyServerOptions: {collectorOptions: {imagePullPolicy: never}}", "error container-policy"),
        (
            "cron",
            "jobTemplate: {submitterPodTemplate: {spec: {restartPolicy: Always, containers: [{name: a, image: b}]}}}",
            "error pod-restart-policy",
        ),
    ],
)
def test_these_get_one_finding(place, fragment, expected):
    assert found(place, fragment) == [expected]


@pytest.mark.parametrize(
    ("kuberay", "expected"), [("1.1", "error volume-name"), ("1.2", "error schema-duplicate-item")]
)
def test_a_repeat_is_reported_once_whether_or_not_the_crd_knows_the_key(kuberay, expected):
    assert found("worker-pod", "volumes: [{name: a, emptyDir: {}}, {name: a, emptyDir: {}}]", kuberay) == [expected]


def batch(kind, name):
    job = {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "a", "image": "b"}]}}}
    spec = job if kind == "Job" else {"schedule": "@daily", "jobTemplate": {"spec": job}}
    return {"apiVersion": "batch/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def config_map(annotations=None, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "annotations": annotations}, **data}


LIMITS = {
    "job-name": (63, lambda size: batch("Job", "a" * size)),
    "cron-job-name": (52, lambda size: batch("CronJob", "a" * size)),
    "text": (2**20, lambda size: config_map(data={"key": "é" + "a" * (size - 2)})),
    "base64": (2**20, lambda size: config_map(data={"a": "a" * (size - 2)}, binaryData={"b": "AAA="})),
    "annotations": (2**18, lambda size: config_map({"key": "a" * (size - 3)})),
}


@pytest.mark.parametrize(("limit", "make"), LIMITS.values(), ids=LIMITS)
def test_sizes_end_where_the_servers_do(limit, make, apiserver):
    for size, fits in ((limit, True), (limit + 1, False)):
        assert apiserver.dry_run(make(size)).ok == fits
        assert (check_manifest(make(size), Target.of()).findings == []) == fits
