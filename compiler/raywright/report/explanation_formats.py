"""The output of `raywright explain`."""

import json

from raywright.document import Origin, format_path
from raywright.pipeline.explanation import Explanation, Setting
from raywright.report.terminal import printable

_WIDEST_COLUMN = 72


def as_text(explanations: list[Explanation]) -> str:
    blocks = []
    for explanation in explanations:
        rows = [(_assignment(setting), _provenance(setting)) for setting in explanation.settings]
        width = max((len(left) for left, _ in rows if len(left) <= _WIDEST_COLUMN), default=0)
        lines = [_heading(explanation)] if explanation.has_namesakes else []
        lines += [f"{left:<{width}}  # {right}" for left, right in rows]
        blocks.append("".join(printable(line) + "\n" for line in lines))
    return "---\n".join(blocks)


def as_json(explanations: list[Explanation]) -> str:
    values = [
        {
            "kind": explanation.kind,
            "name": explanation.name,
            "namespace": explanation.namespace,
            "key": format_path(setting.path),
            "value": setting.value,
            "file": setting.origin and setting.origin.source.name,
            "line": setting.origin and setting.origin.line,
            "path": setting.origin and format_path(setting.origin.path),
        }
        for explanation in explanations
        for setting in explanation.settings
    ]
    return json.dumps({"values": values}, indent=2) + "\n"


def _heading(explanation: Explanation) -> str:
    name = "/".join(filter(None, (explanation.kind, explanation.namespace, explanation.name)))
    return f"# {name}, {_place(explanation.origin)}"


def _assignment(setting: Setting) -> str:
    value = setting.value
    is_word = isinstance(value, str) and value and value.isprintable() and value == value.strip()
    return f"{format_path(setting.path)}: {value if is_word else json.dumps(value, ensure_ascii=False)}"


def _provenance(setting: Setting) -> str:
    if setting.origin is None:
        return "built-in default" + (", read from the image or the cluster" if setting.path == ("rayVersion",) else "")
    text = _place(setting.origin)
    if setting.origin.path != setting.path and setting.origin.source.text:
        text += f" {format_path(setting.origin.path)}"
    return text + "".join(f", with vars.{name} from {_place(origin)}" for name, origin in setting.variables.items())


def _place(origin: Origin) -> str:
    return f"{origin.source.name}:{origin.line}" if origin.source.text else origin.source.name
