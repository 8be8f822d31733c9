"""The labels by which `apply --prune` knows what a project and environment applied."""

from __future__ import annotations

import hashlib
import re
from typing import NamedTuple

from raywright.document import Manifest, dig
from raywright.kube.client import FIELD_MANAGER
from raywright.plan.normal_form import MARK_PREFIX

PROJECT = f"{MARK_PREFIX}project"
ENVIRONMENT = f"{MARK_PREFIX}environment"
NAMESPACE_FROM = f"{MARK_PREFIX}namespace-from"

# All that these hold would go with them, so they are never pruned.
CONTAINING_KINDS = ("Namespace", "CustomResourceDefinition")

_LABEL_VALUE = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,61}[A-Za-z0-9])?")


class Owner(NamedTuple):
    """As the labels spell them; `environment` is empty in a project that has none."""

    project: str
    environment: str

    @classmethod
    def named(cls, project: str, environment: str | None) -> Owner:
        label = project if _LABEL_VALUE.fullmatch(project) else hashlib.sha256(project.encode()).hexdigest()[:32]
        return cls(label, environment or "")

    @classmethod
    def of(cls, live: Manifest) -> Owner | None:
        """Controllers copy labels to what they create, so only labels that Raywright itself wrote count."""
        labels = dig(live, "metadata", "labels") or {}
        written = any(
            entry.get("manager") == FIELD_MANAGER
            and dig(entry, "fieldsV1", "f:metadata", "f:labels", f"f:{PROJECT}") is not None
            for entry in dig(live, "metadata", "managedFields") or []
        )
        return cls(labels[PROJECT], labels.get(ENVIRONMENT, "")) if written and PROJECT in labels else None

    def __str__(self) -> str:
        return f"project {self.project}" + (f", environment {self.environment}" if self.environment else "")

    @property
    def selector(self) -> str:
        return f"{PROJECT}={self.project},{ENVIRONMENT}={self.environment}"

    def labels(self, floating: bool) -> dict[str, str]:
        source = "context" if floating else "manifest"
        return {PROJECT: self.project, ENVIRONMENT: self.environment, NAMESPACE_FROM: source}

    def must_label(self, live: Manifest, floating: bool) -> bool:
        """An object that moved here from another environment would otherwise be pruned by that one."""
        return live["kind"] not in CONTAINING_KINDS and (Owner.of(live), was_floating(live)) != (self, floating)


def was_floating(live: Manifest) -> bool:
    return bool(dig(live, "metadata", "labels", NAMESPACE_FROM) == "context")


def with_metadata(manifest: Manifest, field: str, entries: dict[str, str]) -> Manifest:
    """A copy with more `labels` or `annotations`."""
    metadata = manifest["metadata"]
    return manifest | {"metadata": metadata | {field: (metadata.get(field) or {}) | entries}} if entries else manifest
