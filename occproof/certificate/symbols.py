"""The symbols of one proof, each with facts that hold of it whatever is assumed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any, NamedTuple

from .polynomials import ONE
from .rules import require
from .sums import (
    NIL,
    SAME,
    SIZE,
    TRUE,
    UNIT,
    Statement,
    Sum,
    added,
    atom,
    bound,
    free,
    fresh,
    implies,
    joined,
    negation,
    renamed,
    scalar,
    symbols_in,
)

Facts = Iterator[tuple[str, Statement]]
Table = Callable[..., Sum]  # Something at any indices.
SMOOTH = ("mu", "visits", "V", "Q", "reward", "sum", "slope")
"""These solve linear equations with one solution, so they are as smooth as what is in those."""


class Member(NamedTuple):
    """The values of a sum, at all `indices` that meet a condition."""

    indices: tuple[int, ...]
    condition: Statement
    value: Sum


@dataclass
class Symbol:
    kind: str
    at: tuple[int, ...]  # Where it was first met. Its members are at these indices.
    members: list[Member] = field(default_factory=list)
    facts: dict[str, Statement] = field(default_factory=dict)
    reads: set[str] = field(default_factory=set)  # What it may depend on.
    parameter: str | None = None  # Of which it is a differentiable function, outright.


class Symbols:
    def __init__(self) -> None:
        self.table: dict[str, Symbol] = {}
        self.labels: dict[int, str] = {}  # The indices that stand for a written state or action.
        self._names: dict[str, str] = {}
        for sort in (0, 1):
            same = atom(SAME[sort], *(at := (fresh(sort), fresh(sort))))
            facts = {"sign": (">=", same), "rest": (">=", UNIT - same)}
            self.table[SAME[sort]] = Symbol("same", at)
            self.table[SAME[sort]].facts = {k: bound("all", at, x) for k, x in facts.items()}
            self.table[SIZE[sort]] = Symbol("size", (), facts={"sign": (">", atom(SIZE[sort]))})

    def variables(self, indices: Iterable[int]) -> tuple[int, ...]:
        return tuple(i for i in indices if i not in self.labels)

    def symbol(self, kind: str, key: Any, at: Any, define: Callable[[Any, Symbol], Facts]) -> Sum:
        """Return the symbol of this kind and key. If it is new, `define` yields its facts."""
        if (key := repr((kind, key))) not in self._names:
            name = self._names[key] = f"{kind}_{len(self.table)}"
            own = self.table[name] = Symbol(kind, tuple(at))
            own.facts = dict(define(lambda *places: atom(name, *places), own))
            own.reads |= {x for fact in own.facts.values() for x in symbols_in(fact)}
        return atom(self._names[key], *at)

    def function(self, kind: str, members: list[Member]) -> Sum:
        """Return the max, min or abs of some members, or a function of one member's value.

        The kind "if" has the value of the one member whose condition holds.
        """
        wholes = [("and", (x.condition, ("==", x.value))) for x in members]
        used = {i for x, y in zip(members, wholes, strict=True) for i in free(y) - {*x.indices}}
        require(len(indices := self.variables(sorted(used))) <= 6, "size", "too many indices")
        for at in [*permutations(indices), indices]:  # It may have been met in another order.
            places = [{i: 2 * k + i % 2 for k, i in enumerate(at + x.indices)} for x in members]
            key = [
                (renamed(y, new), [*new.values()]) for y, new in zip(wholes, places, strict=True)
            ]
            if repr((kind, (len(at), key))) in self._names:
                break

        def define(f: Any, own: Symbol) -> Facts:
            own.members, own.reads = members, symbols_in(("and", wholes))
            for role, fact in self._facts(kind, f(*at), at, members):
                yield role, bound("all", at, fact)

        return self.symbol(kind, (len(at), key), at, define)

    def _facts(self, kind: str, y: Sum, at: tuple[int, ...], members: list[Member]) -> Facts:
        x = members[0].value
        if kind == "sum":
            yield "definition", ("==", y - x)
        if kind == "inv":  # It is 0 where x is.
            yield "definition", ("or", (("==", x), ("==", y * x - UNIT)))
            yield "sign", ("==", y * y * x - y)
        if kind in ("exp", "sqrt"):  # A root is 0 where x is negative.
            yield "sign", (">" if kind == "exp" else ">=", y)
        if kind == "sqrt":
            yield "definition", ("or", ((">", -x), ("==", y * y - x)))
        if kind in ("sum", "inv", "log", "exp", "sqrt"):
            return
        cases = [bound("any", own, joined("and", [c, ("==", y - x)])) for own, c, x in members]
        empty = negation(joined("or", (bound("any", own, c) for own, c, _ in members)))
        yield "attained", ("or", (*cases, joined("and", [empty, ("==", y)])))
        if kind in ("abs", "if"):
            yield "sign", (">=", y)
        if kind == "if":
            yield "range", ("and", ((">=", UNIT - y), ("==", y * y - y)))
            if members[0].condition[0] == ">":
                x = members[0].condition[1]
                yield "definition", ("and", ((">=", y * x), (">=", y * x - x)))
            return
        values = [self.named(x), -self.named(x)] if kind == "abs" else []
        values = values or [self.named(x.value) for x in members]
        shares = []
        for k, ((own, test, _), x) in enumerate(zip(members, values, strict=True)):
            gap = x - y if kind == "min" else y - x
            yield f"bound {k}", bound("all", own, implies(test, (">=", gap)))
            if all(x.condition == TRUE for x in members):  # It is 1 at one place that attains y.
                w = self.symbol("share", (y, k), at + own, lambda *_: iter(()))
                yield f"share {k}", bound("all", own, (">=", w))
                shares.append((w.summed(own), (w * x).summed(own)))
        if shares:
            whole, mean = map(added, zip(*shares, strict=True))
            yield "mean", ("and", (("==", whole - UNIT), ("==", y - mean)))

    def named(self, x: Sum) -> Sum:
        """Return a sum as one factor."""
        is_plain = x.value() is not None or any(
            len(p) == 1 and min(p[0][1], default=0) >= 0 and x == {p: ONE} for p in x
        )
        return x if is_plain else self.function("sum", [Member((), TRUE, x)])

    def indicator(self, condition: Statement) -> Sum:
        """Return what is 1 where the condition holds, and 0 elsewhere."""
        match condition:
            case ("and", parts):
                found = UNIT
                for part in parts:
                    found *= self.indicator(part)
                return found
            case ("or" | "any" | ">=" | "==", *_):
                if condition[0] == "==":
                    return UNIT - added(map(self.indicator, negation(condition)[1]))
                return UNIT - self.indicator(negation(condition))
            case (">", x) if any(p[0][0] in SAME and x == {p[:1]: ONE} for p in x if p):
                return Sum(x)
        both = [Member((), condition, UNIT), Member((), negation(condition), NIL)]
        return self.function("if", both)

    def varies(self, names: Iterable[str], by: str) -> bool:
        """Return False only if none of the symbols depends on the parameter."""
        found = list(names)
        for name in found:
            found += self.table[name].reads - {*found}
        return any(self.table[name].parameter == by for name in found)

    def slope(self, x: Sum, by: str) -> Sum:
        """Differentiate by the product rule. No coefficient depends on the parameter."""
        terms = []
        for factors, weight in x.items():
            new = {i: fresh(i) for _, at in factors for i in at if i < 0}
            opened = [(name, tuple(new.get(i, i) for i in at)) for name, at in factors]
            for k, (name, at) in enumerate(opened):
                term = self._slope(name, at, by) * scalar(weight)
                for other, places in opened[:k] + opened[k + 1 :]:
                    term *= atom(other, *places)
                terms.append(term.summed(new.values()))
        return added(terms)

    def _slope(self, name: str, at: tuple[int, ...], by: str) -> Sum:
        own = self.table[name]
        if not self.varies([name], by):
            return NIL
        if own.kind == "parameter":
            return UNIT
        if own.kind in ("inv", "log", "exp"):
            x, y = own.members[0].value.renamed(dict(zip(own.at, at, strict=True))), atom(name, *at)
            if own.kind == "log":
                y = self.function("inv", [Member((), TRUE, x)])
            return (-y * y if own.kind == "inv" else y) * self.slope(x, by)
        require(own.kind in SMOOTH or own.parameter, "slope", f"{name} need not have one in {by}")

        def of(fact: Statement) -> Statement:
            if fact[0] == "all":
                return bound("all", [fact[1]], of(fact[2]))
            if fact[0] == "and":
                return joined("and", map(of, fact[1]))
            return ("==", self.slope(fact[1], by)) if fact[0] == "==" else TRUE

        def define(_: Any, new: Symbol) -> Facts:
            new.reads = {name}  # The equations hold as the parameter moves. No hypothesis does.
            yield from ((role, of(fact)) for role, fact in own.facts.items())

        return self.symbol("policy_slope" if own.parameter else "slope", (name, by), at, define)
