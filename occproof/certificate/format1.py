"""The claims of format 1: equivalences, and equalities in mu, prob and value."""

from __future__ import annotations

from typing import Any

from .formulas import Reader
from .occupancies import Replay
from .polynomials import ONE, ZERO, Poly, Ratio, constant, equal
from .rules import require


class Equalities(Replay):
    def term(self, head: str, labels: list[Any], reader: Reader) -> Ratio | None:
        counts = {"mu": (1, 2, 3), "prob": (3,), "value": (1,)}
        require(
            len(labels) in counts.get(head, ()), "scope", f"{head} is not a term of certificates"
        )
        policy, place = self.policy(labels[0]), tuple(labels[1:])
        known = any(
            (s, a)[: len(place)] == place for s, row in self.mdp["outcomes"].items() for a in row
        )
        require(known, "claim", f"the model has no {place}")
        self.define(policy)
        if head == "prob" and "markov" not in policy:
            return self.law(policy["play"][place[0]].items()).get(place[1], ZERO)
        own = {pair: x for pair, x in self.measure(policy).items() if pair[: len(place)] == place}
        if head == "value":
            means = {
                p: sum((self.number(r) * x for (_, r), x in self.outcomes(*p).items()), ZERO)
                for p in own
            }
            require(
                all(own[p] is not None for p in own if means[p]), "scope", "a value may be infinite"
            )
            return sum(((x or ZERO) * means[pair] for pair, x in own.items()), ZERO)
        mass = None if None in own.values() else sum((x or ZERO for x in own.values()), ZERO)
        if head == "mu":
            return mass
        return reader.over(mass or ZERO, self.term("mu", labels[:2], reader) or ZERO)

    def raised(self, base: Ratio, exponent: Poly) -> Ratio:
        for own, k, series in self.powers:
            value = ONE + (own - ONE) * series
            for multiple in range(1, 5):
                rest = (exponent - k * constant(multiple)).value()
                if not own - base and rest is not None and rest >= 0 and rest.denominator == 1:
                    return value.power(multiple) * base.power(int(rest))
        require(not base - ONE, "scope", "a symbolic power is not one that a phase gives")
        return ONE

    def claim(self, text: str) -> list[str]:
        """Check equalities and equivalences, joined by "and"."""
        reader = Reader(text, self.case.values, self)
        for i, token in enumerate(reader.tokens):  # Solve first, to know the symbolic powers.
            if token in ("mu", "value") and reader.tokens[i - 1] == "(":
                self.measure(self.policy(reader.from_token(i - 1).labels()[0]))

        def side() -> Ratio | None:
            if reader.tokens[-2:] == ["(", "mu"]:
                ahead = reader.from_token(len(reader.tokens) - 2)
                if self.term("mu", ahead.labels(), ahead) is None:
                    reader.tokens = ahead.tokens
                    return None
            return None if reader.take("oo") else reader.sum()

        while True:
            if reader.take("equivalent"):
                first, second = (self.measure(self.policy(label)) for label in reader.labels())
                sides = [(first.get(pair, ZERO), second.get(pair, ZERO)) for pair in first | second]
            else:
                left = side()
                require(reader.take("=="), "scope", "it is not an equality")
                sides = [(left, side())]
            require(all(equal(x, y) for x, y in sides), "claim", "its two sides are not identical")
            if not reader.take("and"):
                break
        require(reader.tokens == [""], "scope", "it is not a conjunction of equalities")
        for poly in reader.divisors:
            require(self.never_zero(poly), "denominator", f"{poly} may be 0")
        return ["it holds"]
