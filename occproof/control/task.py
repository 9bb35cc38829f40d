"""Put some criteria of one policy on one process, and keep the policies for which they count."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import decided_sign
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, Infinite, Scalar
from occproof.backends.finite.analysis import Analysis
from occproof.control.criteria import (
    Criterion,
    Linear,
    OfTrial,
    Reaching,
    Run,
    Total,
)
from occproof.control.plays import Payoff
from occproof.control.process import Process
from occproof.control.unfolding import Memory, Unfolding, unfolded
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import Undecided
from occproof.model.mdp import END, ImportedEffects, Part, replaces


def _constant(piece: Piece, horizon: Scalar | None) -> int | None:
    """Return the horizon as a number, if need be by going through its values."""
    if horizon is None or isinstance(horizon, fmpq):
        return None if horizon is None else int(horizon)
    if not piece.try_prove(limits.RESIDUES - horizon, Sign.NONNEGATIVE):
        raise Undecided(
            f"an optimum needs a horizon that is constant, or at most {limits.RESIDUES}. Fix it "
            "with assume"
        )
    return next(
        n for n in range(limits.RESIDUES + 1) if piece.decide_or_split(horizon - n, Sign.ZERO)
    )


@dataclass
class Task:
    """Some criteria of one run, and the process on which all are payoffs."""

    analysis: Analysis
    criteria: Sequence[Criterion]
    start: Mapping[str, Scalar] | None = None
    """In place of the run's own."""

    @cached_property
    def run(self) -> Run:
        return next(
            (x.run for x in self.criteria if isinstance(x, Total | OfTrial)), self.criteria[0].run
        )

    @cached_property
    def discount(self) -> Scalar:
        """The discount, or 1 if no criterion reads it."""
        reads = any(isinstance(x, Total | OfTrial) for x in self.criteria)
        return self.analysis.within(self.run.mdp).discount() if reads else ONE

    @property
    def is_discounted(self) -> bool:
        """Whether the discount goes into the moves."""
        return self.discount != ONE and self.run.horizon is None

    @property
    def is_mixed(self) -> bool:
        """Whether the discount goes into the moves, but some criterion ignores it."""
        return self.is_discounted and not all(isinstance(x, Total) for x in self.criteria)

    @cached_property
    def unfolding(self) -> Unfolding:
        analysis, (_, origin, horizon) = self.analysis.within(self.run.mdp), self.run
        goals = {x.state for x in self.criteria if isinstance(x, Reaching)} - {END}
        places = (p for x in self.criteria if isinstance(x, OfTrial) for p in x.places)
        steps = _constant(analysis.piece, horizon)
        memory = Memory(steps, frozenset(goals), (*dict.fromkeys(places),))
        # With a discount or a horizon, one formula serves whichever chances vanish.
        is_fixed = not all(isinstance(x, Total) for x in self.criteria) or (
            self.discount == ONE and horizon is None
        )
        tables = analysis.tables(fixed_support=is_fixed)
        start = self.start or (tables.law(analysis.mdp.start) if origin is None else {origin: ONE})

        def made() -> Unfolding:
            if memory == Memory() and isinstance(analysis.mdp.effects, ImportedEffects):
                from occproof.control.numbered_unfolding import unfolded_on_arrays

                return unfolded_on_arrays(tables, start, self.discount)
            return unfolded(tables, memory, start, self.discount)

        key = "unfolded", memory, is_fixed, self.discount, tuple(start.items())
        return analysis.memoize(key, made)

    @cached_property
    def payoffs(self) -> dict[Criterion, tuple[Payoff, dict[int, Infinite | None]]]:
        return {criterion: self._payoff(criterion) for criterion in self.criteria}

    def is_ends(self, criterion: Criterion) -> bool:
        """Return whether this is the chance of ever ending, with no horizon."""
        return (
            isinstance(criterion, Reaching) and criterion.state == END and self.run.horizon is None
        )

    def _payoff(self, criterion: Criterion) -> tuple[Payoff, dict[int, Infinite | None]]:
        if self.is_ends(criterion) and not self.cyclic:
            trust.cite(Rule.END_COMPONENTS)
            return Payoff(ONE), {}
        return self.unfolding.payoff(criterion)

    def payoff(self, linear: Linear) -> Payoff:
        parts = ((x, self.payoffs[criterion][0]) for criterion, x in linear.weights.items())
        return Payoff.combined([(ONE, Payoff(linear.constant)), *parts])

    @cached_property
    def cyclic(self) -> frozenset[int]:
        """The choices that some policy plays for ever, with no discount in the way."""
        if self.is_discounted and not self.is_mixed:
            return frozenset()
        return self._resting.lasting

    @property
    def _resting(self) -> Process:
        process = self.unfolding.process
        return self.analysis.piece.memoize(("resting anywhere", process), process.resting_anywhere)

    def _infinities(self, criterion: Criterion) -> dict[int, int]:
        """Return the choices by which a criterion can be infinite, each with its sign."""
        payoff, barred = self.payoffs[criterion]
        if isinstance(criterion, Total) and not self.is_discounted:
            rewards = ((k, x) for k, x in payoff.per_visit.items() if k in self.cyclic)
            return {k: s for k, x in rewards if (s := decided_sign(self.analysis.piece, x))}
        return {k: x.value for k, x in barred.items() if x}

    def process(
        self, forms: Sequence[Linear], fixed: Mapping[str, str], compared: Container[int] = ()
    ) -> Process:
        """Return the process of the policies that make no form undefined or -oo.

        A criterion that is +oo is only better for each form, so the policy's finite visits may
        stand for it. The forms at the places `compared` are differences of two sides.
        """
        piece, unfolding = self.analysis.piece, self.unfolding
        infinities = {x: own for x in self.criteria if (own := self._infinities(x))}
        barred = {k for _, own in self.payoffs.values() for k, x in own.items() if x is None}
        costly, weighed = set[int](), set[Criterion]()
        for i, form in enumerate(forms):
            sides: dict[int, set[Criterion]] = {1: set(), -1: set()}
            for criterion in (x for x in form.weights if x in infinities):
                if weight := decided_sign(piece, form.weights[criterion]):
                    weighed.add(criterion)
                    for k, side in infinities[criterion].items():
                        sides[side * weight].add(criterion)
                        if side * weight < 0:
                            (barred if isinstance(criterion, OfTrial) else costly).add(k)
            if any(isinstance(x, OfTrial) for x in sides[1]):
                raise Undecided("the utility of some trajectory is infinite")
            if i in compared and all(sides.values()) and len(sides[1] | sides[-1]) > 1:
                raise Undecided("a constraint compares two terms that may both be infinite")
        if any(len({*own.values()}) > 1 for x, own in infinities.items() if x not in weighed):
            raise Undecided("a term that may be undefined has a weight of 0")
        whole = unfolding.process
        if self.is_discounted and not self.is_mixed:
            whole = self.discounted(whole)
        barred.update(
            k
            for k, action in enumerate(unfolding.actions if fixed else ())
            if fixed.get(unfolding.situation(k).state, action) != action
        )
        if not (barred or costly):
            return self._resting if self.cyclic else whole
        lasting = self.cyclic - costly
        return piece.memoize(
            ("without", whole, frozenset(barred), lasting),
            lambda: whole.restricted([k for k in whole.choices if k not in barred], lasting),
        )

    def discounted(self, process: Process) -> Process:
        key = "discounted", process, self.discount
        return self.analysis.piece.memoize(key, lambda: process.discounted(self.discount))


def require_one_run(task: Task, *, sees_rewards: bool) -> None:
    first, tables = task.run, task.analysis.tables()
    for mdp, origin, horizon in dict.fromkeys(criterion.run for criterion in task.criteria):
        parts = Part.START, Part.TRANSITIONS
        differs = mdp is not first.mdp and any(replaces(mdp, first.mdp, part) for part in parts)
        if differs or (origin, horizon) != first[1:]:
            raise Undecided("the policy is run from two starts, horizons or sets of transitions")
        if sees_rewards and mdp is not first.mdp and replaces(mdp, first.mdp, Part.REWARDS):
            raise Undecided(
                "a policy that remembers its rewards can tell two variants apart. Name one variant "
                "on every term, write a second reward as a sum over mu, or write 'in stationary'"
            )
    discounted = (x.run.mdp for x in task.criteria if isinstance(x, Total | OfTrial))
    if len({tables.scalar(mdp.discount) for mdp in discounted}) > 1:
        raise Undecided("the policy is run under two discounts")
