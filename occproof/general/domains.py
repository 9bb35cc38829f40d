"""The states and actions over which relations are stated: unknown ones, or a written MDP's."""

from collections.abc import Callable, Sequence

from occproof.general.tensors import (
    ACTION,
    DELTA,
    STATE,
    Index,
    Sum,
    added,
    constant,
    fresh,
    sort_of,
)
from occproof.model.mdp import FiniteMDP


class Domain:
    """Any states and actions. One index stands for each of them."""

    labels: dict[Index, str] = {}  # noqa: RUF012

    def states(self) -> Sequence[Index]:
        return [fresh(STATE)]

    def actions(self, state: Index) -> Sequence[Index]:
        return [fresh(ACTION)]

    def variables(self, *indices: Index) -> tuple[Index, ...]:
        """Return those of the indices that stand for each state or action, and not for a label."""
        return tuple(index for index in indices if index not in self.labels)

    def same(self, first: Index, second: Index) -> Sum:
        return DELTA[sort_of(first)](first, second)

    def pairs(self) -> list[tuple[Index, Index]]:
        return [(s, a) for s in self.states() for a in self.actions(s)]

    def over_states(self, term: Callable[[Index], Sum]) -> Sum:
        return added(term(s).summed(*self.variables(s)) for s in self.states())

    def over_actions(self, state: Index, term: Callable[[Index], Sum]) -> Sum:
        return added(term(a).summed(*self.variables(a)) for a in self.actions(state))

    def over_pairs(self, term: Callable[[Index, Index], Sum]) -> Sum:
        return added(term(s, a).summed(*self.variables(s, a)) for s, a in self.pairs())


class Listed(Domain):
    """The states and actions of a written MDP. Each label has a fixed index."""

    def __init__(self, mdp: FiniteMDP) -> None:
        self._mdp = mdp
        self.indices = {(STATE, state): fresh(STATE) for state in mdp.effects}
        self.indices |= {(ACTION, action): fresh(ACTION) for _, action in mdp.pairs()}
        self.labels = {index: label for (_, label), index in self.indices.items()}

    def states(self) -> Sequence[Index]:
        return [self.indices[STATE, state] for state in self._mdp.effects]

    def actions(self, state: Index) -> Sequence[Index]:
        return [self.indices[ACTION, action] for action in self._mdp.effects[self.labels[state]]]

    def same(self, first: Index, second: Index) -> Sum:
        return constant(1 if first == second else 0)
