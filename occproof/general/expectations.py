"""Expectations over trajectories: the return, and the utility of some trials.

Each is a symbol of its own, with only the relations that its definition gives. That the expected
return is Σ μ(s, a) r(s, a), or that a linear utility ignores the number of trials, must be proved.
"""

from collections.abc import Callable, Hashable, Sequence

from flint import fmpq

from occproof.decide.rules import Rule
from occproof.general.meanings import PLACES, Named
from occproof.general.proofs import Reason, Relation
from occproof.general.tables import MDP
from occproof.general.tensors import ACTION, STATE, TIME, Index, Sum, Symbol, constant, fresh
from occproof.general.theory import Theory
from occproof.general.vocabulary import Outside
from occproof.model.policy import Policy, is_stationary, name_of
from occproof.syntax.binders import binder_of
from occproof.syntax.tree import Call, Expr, call, is_call, walk

COORDINATE = "d[]"
"""The head of `d[s]` and `d[s, a]`, which are the variables of a utility."""

Point = Callable[[Index, Index], Sum]
"""A number for each state and action."""


def _is_constant(expr: Expr) -> bool:
    return not any(is_call(x, COORDINATE) for x in walk(expr))


def is_affine(expr: Expr) -> bool:
    """Return whether a utility is, by its form, a constant plus multiples of its variables."""
    match expr:
        case Call("+" | "neg", parts):
            return all(map(is_affine, parts))
        case Call("*", factors):
            varying = [x for x in factors if not _is_constant(x)]
            return len(varying) <= 1 and all(map(is_affine, varying))
        case Call("if", (chosen, test, other)):
            return _is_constant(test) and is_affine(chosen) and is_affine(other)
        case Call("sum") if binder := binder_of(expr):
            tests = (test for clause in binder.clauses for test in clause.tests)
            return all(map(_is_constant, tests)) and is_affine(binder.body)
    return is_call(expr, COORDINATE) or _is_constant(expr)


class Expectations:
    def __init__(self, theory: Theory) -> None:
        self._theory, self._tables = theory, theory.tables
        self._vocabulary, self._domain = theory.tables.vocabulary, theory.tables.domain

    def _defined(
        self, key: Hashable, sorts: Sequence[int], meaning: Named, value: Callable[..., Sum],
        reason: Reason,
    ) -> Symbol:  # fmt: skip
        """Return a symbol, of which it is known that it equals `value` at all its indices."""
        if self._vocabulary.varied or self._domain.labels:
            raise Outside("an expectation has relations only on a general MDP, and no derivative")

        def define(symbol: Symbol) -> None:
            at = tuple(map(fresh, sorts))
            self._vocabulary.identity(symbol, Relation(at, symbol(*at) - value(*at), reason))

        return self._vocabulary.symbol((self, key), sorts, meaning, define)

    def expected_return(self, policy: Policy, mdp: MDP) -> Sum:
        """Return E[Σ γⁿ R_n]."""
        name, n = name_of(policy, mdp), fresh(TIME)

        def mean_reward(n: Index) -> Sum:
            return self._domain.over_pairs(
                lambda s, a: (
                    self._theory.at_time(policy, mdp, n, s, a) * self._tables.reward(mdp, s, a)
                )
            )

        words = (" is the expectation of the discounted reward at time ", PLACES[0])
        earned = self._defined(
            ("reward", policy, mdp),
            [TIME],
            Named(call("reward at time", name, PLACES[0]), words),
            mean_reward,
            Reason(("the law of total expectation",), (Rule.MEAN_REWARD,)),
        )
        return self._defined(
            ("return", policy, mdp),
            [],
            Named(call("moment", name, fmpq(1))),
            lambda: earned(n).summed(n),
            Reason(("the definition of the return",), (Rule.SUM_OVER_TIME,)),
        )()

    def occupancy(self, policy: Policy, mdp: MDP, *, is_average: bool) -> Point:
        """Return the normalised discounted occupancy, or the long-run average one."""
        if not is_average:
            share = constant(1) - self._theory.discount(mdp)
            return lambda s, a: share * self._theory.occupancy(policy, mdp, s, a)
        if not is_stationary(policy) or mdp.horizon is not None:
            raise Outside("a long-run average needs a stationary policy, and no horizon")
        self._theory.prob(policy, *self._domain.pairs()[0])  # It refuses what is unsupported.
        meaning = Named(call("avg", name_of(policy, mdp), *PLACES[:2]))
        key = self, "avg", policy, mdp
        return self._vocabulary.symbol(key, [STATE, ACTION], meaning, lambda _: None)

    def mean_estimate(self, policy: Policy, mdp: MDP, count: Expr, *, is_average: bool) -> Point:
        """Return the expectation of the empirical occupancy of `count` trials."""

        def of_one_trial(s: Index, a: Index) -> Sum:
            if is_average:
                return self.occupancy(policy, mdp, is_average=True)(s, a)
            share, n = constant(1) - self._theory.discount(mdp), fresh(TIME)
            return share * self._theory.at_time(policy, mdp, n, s, a).summed(n)

        head = "mean average estimate" if is_average else "mean estimate"
        words = (" is the expectation of the trials' empirical occupancy at that pair",)
        return self._defined(
            (head, policy, mdp, count),
            [STATE, ACTION],
            Named(call(head, name_of(policy, mdp), count, *PLACES[:2]), words),
            of_one_trial,
            Reason(("the definition of the empirical occupancy",), (Rule.EMPIRICAL_MEAN,)),
        )

    def objective(self, term: Expr, value: Sum, *, is_finite: bool) -> Sum:
        """Return a term such as f_K. `value` is f at the mean estimate, or at the occupancy."""
        reason = Reason(("the linearity of expectation",), (Rule.LINEAR_EXPECTATION,))
        if not is_finite:
            reason = Reason(("the definition of ", term))
        return self._defined((term, value), [], Named(term), lambda: value, reason)()
