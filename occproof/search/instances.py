"""The instances of a claim with some states and actions: their unknowns, and each as a case."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np
from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Interval
from occproof.algebra.scalar import ONE
from occproof.claims.freedom import is_free, mentions
from occproof.claims.theorems import in_range
from occproof.decide.piece import Piece
from occproof.formats.excerpts import needed_by, self_contained
from occproof.formats.export import law_table, rule_table
from occproof.formats.functions import is_function
from occproof.formulas.region import Region
from occproof.model.mdp import END, Distribution, FiniteMDP, GeneralMDP, Part, Reward
from occproof.model.policy import DecisionRule, Free
from occproof.model.problem import Claim, FunctionParameter, Problem
from occproof.search.unknowns import GRIDS, Distributions, Floats, Key, Numbers, Points, Unknown
from occproof.syntax.binders import substituted
from occproof.syntax.notation import text
from occproof.syntax.parser import parse
from occproof.syntax.tree import Expr, Label, Name, added, call, compare, multiplied, walk

_MODES = "before", "after"
_ARGUMENTS = "w", "x", "y", "z"


def exact(x: float) -> fmpq:
    return fmpq(*Fraction(x).limit_denominator(GRIDS[-1]).as_integer_ratio())


def _distribution(names: Sequence[str], row: Floats) -> dict[str, fmpq]:
    weights = dict(zip(names, map(exact, row), strict=False))
    whole = sum(weights.values(), fmpq(0))
    return {name: x / whole for name, x in weights.items() if x}


def _plain(x: Expr) -> int | str:
    return int(x) if isinstance(x, fmpq) and x.q == 1 else text(x)


class Instances:
    """Where the MDP is written, `states` and `actions` are its own. Parameters lie in `piece`.

    A history-dependent policy is drawn with two modes. It may change mode after any pair, or
    only where the reward is that of the first MDP, so as to tell its variants apart.
    """

    def __init__(
        self,
        problem: Problem,
        claim: Claim,
        piece: Piece,
        states: Sequence[str] = (),
        actions: Sequence[str] = (),
    ) -> None:
        self.problem, self.claim, self.piece = problem, claim, piece
        self.states, self.actions = states, actions
        exprs = claim.statement, *claim.assumptions
        self.is_general = isinstance(problem.mdp, GeneralMDP)
        self.is_free = self.is_general or is_free(problem, exprs)
        self._varied = mentions(problem, exprs).varied
        self._data = needed_by(problem.data or {}, [claim.that, *claim.assume], self._varied)
        self.functions = [
            own
            for own in problem.functions.values()
            if any(key.partition("(")[0].strip() == own.name for key in self._data["parameters"])
        ]
        conditions = (x for own in self.functions for x in own.conditions)
        numbers = {x for y in (*exprs, *conditions) for x in walk(y) if isinstance(x, fmpq)}
        self._suggested = sorted(float(x) for x in numbers if abs(x) < GRIDS[-1])[:12]

    @cached_property
    def offered(self) -> Any:
        """For each state and action, whether it is a pair."""
        if isinstance(mdp := self.problem.mdp, FiniteMDP):
            return np.array([[a in mdp.effects[s] for a in self.actions] for s in self.states])
        return np.ones((len(self.states), len(self.actions)), bool)

    def _pairs(self) -> Iterator[tuple[tuple[int, int], str, str]]:
        for i, j in np.argwhere(self.offered):
            yield (i, j), self.states[i], self.actions[j]

    def _general_mdps(self) -> list[GeneralMDP]:
        variants = (self.problem.variants[name] for name in self._data["variants"])
        return [x for x in (self.problem.mdp, *variants) if isinstance(x, GeneralMDP)]

    def _free_policies(self) -> list[Free]:
        tables = self._data["policies"]
        own = (self.problem.policies[name] for name, table in tables.items() if "any" in table)
        return [policy for policy in own if isinstance(policy, Free)]

    # Unknowns

    @cached_property
    def unknowns(self) -> list[Unknown]:
        found: list[Unknown] = [
            Numbers(("parameter", p.name), "", (), side, p.integer, self._suggested)
            for p, side in self.piece.box.items()
        ]
        if self.is_free:
            found += (x for mdp in self._general_mdps() for x in self._of_mdp(mdp))
            found += (x for policy in self._free_policies() for x in self._of_policy(policy))
        if self.is_general:
            found += (
                self._numbers(function_key(x), "".join(x.arguments), integer=x.integer)
                for x in self.functions
            )
        return found

    def _numbers(self, key: Key, axes: str, *, integer: bool = False) -> Numbers:
        cells = tuple(len(self.states if axis == "s" else self.actions) for axis in axes)
        return Numbers(key, axes, cells, Interval(), integer, self._suggested)

    def _of_mdp(self, mdp: GeneralMDP) -> Iterator[Unknown]:
        n, m = self.offered.shape
        if Part.START in mdp.free:
            yield Distributions(("start", mdp.variant), "s", np.ones(n, bool))
        if Part.TRANSITIONS in mdp.free:
            allowed = np.ones((n, m, n + 1), bool)
            allowed[..., n] = mdp.ending
            yield Distributions(("transitions", mdp.variant), "sas", allowed)
        if Part.REWARDS in mdp.free:
            yield self._numbers(("rewards", mdp.variant), "sa")

    def _of_policy(self, policy: Free) -> Iterator[Unknown]:
        name, is_deterministic = policy.name, policy.kind == "deterministic"
        yield Distributions(("rule", name), "sa", self.offered, is_deterministic)
        if policy.kind == "history" or policy.smooth_in in self.blends:
            yield Distributions(("rule", name, "other"), "sa", self.offered)
        if policy.kind == "history":
            either = np.ones(2, bool)
            yield Distributions(("mode", name), "-", either)
            changes = np.ones((2, *self.offered.shape, 2), bool)
            yield Distributions(("change", name), "-sa-", changes, deterministic=True)
            yield Distributions(("reads", name), "-", either, deterministic=True)

    @cached_property
    def blends(self) -> dict[str | None, Expr]:
        """By the parameter of a smooth policy, the weight of its other rule. It lies in [0, 1]."""
        region = self.problem.region
        found: dict[str | None, Expr] = {}
        declared = Region(region.parameters, self.problem.declared_conditions(), region.constants)
        for name in self._varied.keys() & {x.smooth_in for x in self._free_policies()}:
            theta = Name(name)
            match [x.box.get(Parameter(name)) for x in declared.pieces]:
                case [Interval(fmpq() as low, fmpq() as high)]:
                    found[name] = multiplied([1 / (high - low), added([theta, -low])])
                case _:
                    found[name] = substituted(parse("1/2 + x/(4 + x^2)"), {"x": theta})
        return found

    # One instance, exactly

    def parameters(self, point: Points) -> Piece | None:
        """Return the exact values of the parameters, if they are confirmed to be in the region."""
        values = {p: exact(point["parameter", p.name][0]) for p in self.piece.box}
        return self.problem.region.afresh(self.piece.at(values))

    def case(self, point: Points, parameters: Piece) -> dict[str, Any]:
        """Return the data of a case in which nothing is free, with the claim as its only one."""
        own = {key: x[0] for key, x in point.items()}
        declared, pins = self._declared(self.problem.region.coordinates(parameters))
        whole = self_contained(self.problem, self._data)
        policies = whole["policies"] | {x.name: self._policy(x, own) for x in self._free_policies()}
        if isinstance(mdp := self.problem.mdp, GeneralMDP):
            kept = {key: x for key, x in whole["mdp"].items() if key in ("discount", "horizon")}
            whole["mdp"] = self._tables(mdp, own, kept)
        variants = {
            x.variant: self._tables(x, own, self._data["variants"][x.variant])
            for x in self._general_mdps()
            if x.variant
        }
        functions = self.functions if self.is_general else []
        ranges = [text(x) for f in functions for x in in_range(f, partial(call, f.name))]
        return {
            "assume": self._data["assume"] if self._varied else [],
            "parameters": declared,
            "mdp": whole["mdp"],
            "policies": policies,
            "variants": self._data["variants"] | variants,
            "define": dict(self._function(x, own) for x in functions) | self._data["define"],
            "utilities": self._data["utilities"],
            "claims": [{"that": self.claim.that, "assume": [*pins, *ranges, *self.claim.assume]}],
        }

    def _declared(self, values: Mapping[str, Expr]) -> tuple[dict[str, Any], list[str]]:
        """Return [parameters], and assumptions that fix those which cannot become constants."""
        declared = dict(self._data["parameters"])
        if self.is_general:
            declared = {key: raw for key, raw in declared.items() if not is_function(key)}
        heads = {own.name for own in self.functions}
        pins = []
        for name, x in values.items():
            if name in declared and not is_function(name) and not self._varied:
                declared[name] = _plain(x)
            elif name in declared or name.partition("(")[0] in heads:
                pins.append(f"{name} == {text(x)}")
        return declared, pins

    def _tables(self, mdp: GeneralMDP, own: Points, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return an MDP or a variant, with its free parts filled in where they are new."""
        found = dict(given)

        def by_pairs(part: Part, entry: Any, usual: Any = None) -> dict[str, dict[str, Any]]:
            new = own[part.value, mdp.variant]
            old = own.get((part.value, "")) if mdp.variant else usual
            table: dict[str, dict[str, Any]] = {}
            for place, s, a in self._pairs():
                if old is None or np.any(new[place] != old[place]):
                    table.setdefault(s, {})[a] = entry(new[place])
            return table

        if Part.START in mdp.free:
            found["start"] = law_table(_distribution(self.states, own["start", mdp.variant]))
        if Part.TRANSITIONS in mdp.free:
            targets = [*self.states, END]
            found["transitions"] = by_pairs(
                Part.TRANSITIONS, lambda row: law_table(_distribution(targets, row))
            )
        if Part.REWARDS in mdp.free:
            zeros = np.zeros(self.offered.shape)
            found["rewards"] = by_pairs(Part.REWARDS, lambda x: _plain(exact(x)), zeros)
        elif (written := mdp.written) and Part.TRANSITIONS in mdp.free:
            for s, a in written.pairs():
                rewards = written.effects[s][a].rewards
                if any(x.next for x in rewards):  # They went with the old outcomes.
                    table = found["rewards"] = dict(found.get("rewards", {}))
                    table[s] = {**table.get(s, {}), a: text(mean_reward(rewards))}
        return found

    def _rule(self, rows: Floats) -> dict[str, dict[str, fmpq]]:
        choices = np.flatnonzero(self.offered.sum(1) > 1).tolist()
        return {self.states[i]: _distribution(self.actions, rows[i]) for i in choices}

    def _play(self, rule: DecisionRule) -> Any:
        table = rule_table(rule)
        entries = [*table.values()] or ["uniform"]
        is_one_action = isinstance(entries[0], str) and entries == entries[:1] * len(entries)
        return entries[0] if is_one_action else table

    def _policy(self, policy: Free, own: Points) -> dict[str, Any]:
        name = policy.name
        first = self._rule(own["rule", name])
        if ("rule", name, "other") not in own:
            return {"play": self._play(first)}
        other = self._rule(own["rule", name, "other"])
        if (weight := self.blends.get(policy.smooth_in)) is not None:
            return {"play": self._play({s: _blended(first[s], other[s], weight) for s in first})}
        start, changes = _distribution(_MODES, own["mode", name]), own["change", name][..., 1] > 0
        reads, changes = own["reads", name][1] > 0, changes & self.offered
        if first == other or (start == {_MODES[0]: ONE} and not changes[0].any()):
            return {"play": self._play(first)}
        is_first_step = (changes[0] == self.offered).all() and not changes[1].any()
        if start == {_MODES[0]: ONE} and is_first_step and not reads:
            return {
                "phases": [{"steps": 1, "play": self._play(first)}, {"play": self._play(other)}]
            }
        switches = [
            {
                "from": mode,
                "state": s,
                "action": a,
                **({"reward": self._first_reward(place, own)} if reads else {}),
                "to": _MODES[1 - k],
            }
            for k, mode in enumerate(_MODES)
            for place, s, a in self._pairs()
            if changes[k][place]
        ]
        modes = dict(zip(_MODES, map(self._play, (first, other)), strict=True))
        return {"start": law_table(start), "modes": modes, "switch": switches}

    def _first_reward(self, place: tuple[int, int], own: Points) -> int | str:
        if not isinstance(mdp := self.problem.mdp, FiniteMDP):
            return _plain(exact(own["rewards", ""][place]))
        outcomes = mdp.effects[self.states[place[0]]][self.actions[place[1]]].rewards
        return _plain(outcomes[0].value) if outcomes else 0

    def _function(self, function: FunctionParameter, own: Points) -> tuple[str, str]:
        """Return an abbreviation that has the function's values."""
        table, arguments = own[function_key(function)], _ARGUMENTS[: len(function.arguments)]
        labels = [self.states if axis == "s" else self.actions for axis in function.arguments]
        usual = max(table.flat, key=[*table.flat].count)
        body: Expr = exact(usual)
        for place in np.argwhere(table != usual)[::-1]:
            tests = [
                compare(Name(x), "==", Label(names[i]))
                for x, names, i in zip(arguments, labels, place, strict=True)
                if len(names) > 1
            ]
            body = call("if", exact(table[tuple(place)]), call("and", *tests), body)
        return f"{function.name}({', '.join(arguments)})", text(body)


def function_key(function: FunctionParameter) -> Key:
    return f"{function.name} of {len(function.arguments)}", "function"


def mean_reward(outcomes: Sequence[Reward]) -> Expr:
    return added(multiplied([x.prob, x.value]) for x in outcomes)


def _blended(first: Mapping[str, fmpq], other: Mapping[str, fmpq], weight: Expr) -> Distribution:
    def entry(x: fmpq, y: fmpq) -> Expr:
        return x if x == y else added([x, multiplied([y - x, weight])])

    zero = fmpq(0)
    return {a: entry(first.get(a, zero), other.get(a, zero)) for a in {**first, **other}}
