"""Schedules and durations are read as Go's robfig/cron and time packages read them."""

import pytest

from raywright.rules.kuberay.common import parse_go_duration
from raywright.rules.kuberay.cron_syntax import ScheduleError, ever_fires

VALID = [
    "* * * * *",
    "  0   2 * *\t* ",
    "*/15 0-23/2 1,15 jan-JUN MON-fri",
    "5/10 ? ? ? ?",
    "*/90 * * * *",
    "+5 007 * * *",
    "1,,2, * * * *",
    "*-x-y * * * *",
    "0 0 29 2 *",
    "0 0 30 2 mon",
    "@daily",
    "@midnight",
    "@every 1h30m",
    "@every -1.5s",
]
INVALID = [
    "",
    "0 2 * *",
    "0 0 2 * * *",
    "60 * * * *",
    "* 24 * * *",
    "* * 0 * *",
    "* * * 13 *",
    "0 2 * * 7",
    "0 2 * * fri-sun",
    "0 2 L * *",
    "0 2 * * 5#3",
    "0 2 * * monday",
    "H * * * *",
    "5-1 * * * *",
    "1-2-3 * * * *",
    "-1 * * * *",
    "*/0 * * * *",
    "*/-2 * * * *",
    "*/ * * * *",
    "*/2/2 * * * *",
    "* * * */jan *",
    "1_0 * * * *",
    "\u0663 * * * *",
    "9" * 5000 + " * * * *",
    "@Daily",
    "@daily ",
    " @daily",
    "@reboot",
    "@every 1d",
    "@every 60",
    "@every  1h",
]


@pytest.mark.parametrize("schedule", [*VALID, "CRON_TZ=Asia/Tokyo 0 2 * * *", "TZ=UTC @daily"])
def test_valid_schedules(schedule):
    assert ever_fires(schedule)


@pytest.mark.parametrize("schedule", [*INVALID, "CRON_TZ=Tokyo 0 2 * * *", "TZ=UTC"], ids=lambda text: text[:30])
def test_invalid_schedules(schedule):
    with pytest.raises(ScheduleError):
        ever_fires(schedule)


@pytest.mark.parametrize("schedule", ["0 0 30 2 *", "0 0 31 4,6 ?", ", * * * *"])
def test_schedules_that_match_no_date(schedule):
    assert not ever_fires(schedule)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0", 0),
        ("1h30m", 5400),
        ("+.5s", 0.5),
        ("1.m", 60),
        ("-2s", -2),
        ("500ms", 0.5),
        ("5", None),
        ("1d", None),
        ("1h 30m", None),
        ("h", None),
        ("2562048h", None),
    ],
)
def test_durations(text, seconds):
    assert parse_go_duration(text) == seconds
