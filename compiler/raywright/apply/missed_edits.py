"""What to tell the user about a live job that no edit is about to reach."""

from __future__ import annotations

import shlex

from raywright.document import Manifest, dig
from raywright.objects.kinds import is_run
from raywright.objects.status import state_of
from raywright.plan.changes import Identity
from raywright.plan.normal_form import MARK_PREFIX

# Names the run of a RayJob that an edit did not reach, so that a later --replace still re-creates it.
MISSED_RUN = f"{MARK_PREFIX}edited-during"


def run_of(job: Manifest) -> str:
    """A retry or a resume takes up the stored spec, and has another id or start."""
    return f"run {dig(job, 'status', 'jobId') or ''} {dig(job, 'status', 'startTime') or ''}".strip()


def missed_an_edit(live: Manifest) -> bool:
    return bool(dig(live, "metadata", "annotations", MISSED_RUN) == run_of(live))


def missed_edit_warnings(live: Manifest) -> list[str]:
    text = "started with an older spec: an edit was stored, but this run never got it. `apply --replace` runs it anew"
    return [f"{Identity.of(live)} {text}"] if missed_an_edit(live) else []


def rerun_notes(live: Manifest, context: str | None) -> list[str]:
    """A spec that the operator refused would only be refused again."""
    refused = dig(live, "status", "jobDeploymentStatus") == "ValidationFailed"
    if not is_run(live) or refused or missed_an_edit(live) or state_of(live).phase != "failed":
        return []
    identity = Identity.of(live)
    delete = command_on("kubectl delete", identity, context)
    return [f"{identity} has failed, and apply does not start it again. To run it again, `{delete}` and apply"]


def command_on(command: str, identity: Identity, context: str | None) -> str:
    """It names the context, as the current one may well be another cluster's."""
    words = [f"{identity.kind.lower()}/{identity.name}", "-n", str(identity.namespace)]
    return f"{command} {shlex.join([*words, *(['--context', context] if context else [])])}"
