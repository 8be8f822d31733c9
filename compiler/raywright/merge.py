"""Kubernetes' strategic merge, as the escape hatches `container`, `pod` and `patch` use it."""

from typing import Any

from raywright.document import Traced, traced_list, traced_map

DIRECTIVE = "$patch"

# The key that identifies an item of each list. Any other list is replaced whole.
MERGE_KEYS: dict[str, tuple[str, ...]] = {
    "claims": ("name",),
    "containers": ("name",),
    "env": ("name",),
    "ephemeralContainers": ("name",),
    "hostAliases": ("ip",),
    "imagePullSecrets": ("name",),
    "initContainers": ("name",),
    "ports": ("containerPort", "port"),
    "resourceClaims": ("name",),
    "schedulingGates": ("name",),
    "topologySpreadConstraints": ("topologyKey",),
    "volumeDevices": ("devicePath",),
    "volumeMounts": ("mountPath",),
    "volumes": ("name",),
    "workerGroups": ("groupName",),
    "workerGroupSpecs": ("groupName",),
}
_REPLACE_LIST = {DIRECTIVE: "replace"}


def apply_fragment(base: Traced, fragment: Traced) -> Traced:
    """`fragment` merged over `base`: null removes a field, `$patch: delete` an item, `$patch: replace` the base."""
    return _merge(base, fragment, "", final=True)


def combine_fragments(earlier: Traced, later: Traced) -> Traced:
    """One fragment that does what applying both would do, so removals stay in it."""
    return _merge(earlier, later, "", final=False)


def item_identity(field: str, item: Any) -> tuple[Any, ...] | None:
    """What tells `item` from its siblings in the list `field`, or None where nothing does."""
    if isinstance(item, dict):
        for key in MERGE_KEYS.get(field, ()):
            if isinstance(item.get(key), str | int):
                # One port number may be listed once for each protocol.
                return (item[key], str(item.get("protocol", "TCP"))) if field == "ports" else (item[key],)
    return None


def _merge(base: Traced | None, over: Traced, field: str, final: bool) -> Traced:
    if not isinstance(over.value, dict | list) or (base is None and not final):
        return over
    if not final and base is not None and _removes(base.value):
        return _as_replacement(over, field)
    if isinstance(over.value, dict):
        return _merge_maps(base, over, final)
    return _merge_lists(base, over, field, final)


def _merge_maps(base: Traced | None, over: Traced, final: bool) -> Traced:
    replaces = over.value.get(DIRECTIVE) == "replace"
    if base is None or replaces or not isinstance(base.value, dict):
        base = Traced({}, over.origin)
    entries = base.entries()
    for key, entry in over.entries().items():
        if final and (_removes(entry.value) or (replaces and key == DIRECTIVE)):
            entries.pop(key, None)
        else:
            entries[key] = _merge(entries.get(key), entry, key, final)
    return traced_map(entries, base.origin)


def _merge_lists(base: Traced | None, over: Traced, field: str, final: bool) -> Traced:
    keyed = field in MERGE_KEYS and _REPLACE_LIST not in over.value
    items: list[Traced | None] = [*base.elements()] if base is not None and keyed else []
    places = {item_identity(field, item.value): place for place, item in enumerate(items) if item}
    places.pop(None, None)
    for item in over.elements():
        # Popped, so that a key repeated within the fragment stays repeated and is reported.
        place = places.pop(item_identity(field, item.value), None)
        if final and (item.value == _REPLACE_LIST or (_removes(item.value) and item_identity(field, item.value))):
            if place is not None:
                items[place] = None
        elif place is None:
            items.append(_merge(None, item, "", final))
        else:
            items[place] = item if _removes(item.value) else _merge(items[place], item, "", final)
    return traced_list([item for item in items if item], base.origin if base is not None and keyed else over.origin)


def _removes(value: Any) -> bool:
    return value is None or (isinstance(value, dict) and value.get(DIRECTIVE) == "delete")


def _as_replacement(over: Traced, field: str) -> Traced:
    if isinstance(over.value, dict):
        return traced_map({DIRECTIVE: Traced("replace", over.origin)} | over.entries(), over.origin)
    if field in MERGE_KEYS:
        return traced_list([Traced(_REPLACE_LIST, over.origin), *over.elements()], over.origin)
    return over
