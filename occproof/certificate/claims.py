"""Evaluate a statement on one case, as the manual defines it.

Where the outcome is not the same all over the case, `Unsure` is raised, and the tree must split it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise
from typing import Any

from .calculus import limit, slope
from .cases import SIGNS
from .leaf import Leaf
from .matrices import OF_MATRIX, Matrix, diagonal
from .models import FIRST, Model, Run
from .optima import best_value, optimum, require_known
from .polynomials import ONE, ZERO, Ratio
from .powers import geometric
from .rules import BUDGET, LARGEST, Rejected, Undefined, budget, require, spend
from .syntax import PARAMETERS, Tree, parse, shown
from .terms import ACROSS_VARIANTS, TERMS
from .trials import Place, Utility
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
    empirical: Callable[[Place], Ratio] | None = None  # Within a utility, what d[…] stands for.

    def binding(self, values: Mapping[str, Tree]) -> Evaluator:
        return replace(self, bound={**self.bound, **{x: (tree, {}) for x, tree in values.items()}})

    def resolved(self, tree: Tree) -> tuple[Tree, Evaluator]:
        """Follow bound names and abbreviations, to a tree with neither at its head."""
        head, *parts = tree
        spend(20 + len(self.bound))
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

        def read(text: str, *pair: str) -> Value:
            at = dict(zip("sa", map(as_tree, pair), strict=False))
            return first.binding(at).number(parse(text))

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

    def known_label(self, tree: Tree) -> str:
        """Return a state, an action or the end."""
        if "labels" not in self.leaf.memory:
            rows = self.certificate["mdp"]["outcomes"]
            self.leaf.memory["labels"] = {"end", *rows, *(a for row in rows.values() for a in row)}
        label = self.label(tree)
        is_label = self.is_label(tree) or self.resolved(tree)[0][0] == "#number"
        require(is_label and label in self.leaf.memory["labels"], "claim", f"there is no {label}")
        return label

    def utility(self, tree: Tree, model: Model) -> Utility:
        """The terms in a utility are those of the MDP in which it is used."""
        name, utilities = self.label(tree), self.certificate.get("utilities", {})
        require(name in utilities, "scope", f"the utility {name} is no rational formula")
        own = Evaluator(self.certificate, self.leaf, model.name or FIRST)
        return lambda d: replace(own, empirical=d).number(parse(utilities[name]))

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
            elif sort == "f":
                found.append(self.utility(tree, model))
            else:
                outcomes, label = model.mdp["outcomes"], self.known_label(tree)
                is_known = label in (outcomes.get(found[-1], ()) if sort == "a" else outcomes)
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
        require(
            is_at_state or domain in ranges, "scope", f"nothing ranges over {shown(domain)[:80]}"
        )
        for labels in (
            [[a] for a in outcomes[self.known_label(domain[1])]]
            if is_at_state
            else ranges[domain]()
        ):
            spend(20)
            inner = self.binding(dict(zip(names, map(as_tree, labels), strict=True)))
            if all(map(inner.truth, tests)):
                yield from inner.members(clauses[1:])

    # Numbers and statements

    def number(self, tree: Tree) -> Value:
        found = self.either(tree)
        require(isinstance(found, Ratio | float), "claim", "something else stands for a number")
        assert not isinstance(found, Matrix)
        return found

    def operand(self, tree: Tree) -> Any:
        """Return a number or a matrix."""
        found = self.either(tree)
        require(not isinstance(found, bool), "claim", "a statement stands for a number")
        return found

    def truth(self, tree: Tree) -> bool:
        found = self.either(tree)
        require(isinstance(found, bool), "claim", "a number stands for a statement")
        return bool(found)

    def either(self, tree: Tree) -> Value | bool | Matrix:
        tree, own = self.resolved(tree)
        found = own._evaluated(tree)
        spend(len(found.num) + found.num.weight() if isinstance(found, Ratio) else 0)
        return found[0][0] if isinstance(found, Matrix) and [*map(len, found)] == [1] else found

    def _evaluated(self, tree: Tree) -> Value | bool | Matrix:
        leaf = self.leaf
        entries = self.certificate["functions"].get(tree[0], ())
        if entries := [x for x in entries if len(x[0]) == len(tree) - 1]:
            spend(len(entries))
            labels = [*map(self.known_label, tree[1:])]
            name = next((parameter for own, parameter in entries if own == labels), None)
            require(name, "claim", f"{tree[0]} has no such entry")
            return Ratio(leaf.case.values[str(name)])
        match tree:
            case ("#number", c):
                return number(c)
            case ("#name", name):
                require(name in leaf.case.values, "claim", f"{name} is no parameter")
                return Ratio(leaf.case.values[name])
            case ("oo",):
                return math.inf
            case ("#neg", x):
                return self._times(number(-1), self.operand(x))
            case ("+", *terms):
                terms = [*map(self.operand, terms)]
                if any(isinstance(x, Matrix) for x in terms):
                    return reduce(Matrix.plus, map(Matrix.of, terms))
                return added(terms)
            case ("*", *factors):
                result: Value | Matrix = ONE
                for x in factors:
                    if x[0] != "#inv":
                        result = self._times(result, self.operand(x))
                    elif isinstance(result, Matrix):
                        result = self._times(result, divided(leaf, ONE, self.number(x[1])))
                    else:
                        result = divided(leaf, result, self.number(x[1]))
                return result
            case ("^", base, exponent):
                if isinstance(base := self.operand(base), Matrix):
                    return base.power(leaf, whole(self.number(exponent)))
                return self._power(finite(base), finite(self.number(exponent)))
            case ("floor", x):
                x = finite(self.number(x))
                rest = number(x.num.get((), 0) % 1)
                is_plain = x.den == ONE.den and leaf.case.is_whole((x - rest).num)
                require(is_plain, "scope", "floor of more than an integer plus a constant")
                return x - rest
            case ("abs", x):
                return greatest(leaf, [own := self.number(x), negated(own)])
            case ("max" | "min" as head, *members) if members:
                return self._joined(head, [*map(self.number, members)])
            case ("sum", body, ("#name", index), first, last):
                return self._sum(body, index, finite(self.number(first)), finite(self.number(last)))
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
            case ("#compare", x, "==" | "!=" as relation, y) if any(map(self.is_label, (x, y))):
                return bool((self.known_label(x) == self.known_label(y)) == (relation == "=="))
            case ("#compare", x, relation, y) if (side := self.resolved(x))[0][
                0
            ] == "abscissa" and "abscissa" not in self.certificate["functions"]:
                (_, subject), scope = side
                matrix, level = Matrix.of(scope.operand(subject)), finite(self.number(y))
                return matrix.abscissa_sign(leaf, level) in SIGNS[relation]
            case ("#compare", *parts):
                sides = [*map(self.operand, parts[::2])]
                if any(isinstance(x, Matrix) for x in sides):
                    require({*parts[1::2]} == {"=="}, "scope", "matrices are compared by == only")
                    return all(x.equals(leaf, y) for x, y in pairwise(map(Matrix.of, sides)))
                return all(
                    leaf.holds(gap(x, y), r)
                    for x, r, y in zip(sides, parts[1::2], sides[1:], strict=False)
                )
            case ("#for", "sup" | "inf" as head, body, clauses) if clauses[0][1] != PARAMETERS:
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
                return slope(self, x, self.label(by))
            case ("limit", x, by, at):
                return limit(self, x, self.label(by), self.number(at))
            case ("#index", ("#name", "d"), *place) if self.empirical and 0 < len(place) < 3:
                return self.empirical(tuple(self.arguments("d", "sa", place)[1]))
            case ("#index", x, row, column):
                return Matrix.of(self.operand(x)).entry(self.number(row), self.number(column))
            case ("#list", *rows) if all(row[0] == "#list" for row in rows):
                return Matrix(map(self.number, row[1:]) for row in rows)
            case ("#for", "matrix", body, ((_, _, ()) as down, (_, _, ()) as across)):
                return Matrix(
                    [x.number(body) for x in row.members([across])] for row in self.members([down])
                )
            case ("#for", "vector" | "diagonal" as head, body, clauses) if not any(
                x[2] for x in clauses
            ):
                column = [x.number(body) for x in self.members(clauses)]
                return diagonal(column) if head == "diagonal" else Matrix([x] for x in column)
            case ("identity", size):
                return diagonal([ONE] * min(whole(self.number(size)), LARGEST))
            case (head, x) if head in OF_MATRIX:
                return OF_MATRIX[head](leaf, Matrix.of(self.operand(x)))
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

    def _times(self, x: Value | Matrix, y: Value | Matrix) -> Value | Matrix:
        if isinstance(x, Matrix) or isinstance(y, Matrix):
            return Matrix.of(x).times(Matrix.of(y))
        return multiplied(self.leaf, x, y)

    def _power(self, base: Ratio, exponent: Ratio) -> Value:
        require(exponent.den == ONE.den, "scope", "an exponent is a quotient")
        if not self.leaf.holds(exponent, ">="):
            return divided(self.leaf, ONE, self._power(base, ZERO - exponent))
        if exponent.num.names():
            inverses = (x for x, *_ in self.leaf.powers if not x * base - ONE)
            if all(x - base for x, *_ in self.leaf.powers) and (inverse := next(inverses, None)):
                return divided(self.leaf, ONE, self._power(inverse, exponent))
            return ONE + (base - ONE) * geometric(self.leaf, base, exponent.num)
        return base.power(whole(exponent))

    def _sum(self, body: Tree, index: str, first: Ratio, last: Ratio) -> Value:
        """A sum of symbolic length must be of the powers of something that is free of the index."""
        count = last - first + ONE
        is_whole = all(x.den == ONE.den and self.leaf.case.is_whole(x.num) for x in (first, last))
        require(is_whole, "scope", "an end of a sum may not be an integer")
        if not (first.num.names() or last.num.names()):
            indices = range(whole(first), whole(last) + 1)
            return added(self.binding({index: ("#number", i)}).number(body) for i in indices)
        is_geometric = (
            body[0] == "^" and body[2] == ("#name", index) and index not in nodes(body[1])
        )
        require(is_geometric, "scope", "a sum of symbolic length is not geometric")
        if not self.leaf.holds(count, ">"):
            return ZERO
        base = finite(self.number(body[1]))
        return finite(self._power(base, first)) * geometric(self.leaf, base, count.num)

    def _is_defined(self, tree: Tree) -> bool:
        inner, own = self.resolved(tree)
        while inner[0] == "@":
            inner, own = own.resolved(inner[1])
        try:
            self.term("mu", [tree]) if inner[0] == "markov" else self.either(tree)
        except Undefined:
            return False
        return True

    def uses_model(self, tree: Tree) -> bool:
        """Return True only if a term is at the head of the tree, or of one of its operands."""
        tree, own = self.resolved(tree)
        operands = tree[1:] if tree[0] in ("+", "*", "^", "#neg", "#inv") else ()
        return (tree[0] in TERMS and tree[0] not in self.certificate["functions"]) or any(
            map(own.uses_model, operands)
        )

    def outcome(self, claim: Any) -> str:
        """Return "excluded" if the assumptions fail, and else "true", "false" or "undefined"."""
        with budget(BUDGET):
            tests = [*map(parse, [*self.certificate["assume"], *claim["assume"]])]
            try:
                if not all(map(self._whole, tests)):
                    return "excluded"
            except Undefined:
                return "excluded"
            try:
                return "true" if self._whole(parse(claim["that"])) else "false"
            except Undefined:
                return "undefined"

    def _whole(self, statement: Tree) -> bool:
        """A symbolic power shares its symbol with the phase that gives it, so run that first."""
        words, unread = [*nodes(statement)], dict(self.certificate["define"])
        for word in words:  # The list grows by each abbreviation that is used.
            forms = unread.pop(word, ()) if isinstance(word, str) else ()
            words += [x for own in forms for x in nodes(parse(own["body"]))]
        spend(len(words) + len(unread))
        parts = [x for x in words if isinstance(x, tuple) and x]
        if any(x[0] == "^" and x[2][0] != "#number" for x in parts if len(x) == 3):
            policies = self.certificate["policies"]
            for x in parts:
                if x[0] in ("#name", "#label") and (policy := policies.get(x[-1])):
                    with suppress(Undefined):
                        self.model().measure(policy)
        return self.truth(statement)
