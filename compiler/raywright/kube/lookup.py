"""Finds the Kubernetes objects of a workload that is named as KIND/NAME."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from raywright.diagnostic import RaywrightError, listing, quoted, suggest
from raywright.document import dig
from raywright.kube.connection import Connection, Reply, Unreachable
from raywright.kube.errors import AccessError, NotFoundError, UnavailableError
from raywright.objects.kinds import SERVE_CONFIG_VARIABLE

_API_VERSIONS = {
    "RayCluster": "ray.io/v1",
    "RayJob": "ray.io/v1",
    "RayService": "ray.io/v1",
    "RayCronJob": "ray.io/v1",
    "Job": "batch/v1",
    "CronJob": "batch/v1",
    "Pod": "v1",
    "Secret": "v1",
}
# A spec's kind stands for all that it may render. A RayJob's submitter is a Job of the same name, so the order counts.
_KINDS_BY_WORD = {
    "rayjob": ("RayJob",),
    "raycluster": ("RayCluster",),
    "rayservice": ("RayService",),
    "raycronjob": ("RayCronJob",),
    "cronjob": ("CronJob",),
    "job": ("RayJob", "RayCronJob", "Job", "CronJob"),
    "service": ("RayService",),
    "cluster": ("RayCluster",),
}
# What a spec may render under its name and a hash: a job with `rerun: onChange`, and a service with `cluster`.
_HASHED_KINDS = {"rayjob": ("RayJob",), "job": ("RayJob", "Job"), "service": ("Job",)}
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")
_MISSING_RIGHT = re.compile(r'User "(.*?)" cannot (\w+) resource "(.*?)"')


class NamespacedObjects:
    """The objects in a connection's namespace."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.namespace = _checked(connection.namespace)

    def find(self, reference: str, tell: Callable[[str], None], *, or_newest: bool = False) -> dict[str, Any]:
        """The workload that KIND/NAME names. `tell` hears which one, if NAME lacks the hash that it ends in."""
        word, slash, name = reference.partition("/")
        if not slash:
            raise RaywrightError(f"{quoted(reference)} is not KIND/NAME", "write it like rayjob/train")
        word, kinds = _kinds(word)
        try:
            return self._named(word, kinds, name)
        except NotFoundError as missing:
            try:
                runs = self._hashed(word, kinds, name)
            except AccessError as denied:
                hint = f"if its name ends in a hash, write that too ({denied.message})"
                raise NotFoundError(missing.message, hint) from None
            if not runs:
                raise
        if len(runs) > 1 and not or_newest:
            names = listing(map(reference_to, runs), "and")
            raise RaywrightError(f"{reference} stands for {names}", "name one of them; the last is the newest")
        tell(f"{reference} is {reference_to(runs[-1])}" + (f", the newest of {len(runs)}" if len(runs) > 1 else ""))
        return runs[-1]

    def _named(self, word: str, kinds: tuple[str, ...], name: str) -> dict[str, Any]:
        denied = None
        for kind in kinds:
            try:
                return self.get(kind, name)
            except AccessError as error:
                denied = denied or error
            except NotFoundError:
                if len(kinds) == 1:
                    raise
        raise denied or self._missing(word, name)

    def _hashed(self, word: str, kinds: tuple[str, ...], name: str) -> list[dict[str, Any]]:
        """Oldest first. A RayJob's submitter and a CronJob's runs have such names too, but also an owner."""
        pattern = re.compile(rf"{re.escape(name)}-[0-9a-f]{{8}}")
        runs = [
            item
            for kind in _HASHED_KINDS.get(word, ())
            if kind in kinds or word == "service"
            for item in self._all(kind)
            if pattern.fullmatch(name_of(item)) and not controller_of(item) and is_deploy(item) == (word == "service")
        ]
        return sorted(runs, key=_age)

    def get(self, kind: str, name: str) -> dict[str, Any]:
        reply = self.request("GET", self.path(kind, name))
        if reply.status == 404:
            if not reply.failure or not dig(reply.failure, "details", "name"):
                raise NotFoundError(
                    f"this Kubernetes cluster has no kind {kind}", "check --context and KubeRay's version"
                )
            raise self._missing(kind, name)
        found: dict[str, Any] = self.checked(reply, f"read {kind} {quoted(name)}").json()
        return found

    def newest(self, kind: str, labels: str = "", owner: dict[str, Any] | None = None) -> dict[str, Any] | None:
        items = self._all(kind, labels)
        if owner:
            items = [item for item in items if controller_of(item).get("uid") == owner["metadata"]["uid"]]
        return max(items, key=_age, default=None)

    def _all(self, kind: str, labels: str = "") -> list[dict[str, Any]]:
        """Empty if the Kubernetes cluster lacks the kind."""
        reply = self.request("GET", self.path(kind), query={"labelSelector": labels})
        items = [] if reply.status == 404 else self.checked(reply, f"list {kind}s").json()["items"]
        return [{"apiVersion": _API_VERSIONS[kind], "kind": kind, **item} for item in items]

    def path(self, kind: str, name: str | None = None) -> str:
        version = _API_VERSIONS[kind]
        collection = f"/{'apis' if '/' in version else 'api'}/{version}/namespaces/{self.namespace}/{kind.lower()}s"
        return collection if name is None else f"{collection}/{_checked(name)}"

    def request(self, method: str, path: str, **options: Any) -> Reply:
        with unavailable_if_unreachable():
            return self.connection.request(method, path, **options)

    def checked(self, reply: Reply, doing: str) -> Reply:
        """`reply` if it is a success. Otherwise raises what Kubernetes means by it."""
        if reply.ok:
            return reply
        if reply.status == 403 and (right := _MISSING_RIGHT.search(reply.message)):
            user, verb, resource = right.groups()
            raise AccessError(
                f"cannot {doing}: user {quoted(user)} lacks the right to {verb} {resource} "
                f"in namespace {quoted(self.namespace)}",
                "ask for that right; docs/operate.md has a Role with all that these commands need",
            )
        error = reply.error(doing)
        raise UnavailableError(error.message, error.hint) if reply.is_transient else error

    def _missing(self, kind: str, name: str) -> NotFoundError:
        return NotFoundError(
            f"there is no {kind} {quoted(name)} in namespace {quoted(self.namespace)}",
            "check the name, and -e, -n and --context",
        )


@contextmanager
def unavailable_if_unreachable() -> Iterator[None]:
    try:
        yield
    except Unreachable as error:
        raise (RaywrightError if error.lasting else UnavailableError)(error.message, error.hint) from None


def name_of(manifest: dict[str, Any]) -> str:
    return str(manifest["metadata"]["name"])


def reference_to(manifest: dict[str, Any]) -> str:
    """KIND/NAME, as commands take it."""
    return f"{manifest['kind'].lower()}/{name_of(manifest)}"


def controller_of(manifest: dict[str, Any]) -> dict[str, Any]:
    """The reference to the object's owner, or an empty map."""
    owners = dig(manifest, "metadata", "ownerReferences") or []
    return next((owner for owner in owners if owner.get("controller")), owners[0] if owners else {})


def ray_owner_of(cluster: dict[str, Any]) -> str | None:
    """KIND/NAME of the RayJob or RayService that made a RayCluster."""
    owner = controller_of(cluster)
    labels = dig(cluster, "metadata", "labels") or {}
    kind = owner.get("kind") or labels.get("ray.io/originated-from-crd")
    name = owner.get("name") or labels.get("ray.io/originated-from-cr-name")
    return f"{kind.lower()}/{name}" if kind in ("RayJob", "RayService") and name else None


def is_deploy(manifest: dict[str, Any]) -> bool:
    """Whether this is the Job of a service spec with `cluster`."""
    variables = dig(manifest, "spec", "template", "spec", "containers", 0, "env") or []
    return any(variable["name"] == SERVE_CONFIG_VARIABLE for variable in variables)


def _age(manifest: dict[str, Any]) -> tuple[str, str]:
    return manifest["metadata"]["creationTimestamp"], name_of(manifest)


def _kinds(word: str) -> tuple[str, tuple[str, ...]]:
    """The word in its plain form, and the kinds that it stands for."""
    bare, _, group = word.lower().partition(".")
    bare = bare.removesuffix("s")
    kinds = tuple(k for k in _KINDS_BY_WORD.get(bare, ()) if not group or _API_VERSIONS[k].startswith(f"{group}/"))
    if not kinds:
        hint = suggest(word, _KINDS_BY_WORD, f"the kinds are {', '.join(_KINDS_BY_WORD)}")
        raise RaywrightError(f"{quoted(word)} is not a kind of workload", hint)
    return bare, kinds


def _checked(name: str) -> str:
    """Only a well-formed name may enter a URL."""
    if not _NAME.fullmatch(name):
        raise RaywrightError(f"{quoted(name)} is not a Kubernetes name", "use lower-case letters, digits, `-` and `.`")
    return name
