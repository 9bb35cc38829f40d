"""`sup` and `inf` over a class of policies.

What is linear is solved over all policies, which bounds the smaller classes too. Where no policy of
such a class is found to attain that bound, deterministic policies are searched by branch and bound,
and the entries of a stationary one become parameters.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Protocol, Self

from occproof import limits
from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, Infinite, Scalar, Value, is_costly, total, variable
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.properties import lasting_state
from occproof.claims.binders import OverPolicies, moved_in
from occproof.claims.calculus import Varying, peak
from occproof.claims.linear import Claims, LinearReader, Number
from occproof.control.criteria import Linear
from occproof.control.optimal import optimum
from occproof.control.plans import Draw, Optimum
from occproof.control.unfolding import Situation
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided, Undefined
from occproof.formulas import extended
from occproof.formulas.evaluate import greatest
from occproof.model.mdp import END
from occproof.model.policy import DecisionRule, Policy, Stationary, free_policy
from occproof.syntax.tree import INFINITY, Call, Expr, Name, names_in, negated, walk

Table = Mapping[str, Mapping[str, Scalar]]
"""A law of the action in some states. The others play their first."""

_NOTHING = Optimum(Infinite.MINUS, is_stationary=True)
_OF_OCCUPANCY = {"mu", "value", "d", "tv_mu", "equivalent", "optimal"}


class Player(Claims, Protocol):
    def playing(self, name: str, policy: Policy) -> Self: ...

    def on(self, piece: Piece, parameters: Mapping[str, Parameter]) -> Self: ...


def plan_of(table: Table) -> list[Draw]:
    return [Draw(ONE, {Situation(state): row for state, row in table.items()})]


def first_rows(plan: Sequence[Draw]) -> Table:
    """Return the stationary policy that plays in each state as a plan first does."""
    table: dict[str, Mapping[str, Scalar]] = {}
    for draw in plan:
        for situation, row in draw.rows.items():
            table.setdefault(situation.state, row)
    return table


@dataclass(frozen=True)
class Search:
    """An infimum is found as the supremum of the negated body, and only `result` turns it back."""

    claims: Player
    parts: OverPolicies
    analysis: Analysis
    """That of the MDP around the binder."""

    def result(self) -> Optimum:
        search = {
            "history": self._over_all,
            "stationary": self._over_stationary,
            "deterministic": self._over_deterministic,
        }
        found = search[self.parts.kind]()
        return replace(found, value=-found.value) if self.parts.is_least else found

    @property
    def _body(self) -> Expr:
        return negated(self.parts.body) if self.parts.is_least else self.parts.body

    def _exceeds(self, x: Value, y: Value) -> bool:
        return not extended.related(self.claims.piece, x, Sign.NONPOSITIVE, y)

    @cached_property
    def _cases(self) -> list[Number]:
        name = self.parts.name
        reader = LinearReader(self.claims.playing(name, free_policy(name, self.parts.kind)), name)
        return reader.cases(self._body, self.parts.tests)

    def _linear(self, fixed: Mapping[str, str] | None = None) -> Optimum:
        """Return the supremum over all policies that play the `fixed` actions."""
        results = []
        for constraints, x in self._cases:
            found = optimum(
                self.analysis,
                Linear() if isinstance(x, Infinite) else x,
                constraints,
                fixed=fixed,
                sees_rewards=self.parts.kind == "history",
            )
            if isinstance(x, Infinite) and found.value is not Infinite.MINUS:
                found = replace(found, value=x)
            results.append(found)
        best = greatest(self.claims.piece, Infinite.MINUS, *(x.value for x in results))

        def plan() -> Sequence[Draw]:
            tied = (x.plan() for x in results if not self._exceeds(best, x.value))
            return () if best is Infinite.MINUS else next(filter(None, tied), ())

        return Optimum(best, plan, all(x.is_stationary for x in results))

    def completed(self, table: Table) -> Table:
        """Add the first action in each state that a table may lead to, and does not list."""
        mdp, found = self.analysis.mdp, dict(table)
        starts = mdp.start if table.keys() & mdp.start else () if table else mdp.effects
        for state in (queue := [*dict.fromkeys([*table, *starts])]):  # The list grows.
            if state != END:
                row = found.setdefault(state, {next(iter(mdp.effects[state])): ONE})
                targets = (t for action in row for t in mdp.effects[state][action].moves)
                queue += [t for t in dict.fromkeys(targets) if t not in found and t != END]
        return found

    def _planned(self, value: Value, table: Table) -> Optimum:
        return Optimum(value, lambda: plan_of(self.completed(table)))

    def _at(self, claims: Player, rule: DecisionRule) -> Value:
        """Return the body for one stationary policy, or -oo if that does not count."""
        first = {s: {next(iter(row)): ONE} for s, row in self.analysis.mdp.effects.items()}
        own = claims.playing(self.parts.name, Stationary({**first, **rule}))
        with suppress(Undefined):
            if all(map(own.truth, self.parts.tests)):
                return own.number(self._body)
        return Infinite.MINUS

    def _worth(self, table: Table) -> Value:
        """Do `_at` for a table that nothing is known of. It does not count unless it is valid."""
        if any(is_costly(x) for row in table.values() for x in row.values()):
            return Infinite.MINUS
        rule = {s: {a: to_expr(x) for a, x in row.items()} for s, row in table.items()}
        piece, tables = self.claims.piece, self.analysis.tables()
        for row in map(tables.law, rule.values()):
            is_law = all(piece.decide_or_split(x, Sign.NONNEGATIVE) for x in row.values())
            if not (is_law and piece.decide_or_split(total(row.values()) - 1, Sign.ZERO)):
                return Infinite.MINUS
        return self._at(self.claims, rule)

    def is_attained_by(self, table: Table, value: Value) -> bool:
        """Return whether a stationary policy counts, and gives the body this finite value."""
        own = -value if self.parts.is_least else value
        return own is not Infinite.MINUS and not self._exceeds(own, self._worth(table))

    def _over_all(self) -> Optimum:
        try:
            return self._linear()
        except Undecided:
            if not self._reads_finite_occupancy():
                raise
        trust.cite(Rule.MARKOV_SUFFICES)
        return self._by_entries()

    def _reads_finite_occupancy(self) -> bool:
        """Return whether only the occupancy in one MDP matters, and each policy's is finite."""
        policy, exprs = Name(self.parts.name), [self.parts.body, *self.parts.tests]
        for node in (x for expr in exprs for x in walk(expr) if isinstance(x, Call)):
            is_whole = node.head == "trials" and node.args[2:] == (INFINITY,)
            if policy in node.args and not (is_whole or node.head in _OF_OCCUPANCY):
                return False
            # In a variant, or at other values of a parameter, it is run in another MDP.
            if (node.head == "@" or moved_in(node)) and policy.text in names_in(node):
                return False
        return self.analysis.mdp.horizon is None and lasting_state(self.analysis) is None

    def _over_stationary(self) -> Optimum:
        with suppress(Undecided):
            if (bound := self._linear()).is_stationary:
                trust.cite(Rule.MARKOV_SUFFICES)
                return bound
            if not self._exceeds(bound.value, self._worth(table := first_rows(bound.plan()))):
                return bound if bound.value is Infinite.MINUS else self._planned(bound.value, table)
        return self._by_entries()

    def _by_entries(self) -> Optimum:
        effects = self.analysis.mdp.effects
        free = [(s, a) for s, row in effects.items() for a in [*row][:-1]]
        if len(free) > limits.OPTIMISED_ENTRIES:
            raise TooLarge(
                f"this optimum is not one of a linear program, and a stationary policy has "
                f"{len(free)} free entries, past the limit of {limits.OPTIMISED_ENTRIES}"
            )

        def table_of(entries: Sequence[Scalar]) -> Table:
            table: dict[str, dict[str, Scalar]] = {}
            for (state, action), x in zip(free, entries, strict=True):
                table.setdefault(state, {})[action] = x
            return {
                s: row | {[*effects[s]][-1]: 1 - total(row.values())} for s, row in table.items()
            }

        def counts(piece: Piece, moved: Sequence[Parameter]) -> bool:
            rows = table_of([piece.evaluate(variable(x)) for x in moved]).values()
            return all(piece.decide_or_split(x, Sign.NONNEGATIVE) for r in rows for x in r.values())

        def value(piece: Piece, moved: Sequence[Parameter]) -> Value:
            rows = table_of([*map(variable, moved)])
            rule = {s: {a: to_expr(x) for a, x in row.items()} for s, row in rows.items()}
            return self._at(self.claims.on(piece, {x.name: x for x in moved}), rule)

        by = [Parameter(f"{self.parts.name}{i}") for i in range(len(free))]
        found = peak(Varying(self.claims.piece, by, value, counts), least=False)
        place = [x for x in found.place if not isinstance(x, Infinite)]
        if not found.is_attained or len(place) < len(free) or found.value is Infinite.MINUS:
            return Optimum(found.value)
        table = table_of(place)
        return self._planned(
            found.value, {s: {a: x for a, x in r.items() if x} for s, r in table.items()}
        )

    def _over_deterministic(self) -> Optimum:
        effects = self.analysis.mdp.effects
        open_states = [state for state, row in effects.items() if len(row) > 1]
        is_few = prod(len(effects[state]) for state in open_states) <= limits.POLICIES_TRIED
        best, pending, is_linear = _NOTHING, [dict[str, str]()], True
        for _ in range(2 * limits.POLICIES_TRIED):
            if not pending:
                return best
            fixed, bound = pending.pop(), None
            left = [state for state in open_states if state not in fixed]
            try:
                bound = self._linear(fixed) if is_linear and left else None
            except Undecided:
                if not is_few:
                    raise
                is_linear = False
            if bound and not self._exceeds(bound.value, best.value):
                continue
            played = _actions(bound) if bound else {}
            if bound or not left:
                chosen = {state: own[0] for state, own in played.items()} | fixed
                table: Table = {state: {action: ONE} for state, action in chosen.items()}
                if self._exceeds(own := self._worth(table), best.value):
                    best = self._planned(own, table)
            if left and (not bound or self._exceeds(bound.value, best.value)):
                state = max(left, key=lambda state: len(played.get(state, ())))
                pending += [{**fixed, state: action} for action in reversed([*effects[state]])]
        raise TooLarge(
            f"the search through deterministic policies passed its limit of {limits.POLICIES_TRIED}"
        )


def _actions(found: Optimum) -> dict[str, list[str]]:
    """Return the actions that a plan plays in each state that it reaches."""
    played: dict[str, dict[str, object]] = {}
    for draw in found.plan():
        for situation, row in draw.rows.items():
            played.setdefault(situation.state, {}).update(row)
    return {state: [*own] for state, own in played.items()}
