"""The protocol of a kustomize function: a ResourceList in, a ResourceList out."""

from collections.abc import Sequence
from typing import Any

from typing_extensions import TypedDict

from raywright.diagnostic import InputError, RaywrightError
from raywright.document import Traced, dig
from raywright.language.options import Options
from raywright.language.validation import validate
from raywright.language.values import Flag, Fragment, Name, TextMap, Texts
from raywright.sources.project_files import STDIN
from raywright.workflows.builds import require_documents, sound_build
from raywright.workflows.events import Listener
from raywright.yamlio import decode, dump, parse

_FUNCTION = "config.kubernetes.io/function"
USAGE = "kustomize runs this command: see `raywright krm --help`"


class _Settings(TypedDict, total=False):
    paths: Texts
    environment: Name
    kuberay: Name
    featureGates: dict[str, Flag] | None
    vars: TextMap


class _FunctionConfig(TypedDict, total=False):
    apiVersion: Name
    kind: Name
    metadata: Fragment
    spec: _Settings | None


def render_resource_list(request_bytes: bytes, paths: Sequence[str], options: Options, on: Listener) -> str:
    """`paths` and `options` beat the function's config. Faults raise, as kustomize builds on after one in `results`."""
    request = _read_request(request_bytes)
    settings = _settings(request)
    paths = paths or settings.get("paths") or []
    if STDIN in paths:
        raise RaywrightError("standard input holds the ResourceList, so `-` cannot be a path", "name files or folders")
    [environment] = require_documents(sound_build(paths, _options(settings, options), on)).environments
    # A generator is handed its own config as an item, and may also find it among the sources.
    items = [item for item in (*(request.value.get("items") or ()), *environment.manifests) if not _is_config(item)]
    return dump({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items})


def _read_request(raw: bytes) -> Traced:
    documents, faults = parse(decode(raw, "<ResourceList>"))
    if faults:
        raise InputError(*faults)
    value = documents[0].value if len(documents) == 1 else None
    if dig(value, "kind") != "ResourceList" or not isinstance(dig(value, "items"), list | None):
        raise RaywrightError("standard input is not one ResourceList", USAGE)
    return documents[0]


def _settings(request: Traced) -> dict[str, Any]:
    config = request.written("functionConfig")
    if config is None:
        return {}
    if not isinstance(config.value, dict):
        raise RaywrightError("`functionConfig` is not a map", USAGE)
    data, diagnostics, _ = validate(_FunctionConfig, config)
    if diagnostics:
        raise InputError(*diagnostics)
    return data.value.get("spec") or {}


def _options(settings: dict[str, Any], given: Options) -> Options:
    def entries(key: str) -> dict[str, Any]:
        return {name: value for name, value in (settings.get(key) or {}).items() if value is not None}

    return Options(
        environment=given.environment or settings.get("environment"),
        kuberay=given.kuberay or settings.get("kuberay"),
        feature_gates={**entries("featureGates"), **given.feature_gates},
        variables={**entries("vars"), **given.variables},
    )


def _is_config(item: Any) -> bool:
    return dig(item, "metadata", "annotations", _FUNCTION) is not None
