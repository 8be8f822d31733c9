"""The outline of a bash script: what is left to read once quotes, substitutions and comments are out of the way."""

import base64
import re
from typing import NamedTuple

from raywright.objects.shell import read_line, shell_script, variable_name

# Without the fallback, an image that lacks `base64` would run nothing and report success.
_BEFORE_ENCODED, _AFTER_ENCODED = ". <(echo ", " | base64 -d || echo exit 127)"
_SHELL_CALL = r"""\s*[\w/]*sh(?: +(?:-[\w-]+|pipefail|errexit))* +-[a-z]*c[a-z]* +[^$ ]"""
_ANYWHERE = r"""(?P<escape>\\.)|(?P<double>")|(?P<opening>\$\()
    |(?P<expansion>\$\$|\$\{[^}'"`(]*+\}|`(?:[^`\\]|\\.)*+`)|(?P<intricate>\$\{)"""
_IN_QUOTES = rf"""(?xs){_ANYWHERE}|(?P<unclosed>`)|[^\\"$`]+|."""
_IN_CODE = rf"""(?xs){_ANYWHERE}|(?P<single>\$'(?:[^'\\]|\\.)*+'|'[^']*+')|(?P<unclosed>['`])
    |(?P<comment>\#[^\n]*)|<<<|(?P<heredoc><<-?[ \t]*(?P<delimiter>[^\s;&|<>()]*))|[\w./=-]+|."""
_STANDS_FOR = {"single": "''", "double": '""', "expansion": "$_", "opening": "$_", "comment": ""}


class Outline(NamedTuple):
    """In `text` a quoted part is `''` or `""` and a substitution `$_`. Continued lines are joined, and comments and the
    bodies of here-documents are gone. `unclosed` is a quote that never ends.
    """

    text: str
    comments: list[str]
    unclosed: str | None = None


def encoded_script(script: str) -> str:
    """A command for bash that runs `script`, and has none of its characters."""
    return _BEFORE_ENCODED + base64.b64encode(script.encode()).decode() + _AFTER_ENCODED


def decoded_script(command: str) -> str | None:
    """The script, if `command` is exactly what `encoded_script` makes of one."""
    try:
        script = base64.b64decode(command.removeprefix(_BEFORE_ENCODED).removesuffix(_AFTER_ENCODED)).decode()
    except ValueError:
        return None
    return script if encoded_script(script) == command else None


def inner_script(command: str) -> str | None:
    """The script of a command that is only `bash -c SCRIPT`, or that decodes one as a rendered spec's does."""
    if script := decoded_script(command):
        return script
    if not re.match(_SHELL_CALL, command):
        return None
    line = read_line(command.strip())
    # What a substitution puts into the script is not known.
    is_settled = not (line.unclosed or line.operators) and all(map(variable_name, line.expansions))
    return shell_script(line.words) if is_settled else None


def outline(script: str) -> Outline | None:
    """None where only bash itself could tell how the script reads."""
    parts: list[str] = []
    comments: list[str] = []
    # The open double quotes and substitutions, and the brackets within those.
    nesting: list[str] = []
    delimiters: list[str] = []
    position, starts_word = 0, True
    in_quotes, in_code = re.compile(_IN_QUOTES), re.compile(_IN_CODE)
    while match := (in_quotes if (is_quoted := nesting[-1:] == ['"']) else in_code).match(script, position):
        kind, text, position = match.lastgroup or "", match[0], match.end()
        if kind == "comment" and not starts_word:
            kind, text, position = "", "#", match.start() + 1
        # A `case` has brackets that nothing opened.
        if kind == "intricate" or (nesting and not is_quoted and text == "case"):
            return None
        if kind == "unclosed":
            return Outline("".join(parts), comments, text)
        if text == "\\\n":
            continue
        if not nesting:
            parts.append("_" if kind == "escape" and not text[1].isspace() else _STANDS_FOR.get(kind, text))
        starts_word = kind == "opening" or (not is_quoted and text in " \t\n;&|(")
        if kind == "comment":
            comments.append(text)
        elif kind == "heredoc":
            delimiters.append(re.sub(r"""['"\\]""", "", match["delimiter"]))
        elif text == ('"' if is_quoted else ")") and nesting:
            nesting.pop()
        elif kind in ("double", "opening") or (text == "(" and nesting and not is_quoted):
            nesting.append(text)
        while text == "\n" and delimiters and not is_quoted:
            end = re.compile(rf"(?m)^\t*{re.escape(delimiters.pop(0))}$\n?").search(script, position)
            if end is None:
                return None
            position = end.end()
    return None if delimiters else Outline("".join(parts), comments, '"' if '"' in nesting else None)
