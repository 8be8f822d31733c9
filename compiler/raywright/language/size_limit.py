"""A bound on how large a spec may grow once presets and top-level keys are copied into every group."""

from typing import Any

from raywright.diagnostic import InputError, diagnose
from raywright.document import Traced
from raywright.language.pod_models import POD_KEYS

# Well above the 1.5 MiB that a cluster stores in one object.
MAX_SPEC_BYTES = 4 * 1024 * 1024
_BYTES_A_VALUE = 16


def check_size(spec: Traced) -> None:
    workers = spec.value.get("workers")
    shared = [value for key, value in spec.value.items() if key in POD_KEYS]
    if _size([spec.value]) + _size(shared) * (len(workers) if isinstance(workers, dict) else 0) > MAX_SPEC_BYTES:
        message = "the spec expands to more than 4 MiB, which no cluster would store"
        raise InputError(diagnose("input-limit", spec.origin, message, "split it, or move long text into files"))


def _size(pending: list[Any]) -> int:
    """About the bytes of these values as YAML. It stops counting past the limit."""
    size = 0
    while pending and size <= MAX_SPEC_BYTES:
        value = pending.pop()
        size += _BYTES_A_VALUE
        if type(value) is str:
            size += len(value)
        elif type(value) is dict:
            size += sum(map(len, value))
            pending += value.values()
        elif type(value) is list:
            pending += value
    return size
