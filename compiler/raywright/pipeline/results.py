"""What a build gives back."""

from __future__ import annotations

from typing import NamedTuple

from raywright.diagnostic import Diagnostic, has_errors
from raywright.document import Manifest, Origin, dig
from raywright.language.project import Project
from raywright.releases import Target
from raywright.rules.stage_rules import STAGE_RULES
from raywright.sources.inputs import Skipped


class Rendered(NamedTuple):
    """One object. `spec_name` names the spec that it came from; it is None for a manifest passed through."""

    manifest: Manifest
    origin: Origin
    spec_name: str | None = None

    @property
    def kind(self) -> str:
        return str(self.manifest.get("kind"))

    @property
    def name(self) -> str:
        return str(dig(self.manifest, "metadata", "name") or "")

    @property
    def namespace(self) -> str | None:
        return str(dig(self.manifest, "metadata", "namespace") or "") or None


class EnvironmentBuild(NamedTuple):
    """`name` is None in a project without environments. `context` is the kube context that it is bound to."""

    name: str | None
    target: Target
    context: str | None
    objects: list[Rendered]

    @property
    def manifests(self) -> list[Manifest]:
        return [rendered.manifest for rendered in self.objects]


class Build(NamedTuple):
    """`whole_project` is false when the paths cover only some of the project's sources, or there is no project.

    `documents` counts the specs and manifests that were read.
    """

    project: Project
    environments: list[EnvironmentBuild]
    diagnostics: list[Diagnostic]
    skipped: list[Skipped]
    whole_project: bool
    documents: int = 0

    @property
    def ok(self) -> bool:
        """Objects must not be used unless this holds."""
        return not has_errors(self.diagnostics)

    @property
    def complete(self) -> bool:
        """Whether every source became its objects, even if these break rules."""
        return not has_errors(diagnostic for diagnostic in self.diagnostics if diagnostic.rule in STAGE_RULES)
