"""Running a kubeconfig's `exec` plugin. The Kubernetes client would only log its failure, on the root logger."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from typing import Any

from raywright.diagnostic import RaywrightError
from raywright.masking import mask_text

_CLUSTER_INFO = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")


def run_plugin(plugin: dict[str, Any], cluster: dict[str, Any]) -> dict[str, Any]:
    """The `status` of its ExecCredential, with a token or a certificate."""
    interactive = plugin.get("interactiveMode") != "Never" and bool(sys.stdin and sys.stdin.isatty())
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        extensions = {each["name"]: each["extension"] for each in cluster.get("extensions") or ()}
        spec["cluster"] = {key: cluster[key] for key in _CLUSTER_INFO if key in cluster}
        spec["cluster"]["config"] = extensions.get("client.authentication.k8s.io/exec")
    request = json.dumps({"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec})
    variables = {each["name"]: str(each["value"]) for each in plugin.get("env") or ()}
    try:
        done = subprocess.run(
            [plugin["command"], *map(str, plugin.get("args") or ())],
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if interactive else subprocess.PIPE,
            env=os.environ | variables | {"KUBERNETES_EXEC_INFO": request},
        )
        status: dict[str, Any] = {} if done.returncode else json.loads(done.stdout)["status"]
        if status.get("token") or (status.get("clientCertificateData") and status.get("clientKeyData")):
            return status
        said = " ".join((done.stderr or b"").decode(errors="replace").split())
        reason = f"it exited with {done.returncode}. {said}" if done.returncode else "it gave no credentials"
    except OSError as error:
        reason = str(error)
    except (ValueError, KeyError, TypeError, AttributeError):
        reason = "its output is no ExecCredential"
    hint = " ".join(str(plugin.get("installHint") or "install the plugin, or log in again").split())
    raise RaywrightError(f"the kubeconfig's credential plugin failed: {mask_text(reason).strip()}", hint)


def has_expired(status: dict[str, Any]) -> bool:
    expiry = status.get("expirationTimestamp")
    return bool(expiry) and datetime.fromisoformat(str(expiry)) <= datetime.now(UTC)
