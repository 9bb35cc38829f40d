"""A policy that is any function of the history, unrolled a step at a time."""

from collections.abc import Iterator

from flint import fmpq

from occproof import limits
from occproof.algebra.scalar import ONE, Scalar
from occproof.backends.finite.controller import compiled
from occproof.backends.finite.flow import Flow, Stretch
from occproof.backends.finite.instantiated import Weights
from occproof.linear.vector import combined, gathered
from occproof.model.mdp import END, Pair
from occproof.model.policy import Policy


def unrolled(flow: Flow, policy: Policy, entry: Weights) -> Iterator[Stretch]:
    """Yield the visits and the mass left after 0, 1, … steps, for as long as the limit allows."""
    controller = compiled(flow.tables, policy)
    here = {(m, s): x * y for s, x in entry.items() for m, y in controller.enter(s).items()}
    visits: dict[Pair, Scalar] = {}
    work = 0
    for time in range(limits.HISTORY_STEPS):
        yield Stretch(visits, gathered((state, x) for (_, state), x in here.items()))
        if not here:
            return
        played, later = [], []
        for (mode, state), x in here.items():
            for action, y in controller.row(mode, state).items():
                played.append(((state, action), x * y))
                moves = controller.after(mode, state, action, fmpq(time)).items()
                later += [(node, flow.discount * x * y * z) for node, z in moves if node[1] != END]
                if work + len(later) > limits.HISTORIES:
                    return
        here, work = gathered(later), work + len(later)
        visits = combined([(ONE, visits), (ONE, gathered(played))])
