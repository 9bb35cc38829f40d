"""When is an MDP whose states offer different actions an instance of a theorem on every MDP?

Pad it: give each state every action that it lacks, as a copy of one that it has, and let no policy
play a copy. That changes no occupancy or value. A claim keeps its meaning if each action is used
with its own state alone, and if ranging over the copies too makes no difference.
"""

from collections.abc import Sequence

from occproof.algebra.interval import Sign
from occproof.general.meanings import Choice, Named
from occproof.general.statements import HasSign, Statement
from occproof.general.tensors import ACTION, STATE, Factor, Index, Sum, sort_of
from occproof.general.vocabulary import Outside, Vocabulary
from occproof.syntax.tree import Call

_COMPLAINT = "the states of this MDP offer different actions"


class Padding:
    def __init__(self, vocabulary: Vocabulary, is_needed: bool) -> None:
        self._vocabulary, self._is_needed = vocabulary, is_needed
        self._states: dict[Index, Index] = {}
        self._weighted: set[Index] = set()

    def _require(self, condition: bool) -> None:
        if self._is_needed and not condition:
            raise Outside(_COMPLAINT)

    def _actions(self, indices: Sequence[Index]) -> list[Index]:
        return [i for i in indices if sort_of(i) == ACTION and self._is_needed]

    def paired(self, *indices: Index) -> None:
        """Note the indices of a range: a state, a state and one of its actions, or any action."""
        for action in self._actions(indices):
            self._require(len(indices) == 2)
            self._states[action] = indices[0]

    def require_paired(self, places: Sequence[Index]) -> None:
        for before, index in zip([None, *places], places, strict=False):
            self._require(sort_of(index) == STATE or self._states.get(index) == before)

    def weighted(self, places: Sequence[Index]) -> None:
        """Note that something tells a copy from its original, as a policy's probability does."""
        self._weighted.update(places)

    def require_copied(self, indices: Sequence[Index], unless: Statement | None = None) -> None:
        """Require a body to be the same at a copy as at its original, or else true at each copy."""
        for action in self._actions(indices):
            is_true = (
                isinstance(unless, HasSign)
                and unless.signs in (Sign.ZERO, Sign.NONNEGATIVE)
                and self._vanishes(unless.sum, action)
            )
            self._require(action not in self._weighted or is_true)

    def require_vanishing(self, indices: Sequence[Index], x: Sum) -> None:
        for action in self._actions(indices):
            self._require(self._vanishes(x, action))

    def _vanishes(self, x: Sum, action: Index) -> bool:
        """Return whether `x` is 0 wherever the action is a copy."""
        return all(any(self._is_zero(factor, action) for factor in product) for product, _ in x)

    def _is_zero(self, factor: Factor, action: Index) -> bool:
        symbol, places = factor
        match self._vocabulary.meanings[symbol]:
            case Named(Call("prob" | "mu")):
                return places == (self._states[action], action)
            case Choice("abs") as choice if min(places, default=0) >= 0:
                return self._vanishes(choice.at(places)[0].value, action)
        return False
