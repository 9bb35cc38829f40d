"""Policy iteration for SPIBB, whose result is a policy, so ties must break the same way everywhere.

Its answer counts only once the Bellman inequalities are checked.

If v ≥ r + γ P v for every action, the first T rewards of any policy add up to at most
v(start) - γ^T E[v(s_T)]. With a discount, that last term vanishes. With none, a policy either
plays a pair with slack infinitely often, and has the value -∞, or stays in the end among pairs with
no slack, and there v must not be negative.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, Scalar, total
from occproof.backends.finite.bellman import all_values
from occproof.backends.finite.instantiated import InstantiatedMDP
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided
from occproof.linear.graph import components
from occproof.linear.vector import Quotient
from occproof.model.mdp import END, Distribution
from occproof.model.policy import Stationary

Choices = Mapping[str, Sequence[Distribution]]
"""For each state, the laws of the action among which a policy may choose."""
Chosen = dict[str, int]


class PolicyIteration:
    """Improves a policy among `choices` until no choice has a positive advantage."""

    def __init__(self, tables: InstantiatedMDP, choices: Choices) -> None:
        self._choices, self._piece = choices, tables.piece
        self._discount = tables.discount()
        self._tables = tables.for_discount(self._discount)

    def _targets(self, state: str, k: int) -> set[str]:
        """Return the states, or `END`, to which choice k may lead."""
        actions = self._tables.law(self._choices[state][k])
        return {target for action in actions for target in self._tables.moves(state, action)}

    def _is_free(self, state: str, k: int) -> bool:
        """Return whether every action of choice k has the mean reward 0."""
        actions = self._tables.law(self._choices[state][k])
        return all(
            self._piece.decide_or_split(self._tables.reward(state, a), Sign.ZERO) for a in actions
        )

    def _first(self) -> Chosen:
        """Return a policy that ends wherever one can."""
        chosen: Chosen = {}
        if self._discount == ONE:
            sources: dict[str, list[tuple[str, int]]] = {}
            for state, k in ((s, k) for s, own in self._choices.items() for k in range(len(own))):
                for target in self._targets(state, k):
                    sources.setdefault(target, []).append((state, k))
            free = {
                s: [k for k in range(len(own)) if self._is_free(s, k)]
                for s, own in self._choices.items()
            }
            chosen = {state: own[0] for state, own in self.maximal_end_components(free).items()}
            for target in (queue := [END, *chosen]):
                for state, k in sources.get(target, ()):
                    if state not in chosen:
                        chosen[state] = k
                        queue.append(state)
        return {state: chosen.get(state, 0) for state in self._choices}

    def maximal_end_components(self, options: Mapping[str, list[int]]) -> dict[str, list[int]]:
        """Return those of some choices that lie in their end components."""
        while True:
            states = [state for state, own in options.items() if own]
            number = {state: i for i, state in enumerate(states)}
            graph = [
                {number[t] for k in options[s] for t in self._targets(s, k) if t in number}
                for s in states
            ]
            blocks = [{states[i] for i in block} for block in components(graph)]
            kept = {
                s: [k for k in options[s] if self._targets(s, k) <= block]
                for block in blocks
                for s in block
            }
            trust.cite(Rule.SCIPY)
            if kept == {state: options[state] for state in states} and all(kept.values()):
                return kept
            options = kept

    def _advantages(self, values: Quotient[str], state: str) -> list[Scalar]:
        """Return what each choice for one step would add, times the values' denominator."""
        tables, above = self._tables, values.numerators

        def action_value(action: str) -> Scalar:
            moves = tables.moves(state, action).items() if self._discount else ()
            later = total(x * above[target] for target, x in moves if target != END)
            return tables.reward(state, action) * values.denominator + self._discount * later

        return [
            total(x * action_value(a) for a, x in tables.law(law).items()) - above[state]
            for law in self._choices[state]
        ]

    def _certified(
        self, chosen: Chosen, values: Quotient[str], advantages: Mapping[str, list[Scalar]]
    ) -> Chosen:
        """Check the end components that have no slack, and break ties."""
        piece = self._piece
        in_end_components: dict[str, list[int]] = {}
        tight = {
            s: [k for k, x in enumerate(own) if piece.decide_or_split(x, Sign.ZERO)]
            for s, own in advantages.items()
        }
        if self._discount == ONE:
            in_end_components = self.maximal_end_components(tight)
            if not all(
                piece.decide_or_split(values[s], Sign.NONNEGATIVE) for s in in_end_components
            ):
                raise Undecided("with no discount, a policy that never ends may do better")
        # In such a component, the first choice without slack might put off the reward for ever.
        return chosen | {s: own[0] for s, own in tight.items() if s not in in_end_components}

    def solved(self) -> Chosen:
        """Return the optimum, splitting the piece until one policy is best all over it."""
        piece, chosen = self._piece, self._first()
        for _ in range(limits.IMPROVEMENTS):
            policy = Stationary({state: self._choices[state][k] for state, k in chosen.items()})
            found = all_values(self._tables, policy, list(chosen))
            if found.infinite:
                raise Undecided("with no discount, some policy is rewarded or charged for ever")
            values = found.finite
            side = 1 if piece.decide_or_split(values.denominator, Sign.POSITIVE) else -1
            advantages = {
                state: [side * x for x in self._advantages(values, state)] for state in chosen
            }
            better: Chosen = {}
            for state, own in advantages.items():
                best = chosen[state]
                for k, x in enumerate(own):
                    if k != best and not piece.decide_or_split(x - own[best], Sign.NONPOSITIVE):
                        best = k
                if best != chosen[state]:
                    better[state] = best
            if not better:
                trust.cite(Rule.BELLMAN_BOUND)
                return self._certified(chosen, values, advantages)
            chosen = chosen | better
        raise TooLarge(f"policy iteration takes more than {limits.IMPROVEMENTS} rounds")


def best_among(tables: InstantiatedMDP, choices: Choices) -> Chosen:
    """Return the same best choices as each point of the piece would get alone, ties included.

    `choices` holds every state that they can lead to.
    """
    return PolicyIteration(tables, choices).solved()
