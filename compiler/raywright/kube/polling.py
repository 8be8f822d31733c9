"""Waiting for something on a cluster."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import TypeVar

from raywright.kube.errors import UnavailableError

OUTAGE_SECONDS = 120.0
_PAUSE_SECONDS = 1.0

_T = TypeVar("_T")


class Outage:
    """Lets a long wait ride out a cluster that is unavailable for a while."""

    def __init__(self) -> None:
        self._began: float | None = None

    def endure(self, error: UnavailableError) -> None:
        """Pauses before the next try, or raises `error` once the outage has lasted too long."""
        self._began = self._began or time.monotonic()
        if time.monotonic() - self._began >= OUTAGE_SECONDS:
            raise error
        time.sleep(_PAUSE_SECONDS)

    def end(self) -> None:
        self._began = None


def poll(read: Callable[[], _T], is_done: Callable[[_T], bool], timeout: float | None) -> _T:
    """The first value that is done, or the last one read if `timeout` seconds pass before that."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    outage = Outage()
    while True:
        try:
            value = read()
        except UnavailableError as error:
            if time.monotonic() >= deadline:
                raise
            outage.endure(error)
            continue
        outage.end()
        left = deadline - time.monotonic()
        if is_done(value) or left <= 0:
            return value
        time.sleep(min(left, _PAUSE_SECONDS))
