"""Carries out a plan, one object at a time, and keeps track of how far it got."""

from collections.abc import Callable, Iterator

from raywright.apply.local_merge import rewriting_patch
from raywright.apply.preview import Preview
from raywright.apply.refusals import require_accepted
from raywright.apply.survey import CONFLICT_ATTEMPTS, Step, keeps_changing
from raywright.diagnostic import InputError, RaywrightError, errors_in
from raywright.document import Manifest, dig
from raywright.kube.client import Client
from raywright.kube.connection import Reply
from raywright.kube.errors import ConflictError, Unreachable
from raywright.kube.parallel import in_parallel
from raywright.kube.polling import poll
from raywright.objects.identity import Identity
from raywright.plan.normal_form import MARK_PREFIX

SETTLE_SECONDS = 60.0


class Writer:
    """After a failure, `done` and `remaining` say what was and was not written, and `doubt` what lies between."""

    def __init__(self, client: Client, plan: Preview, timeout: float) -> None:
        """Writes nothing yet. Raises InputError for a plan that the server would refuse a part of."""
        if errors := errors_in((*plan.findings, *plan.obstacles)):
            raise InputError(*errors)
        self._client = client
        self._surveyor = plan.surveyor
        self._steps = plan.writes
        self._patience = min(timeout, SETTLE_SECONDS)
        self.done: list[Step] = []
        self.doubt = ""
        # A preview leaves these dry runs out, so that `diff` needs no right to delete.
        in_parallel(self._try_deleting, [step.live for step in self._steps if step.live and _deletes(step)])

    @property
    def remaining(self) -> list[Step]:
        return self._steps[len(self.done) :]

    def write(self) -> Iterator[Step]:
        """Yields each step once it is done."""
        for step in self._steps:
            self._write_despite_conflicts(step)
            self.done.append(step)
            self.doubt = ""
            yield step

    def _try_deleting(self, live: Manifest) -> None:
        reply = self._client.delete(live, dry_run=True)
        if reply.status not in (404, 409):
            require_accepted(reply, live, "delete")

    def _write_despite_conflicts(self, approved: Step) -> None:
        step = approved
        for _ in range(CONFLICT_ATTEMPTS):
            try:
                self._write(step)
                return
            except ConflictError:
                # What was planned for deletion is gone, and its name belongs to something else.
                if approved.placed is None:
                    return
                step = self._surveyor.examine(approved.placed)
            if step.write == "nothing":
                return
            if _gist(step) != _gist(approved):
                raise RaywrightError(
                    f"{step.identity} changed after the plan was made, and the edit would now have another effect",
                    "run apply again to see the new plan",
                )
        raise keeps_changing(approved.identity)

    def _write(self, step: Step) -> None:
        client, body, live = self._client, step.body, step.live
        if live and _deletes(step):
            self._send(lambda: client.delete(live), live, "delete", fine=404)
        if live and step.write == "recreate":
            self.doubt = "deleted, and not yet created again"
            self._wait_until(lambda: _uid(client.get(live)) != _uid(live), f"{step.identity} is still being deleted")
        if live and step.write == "mark":
            self._send(lambda: client.merge_patch(live, _marks_of(body)), live, "label")
        elif live and step.rewrites:
            self._send(lambda: client.json_patch(live, rewriting_patch(live, body)), live, "apply")
        elif step.write != "delete":
            self._apply(body)

    def _apply(self, body: Manifest) -> None:
        if not self._client.resource(body):
            failure = f"the server does not offer the kind of {Identity.of(body)} yet"
            self._wait_until(lambda: bool(self._client.resource(body, fresh=True)), failure)
        self._send(lambda: self._client.apply(body), body, "apply")

    def _send(self, request: Callable[[], Reply], manifest: Manifest, verb: str, fine: int | None = None) -> None:
        certain, self.doubt = self.doubt, f"{self.doubt or 'unknown'}: the request to {verb} it got no clear answer"
        try:
            reply = request()
        except Unreachable as error:
            self.doubt = self.doubt if error.sent else certain
            raise
        except RaywrightError:
            self.doubt = certain
            raise
        # A gateway or a failing server may answer with an error after the write has happened.
        if not (reply.is_transient and reply.status >= 500):
            self.doubt = certain
        if reply.status != fine:
            require_accepted(reply, manifest, verb)

    def _wait_until(self, condition: Callable[[], bool], failure: str) -> None:
        if not poll(condition, bool, self._patience):
            raise RaywrightError(f"{failure} after {self._patience:g} s", "see whether its controller is running")


def _deletes(step: Step) -> bool:
    return step.write in ("delete", "recreate") and not dig(step.live, "metadata", "deletionTimestamp")


def _marks_of(body: Manifest) -> Manifest:
    metadata = body["metadata"]
    marks = {
        field: {key: text for key, text in (metadata.get(field) or {}).items() if key.startswith(MARK_PREFIX)}
        for field in ("labels", "annotations")
    }
    return {"metadata": marks | {"resourceVersion": metadata["resourceVersion"]}}


def _gist(step: Step) -> object:
    return step.write, step.change and (step.change.action, step.change.effect, bool(step.change.ignored))


def _uid(live: Manifest | None) -> object:
    return dig(live, "metadata", "uid")
