"""Read MDPs on an interval, and the rules for them."""

from collections.abc import Mapping

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, total
from occproof.backends.interval.cells import A, S
from occproof.backends.interval.line import density_cells
from occproof.decide.piece import Piece
from occproof.errors import InputError, Undecided, Undefined, unknown
from occproof.formats.diagnostics import Place
from occproof.formats.parameters import interval
from occproof.formats.reader import Reader, shown
from occproof.formats.rules import UNIFORM
from occproof.formats.schema import IntervalTable, described
from occproof.formulas.region import survey
from occproof.model.mdp import Distribution
from occproof.model.policy import DENSITY, VALUE, DecisionRule, Unsupported
from occproof.model.spaces import ACTION, STATE, IntervalMDP, Span
from occproof.model.walk import OTHERS
from occproof.syntax.tree import INFINITY, Name, call, compare, negated


def _span(words: str, reader: Reader) -> Span:
    """Read an interval with more than one point. An infinite end is open."""
    ends = interval(words)
    if ends is None:
        raise InputError(f'expected an interval such as "[0, 1)", not {described(words)}.')
    low, high = (x if x in (INFINITY, negated(INFINITY)) else reader.finite(x) for x in ends[::2])
    reader.holds(compare(low, "<", high), "its lower end must be below its upper end")
    closed = [
        sign == "<=" and x not in (INFINITY, negated(INFINITY)) for x, sign in (ends[:2], ends[2:])
    ]
    return Span(low, high, *closed)


def _draw(raw: object, name: str, span: Span, reader: Reader) -> Distribution:
    """Read a value in the span, or a density on it. Raises `Undecided` if it is no polynomial."""
    kind = "a state" if name == STATE else "an action"
    if raw == UNIFORM:
        if {span.low, span.high} & {INFINITY, negated(INFINITY)}:
            raise Undecided("an unbounded interval has no uniform law")
        if isinstance(span.low, fmpq) and isinstance(span.high, fmpq) and span.low < span.high:
            return {DENSITY: 1 / (span.high - span.low)}
        return {DENSITY: call("*", ONE, call("inv", call("+", span.high, negated(span.low))))}
    if not isinstance(raw, Mapping):
        value = reader.number(raw)
        reader.holds(span.around(value), f"it must be {kind}")
        return {VALUE: value}
    if list(raw) != [DENSITY]:
        raise InputError(unknown("key", next((k for k in raw if k != DENSITY), ""), [DENSITY]))
    wider = reader.with_name(name, [span.around(Name(name), open_=True)])
    law = {DENSITY: wider.unchecked(raw[DENSITY])}

    def mass(piece: Piece) -> Scalar:
        cells = density_cells(reader.region.evaluator(piece), law, name, span)
        if any(isinstance(end, Infinite) for cell in cells for end in cell[:2]):
            raise Undefined("a polynomial has no integral over an unbounded interval")
        return total(cell.integral(S if name == STATE else A) for cell in cells)

    found = survey(reader.region, lambda piece: piece.decide_or_split(mass(piece) - 1, Sign.ZERO))
    if found.false_at:
        at = reader.region.location(found.false_at, (law, span))
        raise InputError(f"the density integrates to {shown(mass(found.false_at))}{at}, not 1.")
    if found.undefined_at:
        raise InputError(
            f"the density has no integral{reader.region.location(found.undefined_at, (law, span))}."
        )
    if not found.holds:
        raise Undecided([*found.doubts, *found.suspicions][0])
    wider.holds(compare(law[DENSITY], ">=", ZERO), "a density must be at least 0")
    return law


def read_interval(table: IntervalTable, reader: Reader) -> IntervalMDP:
    faults = reader.faults
    spans: dict[str, Span] = {}
    start: Distribution | Unsupported
    with faults.stage():
        with faults.at("mdp", "discount"):
            discount = reader.unit(table.discount)
        for key, name in (("states", STATE), ("actions", ACTION)):
            with faults.at("mdp", key):
                spans[name] = _span(getattr(table, key), reader)
                reader.with_name(name, [])
    with faults.stage():
        with faults.at("mdp", "start"):
            try:
                start = _draw(table.start, STATE, spans[STATE], reader)
            except Undecided as reason:
                start = Unsupported(str(reason))
        with faults.at("mdp", "next"):
            for name, span in spans.items():
                reader = reader.with_name(name, [span.around(Name(name))])
            next_ = reader.number(table.next)
    return IntervalMDP(discount, spans[STATE], spans[ACTION], start, next_)


def read_interval_rule(raw: object, place: Place, mdp: IntervalMDP, reader: Reader) -> DecisionRule:
    """Read one law of actions for all states. After a fault, return a placeholder."""
    with reader.faults.at(*place):
        anywhere = reader.with_name(STATE, [mdp.states.around(Name(STATE))])
        return {OTHERS: _draw(raw, ACTION, mdp.actions, anywhere)}
    return {OTHERS: {VALUE: ZERO}}
