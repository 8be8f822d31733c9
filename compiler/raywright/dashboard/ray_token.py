"""Where a RayCluster's dashboard and token are."""

from __future__ import annotations

import base64
import os
from typing import Any, NamedTuple

from raywright.diagnostic import RaywrightError, quoted
from raywright.document import dig
from raywright.kube.errors import AccessError, NotFoundError, UnavailableError
from raywright.kube.lookup import NamespacedObjects, name_of, reference_to
from raywright.objects.kinds import operators_name

TOKEN_VARIABLE = "RAY_AUTH_TOKEN"
_DASHBOARD_PORT = 8265


class Token(NamedTuple):
    value: str
    source: str

    def __repr__(self) -> str:
        return f"Token(from {self.source})"


def cluster_behind(workload: dict[str, Any]) -> str:
    """The name of the RayCluster that a workload runs on now."""
    status = workload.get("status")
    match workload["kind"]:
        case "RayCluster":
            return name_of(workload)
        case "RayJob":
            name = dig(workload, "spec", "clusterSelector", "ray.io/cluster") or dig(status, "rayClusterName")
        case "RayService":
            active, pending = (
                dig(status, f"{which}ServiceStatus", "rayClusterName") for which in ("active", "pending")
            )
            name = active or pending
        case kind:
            raise RaywrightError(
                f"a {kind} has no cluster of its own", "name a RayCluster, rayjob/NAME or rayservice/NAME"
            )
    if not name:
        refuse_suspended(workload)
        raise UnavailableError(f"{reference_to(workload)} has no cluster yet", "see `raywright status`")
    return str(name)


def refuse_suspended(workload: dict[str, Any]) -> None:
    if dig(workload, "spec", "suspend"):
        reference = reference_to(workload)
        raise UnavailableError(f"{reference} is suspended, so it has no head", f"see `raywright resume {reference}`")


def dashboard_service(cluster: dict[str, Any]) -> str:
    """SERVICE:PORT, as the API server's proxy takes it."""
    head = dig(cluster, "spec", "headGroupSpec")
    service = dig(cluster, "status", "head", "serviceName") or dig(head, "headService", "metadata", "name")
    if not service:
        # KubeRay 1.1 reports a head without its Service, whose name it cuts.
        service = f"{name_of(cluster)}-head-svc"
        service = operators_name(service) if dig(cluster, "status", "head") else service
    declared = {port.get("name"): str(port.get("containerPort")) for port in head_container(cluster).get("ports") or []}
    number = dig(head, "rayStartParams", "dashboard-port") or str(_DASHBOARD_PORT)
    # A head that declares ports gets only those in its Service, under the names that it gave them.
    port = number if "dashboard" not in declared and number in declared.values() else "dashboard"
    return f"{service}:{port}"


def head_container(cluster: dict[str, Any]) -> dict[str, Any]:
    return dig(cluster, "spec", "headGroupSpec", "template", "spec", "containers", 0) or {}


def find_token(objects: NamespacedObjects, cluster: dict[str, Any], given: str | None) -> Token:
    """For a cluster that asks for a token. One that the user names beats the cluster's own."""
    if given:
        token = Token(given, "the `token` argument")
    elif os.environ.get(TOKEN_VARIABLE, "").strip():
        token = Token(os.environ[TOKEN_VARIABLE], TOKEN_VARIABLE)
    else:
        token = _cluster_token(objects, cluster)
    value = token.value.strip()
    if not (value.isascii() and value.isprintable()):
        raise AccessError(f"the token in {token.source} holds characters that HTTP cannot carry", "copy it again")
    return token._replace(value=value)


def _cluster_token(objects: NamespacedObjects, cluster: dict[str, Any]) -> Token:
    needs = f"cluster {quoted(name_of(cluster))} asks for a token"
    if dig(cluster, "spec", "authOptions", "enableK8sTokenAuth"):
        raise AccessError(f"{needs} of Kubernetes", f"set {TOKEN_VARIABLE}, say to that of `kubectl create token`")
    variables = {variable.get("name"): variable for variable in head_container(cluster).get("env") or []}
    if literal := dig(variables, TOKEN_VARIABLE, "value"):
        return Token(literal, "the head's env")
    reason = ""
    for name, key in _secret_keys(cluster, dig(variables, TOKEN_VARIABLE, "valueFrom", "secretKeyRef")):
        try:
            if encoded := dig(objects.get("Secret", name), "data", key):
                return Token(base64.b64decode(encoded).decode(errors="replace"), f"Secret {quoted(name)}")
            reason = reason or f"Secret {quoted(name)} has no key {quoted(key)}"
        except NotFoundError:
            reason = reason or f"there is no Secret {quoted(name)}"
        except AccessError:
            reason = reason or f"you lack the right to get secrets, which Secret {quoted(name)} needs"
    raise AccessError(f"{needs}, but {reason}", f"set {TOKEN_VARIABLE} to the token")


def _secret_keys(cluster: dict[str, Any], wired: dict[str, Any] | None) -> list[tuple[str, str]]:
    """The Secrets and keys that may hold the token, most likely first."""
    if wired:
        return [(wired.get("name", ""), wired["key"])]
    options = dig(cluster, "spec", "authOptions") or {}
    keys = [(options.get("secretName") or operators_name(name_of(cluster)), "auth_token")]
    if options.get("mode") != "token":
        sources = (dig(source, "secretRef", "name") for source in head_container(cluster).get("envFrom") or [])
        # Of several sources, Kubernetes lets the last one win.
        keys[:0] = reversed([(name, TOKEN_VARIABLE) for name in sources if name])
    return keys
