"""Occupancies and Markov policies of a finite MDP, on one piece of the parameter region."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeVar

from flint import fmpq

from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, is_opaque, total, variable
from occproof.backends.finite.controller import compiled
from occproof.backends.finite.flow import Flow, Reach
from occproof.backends.finite.formula_rows import weights_of
from occproof.backends.finite.instantiated import InstantiatedMDP, Weights
from occproof.backends.finite.measure import Measure
from occproof.backends.finite.policy_iteration import best_among
from occproof.backends.finite.stages import Rounds, Stage
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import Undecided, Undefined
from occproof.formulas import extended
from occproof.formulas.evaluate import Evaluator
from occproof.gc_pause import no_collection
from occproof.linear.graph import closed_classes
from occproof.model.mdp import END, NO_ONE_VALUE, FiniteMDP, GeneralMDP, Pair
from occproof.model.policy import FromFormula, Improved, Markovianized, Policy, parts_of
from occproof.syntax.tree import added

T = TypeVar("T")

_MOST_COMPLETIONS = 256
_EVERY_STATE, _UNKNOWN = "*", "#row"


class MissingRow(Undecided):
    """A Markov policy was asked to act in a state where it has no row."""

    def __init__(self, policy: Markovianized, state: str) -> None:
        super().__init__(f"a Markov policy has no row at {state!r}, where another policy uses it")
        self.policy, self.state = policy, state


@dataclass(frozen=True)
class Analysis:
    values: Evaluator
    mdp: FiniteMDP
    completion: tuple[tuple[Markovianized, str, str | None], ...] = ()
    """Trial rows for states that have none: one action, or None for all alike.

    One for `_EVERY_STATE` makes the entries of all those rows unknowns.
    """

    @property
    def piece(self) -> Piece:
        return self.values.piece

    def on(self, piece: Piece) -> Self:
        return replace(self, values=self.values.for_model(piece))

    def within(self, mdp: FiniteMDP | GeneralMDP | None) -> Self:
        """Return the analysis of another MDP on this piece. None stands for this MDP."""
        if isinstance(mdp, GeneralMDP):
            raise Undecided(NO_ONE_VALUE)
        return self if mdp is None or mdp is self.mdp else replace(self, mdp=mdp, completion=())

    def tables(self, *, fixed_support: bool = False) -> InstantiatedMDP:
        return InstantiatedMDP(self.values, self.mdp, fixed_support, self._learnt_row)

    def memoize(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, kept for this MDP and these trial rows."""
        return self.piece.memoize((key, self.mdp, self.completion), compute)

    def discount(self) -> Scalar:
        """Return the discount, which is either below 1 all over the piece, or 1 itself."""
        return self.tables().discount()

    def horizon(self) -> Scalar | None:
        """Return H if only the times t < H count."""
        return self.tables().horizon()

    def after_a_step(self) -> Self:
        """Return the analysis of the rest of an episode. Any horizon must be at least 1."""
        if (horizon := self.mdp.horizon) is None:
            return self
        shorter = partial(replace, self.mdp, horizon=added([horizon, -ONE]))
        return self.within(self.piece.memoize(("after a step", self.mdp), shorter))

    def flow(self, discount: Scalar, policy: Policy | None = None) -> Flow:
        """Return a flow that can run `policy` under this discount."""
        return Flow(self.tables().for_discount(discount), discount)

    def reach(self, discount: Scalar) -> Flow:
        """Return a flow that finds only which pairs are played."""
        return Reach(self.tables(fixed_support=True), discount)

    def require_defined(self, policy: Policy) -> None:
        """A policy made from an undefined one is undefined, even where that one has no weight."""
        if isinstance(policy, Markovianized):
            self.within(policy.finite_home)._source_of(policy)
        elif isinstance(policy, FromFormula):
            weights_of(self.values, policy)
        else:
            for part in parts_of(policy):
                self.require_defined(part)

    def require_valid(self, policy: Policy) -> None:
        """Raise unless the policy is defined and its rules are known. Rows may be missing."""
        self.require_defined(policy)
        compiled(self.tables(), policy)

    def _solved(self, policy: Policy, discount: Scalar) -> tuple[Measure, list[Stage | Rounds]]:
        def solved() -> tuple[Measure, list[Stage | Rounds]]:
            self.require_defined(policy)
            flow = self.flow(discount, policy)
            with no_collection():
                return flow.episode(policy, flow.tables.start()), flow.stages

        return self.memoize(("visits", policy, discount), solved)

    def visits(self, policy: Policy, discount: Scalar) -> Measure:
        """Solve for the occupancy under any discount."""
        return self._solved(policy, discount)[0]

    def stages(self, policy: Policy, discount: Scalar | None = None) -> list[Stage | Rounds]:
        """Return the chains and rounds that were run to find the occupancy."""
        return self._solved(policy, self.discount() if discount is None else discount)[1]

    def measure(self, policy: Policy) -> Measure:
        """Return the occupancy under the MDP's own discount."""
        if isinstance(policy, Markovianized) and self._keeps_occupancy(policy):
            return self._source_of(policy)
        return self.visits(policy, self.discount())

    def _keeps_occupancy(self, policy: Markovianized) -> bool:
        """Return whether μ^π̃ = μ^π is to be expected: in π̃'s own MDP, with no horizon."""
        return self.mdp.horizon is None and self.within(policy.finite_home) is self

    def _source_of(self, policy: Markovianized) -> Measure:
        """Return the μ^π from which π̃ has its rows. This must be π̃'s own MDP."""
        if self.mdp.horizon is not None:
            return self.measure(policy.of)
        return self.memoize(("markov", policy), lambda: self._of_markov(policy))

    def _of_markov(self, policy: Markovianized) -> Measure:
        """Return μ^π after checking that it is the one solution of the flow equation of π̃.

        With μ(s, a) = μ(s) π̃(a | s), which holds for any row where μ(s) = 0, that equation is
        the one that `flow_violation` tests.
        """
        measure = self.measure(policy.of)
        if measure.infinite:
            state = min(measure.infinite_states)
            raise Undefined(f"the occupancy of {state!r} is infinite, so there is no Markov policy")
        trust.cite(Rule.UNIQUE_FLOW)
        if self.flow_violation(measure) is not None or self._can_be_trapped(measure):
            raise Undecided("an occupancy failed its check under the Markov policy")
        return measure

    @no_collection()
    def flow_violation(self, measure: Measure) -> tuple[str, Value] | None:
        """Return a state, and its inflow, where μ(s) = start(s) + γ Σ μ(r, a) P(s | r, a) fails."""
        tables, discount = self.tables(fixed_support=bool(measure.infinite)), self.discount()
        below = measure.finite.denominator
        arriving, effects = measure.pushed(tables.moves), self.mdp.effects
        flooded = {target for pair in measure.infinite for target in tables.moves(*pair)}
        start, own = tables.start(), measure.of_states.numerators
        infinite, discounted = measure.infinite_states, discount != ONE
        for state in effects:
            inflow = arriving.get(state, ZERO)
            inflow = discount * inflow if discounted else inflow
            inflow = inflow + start[state] * below if state in start else inflow
            if state in flooded or state in infinite:
                if (state in flooded) != (state in infinite):
                    return state, Infinite.PLUS if state in flooded else inflow / below
            elif inflow != (x := own.get(state, ZERO)) and not self.piece.decide_or_split(
                inflow - x, Sign.ZERO
            ):
                return state, inflow / below
        return None

    def _can_be_trapped(self, measure: Measure) -> bool:
        """Return whether γ = 1 and π̃ reaches a state from which the episode cannot end."""
        if self.discount() != ONE:
            return False
        tables = self.tables(fixed_support=True)
        number = {state: i for i, state in enumerate([END, *measure.of_states.numerators])}
        graph: list[set[int]] = [set() for _ in number]
        for state, action in measure.pairs:
            graph[number[state]].update(number[target] for target in tables.moves(state, action))
        return bool(closed_classes(graph, exits={0}))

    def reached(self, policy: Policy, discount: Scalar = ONE) -> frozenset[Pair]:
        """Return the pairs that can be played: at any time, or for a discount of 0, at first."""

        def found() -> frozenset[Pair]:
            reach = self.reach(discount)
            return frozenset(reach.episode(policy, reach.tables.start()).pairs)

        return self.memoize(("reached", policy, discount), found)

    def support(self, policy: Policy) -> frozenset[Pair]:
        """Return the pairs whose occupancy is positive all over the piece. The others' is 0."""
        measure, discount = self.measure(policy), self.discount()
        if isinstance(policy, Markovianized) and self._keeps_occupancy(policy):
            return self.support(policy.of)
        is_numeric = all(isinstance(x, fmpq) for x in measure.finite.numerators.values())
        if not is_numeric:
            trust.cite(Rule.OCCUPANCY_SIGN)
        if discount == ONE or is_numeric:
            return self.memoize(("support", policy), lambda: frozenset(measure.pairs))
        return self.reached(
            policy, ZERO if self.piece.decide_or_split(discount, Sign.ZERO) else ONE
        )

    def mu(self, policy: Policy, state: str | None = None, action: str | None = None) -> Value:
        """Return an occupancy. If its formula is opaque, tell the piece what the graph shows."""
        value = self.value_for_all_completions(
            policy, lambda on: on.measure(policy).at(state, action)
        )
        if not isinstance(value, Infinite) and is_opaque(value):
            self.piece.cite(
                Rule.OCCUPANCY_SIGN,
                value,
                Sign.POSITIVE if self.discount() == ONE else Sign.NONNEGATIVE,
            )
        return value

    def markov_row(self, policy: Markovianized, state: str) -> Weights | None:
        """Return π̃(· | state), whose entries are positive, or None where μ(state) = 0."""
        if (home := self.within(policy.finite_home)) is not self:
            return home.markov_row(policy, state)
        measure, support = self._source_of(policy), self.support(policy.of)
        above = measure.finite.numerators
        actions = [action for action in self.mdp.effects[state] if (state, action) in support]
        row = {
            action: above[state, action] / measure.of_states.numerators[state] for action in actions
        }
        for x in row.values():
            self.piece.cite(Rule.OCCUPANCY_SIGN, x, Sign.POSITIVE)
        return (row if len(row) > 1 else dict.fromkeys(row, ONE)) or None

    def _learnt_row(self, policy: Markovianized | Improved, state: str) -> Weights:
        """Return a row that has to be solved for. Where π̃ has none, it is the trial row."""
        if isinstance(policy, Improved):
            learnt = self.within(policy.model)
            chosen_rows = learnt.memoize(
                policy, lambda: best_among(learnt.tables(), policy.choices)
            )
            return self.tables(fixed_support=True).law(policy.choices[state][chosen_rows[state]])
        actions = list(self.mdp.effects[state])
        if row := replace(self, completion=()).markov_row(policy, state):
            return row
        if (policy, _EVERY_STATE, None) in self.completion:
            unknown = [variable(Parameter(f"{_UNKNOWN}{state!r}{a!r}")) for a in actions[1:]]
            return dict(zip(actions, [1 - total(unknown), *unknown], strict=True))
        tried = [action for *place, action in self.completion if place == [policy, state]]
        if not tried and len(actions) > 1:
            raise MissingRow(policy, state)
        chosen = [action for action in tried if action is not None] or actions
        return dict.fromkeys(chosen, fmpq(1, len(chosen)))

    def value_for_all_completions(
        self, policy: Policy, compute: Callable[[Analysis], Value]
    ) -> Value:
        """Return an occupancy, a value or a chance, which must not depend on a missing row."""
        trials: list[Analysis] = []

        def noted(trial: Analysis) -> Value:
            trials.append(trial)
            return compute(trial)

        found = self.for_all_completions(
            [policy], noted, lambda x, y: extended.related(self.piece, x, Sign.ZERO, y)
        )
        if len(trials) > 1 and self.mdp.horizon is not None:
            # Under a horizon the extremes need not be at single actions, so the rows are left as
            # unknowns, which must cancel.
            assert isinstance(policy, Markovianized)
            general = compute(replace(self, completion=((policy, _EVERY_STATE, None),)))
            assert not isinstance(general, Infinite)
            if any(p.name.startswith(_UNKNOWN) for p in parameters_in(general)):
                raise Undecided("it may depend on a row that the Markov policy lacks")
        return found

    def for_all_completions(
        self,
        policies: list[Policy],
        compute: Callable[[Analysis], T],
        same: Callable[[T, T], bool],
    ) -> T:
        """Return `compute`, which is undefined if it depends on a row that `policies` lack.

        Each single action and the uniform row are tried. That is enough for what is monotone in a
        row's support, and with no horizon for a value or a chance, whose extremes are at those.
        """
        results: list[T] = []
        pending, missing = [self], ""
        while pending:
            analysis = pending.pop()
            try:
                results.append(compute(analysis))
            except MissingRow as gap:
                if gap.policy not in policies or len(results) > _MOST_COMPLETIONS:
                    raise
                trust.cite(Rule.MISSING_ROWS)
                missing = gap.state
                pending += [
                    replace(
                        analysis, completion=(*analysis.completion, (gap.policy, gap.state, action))
                    )
                    for action in [*self.mdp.effects[gap.state], None]
                ]
            else:
                if not same(results[0], results[-1]):
                    raise Undefined(f"it depends on a row for {missing!r}, whose occupancy is 0")
        return results[0]
