"""A plan from two builds, taking the older one's objects to be running."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from raywright.document import Manifest
from raywright.objects.addresses import deploy_address
from raywright.objects.identity import Identity
from raywright.objects.references import answers_to, needs_of
from raywright.objects.rendered import Rendered, RenderedSet
from raywright.plan.changes import Change, Planner
from raywright.plan.deletions import STILL_NEEDED, Deletions
from raywright.plan.deploys import DEPLOYS
from raywright.plan.normal_form import as_stored


def plan_between(old: Sequence[RenderedSet], new: Sequence[RenderedSet]) -> list[Change]:
    """Each side may have several projects' sets for one environment, and an object may move between those.

    An environment that only one side has is all creations or all deletions, but for objects that move between two
    such: renaming an environment, or giving a project its first ones, changes nothing in the cluster.
    """
    earlier, later = ({environment.name for environment in side} for side in (old, new))
    left = [(environment, _by_identity(environment.objects)) for environment in old]
    befores: list[dict[Identity, Rendered]] = [{} for _ in new]
    afters = [_by_identity(environment.objects) for environment in new]
    for environment, before, after in zip(new, befores, afters, strict=True):
        for source, objects in left:
            is_renamed = environment.name not in earlier and source.name not in later
            if (source.name == environment.name) or (is_renamed and source.context in (None, environment.context)):
                before |= {
                    each: objects.pop(each)
                    for each in [each for each in after if each in objects and each not in before]
                }
    # What is gone is set beside its own project's objects, where that is plain, as one of them may be its successor.
    for source, objects in left:
        names = {each.spec_name for each in source.objects}
        heirs = [index for index, each in enumerate(new) if each.name == source.name]
        if heirs:
            befores[max(heirs, key=lambda index: sum(each.spec_name in names for each in new[index].objects))] |= (
                objects
            )
    changes: list[Change] = []
    for environment, before, after in zip(new, befores, afters, strict=True):
        changes += _plan(Planner(environment.name, environment.target), before, after)
    for source, objects in (pair for pair in left if pair[0].name not in later):
        changes += _plan(Planner(source.name, source.target), objects, {})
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
    running = [before[each] for each in before.keys() & after.keys() if each.kind in ("RayJob", "RayService")]
    needed = {need for each in (*after.values(), *running) for need in needs_of(each.manifest)} if gone else set()
    for identity in sorted(gone, key=lambda identity: -identity.rank):
        manifest = stored(before[identity])
        warning = "" if needed.isdisjoint(answers_to(manifest)) else f" {STILL_NEEDED}"
        yield planner.delete(manifest, deletions.consequence(manifest) + warning)
