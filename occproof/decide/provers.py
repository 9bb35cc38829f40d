"""The provers of signs, and the pieces that use them.

Each is asked whether a polynomial has one of some signs all over a piece. It answers `Proved` with
a reason, `Refuted` with a point, or None. To add one, write such a function and list it in
`_CHEAP`, `_REAL` or `_INTEGER`.
"""

from collections.abc import Mapping
from functools import partial

from flint import fmpq

from occproof import limits
from occproof.algebra import enclosure
from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import (
    RationalFunction,
    Scalar,
    atoms_within,
    is_costly,
    is_opaque,
    variable,
)
from occproof.decide import trust
from occproof.decide.bernstein import by_subdivision
from occproof.decide.piece import Answer, Piece, Proved, Prover, Refuted, SignClaim, Split
from occproof.decide.rules import Rule
from occproof.decide.smt import Encoding
from occproof.errors import Singular, Undecided

# (hypotheses, base cases before them) to try, the cheapest first.
_INDUCTIONS = ((1, 0), (2, 0), (1, 4), (3, 4), (1, 24))
_STEP_SECONDS = 1.5


def by_bounds(claim: SignClaim) -> Answer:
    """Factor it, and bound each factor on the box."""
    is_known = claim.piece.known_by_bounds(claim.x, claim.signs)
    return Proved("the signs of its factors") if is_known else None


def at_samples(claim: SignClaim) -> Answer:
    """Try a few points. This can only refute."""
    if not is_costly(claim.x) and not claim.is_constant:
        for point, signs in claim.piece.sampled_signs(claim.x):
            if not signs & claim.signs:
                return Refuted(point)
    return None


def _by_z3(claim: SignClaim, seconds: float, *, integers: bool = False) -> Answer:
    """Ask for an exception, given the cited facts on those atoms of which z3 knows nothing else."""
    conditions = claim.exceptions[-1:] if claim.is_constant else claim.exceptions
    atoms = {atom for x, _ in conditions for atom in atoms_within(x) if atom.costly or atom.opaque}
    facts = [fact for fact in claim.piece.table.cited if atoms_within(fact.x) & atoms]
    encoding = Encoding(claim.piece, integers=integers)
    if encoding.require([*conditions, *((x, signs) for x, signs, _ in facts)]).refutes(seconds):
        trust.cite(*(fact.rule for fact in facts))
        return Proved("z3 finds no exception")
    return None


def by_cited_facts(claim: SignClaim) -> Answer:
    """Spare a closed form or a fine enclosure, where what an engine cited is enough."""
    is_dear = is_opaque(claim.x) or (claim.is_constant and is_costly(claim.x))
    return _by_z3(claim, _STEP_SECONDS) if is_dear and claim.piece.table.cited else None


def by_enclosure(claim: SignClaim, bits: int) -> Answer:
    """Settle a constant that is not 0, by a ball of this precision."""
    if not claim.is_constant or not (sign := enclosure.strict_sign(claim.x, bits)):
        return None
    trust.cite(Rule.ARB)
    return Proved("a ball around it") if sign in claim.signs else Refuted(claim.piece)


def over_the_reals(claim: SignClaim, share: float = 1) -> Answer:
    """Ask z3 for an exception, with integers relaxed to reals, for a share of the usual time."""
    x, piece = claim.x, claim.piece
    is_line = isinstance(x, RationalFunction) and len(x.atoms) == x.num.total_degree() == 1
    if is_opaque(x) or (is_line and not piece.constraints and set(atoms_within(x)) <= {*piece.box}):
        return None  # Of a line in one parameter, the box has said all there is to say.
    return _by_z3(claim, share * limits.SOLVER_SECONDS)


def _counters(claim: SignClaim) -> list[Parameter]:
    """Return the integer parameters that the claim involves."""
    involved = set().union(*(parameters_in(x) for x, _ in claim.exceptions))
    return [n for n in claim.piece.box if n.integer and n in involved]


def over_the_integers(claim: SignClaim) -> Answer:
    """Look for an exception among simple points, and then ask z3, with integers as integers."""
    atoms = (atom for x, _ in claim.exceptions for atom in atoms_within(x))
    if is_opaque(claim.x) or not any(atom.is_integer(claim.piece) for atom in atoms):
        return None
    if exceptions := claim.piece.reshaped(constraints=claim.exceptions).samples:
        return Refuted(exceptions[0])
    return None if claim.is_constant else _by_z3(claim, _STEP_SECONDS / 2, integers=True)


def by_induction(claim: SignClaim) -> Answer:
    """Go through the values of an integer parameter: one by one if they are few."""
    if is_opaque(claim.x) or claim.is_constant:
        return None
    exceptions = claim.piece.reshaped(constraints=claim.exceptions)
    try:
        for n in _counters(claim):
            if _is_empty_by_cases(exceptions, n) or _is_empty_by_induction(exceptions, n):
                return Proved(f"induction on {n.name}")
    except Undecided:
        pass
    return None


def _is_empty_at(piece: Piece, n: Parameter, values: range) -> bool:
    """Return whether it is proved that the piece has no point where n has one of the values."""
    return all(part.is_empty() for value in values for part in piece.assigned(n, fmpq(value)))


def _is_empty_by_cases(piece: Piece, n: Parameter) -> bool:
    """Return whether n has few values, and it is proved that the piece has no point at any."""
    low, high = piece.box[n].low, piece.box[n].high
    if low is None or high is None or high - low > limits.RESIDUES:
        return False
    return _is_empty_at(piece, n, range(int(low), int(high) + 1))


def _is_empty_by_induction(piece: Piece, n: Parameter) -> bool:
    """Show that the constraints fail at the first values of n, and at n + d if at the d before."""
    side = piece.box[n]
    if side.low is None or side.high is not None:
        return False
    moving = [(x, signs) for x, signs in piece.constraints if n in parameters_in(x)]
    fixed = [condition for condition in piece.constraints if condition not in moving]
    low = int(side.low)
    if not _is_empty_at(piece, n, range(low, low + 1)):
        return False
    for depth, skipped in _INDUCTIONS:
        around = piece.reshaped(constraints=fixed)
        match around.narrowed([(variable(n) - low - skipped, Sign.NONNEGATIVE)]):
            case [tail] if tail.values == piece.values:
                pass
            case _:
                return False
        try:
            shifted = [
                [
                    (tail.closed(tail.evaluate(x, {n: variable(n) + j})), signs)
                    for x, signs in moving
                ]
                for j in range(depth + 1)
            ]
        except (Split, Singular):
            continue
        step = Encoding(tail).require([*fixed, *shifted[-1]])
        for earlier in shifted[:-1]:
            step.forbid(earlier)
        if step.refutes(_STEP_SECONDS):
            return _is_empty_at(piece, n, range(low + 1, low + skipped + depth))
    return False


_CHEAP: tuple[Prover, ...] = (
    by_bounds,
    at_samples,
    by_cited_facts,
    partial(by_enclosure, bits=512),
    partial(by_enclosure, bits=4096),
    by_subdivision,
)
_REAL: tuple[Prover, ...] = (*_CHEAP, over_the_reals, partial(by_enclosure, bits=65536))
_INTEGER = over_the_integers, by_induction

PROVERS = *_REAL, *_INTEGER
QUICK: tuple[Prover, ...] = (*_CHEAP, partial(over_the_reals, share=1 / 16))
"""For the many questions that a prover asks on its way."""


def whole_box(box: Mapping[Parameter, Interval], *analytic: Prover) -> Piece:
    """Return the piece with these ranges and no constraints, from which others are made.

    `analytic` provers come from a higher layer, and go before those for integers.
    """
    return Piece((*_REAL, *analytic, *_INTEGER), box)


def point_at(values: Mapping[Parameter, Scalar] | None = None) -> Piece:
    """Return the piece on which these parameters have these values, and there are no others."""
    return Piece(PROVERS, {}, values)
