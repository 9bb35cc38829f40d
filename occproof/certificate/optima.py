"""`sup` and `inf` over policies: a policy that attains the value, and a bound on all the others.

Over deterministic policies, the bound may be a tree that fixes one state's action at each level.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from .bounds import CRITERIA, Form, Mention, Program
from .models import Run
from .polynomials import ONE, ZERO, Ratio, Vector, total
from .rules import Rejected, Undefined, require
from .syntax import Tree
from .terms import TERMS
from .values import Value, finite, gap, negated

_NOT_LINEAR = "scope: an optimum is not linear in terms of its policy"
_ONE = ("#number", 1)


class NotLinear(Rejected):
    """A value is asked for that depends on a policy which stands for all of a class."""


class Unknown(dict[str, Any]):
    """Such a policy."""


def require_known(*policies: Any) -> None:
    if any(isinstance(policy, Unknown) for policy in policies):
        raise NotLinear(_NOT_LINEAR)


def _scaled(form: Form, factor: Ratio) -> Form:
    mentions = [x._replace(weight=factor * x.weight) for x in form.mentions]
    return Form(factor * form.constant, mentions)


def _added(*forms: Form) -> Form:
    return Form(total(x.constant for x in forms), [x for form in forms for x in form.mentions])


class Supremum:
    """`scope` is the `Evaluator` around the binder."""

    def __init__(
        self, scope: Any, body: Tree, name: str, kind: str, tests: tuple[Tree, ...]
    ) -> None:
        require(kind in ("policies", "stationary", "deterministic"), "claim", f"{kind} is no class")
        self.scope, self.body, self.name, self.kind, self.tests = scope, body, name, kind, tests
        self.leaf, self.actions = scope.leaf, scope.model().mdp["outcomes"]
        self._unknown = Unknown()
        self.forms: list[Form] = []
        """The objective and then the constraints, if they are linear."""
        with suppress(NotLinear, Undefined):
            inner = scope.binding({name: ("#policy", self._unknown)})
            rows = [row for test in tests for row in self._constraints(inner, test)]
            self.forms = [self._linear(inner, body), *rows]

    def _linear(self, scope: Any, tree: Tree) -> Form:
        with suppress(NotLinear):
            if isinstance(x := scope.number(tree), Ratio):
                return Form(x)
        tree, scope = scope.resolved(tree)
        match tree:
            case ("#neg", x):
                return _scaled(self._linear(scope, x), ZERO - ONE)
            case ("+", *terms):
                return _added(*(self._linear(scope, x) for x in terms))
            case ("#for", "sum", body, clauses):
                return _added(*(self._linear(x, body) for x in scope.members(clauses)))
            case ("*", first, *others):
                found = self._linear(scope, first)
                for x in others:
                    own = (
                        Form(finite(scope.number(("*", _ONE, x))))
                        if x[0] == "#inv"
                        else self._linear(scope, x)
                    )
                    if found.mentions and own.mentions:
                        raise NotLinear(_NOT_LINEAR)
                    found = (
                        _scaled(own, found.constant)
                        if own.mentions
                        else _scaled(found, own.constant)
                    )
                return found
            case ("@", inner, variant):
                return self._linear(scope.within(variant), inner)
            case ("#term", head, *args) | (head, *args) if head in (*CRITERIA, "d") and (
                tree[0] not in scope.certificate["functions"]
            ):
                model, (run, *place) = scope.arguments(head, TERMS[head].sorts, args)
                if run.policy is self._unknown and TERMS[head].fewest <= len(args) <= len(
                    TERMS[head].sorts
                ):
                    if head != "d":
                        return Form(ZERO, [Mention(ONE, head, model, tuple(place))])
                    if not model.undiscounted and "horizon" not in model.mdp:
                        return Form(
                            ZERO, [Mention(ONE - model.discount, "mu", model, tuple(place))]
                        )
        raise NotLinear(_NOT_LINEAR)

    def _constraints(self, scope: Any, tree: Tree) -> Iterator[Form]:
        """Yield constraints that together say just what a test does."""
        with suppress(NotLinear):
            yield from [] if scope.truth(tree) else [Form(ZERO - ONE)]
            return
        tree, scope = scope.resolved(tree)
        match tree:
            case ("and", *operands):
                yield from (row for x in operands for row in self._constraints(scope, x))
            case ("#for", "all", body, clauses):
                yield from (
                    row for x in scope.members(clauses) for row in self._constraints(x, body)
                )
            case ("#compare", *parts) if "!=" not in parts:
                sides = [self._linear(scope, x) for x in parts[::2]]
                for x, relation, y in zip(sides, parts[1::2], sides[1:], strict=False):
                    for high, low, signs in ((x, y, (">", ">=", "==")), (y, x, ("<", "<=", "=="))):
                        if relation in signs:
                            yield _added(high, _scaled(low, ZERO - ONE))._replace(
                                is_strict=relation == signs[0]
                            )
            case _:
                raise NotLinear(_NOT_LINEAR)

    def _table(self, policy: Any) -> Any:
        """Read a witness's policy. Its numbers are no formulas, so that they cannot mention terms.

        A body that is not linear may move a parameter, and the policy must not move with it.
        """

        def number(text: str) -> Ratio:
            x: Ratio = self.leaf.ratio(text)
            is_fixed = self.forms or not (x.num.names() or x.den.names())
            require(is_fixed, "optimum", "its policy depends on a parameter")
            return x

        def law(table: Any) -> Vector:
            return {key: number(x) for key, x in table.items()}

        def rule(rows: Any) -> dict[str, Vector]:
            return {state: law(row) for state, row in rows.items()}

        if "play" in policy:
            return {"play": rule(policy["play"])}
        if kind := next((x for x in ("mix", "phases") if x in policy), None):
            parts = policy[kind]
            return {kind: [[x if x is None else number(x), self._table(y)] for x, y in parts]}
        require("modes" in policy, "optimum", "its policy is no table")
        switches = [
            {key: x[key] for key in ("from", "state", "action", "next") if key in x}
            | {"to": law(x["to"])}
            for x in policy["switch"]
        ]
        modes = {mode: rule(rows) for mode, rows in policy["modes"].items()}
        return {"start": law(policy["start"]), "modes": modes, "switch": switches}

    def worth(self, policy: Any) -> Value:
        """Return the body for a policy of the class, or -oo if it does not count."""
        if self.kind != "policies":
            require(policy.keys() == {"play"}, "optimum", "its policy is not stationary")
            for state in self.actions:
                row = self.scope.model().law(policy["play"][state].items())
                is_allowed = row.keys() <= self.actions[state].keys() and (
                    len(row) == 1 or self.kind == "stationary"
                )
                require(is_allowed, "optimum", f"its policy is not of its class at {state}")
        inner = self.scope.binding({self.name: ("#policy", policy)})
        with suppress(Undefined):
            if all(map(inner.truth, self.tests)):
                found: Value = inner.number(self.body)
                return found
        return -math.inf

    def _approached(self, edge: Any, inside: Any) -> Value:
        """Mixtures with a policy that counts come as near as one likes to one on the boundary."""
        require(self.kind == "policies" and self.forms, "optimum", "only mixtures approach a value")

        def at(policy: Any) -> list[Ratio]:
            def term(x: Mention) -> Ratio:
                return x.weight * finite(
                    TERMS[x.head].meaning(x.model, Run(x.model, policy), *x.place)
                )

            return [total([form.constant, *map(term, form.mentions)]) for form in self.forms]

        (value, *rows), _ = at(edge), at(inside)
        is_near = self.worth(inside) != -math.inf and all(self.leaf.holds(x, ">=") for x in rows)
        require(is_near, "optimum", "its policy breaks a constraint")
        return value

    def _unbounded(self, policy: Any, loop: Any) -> Value:
        """A policy that comes to a loop may go round it any number of times, and then go on."""
        require(self.kind == "policies", "loop", "only a policy with memory can leave it")
        program = self.program({})
        require(
            not any(
                x.head in ("V", "gain") and x.place for form in self.forms for x in form.mentions
            ),
            "loop",
            "it needs the MDP's own start",
        )
        is_counted = self.worth(policy) != -math.inf
        visits = (
            TERMS["mu"].meaning(program.model, Run(program.model, policy), s) for s, _, _ in loop
        )
        is_entered = all(self.leaf.holds(gap(x, ZERO), ">") for x in visits)
        require(is_counted and is_entered, "loop", "no policy that counts comes to it")
        program.require_paying_loop(
            {((s, 0, frozenset()), a): self.leaf.ratio(x) for s, a, x in loop}
        )
        return math.inf

    def program(self, fixed: Mapping[str, str]) -> Program:
        if not self.forms:
            raise NotLinear(_NOT_LINEAR)
        return Program(self.scope.model(), self.forms, fixed)

    def value(self) -> Value:
        found = self.leaf.witness("optimum", self)
        best: Value = -math.inf
        try:
            if "loop" in found:
                best = self._unbounded(self._table(found["policy"]), found["loop"])
            elif "inside" in found:
                best = self._approached(self._table(found["policy"]), self._table(found["inside"]))
            elif found["policy"] is not None:
                best = self.worth(self._table(found["policy"]))
            if best != math.inf:
                self._require_none_above(best, {})
        except Undefined as reason:  # That would pass for the optimum's being undefined.
            raise Rejected(f"optimum: its evidence is undefined: {reason}") from None
        return best

    def _require_none_above(self, best: Value, fixed: dict[str, str]) -> None:
        is_tree = self.kind == "deterministic"
        left = [s for s, row in self.actions.items() if len(row) > 1 and s not in fixed]
        if is_tree and not left:
            most = self.worth(playing(self.actions, fixed))
        elif (
            is_tree
            and (state := self.leaf.witness("branch", self, best, fixed, left)["state"]) is not None
        ):
            require(state in left, "optimum", f"it cannot branch on {state}")
            for action in self.actions[state]:
                self._require_none_above(best, {**fixed, state: action})
            return
        else:
            program = self.program(fixed)
            most = program.bound(self.leaf.witness("bound", program))
        require(self.leaf.holds(gap(best, most), ">="), "optimum", "some policy may do better")


def playing(actions: Mapping[str, Any], chosen: Mapping[str, str]) -> Any:
    """Return the deterministic policy with these actions, and elsewhere the first."""
    return {"play": {s: {chosen.get(s, next(iter(row))): "1"} for s, row in actions.items()}}


def optimum(scope: Any, head: str, body: Tree, clauses: Any) -> Value:
    [((name,), (_, kind), tests)] = clauses
    found = Supremum(scope, body if head == "sup" else ("#neg", body), name, kind, tests).value()
    return found if head == "sup" else negated(found)


def best_value(scope: Any, *state: str) -> Value:
    # Under "#term", no abbreviation of the case's takes the place of the term.
    body = ("#term", "V" if state else "value", ("#name", "P"), *(("#label", x) for x in state))
    supremum = Supremum(scope, body, "P", "policies", ())
    found: Value = scope.model().remembered(("best", state), supremum.value)
    return found
