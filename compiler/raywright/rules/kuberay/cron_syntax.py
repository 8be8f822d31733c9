"""Cron schedules and time zones as KubeRay and Kubernetes read them: robfig/cron v3's standard parser."""

from functools import cache
from typing import NamedTuple

from raywright.diagnostic import listing, quoted, suggest
from raywright.rules.kuberay.common import parse_go_duration, parse_go_integer

_DESCRIPTORS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
_EVERY = "@every "
_DAYS_IN_MONTH = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


class ScheduleError(Exception):
    def __init__(self, fault: str, hint: str) -> None:
        super().__init__(fault)
        self.fault = fault
        self.hint = hint


class _Field(NamedTuple):
    title: str
    low: int
    high: int
    names: tuple[str, ...] = ()


class _Values(NamedTuple):
    numbers: set[int]
    is_wildcard: bool


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day", 1, 31),
    _Field("month", 1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")),
    _Field("weekday", 0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)


def ever_fires(schedule: str) -> bool:
    """Whether any date matches. Raises ScheduleError where the parser refuses `schedule`."""
    if schedule.startswith(("TZ=", "CRON_TZ=")):
        prefix, _, schedule = schedule.partition(" ")
        if (zone := prefix.partition("=")[2]) not in ("", "Local") and zone not in time_zones():
            raise ScheduleError(f"names the unknown time zone {quoted(zone)}", time_zone_hint(zone))
        schedule = schedule.strip()
    if schedule.startswith("@"):
        _check_descriptor(schedule)
        return True
    texts = schedule.split()
    if len(texts) != len(_FIELDS):
        hint = "write minute, hour, day, month and weekday, as in `0 2 * * *`; there is no field for seconds or years"
        raise ScheduleError(f"has {len(texts)} fields, not 5", hint)
    minutes, hours, days, months, weekdays = map(_field_values, texts, _FIELDS)
    last_day = max((_DAYS_IN_MONTH[month - 1] for month in months.numbers), default=0)
    matches = (any(day <= last_day for day in days.numbers), bool(weekdays.numbers))
    # Where both a day and a weekday are given, either is enough.
    has_date = all(matches) if days.is_wildcard or weekdays.is_wildcard else any(matches)
    return bool(minutes.numbers and hours.numbers and months.numbers and has_date)


def _check_descriptor(text: str) -> None:
    if text.startswith(_EVERY):
        if parse_go_duration(text.removeprefix(_EVERY)) is None:
            raise ScheduleError("has no valid duration", "write it like `@every 1h30m`; the largest unit is `h`")
    elif text not in _DESCRIPTORS:
        raise ScheduleError("is no known descriptor", suggest(text, _DESCRIPTORS, f"use {listing(_DESCRIPTORS)}"))


def _field_values(text: str, field: _Field) -> _Values:
    numbers: set[int] = set()
    is_wildcard = False
    for item in filter(None, text.split(",")):
        span, *steps = item.split("/")
        bounds = span.split("-")
        wildcard = bounds[0] in ("*", "?")
        if wildcard:
            start, end = field.low, field.high
        else:
            start = _number(bounds[0], field)
            end = field.high if steps and len(bounds) == 1 else _number(bounds[-1], field)
        step = (parse_go_integer(steps[0]) or 0) if steps else 1
        if (
            len(steps) > 1
            or step < 1
            or (len(bounds) > 2 and not wildcard)
            or not field.low <= start <= end <= field.high
        ):
            names = f" or `{field.names[0]}` to `{field.names[-1]}`" if field.names else ""
            hint = f"use {field.low} to {field.high}{names}, a rising range like `1-5`, or a step like `*/2`"
            raise ScheduleError(f"has {quoted(item)} as its {field.title}", hint)
        numbers.update(range(start, end + 1, step))
        is_wildcard |= wildcard and step == 1
    return _Values(numbers, is_wildcard)


def _number(text: str, field: _Field) -> int:
    """-1, which is in no field's range, for what is neither a name nor a number."""
    if text.lower() in field.names:
        return field.low + field.names.index(text.lower())
    number = parse_go_integer(text)
    return -1 if number is None else number


@cache
def time_zones() -> frozenset[str]:
    """The tzdata package's names: the machine's own database could give another answer on each machine."""
    from importlib.resources import files

    return frozenset(files("tzdata").joinpath("zones").read_text("utf-8").split())


def time_zone_hint(zone: str) -> str:
    return suggest(zone, sorted(time_zones()), "use a name from the tz database, such as `Europe/Berlin` or `UTC`")
