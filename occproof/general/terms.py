"""The terms of the claim language that can be put as sums. Any other lies outside the fragment."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.decide.rules import Rule
from occproof.general.functions import absolute
from occproof.general.statements import TRUE, Statement, all_of, for_all
from occproof.general.tables import MDP
from occproof.general.tensors import ACTION, STATE, Index, Sum, constant
from occproof.general.theory import Theory
from occproof.general.vocabulary import Outside
from occproof.model.mdp import FiniteMDP, GeneralMDP, Part
from occproof.model.policy import FromFormula, Markovianized, Mix, Policy, parts_of, within
from occproof.model.spaces import Model


class Run(NamedTuple):
    policy: Policy
    mdp: MDP


class Terms:
    """Each term is a method. It takes the MDP around it, then its policies, then its indices."""

    def __init__(self, theory: Theory, need: Callable[[Statement], None]) -> None:
        """`need` is told what must hold for a term to be defined."""
        self._theory, self._need = theory, need
        self._tables, self._domain = theory.tables, theory.tables.domain
        self._vocabulary = theory.tables.vocabulary

    def meaning(
        self,
        method: Callable[..., Any],
        mdp: MDP,
        located: Sequence[tuple[Policy, Model]],
        places: Sequence[Index],
    ) -> Sum | Statement:
        found: Sum | Statement = method(self, mdp, *self.runs(mdp, located), *places)
        return found

    def runs(self, mdp: MDP, located: Sequence[tuple[Policy, Model]]) -> list[Run]:
        """Return some policies in their MDPs, after requiring that both are defined."""
        runs = [Run(x, home) for x, home in located if isinstance(home, FiniteMDP | GeneralMDP)]
        for own in [run.mdp for run in runs] or [mdp]:
            self._require_rewards(own)
        for part in (x for run in runs for x in within(run.policy)):
            if isinstance(part, FromFormula):
                # This translates its formula, or else evaluates it, if nothing in it is free.
                self._theory.prob(part, *self._domain.pairs()[0])
                self._need(self._theory.formula_policies.needs.get(part, TRUE))
        return runs

    def _require_rewards(self, mdp: MDP) -> None:
        """A variant is undefined if the formula for one of its rewards is."""
        if mdp.variant:
            for s, a in self._domain.pairs():
                self._tables.reward(mdp, s, a)

    def require_rows(self, policy: Policy, mdp: MDP, *, from_start: bool) -> None:
        """A Markov policy needs all its rows, unless it runs from the start of its own MDP.

        There a lemma will show that its occupancy is the same whatever the missing rows are.
        """
        if not isinstance(policy, Markovianized):
            for part in parts_of(policy):
                self.require_rows(part, mdp, from_start=from_start and isinstance(policy, Mix))
            return
        self._theory.run.add(policy)
        home, dynamics = self._home(policy), (Part.START, Part.TRANSITIONS)
        if not from_start or self._tables.key(mdp, *dynamics) != self._tables.key(home, *dynamics):
            for s in self._domain.states():
                self._need(for_all(self._domain.variables(s), self._has_row(policy, s)))

    def _home(self, policy: Markovianized) -> MDP:
        """Return the MDP of a Markov policy, after requiring that its occupancy is defined."""
        home = policy.finite_home or self._tables.first
        self._require_rewards(home)
        self.require_rows(policy.of, home, from_start=True)
        return home

    def _has_row(self, policy: Markovianized, s: Index) -> Statement:
        visits = self._theory.visits(policy.of, self._home(policy), s)
        return self._vocabulary.compared(visits, Sign.POSITIVE)

    def _equal_at_pairs(self, gap: Callable[[Index, Index], Sum]) -> Statement:
        return all_of(
            *(
                for_all(
                    self._domain.variables(s, a), self._vocabulary.compared(gap(s, a), Sign.ZERO)
                )
                for s, a in self._domain.pairs()
            )
        )

    # Numbers

    def mu(self, _: MDP, run: Run, *place: Index) -> Sum:
        self.require_rows(*run, from_start=True)
        if not place:
            return self._domain.over_states(lambda s: self._theory.visits(*run, s))
        return (self._theory.visits if len(place) == 1 else self._theory.occupancy)(*run, *place)

    def d(self, mdp: MDP, run: Run, *place: Index) -> Sum:
        return (constant(1) - self._theory.discount(run.mdp)) * self.mu(mdp, run, *place)

    def prob(self, _: MDP, run: Run, s: Index, a: Index) -> Sum:
        if isinstance(run.policy, Markovianized):
            self._need(self._has_row(run.policy, s))
        return self._theory.prob(run.policy, s, a)

    def value(self, _: MDP, run: Run) -> Sum:
        self.require_rows(*run, from_start=True)
        return self._theory.total_value(*run)

    def state_value(self, _: MDP, run: Run, s: Index) -> Sum:
        self.require_rows(*run, from_start=False)
        return self._theory.value(*run, s)

    def action_value(self, _: MDP, run: Run, s: Index, a: Index) -> Sum:
        self.require_rows(*run, from_start=False)
        return self._theory.action_value(*run, s, a)

    def surrogate(self, mdp: MDP, new: Run, old: Run) -> Sum:
        def term(s: Index, a: Index) -> Sum:
            advantage = self.action_value(mdp, old, s, a) - self.state_value(mdp, old, s)
            return self.mu(mdp, old, s) * self._theory.prob(new.policy, s, a) * advantage

        self.require_rows(*new, from_start=False)
        return self._domain.over_pairs(term)

    def tv_mu(self, mdp: MDP, first: Run, second: Run) -> Sum:
        if self._vocabulary.varied:
            raise Outside("a distance need not be differentiable")

        def gap(s: Index, a: Index) -> Sum:
            return absolute(
                self._vocabulary, self.mu(mdp, first, s, a) - self.mu(mdp, second, s, a)
            )

        return self._domain.over_pairs(gap) * constant(fmpq(1, 2))

    def reward(self, mdp: MDP, s: Index, a: Index) -> Sum:
        return self._tables.reward(mdp, s, a)

    def trans(self, mdp: MDP, s: Index, a: Index, *t: Index) -> Sum:
        return self._tables.moves(mdp, s, a, *t) if t else self._tables.ending(mdp, s, a)

    def start(self, mdp: MDP, s: Index) -> Sum:
        return self._tables.start(mdp, s)

    def best_value(self, mdp: MDP, *s: Index) -> Sum:
        optimal = self._theory.optimal(mdp)
        return self._theory.value(optimal, mdp, *s) if s else self._theory.total_value(optimal, mdp)

    # Statements

    def equivalent(self, mdp: MDP, first: Run, second: Run) -> Statement:
        return self._equal_at_pairs(lambda *x: self.mu(mdp, first, *x) - self.mu(mdp, second, *x))

    def realizable(self, mdp: MDP, run: Run) -> Statement:
        """With a discount, this is true just as the Markov policy has the same occupancy."""
        return self.equivalent(mdp, run, Run(Markovianized(*run), run.mdp))

    def finite(self, mdp: MDP, *run: Run) -> Statement:
        """With a discount, every occupancy is finite."""
        self._theory.discount(run[0].mdp if run else mdp)
        self._tables.cited.add(Rule.OCCUPANCY_TAIL)
        for own in run:
            self.mu(mdp, own)
        return TRUE

    def conserves(self, mdp: MDP, run: Run) -> Statement:
        def holds(t: Index) -> Statement:
            inflow = self._theory.inflow(run.mdp, lambda *x: self.mu(mdp, run, *x), t)
            gap = self.mu(mdp, run, t) - self._tables.start(run.mdp, t) - inflow
            return for_all(self._domain.variables(t), self._vocabulary.compared(gap, Sign.ZERO))

        return all_of(*map(holds, self._domain.states()))

    def optimal(self, mdp: MDP, run: Run) -> Statement:
        return self._vocabulary.compared(self.value(mdp, run) - self.best_value(run.mdp), Sign.ZERO)


class Entry(NamedTuple):
    policies: int
    """How many of its first arguments are policies."""
    sorts: tuple[int, ...]
    """Those of the others, as far as they are given."""
    method: Callable[..., Any]


_PAIR = STATE, ACTION
STATEMENTS = {
    "equivalent": Entry(2, (), Terms.equivalent),
    "realizable": Entry(1, (), Terms.realizable),
    "finite": Entry(1, (), Terms.finite),
    "sigma_finite": Entry(1, (), Terms.finite),
    "always_finite": Entry(0, (), Terms.finite),
    "conserves": Entry(1, (), Terms.conserves),
    "optimal": Entry(1, (), Terms.optimal),
}
MEANINGS = STATEMENTS | {
    "mu": Entry(1, _PAIR, Terms.mu),
    "d": Entry(1, _PAIR, Terms.d),
    "prob": Entry(1, _PAIR, Terms.prob),
    "value": Entry(1, (), Terms.value),
    "V": Entry(1, _PAIR, Terms.state_value),
    "Q": Entry(1, _PAIR, Terms.action_value),
    "surrogate": Entry(2, (), Terms.surrogate),
    "tv_mu": Entry(2, (), Terms.tv_mu),
    "reward": Entry(0, _PAIR, Terms.reward),
    "trans": Entry(0, (*_PAIR, STATE), Terms.trans),
    "start": Entry(0, _PAIR, Terms.start),
    "best_value": Entry(0, _PAIR, Terms.best_value),
}
