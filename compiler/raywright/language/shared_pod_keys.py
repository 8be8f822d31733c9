"""Top-level pod keys reach every group."""

from raywright.document import KeyPath, Traced, dig, traced_map
from raywright.language.pod_models import POD_KEYS
from raywright.language.spec_merge import merge_specs


def spread_pod_keys(spec: Traced, layers: list[Traced]) -> Traced:
    """`spec` with a `head`, and with the top-level pod keys beneath the head's and each group's own."""
    shared = spec.select(POD_KEYS)

    def over_shared(node: Traced | None, *path: str) -> Traced:
        if node is None:
            return shared
        # Once a layer has deleted a key for this group, a later layer starts that key afresh.
        deleted = {key for key in shared.value.keys() & node.value.keys() if _was_deleted(key, path, layers)}
        kept = shared.select(shared.value.keys() - deleted) if deleted else shared
        merged = merge_specs(kept, node)
        interleaved = (key for key in ("env", "mounts") if kept.value.get(key) and node.value.get(key))
        return merged.updated({key: _in_written_order(merged.child(key), key, path, layers) for key in interleaved})

    changes = {"head": over_shared(spec.written("head"), "head")}
    if workers := spec.written("workers"):
        groups = {name: group for name, group in workers.entries().items() if group.value is not None}
        spread = {name: over_shared(group, "workers", name) for name, group in groups.items()}
        changes["workers"] = traced_map(spread, workers.origin)
    return spec.updated(changes)


def _was_deleted(key: str, group: KeyPath, layers: list[Traced]) -> bool:
    nodes = (dig(layer.value, *group) for layer in layers)
    return any(isinstance(node, dict) and node.get(key, True) is None for node in nodes)


def _in_written_order(entries: Traced, key: str, group: KeyPath, layers: list[Traced]) -> Traced:
    """`$(NAME)` sees only earlier variables, so a group's inherited ones come before the spec's top-level ones."""
    maps = (dig(layer.value, *place, key) for layer in layers for place in ((), group))
    names = (name for written in maps if isinstance(written, dict) for name in written if name in entries.value)
    return traced_map({name: entries.child(name) for name in names}, entries.origin)
