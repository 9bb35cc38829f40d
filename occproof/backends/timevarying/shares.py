"""The limit points of μ(s, a)/μ(s), both cut at time T, as T grows.

Within a phase of finite memory each count is linear in T, to within a constant. A quotient of
linear functions is monotone, so the extreme limit points are found at the ends of phases.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, total
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.longrun import rates, recurrent_classes
from occproof.backends.finite.stages import Rounds
from occproof.calculus.antidifference import partial_sum
from occproof.calculus.asymptotics import limit_of_quotient
from occproof.calculus.index import Index
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import Undecided, Undefined
from occproof.linear.vector import combined
from occproof.model.mdp import Pair
from occproof.model.policy import Policy, parts_of, varies


def _of_state(counts: Mapping[Pair, Scalar], state: str) -> Scalar:
    return total(x for (own, _), x in counts.items() if own == state)


def counts_at_phase_ends(
    index: Index, before: Mapping[Pair, Scalar], visits: Sequence[Mapping[Pair, Scalar]]
) -> list[dict[Pair, Scalar]]:
    """Return the visits so far, at the end of each phase of round j."""
    each_round = combined((ONE, own) for own in visits)
    earlier = {pair: partial_sum(index, term) for pair, term in each_round.items()}
    counts = [combined([(ONE, before), (ONE, earlier)])]
    for own in visits:
        counts.append(combined([(ONE, counts[-1]), (ONE, own)]))
    return counts[1:]


def ratio_limit(index: Index, counts: Mapping[Pair, Scalar], pair: Pair) -> Scalar:
    """Return the limit of a share whose denominator is known to be positive for large j."""
    value = limit_of_quotient(index, counts.get(pair, ZERO), _of_state(counts, pair[0]))
    if isinstance(value, Infinite):
        raise Undecided("a share has no finite limit")
    return value


def _at_phase_ends(
    piece: Piece, rounds: Rounds, steady: Mapping[Pair, Scalar], pair: Pair
) -> list[Scalar]:
    """Return the limit of the share along the ends of each phase.

    `steady` is what the parts of a mixture that have finite memory add at each step.
    """
    trust.cite(Rule.SHARES_AT_PHASE_ENDS)
    index, state = Index(piece, parameter=rounds.index), pair[0]
    visits = [
        {p: x for p, x in combined([(ONE, own), (length, steady)]).items() if p[0] == state}
        for own, length in zip(rounds.visits, rounds.lengths, strict=True)
    ]
    if not any(map(index.moves, rounds.lengths)):
        # The rounds are of bounded length, so the limit of their own share serves (Stolz–Cesàro).
        with suppress(Undecided):
            return [ratio_limit(index, combined((ONE, own) for own in visits), pair)]
    elif any(map(varies, parts_of(rounds.policy))):
        raise Undecided("a growing phase follows a policy that changes with time")
    if rounds.method == "rates" and not any(
        own and index.moves(length) for own, length in zip(visits, rounds.lengths, strict=True)
    ):
        raise Undecided("the state is visited only between growing phases")
    return [ratio_limit(index, c, pair) for c in counts_at_phase_ends(index, {}, visits)]


def share_limits(analysis: Analysis, policy: Policy, state: str, action: str) -> list[Scalar]:
    """Return limit points of the share, among which are the least and the greatest."""
    measure, piece = analysis.measure(policy), analysis.piece
    part, whole = measure.at(state, action), measure.at(state)
    if not isinstance(whole, Infinite):
        if piece.decide_or_split(whole, Sign.ZERO):
            raise Undefined(f"the occupancy of {state!r} is 0, so it has no shares")
        assert not isinstance(part, Infinite)
        return [part / whole]
    endless = [pair for pair in measure.infinite if pair[0] == state]
    if (state, action) not in endless or len(endless) == 1:
        return [ONE if (state, action) in endless else ZERO]
    stages = analysis.stages(policy)
    steady = rates(recurrent_classes(stages))
    varying = [s for s in stages if isinstance(s, Rounds) and state in s.measure.infinite_states]
    if len(varying) > 1:
        raise Undecided("a mixture has several parts that change with time")
    if varying:
        return _at_phase_ends(piece, varying[0], steady, (state, action))
    return [steady.get((state, action), ZERO) / _of_state(steady, state)]
