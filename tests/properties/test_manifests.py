"""Mutated manifests, judged by Raywright and by a real API server. RAYWRIGHT_MUTANTS sets how many."""

import copy
import os
from urllib.parse import quote

import pytest

from raywright.document import dig
from raywright.objects.kinds import API_VERSIONS
from raywright.releases import KUBERAY_VERSIONS, Target
from raywright.rules.kubernetes.pod_parts import OBJECTS, PODS
from raywright.yamlio import dump
from tests.properties.manifest_mutations import SOUND, TARGET, mutant
from tests.support.findings import check_manifest

pytestmark = pytest.mark.slow

# The single seeds once passed and were refused.
SEEDS = [*range(int(os.environ.get("RAYWRIGHT_MUTANTS", "1000"))), 15261, 24175, 24449, 25666]

# Faults that the server does not see in what is submitted here: a node, the operator or a controller meets them.
LATER_RULES = {"resource-unit", "redis-credential-source", "container-image"}
LATER_KEYS = {
    *("autoscalerOptions", "historyServerOptions", "headService", "headServiceAnnotations", "serveService"),
    *("serviceType", "medium", "runAsUser", "overhead"),
}
# Behind feature gates that the tests' server has off, so that it drops them unread.
GATED_KEYS = {"fileKeyRef", "image", "restartPolicy"}


def errors_of(checked):
    return [(rule, finding) for rule, finding in checked.findings if (finding.severity or rule.severity) == "error"]


def refusal(server, manifest, checked):
    """Why the server refuses the object, or a pod template in it as the operator would submit it."""
    metadata = manifest.get("metadata") or {}
    namespace = metadata.get("namespace") or "default"
    reply = server.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    if reply.status not in (201, 409):
        return reply.message
    if not metadata.get("name") or metadata["name"] != quote(metadata["name"], safe=""):
        return "no request can address the object"
    objects = [manifest]
    for pod in checked.workload.pods if checked.workload.is_ray else ():
        template = {"template": dig(manifest, *pod.path[:-1]) or {}}
        job = {"apiVersion": "batch/v1", "kind": "Job", "spec": template}
        core = {"apiVersion": "v1", "kind": "PodTemplate", **template}
        objects.append({"metadata": {"name": "pod"}, **(job if pod.role == "submitter" else core)})
    return next((reply.message for reply in map(server.dry_run, objects) if not reply.ok), None)


@pytest.mark.parametrize("manifest", SOUND, ids=lambda manifest: manifest["kind"])
def test_what_is_mutated_is_sound(manifest, apiserver):
    checked = check_manifest(manifest, TARGET)
    assert errors_of(checked) == []
    assert refusal(apiserver, manifest, checked) is None


def test_no_mutant_crashes_a_rule_or_is_changed_by_one():
    for seed in SEEDS:
        manifest = mutant(seed)
        untouched = copy.deepcopy(manifest)
        target = Target.of(KUBERAY_VERSIONS[seed % len(KUBERAY_VERSIONS)], {"RayCronJob": True})
        for _, finding in check_manifest(manifest, target).findings:
            assert finding.hint and "\n" not in finding.message + finding.hint, seed
        assert repr(manifest) == repr(untouched), seed


def test_the_command_places_every_finding_in_the_file(raywright, write):
    texts = {f"{seed}.yaml": dump(mutant(seed)) for seed in SEEDS[::8]}
    for name, text in texts.items():
        write(name, text)
    result = raywright("check", "--format", "json", "--feature-gates", "RayCronJob=true")
    assert result.code == 1, result.stderr
    assert all(1 <= found["line"] <= texts[found["file"]].count("\n") for found in result.json["diagnostics"])


@pytest.fixture(scope="module")
def judged():
    return [(seed, manifest := mutant(seed), check_manifest(manifest, TARGET)) for seed in SEEDS]


def test_the_server_accepts_whatever_passes(judged, apiserver):
    refused, passed = {}, 0
    for seed, manifest, checked in judged:
        # Any other kind may or may not be installed, and a newer feature has had its warning.
        known = API_VERSIONS.get(checked.workload.kind) == checked.workload.api_version
        if errors_of(checked) or not known or any("feature gate" in found.message for _, found in checked.findings):
            continue
        passed += 1
        # Whether pods may be privileged is a cluster's own choice.
        if (reason := refusal(apiserver, manifest, checked)) and "disallowed by cluster policy" not in reason:
            refused[seed] = reason
    assert not refused, "\n".join(f"{seed}: {reason}" for seed, reason in refused.items())
    assert passed > len(SEEDS) / 10


def test_the_server_refuses_whatever_breaks_a_kubernetes_rule(judged, apiserver):
    accepted, failed = {}, 0
    for seed, manifest, checked in judged:
        errors = errors_of(checked)
        if not errors or not all(is_for_the_server(rule, finding) for rule, finding in errors):
            continue
        failed += 1
        if not refusal(apiserver, manifest, checked):
            accepted[seed] = [finding for _, finding in errors]
    assert not accepted, "\n".join(f"{seed}: {findings}" for seed, findings in accepted.items())
    assert failed > len(SEEDS) / 10


def is_for_the_server(rule, finding):
    if rule.topic not in (PODS.title, OBJECTS.title) or rule.id in LATER_RULES or LATER_KEYS & set(finding.path):
        return False
    gated = any(f"`{key}`" in finding.message or key in finding.path for key in GATED_KEYS)
    return not gated and finding.path[:3] != ("spec", "jobTemplate", "metadata")
