"""What a spec may say, but hardly ever means to."""

import re
from collections.abc import Iterator

from raywright.diagnostic import WARNING, Diagnostic, diagnose, quoted, suggest
from raywright.document import KeyPath, Source, Traced, dig, format_path
from raywright.language.variables import referenced_names

_NEAR_REFERENCE = re.compile(r"\$\{(?:var|\{? +vars?|\{vars?)\.")
_FREE_FORM = ("serve", "container", "pod", "patch")


def empty_values(layer: Traced, earlier: list[Traced], path: KeyPath = ()) -> Iterator[Diagnostic]:
    """A key with nothing after it is null, which deletes. A written `null` says that this is meant."""
    for key, value in layer.value.items():
        if type(value) is dict and key not in _FREE_FORM:
            yield from empty_values(layer.child(key), earlier, (*path, key))
        elif value is None and (origin := layer.origin.child(key)).spelling == "":
            name = quoted(format_path((*path, key)))
            if any(dig(other.value, *path, key) is not None for other in earlier):
                message = f"{name} has no value, which deletes the one that it inherits"
                yield diagnose("empty-value", origin, message, "remove the key, or write `null` to delete", WARNING)
            elif path[-1:] in (("env",), ("mounts",), ("env_vars",), ("workers",)):
                hint = "write `{}` for a group with the defaults" if path == ("workers",) else "give it a value"
                yield diagnose("empty-value", origin, f"{name} has no value, so it is left out", hint, WARNING)


def near_references(data: Traced) -> Iterator[Diagnostic]:
    if isinstance(data.value, str) and (match := _NEAR_REFERENCE.search(data.value)):
        message = f"{quoted(match[0])} starts no reference to a variable, so it stays as it is"
        yield diagnose("variable-ignored", data.origin, message, "write `${vars.NAME}`", WARNING)
    for part in (*data.entries().values(), *data.elements()):
        yield from near_references(part)


def unused_variables(variables: Traced, sources: set[Source]) -> Iterator[Diagnostic]:
    """For variables that are set only to change another's value, where a slip in the name leaves the old one."""
    for name, variable in variables.entries().items():
        if not any(source.mentions(f"${{vars.{name}}}") for source in sources):
            used = {name for source in sources for name in referenced_names(source.text)}
            hint = suggest(name, sorted(used), "remove it, or correct its name")
            yield diagnose(
                "variable-ignored", variable.origin, f"nothing uses the variable {quoted(name)}", hint, WARNING
            )
