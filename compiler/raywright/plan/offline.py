"""A plan from two builds, taking the older one's objects to be running."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from raywright.document import Manifest
from raywright.objects.addresses import deploy_address
from raywright.objects.identity import Identity
from raywright.objects.rendered import Rendered, RenderedSet
from raywright.plan.changes import Change, Planner
from raywright.plan.deletions import STILL_MOUNTED, Deletions, mounted_config_maps
from raywright.plan.deploys import DEPLOYS
from raywright.plan.normal_form import as_stored


def plan_between(old: Sequence[RenderedSet], new: Sequence[RenderedSet]) -> list[Change]:
    """An environment that only one side has is all creations or all deletions, but for objects that move between
    two such: renaming an environment, or giving a project its first ones, changes nothing in the cluster."""
    earlier = {environment.name: environment for environment in old}
    later = {environment.name for environment in new}
    dropped = [environment for environment in old if environment.name not in later]
    left = {environment.name: _by_identity(environment.objects) for environment in dropped}
    changes: list[Change] = []
    for environment in new:
        after = _by_identity(environment.objects)
        before = _by_identity(earlier[environment.name].objects) if environment.name in earlier else {}
        for source in dropped if environment.name not in earlier else ():
            if source.context in (None, environment.context):
                before |= {identity: left[source.name].pop(identity) for identity in after.keys() & left[source.name]}
        changes += _plan(Planner(environment.name, environment.target), before, after)
    for environment in dropped:
        changes += _plan(Planner(environment.name, environment.target), left[environment.name], {})
    return changes


def _by_identity(objects: Iterable[Rendered]) -> dict[Identity, Rendered]:
    return {rendered.identity: rendered for rendered in objects}


def _plan(planner: Planner, before: dict[Identity, Rendered], after: dict[Identity, Rendered]) -> Iterator[Change]:
    gone = [identity for identity in before if identity not in after]
    # A name that ends in a hash changes with the content, and the reader wants to see what changed.
    lineages = defaultdict(list)
    for identity in gone:
        lineages[identity._replace(name=before[identity].spec_name or "")].append(before[identity])

    def stored(rendered: Rendered) -> Manifest:
        # One cluster has one set of CRDs, so a change of target alone brings no new defaults.
        return as_stored(rendered.manifest, planner.target)

    for identity in sorted(after, key=lambda identity: identity.rank):
        rendered = after[identity]
        if identity not in before:
            older = lineages[identity._replace(name=rendered.spec_name)] if rendered.spec_name else []
            note = DEPLOYS if deploy_address(rendered.manifest) else ""
            yield planner.create(stored(rendered), stored(older[0]) if len(older) == 1 else None, note)
        # Most objects are as they were. Compared as text, since Python takes `1` and `true` to be equal.
        elif repr(before[identity].manifest) != repr(rendered.manifest):
            yield from filter(None, [planner.update(stored(before[identity]), stored(rendered))])
    deletions = Deletions(after.values())
    # An edit does not reach the cluster that a job or a service is running on.
    mounted = {
        Identity("", "ConfigMap", identity.namespace, name)
        for identity in before.keys() & after.keys()
        if identity.kind in ("RayJob", "RayService")
        for name in mounted_config_maps(before[identity].manifest)
    }
    for identity in sorted(gone, key=lambda identity: -identity.rank):
        manifest = stored(before[identity])
        yield planner.delete(manifest, STILL_MOUNTED if identity in mounted else deletions.consequence(manifest))
