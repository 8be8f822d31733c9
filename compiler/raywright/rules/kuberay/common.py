"""What the operator's rules share: its parsers, and wording for faults that versions treat differently."""

import re

from raywright.diagnostic import WARNING, quoted
from raywright.document import KeyPath
from raywright.objects.views import Cluster, View
from raywright.releases.ray import RayVersion, format_ray_version
from raywright.rules.rule import Finding

_SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})"
_LONGEST_DURATION = 2**63 / 1e9


def refused_from(
    version: str, view: View, path: KeyPath, fault: str, *, earlier: str, hint: str, spec_hint: str | None = None
) -> Finding:
    """An error where the operator refuses `fault`; before `version`, a warning with what happens `earlier`."""
    if view.target.at_least(version):
        return Finding(path, f"{fault}, which the operator refuses", hint, spec_hint)
    return Finding(path, f"{fault}: {earlier}, and from KubeRay {version} it is refused", hint, spec_hint, WARNING)


def needs_ray_version(cluster: Cluster, setting: str, path: KeyPath, least: RayVersion) -> Finding | None:
    """A finding unless `rayVersion` is at least `least`, read as leniently as the operator reads it."""
    text = cluster.data.get("rayVersion", "")
    wanted = f"{setting} needs a `rayVersion` of {format_ray_version(least)} or later"
    hint = f"use an image with Ray {format_ray_version(least)} or later, and set `rayVersion` to its version"
    if not text:
        message = f"{wanted}, and the operator refuses it without one"
        return Finding(path, message, hint) if cluster.intact("rayVersion") else None
    match = re.match(r"\s*v?(0|[1-9][0-9]{0,18})\.([0-9]{1,19})(?:\.([0-9]{1,19}))?", text)
    if match and (int(match[1]), int(match[2]), int(match[3] or 0)) >= least:
        return None
    return Finding(cluster.at("rayVersion"), f"{wanted}, so the operator refuses {quoted(text)}", hint)


def parse_go_duration(text: str) -> float | None:
    """Seconds, as Go's `time.ParseDuration` reads `1h30m`; None where it fails."""
    match = re.fullmatch(rf"([-+]?)(0|(?:{_DURATION_PART})+)", text)
    if not match:
        return None
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_DURATION_PART, match[2]))
    if seconds > _LONGEST_DURATION:
        return None
    return -seconds if match[1] == "-" else seconds


def parse_go_integer(text: str) -> int | None:
    """As Go's `strconv.Atoi` reads it; None where it fails."""
    match = re.fullmatch(r"([-+]?)0*([0-9]{1,19})", text)
    return int(match[1] + match[2]) if match and int(match[2]) < 2**63 else None
