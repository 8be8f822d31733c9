"""One document's way through the compiler: merge, validate, lower, patch, schema check, rules."""

from __future__ import annotations

from raywright.diagnostic import InputError
from raywright.document import Traced, dig
from raywright.language.environment import Environment
from raywright.language.resolution import resolve
from raywright.lower.manifests import lower
from raywright.objects.views import Workload
from raywright.pipeline.batch_checks import check_batch_job
from raywright.pipeline.findings import Unit
from raywright.rules.runner import check_manifest
from raywright.sources.inputs import Document
from raywright.sources.named_files import NamedFiles


def start(document: Document, environment: Environment, files: NamedFiles) -> Unit:
    """Merges and validates a spec. A manifest has nothing to do here."""
    unit = Unit(document)
    if document.is_spec:
        try:
            unit.spec, unit.diagnostics, unit.lost = resolve(document.data, environment, files)
        except InputError as error:
            unit.diagnostics.extend(error.diagnostics)
    return unit


def finish(unit: Unit, environment: Environment, gitops: str | None, cluster: tuple[Traced, Workload] | None) -> None:
    """Lowers and checks it. `cluster` is the one that a spec names, which is why this waits for other documents."""
    manifests = [] if unit.document.is_spec else [unit.document.data]
    if unit.spec and not unit.form_is_uncertain:
        linked = cluster and Traced(cluster[1].data, cluster[0].origin)
        lost_keys = {str(path[-1]) for path in unit.lost}
        manifests, unit.complete, diagnostics = lower(unit.spec, environment.target, gitops, linked, lost_keys)
        unit.diagnostics.extend(diagnostics)
    for manifest in manifests:
        workload, findings = check_manifest(manifest.value, environment.target, gitops)
        unit.objects.append((manifest, workload))
        unit.add_findings(manifest, findings)
        if dig(manifest.value, "kind") == "RayCluster":
            cluster = manifest, workload
    if unit.spec and unit.complete and unit.spec.form.batch:
        unit.add_findings(unit.complete, check_batch_job(unit.complete, cluster[1].cluster if cluster else None))
