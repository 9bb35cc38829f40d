"""What the typeset notations share: subscripts, a user's own spellings, and rounded decimals."""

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


def stem_and_script(name: str) -> tuple[str, str] | None:
    """Split a name that is one letter, with or without a subscript.

    >>> stem_and_script("gamma_0"), stem_and_script("left")
    (('γ', '0'), None)
    """
    match = re.fullmatch(r"([^\W\d_]+)(?:_?([0-9]+)|_([^\W_]+))?", name)
    if match and (len(match[1]) == 1 or match[1] in GREEK):
        return GREEK.get(match[1], match[1]), match[2] or match[3] or ""
    return None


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
