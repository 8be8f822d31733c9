"""The few names that a misspelt one is worth comparing with. With all of them, many slips would take quadratic time."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache

_NEIGHBOURS = 15


def near_names(word: str, names: Iterable[str]) -> list[str]:
    """All of a short list. Of a long one, those that start most like `word` and those that end most like it."""
    listed = tuple(names)
    if len(listed) <= 4 * _NEIGHBOURS:
        return list(listed)
    near = []
    for step in (1, -1):
        index = _sorted_names(listed, step)
        place = bisect_left(index, (_letters(word)[::step], ""))
        near += [name for _, name in index[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]]
    return near


@lru_cache(maxsize=16)
def _sorted_names(names: tuple[str, ...], step: int) -> list[tuple[str, str]]:
    return sorted((_letters(name)[::step], name) for name in names)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
