"""The long run of an undiscounted chain: its closed classes, and their stationary laws."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import gcd

from occproof.algebra.scalar import ONE, Scalar, total
from occproof.backends.finite.stages import Rounds, Stage
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.linear.graph import closed_classes
from occproof.linear.solve import solve_flow
from occproof.linear.vector import combined, scaled, times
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


def _recurrent(stage: Stage, members: Sequence[int]) -> RecurrentClass:
    trust.cite(Rule.RECURRENCE)
    # The stationary law is proportional to the visits between two returns to one node.
    place = {i: k for k, i in enumerate(members)}
    cut = [{place[j]: x for j, x in stage.chain.moves[i].items() if place[j]} for i in members]
    plays = times(solve_flow(cut, {0: ONE}).numerators, [stage.chain.plays[i] for i in members])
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


def rates(classes: Iterable[RecurrentClass]) -> dict[Pair, Scalar]:
    """Return the expected visits per step, in the long run."""
    return combined((each.chance, each.law) for each in classes)
