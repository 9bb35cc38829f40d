"""Laws with finitely many outcomes. Each is counted before it is listed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from math import comb

from flint import fmpq

from occproof.algebra.scalar import ONE, ZERO, Scalar, raised
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided
from occproof.linear.graph import components
from occproof.linear.vector import gathered
from occproof.model.mdp import Pair
from occproof.trials.branching import Branch, Branching
from occproof.trials.moments import Moments
from occproof.trials.utility import Place, counts_in

Vector = tuple[Scalar, ...]
Distribution = Mapping[Vector, Scalar]
"""Each chance is positive."""


def _too_many(most: int) -> TooLarge:
    return TooLarge(f"a law has more than the limit of {most} outcomes to list")


def _plus(x: Vector, weight: Scalar, y: Vector) -> Vector:
    """Return x + weight · y."""
    return tuple(a + weight * b if b else a for a, b in zip(x, y, strict=True))


def marks(places: Sequence[Place], pair: Pair) -> Vector:
    """Return what one play of a pair adds at each place: 1 or 0."""
    return tuple(ONE if counts_in(place, pair) else ZERO for place in places)


def _deterministic_nodes(
    chain: Branching, discount: Scalar, places: Sequence[Place]
) -> dict[int, Vector]:
    """Return the nodes from which the visits are not random, with their values."""
    moments = Moments(chain, discount, places)
    means = [moments.from_nodes((c,)) for c in range(len(places))]
    found = {i: tuple(mean[i] for mean in means) for i in range(len(chain.moves))}

    def is_certain(i: int, branch: Branch) -> bool:
        now = marks(places, branch.pair)
        later = all(j in found and _plus(now, discount, found[j]) == found[i] for j in branch.moves)
        return later and (not branch.ending or now == found[i])

    while random := [i for i in found if not all(is_certain(i, b) for b in chain.branches[i])]:
        found = {i: x for i, x in found.items() if i not in random}
    graph = [() if i in found else row for i, row in enumerate(chain.moves)]
    if any(len(block) > 1 or block[0] in graph[block[0]] for block in components(graph)):
        raise Undecided("the empirical occupancy takes infinitely many values")
    trust.cite(Rule.SCIPY)  # With no cycle, every trajectory reaches one of these nodes, or ends.
    return found


def _require_few_outcomes(
    chain: Branching, places: Sequence[Place], steps: int, stops: Mapping[int, Vector], most: int
) -> None:
    """Refuse if the trajectories leave too many different sequences of marks."""
    here, done = Counter([frozenset(chain.start)]), 0
    for _ in range(steps):
        later: Counter[frozenset[int]] = Counter()
        for nodes, ways in here.items():
            targets: dict[Vector, set[int]] = {}
            for branch in (b for i in nodes if i not in stops for b in chain.branches[i]):
                targets.setdefault(marks(places, branch.pair), set()).update(branch.moves)
            if any(i in stops or any(b.ending for b in chain.branches[i]) for i in nodes):
                done += ways
            for own in targets.values():
                later[frozenset(own)] += ways
        here = later
        if done + here.total() > most:
            raise _too_many(most)


def of_trajectory(
    chain: Branching, discount: Scalar, places: Sequence[Place], steps: int | None, most: int
) -> Distribution:
    """Return the law of the discounted visits in some steps, or in all. The support is fixed."""
    stops = _deterministic_nodes(chain, discount, places) if steps is None else {}
    steps = len(chain.moves) + 1 if steps is None else steps
    if steps > most:
        raise _too_many(most)
    _require_few_outcomes(chain, places, steps, stops, most)
    zero: Vector = (ZERO,) * len(places)
    weight: Scalar = ONE
    here = {(i, zero): x for i, x in chain.start.items()}
    done = [(zero, chain.ended)]
    for _ in range(steps):
        later = []
        for (i, visits), x in here.items():
            if i in stops:
                done.append((_plus(visits, weight, stops[i]), x))
                continue
            for branch in chain.branches[i]:
                more = _plus(visits, weight, marks(places, branch.pair))
                done.append((more, x * branch.ending))
                later += [((j, more), x * y) for j, y in branch.moves.items()]
        here, weight = gathered(later), weight * discount
    return gathered([*done, *((visits, x) for (_, visits), x in here.items())])


def scaled_by(law: Distribution, factor: Scalar) -> Distribution:
    """Return the law of `factor` times the vector."""
    return {tuple(factor * x for x in vector): chance for vector, chance in law.items()}


def of_mean(law: Distribution, count: Scalar, most: int) -> Distribution:
    """Return the law of the mean of independent copies: one multinomial draw."""
    if len(law) == 1:
        return law
    if not isinstance(count, fmpq):
        raise Undecided("a utility that is no polynomial needs a constant number of trials")
    if count > most or comb(len(law) + int(count) - 1, int(count)) > most:
        raise _too_many(most)
    if count == 1:
        return law
    outcomes = list(law.items())
    zero = tuple(ZERO for _ in outcomes[0][0])
    # Each draft has settled how often the outcomes before some number are drawn.
    drafts: list[tuple[int, int, Vector, Scalar]] = [(0, int(count), zero, ONE)]
    found = []
    while drafts:
        first, left, vector, chance = drafts.pop()
        if not left:
            found.append((vector, chance))
            continue
        for i in range(first, len(outcomes)):
            own, x = outcomes[i]
            for k in range(left if i == len(outcomes) - 1 else 1, left + 1):
                drafts.append(
                    (
                        i + 1,
                        left - k,
                        _plus(vector, k / count, own),
                        chance * comb(left, k) * raised(x, k),
                    )
                )
    return gathered(found)
