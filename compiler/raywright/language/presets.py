"""`compute: NAME` in the head or a group."""

from raywright.diagnostic import InputError, diagnose, listing, quoted, suggest
from raywright.document import Traced, scalar_text, traced_map
from raywright.language.near_names import near_names
from raywright.language.spec_merge import merge_specs
from raywright.language.validation import Unresolved
from raywright.language.variables import Variables

_LONGEST_CHAIN = 20


def expand_presets(layers: list[Traced], presets: dict[str, Traced], variables: Variables) -> list[Traced]:
    """Only the last `compute` that a group names counts, and it expands just beneath the layer that names it."""
    named: set[str | None] = set()

    def expanded(group_name: str | None, node: Traced) -> Traced:
        if group_name in named or node.get("compute") is None:
            return node
        named.add(group_name)
        try:
            return _over_preset(node, presets, variables, ())
        except InputError as error:
            return node.updated({"compute": Traced(Unresolved(error.diagnostics), node.origin.child("compute"))})

    result = []
    for layer in reversed(layers):
        changes = {}
        if head := layer.written("head"):
            changes["head"] = expanded(None, head)
        if (workers := layer.written("workers")) and isinstance(workers.value, dict):
            groups = {name: expanded(name, group) for name, group in workers.entries().items()}
            changes["workers"] = traced_map(groups, workers.origin)
        result.append(layer.updated(changes))
    return result[::-1]


def _over_preset(node: Traced, presets: dict[str, Traced], variables: Variables, chain: tuple[str, ...]) -> Traced:
    compute = node.written("compute")
    if compute and isinstance(compute.value, Unresolved):
        raise InputError(*compute.value.diagnostics)
    if compute is None or isinstance(compute.value, dict | list):
        return node
    name = compute.origin.spelling or scalar_text(compute.value)
    if name in presets and name not in chain and len(chain) < _LONGEST_CHAIN:
        return merge_specs(_over_preset(variables.substitute(presets[name]), presets, variables, (*chain, name)), node)
    if name in presets:
        message, hint = f"the preset {quoted(name)} builds on itself, or on too many others", "remove this `compute`"
    else:
        known = (
            f"the presets are {listing(presets, 'and')}" if presets else "define it under `compute` in raywright.yaml"
        )
        message, hint = f"there is no preset {quoted(name)}", suggest(name, near_names(name, presets), known)
    raise InputError(diagnose("unknown-preset", compute.origin, message, hint))
