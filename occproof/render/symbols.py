"""What the typeset notations share: a user's own spellings, and rounded decimals."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from flint import arb, ctx, fmpq

from occproof.algebra.letters import GREEK
from occproof.algebra.syntax import Expr
from occproof.model.spelling import Spelling, Spellings

_spellings: ContextVar[Spellings | None] = ContextVar("spellings", default=None)


@contextmanager
def spelling(chosen: Spellings) -> Iterator[None]:
    token = _spellings.set(chosen)
    try:
        yield
    finally:
        _spellings.reset(token)


def spelling_of(name: str) -> Spelling | None:
    return (_spellings.get() or {}).get(name)


def is_numeral(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9]+(\.[0-9]+)?", name))


def is_literal(label: str) -> bool:
    """s_1 is a label of its own beside s1, and gamma is no letter here."""
    return "_" in label or label in GREEK


def decimal(value: Expr, digits: int) -> str:
    """Return a rational, rounded for display.

    >>> decimal(fmpq(2, 3), 4)
    '0.6667'
    """
    assert isinstance(value, fmpq)
    with ctx.workprec(4 * digits + 64):
        return arb(value).str(digits, radius=False)
