"""A spec's layers, earliest first, with their variables substituted and their presets expanded."""

from collections.abc import Iterator

from raywright.diagnostic import Diagnostic, diagnose, listing, quoted, suggest
from raywright.document import Traced, dig, traced_map
from raywright.language.environment import NOT_INHERITED, Environment
from raywright.language.presets import expand_presets
from raywright.language.variables import Variables

# These steer the merge itself, so they are read before it and never substituted.
_STEERING_KEYS = frozenset(("vars", "overrides", "only"))


class Layers:
    """The first `inherited` of `layers` come from the project; the rest are the spec and its override."""

    def __init__(self, document: Traced, environment: Environment) -> None:
        override = dig(document.value, "overrides", environment.name or "")
        own = [document]
        if isinstance(override, dict):
            own.append(document.child("overrides").child(environment.name or ""))
        written = [*environment.variables, *(layer.written("vars") for layer in own), environment.chosen_variables]
        self.variables = Variables([v for v in written if v and isinstance(v.value, dict)])
        self.inherited = len(environment.defaults)
        parts = [_without(layer, _STEERING_KEYS.union(NOT_INHERITED)) for layer in environment.defaults]
        parts += [_without(layer, _STEERING_KEYS) for layer in own]
        self.layers = expand_presets([self._substitute(part) for part in parts], environment.presets, self.variables)

    def _substitute(self, layer: Traced) -> Traced:
        substituted = self.variables.substitute(layer)
        if isinstance(substituted.value, dict):
            return substituted
        # A variable in a top-level key failed. No valid key is lost by leaving it as written.
        return traced_map({key: self.variables.substitute(e) for key, e in layer.entries().items()}, layer.origin)


def _without(layer: Traced, keys: frozenset[str]) -> Traced:
    return layer if keys.isdisjoint(layer.value) else layer.select(layer.value.keys() - keys)


def in_environment(document: Traced, environment: Environment) -> bool:
    only = next((entry for layer in (document, *environment.defaults[::-1]) if (entry := layer.get("only"))), None)
    return (
        only is None
        or not isinstance(only.value, list)
        or environment.name in [_name(item) for item in only.elements()]
    )


def _name(item: Traced) -> str:
    return item.origin.spelling or str(item.value)


def check_steering_keys(document: Traced, environments: list[str]) -> Iterator[Diagnostic]:
    """Faults in `vars`, `only` and `overrides`, which are the same in every environment."""
    named: list[tuple[str, Traced]] = []
    overrides = document.written("overrides")
    maps = [document.written("vars"), overrides]
    if (only := document.written("only")) and not isinstance(only.value, list):
        yield diagnose("invalid-value", only.origin, "`only` must be a list", "write it as `[prod]`")
    elif only:
        named += [(_name(item), item) for item in only.elements()]
    for name, override in (overrides.entries() if overrides else {}).items():
        named.append((name, override))
        maps += [override, override.written("vars")]
        for key in ("kind", "overrides", "only"):
            if written := override.get(key):
                yield diagnose("unknown-key", written.origin, f"an override cannot set `{key}`", "set it in the spec")
    for entry in maps:
        if entry and not isinstance(entry.value, dict | None):
            message = f"{quoted(entry.origin.path[-1])} must be a map"
            yield diagnose("invalid-value", entry.origin, message, "write `key: value` lines beneath it")
    known = f"the project has {listing(environments, 'and')}"
    for name, entry in named:
        if name not in environments:
            hint = suggest(name, environments, known if environments else "add `environments` to raywright.yaml")
            yield diagnose("unknown-environment", entry.origin, f"there is no environment {quoted(name)}", hint)
