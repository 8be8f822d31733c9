"""ConfigMaps and Secrets. No message here may hold one of their values."""

import re

from raywright.diagnostic import quoted
from raywright.objects.views import Workload
from raywright.rules.kubernetes import syntax
from raywright.rules.kubernetes.pod_parts import OBJECTS
from raywright.rules.rule import Example, Finding, Findings

_MOST_BYTES = 2**20
_BASE64 = re.compile(r"[A-Za-z0-9+/]*={0,2}")
# For each kind, the field that holds text and the one that holds base64.
_FIELDS = {"ConfigMap": ("data", "binaryData"), "Secret": ("stringData", "data")}


def _decoded_length(text: str) -> int | None:
    text = text.replace("\n", "").replace("\r", "")
    return len(text.rstrip("=")) * 3 // 4 if len(text) % 4 == 0 and _BASE64.fullmatch(text) else None


@OBJECTS.rule(
    "config-data",
    why="""A ConfigMap or Secret holds at most 1 MiB, under keys that could be file names. A Secret's `data` and a
    ConfigMap's `binaryData` are base64.""",
    example=Example(
        "file",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: code}, data: {app/main.py: 'import ray'}}",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: code}, data: {main.py: 'import ray'}}",
    ),
).check(Workload)
def _config_data(workload: Workload) -> Findings:
    if workload.api_version != "v1" or workload.kind not in _FIELDS:
        return
    plain, encoded = _FIELDS[workload.kind]
    sizes: dict[str, int] = {}
    for field in (encoded, plain):
        for key, value in workload.data.get(field, {}).items():
            size = syntax.byte_length(value) if field == plain else _decoded_length(value)
            if not syntax.is_data_key(key):
                yield Finding((field, key), f"{quoted(key)} is not a valid key", syntax.DATA_KEY_HINT)
            elif size is None:
                hint = f"encode it, or move it to `{plain}`"
                yield Finding((field, key), f"the value of {quoted(key)} is not base64", hint)
            elif key in sizes and workload.kind == "ConfigMap":
                yield Finding((field, key), f"{quoted(key)} is in both `{plain}` and `{encoded}`", "keep one")
            sizes[key] = size or 0
    if (total := sum(sizes.values())) > _MOST_BYTES:
        yield Finding(
            (plain if plain in workload.data else encoded,),
            f"the {workload.kind} holds {total:,} bytes, and Kubernetes allows {_MOST_BYTES:,}",
            "split it, or put large files in the image or on a volume",
        )
