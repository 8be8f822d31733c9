"""The scalar types of the language. Each reads a value, or says what is wrong and what to write."""

import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from raywright.diagnostic import listing, quoted, suggest
from raywright.document import scalar_text
from raywright.quantity import parse_quantity

_DURATION = r"(?:([0-9]{1,9})d)?(?:([0-9]{1,9})h)?(?:([0-9]{1,9})m)?(?:([0-9]{1,9})s)?"
_UNIT_SECONDS = (86400, 3600, 60, 1)


class Spelled(NamedTuple):
    """A bare scalar such as `2.10` or `yes`, whose field decides whether its value or its text counts."""

    value: bool | int | float
    text: str


class Invalid(ValueError):
    """`problem` completes a sentence that starts with the key; `key` names an entry of the value at fault."""

    def __init__(self, problem: str, hint: str, key: str | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.hint = hint
        self.key = key


class Reader:
    """Makes pydantic read a field with `read`; null always passes, as it deletes what an earlier layer set.

    With `unless`, input of that type is validated as the annotated type instead.
    """

    def __init__(self, read: Callable[[Any], Any], json_schema: dict[str, Any], unless: type | None = None) -> None:
        self._read = read
        self._json_schema = json_schema
        self._unless = unless

    def __get_pydantic_core_schema__(self, annotated: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        read, unless = self._read, self._unless
        if unless is None:
            schema: Any = core_schema.no_info_plain_validator_function(read)
        else:
            schema = core_schema.no_info_wrap_validator_function(
                lambda value, validate: validate(value) if type(value) is unless else read(value), handler(annotated)
            )
        return core_schema.nullable_schema(schema)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        annotated = [handler(schema["schema"]["schema"])] if self._unless else []
        return {"anyOf": [dict(self._json_schema), *annotated, {"type": "null"}]}


class Check:
    """Runs `check` on a map once its entries are valid, or with `first`, before they are looked at."""

    def __init__(self, check: Callable[[Any], None], first: bool = False) -> None:
        self._check = check
        self._first = first

    def __get_pydantic_core_schema__(self, annotated: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        def checked(value: Any) -> Any:
            if isinstance(value, dict):
                self._check(value)
            return value

        if self._first:
            return core_schema.no_info_before_validator_function(checked, handler(annotated))
        return core_schema.no_info_after_validator_function(checked, handler(annotated))


def describe(value: Any) -> str:
    """What the user wrote, for a message."""
    if isinstance(value, Spelled):
        return quoted(value.text)
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    return f"the text {quoted(value)}" if isinstance(value, str) else quoted(value)


def expected(what: str, value: Any, hint: str) -> Invalid:
    return Invalid(f"must be {what}, not {describe(value)}", hint)


def read_text(value: Any) -> str:
    if type(value) is str:
        return value
    if isinstance(value, dict | list):
        raise expected("text", value, "write one value, in quotes if it holds `: ` or starts with `{` or `[`")
    return value.text if isinstance(value, Spelled) else scalar_text(value)


def read_name(value: Any) -> str:
    if not (text := read_text(value)):
        raise Invalid("is empty", "give it a value, or remove the key")
    return text


def read_flag(value: Any) -> bool:
    flag = value.value if isinstance(value, Spelled) else value
    if not isinstance(flag, bool):
        raise expected("true or false", value, "write `true` or `false`, without quotes")
    return flag


def read_number(value: Any) -> int | float:
    number = value
    if isinstance(value, Spelled):
        # A leading zero means octal only to Go.
        number = int(value.text) if value.text.isdigit() else value.value
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise expected("a number", value, "write it in digits, without quotes or a unit")
    if number < 0:
        raise expected("0 or more", value, "remove the minus sign")
    return number


def read_count(value: Any) -> int:
    number = read_number(value)
    if number != int(number):
        raise expected("a whole number", value, "round it")
    return int(number)


def read_duration(value: Any) -> int:
    hint = "write seconds, or a duration such as `90s`, `1h30m` or `2d`"
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 10:
        return int(value)
    if isinstance(value, str) and value and (match := re.fullmatch(_DURATION, value)):
        return sum(int(amount or 0) * seconds for amount, seconds in zip(match.groups(), _UNIT_SECONDS, strict=True))
    try:
        return read_count(value)
    except Invalid:
        raise expected("a duration", value, hint) from None


def read_timeout(value: Any) -> int:
    if not (seconds := read_duration(value)):
        raise Invalid("must be longer than 0 seconds", "remove it, or write `null`, for no time limit")
    return seconds


def read_quantity(value: Any) -> str:
    text = "" if isinstance(value, list | dict) else read_text(value)
    amount = parse_quantity(text)
    if amount is not None and amount >= 0:
        return text
    unit = re.fullmatch(r"([0-9.]{1,20}) *([KMGTP])i?B?", text, re.IGNORECASE)
    hint = f"write `{unit[1]}{unit[2].upper()}i`" if unit else "write an amount such as `2`, `500m` or `8Gi`"
    raise expected("a Kubernetes quantity", value, hint)


def read_data(value: Any) -> Any:
    """Free-form YAML, typed as Go would type it."""
    if isinstance(value, dict):
        return {key: read_data(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [read_data(item) for item in value]
    return value.value if isinstance(value, Spelled) else value


def read_fragment(value: Any) -> Any:
    if not isinstance(value, dict):
        raise expected("a map", value, "write `key: value` lines beneath it")
    return read_data(value)


def read_texts(value: Any) -> list[str]:
    if not isinstance(value, list):
        raise expected("a list", value, "write it as `[a, b]`, even with one item")
    if any(item is None or isinstance(item, dict | list) for item in value):
        raise Invalid("must be a list of plain values", "write it as `[a, b]`, with quotes around `null` or `: `")
    return [read_text(item) for item in value]


def choice_reader(*choices: str) -> Callable[[Any], str]:
    def read_choice(value: Any) -> str:
        if isinstance(value, str) and value in choices:
            return value
        hint = suggest(value, choices, "write one of those") if isinstance(value, str) else "write one of those"
        raise expected(listing(choices), value, hint)

    return read_choice


def one_of(*choices: str) -> Reader:
    return Reader(choice_reader(*choices), {"enum": list(choices)})


TEXT_SCHEMA = {"type": ["string", "number", "boolean"]}
COUNT_SCHEMA = {"type": "integer", "minimum": 0}
QUANTITY_SCHEMA = {"type": ["string", "number"]}
_DURATION_SCHEMA = {"type": ["string", "integer"], "pattern": f"^(?:[0-9]+|{_DURATION})$"}

Text = Annotated[str, Reader(read_text, TEXT_SCHEMA)]
Name = Annotated[str, Reader(read_name, TEXT_SCHEMA)]
Texts = Annotated[list[str], Reader(read_texts, {"type": "array", "items": TEXT_SCHEMA})]
Flag = Annotated[bool, Reader(read_flag, {"type": "boolean"})]
Count = Annotated[int, Reader(read_count, COUNT_SCHEMA)]
Number = Annotated[float, Reader(read_number, {"type": "number", "minimum": 0})]
Duration = Annotated[int, Reader(read_duration, _DURATION_SCHEMA)]
Timeout = Annotated[int, Reader(read_timeout, _DURATION_SCHEMA)]
Quantity = Annotated[str, Reader(read_quantity, QUANTITY_SCHEMA)]
Fragment = Annotated[dict[str, Any], Reader(read_fragment, {"type": "object"})]
TextMap = dict[str, Text] | None
