"""Reads the state of workloads, once or until they settle."""

import time
from collections.abc import Callable, Sequence

from raywright.apply.missed_edits import missed_an_edit
from raywright.apply.survey import Step
from raywright.diagnostic import RaywrightError
from raywright.document import Manifest, dig
from raywright.kube.client import Client
from raywright.kube.parallel import in_parallel
from raywright.kube.polling import poll
from raywright.objects.identity import Identity
from raywright.objects.kinds import is_workload
from raywright.objects.status import State, one_line, state_of, status_lags

# The operator writes no status for an edit that changes nothing it reports, so a lagging one is believed after this.
GRACE_SECONDS = 10.0

_UNSEEN = State("pending", "the operator has not acted on the change yet")
_OLDER_RUN = State("failed", "this run started with an older spec, and never gets the edit; --replace runs it anew")
_VANISHED = State("missing", "deleted before its result could be read")


def follow(
    client: Client, steps: Sequence[Step], timeout: float, progress: Callable[[Identity, State], None]
) -> dict[Identity, State]:
    """The states once all have settled or the time is up. `progress` hears of each change."""
    started = time.monotonic()
    states: dict[Identity, State] = {}
    waiting = [step for step in steps if step.write != "delete" and is_workload(step.body)]

    def read(step: Step) -> State:
        live = client.get(step.body)
        if live is None:
            return _VANISHED
        if missed_an_edit(live):
            return _OLDER_RUN
        state = explained_state(client, live)
        refused = state.phase == "failed" and state != state_of(live)
        return _UNSEEN if state.settled and not refused and _is_stale(step, live, time.monotonic() - started) else state

    def read_unsettled() -> list[Step]:
        for step, state in zip(waiting, in_parallel(read, waiting), strict=True):
            if states.get(step.identity) != state:
                progress(step.identity, state)
            states[step.identity] = state
        waiting[:] = [step for step in waiting if not states[step.identity].settled]
        return waiting

    poll(read_unsettled, lambda unsettled: not unsettled, timeout)
    return states


def _is_stale(step: Step, live: Manifest, waited: float) -> bool:
    """Whether the status is still the one from before our edit."""
    if step.write != "apply" or not (step.change and step.live) or step.live.get("status") != live.get("status"):
        return False
    if live["kind"] not in ("RayCluster", "RayService") or dig(live, "spec", "suspend"):
        return False
    if step.change.effect in ("new-cluster", "restarts-pods"):
        return True
    return step.change.effect == "in-place" and status_lags(live) and waited < GRACE_SECONDS


def explained_state(client: Client, live: Manifest | None) -> State:
    """Before 1.5, and always for a RayCluster, an event is all that tells of a spec that the operator refuses."""
    state = state_of(live)
    if live is None or not (state.phase == "pending" or status_lags(live)):
        return state
    metadata = live["metadata"]
    selector = f"type=Warning,involvedObject.kind={live['kind']},involvedObject.name={metadata['name']}"
    try:
        events = client.find("v1", "Event", metadata["namespace"], fieldSelector=selector)
    except RaywrightError:
        # Events only add a reason.
        return state
    writes = (entry.get("time", "") for entry in metadata.get("managedFields", []) if not entry.get("subresource"))
    event = max(events, key=_time_of, default=None)
    if event is None or _time_of(event) < max(writes, default="").rstrip("Z"):
        return state
    reason = event.get("reason", "")
    detail = one_line(f"{reason}: {event.get('message', '')}")
    if reason.startswith("Invalid"):
        return State("failed", detail)
    return State("pending", detail) if state.phase == "pending" else state


def _time_of(event: Manifest) -> str:
    latest = dig(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime")
    return str(latest or event["metadata"]["creationTimestamp"])
