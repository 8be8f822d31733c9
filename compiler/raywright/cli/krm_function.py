"""The protocol of a kustomize function: a ResourceList in, a ResourceList out."""

import argparse
import sys
from typing import Any

from typing_extensions import TypedDict

from raywright.cli.arguments import EXIT_FAILED, EXIT_OK
from raywright.cli.compiling import compile_options
from raywright.cli.rendering import require_documents
from raywright.diagnostic import InputError, RaywrightError
from raywright.document import Traced, dig
from raywright.language.options import Options
from raywright.language.validation import validate
from raywright.language.values import Flag, Fragment, Name, TextMap, Texts
from raywright.pipeline import build
from raywright.report.findings_text import print_diagnostics
from raywright.sources.discovery import STDIN
from raywright.yamlio import decode, dump, parse
from raywright.yamlio.encoding import MAX_FILE_BYTES

_FUNCTION = "config.kubernetes.io/function"
_USAGE = "kustomize runs this command: see `raywright krm --help`"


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


def run_function(arguments: argparse.Namespace) -> int:
    """Faults go to stderr with a failing exit code, as kustomize builds on after an error in `results`."""
    try:
        request = _read_request()
        settings = _settings(request)
    except InputError as error:
        print_diagnostics(error.diagnostics, sys.stderr)
        return EXIT_FAILED
    paths = arguments.paths or settings.get("paths") or []
    if STDIN in paths:
        raise RaywrightError("standard input holds the ResourceList, so `-` cannot be a path", "name files or folders")
    result = build(paths, _options(settings, compile_options(arguments)))
    print_diagnostics(result.diagnostics, sys.stderr)
    if not result.ok:
        return EXIT_FAILED
    require_documents(result)
    [environment] = result.environments
    # A generator is handed its own config as an item, and may also find it among the sources.
    items = [item for item in (*(request.value.get("items") or ()), *environment.manifests) if not _is_config(item)]
    sys.stdout.write(dump({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items}))
    return EXIT_OK


def _read_request() -> Traced:
    if sys.stdin.isatty():
        raise RaywrightError("standard input is a terminal, not a ResourceList", _USAGE)
    documents, faults = parse(decode(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "<ResourceList>"))
    if faults:
        raise InputError(*faults)
    value = documents[0].value if len(documents) == 1 else None
    if dig(value, "kind") != "ResourceList" or not isinstance(dig(value, "items"), list | None):
        raise RaywrightError("standard input is not one ResourceList", _USAGE)
    return documents[0]


def _settings(request: Traced) -> dict[str, Any]:
    config = request.written("functionConfig")
    if config is None:
        return {}
    if not isinstance(config.value, dict):
        raise RaywrightError("`functionConfig` is not a map", _USAGE)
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
