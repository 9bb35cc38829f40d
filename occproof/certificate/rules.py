"""How a certificate fails, and the limit on its sizes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LARGEST = 5000  # Of an exponent, of the nodes of a chain, and of the steps that are unrolled.


class Rejected(Exception):
    """A rule failed. The message begins with its name."""


class Unsure(Rejected):
    """A polynomial's sign matters, and is not shown to be the same all over the case."""


def require(condition: object, rule: str, detail: str) -> None:
    if not condition:
        raise Rejected(f"{rule}: {detail}")


class Undefined(Exception):
    """The expression has no value, at any point of the case."""


BUDGET = 10**7
"""Of evaluating a claim on one case, in steps of about a microsecond. Each character of a witness
adds 100, so the work of a replay is at most in proportion to the certificate's length.
"""
_left = ContextVar("left", default=math.inf)


def spend(steps: float) -> None:
    _left.set(left := _left.get() - steps)
    require(left >= 0, "size", "it takes too many steps")


@contextmanager
def budget(steps: float) -> Iterator[None]:
    token = _left.set(steps)
    try:
        yield
    except RecursionError:
        raise Rejected("size: it is nested too deeply") from None
    finally:
        _left.reset(token)
