"""The KubeRay version and feature gates that a build is for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

KUBERAY_VERSIONS = ("1.1", "1.2", "1.3", "1.4", "1.5", "1.6", "1.7")
# Format 1 keeps this default whatever versions are added, so that old projects render the same.
DEFAULT_KUBERAY = "1.7"


class Gate(NamedTuple):
    since: str
    on_from: str | None = None
    until: str | None = None


GATES = {
    "AsyncJobInfoQuery": Gate("1.6", until="1.6"),
    "GCSFaultToleranceEmbeddedStorage": Gate("1.7"),
    "KubernetesWAS": Gate("1.7"),
    "RayClusterHistoryServer": Gate("1.7"),
    "RayClusterMTLS": Gate("1.7"),
    "RayClusterNetworkPolicy": Gate("1.7"),
    "RayClusterStatusConditions": Gate("1.2", on_from="1.3"),
    "RayCronJob": Gate("1.6"),
    "RayJobDeletionPolicy": Gate("1.3", on_from="1.6"),
    "RayMultiHostIndexing": Gate("1.5", on_from="1.6"),
    "RayServiceIncrementalUpgrade": Gate("1.5", on_from="1.7"),
    "SidecarSubmitterRestart": Gate("1.7"),
}

# The first version with each behaviour that rendering depends on. The schemas say which fields a version has.
FEATURES = {
    "backoff-limits": "1.2",
    "gcs-server-port-name": "1.3",
    "uncut-service-names": "1.4",
    "auth-options": "1.5",
    "cron-job": "1.6",
    "selector-metadata": "1.7",
}

SUBMISSION_MODES = {
    "K8sJobMode": ("1.1", None),
    "HTTPMode": ("1.1", None),
    "UserMode": ("1.2", "1.2"),
    "InteractiveMode": ("1.3", None),
    "SidecarMode": ("1.5", None),
}

DASHBOARD_PORT = 8265
_RANK = {version: rank for rank, version in enumerate(KUBERAY_VERSIONS)}


class Target(NamedTuple):
    """A version from KUBERAY_VERSIONS, and the gates that are on in it. Make one with `Target.of`."""

    version: str
    gates: frozenset[str]

    @classmethod
    def of(cls, version: str = DEFAULT_KUBERAY, gates: Mapping[str, bool] | None = None) -> Target:
        """A gate that `version` does not have is off, whatever `gates` says."""
        bare, chosen = cls(version, frozenset()), gates or {}
        enabled = (
            name
            for name, gate in GATES.items()
            if bare.within(gate.since, gate.until)
            and chosen.get(name, bool(gate.on_from and bare.at_least(gate.on_from)))
        )
        return cls(version, frozenset(enabled))

    def at_least(self, version: str) -> bool:
        return _RANK[self.version] >= _RANK[version]

    def within(self, since: str | None, until: str | None) -> bool:
        """Both bounds are included; None leaves that side open."""
        return (since is None or self.at_least(since)) and (until is None or _RANK[self.version] <= _RANK[until])

    def has(self, feature: str) -> bool:
        return self.at_least(FEATURES[feature])

    @property
    def submission_modes(self) -> list[str]:
        return [mode for mode, span in SUBMISSION_MODES.items() if self.within(*span)]

    @property
    def standard_head_ports(self) -> dict[str, int]:
        """The head Service's ports where the Ray container declares none."""
        gcs = "gcs-server" if self.has("gcs-server-port-name") else "redis"
        return {gcs: 6379, "dashboard": DASHBOARD_PORT, "client": 10001, "serve": 8000, "metrics": 8080}


def known_version(text: str) -> str | None:
    """`1.4`, `1.4.2` or `v1.4.2` as `1.4`; None for a version that Raywright does not know."""
    major, _, rest = text.removeprefix("v").partition(".")
    minor, dot, patch = rest.partition(".")
    version = f"{major}.{minor}"
    return version if version in _RANK and (not dot or patch.isdigit()) else None
