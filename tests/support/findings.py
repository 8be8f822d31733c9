"""Findings on a sound object that a fragment was merged into."""

import textwrap

from raywright.document import format_path
from raywright.releases import Target
from raywright.releases.kuberay import GATES, KUBERAY_VERSIONS
from raywright.rules.catalogue import RULES
from raywright.rules.examples import whole_example
from raywright.rules.rule import spelled
from raywright.rules.runner import Checked
from tests.support.cli import load_all

ALL_GATES = dict.fromkeys(GATES, True)
_TOPICS = ("KubeRay", "Kueue", "GitOps", "Manifest schema")


def check_manifest(manifest, target, gitops=None):
    """With each finding worded as for a manifest."""
    workload, found = RULES.check_manifest(manifest, target, gitops)
    worded = [(rule, f._replace(message=spelled(f.message, {}), hint=spelled(f.hint, {}))) for rule, f in found]
    return Checked(workload, worded)


def manifest_with(place, fragment):
    [manifest] = load_all(whole_example(place, textwrap.dedent(fragment)))
    return manifest


def operator_findings(manifest, kuberay="1.7", gates=None, gitops=None):
    """`severity rule path` for each finding of the schema check and of the rules about controllers."""
    checked = check_manifest(manifest, Target.of(kuberay, gates), gitops)
    return [
        f"{finding.severity or rule.severity} {rule.id} {format_path(finding.path)}"
        for rule, finding in checked.findings
        if rule.topic.startswith(_TOPICS)
    ]


def rules_of(findings):
    return [finding.rpartition(" ")[0] for finding in findings]


def severities(manifest, rule, gates=None):
    """What `rule` gives in each KubeRay version, oldest first: `e`rror, `w`arning or `-`."""
    found = [
        [f[0] for f in operator_findings(manifest, version, gates) if f" {rule} " in f] for version in KUBERAY_VERSIONS
    ]
    return "".join("".join(letters) or "-" for letters in found)
