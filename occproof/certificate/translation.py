"""Put a statement, as typed, in terms of sums.

Wherever it is defined, its translation has the same value. What is enough for it to be defined is
collected apart, in `needs`: a claim must prove those too.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from .cases import region
from .claims import Evaluator
from .leaf import Leaf
from .models import FIRST
from .polynomials import ONE
from .relations import Relations, kind_of
from .rules import Rejected, require
from .sums import (
    FALSE,
    NIL,
    TRUE,
    UNIT,
    Statement,
    Sum,
    added,
    bound,
    implies,
    joined,
    negation,
    scalar,
    signs_in,
    symbols_in,
)
from .symbols import Facts, Member, Symbol
from .syntax import Tree, parse, shown
from .values import finite, greatest, negated, number, whole

Run = tuple[Any, str]  # A policy, and the MDP in which it is run.

SORTS = {
    **dict.fromkeys(["mu", "d"], ("P", "Ps", "Psa")),
    **dict.fromkeys(["prob", "Q"], ("Psa",)),
    **dict.fromkeys(["value", "finite", "sigma_finite", "realizable", "optimal"], ("P",)),
    **dict.fromkeys(["surrogate", "tv_mu", "equivalent"], ("PP",)),
    "V": ("Ps",),
    "reward": ("sa",),
    "trans": ("sat",),
    "start": ("s",),
    "best_value": ("", "s"),
    "conserves": ("P",),
    "always_finite": ("",),
}
"""The arguments of each term: P is a policy, s a state, a an action, and t a state or the end."""
CLASSES = ("policies", "stationary", "deterministic")
MOST_POWER = 8


class Translation(Relations):
    def __init__(self, certificate: Any, leaf: Leaf, listed: bool, moving: list[str]) -> None:
        """The parameters in `moving` are kept as symbols, so that they can be differentiated by."""
        super().__init__(certificate, listed)
        self.certificate, self.leaf, self.moving = certificate, leaf, moving
        self.top = Evaluator(certificate, leaf)
        self.needs: list[Statement] = []
        self.is_proving = False
        self._formulas: dict[Any, tuple[tuple[int, int], Sum, list[Statement]]] = {}
        self._valid: set[str] = set()
        declared = region(certificate, [])
        for name in moving:
            others = [x for key, x in declared.values.items() if key != name]
            ties = [*others, *(x for x, _ in declared.facts if not x.keys() <= {(), (name,)})]
            is_free = name in declared.box.keys() - declared.integers and not certificate["assume"]
            is_alone = is_free and not any(name in x.names() for x in ties)
            is_seen = listed or not self.tables(FIRST)  # Written numbers may move with it.
            require(is_alone and is_seen, "slope", f"{name} cannot move alone")

    def read(self, text: str, is_proving: bool = False) -> tuple[Statement, list[Statement]]:
        """Return a statement and its needs. `is_proving` says that those will be proved."""
        self.needs, self.is_proving = [], is_proving
        return self.truth(parse(text), self.top), self.needs

    def plain(self, text: str) -> Sum:
        x = scalar(finite(self.top.number(parse(text))))
        return self.number(parse(text), self.top) if self.moving else x

    def formula(self, text: str, s: int, a: int) -> Sum:
        """It is translated before any relation uses it, so a circular one never ends."""
        if (key := (text, (s, a) if self.labels else ())) not in self._formulas:
            outer, self.needs = self.needs, []
            x = self.number(parse(text), self.top.binding({"s": ("#at", s), "a": ("#at", a)}))
            needs = [bound("all", self.variables([s, a]), y) for y in self.needs]
            self._formulas[key], self.needs = ((s, a), x, needs), outer
        at, x, needs = self._formulas[key]
        self.needs += needs
        return x.renamed(dict(zip(at, (s, a), strict=True)))

    @contextmanager
    def where(self, condition: Statement, indices: Any = ()) -> Iterator[None]:
        """What is translated inside is evaluated at all `indices` that meet the condition."""
        k = len(self.needs)
        yield
        self.needs[k:] = [bound("all", indices, implies(condition, x)) for x in self.needs[k:]]

    def compared(self, x: Sum, relation: str) -> Statement:
        if (c := x.value()) is not None:
            return TRUE if self.leaf.holds(c, relation) else FALSE
        if relation in ("<", "<="):
            return relation.replace("<", ">"), -x
        return negation(("==", x)) if relation == "!=" else (relation, x)

    # What a term needs

    def require_law(self, entries: Any, keys: Any = None) -> None:
        chances = [finite(self.top.number(parse(x))) for _, x in entries]
        is_law = all(self.leaf.holds(x, ">=") for x in chances)
        is_law = is_law and self.compared(added(map(scalar, chances)) - UNIT, "==") == TRUE
        is_within = keys is None or all(key in keys for key, _ in entries)
        require(is_law and is_within, "model", "some chances are no probability distribution")

    def require_mdp(self, mdp: str) -> None:
        """A written MDP is valid, and if it is not listed, each state offers every action."""
        if (tables := self.tables(mdp)) and mdp not in self._valid:
            rows, first = tables["outcomes"], self.tables(FIRST)["outcomes"]
            offers, wanted = ({s: {*row} for s, row in x.items()} for x in (rows, first))
            is_alike = self.labels or all(x == offers[min(offers)] for x in offers.values())
            is_valid = offers == wanted and all(offers.values()) and "end" not in rows
            require(is_valid and is_alike, "model", "the states offer other actions")
            self.require_law(tables["start"].items(), [*rows, "end"] if self.labels else rows)
            for own in (x for row in rows.values() for x in row.values()):
                self.require_law([(x["next"], x["prob"]) for x in own], [*rows, "end"])
                for x in own:
                    self.plain(x["reward"])
            self._valid.add(mdp)
        for pair in self.places("sa") if "rewards" in self.mdps[mdp] else ():
            self.formula(self.mdps[mdp]["rewards"], *pair)

    def require_run(self, policy: Any, mdp: str, from_start: bool | None) -> None:
        """`from_start` is None if the policy's rows are only read."""
        self.require_mdp(mdp)
        own = self.mdps[mdp]
        gamma = finite(self.top.number(parse(own["discount"])))
        is_below = self.leaf.holds(gamma, ">=") and self.leaf.holds(ONE - gamma, ">")
        has_horizon = "horizon" in own or "horizon" in (self.tables(mdp) or ())
        require(is_below and not has_horizon, "discount", "a policy's relations need one below 1")
        self.discount(mdp)
        if policy:
            kind_of(policy)
        if "mix" in policy:
            self.require_law([(0, weight) for weight, _ in policy["mix"]])
            for _, part in policy["mix"]:
                self.require_run(part, mdp, from_start)
        for s, row in self.tables(FIRST)["outcomes"].items() if "play" in policy else ():
            self.require_law(policy["play"][s].items(), row)
        for pair in self.places("sa") if "greedy" in policy else ():
            self.formula(policy["greedy"], *pair)
        if "weights" in policy:
            is_valid = self.are_weights(policy["weights"])
            self.needs.append(is_valid)
        if "best" in policy:
            self.require_run({}, policy["best"], True)
        if "markov" in policy:
            self.require_run(*(run := (policy["markov"], policy.get("home", FIRST))), True)
            keys = [self.key(x, "start", "transitions") for x in (mdp, run[1])]
            if from_start and keys[0] == keys[1]:  # Then it never comes to a missing row.
                gap = self.every("s", "==", lambda s: self.mu(policy, mdp, s) - self.mu(*run, s))
                self.needs.append(gap)
            elif from_start is not None:
                self.needs.append(self.every("s", ">", lambda s: self.mu(*run, s)))

    def place(self, tree: Tree, scope: Evaluator, sort: int | None = None) -> int:
        head, *parts = scope.resolved(tree)[0]
        i: int = parts[0] if head == "#at" else self.indices.get((sort or 0, scope.label(tree)), -1)
        require(i >= 0 and sort in (None, i % 2), "scope", f"{shown(tree)[:80]} is no index")
        return i

    def term(self, head: str, args: list[Tree], scope: Evaluator) -> Sum | Statement:
        sorts = next((x for x in SORTS[head] if len(x) == len(args)), None)
        require(sorts is not None, "scope", f"certificates do not have this form of {head}")
        typed = list(zip(sorts or "", args, strict=True))
        named = [x for sort, y in typed if sort == "P" and (x := scope.located(y)[1])]
        if head == "surrogate" and named:
            require(len({*named}) == 1, "scope", "the policies of surrogate are in different MDPs")
            scope = replace(scope, variant=FIRST)
        mdp = named[0] if named and head == "surrogate" else scope.variant
        located = (scope.located(y) for sort, y in typed if sort == "P")
        runs = [(policy, variant or mdp) for policy, variant in located]
        if head in ("best_value", "always_finite"):
            runs = [({"best": mdp}, mdp)]
        at = [
            self.place(y, scope, int(sort == "a"))
            for sort, y in typed
            if sort != "P" and (sort, scope.resolved(y)[0][1:]) != ("t", ("end",))
        ]
        require(
            not (self.labels and at[1:]) or at[1] in self.offers[at[0]], "claim", "no such pair"
        )
        for run in runs:
            self.require_run(*run, None if head == "prob" else head not in ("V", "Q", "surrogate"))
        if not runs:
            self.require_mdp(mdp)
            tables: Any = {"reward": self.reward, "trans": self.trans, "start": self.start}
            return Sum(tables[head](mdp, *at))
        return self.of_policies(head, runs[0], runs[-1], at)

    def of_policies(self, head: str, run: Run, other: Run, at: list[int]) -> Sum | Statement:
        policy, mdp = run

        def gap(s: int, a: int) -> Sum:
            return self.mu(*run, s, a) - self.mu(*other, s, a)

        def gain(s: int, a: int) -> Sum:
            advantage = self.q(*other, s, a) - self.value(*other, s)
            return self.mu(*other, s) * self.prob(policy, s, a) * advantage

        def leak(t: int) -> Sum:
            inflow = self.inflow(mdp, lambda *x: self.mu(*run, *x), t)
            return self.mu(*run, t) - self.start(mdp, t) - inflow

        match head:
            case "mu" | "d":
                return self.mu(*run, *at) * (UNIT - self.discount(mdp) if head == "d" else UNIT)
            case "value" | "V" | "best_value":
                return self.value(*run, *at)
            case "Q":
                return self.q(*run, *at)
            case "prob":
                if "markov" in policy:
                    mass = self.mu(policy["markov"], policy.get("home", FIRST), at[0])
                    self.needs.append((">", mass))
                return self.prob(policy, *at)
            case "surrogate":
                return self.over("sa", gain)
            case "tv_mu":
                return self.over("sa", lambda *x: self.absolute(gap(*x))) * scalar(ONE / number(2))
            case "realizable":
                self.require_run(*(other := ({"markov": policy, "home": mdp}, mdp)), True)
                return self.every("sa", "==", gap)
            case "equivalent":
                return self.every("sa", "==", gap)
            case "conserves":
                return self.every("s", "==", leak)
            case "optimal":
                return self.compared(self.value(*run) - self.value({"best": mdp}, mdp), "==")
        return TRUE  # With a discount, every occupancy is finite.

    # Numbers and statements

    def number(self, tree: Tree, scope: Evaluator) -> Sum:
        found = self.either(tree, scope)
        require(isinstance(found, Sum), "claim", "a statement stands for a number")
        return Sum(found)

    def truth(self, tree: Tree, scope: Evaluator) -> Statement:
        found = self.either(tree, scope)
        require(isinstance(found, tuple), "claim", "a number stands for a statement")
        return tuple(found)

    def absolute(self, x: Sum) -> Sum:
        both = sorted([x, -x], key=lambda y: [str(y[p].num) for p in sorted(y)], reverse=True)
        return self.extremum("abs", [Member((), TRUE, y) for y in both])

    def extremum(self, head: str, members: list[Member]) -> Sum:
        self.needs.append(joined("or", (bound("any", x.indices, x.condition) for x in members)))
        values = [c for x in members if x.condition == TRUE and (c := x.value.value()) is not None]
        if len(values) < len(members):
            return self.function(head, members)
        if head == "min":
            return scalar(finite(negated(greatest(self.leaf, map(negated, values)))))
        return scalar(finite(greatest(self.leaf, values)))

    def inverse(self, x: Sum) -> Sum:
        self.needs.append(is_defined := self.compared(x, "!="))
        if (c := x.value()) is None:
            return self.function("inv", [Member((), TRUE, x)])
        return scalar(ONE / c) if is_defined == TRUE else NIL

    def members(self, clauses: Any, body: Tree, scope: Evaluator, read: Any) -> list[Any]:
        if not clauses:
            return [Member((), TRUE, read(body, scope))]
        self.require_mdp(FIRST)
        (names, domain, tests), found = clauses[0], list[Member]()
        state = self.place(domain[1], scope, 0) if domain[0] == "actions" else None
        sorts = {"states": "s", "pairs": "sa", "actions": "a"}[domain[domain[0] == "#name"]]
        for at in self.places(sorts, state):
            inner = scope.binding({x: ("#at", i) for x, i in zip(names, at, strict=True)})
            with self.where(TRUE, own := self.variables(at)):
                with self.where(passes := self.truth(("and", *tests), inner)):
                    rest = self.members(clauses[1:], body, inner, read) if passes != FALSE else []
                found += (Member(own + i, joined("and", [passes, c]), x) for i, c, x in rest)
        return found

    def either(self, tree: Tree, scope: Evaluator) -> Sum | Statement:
        tree, scope = scope.resolved(tree)
        head, *args = tree
        if entries := [
            x for x in self.certificate["functions"].get(head, ()) if len(x[0]) == len(args)
        ]:
            labels = [
                self.labels.get(x[1]) if x[0] == "#at" else str(x[1])
                for x, _ in map(scope.resolved, args)
            ]
            parameter = next((name for own, name in entries if own == labels), None)
            require(parameter, "scope", f"{head} has no such entry")
            return self.either(("#name", parameter), self.top)
        for own in self.mdps[FIRST].get("functions", ()):
            if (own["name"], len(own["of"])) == (head, len(args)):
                at = [self.place(x, scope, "sa".index(own["of"][k])) for k, x in enumerate(args)]
                return self.symbol("function", own, at, lambda *_: iter(()))
        if head in SORTS:
            return self.term(head, args, scope)
        return self.operation(tree, scope)

    def operation(self, tree: Tree, scope: Evaluator) -> Sum | Statement:
        def of(x: Tree) -> Sum:
            return self.number(x, scope)

        def define(f: Any, own: Symbol) -> Facts:
            own.parameter = tree[1]
            yield "value", ("==", f() - scalar(finite(scope.number(tree))))

        match tree:
            case ("#name", name) if name in self.moving:
                return self.symbol("parameter", name, [], define)
            case ("#name" | "#number", _):
                return scalar(finite(scope.number(tree)))
            case ("#neg", x):
                return -of(x)
            case ("#inv", x):
                return self.inverse(of(x))
            case ("+", *terms):
                return added(map(of, terms))
            case ("*", *factors):
                found = UNIT
                for x in factors:
                    found *= of(x)
                return found
            case ("^", base, exponent):
                c = of(exponent).value()
                k = whole(math.inf if c is None else c)
                require(abs(k) <= MOST_POWER, "size", f"an exponent is past {MOST_POWER}")
                of(base)  # It must be defined, even for the power 0.
                return of(("*", *[base if k > 0 else ("#inv", base)] * abs(k)))
            case ("abs", x):
                return self.absolute(of(x))
            case ("log" | "exp" | "sqrt" as head, x):
                if head != "exp":
                    self.needs.append(self.compared(of(x), ">" if head == "log" else ">="))
                return self.function(head, [Member((), TRUE, of(x))])
            case ("defined", x) if self.is_proving:  # Its needs are enough, but not necessary.
                self.either(x, scope)
                return TRUE
            case ("max" | "min" as head, *members) if members:
                return self.extremum(head, [Member((), TRUE, of(x)) for x in members])
            case ("#for", "max" | "min" as head, body, clauses):
                return self.extremum(head, self.members(clauses, body, scope, self.number))
            case ("#for", "sup", ("value", policy) as body, (((p,), ("#name", kind), ()),)) if (
                policy == ("#name", p) and kind in CLASSES and scope.resolved(body)[0] == body
            ):  # With a discount, each class has a policy that is best.
                return self.term("best_value", [], scope)
            case ("#for", "sum", body, clauses):
                members = self.members(clauses, body, scope, self.number)
                return added((self.indicator(c) * x).summed(i) for i, c, x in members)
            case ("#for", "all", body, clauses):
                members = self.members(clauses, body, scope, self.truth)
                return joined("and", (bound("all", i, implies(c, x)) for i, c, x in members))
            case ("#for", "any", body, clauses):
                members = self.members(clauses, body, scope, self.truth)
                return joined("or", (bound("any", i, joined("and", x)) for i, *x in members))
            case ("if", chosen, test, other):
                taken, branches = self.truth(test, scope), []
                for condition, x in [(taken, chosen), (negation(taken), other)]:
                    with self.where(condition):
                        branches += (
                            [(condition, self.either(x, scope))] if condition != FALSE else []
                        )
                if all(isinstance(x, tuple) for _, x in branches):
                    return joined("and", (implies(c, tuple(x)) for c, x in branches))
                return added(self.indicator(c) * Sum(x) for c, x in branches)
            case ("@", inner, variant):
                return self.either(inner, scope.within(variant))
            case ("not", x):
                return negation(self.truth(x, scope))
            case ("and" | "or" as head, *operands):  # Each counts if those before left it open.
                so_far = joined(head, [])
                for x in operands:
                    if (is_open := so_far if head == "and" else negation(so_far)) != FALSE:
                        with self.where(is_open):
                            so_far = joined(head, [so_far, self.truth(x, scope)])
                return so_far
            case ("#compare", x, "==" | "!=" as relation, y) if "#at" in (
                heads := [scope.resolved(z)[0][0] for z in (x, y)]
            ):
                i = self.place(x if heads[0] == "#at" else y, scope)
                j = self.place(y if heads[0] == "#at" else x, scope, i % 2)
                is_same = self.compared(self.same(i, j), ">")
                return is_same if relation == "==" else negation(is_same)
            case ("#compare", *parts):
                sides = [*map(of, parts[::2])]
                links = zip(sides, parts[1::2], sides[1:], strict=False)
                return joined("and", [self.compared(x - y, r) for x, r, y in links])
            case ("diff", x, by) if (name := scope.label(by)) in self.moving:
                before, found = len(self.needs), of(x)
                # It must be defined nearby too: each need is constant, or strict and smooth.
                for relation, y in signs_in(("and", self.needs[before:])):
                    stays = relation == ">" or not self.varies(symbols_in((relation, y)), name)
                    require(stays, "slope", f"something need not stay defined as {name} moves")
                    self.slope(y, name)
                return self.slope(found, name)
        raise Rejected(f"scope: a certificate has no relation for {shown(tree)[:80]}")
