"""Rendering a draft in memory, to see what it says. This guides the drafting; the proof does not rely on it."""

from __future__ import annotations

from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from raywright.diagnostic import Diagnostic, InputError, has_errors
from raywright.document import KeyPath, Manifest, Source, Traced, dig
from raywright.importer.meaning import essence, identical
from raywright.importer.pod_keys import Keys
from raywright.importer.spec_text import escaped
from raywright.language.environment import Environment
from raywright.language.project import Project
from raywright.language.resolution import resolve
from raywright.language.spec_merge import merge_specs
from raywright.lower.manifests import lower
from raywright.sources.named_files import NamedFiles
from raywright.yamlio import dump, parse


class Attempt(NamedTuple):
    """`manifest` is reduced to its essence. `lost` has the keys whose values the language refused."""

    manifest: Manifest
    diagnostics: list[Diagnostic]
    lost: set[KeyPath]

    @property
    def ok(self) -> bool:
        return not has_errors(self.diagnostics)

    def is_as_good_as(self, other: Attempt) -> bool:
        rules = {diagnostic.rule for diagnostic in other.diagnostics}
        return identical(self.manifest, other.manifest) and all(d.rule in rules for d in self.diagnostics)


class Trial(NamedTuple):
    """`clusters` has the RayClusters that a job may name, by name."""

    project: Project
    environment: Environment
    clusters: dict[str, list[Manifest]]

    @property
    def inherited(self) -> Keys:
        layers = self.environment.defaults
        return reduce(merge_specs, layers).value if layers else {}

    def add_cluster(self, cluster: Manifest) -> None:
        self.clusters.setdefault(str(dig(cluster, "metadata", "name")), []).append(cluster)

    def under(self, defaults: Keys, presets: dict[str, Keys]) -> Trial:
        """In a new project with these settings."""
        settings = _traced({"defaults": defaults, "compute": presets})
        changes = self.environment._replace(
            defaults=[settings.child("defaults")], presets=settings.child("compute").entries()
        )
        return self._replace(environment=changes)

    def render(self, spec: Keys) -> Attempt:
        target = self.environment.target
        try:
            document = _traced(spec)
            resolved, faults, lost = resolve(document, self.environment, NamedFiles(self.project, Path.cwd()))
        except InputError as error:
            return Attempt({}, list(error.diagnostics), set())
        cluster = self._named_by(resolved.data.value)
        linked = Traced(cluster, document.origin.with_children(None)) if cluster else None
        objects, _, more = lower(resolved, target, self.project.gitops, linked, set())
        return Attempt(essence(objects[-1].value, target), faults + more, lost)

    def _named_by(self, spec: Keys) -> Manifest | None:
        """As a build chooses among namesakes."""
        namespace, namesakes = spec.get("namespace"), self.clusters.get(spec.get("cluster", ""), [])
        reachable = [c for c in namesakes if not namespace or dig(c, "metadata", "namespace") in (None, namespace)]
        return min(reachable, key=lambda cluster: dig(cluster, "metadata", "namespace") != namespace, default=None)


def _traced(data: Any) -> Traced:
    documents, faults = parse(Source("", dump(escaped(data))))
    if faults:
        raise InputError(*faults)
    return documents[0]
