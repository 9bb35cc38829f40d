"""The best long-run mean reward in one end component.

If g + h(s) ≥ r + P h for each of its choices, then T steps inside it pay at most T g and a bounded
amount, so no policy has a gain above g.
"""

from typing import NamedTuple

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Scalar, total
from occproof.control.plays import recurrent
from occproof.control.process import Options, Process, Strategy
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import TooLarge
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Row, transposed

TOO_MANY_ROUNDS = f"policy iteration takes more than {limits.IMPROVEMENTS} rounds"


class BestGain(NamedTuple):
    gain: Scalar
    strategy: Strategy
    """It attains the gain from every node."""
    bias: dict[int, Scalar]


def leading_to(process: Process, component: Options, kept: Strategy) -> Strategy:
    """Return a strategy on an end component that plays `kept`, and elsewhere makes for it."""
    return kept | process.towards(kept, (k for own in component.values() for k in own))


def _evaluated(
    process: Process, strategy: Strategy, home: int, rewards: Row
) -> tuple[Scalar, dict[int, Scalar]]:
    """Return g and h for a strategy that leads everywhere to `home`, where h is 0."""
    number = {node: i for i, node in enumerate(strategy)}
    cut = transposed(
        [
            {number[t]: x for t, x in process.moves[k].items() if t != home}
            for k in strategy.values()
        ]
    )
    paid = solve_flow(
        cut, {number[node]: rewards[k] for node, k in strategy.items() if k in rewards}
    )
    steps = solve_flow(cut, dict.fromkeys(number.values(), ONE))
    gain = paid[number[home]] / steps[number[home]]
    return gain, {node: paid[i] - gain * steps[i] for node, i in number.items()}


def best_gain(piece: Piece, process: Process, component: Options, rewards: Row) -> BestGain:
    """Iterate over strategies that have one recurrent class."""
    strategy = {node: own[0] for node, own in component.items()}
    if not any(k in rewards for own in component.values() for k in own):
        return BestGain(ZERO, strategy, {})
    strategy = leading_to(process, component, cycle := recurrent(process, strategy)[0])
    for _ in range(limits.IMPROVEMENTS):
        gain, bias = _evaluated(process, strategy, next(iter(cycle)), rewards)
        better: Strategy = {}
        for node, own in component.items():
            best = gain + bias[node]
            for k in own:
                x = rewards.get(k, ZERO) + total(p * bias[t] for t, p in process.moves[k].items())
                if not piece.decide_or_split(x - best, Sign.NONPOSITIVE):
                    better[node], best = k, x
        if not better:
            trust.cite(Rule.GAIN_BOUND)
            return BestGain(gain, strategy, bias)
        strategy |= better
        # A class that holds a new choice has a greater gain. With none, only the bias rises.
        if new := [own for own in recurrent(process, strategy) if own.keys() & better.keys()]:
            strategy = leading_to(process, component, cycle := new[0])
    raise TooLarge(TOO_MANY_ROUNDS)
