"""The plan for one environment against a cluster. `diff` prints it, and `apply` carries it out."""

from __future__ import annotations

from typing import NamedTuple

from raywright.apply.ownership import Owner
from raywright.apply.placement import Placed, place, version_warnings
from raywright.apply.prune import find_orphans, glance_for_orphans
from raywright.apply.refusals import Refusal
from raywright.apply.survey import Step, Surveyor
from raywright.diagnostic import RaywrightError, quoted
from raywright.kube.client import Objects
from raywright.kube.parallel import in_parallel
from raywright.pipeline.results import Build
from raywright.plan.changes import Change, Identity, Planner
from raywright.plan.deletions import Deletions

_MOST_NAMED = 5


class Preview(NamedTuple):
    """`steps` are in the order of writing. An object in `refusals` has no step."""

    steps: list[Step]
    warnings: list[str]
    notes: list[str]
    refusals: list[str]
    absent_namespaces: list[str]
    surveyor: Surveyor

    @property
    def changes(self) -> list[Change]:
        return [step.change for step in self.steps if step.change]


def require_prunable(build: Build) -> None:
    if not build.project.name:
        raise RaywrightError(
            "--prune needs a project with a name, which marks what it may delete", "set `name` in raywright.yaml"
        )
    if not build.whole_project:
        raise RaywrightError(
            "--prune needs the whole project: on a part, all the rest would seem removed", "leave the paths out"
        )
    if not build.environments[0].objects:
        raise RaywrightError(
            f"--prune refuses to delete everything: the sources of {quoted(build.project.name)} give no objects",
            "if that is meant, delete them with kubectl, by their `apply.raywright/project` label",
        )


def preview(objects: Objects, build: Build, namespace_flag: str | None, *, prune: bool, replace: bool) -> Preview:
    (environment,) = build.environments
    planner = Planner(environment.name, environment.target)
    owner = Owner.named(build.project.name, environment.name) if build.project.name else None
    placed = place(objects, environment.manifests, namespace_flag)
    warnings = version_warnings(objects.connection, placed, environment.target)
    surveyor = Surveyor(objects, planner, placed, owner, replace)

    def examine(each: Placed) -> Step | Refusal:
        try:
            return surveyor.examine(each)
        except Refusal as refusal:
            return refusal

    results = in_parallel(examine, placed)
    steps = [result for result in results if isinstance(result, Step)]
    refusals = [result.message for result in results if isinstance(result, Refusal)]
    warnings += [warning for step in steps for warning in step.warnings]
    notes = []
    if prune and owner and not refusals:
        orphans = find_orphans(objects, owner, steps)
        explain = Deletions(environment.objects).consequence
        steps += [Step("delete", live, live, planner.delete(live, explain(live))) for live in orphans.objects]
        warnings += orphans.warnings
    elif owner and build.whole_project and steps and not refusals:
        notes = _orphan_notes(glance_for_orphans(objects, owner, steps))
    declared = {each.identity.name for each in placed if each.identity.kind == "Namespace"}
    absent = {str(step.identity.namespace) for step in steps if step.missing_namespace} - declared
    return Preview(steps, warnings, notes, refusals, sorted(absent), surveyor)


def _orphan_notes(orphans: list[Identity]) -> list[str]:
    names = ", ".join(map(str, orphans[:_MOST_NAMED]))
    more = f" and {len(orphans) - _MOST_NAMED} more" if orphans[_MOST_NAMED:] else ""
    remedy = "`diff --prune` shows what `apply --prune` would delete"
    return [f"still in the cluster, but no longer in the sources: {names}{more}. {remedy}"] if orphans else []
