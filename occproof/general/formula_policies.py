"""The relations of a policy that is greedy for a formula, or proportional to one.

A formula always has maximisers, so a greedy policy's relation holds outright. That of weights
would itself imply that they share a sign. So it is stated only once they are proved valid, and
until then the policy is any stationary one.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from occproof.algebra.interval import Sign, Signs
from occproof.decide.rules import Rule
from occproof.general.derivatives import Derivatives
from occproof.general.facts import KnownSign
from occproof.general.functions import applied
from occproof.general.hypotheses import assume
from occproof.general.proofs import Reason, Relation
from occproof.general.statements import Statement, all_of, for_all
from occproof.general.tables import Tables
from occproof.general.tensors import Index, Sum, Symbol, constant, normal
from occproof.model.policy import FromFormula, name_of
from occproof.syntax.binders import binder_of
from occproof.syntax.tree import Expr, call

Score = Callable[[FromFormula, Expr, dict[str, Index]], tuple[Sum, Statement]]
"""Returns a policy's formula, in which some names stand for indices, and what makes it defined."""
_AtPairs = Callable[[Index, Index], Sum]


class Pending(NamedTuple):
    """`relation` holds if `condition` does."""

    condition: Statement
    relation: Statement
    reason: Reason


class FormulaPolicies:
    def __init__(self, tables: Tables, derivatives: Derivatives, score: Score) -> None:
        self._vocabulary, self._domain = tables.vocabulary, tables.domain
        self._derivatives, self._score = derivatives, score
        self.needs: dict[FromFormula, Statement] = {}
        """What makes each policy defined."""
        self.pending: list[list[Pending]] = []
        """For each policy of weights, after those that it uses: its relation if they sum to 1,
        and otherwise."""

    def define(self, pi: Symbol, policy: FromFormula) -> None:
        """State what is known of the symbol for a policy's probabilities."""
        formula, needs = self._translated(policy)
        words = ("the definition of ", call("policy", name_of(policy, None)))
        reason = Reason(words, (Rule.FORMULA_POLICY,))
        for pair in self._domain.pairs():
            self._derivatives.inputs[pi] |= formula(*pair).symbols
        if policy.kind == "greedy":
            self._derivatives.rough[pi] = "a greedy policy"
            self._state_greedy(pi, formula, reason)
        elif all(self._is_positive(formula(*pair)) for pair in self._domain.pairs()):
            self._state_positive(pi, formula, reason)
        else:
            self._derivatives.rough[pi] = "a policy whose weights may be 0"
            needs = all_of(needs, self._propose(pi, formula, reason))
        self.needs[policy] = needs

    def _translated(self, policy: FromFormula) -> tuple[_AtPairs, Statement]:
        if labels := self._domain.labels:
            found = {
                (s, a): self._score(policy, policy.entries[labels[s]][labels[a]], {})
                for s, a in self._domain.pairs()
            }
            return lambda s, a: found[s, a][0], all_of(*(needs for _, needs in found.values()))
        binder, [pair] = binder_of(policy.formula), self._domain.pairs()
        assert binder
        scope = dict(zip(binder.clauses[0].indices, pair, strict=True))
        x, needs = self._score(policy, binder.body, scope)
        return lambda s, a: x.renamed({pair[0]: s, pair[1]: a}), needs

    def _everywhere(self, sums: Iterable[Sum], signs: Signs) -> Statement:
        """Return the statement that some sums have a sign, at all values of their indices."""
        variables, compared = self._domain.variables, self._vocabulary.compared
        return all_of(*(for_all(variables(*sorted(x.free)), compared(x, signs)) for x in sums))

    def _at_pairs(self, x: _AtPairs, signs: Signs) -> Statement:
        return self._everywhere((x(*pair) for pair in self._domain.pairs()), signs)

    def _total(self, x: _AtPairs, s: Index) -> Sum:
        return self._domain.over_actions(s, lambda b: x(s, b))

    def _totals(self, x: _AtPairs) -> list[Sum]:
        return [self._total(x, s) for s in self._domain.states()]

    def _state_greedy(self, pi: Symbol, score: _AtPairs, reason: Reason) -> None:
        """Σ_b π(b | s) f(s, b) ≥ f(s, a)."""

        def gap(s: Index, a: Index) -> Sum:
            return self._total(lambda s, b: pi(s, b) * score(s, b), s) - score(s, a)

        vocabulary = self._vocabulary
        assume(vocabulary, vocabulary.facts, self._at_pairs(gap, Sign.NONNEGATIVE), reason)

    def _is_positive(self, x: Sum) -> bool:
        """Return whether `x` is plainly positive, as an exponential is."""
        facts, piece = self._vocabulary.facts, self._vocabulary.piece
        return bool(x) and all(
            facts.is_positive(product) and piece.known_by_bounds(y, Sign.POSITIVE)
            for product, y in x
        )

    def _state_positive(self, pi: Symbol, weight: _AtPairs, reason: Reason) -> None:
        """Positive weights stay so as the parameters move, so these may be differentiated."""
        vocabulary, variables = self._vocabulary, self._domain.variables
        signs = self._everywhere(self._totals(weight), Sign.POSITIVE)
        assume(vocabulary, vocabulary.facts, signs, reason)
        vocabulary.facts.signs[pi] = KnownSign(reason, is_strict=True)
        for s, a in self._domain.pairs():
            whole, own = self._total(weight, s), weight(s, a)
            vocabulary.identity(pi, Relation(variables(s, a), pi(s, a) * whole - own, reason))
            if whole.scalar is None:
                share = own * applied(vocabulary, "inv", whole)
                vocabulary.identity(pi, Relation(variables(s, a), pi(s, a) - share, reason))

    def _with_same_sign(self, x: Sum) -> Sum:
        """Return `x` without the positive factors that all its terms share."""
        products = [product for product, _ in x]
        shared = {
            factor
            for factor in (products[0] if products else ())
            if self._vocabulary.facts.is_positive((factor,)) and min(factor[1], default=0) >= 0
            if all(own.count(factor) == products[0].count(factor) for own in products)
        }
        return Sum.of((normal([y for y in product if y not in shared]), z) for product, z in x)

    def _propose(self, pi: Symbol, weight: _AtPairs, reason: Reason) -> Statement:
        """Note that π(a | s) Σ_b w(s, b) = w(s, a) if the weights are valid. Return that test."""

        def plain(s: Index, a: Index) -> Sum:
            return self._with_same_sign(weight(s, a))  # Validity depends on the signs alone.

        def gap(s: Index, a: Index) -> Sum:
            return pi(s, a) * self._total(weight, s) - weight(s, a)

        signed, totals = self._at_pairs(plain, Sign.NONNEGATIVE), self._totals(weight)
        is_law = all_of(self._everywhere((x - constant(1) for x in totals), Sign.ZERO), signed)
        is_valid = all_of(signed, self._everywhere(self._totals(plain), Sign.POSITIVE))
        equal = self._at_pairs(lambda s, a: pi(s, a) - weight(s, a), Sign.ZERO)
        scaled = all_of(self._at_pairs(gap, Sign.ZERO), self._everywhere(totals, Sign.POSITIVE))
        self.pending.append([Pending(is_law, equal, reason), Pending(is_valid, scaled, reason)])
        return is_valid
