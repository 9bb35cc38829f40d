"""A plot of where a refuted inequality fails: exact verdicts at the points of a grid.

Points are never joined, and no area is filled, since nothing is known between them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Interval
from occproof.algebra.scalar import Infinite, Scalar, is_costly
from occproof.claims.evaluator import ClaimEvaluator
from occproof.claims.freedom import mentions
from occproof.claims.verdict import is_assumed
from occproof.decide.piece import Piece, attempt
from occproof.decide.provers import point_at
from occproof.errors import Undefined
from occproof.explain.figures import plotted
from occproof.explain.working.domain import Domain, parameters_of
from occproof.explain.working.statements import LEFT, RIGHT
from occproof.model.derivation import Curve, Figure, Mark, Prose, listed
from occproof.model.policy import varies
from occproof.model.problem import Claim, Problem
from occproof.syntax.tree import (
    Call,
    Expr,
    Label,
    Name,
    added,
    compare,
    is_call,
    names_in,
    negated,
    walk,
)

_ORDERS = {*map(Name, ["<", "<=", ">", ">="])}
_DEAR = {"trials", "avg_trials", "deviation", "sup", "inf", "limit"}
_STEPS = {1: 60, 2: 20}
_LEAST_WINDOW = {False: 4, True: 20}
"""How far an unbounded parameter is followed, by whether it is an integer."""
_LARGEST = 10**15

Point = tuple[float, float]


@dataclass(frozen=True)
class _Axis:
    parameter: Parameter
    values: Sequence[fmpq]
    is_cut: bool
    """Whether the parameter may go beyond the values."""


def _hull(pieces: Sequence[Piece], parameter: Parameter) -> Interval:
    """Return an interval that holds the parameter on all the pieces."""
    sides = [
        Interval(x, x)
        if isinstance(x := piece.values.get(parameter), fmpq)
        else piece.range_of(parameter)
        for piece in pieces
    ]
    lows = [side.low for side in sides if side.low is not None]
    highs = [side.high for side in sides if side.high is not None]
    return Interval(
        min(lows) if len(lows) == len(sides) else None,
        max(highs) if len(highs) == len(sides) else None,
    )


def _axis(domain: Domain, parameter: Parameter, at: Scalar, steps: int) -> _Axis | None:
    """Return evenly spaced values on both sides of the witness's, if they can be told apart."""
    own, declared = (_hull(x.pieces, parameter) for x in (domain.region, domain.problem.region))
    low = declared.low if own.low is None else own.low
    high = declared.high if own.high is None else own.high
    is_cut, centre = low is None or high is None, enclosure.nearest_integer(at)
    end = next((x for x in (low, high) if x is not None), fmpq(0))
    reach = max(fmpq(_LEAST_WINDOW[parameter.integer]), 2 * abs(centre - end))
    low = end - reach if low is None else low
    high = end + reach if high is None else high
    size = max(abs(low), abs(high))
    if not fmpq(1, _LARGEST) < size < _LARGEST or 1000 * (high - low) < size:
        return None
    values = {low + (high - low) * k / steps for k in range(steps + 1)}
    if parameter.integer:
        # An odd stride meets both the odd and the even values.
        stride = 1 if high - low <= 2 * steps else int(((high - low) / steps).ceil()) | 1
        values = {*map(fmpq, range(int(low.ceil()), int(high.floor()) + 1, stride))}
    # A claim may fail only on a line through the witness.
    return _Axis(parameter, sorted(values | ({at} if isinstance(at, fmpq) else set())), is_cut)


def _verdict(problem: Problem, claim: Claim, guess: Piece) -> tuple[Mark, float] | None:
    """Return the verdict at a point of the region, and the last difference that it compared."""

    def judged(point: Piece) -> tuple[Mark, float]:
        if not is_assumed(problem, claim, point):
            return Mark.EXCLUDED, float("nan")
        values = ClaimEvaluator(point, problem)
        mark = Mark.HOLDS if values.truth(claim.statement) else Mark.FAILS
        match [x for _, x in values.evidence.sides] if values.evidence else []:
            case [x, y] if not isinstance(x, Infinite) and not isinstance(y, Infinite):
                return mark, enclosure.rounded(x - y, 32 if is_costly(x - y) else 128)
        return mark, float("nan")

    if (point := problem.region.afresh(guess)) is None:
        return None
    if isinstance(found := attempt(point, judged), tuple):
        return found
    return Mark.UNDEFINED if isinstance(found, Undefined) else Mark.UNDECIDED, float("nan")


def _on_a_line(
    claim: Claim, marks: Sequence[tuple[Mark, float, float]]
) -> tuple[list[tuple[Mark, Point]], Expr | None, Prose]:
    """Give each mark on one axis a height: the difference of the sides, if there are just two."""
    heights = [y for _, _, y in marks if abs(y) < _LARGEST]
    is_simple = is_call(claim.statement, "compare") and len(claim.statement.args) == 3
    if not is_simple or not heights or max(map(abs, heights)) < 1 / _LARGEST:
        return [(mark, (x, 0.0)) for mark, x, _ in marks], None, ()
    low, high = min(0, *heights), max(0, *heights)
    floor = low - (high - low) / 5
    points = [(mark, (x, y if abs(y) < _LARGEST else floor)) for mark, x, y in marks]
    note = " Points with no difference to plot are set along the bottom."
    return points, added([LEFT, negated(RIGHT)]), (note,) if len(heights) < len(marks) else ()


def _caption(problem: Problem, claim: Claim, axes: Sequence[_Axis], witness: Piece) -> Prose:
    names = [axis.parameter.name for axis in axes]
    behind = problem.region.evaluator(witness).parameters_behind
    # Another parameter matters only if the claim or a condition ties it to an axis.
    groups = [{p.name for p in behind(names_in(x))} for x in problem.region.conditions]
    groups.append({*parameters_of(problem, claim)})
    tied = {name for group in groups if group & {*names} for name in group} - {*names}
    fixed = [
        compare(Name(name), "==", x)
        for name, x in problem.region.coordinates(witness).items()
        if name in tied
    ]
    words: Prose = ("Where the claim fails", *((", at ", *listed(fixed)) if fixed else ()), ".")
    words += (" Each mark is an exact verdict at one point, and says nothing of those between.",)
    for axis in axes:
        name = Name(axis.parameter.name)
        if axis.parameter.integer:
            words += (" ", name, " is an integer.")
        if axis.is_cut:
            words += (" Only a part of the range of ", name, " is shown.")
    return words


def _is_dear(problem: Problem, claim: Claim) -> bool:
    """Return whether each point may need a search, or a series with no closed form."""
    exprs = [claim.statement, *claim.assumptions]
    heads = {x.head for expr in exprs for x in walk(expr) if isinstance(x, Call)}
    policies = (problem.policies[name] for name in mentions(problem, exprs).policies)
    return not heads.isdisjoint(_DEAR) or any(map(varies, policies))


def failures(domain: Domain, claim: Claim, witness: Piece) -> Iterator[Figure]:
    """Yield the plot, if the claim holds an inequality and depends on one or two parameters."""
    problem = domain.problem
    hulls = {p.name: _hull(domain.region.pieces, p) for p in problem.region.parameters}
    # A parameter that the assumptions fix needs no axis.
    pinned = {name for name, x in hulls.items() if x.low is not None and x.low == x.high}
    used = [name for name in parameters_of(problem, claim) if name not in pinned]
    if len(used) not in _STEPS or _ORDERS.isdisjoint(walk(claim.statement)):
        return
    steps = _STEPS[len(used)] // (3 if _is_dear(problem, claim) else 1)
    parameters = [p for p in problem.region.parameters if p.name in used]
    axes = [x for p in parameters if (x := _axis(domain, p, witness.values[p], steps))]
    if len(axes) < len(parameters):
        return
    found: list[tuple[Mark, list[float]]] = []
    for at in product(*(axis.values for axis in axes)):
        guess = point_at({**witness.values, **dict(zip(parameters, at, strict=True))})
        if verdict := _verdict(problem, claim, guess):
            found.append((verdict[0], [*map(float, at), verdict[1]]))
    if not (verdict := _verdict(problem, claim, witness)) or len(found) < 2:
        return
    place = [*(plotted(witness.values[p]) for p in parameters), verdict[1]]
    found += [(verdict[0], place), (Mark.WITNESS, place)]  # It may be off the grid.
    marks = [(mark, x, y) for mark, (x, y, *_) in found]
    if len(axes) == 1:
        points, label, note = _on_a_line(claim, marks)
    else:
        points, label, note = [(mark, (x, y)) for mark, x, y in marks], Name(used[1]), ()
    curves = tuple(
        Curve(Label(mark.value), own, verdict=mark)
        for mark in Mark
        if (own := tuple(dict.fromkeys(point for kind, point in points if kind is mark)))
    )
    caption = (*_caption(problem, claim, axes, witness), *note)
    yield Figure(caption, Name(used[0]), label, curves, is_plane=len(axes) == 2)
