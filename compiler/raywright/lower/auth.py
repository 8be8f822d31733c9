"""`auth`: what the cluster, and each process that talks to it, needs."""

from typing import Any

from raywright.document import Traced, dig
from raywright.lower.assembly import assemble, instead
from raywright.lower.context import Context
from raywright.objects.kinds import operators_name
from raywright.objects.views import head_container

_MODE, _TOKEN = "RAY_AUTH_MODE", "RAY_AUTH_TOKEN"


def checked_auth(context: Context) -> Traced:
    """The spec, with token auth that cannot be had reported once, and then taken as disabled."""
    data, auth = context.data, context.data.written("auth")
    if auth is None or auth.value == "disabled" or context.cluster is not None:
        return data
    # A Job of ours reads a named Secret by itself.
    if context.form.batch and context.form.on_cluster and auth.value != "token":
        return data
    version = context.target.version
    if not context.target.has("auth-options"):
        if "auth" in (data.origin.children or {}):
            origin, message = auth.origin, f"token auth needs KubeRay 1.5; the target is {version}"
        else:
            origin = (data.written("image") or data).origin
            origin = (data.origin.children or {}).get("rayVersion", origin)
            message = f"Ray 2.61 and later default to token auth, which needs KubeRay 1.5; the target is {version}"
        context.report("auth-unavailable", origin, message, "write `auth: disabled`, or upgrade KubeRay")
    elif data.written("rayVersion") is None:
        message = "token auth needs Ray 2.52 or later, and the Ray version is not known"
        context.report("auth-unavailable", auth.origin, message, "add `rayVersion`")
    else:
        return data
    return data.updated({"auth": instead(auth, "disabled")})


def auth_options(context: Context) -> Traced | None:
    auth = context.data.written("auth")
    if auth is None or auth.value == "disabled":
        return None
    return assemble({"mode": "token", "secretName": auth.written("secret")}, auth.origin)


def disabling_env(context: Context, keys: Traced | None = None) -> list[Traced]:
    """For each Ray process of a cluster without auth. The operator sets nothing then, and Ray 2.61 would not start."""
    auth = context.data.written("auth")
    if auth is None or auth.value != "disabled":
        return []
    if keys and (written := keys.written("env")) and (mode := written.written(_MODE)):
        if mode.value != "disabled":
            message = f"`{_MODE}` contradicts `auth: disabled`"
            context.report("conflicting-keys", mode.origin, message, "remove the variable; `auth` sets it")
        return []
    return [assemble({"name": _MODE, "value": "disabled"}, auth.origin)]


def submitter_env(context: Context, keys: Traced, cluster: Traced | None) -> list[Any]:
    """What a submitter needs to be let in. The operator gives its token to a RayJob's, not to a Job of ours."""
    if cluster is None:
        auth = context.data.written("auth")
        if auth is None or auth.value == "disabled":
            return disabling_env(context, keys)
        secret = dig(auth.value, "secret") or operators_name(context.data.value.get("cluster", ""))
        entries = _token_env(secret) if context.form.batch else []
    elif dig(cluster.value, "spec", "authOptions", "mode") == "token":
        entries = _token_env(_secret_of(cluster, context)) if context.form.batch else []
    else:
        wired = head_container(cluster.value).get("env")
        entries = [entry for entry in wired if dig(entry, "name") in (_MODE, _TOKEN)] if isinstance(wired, list) else []
    return [entry for entry in entries if dig(keys.value, "env", entry["name"]) is None]


def _secret_of(cluster: Traced, context: Context) -> str:
    options = cluster.value["spec"]["authOptions"]
    if options.get("enableK8sTokenAuth") and dig(context.data.value, "submitter", "env", _TOKEN) is None:
        message = "that cluster uses Kubernetes token auth, so it has no Secret with a token for this Job"
        hint = f"give `submitter` an `env` entry `{_TOKEN}`"
        context.report("auth-unavailable", context.data.origin.at("cluster"), message, hint)
    return str(options.get("secretName") or operators_name(str(dig(cluster.value, "metadata", "name"))))


def _token_env(secret: str) -> list[dict[str, Any]]:
    token = {"secretKeyRef": {"name": secret, "key": "auth_token"}}
    return [{"name": _MODE, "value": "token"}, {"name": _TOKEN, "valueFrom": token}]
