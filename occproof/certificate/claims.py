"""Evaluate a statement on one case, as the manual defines it.

Where the outcome is not the same all over the case, `Unsure` is raised, and the tree must split it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .cases import region
from .leaf import Leaf
from .models import FIRST, Model, Run
from .optima import best_value, optimum, require_known
from .polynomials import ONE, Ratio, symbol
from .rules import LARGEST, Rejected, Undefined, require
from .syntax import Tree, parse, shown
from .terms import ACROSS_VARIANTS, TERMS
from .values import Value, added, divided, finite, gap, greatest, multiplied, negated, number, whole

Bindings = Mapping[str, tuple[Tree, Any]]
"""What each bound name stands for: a tree, and the bindings under which that is read."""


def nodes(tree: Any) -> Iterator[Any]:
    """Yield every tuple and word within a tree."""
    yield tree
    for part in tree if isinstance(tree, tuple) else ():
        yield from nodes(part)


def as_tree(label: str) -> Tree:
    """A label that is an integer may be used as a number."""
    is_integer = label.isascii() and label.isdecimal() and str(int(label)) == label
    return ("#number", int(label)) if is_integer else ("#label", label)


@dataclass(frozen=True)
class Evaluator:
    certificate: Any
    leaf: Leaf
    variant: str = FIRST
    bound: Bindings = field(default_factory=dict)

    def binding(self, values: Mapping[str, Tree]) -> Evaluator:
        return replace(self, bound={**self.bound, **{x: (tree, {}) for x, tree in values.items()}})

    def resolved(self, tree: Tree) -> tuple[Tree, Evaluator]:
        """Follow bound names and abbreviations, to a tree with neither at its head."""
        head, *parts = tree
        if head == "#name" and parts[0] in self.bound:
            inner, bound = self.bound[parts[0]]
            return replace(self, bound=bound).resolved(inner)
        name, args = (parts[0], []) if head == "#name" else (head, parts)
        for own in self.certificate["define"].get(name, ()):
            if len(own["arguments"]) == len(args):
                passed = {x: (y, self.bound) for x, y in zip(own["arguments"], args, strict=True)}
                return replace(self, bound=passed).resolved(parse(own["body"]))
        return tree, self

    # MDPs, labels and policies

    def model(self, name: str | None = None) -> Model:
        """Return the MDP of this name, or the one around. It is undefined if a reward is."""
        name = self.variant if name is None else name
        first = Evaluator(self.certificate, self.leaf)

        def read(text: str, *pair: str) -> Ratio:
            at = dict(zip("sa", map(as_tree, pair), strict=False))
            return finite(first.binding(at).number(parse(text)))

        if ("mdp", name) not in self.leaf.memory:
            mdp = self.certificate["variants"][name] if name else self.certificate["mdp"]
            require(mdp and "outcomes" in mdp, "scope", "the MDP is not written out")
            model = Model(mdp, name, self.leaf, read, first.model)
            for pair in model.pairs() if "rewards" in mdp else ():
                model.reward(pair)
            self.leaf.memory["mdp", name] = model
        found: Model = self.leaf.memory["mdp", name]
        return found

    def label(self, tree: Tree) -> str:
        head, *parts = self.resolved(tree)[0]
        require(head in ("#name", "#label", "#number"), "claim", f"{shown(tree)[:80]} is no label")
        return str(parts[0])

    def is_label(self, tree: Tree) -> bool:
        head, *parts = self.resolved(tree)[0]
        return bool(head == "#label" or (head == "#name" and parts[0] not in self.leaf.case.values))

    def within(self, variant: Tree) -> Evaluator:
        name = (
            variant[1]
            if variant[0] == "#name" and variant[1] not in self.bound
            else self.label(variant)
        )
        require(name in self.certificate["variants"], "scope", f"there is no variant {name}")
        return replace(self, variant=name)

    def located(self, tree: Tree) -> tuple[Any, str | None]:
        """Return a policy, and the variant that it names, if any."""
        tree, own = self.resolved(tree)
        match tree:
            case ("@", inner, variant):
                return replace(own, variant=FIRST).located(inner)[0], own.within(variant).variant
            case ("markov", inner):
                policy, named = own.located(inner)
                require_known(policy)
                return {"markov": policy, "home": named or own.variant}, named
            case ("#policy", policy):
                return policy, None
        policies, name = self.certificate["policies"], own.label(tree)
        require(name in policies, "scope", f"the policy {name} is not in the certificate")
        return policies[name], None

    def arguments(self, head: str, sorts: str, trees: list[Tree]) -> tuple[Model, list[Any]]:
        """Return the MDP of a term, and what its arguments stand for."""
        typed = list(zip(sorts, trees, strict=False))
        named = [x for sort, tree in typed if sort == "P" and (x := self.located(tree)[1])]
        is_shared = bool(named) and head not in ACROSS_VARIANTS
        around = replace(self, variant=FIRST) if is_shared else self
        model, found = self.model(named[0] if named else None), list[Any]()
        for sort, tree in typed:
            if sort == "P":
                policy, variant = around.located(tree)
                found.append(
                    Run(self.model(variant or (model.name if is_shared else None)), policy)
                )
            elif sort == "n":
                found.append(self.number(tree))
            else:
                outcomes, label = model.mdp["outcomes"], self.label(tree)
                is_known = label in (outcomes[found[-1]] if sort == "a" else outcomes)
                require(is_known or (sort, label) == ("t", "end"), "claim", f"there is no {label}")
                found.append(label)
        return model, found

    def members(self, clauses: Any) -> Iterator[Evaluator]:
        """Yield the scope of each member of a binder over labels that passes its tests."""
        if not clauses:
            yield self
            return
        (names, domain, tests), outcomes = clauses[0], self.certificate["mdp"]["outcomes"]
        ranges: dict[Tree, Any] = {
            ("#name", "states"): lambda: [[s] for s in outcomes],
            ("#name", "pairs"): lambda: [[s, a] for s, row in outcomes.items() for a in row],
            ("#name", "actions"): lambda: [
                [a] for a in {a: 0 for x in outcomes.values() for a in x}
            ],
        }
        is_at_state = domain[0] == "actions"
        for labels in (
            [[a] for a in outcomes[self.label(domain[1])]] if is_at_state else ranges[domain]()
        ):
            inner = self.binding(dict(zip(names, map(as_tree, labels), strict=True)))
            if all(map(inner.truth, tests)):
                yield from inner.members(clauses[1:])

    # Numbers and statements

    def number(self, tree: Tree) -> Value:
        found = self.either(tree)
        require(not isinstance(found, bool), "claim", "a statement stands for a number")
        return found

    def truth(self, tree: Tree) -> bool:
        found = self.either(tree)
        require(isinstance(found, bool), "claim", "a number stands for a statement")
        return bool(found)

    def either(self, tree: Tree) -> Value | bool:
        tree, own = self.resolved(tree)
        return own._evaluated(tree)

    def _evaluated(self, tree: Tree) -> Value | bool:
        leaf = self.leaf
        for labels, parameter in self.certificate["functions"].get(tree[0], ()):
            if labels == [*map(self.label, tree[1:])]:
                return Ratio(leaf.case.values[parameter])
        match tree:
            case ("#number", c):
                return number(c)
            case ("#name", name):
                require(name in leaf.case.values, "claim", f"{name} is no parameter")
                return Ratio(leaf.case.values[name])
            case ("oo",):
                return math.inf
            case ("#neg", x):
                return negated(self.number(x))
            case ("+", *terms):
                return added(map(self.number, terms))
            case ("*", *factors):
                result: Value = ONE
                for x in factors:
                    operation = divided if x[0] == "#inv" else multiplied
                    result = operation(leaf, result, self.number(x[1] if x[0] == "#inv" else x))
                return result
            case ("^", base, exponent):
                return self._power(finite(self.number(base)), finite(self.number(exponent)))
            case ("abs", x):
                return greatest(leaf, [own := self.number(x), negated(own)])
            case ("max" | "min" as head, *members) if members:
                return self._joined(head, [*map(self.number, members)])
            case ("sum", body, ("#name", index), first, last):
                indices = range(whole(self.number(first)), whole(self.number(last)) + 1)
                require(len(indices) <= LARGEST, "size", f"a sum has over {LARGEST} terms")
                return added(self.binding({index: ("#number", i)}).number(body) for i in indices)
            case ("#for", "sum" | "max" | "min" as head, body, clauses):
                return self._joined(head, [x.number(body) for x in self.members(clauses)])
            case ("#for", "all" | "any" as head, body, clauses):
                outcomes = [x.truth(body) for x in self.members(clauses)]  # Each must be defined.
                return all(outcomes) if head == "all" else any(outcomes)
            case ("if", chosen, test, other):
                return self.either(chosen if self.truth(test) else other)
            case ("@", inner, variant):
                return self.within(variant).either(inner)
            case ("and" | "or" as head, *operands):
                return (all if head == "and" else any)(map(self.truth, operands))
            case ("not", x):
                return not self.truth(x)
            case ("#compare", x, "==" | "!=" as relation, y) if self.is_label(x) or self.is_label(
                y
            ):
                return bool((self.label(x) == self.label(y)) == (relation == "=="))
            case ("#compare", *parts):
                sides = [*map(self.number, parts[::2])]
                return all(
                    leaf.holds(gap(x, y), r)
                    for x, r, y in zip(sides, parts[1::2], sides[1:], strict=False)
                )
            case ("#for", "sup" | "inf" as head, body, clauses):
                return optimum(self, head, body, clauses)
            case ("best_value", *state) if len(state) < 2:
                return best_value(self, *self.arguments("best_value", "s", state)[1])
            case ("optimal", policy):
                home = replace(self, variant=self.located(policy)[1] or self.variant)
                return leaf.holds(gap(self.term("value", [policy]), best_value(home)), "==")
            case ("#term", head, *args):
                return self.term(head, args)
            case ("defined", x):
                return self._is_defined(x)
            case ("diff", x, by):
                return self._slope(x, self.label(by))
            case (head, *args) if head in TERMS and TERMS[head].fewest <= len(args) <= len(
                TERMS[head].sorts
            ):
                return self.term(head, args)
        raise Rejected(f"scope: certificates do not have {shown(tree)[:80]}")

    def term(self, head: str, args: list[Tree]) -> Value | bool:
        model, found = self.arguments(head, TERMS[head].sorts, args)
        require_known(*(x.policy for x in found if isinstance(x, Run)))
        return TERMS[head].meaning(model, *found)

    def _joined(self, head: str, values: list[Value]) -> Value:
        if head == "min":
            return negated(greatest(self.leaf, map(negated, values)))
        return added(values) if head == "sum" else greatest(self.leaf, values)

    def _power(self, base: Ratio, exponent: Ratio) -> Value:
        if exponent.num.names():
            require(exponent.den == ONE.den, "scope", "an exponent is a quotient")
            return self.model().raised(base, exponent.num)
        k = whole(exponent)
        return base.power(k) if k >= 0 else divided(self.leaf, ONE, base.power(-k))

    def _is_defined(self, tree: Tree) -> bool:
        inner, own = self.resolved(tree)
        while inner[0] == "@":
            inner, own = own.resolved(inner[1])
        try:
            self.term("mu", [tree]) if inner[0] == "markov" else self.either(tree)
        except Undefined:
            return False
        return True

    def _slope(self, tree: Tree, name: str) -> Ratio:
        """Differentiate a rational function that holds for each value of the parameter's range."""
        declared, case = region(self.certificate, []), self.leaf.case
        own = [(poly, signs) for poly, signs in declared.facts if name in poly.names()]
        others = (x for key, poly in declared.values.items() if key != name for x in poly.names())
        is_free = name in declared.box and name not in {*declared.integers, *others}
        is_alone = all(poly.keys() <= {(), (name,)} for poly, _ in own)
        require(
            is_free and is_alone and not self.certificate["assume"],
            "scope",
            f"{name} cannot move alone",
        )
        moved = name + "_"
        while moved in {*case.values, *case.box, *case.integers, *self.leaf.names}:
            moved += "_"
        wider = replace(
            case, values=case.values | {name: symbol(moved)}, box=case.box | {moved: (None, None)}
        )
        # With no term of the model, it must hold on both sides of a closed end too.
        is_open = not any(end and end[1] for end in declared.box[name])
        if is_open or self._uses_model(tree):
            facts = (*case.facts, *((poly.at(name, symbol(moved)), signs) for poly, signs in own))
            wider = replace(wider, box=wider.box | {moved: declared.box[name]}, facts=facts)
        x = finite(replace(self, leaf=self.leaf.on(wider)).number(tree))
        require(
            {*x.num.names(), *x.den.names()} <= wider.box.keys(), "scope", "a slope of a series"
        )
        above, below = x.num.slope(moved) * x.den - x.num * x.den.slope(moved), x.den
        if not below.slope(moved):
            return Ratio(x.num.slope(moved).at(moved, case.values[name]), below)
        return Ratio(*(poly.at(moved, case.values[name]) for poly in (above, below * below)))

    def _uses_model(self, tree: Tree) -> bool:
        """Return True only if a term is at the head of the tree, or of one of its operands."""
        tree, own = self.resolved(tree)
        operands = tree[1:] if tree[0] in ("+", "*", "^", "#neg", "#inv") else ()
        return (tree[0] in TERMS and tree[0] not in self.certificate["functions"]) or any(
            map(own._uses_model, operands)
        )

    def outcome(self, claim: Any) -> str:
        """Return "excluded" if the assumptions fail, and else "true", "false" or "undefined"."""
        try:
            if not all(
                self.truth(parse(x)) for x in [*self.certificate["assume"], *claim["assume"]]
            ):
                return "excluded"
        except Undefined:
            return "excluded"
        try:
            self._solve_first(tree := parse(claim["that"]))
            return "true" if self.truth(tree) else "false"
        except Undefined:
            return "undefined"

    def _solve_first(self, tree: Tree) -> None:
        """A symbolic power is known once a phase has given it, so find the occupancies first."""
        parts = [x for x in nodes(tree) if isinstance(x, tuple) and x]
        if any(x[0] == "^" and x[2][0] != "#number" for x in parts):
            for x in parts:
                if (
                    x[0] in ("mu", "value")
                    and x[1:]
                    and x[1][0] == "#name"
                    and x[1][1] in self.certificate["policies"]
                ):
                    self.model().measure(self.certificate["policies"][x[1][1]])
