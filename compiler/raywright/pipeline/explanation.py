"""Each value of a merged spec, with the place that set it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from raywright.diagnostic import ERROR, Diagnostic, InputError, RaywrightError, listing, quoted, suggest
from raywright.document import KeyPath, Origin, dig, format_path
from raywright.language.environment import Environment, choose_environments
from raywright.language.layers import Layers
from raywright.language.options import Options
from raywright.language.variables import referenced_names
from raywright.masking import MASK, is_secret_name, mask_text
from raywright.pipeline.clusters import compile_environment
from raywright.pipeline.findings import Unit
from raywright.pipeline.whole_build import unit_diagnostics
from raywright.sources.workspace import Workspace, single_project_file


class Setting(NamedTuple):
    """`origin` is None for a built-in default. `variables` has the origin of each variable that the value uses."""

    path: KeyPath
    value: Any
    origin: Origin | None
    variables: dict[str, Origin]


class Explanation(NamedTuple):
    kind: str
    name: str
    settings: list[Setting]
    errors: list[Diagnostic]


def explain(name: str, key: str | None, paths: Sequence[str], options: Options) -> list[Explanation]:
    """One explanation for each spec called `name`. Raises InputError if the files cannot be read far enough."""
    cwd = Path.cwd()
    workspace = Workspace(single_project_file(paths, cwd), paths, options, cwd, tolerant=True)
    [environment] = choose_environments(workspace.project, options, every=False)
    specs = [unit for unit in compile_environment(workspace, environment) if unit.document.is_spec]
    kind, _, name = name.rpartition("/")
    units = [unit for unit in specs if name in _names(unit) and kind in ("", unit.document.data.value["kind"].lower())]
    if not units:
        if errors := [
            d for d in (*workspace.project_diagnostics, *workspace.inputs.diagnostics) if d.severity == ERROR
        ]:
            raise InputError(*errors)
        names = sorted({own for unit in specs if (own := unit.value("name"))})
        known = f"the specs are {listing(names[:20], 'and')}" if names else "run it where the specs are, or pass -f"
        where = f" in {quoted(environment.name)}" if environment.name else ""
        raise RaywrightError(f"there is no spec {quoted(name)}{where}", suggest(name, names, known))
    explanations = [_explain(unit, workspace, environment) for unit in units]
    return explanations if key is None else _narrowed(explanations, key)


def _names(unit: Unit) -> list[object]:
    """As written, as merged, and as rendered."""
    return [unit.document.data.value.get("name"), unit.value("name"), *(workload.name for _, workload in unit.objects)]


def _explain(unit: Unit, workspace: Workspace, environment: Environment) -> Explanation:
    errors = [d for d in unit_diagnostics(unit, workspace.project) if d.severity == ERROR]
    if unit.spec is None:
        raise InputError(*errors)
    definitions = Layers(unit.document.data, environment).variables.definitions
    spec = (unit.complete or unit.spec.data).updated({"vars": definitions} if definitions.value else {})
    written = (unit.document.data, workspace.project.settings)
    settings = []
    for path, value in _leaves(spec.value, ()):
        origin, unwritten = spec.origin.find(path)
        texts = [dig(d.value, *origin.path) for d in written if d.origin.source is origin.source and not unwritten]
        used = {name: found.origin for name in referenced_names(str(texts)) if (found := definitions.written(name))}
        shown = origin.spelling if path[0] == "vars" and origin.spelling else value
        settings.append(Setting(path, shown, None if unwritten else origin, used))
    order = list(dict.fromkeys(["kind", "name", *unit.document.data.value, *spec.value]))
    settings.sort(key=lambda setting: order.index(setting.path[0]))
    return Explanation(unit.spec.form.kind, unit.value("name") or "", _without_secrets(settings, spec.value), errors)


def _without_secrets(settings: list[Setting], spec: Any) -> list[Setting]:
    def holds_secret(path: KeyPath) -> bool:
        # An env entry in an escape hatch has its name beside its value.
        name = (dig(spec, *path[:-1], "name") or path[-2]) if path[-1] == "value" else path[-1]
        return name != "secret" and is_secret_name(str(name))

    secrets = {setting.path for setting in settings if holds_secret(setting.path)}
    secrets |= {("vars", name) for setting in settings if setting.path in secrets for name in setting.variables}
    return [s._replace(value=MASK if s.path in secrets and s.value else _masked(s.value)) for s in settings]


def _masked(value: Any) -> Any:
    if not isinstance(value, list):
        return mask_text(value) if isinstance(value, str) else value
    follows_flag = [False] + [str(item).startswith("--") and is_secret_name(item) and "=" not in item for item in value]
    return [MASK if hidden else _masked(item) for item, hidden in zip(value, follows_flag, strict=False)]


def _leaves(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, dict) and value:
        for key, entry in value.items():
            yield from _leaves(entry, (*path, key))
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index))
    else:
        yield path, value


def _spellings(path: KeyPath) -> Iterator[str]:
    """Each way to name `path` or a map above it: `env.A`, and `labels.a/b` beside `labels["a/b"]`."""
    for length in range(1, len(path) + 1):
        yield format_path(path[:length])
        yield ".".join(map(str, path[:length]))


def _narrowed(explanations: list[Explanation], key: str) -> list[Explanation]:
    narrowed = [e._replace(settings=[s for s in e.settings if key in _spellings(s.path)]) for e in explanations]
    if found := [explanation for explanation in narrowed if explanation.settings]:
        return found
    keys = {spelling for e in explanations for setting in e.settings for spelling in _spellings(setting.path)}
    hint = suggest(key, sorted(keys), "leave KEY out to see every key that is set")
    raise RaywrightError(f"{quoted(key)} is not set in {quoted(explanations[0].name)}, and has no default", hint)
