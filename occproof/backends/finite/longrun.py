"""The long run of an undiscounted chain: its closed classes, and their stationary laws."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import gcd

from occproof.algebra.scalar import ONE, Scalar, total
from occproof.backends.finite.stages import Rounds, Stage
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import Undecided
from occproof.linear.graph import closed_classes
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Matrix, combined, scaled, times
from occproof.model.mdp import Pair


@dataclass(frozen=True)
class RecurrentClass:
    """A closed class. A trajectory that falls into it plays each pair at the rate in `law`."""

    chance: Scalar
    law: dict[Pair, Scalar]
    aperiodic: bool


def _period(stage: Stage, members: Sequence[int]) -> int:
    """Return the gcd of the lengths of the cycles in a closed class, by breadth-first levels."""
    levels, period = {members[0]: 0}, 0
    for i in (queue := [members[0]]):
        for j in stage.chain.moves[i]:
            if j not in levels:
                levels[j] = levels[i] + 1
                queue.append(j)
            period = gcd(period, levels[i] + 1 - levels[j])
    return period


def visits_between_returns(moves: Matrix, members: Sequence[int]) -> dict[int, Scalar]:
    """Return a multiple of a closed class's stationary law, by the visits between two returns."""
    trust.cite(Rule.RECURRENCE)
    place = {i: k for k, i in enumerate(members)}
    cut = [{place[j]: x for j, x in moves[i].items() if place[j]} for i in members]
    visits = solve_flow(cut, {0: ONE}).numerators
    return {i: visits[k] for i, k in place.items()}


def _recurrent(stage: Stage, members: Sequence[int]) -> RecurrentClass:
    plays = times(visits_between_returns(stage.chain.moves, members), stage.chain.plays)
    return RecurrentClass(
        total(stage.visits[i] for i in members),
        scaled(plays, 1 / total(plays.values())),
        not stage.chain.in_rounds and _period(stage, members) == 1,
    )


def recurrent_classes(stages: Iterable[Stage | Rounds]) -> list[RecurrentClass]:
    """Return the closed classes that chains reach, each with its absorption probability."""
    return [
        _recurrent(stage, members)
        for stage in stages
        if isinstance(stage, Stage) and stage.trapped
        for members in closed_classes(stage.chain.moves)
        if members[0] in stage.trapped
    ]


def limit_classes(stages: Sequence[Stage | Rounds]) -> list[RecurrentClass]:
    """Return the closed classes, if every trajectory either ends or falls into one."""
    if any(isinstance(stage, Rounds) and stage.measure.infinite for stage in stages):
        raise Undecided("a long-run average needs a policy of finite memory")
    return recurrent_classes(stages)


def rates(classes: Iterable[RecurrentClass]) -> dict[Pair, Scalar]:
    """Return the expected visits per step, in the long run."""
    return combined((each.chance, each.law) for each in classes)
