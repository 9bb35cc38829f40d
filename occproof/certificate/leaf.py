"""One case of a tree, with its witnesses, and what has been shown on it so far."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

from .cases import ALL, SIGNS, Case
from .formulas import Reader
from .polynomials import ONE, Poly, Ratio, symbol
from .rules import Unsure, require, spend
from .signs import proved


class Leaf:
    def __init__(self, case: Case, witnesses: Iterable[Any]) -> None:
        self.witnesses = iter(witnesses)
        self.assumed: dict[str, None] = {}
        self.symbols: dict[str, str] = {}  # What each series' coefficients stand for.
        self._enter(case)

    def _enter(self, case: Case) -> None:
        self.case = case
        self.names = {**{x: symbol(x) for x in case.box}, **case.values}
        self.nonzero: list[Poly] = []
        self.powers: list[tuple[Ratio, Poly, Ratio]] = []  # See powers.py.
        self.memory: dict[Any, Any] = {}

    def on(self, case: Case) -> Self:
        """Return a leaf for another case, which takes its witnesses from the same list."""
        other = copy(self)
        other._enter(case)
        return other

    def witness(self, kind: str, *context: Any) -> Any:
        """`context` is for whoever writes a certificate. It plays no part in a replay."""
        found = next(self.witnesses, None)
        require(found and found["kind"] == kind, "witness", f"one of the kind '{kind}' is missing")
        spend(-100 * len(repr(found)))
        return found

    def finish(self) -> None:
        require(next(self.witnesses, None) is None, "witness", "one is left over")

    def know(self, poly: Poly, signs: set[int]) -> None:
        """Add a fact that a rule gives."""
        if poly.names() and (poly, signs) not in self.case.facts:
            self.case = replace(self.case, facts=(*self.case.facts, (poly, signs)))
            self.memory.pop(poly, None)

    def signs(self, poly: Poly, goals: Sequence[set[int]]) -> set[int]:
        """Return all signs that `poly` may take. Evidence is read unless they lie in a goal."""
        if (c := poly.value()) is not None:
            return {(c > 0) - (c < 0)}
        found: set[int] = self.memory[poly] if poly in self.memory else self.case.signs(poly)
        if not any(found <= goal for goal in goals):
            evidence = self.witness("sign", poly, goals)["evidence"]
            found = found & proved(self.case, poly, evidence)
        self.memory[poly] = found
        return found

    def which(self, x: Ratio, *goals: set[int]) -> int:
        """Return the place of a goal that holds the sign of `x` all over the case."""
        side = 1
        if x and not all((1 in goal) == (-1 in goal) for goal in goals):
            # A denominator is nowhere 0.
            side = (
                1 - 2 * self.which(Ratio(x.den), SIGNS[">="], SIGNS["<="])
                if x.den != ONE.den
                else 1
            )
        wanted = [{side * sign for sign in goal} for goal in goals]
        found = self.signs(x.num, wanted)
        for i, goal in enumerate(wanted):
            if found <= goal:
                return i
        raise Unsure(f"sign: that of {str(x.num)[:200]} is not shown", x.num, wanted)

    def holds(self, x: Ratio, relation: str) -> bool:
        """Return whether `x` is so related to 0 all over the case, or else nowhere on it."""
        return self.which(x, SIGNS[relation], ALL - SIGNS[relation]) == 0

    def sign(self, x: Ratio) -> int:
        return self.which(x, {-1}, {0}, {1}) - 1

    def ratio(self, text: str) -> Ratio:
        """Read a witness's rational function, which must be defined all over the case."""
        reader = Reader(text, {**self.names, **{x: symbol(x) for x in self.case.box}})
        x = reader.whole()
        for poly in reader.divisors:
            require(self.holds(Ratio(poly), "!="), "denominator", f"{text[:80]} is undefined")
        return x
