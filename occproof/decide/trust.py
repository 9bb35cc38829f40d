"""The record of which rules a result used.

Results are cached across claims, so every cache of something that was decided goes through
`recalled` or `cached`, which cite again what was cited when the result was first found.
"""

import threading
from collections.abc import Callable, Hashable, Iterator, MutableMapping
from contextlib import contextmanager
from functools import lru_cache, wraps
from typing import ParamSpec, TypeVar

from occproof.decide.rules import Rule

K = TypeVar("K", bound=Hashable)
P = ParamSpec("P")
T = TypeVar("T")

Rules = frozenset[Rule]


class _Record(threading.local):
    rules: Rules = frozenset()


_record = _Record()


def cite(*rules: Rule) -> None:
    """Record that the result in hand relies on these rules."""
    if rules:
        _record.rules = _record.rules.union(rules)


def traced(compute: Callable[[], T]) -> tuple[T, Rules]:
    """Return `compute()` and what it cited, which whatever is in hand cites too."""
    before, _record.rules = _record.rules, frozenset()
    try:
        return compute(), _record.rules
    finally:
        cite(*before)


@contextmanager
def only_searching() -> Iterator[None]:
    """For work whose result is only a guess: what it cites is not recorded."""
    before = _record.rules
    try:
        yield
    finally:
        _record.rules = before


def recalled(cache: MutableMapping[K, tuple[T, Rules]], key: K, compute: Callable[[], T]) -> T:
    """Return the cached result, computing it if there is none, and cite what it cited."""
    if key not in cache:
        cache[key] = traced(compute)
    result, rules = cache[key]
    cite(*rules)
    return result


def cached(size: int | None) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Like `lru_cache`, for a function that may cite. Only a short-lived cache may have no size."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @lru_cache(size)
        def run(*args: P.args, **options: P.kwargs) -> tuple[T, Rules]:
            return traced(lambda: function(*args, **options))

        @wraps(function)
        def citing(*args: P.args, **options: P.kwargs) -> T:
            result, rules = run(*args, **options)  # type: ignore[arg-type]
            cite(*rules)
            return result

        return citing

    return decorate
