"""The token that a Ray head asks for."""

import base64
import os
from typing import Any, NamedTuple

from raywright.diagnostic import quoted
from raywright.document import dig
from raywright.kube.client import Client
from raywright.kube.errors import AccessError, NotFoundError
from raywright.kube.lookup import read_named
from raywright.objects.identity import name_of
from raywright.objects.kinds import operators_name
from raywright.objects.views import head_container

TOKEN_VARIABLE = "RAY_AUTH_TOKEN"


class Token(NamedTuple):
    value: str
    source: str

    def __repr__(self) -> str:
        return f"Token(from {self.source})"


def find_token(client: Client, cluster: dict[str, Any], given: str | None) -> Token:
    """For a cluster that asks for a token. One that the user names beats the cluster's own."""
    if given:
        token = Token(given, "the `token` argument")
    elif os.environ.get(TOKEN_VARIABLE, "").strip():
        token = Token(os.environ[TOKEN_VARIABLE], TOKEN_VARIABLE)
    else:
        token = _cluster_token(client, cluster)
    value = token.value.strip()
    if not (value.isascii() and value.isprintable()):
        raise AccessError(f"the token in {token.source} holds characters that HTTP cannot carry", "copy it again")
    return token._replace(value=value)


def _cluster_token(client: Client, cluster: dict[str, Any]) -> Token:
    needs = f"cluster {quoted(name_of(cluster))} asks for a token"
    if dig(cluster, "spec", "authOptions", "enableK8sTokenAuth"):
        raise AccessError(f"{needs} of Kubernetes", f"set {TOKEN_VARIABLE}, say to that of `kubectl create token`")
    variables = {variable.get("name"): variable for variable in head_container(cluster).get("env") or []}
    if literal := dig(variables, TOKEN_VARIABLE, "value"):
        return Token(literal, "the head's env")
    reason = ""
    for name, key in _secret_keys(cluster, dig(variables, TOKEN_VARIABLE, "valueFrom", "secretKeyRef")):
        try:
            if encoded := dig(read_named(client, "Secret", name), "data", key):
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
