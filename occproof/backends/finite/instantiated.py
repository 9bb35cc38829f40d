"""The numbers of a finite MDP and of its rules, on one piece of the parameter region."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Scalar, total
from occproof.decide.piece import Piece
from occproof.formulas.evaluate import Evaluator
from occproof.model.mdp import END, Distribution, FiniteMDP, Pair, Reward
from occproof.model.policy import Improved, Markovianized
from occproof.syntax.tree import Expr

Weights = Mapping[str, Scalar]

_FEW_REWARDS = 8
"""The mean of more is kept. A pair of a log may have thousands."""


@dataclass(frozen=True)
class InstantiatedMDP:
    """With `fixed_support`, each probability that is kept is positive all over the piece, which
    is split to make it so. Otherwise a probability may be 0 at some of its points.
    """

    values: Evaluator
    mdp: FiniteMDP
    fixed_support: bool
    learnt_row: Callable[[Markovianized | Improved, str], Weights]
    """The rows that have to be solved for."""

    @property
    def piece(self) -> Piece:
        return self.values.piece

    def on(self, piece: Piece) -> InstantiatedMDP:
        """Return the same MDP on a part of this piece, such as one of its points."""
        return replace(self, values=self.values.for_model(piece))

    def discount(self) -> Scalar:
        """Return the discount, which is either below 1 all over the piece, or 1 itself."""
        discount = self.scalar(self.mdp.discount)
        return discount if self.piece.decide_or_split(1 - discount, Sign.POSITIVE) else ONE

    def horizon(self) -> Scalar | None:
        """Return H if only the times t < H count. It is an integer from 0."""
        return None if self.mdp.horizon is None else self.scalar(self.mdp.horizon)

    def for_discount(self, discount: Scalar) -> InstantiatedMDP:
        """Return the MDP with its support fixed just if the discount is 1.

        Below 1, I - γP is nonsingular whichever probabilities vanish, so one formula serves.
        """
        return replace(self, fixed_support=discount == ONE)

    def scalar(self, expr: Expr) -> Scalar:
        """Return the value of one of the model's expressions on the piece."""
        if isinstance(expr, fmpq):
            return expr
        return self.piece.memoize(("value", expr), lambda: self.values.finite(expr))

    def weight(self, expr: Expr) -> Scalar:
        """Return the value of a probability. With a fixed support it is 0 itself, or positive."""
        x = self.scalar(expr)
        return ZERO if self.fixed_support and self.piece.decide_or_split(x, Sign.ZERO) else x

    def law(self, law: Distribution) -> Weights:
        """Return the values of a distribution, without the entries that are known to be 0."""
        for expr in law.values():
            if type(expr) is not fmpq or not expr:
                return {key: x for key, expr in law.items() if (x := self.weight(expr))}
        return law  # type: ignore[return-value]

    def start(self) -> dict[str, Scalar]:
        """Return the law of the first state, without the chance of starting at the end."""
        return {state: x for state, x in self.law(self.mdp.start).items() if state != END}

    def moves(self, state: str, action: str) -> Weights:
        """Return P(· | state, action), including the chance of `END`."""
        return self.law(self.mdp.effects[state][action].moves)

    def may_end(self, pair: Pair) -> bool:
        """Return whether a pair can end the episode. This needs a fixed support."""
        moves = self.mdp.effects[pair[0]][pair[1]].moves
        return END in moves and bool(self.weight(moves[END]))

    def outcomes(self, state: str, action: str) -> Iterator[tuple[str, Scalar, Scalar]]:
        """Yield the next state, the reward and the probability of each outcome."""
        rewards = self.mdp.effects[state][action].rewards
        for value, prob, tied in rewards or [(ZERO, ONE, None)]:
            if chance := self.weight(prob):
                targets = self.moves(state, action) if tied is None else {tied: ONE}
                for target, x in targets.items():
                    yield target, self.scalar(value), chance * x

    def reward(self, state: str, action: str) -> Scalar:
        """Return the mean reward."""
        rewards = self.mdp.effects[state][action].rewards
        if len(rewards) <= _FEW_REWARDS:
            return self.mean(rewards)
        key = "mean reward", self.mdp, state, action
        return self.piece.memoize(key, lambda: self.mean(rewards))

    def mean(self, rewards: Iterable[Reward]) -> Scalar:
        return total(self.scalar(reward.value) * self.scalar(reward.prob) for reward in rewards)
