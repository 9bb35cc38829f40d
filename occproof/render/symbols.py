"""What the typeset notations share: a user's own spellings, and rounded decimals."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from flint import arb, ctx, fmpq

from occproof.model.spelling import Spelling, Spellings, label_key
from occproof.syntax.tree import Expr

_spellings: ContextVar[Spellings | None] = ContextVar("spellings", default=None)


@contextmanager
def spelling(chosen: Spellings) -> Iterator[None]:
    """Make every notation use these spellings, within the block."""
    token = _spellings.set(chosen)
    try:
        yield
    finally:
        _spellings.reset(token)


def spelling_of(name: str, *, is_label: bool = False) -> Spelling | None:
    """Return the spelling in force for a name. A label's own goes before that of the name."""
    chosen = _spellings.get() or {}
    return chosen.get(label_key(name), chosen.get(name)) if is_label else chosen.get(name)


def is_numeral(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9]+(\.[0-9]+)?", name))


def decimal(value: Expr, digits: int) -> str:
    """Return a rational, rounded for display.

    >>> decimal(fmpq(2, 3), 4)
    '0.6667'
    """
    assert isinstance(value, fmpq)
    with ctx.workprec(4 * digits + 64):
        return arb(value).str(digits, radius=False)
