"""The letters of a derivation, and its closed forms."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ZERO, Infinite, Scalar, Value, is_costly, variable
from occproof.backends.interval.cells import Range
from occproof.calculus.index import Index
from occproof.decide.piece import Piece
from occproof.errors import Undecided, Undefined
from occproof.formulas.piecewise import Branch
from occproof.model.derivation import Step, equal, listed, say
from occproof.syntax.binders import substituted
from occproof.syntax.names import printed
from occproof.syntax.tree import (
    Expr,
    Label,
    Name,
    Quantity,
    compare,
)

PI = Quantity("#π")
TILDE = Quantity("#π", tilde=True)
ANY_STATE, ANY_ACTION = Name("#s"), Name("#a")


def _labels(place: Sequence[str | Expr]) -> tuple[Expr, ...]:
    return tuple(Label(x) if isinstance(x, str) else x for x in place)


def mu(*place: str | Expr, of: Expr = PI) -> Quantity:
    """Return μ^π, μ^π(s) or μ^π(s, a), for the policy `of`."""
    return Quantity("#μ", _labels(place), upper=of)


SAME = compare(mu(of=TILDE), "==", mu())


def of_stage(letter: str, number: int) -> str:
    """Return the name of a thing of which each stage has its own."""
    return f"#{letter}:{letter} of stage {number}"


def in_closed_form(piece: Piece, x: Value) -> Expr:
    """Write a value without the opaque atoms that engines use, which mean nothing to a reader."""
    return to_expr(x if isinstance(x, Infinite) else piece.closed(x))


def in_terms_of(
    index: Index,
    x: Value,
    name: Name,
    first: Scalar | int,
    step: int = 1,
    last: Value = Infinite.PLUS,
) -> Expr:
    """Write a function of an index j as one of `name`, which is first + step · j, up to `last`."""
    if isinstance(x, Infinite):
        return to_expr(x)
    with index.uniformly():
        x = index.inner.closed(x)
    # The user's own name for it could be that of an index inside x.
    n = Parameter(f"#{printed(name.text)}:along", integer=True)
    first = ZERO + first
    if step == 1 and not is_costly(x):
        with suppress(Undecided, Undefined):
            axis = Range(first, last, True, True).axis(index.outer, n)
            with axis.uniformly():
                own = axis.inner.evaluate(x, {index.parameter: axis.variable - first})
            return substituted(to_expr(own), {n.name: name})
    if not isinstance(first, fmpq) or last is not Infinite.PLUS:
        offset = to_expr((variable(n) - first) / step)
        return substituted(substituted(to_expr(x), {index.parameter.name: offset}), {n.name: name})
    other = Index(index.outer, parameter=Parameter(f"{n.name}'", True, (n, step, int(first))))
    with other.uniformly():
        own = other.inner.evaluate(x, {index.parameter: other.variable})
    return substituted(to_expr(own), {n.name: name})


def rows_of(name: Expr, branches: Sequence[Branch]) -> Iterator[Step]:
    """Write a closed form, with an equation for each part of the region."""
    for branch in branches:
        note = tuple(listed(branch.conditions))
        if branch.reason:
            note = (*note, ", ", branch.reason) if branch.conditions else (branch.reason,)
        yield (
            say(name, " is undecided: ", *note, ".")
            if branch.value is None
            else equal(name, branch.value, reason=note)
        )


def tilde(state: str | Expr, action: str | Expr) -> Quantity:
    """Return π̃(action | state)."""
    given, *args = _labels([state, action])
    return Quantity("#π", tuple(args), given, tilde=True)
