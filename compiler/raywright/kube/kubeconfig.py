"""Finds the cluster and its credentials as kubectl does. This is the only module that imports `kubernetes`."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import urllib3
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject
from kubernetes.config import ConfigException, incluster_config, kube_config

from raywright.diagnostic import RaywrightError, listing, quoted, suggest
from raywright.masking import mask_text

_REUSE_SECONDS = 30


class Access:
    """One context of a kubeconfig, or the service account of the pod that we run in (then `context` is None)."""

    def __init__(self, settings: Any, context: str | None, namespace: str | None, act_as: dict[str, Any]) -> None:
        self.context = context
        self.namespace = namespace
        self.server: str = settings.host
        self._settings = settings
        self._act_as = act_as
        self._lock = threading.Lock()
        self._authorization = settings.api_key.get("BearerToken")
        self._read_at = time.monotonic()

    def open_pool(self, size: int) -> urllib3.PoolManager:
        self._settings.connection_pool_maxsize = size
        if not self._settings.verify_ssl:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        with _plain_errors("cannot use the kubeconfig's proxy"):
            pool: urllib3.PoolManager = RESTClientObject(self._settings).pool_manager
        return pool

    def headers(self) -> urllib3.HTTPHeaderDict:
        with self._lock:
            # The client would run an exec plugin for each request once its token has under five minutes left.
            if time.monotonic() - self._read_at > _REUSE_SECONDS:
                with _plain_errors("cannot renew the credentials"):
                    self._authorization = self._settings.get_api_key_with_prefix("BearerToken")
                self._read_at = time.monotonic()
        headers = urllib3.HTTPHeaderDict()
        if self._authorization:
            # A token file usually ends in a newline.
            headers["Authorization"] = " ".join(self._authorization.split())
        if self._act_as.get("as"):
            headers["Impersonate-User"] = str(self._act_as["as"])
            for group in self._act_as.get("as-groups") or []:
                headers.add("Impersonate-Group", str(group))
        return headers


def find_access(kubeconfig: str | None, context: str | None) -> Access:
    if kubeconfig and not os.path.exists(os.path.expanduser(kubeconfig)):
        raise RaywrightError(f"--kubeconfig: {quoted(kubeconfig)} does not exist", "give the path of a kubeconfig")
    listed = [kubeconfig] if kubeconfig else (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    paths = [Path(path).expanduser() for path in listed if path]
    # kubectl skips files that are missing or empty.
    paths = [path for path in paths if path.exists() and (path.is_fifo() or path.stat().st_size)]
    if paths:
        with _plain_errors(f"cannot use the kubeconfig {os.pathsep.join(map(str, paths))}"):
            access = _from_files(paths, context)
        if access:
            return access
    if not context and os.environ.get(incluster_config.SERVICE_HOST_ENV_NAME):
        with _plain_errors("cannot use this pod's service account"):
            return _in_cluster()
    raise RaywrightError(
        "no cluster is configured: found no kubeconfig with a current context",
        "pass --kubeconfig or --context, or set KUBECONFIG",
    )


def _from_files(paths: list[Path], context: str | None) -> Access | None:
    merged = kube_config.KubeConfigMerger(os.pathsep.join(map(str, paths)))
    # The first file that sets it wins in kubectl, and the last in the client.
    chosen = (config.get("current-context") for config in merged.config_files.values())
    context = context or next(filter(None, chosen), None)
    if not context:
        return None
    names = [str(entry["name"]) for entry in merged.config.value["contexts"]]
    if context not in names:
        raise RaywrightError(
            f"the kubeconfig has no context {quoted(context)}", suggest(context, names, f"it has {listing(names[:20])}")
        )
    # A refreshed OIDC token must be saved, as its refresh token may be good for one use only.
    loader = kube_config.KubeConfigLoader(
        merged.config, context, config_base_path=None, config_persister=merged.save_changes
    )
    settings = Configuration(host="")
    loader.load_and_set(settings)
    if not settings.host:
        raise ConfigException(f"the cluster of context {context} has no server")
    entry = loader.current_context["context"]
    users = {user["name"]: user.safe_get("user") for user in merged.config.value["users"]}
    namespace = str(entry["namespace"]) if entry.get("namespace") else None
    return Access(settings, context, namespace, users.get(entry.get("user")) or {})


def _in_cluster() -> Access:
    settings = Configuration()
    incluster_config.load_incluster_config(settings)
    namespace = Path(incluster_config.SERVICE_TOKEN_FILENAME).with_name("namespace")
    return Access(settings, None, namespace.read_text().strip() if namespace.exists() else None, {})


@contextmanager
def _plain_errors(doing: str) -> Iterator[None]:
    """The client raises anything for a malformed file, and only logs the failure of an exec plugin."""
    logged: list[str] = []

    def intercept(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            logged.append(record.getMessage())
        return False

    logging.root.addFilter(intercept)
    try:
        yield
    except RaywrightError:
        raise
    except Exception as error:
        # The client's other messages quote the file, credentials included.
        safe = isinstance(error, ConfigException | OSError | ImportError) and "{" not in str(error)
        reason = mask_text(str(error)) if safe else "it is malformed or incomplete"
        raise RaywrightError(f"{doing}: {reason}", "see whether `kubectl get --raw /version` works") from None
    finally:
        logging.root.removeFilter(intercept)
    if logged:
        raise RaywrightError(
            f"{doing}: its credential plugin failed: {mask_text(logged[0])}", "install the plugin, or log in again"
        )
