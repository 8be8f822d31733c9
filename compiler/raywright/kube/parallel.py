"""Several requests at once."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import TypeVar

from raywright.kube.connection import PARALLEL_REQUESTS

Given = TypeVar("Given")
Found = TypeVar("Found")


def in_parallel(work: Callable[[Given], Found], items: Sequence[Given]) -> list[Found]:
    """The results in order. The first exception, or Ctrl-C, ends it at once, so `work` must only read.

    An executor would not do: Python waits at exit for its threads, however long a stalled request takes.
    """
    waiting = deque(enumerate(items))
    finished: SimpleQueue[tuple[int, Found] | BaseException] = SimpleQueue()

    def worker() -> None:
        while True:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                finished.put((index, work(item)))
            except BaseException as error:
                finished.put(error)
                return

    results: dict[int, Found] = {}
    try:
        for _ in range(min(PARALLEL_REQUESTS, len(items))):
            threading.Thread(target=worker, daemon=True).start()
        while len(results) < len(items):
            outcome = finished.get()
            if isinstance(outcome, BaseException):
                raise outcome
            results[outcome[0]] = outcome[1]
    finally:
        waiting.clear()
    return [results[index] for index in range(len(items))]
