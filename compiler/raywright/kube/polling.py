"""The one way to wait for something on a cluster, which rides out a time when that is unavailable."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from typing import TypeVar

from raywright.kube.errors import UnavailableError

OUTAGE_SECONDS = 120.0
# The first looks come quickly, as most waits are short. The last pause repeats.
PAUSES = (0.25, 0.5, 1.0)

_T = TypeVar("_T")


def resumed(read: Callable[[], Iterable[_T]], timeout: float | None = None) -> Iterator[_T]:
    """What `read` yields. After a fault it is called again: until `timeout`, or with none for OUTAGE_SECONDS."""
    deadline = _deadline(timeout)
    outage_ends = None
    while True:
        try:
            for value in read():
                outage_ends = None
                yield value
            return
        except UnavailableError:
            outage_ends = outage_ends or _deadline(OUTAGE_SECONDS if timeout is None else None)
            if time.monotonic() >= min(deadline, outage_ends):
                raise
            time.sleep(PAUSES[-1])


def poll(read: Callable[[], _T], is_done: Callable[[_T], object], timeout: float | None) -> _T:
    """The first value that is done, or the last one read if `timeout` seconds pass before that."""
    deadline = _deadline(timeout)

    def readings() -> Iterator[_T]:
        for pause in chain(PAUSES, repeat(PAUSES[-1])):
            yield read()
            time.sleep(max(min(deadline - time.monotonic(), pause), 0))

    return next(value for value in resumed(readings, timeout) if is_done(value) or time.monotonic() >= deadline)


def _deadline(seconds: float | None) -> float:
    return time.monotonic() + (math.inf if seconds is None else seconds)
