"""The step that settles a comparison: the difference of its sides, and why that has its sign.

Each sign that is stated is proved again here, on a piece of which nothing is known yet, so that
the reason which is printed is the one that proved it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import prod

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.atoms import parameters_in
from occproof.algebra.interval import RELATIONS, Signs
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Scalar, factored, is_costly, raised
from occproof.decide import trust
from occproof.decide.piece import Piece, Proved, Refuted, SignClaim, Split
from occproof.decide.rules import Rule
from occproof.errors import Undecided, in_a_list
from occproof.explain.working.domain import is_printable
from occproof.model.derivation import Prose, Step, equal, say
from occproof.syntax.tree import Call, Expr, Quantity, call, compare

_REST = Quantity("#F:unsettled factor")
_TOO_LONG = "The difference is too long to print."
_METHODS = {"z3": "the solver z3, which finds no exception", "its": "monotonicity: {}"}
"""Words to follow "by", keyed by the first word of a prover's reason."""

Factor = tuple[Scalar, int]


def _reason(piece: Piece, x: Scalar, signs: Signs) -> str | None:
    """Return how it is proved that a polynomial has one of these signs, if it is."""
    with suppress(Undecided, Split):
        for prover in piece.provers:
            match prover(SignClaim(piece, x, signs)):
                case Proved(reason):
                    return _METHODS.get(reason.split()[0], "{}").format(reason)
                case Refuted():
                    break
    return None


def _oriented(piece: Piece, factor: Scalar, k: int, signs: Signs) -> Scalar | None:
    """Return ±factor, if bounds show that its k-th power has one of these signs."""
    # As a denominator, a factor is known not to be 0.
    return next(
        (x for x in (factor, -factor) if piece.known_by_bounds(raised(x, k), signs)),
        None,
    )


def _product(constant: fmpq, factors: Sequence[tuple[Expr, int]]) -> Expr:
    """Write a quotient of powers, and leave the sign of each where it is."""

    def side(number: int, sign: int) -> list[Expr]:
        own = [(x, fmpq(k * sign)) for x, k in factors if k * sign > 0]
        powers = [x if k == 1 else call("^", x, k) for x, k in own]
        return powers if number == 1 and powers else [fmpq(number), *powers]

    def joined(parts: Sequence[Expr]) -> Expr:
        return parts[0] if len(parts) == 1 else Call("*", tuple(parts))

    above, below = side(int(constant.p), 1), side(int(constant.q), -1)
    return joined(above if below == [ONE] else [*above, call("inv", joined(below))])


def _by_factors(piece: Piece, name: Expr, x: Scalar, relation: str) -> list[Step] | None:
    """Set apart the factors whose signs are plain, and prove the sign of the rest."""
    signs, (constant, factors) = RELATIONS[relation], factored(x)
    plain: list[Factor] = []
    others: list[Factor] = []
    for factor, k in factors:
        if (own := _oriented(piece, factor, k, signs)) is not None:
            plain.append((own, k))
            constant = -constant if own != factor and k % 2 else constant
        elif k < 0:
            return None
        else:
            others.append((factor, k))
    rest = prod((raised(factor, k) for factor, k in others), start=constant / abs(constant))
    shown = sorted(((to_expr(factor), k) for factor, k in plain), key=lambda own: len(str(own)))
    quality = {">=": "at least 0", ">": "positive", "!=": "other than 0"}[relation]
    bounds = f"{quality}, by exact bounds on it"
    conclusion: Prose = ("So ", compare(name, relation, ZERO), ".")
    if not others:
        if constant < 0 and relation != "!=":
            return None
        whole = _product(constant, shown)
        opening = equal(name, whole) if is_printable(whole) else say(_TOO_LONG)
        return [opening, say(f"Each factor is {bounds}. ", *conclusion)]
    if not (reason := _reason(piece, rest, signs)):
        return None
    written = to_expr(rest)
    if not is_printable(whole := _product(abs(constant), [*shown, (written, 1)])):
        return [say(f"{_TOO_LONG} It is {quality}, by {reason}.")]
    if not plain:
        return [equal(name, to_expr(x)), say(f"This is {quality}, by {reason}.")]
    whole = _product(abs(constant), [*shown, (_REST, 1)])
    return [
        equal(name, whole),
        equal(_REST, written),
        say(
            compare(_REST, relation, ZERO), f", by {reason}. Each other factor is {bounds}. ",
            *conclusion,
        ),
    ]  # fmt: skip


def _away_from_zero(x: Scalar) -> Expr | None:
    """Return an enclosure of a constant that shows its sign."""
    for bits in (64, 512):
        around = enclosure.bounds(x, bits)
        if around.low is not None and around.high is not None and around.low * around.high > 0:
            is_narrow = around.high - around.low < abs(around.low) / 10**12
            return (
                call("rounded", around.low)
                if is_narrow
                else call("between", around.low, around.high)
            )
    return None


def settled(piece: Piece, name: Expr, x: Scalar, relation: str) -> Iterator[Step]:
    """Show why `name`, whose value is `x`, is related to 0 by ==, !=, >= or > on a piece."""
    written, claimed = to_expr(x), compare(name, relation, ZERO)
    sides = [written] if is_printable(written) else []
    if isinstance(x, fmpq):
        yield from (equal(name, own) for own in sides)
        yield from [say("So ", claimed, ".")] if x else ()
        return
    if not parameters_in(x) and (ball := _away_from_zero(x)):
        yield equal(name, *(() if is_costly(x) else sides), ball)
        yield say("A proved enclosure of this number does not hold 0. So ", claimed, ".")
        return
    fresh = piece.reshaped()
    if relation != "==" and not is_costly(x) and (steps := _by_factors(fresh, name, x, relation)):
        yield from steps
        return
    yield from (equal(name, own) for own in sides)
    if fresh.known_by_bounds(x, RELATIONS[relation]):
        yield say("So ", claimed, ", by the conditions that hold there.")
        return
    is_proved, rules = trust.traced(lambda: piece.try_prove(x, RELATIONS[relation]))
    if is_proved and rules:
        names = in_a_list([rule.label for rule in Rule if rule in rules], "and")
        yield say(claimed, f" follows from {names}. There is no shorter argument to print.")
    else:
        yield say(claimed, " was decided exactly, case by case, with no short argument to print.")
