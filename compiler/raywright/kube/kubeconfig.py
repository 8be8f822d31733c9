"""Finds the cluster and its credentials as kubectl does. This is the only module that imports `kubernetes`."""

import base64
import os
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import urllib3

from raywright.diagnostic import InputError, RaywrightError, listing, quoted, suggest
from raywright.kube.credential_plugin import has_expired, run_plugin
from raywright.masking import mask_text
from raywright.yamlio import decode, parse

Entry: TypeAlias = dict[str, Any]

_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_FROM_PLUGIN = {"clientCertificateData": "client-certificate-data", "clientKeyData": "client-key-data"}


class Access:
    """One context of a kubeconfig, or the service account of the pod that we run in (then `context` is None)."""

    def __init__(
        self, context: str | None, namespace: str | None, cluster: Entry, user: Entry, files: str = ""
    ) -> None:
        # Importing these takes longer than all of an offline command.
        from kubernetes import config
        from requests.utils import get_environ_proxies, select_proxy

        self.context, self.namespace = context, namespace
        self._cluster, self._user, self._lock = cluster, user, threading.Lock()
        self._issued = run_plugin(user["exec"], cluster) if user.get("exec") and not user.get("token") else {}
        # The client's own Configuration would set the levels of the host program's loggers.
        settings = self._settings = SimpleNamespace(api_key={}, ssl_ca_cert=None, cert_file=None, key_file=None)
        if context is None:
            config.load_incluster_config(settings)
        elif "auth-provider" in user:
            # A refreshed OIDC token must be saved, as its refresh token may be good for one use only.
            config.load_kube_config(files, context, settings)
        else:
            issued = {key: self._issued[field].encode() for field, key in _FROM_PLUGIN.items() if field in self._issued}
            own = {key: value for key, value in user.items() if key != "exec"}
            own |= {key: base64.b64encode(value).decode() for key, value in issued.items()}
            parts = {"cluster": cluster, "user": own, "context": {"cluster": context, "user": context}}
            one_context = {f"{kind}s": [{"name": context, kind: part}] for kind, part in parts.items()}
            config.load_kube_config_from_dict(one_context, context, settings)
        self.server: str = settings.host
        self.proxy: str | None = cluster.get("proxy-url") or select_proxy(self.server, get_environ_proxies(self.server))
        self.tls: Entry = {
            "cert_reqs": ssl.CERT_NONE if cluster.get("insecure-skip-tls-verify") else ssl.CERT_REQUIRED,
            "ca_certs": settings.ssl_ca_cert,
            "cert_file": settings.cert_file,
            "key_file": settings.key_file,
            "server_hostname": cluster.get("tls-server-name"),
        }

    def renew(self) -> bool:
        """Runs the credential plugin again, if there is one."""
        with self._lock, _plain_errors("cannot renew the credentials"):
            self._issued = self._issued and run_plugin(self._user["exec"], self._cluster)
        return bool(self._issued)

    def headers(self) -> urllib3.HTTPHeaderDict:
        with self._lock, _plain_errors("cannot renew the credentials"):
            if has_expired(self._issued):
                self._issued = run_plugin(self._user["exec"], self._cluster)
            if refresh := getattr(self._settings, "refresh_api_key_hook", None):
                refresh(self._settings)
        token, headers = self._issued.get("token"), urllib3.HTTPHeaderDict()
        if authorization := f"Bearer {token}" if token else next(iter(self._settings.api_key.values()), None):
            # A token file usually ends in a newline.
            headers["Authorization"] = " ".join(authorization.split())
        if self._user.get("as"):
            headers["Impersonate-User"] = str(self._user["as"])
            for group in self._user.get("as-groups") or []:
                headers.add("Impersonate-Group", str(group))
        return headers


def find_access(kubeconfig: str | None, context: str | None) -> Access:
    if kubeconfig and not os.path.exists(os.path.expanduser(kubeconfig)):
        raise RaywrightError(f"--kubeconfig: {quoted(kubeconfig)} does not exist", "give the path of a kubeconfig")
    listed = [kubeconfig] if kubeconfig else (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    # kubectl skips files that are missing or empty.
    paths = [path for name in listed if name and (path := Path(name).expanduser()).exists()]
    with _plain_errors(f"cannot use the kubeconfig {os.pathsep.join(map(str, paths))}"):
        if access := _from_files({path: config for path in paths for config in _read(path)}, context):
            return access
    if not context and os.environ.get("KUBERNETES_SERVICE_HOST"):
        from kubernetes.config.incluster_config import SERVICE_TOKEN_FILENAME

        with _plain_errors("cannot use this pod's service account"):
            namespace = Path(SERVICE_TOKEN_FILENAME).with_name("namespace")
            return Access(None, namespace.read_text().strip() if namespace.exists() else None, {}, {})
    message = "no cluster is configured: found no kubeconfig with a current context"
    raise RaywrightError(message, "pass --kubeconfig or --context, or set KUBECONFIG")


def _read(path: Path) -> list[Entry]:
    documents, faults = parse(decode(path.read_bytes(), str(path)))
    if faults and not documents:
        raise InputError(*faults)
    return [document.value for document in documents[:1]]


def _from_files(configs: dict[Path, Entry], context: str | None) -> Access | None:
    """The first file that sets a thing wins. In the client's own merge the last one would choose the context."""

    def named(kind: str) -> dict[str, Entry]:
        entries = (
            (path, entry) for path, config in reversed(configs.items()) for entry in config.get(f"{kind}s") or ()
        )
        return {str(entry["name"]): _anchored(entry.get(kind) or {}, path.absolute().parent) for path, entry in entries}

    context = context or next((str(name) for config in configs.values() if (name := config.get("current-context"))), "")
    if not (context and configs):
        return None
    if context not in (contexts := named("context")):
        hint = suggest(context, contexts, f"it has {listing(list(contexts)[:20])}")
        raise RaywrightError(f"the kubeconfig has no context {quoted(context)}", hint)
    chosen = {key: str(value) for key, value in contexts[context].items() if value}
    cluster, user = (named(kind).get(chosen.get(kind, ""), {}) for kind in ("cluster", "user"))
    if not cluster.get("server"):
        raise RaywrightError(f"the kubeconfig's context {quoted(context)} has no server", "check its `cluster`")
    return Access(context, chosen.get("namespace"), cluster, user, os.pathsep.join(map(str, configs)))


def _anchored(entry: Entry, folder: Path) -> Entry:
    """Paths start at the folder of the file that they are written in."""
    paths: Entry = {key: str(folder / entry[key]) for key in _PATH_KEYS if entry.get(key)}
    if (plugin := entry.get("exec")) and os.sep in plugin["command"]:
        paths["exec"] = plugin | {"command": str(folder / plugin["command"])}
    return entry | paths


@contextmanager
def _plain_errors(doing: str) -> Iterator[None]:
    """A malformed file can raise anything, and most of those messages quote it, credentials included."""
    try:
        yield
    except Exception as error:
        if type(error) is RaywrightError:
            raise
        safe = (isinstance(error, OSError) or type(error).__name__ == "ConfigException") and "{" not in str(error)
        reason = mask_text(str(error)) if safe else "it is malformed or incomplete"
        raise RaywrightError(f"{doing}: {reason}", "see whether `kubectl get --raw /version` works") from None
