"""Read rational functions, as witnesses and format 1 write them."""

from __future__ import annotations

import re
from typing import Any

from .polynomials import ONE, ZERO, Poly, Ratio, constant
from .rules import require

TOKEN = re.compile(r"\s*('(?:[^']|'')*'|[<>=!]=|\w+|\S)")


class Reader:
    def __init__(self, text: str, names: dict[str, Poly], replay: Any = None) -> None:
        """In a claim of format 1, `replay` gives the values of terms and of symbolic powers."""
        self.text, self.names, self.replay = text, names, replay
        self.tokens = ["", *reversed(TOKEN.findall(text))]
        self.divisors: list[Poly] = []

    def from_token(self, i: int) -> Reader:
        other = Reader(self.text, self.names)
        other.tokens = self.tokens[: i + 1]
        return other

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in wanted else ""

    def expect(self, wanted: str) -> None:
        require(self.tokens.pop() == wanted, "formula", f"cannot read {self.text[:80]}")

    def sum(self) -> Ratio:
        x = ZERO - self.product() if self.take("-") else self.product()
        while sign := self.take("+", "-"):
            x = x + self.product() if sign == "+" else x - self.product()
        return x

    def over(self, x: Ratio, y: Ratio) -> Ratio:
        require(y, "denominator", f"{self.text[:80]} divides by 0")
        self.divisors.append(y.num)
        return x / y

    def product(self) -> Ratio:
        x = self.power()
        while sign := self.take("*", "/"):
            x = x * self.power() if sign == "*" else self.over(x, self.power())
        return x

    def power(self) -> Ratio:
        base = self.atom()
        if not self.take("^"):
            return base
        exponent = self.power()
        require(
            exponent.den == ONE.den, "formula", f"an exponent of {self.text[:80]} is a quotient"
        )
        if (k := exponent.num.value()) is None and self.replay:
            found: Ratio = self.replay.raised(base, exponent.num)
            return found
        require(
            k is not None and k.denominator == 1, "formula", f"{self.text[:80]} is not rational"
        )
        x = base.power(abs(int(k or 0)))
        return self.over(ONE, x) if (k or 0) < 0 else x

    def atom(self) -> Ratio:
        token = self.tokens.pop()
        if token == "(":
            x = self.sum()
            self.expect(")")
            return x
        if self.replay and self.tokens[-1:] == ["("]:
            value: Ratio | None = self.replay.term(token, self.labels(), self)
            require(value is not None, "scope", "an infinite value is used in arithmetic")
            return value or ZERO
        if token.isascii() and token.isdecimal():
            return Ratio(constant(int(token)))
        require(token in self.names, "formula", f"{self.text[:80]} is not a rational function")
        return Ratio(self.names[token])

    def labels(self) -> list[Any]:
        """Read the arguments of a term. markov(P) is read as a list that holds P."""
        self.expect("(")
        found: list[Any] = []
        while not found or self.take(","):
            token = self.tokens.pop()
            label = token[1:-1].replace("''", "'") if token.startswith("'") else token
            found.append(self.labels() if token == "markov" and self.tokens[-1] == "(" else label)
        self.expect(")")
        return found

    def whole(self) -> Ratio:
        x = self.sum()
        self.expect("")
        return x


def polynomial(text: str, names: dict[str, Poly]) -> Poly:
    reader = Reader(text, names)
    x = reader.whole()
    require(not any(d.names() for d in reader.divisors), "formula", f"{text[:80]} is no polynomial")
    return x.num
