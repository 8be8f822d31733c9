"""`-e` for a command that has no spec: the environment says only where to act."""

from __future__ import annotations

from functools import reduce
from pathlib import Path

from raywright.diagnostic import ERROR, Diagnostic, InputError, RaywrightError, quoted
from raywright.document import traced_map
from raywright.language.environment import choose_environments
from raywright.language.layers import Layers
from raywright.language.models import AnySpec
from raywright.language.options import Options
from raywright.language.project import find_project_file, load_project
from raywright.language.spec_merge import merge_specs
from raywright.language.validation import validate

_SEE_CHECK = "`raywright check` shows all faults"


def context_and_namespace(name: str, namespace: str | None) -> tuple[str | None, str | None]:
    """Those of the environment `name`, in the project around the current folder. A given `namespace` wins."""
    cwd = Path.cwd()
    file = find_project_file(cwd)
    if file is None:
        message = f"there is no environment {quoted(name)}, as no raywright.yaml is in this folder or above it"
        raise RaywrightError(message, "run this in the project, or use --context and -n instead of -e")
    try:
        project, faults = load_project(file, cwd)
        # A faulty key is dropped, and it may be the very `context` that guards the environment.
        _refuse([fault for fault in faults if fault.rule != "file-not-found"], _SEE_CHECK)
        [environment] = choose_environments(project, Options(name), every=False)
        if namespace:
            return environment.context, namespace
        layers = Layers(traced_map({}, project.settings.origin), environment).layers
    except InputError as error:
        raise _error(error.diagnostics[0], _SEE_CHECK) from None
    written = reduce(merge_specs, (layer.select(("namespace",)) for layer in layers))
    defaults, faults, _ = validate(AnySpec, written)
    _refuse(faults, "the environment's namespace depends on it: correct it, or pass -n")
    return environment.context, defaults.value.get("namespace")


def _refuse(faults: list[Diagnostic], hint: str) -> None:
    if errors := [fault for fault in faults if fault.severity == ERROR]:
        raise _error(errors[0], hint)


def _error(fault: Diagnostic, hint: str) -> RaywrightError:
    return RaywrightError(f"{fault.file}:{fault.line}:{fault.column}: {fault.message}", hint)
