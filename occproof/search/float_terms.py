"""The commonest terms in floating point, at a batch of instances. They only guide a search."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, variable
from occproof.claims.checker import is_statement
from occproof.claims.sorts import Sort
from occproof.claims.terms import TERMS
from occproof.model.mdp import END, FiniteMDP, GeneralMDP, Part
from occproof.model.policy import Free, FromFormula, Markovianized, Mix, Policy, Stationary, within
from occproof.model.problem import FUNCTION_AT
from occproof.model.spaces import Model
from occproof.search.instances import Instances, function_key, mean_reward
from occproof.search.slack import TOLERANCE, NoFloats, Slack, times
from occproof.search.unknowns import Floats, Points, size_of
from occproof.syntax.binders import binder_of
from occproof.syntax.tree import Call, Expr, Label, Name, is_call, walk

T = TypeVar("T")

_MOST_DISCOUNT, _INFINITE = 1 - 1e-9, 1e6
"""With no discount, visits are found at the first, and are infinite if they pass the second."""
_STEP = 1e-4
_IMPROVEMENTS = 12


class _Tables(NamedTuple):
    """The first axis of each counts the points. The last target of `moves` is the end."""

    discount: Floats
    start: Floats
    moves: Floats
    rewards: Floats


class FloatTerms(Slack):
    def __init__(self, instances: Instances, points: Points) -> None:
        region, piece = instances.problem.region, instances.piece
        super().__init__(region.names, {p.name: points["parameter", p.name] for p in piece.box})
        self._instances, self._problem, self._points = instances, instances.problem, points
        self._count, self._around = size_of(points), instances.problem.mdp
        self._memory: dict[Hashable, Any] = {}
        for p in piece.values:
            x = self.number(to_expr(piece.evaluate(variable(p))))
            self.values = {**self.values, p.name: x}

    def size(self, sort: object) -> int:
        return len(self._instances.states if sort is Sort.STATE else self._instances.actions)

    def _recalled(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
        found: T = self._memory[key]
        return found

    def _outside(self) -> Self:
        """Return the evaluator of a model's numbers, which sees no index and no variant."""
        outer = copy(self)
        outer.indices, outer._depth, outer._around, outer.focus = {}, 1, self._problem.mdp, None
        return outer

    def _filled(self, shape: Sequence[int], entries: Mapping[Any, Expr]) -> Floats:
        table, outer = np.zeros((self._count, *shape)), self._outside()
        for place, x in entries.items():
            np.moveaxis(table, 0, -1)[place] = outer.number(x)
        return table

    # Models

    def _tables(self, mdp: Model) -> _Tables:
        def found() -> _Tables:
            if mdp.horizon is not None:
                raise NoFloats
            discount = self._filled((), {(): mdp.discount})
            return _Tables(discount, *(self._part(mdp, part) for part in Part))

        return self._recalled(mdp, found)

    def _part(self, mdp: Model, part: Part) -> Floats:
        states, actions = self._instances.states, self._instances.actions
        if isinstance(mdp, GeneralMDP):
            if part in mdp.free:
                return self._points[part.value, mdp.variant]
            if part is Part.REWARDS and mdp.reward is not None:
                return self._at_pairs(mdp.reward)
            return self._part(mdp.written or self._problem.mdp, part)
        if not isinstance(mdp, FiniteMDP):
            raise NoFloats
        n, m = len(states), len(actions)
        places = {state: i for i, state in enumerate([*states, END])}
        if part is Part.START:
            return self._filled([n + 1], {(places[s],): x for s, x in mdp.start.items()})[:, :n]
        effects = {(places[s], actions.index(a)): mdp.effects[s][a] for s, a in mdp.pairs()}
        if part is Part.REWARDS:
            return self._filled([n, m], {i: mean_reward(x.rewards) for i, x in effects.items()})
        moves = {(*i, places[t]): p for i, x in effects.items() for t, p in x.moves.items()}
        return self._filled([n, m, n + 1], moves)

    def _at_pairs(self, formula: Expr) -> Floats:
        binder, inner = binder_of(formula), self._outside()
        assert binder
        n, m = self._instances.offered.shape
        indices = np.arange(n).reshape(n, 1), np.arange(m).reshape(m, 1, 1)
        inner.indices, inner._depth = dict(zip(binder.clauses[0].indices, indices, strict=True)), 3
        return np.broadcast_to(inner.number(binder.body), (m, n, self._count)).T

    # Policies

    def _rule(self, policy: Policy) -> Floats:
        """Return a stationary policy's probabilities, with nan where it has no row."""
        instances = self._instances
        match policy:
            case Stationary(rule):
                entries = {
                    (i, instances.actions.index(a)): x
                    for i, s in enumerate(instances.states)
                    for a, x in rule[s].items()
                }
                return self._recalled(
                    policy, lambda: self._filled(instances.offered.shape, entries)
                )
            case Free(kind="uniform"):
                return np.ones((self._count, *instances.offered.shape)) / len(instances.actions)
            case Free(name=name):
                first, weight = self._points["rule", name], instances.blends.get(policy.smooth_in)
                if weight is None:
                    return first
                slope = self._points["rule", name, "other"] - first
                return first + self._filled((1, 1), {(0, 0): weight}) * slope
            case Markovianized(of, home):
                mu = self._occupancy(of, home or self._problem.mdp)
                return np.asarray(mu / mu.sum(2, keepdims=True))
            case FromFormula():
                return self._recalled(policy, lambda: self._from_formula(policy))
        raise NoFloats

    def _from_formula(self, policy: FromFormula) -> Floats:
        """Return the probabilities, which are all nan at a point where the policy is undefined."""
        instances, offered = self._instances, self._instances.offered
        entries = {
            (instances.states.index(s), instances.actions.index(a)): x
            for s, row in policy.entries.items()
            for a, x in row.items()
        }
        x = self._filled(offered.shape, entries) if entries else self._at_pairs(policy.formula)
        if policy.kind == "greedy":
            best = np.where(offered, x, -np.inf).max(2, keepdims=True)
            x = np.where(
                np.isnan(best), np.nan, offered & np.isclose(x, best, TOLERANCE, TOLERANCE)
            )
        x = np.where(x < -TOLERANCE, np.nan, np.maximum(x, 0))
        rule = x / x.sum(2, keepdims=True)
        return np.where(np.isnan(rule).any((1, 2), keepdims=True), np.nan, rule)

    def _controller(self, policy: Policy, mdp: Model) -> tuple[Floats, Floats, Floats]:
        """Return the law of the first mode, each mode's rule, and the law of the next mode."""
        if not (isinstance(policy, Free) and policy.kind == "history"):
            rule = self._rule(policy)[:, None]
            return np.ones((self._count, 1)), rule, np.ones((*rule.shape, 1))
        points, name = self._points, policy.name
        is_first = self._tables(mdp).rewards == self._tables(self._problem.mdp).rewards
        may_change = is_first | (points["reads", name][:, :1, None] > 0)
        changes = points["change", name][..., 1:] * may_change[:, None, :, :, None]
        modes = np.eye(2)[None, :, None, None, :]
        rules = np.stack([points["rule", name], points["rule", name, "other"]], 1)
        return points["mode", name], rules, modes + changes * (1 - 2 * modes)

    def _visits(self, policy: Policy, mdp: Model) -> Floats:
        """Return the occupancy of each pair, from each first state."""

        def found() -> Floats:
            if not isinstance(policy, Mix):
                return self._solved(self._tables(mdp), *self._controller(policy, mdp))
            weights = [self._filled((1, 1, 1), {(0, 0, 0): w}) for w, _ in policy.parts]
            parts = (self._visits(part, mdp) for _, part in policy.parts)
            # A part that is undefined makes the whole so, even with no weight.
            rules = (self._rule(x) for x in within(policy) if isinstance(x, FromFormula))
            return np.asarray(sum([*map(times, weights, parts), *(0 * x[:, None] for x in rules)]))

        return self._recalled((policy, mdp), found)

    def _solved(self, tables: _Tables, first: Floats, rules: Floats, modes: Floats) -> Floats:
        count, k, n, _ = rules.shape
        discount = np.minimum(tables.discount, _MOST_DISCOUNT)[:, None, None]
        choices = np.where(np.isnan(rules), 0, rules)[..., None] * modes
        chain = choices.swapaxes(3, 4) @ tables.moves[:, None, :, :, :n]
        chain = discount * chain.reshape(count, k * n, k * n)
        # A derivative looks just outside the region, where the numbers need be no probabilities.
        is_valid = chain.sum(2).max(1) < 1
        chain[~is_valid] = 0
        inverse = np.linalg.inv(np.eye(k * n) - chain).reshape(count, k, -1)
        nodes: Floats = (first[:, None] @ inverse).reshape(count, n, k, n)
        nodes[abs(nodes) < TOLERANCE**2] = 0
        nodes[nodes > _INFINITE], nodes[~is_valid] = np.inf, np.nan
        visits = times(nodes[..., None], rules[:, None]).sum(2)
        return np.where(np.isnan(visits).any((2, 3), keepdims=True), np.nan, visits)

    def _occupancy(self, policy: Policy, mdp: Model) -> Floats:
        start = self._tables(mdp).start[:, :, None, None]
        return self._recalled(
            ("mu", policy, mdp), lambda: np.asarray(times(start, self._visits(policy, mdp)).sum(1))
        )

    def _values(self, policy: Policy, mdp: Model) -> Floats:
        rewards = self._tables(mdp).rewards[:, None]
        return self._recalled(
            ("V", policy, mdp),
            lambda: np.asarray(times(self._visits(policy, mdp), rewards).sum((2, 3))),
        )

    def _backup(self, mdp: Model, values: Floats) -> Floats:
        discount, _, moves, rewards = self._tables(mdp)
        later = times(moves[..., :-1], values[:, None, None]).sum(3)
        return rewards + times(discount[:, None, None], later)

    def _best_values(self, mdp: Model) -> Floats:
        """Run policy iteration."""
        tables, offered = self._tables(mdp), self._instances.offered
        values, first = np.zeros(tables.start.shape), np.ones((self._count, 1))
        for _ in range(_IMPROVEMENTS):
            choice = np.argmax(np.where(offered, self._backup(mdp, values), -np.inf), 2)
            rule = np.eye(offered.shape[1])[choice][:, None]
            visits = self._solved(tables, first, rule, np.ones((*rule.shape, 1)))
            before, values = values, times(visits, tables.rewards[:, None]).sum((2, 3))
            if np.allclose(before, values, rtol=0, atol=TOLERANCE**1.5, equal_nan=True):
                break
        return values

    # Terms

    def _table(self, head: str, runs: Sequence[tuple[Policy, Model]], places: int) -> Floats:
        """Return a term at all values of its states and actions."""
        mdp = runs[0][1] if runs else self._around
        tables = self._tables(mdp)
        match head, runs:
            case "mu", [run]:
                return np.asarray(self._occupancy(*run).sum((1, 2)[places:]))
            case "d", _:
                share = np.where(tables.discount < 1, 1 - tables.discount, np.nan)
                return (share * self._table("mu", runs, places).T).T
            case "prob", [(policy, _)]:
                return self._rule(policy)
            case "value", [run]:
                return np.asarray(times(self._occupancy(*run), tables.rewards).sum((1, 2)))
            case "ends", [(policy, FiniteMDP() | GeneralMDP() as own)]:
                visits = self._occupancy(policy, replace(own, discount=ONE))
                return np.asarray(times(visits, tables.moves[..., -1]).sum((1, 2)).round(6))
            case "V", [run]:
                return self._values(*run)
            case "Q", [run]:
                return self._backup(mdp, self._values(*run))
            case "surrogate", [(new, _), old] if old[1] is mdp:
                gain = self._table("Q", [old], 2) - self._values(*old)[..., None]
                weight = times(self._table("mu", [old], 1)[..., None], self._rule(new))
                return np.asarray(times(weight, gain).sum((1, 2)))
            case "tv_mu", [first, second]:
                return np.asarray(
                    abs(self._occupancy(*first) - self._occupancy(*second)).sum((1, 2)) / 2
                )
            case "best_value", _:
                best = self._recalled(("best", mdp), lambda: self._best_values(mdp))
                return best if places else times(tables.start, best).sum(1)
            case "reward" | "trans" | "start", _:
                return {"reward": tables.rewards, "trans": tables.moves, "start": tables.start}[
                    head
                ]
        raise NoFloats

    def _runs(self, policies: Sequence[Expr]) -> list[tuple[Policy, Model]]:
        is_named = any(is_call(x, "@") for policy in policies for x in walk(policy))
        around = self._problem.mdp if is_named and len(policies) == 1 else self._around
        return [self._problem.located(x, around) for x in policies]

    def _place(self, sort: Sort, arg: Expr) -> Any:
        if isinstance(arg, Name):
            return self.indices[arg.text]
        assert isinstance(arg, Label)
        instances = self._instances
        return (instances.actions if sort is Sort.ACTION else [*instances.states, END]).index(
            arg.text
        )

    def _in(self, variant: str) -> Self:
        inner = copy(self)
        inner._around = self._problem.variants[variant]
        return inner

    def term(self, expr: Call) -> Floats:
        each = np.arange(self._count)
        match expr:
            case Call("@", (inner, Label(variant))):
                return self._in(variant).number(inner)
            case Call("diff", (inner, Name(name))):

                def beside(steps: int) -> Floats:
                    other, x = copy(self), self.values[name] + steps * _STEP
                    other.values, other._memory = {**self.values, name: x}, {}
                    return other.number(inner)

                return (8 * (beside(1) - beside(-1)) - (beside(2) - beside(-2))) / (12 * _STEP)
            case Call(head, (Label(name), *args)) if head == FUNCTION_AT:
                table = self._points[function_key(self._problem.functions[name, len(args)])]
                return np.asarray(table[each, *(self._place(Sort.STATE, x) for x in args)])
            case Call(head, args) if head in TERMS:
                typed = list(zip(TERMS[head].sorts(len(args)) or (), args, strict=True))
                policies = tuple(x for sort, x in typed if sort.is_policy)
                table = self._recalled(
                    (head, policies, len(args), self._around),
                    lambda: self._table(head, self._runs(policies), len(args) - len(policies)),
                )
                places = (self._place(*x) for x in typed[len(policies) :])
                return np.asarray(table[each, *places])
        raise NoFloats

    def predicate(self, expr: Call) -> Floats:
        match expr:
            case Call("@", (inner, Label(variant))):
                return self._in(variant).truth(inner)
            case Call("defined", (inner,)):
                x = (self.truth if is_statement(inner) else self.number)(inner)
                return np.where(np.isnan(x), -1.0, 1.0)
            case Call("equivalent", policies):
                x, y = (self._occupancy(*run).T for run in self._runs(policies))
                return np.asarray(self.compared(x, "==", y, [x, y]).min((0, 1)))
            case Call("optimal", policies):
                [run] = self._runs(policies)
                x, y = self._table("value", [run], 0), self._table("best_value", [run], 0)
                return self.compared(x, "==", y, [x, y])
        raise NoFloats
