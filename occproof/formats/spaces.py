"""Read walks and intervals, and the rules for them."""

from collections.abc import Mapping

from flint import fmpq

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, total
from occproof.backends.interval.cells import A, S
from occproof.backends.interval.line import density_cells
from occproof.decide.piece import Piece
from occproof.errors import InputError, Undecided, Undefined, unknown
from occproof.formats.diagnostics import Place
from occproof.formats.parameters import interval
from occproof.formats.reader import Reader, label, labelled, shown
from occproof.formats.rules import UNIFORM, read_row
from occproof.formats.schema import IntervalTable, WalkTable, described
from occproof.formulas.region import survey
from occproof.model.mdp import END, Distribution
from occproof.model.policy import DENSITY, OTHERS, VALUE, DecisionRule, Unsupported
from occproof.model.spaces import ACTION, STATE, IntervalMDP, Span, Walk
from occproof.syntax.tree import INFINITY, Expr, Name, call, compare, negated

_STEPS = ("-1", "0", "1", END)


def position(raw: object) -> int:
    words = label(raw)
    if not (words.isascii() and words.isdecimal() and len(words) < 9):
        raise InputError(f"expected a position such as 0, not {described(raw)}.")
    if int(words) > limits.POSITION:
        raise InputError(f"a position that is named is past the limit of {limits.POSITION}.")
    return int(words)


def read_walk(table: WalkTable, reader: Reader) -> Walk:
    faults = reader.faults
    discount: Expr = ZERO
    start: dict[int, Expr] = {}
    moves: dict[str, Distribution] = {}
    with faults.stage():
        with faults.at("mdp", "discount"):
            discount = reader.unit(table.discount)
        with faults.at("mdp", "start"):
            raw = table.start
            if not isinstance(raw, Mapping):
                constant = isinstance(raw, str) and dict(reader.region.constants).get(raw)
                raw = {str(constant) if isinstance(constant, fmpq) else label(raw): 1}
            start = dict(zip(map(position, raw), reader.probabilities(raw.values()), strict=True))
        with faults.at("mdp", "position"):
            anywhere = reader.counting(table.position)
            if not table.moves:
                faults.add(("mdp", "moves"), "a walk needs at least one action.")
            for action, move in labelled(table.moves).items():
                with faults.at("mdp", "moves", action):
                    shares = move if isinstance(move, Mapping) else {label(move): 1}
                    steps = {step.removeprefix("+"): x for step, x in shares.items()}
                    moves[action] = anywhere.law(steps, "step", _STEPS)
    return Walk(discount, table.position, start, moves)


def read_walk_rule(raw: object, place: Place, walk: Walk, reader: Reader) -> DecisionRule:
    """Read a rule by positions. Each row is proved valid only at the positions that play it."""
    table = labelled(raw) if isinstance(raw, Mapping) else {OTHERS: raw}
    n = Name(walk.position)
    rule: dict[str, Distribution] = {}
    listed = []
    for key in [key for key in table if key != OTHERS]:
        with reader.faults.at(*place, key):
            if key in walk.moves and not key.isdecimal():
                raise InputError(
                    f"{key!r} is an action, and a rule's keys are positions. For the same "
                    'distribution everywhere, write { "*" = { … } }.'
                )
            listed.append(fmpq(position(key)))
            here = reader.counting(walk.position, [compare(n, "==", listed[-1])])
            rule[str(listed[-1])] = read_row(table[key], walk.moves, here)
    place_of_others = (*place, OTHERS) if isinstance(raw, Mapping) and OTHERS in table else place
    with reader.faults.at(*place_of_others):
        if OTHERS not in table and len(walk.moves) > 1:
            raise InputError('a rule on a walk needs the key "*", for the other positions.')
        elsewhere = reader.counting(walk.position, [compare(n, "!=", x) for x in listed])
        rule[OTHERS] = read_row(table.get(OTHERS, UNIFORM), walk.moves, elsewhere)
    return rule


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
