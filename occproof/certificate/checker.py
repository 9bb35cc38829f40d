"""Replay an occproof certificate: python -I -S checker.py FILE

This file needs only Python's standard library. It rebuilds every equation from the certificate's
model, and takes from it only witnesses: where to split the region, solutions, and polynomials that
annihilate a chain. It checks each, and never searches. The exit status is 0 for valid, 1 for
rejected and 2 for unreadable.

Its parts, in order: polynomials; cases of the region, and signs; formulas; occupancies; statements.
"""

from __future__ import annotations

import json
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from pathlib import Path
from typing import Any

FORMAT = 1
LARGEST = 5000  # Of an exponent, of the nodes of a chain, and of the steps that are unrolled.


class Rejected(Exception):
    """A rule failed. The message begins with its name."""


class Unsure(Rejected):
    """A polynomial's sign matters, and is not shown to be the same all over the case."""


def require(condition: object, rule: str, detail: str) -> None:
    if not condition:
        raise Rejected(f"{rule}: {detail}")


# Polynomials over the rationals. A monomial is a sorted tuple of names, with repeats.


class Poly(dict[tuple[str, ...], Fraction]):
    @staticmethod
    def of(terms: Iterable[tuple[tuple[str, ...], Fraction | int]]) -> Poly:
        sums: dict[tuple[str, ...], Fraction] = {}
        for monomial, c in terms:
            sums[monomial] = sums.get(monomial, 0) + Fraction(c)
        return Poly({monomial: c for monomial, c in sums.items() if c})

    def __add__(self, other: Poly) -> Poly:
        return Poly.of([*self.items(), *other.items()])

    def __sub__(self, other: Poly) -> Poly:
        return self + other * constant(-1)

    def __mul__(self, other: Poly) -> Poly:
        pairs = ((m, a, n, b) for m, a in self.items() for n, b in other.items())
        return Poly.of((tuple(sorted(m + n)), a * b) for m, a, n, b in pairs)

    def __str__(self) -> str:
        def term(monomial: tuple[str, ...], c: Fraction) -> str:
            degrees = {x: monomial.count(x) for x in sorted(monomial)}
            powers = [f"{x}^{k}" if k > 1 else x for x, k in degrees.items()]
            return "*".join(powers if powers and abs(c) == 1 else [str(abs(c)), *powers])

        terms = sorted(self.items(), key=lambda item: (len(item[0]), item[0]))
        words = "".join((" - " if c < 0 else " + ") + term(m, c) for m, c in terms)
        return f"-{words[3:]}" if words.startswith(" -") else words[3:] or "0"

    def names(self) -> list[str]:
        return sorted({name for monomial in self for name in monomial})

    def value(self) -> Fraction | None:
        return None if self.names() else self.get((), Fraction(0))

    def in_powers_of(self, name: str) -> list[Poly]:
        degree = max((monomial.count(name) for monomial in self), default=0)
        return [
            Poly(
                {tuple(x for x in m if x != name): c for m, c in self.items() if m.count(name) == k}
            )
            for k in range(degree + 1)
        ]

    def at(self, name: str, above: Poly, below: Poly | None = None) -> Poly:
        """Put above/below for a name, and multiply by the power of `below` that clears it."""
        result, scale = Poly(), constant(1)
        for part in reversed(self.in_powers_of(name)):
            result, scale = result * above + part * scale, scale * (below or constant(1))
        return result

    def divides(self, other: Poly) -> bool:
        def lead(poly: Poly) -> tuple[str, ...]:
            return min(poly, key=lambda monomial: (-len(monomial), monomial))

        while other and self:
            own, rest = lead(self), list(lead(other))
            if any(own.count(name) > rest.count(name) for name in own):
                return False
            for name in own:
                rest.remove(name)
            other = other - self * Poly({tuple(rest): other[lead(other)] / self[own]})
        return bool(self)


def constant(c: Fraction | int) -> Poly:
    return Poly.of([((), c)])


def symbol(name: str) -> Poly:
    return Poly.of([((name,), 1)])


@dataclass(frozen=True)
class Ratio:
    """A quotient. Once it has been accepted, its denominator is 0 at no point of the case."""

    num: Poly
    den: Poly = field(default_factory=lambda: constant(1))

    def __add__(self, other: Ratio) -> Ratio:
        if self.den == other.den:
            return Ratio(self.num + other.num, self.den)
        return Ratio(self.num * other.den + other.num * self.den, self.den * other.den)

    def __sub__(self, other: Ratio) -> Ratio:
        return self + Ratio(Poly() - other.num, other.den)

    def __mul__(self, other: Ratio) -> Ratio:
        return Ratio(self.num * other.num, self.den * other.den)

    def __truediv__(self, other: Ratio) -> Ratio:
        if c := other.num.value():
            return Ratio(self.num * other.den * constant(1 / c), self.den)
        return Ratio(self.num * other.den, self.den * other.num)

    def __bool__(self) -> bool:
        return bool(self.num)

    def power(self, k: int) -> Ratio:
        require(k <= LARGEST, "size", f"an exponent is past {LARGEST}")
        half = self.power(k // 2) if k > 1 else ONE
        parts = [*half.num.items(), *half.den.items()]
        size = sum(len(m) + c.numerator.bit_length() + c.denominator.bit_length() for m, c in parts)
        require(size <= 400 * LARGEST, "size", "a power is too large")
        return half * half * self if k % 2 else half * half


ZERO, ONE = Ratio(Poly()), Ratio(constant(1))
Vector = dict[Any, Ratio]


def gather(terms: Iterable[tuple[Any, Ratio]]) -> Vector:
    sums: Vector = {}
    for key, x in terms:
        sums[key] = sums[key] + x if key in sums else x
    return {key: x for key, x in sums.items() if x}


def combine(*parts: tuple[Ratio, Vector]) -> Vector:
    return gather((key, weight * x) for weight, vector in parts for key, x in vector.items())


def times(vector: Vector, matrix: Any) -> Vector:
    return combine(*((x, matrix[i]) for i, x in vector.items()))


def determinant(matrix: list[Vector]) -> Ratio:
    """Return det(I - matrix), the sum of the characteristic coefficients (Faddeev, LeVerrier)."""
    rows: list[Vector] = [{} for _ in matrix]
    c = found = ONE
    for k in range(1, len(matrix) + 1):
        rows = [times(gather([*row.items(), (i, c)]), matrix) for i, row in enumerate(rows)]
        c = sum((row.get(i, ZERO) for i, row in enumerate(rows)), ZERO) / Ratio(constant(-k))
        found += c
    return found


# A case: a part of the region.

SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}
End = tuple[Fraction, bool] | None  # A bound and whether it is attained, or no bound.
UNBOUNDED: tuple[End, End] = (None, None)


def signs_on_box(poly: Poly, box: dict[str, tuple[End, End]]) -> set[int]:
    """Return all signs that a polynomial may take. Each closed end is put in, and each open
    interval mapped to (0, ∞), where coefficients of one sign show the sign.
    """
    name = next((x for x in poly.names() if x in box), None)
    if name is None:
        found = {1 if c > 0 else -1 for c in poly.values()} or {0}
        return found if len(found) == 1 else {-1, 0, 1}
    (low, high), x, rest = box[name], symbol(name), {k: v for k, v in box.items() if k != name}
    parts = [poly.at(name, constant(end[0])) for end in (low, high) if end and end[1]]
    if low and high:
        parts.append(poly.at(name, constant(low[0]) + constant(high[0]) * x, constant(1) + x))
    elif end := low or high:
        parts.append(poly.at(name, constant(end[0]) + x if low else constant(end[0]) - x))
    else:
        parts += [poly, poly.at(name, Poly()), poly.at(name, Poly() - x)]
    return set().union(*(signs_on_box(part, rest) for part in parts))


@dataclass(frozen=True)
class Case:
    """The points of `box` at which each polynomial of `facts` has one of its signs."""

    values: dict[str, Poly]  # Each declared parameter, in terms of those of the box.
    box: dict[str, tuple[End, End]]
    integers: frozenset[str]  # With each quotient that was ever named, so that none is named twice.
    facts: tuple[tuple[Poly, set[int]], ...] = ()
    words: tuple[str, ...] = ()

    def signs(self, poly: Poly) -> set[int]:
        found = signs_on_box(poly, {x: self.box.get(x, UNBOUNDED) for x in poly.names()})
        for fact, signs in self.facts:
            if fact and fact.keys() == poly.keys():
                scale = next(poly[monomial] / c for monomial, c in fact.items())
                if fact * constant(scale) == poly:
                    found &= {sign if scale > 0 else -sign for sign in signs}
        return found

    def is_whole(self, poly: Poly) -> bool:
        return all(c.denominator == 1 for c in poly.values()) and set(poly.names()) <= self.integers

    def assume(self, poly: Poly, signs: set[int]) -> Case:
        return replace(self, facts=(*self.facts, (poly, signs))).tidied()

    def put(self, name: str, value: Poly) -> Case:
        """Replace a parameter. Its bounds are among the facts, so they are kept."""
        values = {x: poly.at(name, value) for x, poly in self.values.items()}
        facts = tuple((poly.at(name, value), signs) for poly, signs in self.facts)
        box = dict.fromkeys([x for x in [*self.box, *value.names()] if x != name], UNBOUNDED)
        return replace(self, values=values, box=box, facts=facts).tidied()

    def tidied(self) -> Case:
        """Use each fact that is linear in a parameter to fix it, or to move one of its bounds."""
        box = dict(self.box)
        for poly, signs, name in (
            (p, signs, x) for p, signs in self.facts for x in p.names()[::-1]
        ):
            rest, *higher = poly.in_powers_of(name)
            if len(higher) > 1 or not (slope := higher[0].value()):
                continue
            root = rest * constant(-1 / slope)
            if signs == {0} and (name not in self.integers or self.is_whole(root)):
                return self.put(name, root)
            if (bound := root.value()) is not None and signs not in ({0}, {-1, 1}):
                side, closed = 1 if (1 in signs) == (slope > 0) else -1, 0 in signs
                if name in self.integers:
                    nearest = math.ceil(side * bound) if closed else math.floor(side * bound) + 1
                    bound, closed = Fraction(side * nearest), True
                low, high = box[name]
                ends = filter(None, [low if side > 0 else high, (bound, closed)])
                end = max(ends, key=lambda end: (side * end[0], not end[1]))
                box[name] = (end, high) if side > 0 else (low, end)
                if box[name][0] == box[name][1] and end[1]:
                    return self.put(name, constant(end[0]))
        return replace(self, box=box)


# Formulas. `call` gives the value of a term, and `raised` that of a symbolic power.

TOKEN = re.compile(r"\s*('(?:[^']|'')*'|[<>=!]=|\w+|\S)")


class Reader:
    def __init__(self, text: str, names: dict[str, Poly], replay: Replay | None = None) -> None:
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
            return self.replay.raised(base, exponent.num)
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
            value = self.replay.term(token, self.labels(), self)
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


# Occupancies. A measure maps pairs to values, with None for ∞.

Measure = dict[tuple[str, str], Ratio | None]


def add_measures(*parts: Mapping[Any, Ratio | None]) -> Measure:
    finite = gather((pair, x) for part in parts for pair, x in part.items() if x is not None)
    return {**finite, **{pair: None for part in parts for pair, x in part.items() if x is None}}


def reached(start: int, graph: list[Any]) -> set[int]:
    found = {start}
    for i in (queue := [start]):
        queue += [j for j in graph[i] if j not in found]
        found.update(graph[i])
    return found


class Replay:
    """One case. With no discount, each entry that a vector keeps is positive all over it."""

    def __init__(self, certificate: Any, case: Case, witnesses: list[Any]) -> None:
        self.mdp, self.policies = certificate["mdp"], certificate["policies"]
        require("horizon" not in self.mdp, "format", "a horizon is not covered by certificates")
        self.case, self.witnesses = case, iter(witnesses)
        self.names = {**{x: symbol(x) for x in case.box}, **case.values}
        self.assumed: dict[str, None] = {}
        self.symbols: dict[str, str] = {}  # What each series' coefficients stand for.
        self.nonzero: list[Poly] = []
        self.powers: list[tuple[Ratio, Poly, Ratio]] = []
        self.measures: dict[str, Measure] = {}
        self.discount = self.chance(self.mdp["discount"])
        self.chance(f"1 - ({self.mdp['discount']})")
        self.undiscounted = self.is_zero(ONE - self.discount)
        self.discount = ONE if self.undiscounted else self.discount

    def witness(self, kind: str, *context: Any) -> Any:
        """`context` is for whoever writes a certificate. It plays no part in a replay."""
        found = next(self.witnesses, None)
        require(found and found["kind"] == kind, "witness", f"one of the kind '{kind}' is missing")
        return found

    def never_zero(self, poly: Poly) -> bool:
        return any(poly.divides(known) for known in self.nonzero) or 0 not in self.case.signs(poly)

    def is_zero(self, x: Ratio) -> bool:
        signs = self.case.signs(x.num)
        if 0 in signs and len(signs) > 1:
            raise Unsure(f"sign: {x.num} may or may not be 0", x.num)
        return 0 in signs

    def number(self, text: str) -> Ratio:
        reader = Reader(text, self.case.values)
        x = reader.whole()
        if not all(map(self.never_zero, reader.divisors)):
            self.assumed[f"{text} is defined"] = None
        return x

    def chance(self, text: str) -> Ratio:
        x = self.number(text)
        signs = {a * b for a in self.case.signs(x.num) for b in self.case.signs(x.den)}
        require(signs != {-1}, "model", f"{text} is negative")
        if -1 in signs:
            self.assumed[f"{text} >= 0"] = None
        return x

    def law(self, table: Iterable[tuple[Any, str]]) -> Vector:
        entries = [(key, self.chance(text)) for key, text in table]
        require(not sum((x for _, x in entries), ZERO) - ONE, "model", "a law does not sum to 1")
        return gather((key, x) for key, x in entries if not (self.undiscounted and self.is_zero(x)))

    def outcomes(self, state: str, action: str) -> Vector:
        """Return the law of the next state and the reward's formula."""
        return self.law(
            ((x["next"], x["reward"]), x["prob"]) for x in self.mdp["outcomes"][state][action]
        )

    def moves(self, pair: tuple[str, str]) -> Vector:
        return gather((target, x) for (target, _), x in self.outcomes(*pair).items())

    # A policy whose phases have constant lengths is a machine: a mode, a rule, and a next mode.

    def first_modes(self, policy: Any, phase: int = 0) -> Vector:
        if "mix" in policy:
            shares = self.law(enumerate(weight for weight, _ in policy["mix"])).items()
            return {
                (i, m): w * x
                for i, w in shares
                for m, x in self.first_modes(policy["mix"][i][1]).items()
            }
        if "phases" not in policy:
            return self.law(policy["start"].items()) if "modes" in policy else {None: ONE}
        for i in range(phase, phase + len(policy["phases"])):
            steps, part = policy["phases"][i := i % len(policy["phases"])]
            left = None if steps is None else self.steps(steps).value()
            require(
                steps is None or left is not None, "scope", "a symbolic phase lies within another"
            )
            if left != 0:
                return {(i, left, mode): x for mode, x in self.first_modes(part).items()}
        raise Rejected("model: a round has no steps")

    def steps(self, text: str) -> Poly:
        x = self.chance(text)
        require(x.den == ONE.den and self.case.is_whole(x.num), "scope", f"{text} may not be whole")
        return x.num

    def row(self, policy: Any, mode: Any, state: str) -> Vector:
        if "mix" in policy or "phases" in policy:
            return self.row(
                policy["mix" if "mix" in policy else "phases"][mode[0]][1], mode[-1], state
            )
        if "markov" in policy:
            own = {a: x for (s, a), x in self.measure(policy).items() if s == state and x}
            mass = sum(own.values(), ZERO)
            require(not self.is_zero(mass), "scope", f"a Markov policy has no row at {state}")
            return {action: x / mass for action, x in own.items()}
        return self.law(
            (policy["modes"][mode] if "modes" in policy else policy["play"])[state].items()
        )

    def next_modes(self, policy: Any, mode: Any, seen: dict[str, str], reward: str) -> Vector:
        if "modes" in policy:
            for switch in policy["switch"]:
                if all(switch.get(key, x) == x for key, x in {**seen, "from": mode}.items()) and (
                    "reward" not in switch
                    or self.is_zero(self.number(reward) - self.number(switch["reward"]))
                ):
                    return self.law(switch["to"].items())
        if "mix" not in policy and "phases" not in policy:
            return {mode: ONE}
        if "phases" in policy and mode[1] == 1:
            return self.first_modes(policy, mode[0] + 1)
        head = mode[:1] if "mix" in policy else (mode[0], mode[1] and mode[1] - 1)
        part = policy["mix" if "mix" in policy else "phases"][mode[0]][1]
        return {(*head, m): x for m, x in self.next_modes(part, mode[-1], seen, reward).items()}

    def chain(
        self, policy: Any, entries: list[Vector]
    ) -> tuple[list[Any], list[Vector], list[Vector], list[Vector]]:
        """Return the nodes (mode, state), their moves, what each plays, and the entries on them."""
        nodes: list[Any] = []
        numbers: dict[Any, int] = {}

        def number(node: Any) -> int:
            if numbers.setdefault(node, len(nodes)) == len(nodes):
                nodes.append(node)
            require(len(nodes) <= LARGEST, "size", f"a chain has over {LARGEST} nodes")
            return numbers[node]

        modes = self.first_modes(policy).items()
        starts = [
            {number((m, s)): x * y for s, x in entry.items() for m, y in modes} for entry in entries
        ]
        moves, plays = [], []
        for mode, state in nodes:  # The list grows as nodes are found.
            plays.append(
                {(state, action): x for action, x in self.row(policy, mode, state).items()}
            )
            moves.append(
                gather(
                    (number((new, target)), x * y * z)
                    for (_, action), x in plays[-1].items()
                    for (target, reward), y in self.outcomes(state, action).items()
                    if target != "end"
                    for new, z in self.next_modes(
                        policy, mode, {"state": state, "action": action, "next": target}, reward
                    ).items()
                )
            )
        return nodes, moves, plays, starts

    def settle(self, matrix: list[Vector], plays: list[Vector], entry: Vector) -> Measure:
        """Check the visits x = entry + x · matrix, and that no other x solves that."""
        found, trapped = self.witness("solution", matrix, plays, entry), set[int]()
        if self.undiscounted:
            ends = [any("end" in self.moves(pair) for pair in own) for own in plays]
            back = [[i for i, row in enumerate(matrix) if j in row] for j in range(len(matrix))]
            for node in found["closed"]:
                own = reached(node, matrix)
                closed = node in range(len(matrix)) and own <= reached(node, back)
                require(
                    closed and not any(ends[i] for i in own),
                    "closed class",
                    f"node {node} is in none",
                )
                trapped |= own
            rank = found["distance"]
            for i, row in enumerate(matrix):
                nearer = any(j in trapped or rank[j] < rank[i] for j in row)
                require(i in trapped or ends[i] or nearer, "transience", f"node {i} has no way out")
        # The powers of what is left tend to 0, so I - matrix has an inverse at every point.
        matrix = [{} if i in trapped else row for i, row in enumerate(matrix)]
        below = polynomial(found["denominator"], self.names)
        if not self.never_zero(below):
            require(below.divides(determinant(matrix).num), "denominator", f"{below} may be 0")
        self.nonzero.append(below)
        above = [Ratio(polynomial(text, self.names)) for text in found["numerators"]]
        require(len(above) == len(matrix), "solution", "it has the wrong number of entries")
        scale, entry = cleared(entry)
        visits = dict(enumerate(above))
        error = combine((Ratio(below), entry), (ONE, times(visits, matrix)), (ZERO - ONE, visits))
        require(not error, "solution", "it does not satisfy its flow equation")
        passing = {i: x / Ratio(below * scale) for i, x in visits.items() if i not in trapped}
        return add_measures(
            times(passing, plays), {pair: None for i in trapped for pair in plays[i]}
        )

    def unrolled(self, moves: list[Vector], entry: Vector, steps: int) -> tuple[Vector, Vector]:
        require(0 <= steps <= LARGEST, "size", f"at most {LARGEST} steps are unrolled")
        visits: Vector = {}
        for _ in range(steps):
            visits = combine((ONE, visits), (ONE, entry))
            entry = combine((self.discount, times(entry, moves)))
        return visits, entry

    def run(
        self, moves: list[Vector], entries: list[Vector], steps: Poly
    ) -> list[tuple[Vector, Vector]]:
        """Return the visits of some steps, and what is left, from each entry.

        After a head, the steps come in k strides, each with matrix Q and discount g. If v m(Q) = 0,
        then v (1 + gQ + … + (gQ)^(k - 1)) is Σ c(j) v Q^j, for the coefficients c of that series
        modulo m. These stay symbols, so what is checked holds for every k.
        """
        if (count := steps.value()) is not None and count <= 64:
            return [self.unrolled(moves, entry, int(count)) for entry in entries]
        found = self.witness("series", moves, entries, steps)
        head, stride = int(found["head"]), int(found["stride"])
        require(0 < stride <= LARGEST, "series", "a stride has at least one step")
        k, g = (steps - constant(head)) * constant(Fraction(1, stride)), self.discount.power(stride)
        least = {1} if self.undiscounted else {0, 1}
        whole = self.case.is_whole(k) and self.case.signs(k) <= least
        require(
            whole or (head, stride, least) == (0, 1, {0, 1}), "series", f"{k} may not be a count"
        )
        matrix = [{i: ONE} for i in range(len(moves))]
        for _ in range(stride):
            matrix = [times(row, moves) for row in matrix]
        modulus = [*map(self.proper, found["modulus"]), ONE]
        series, results = self.series(modulus, g, k, found["roots"]), []
        for entry in entries:
            early, start = self.unrolled(moves, entry, head)
            orbit = [start]
            while len(orbit) < max(len(modulus), 2):
                orbit.append(times(orbit[-1], matrix))
            require(
                not combine(*zip(modulus, orbit, strict=False)),
                "series",
                "the modulus does not annihilate",
            )
            steady = not self.undiscounted or orbit[1].keys() == start.keys()
            require(steady, "series", "the support changes from stride to stride")
            starts = combine(*zip(series, orbit, strict=False))
            left = combine((ONE, start), (g, times(starts, matrix)), (ZERO - ONE, starts))
            results.append(
                (combine((ONE, early), (ONE, self.unrolled(moves, starts, stride)[0])), left)
            )
        return results

    def proper(self, text: str) -> Ratio:
        reader = Reader(text, self.names)
        x = reader.whole()
        require(
            all(map(self.never_zero, reader.divisors)),
            "denominator",
            f"{text[:80]} may be undefined",
        )
        return x

    def fresh(self, name: str) -> str:
        """Return a name for a bound variable, with primes until it is no parameter's."""
        while name in self.case.values or name in self.case.integers:
            name += "'"
        return name

    def series(self, modulus: list[Ratio], g: Ratio, k: Poly, roots: list[str]) -> list[Ratio]:
        def shown(x: Ratio) -> str:
            return f"({x.num})" if x.den == ONE.den else f"({x.num})/({x.den})"

        def at(coefficients: list[Ratio], z: Ratio) -> Ratio:
            return sum((c * z.power(j) for j, c in enumerate(coefficients)), ZERO)

        if len(modulus) == 2 and not g * modulus[0] + ONE:
            return [Ratio(k)]  # Each of the k terms is 1.
        x, t = self.fresh("z"), self.fresh("t")
        words = " + ".join(f"{shown(c)} {x}^{j}" for j, c in enumerate(modulus))
        meaning = f"the sum of ({shown(g)} {x})^{t} over {t} < {k}, modulo {words}"
        stem = "c"
        while any(
            re.fullmatch(stem + r"\d+_\d+", name)
            for name in [*self.case.values, *self.case.integers]
        ):
            stem += "c"
        name = self.symbols.setdefault(meaning, f"{stem}{len(self.symbols) + 1}")
        self.names |= {f"{name}_{j}": symbol(f"{name}_{j}") for j in range(len(modulus) - 1)}
        series = [Ratio(self.names[f"{name}_{j}"]) for j in range(len(modulus) - 1)]
        for z in map(self.proper, roots):
            require(not at(modulus, z), "series", "a root is no root of the modulus")
            self.powers.append((g * z, k, ONE + (g * z - ONE) * at(series, z)))
        return series

    def phases(self, phases: list[Any], entries: list[Vector]) -> list[tuple[Vector, Vector]]:
        """Return the visits of some phases, and the mass after them, from each entry."""
        done: list[tuple[Vector, Vector]] = [({}, entry) for entry in entries]
        for steps, part in phases:
            if (count := self.steps(steps)) and any(left for _, left in done):
                nodes, moves, plays, starts = self.chain(part, [left for _, left in done])
                done = [
                    (
                        combine((ONE, early), (ONE, times(visits, plays))),
                        gather((nodes[i][1], x) for i, x in left.items()),
                    )
                    for (early, _), (visits, left) in zip(
                        done, self.run(moves, starts, count), strict=True
                    )
                ]
        return done

    def forever(self, policy: Any, entry: Vector) -> Measure:
        if not entry:
            return {}
        if "mix" in policy:
            shares = self.law(enumerate(weight for weight, _ in policy["mix"])).items()
            return add_measures(
                *(self.forever(policy["mix"][i][1], combine((w, entry))) for i, w in shares)
            )
        if "phases" not in policy:
            _, moves, plays, [start] = self.chain(policy, [entry])
            return self.settle([combine((self.discount, row)) for row in moves], plays, start)
        *phases, (steps, last) = policy["phases"]
        if steps is None:
            [(early, left)] = self.phases(phases, [entry])
            return add_measures(early, self.forever(last, left))
        length = sum((self.steps(steps) for steps, _ in policy["phases"]), Poly())
        require(not self.is_zero(Ratio(length)), "model", "a round has no steps")
        states, known = list(entry), list[str]()
        while states != known:  # The chain whose step is one round, on the states that begin one.
            known, done = states, self.phases(policy["phases"], [{state: ONE} for state in states])
            states = [*dict.fromkeys([*known, *(state for _, left in done for state in left)])]
        matrix = [{states.index(s): x for s, x in left.items()} for _, left in done]
        return self.settle(
            matrix, [visits for visits, _ in done], {states.index(s): x for s, x in entry.items()}
        )

    def measure(self, policy: Any) -> Measure:
        """Return μ. That of a Markov policy is checked to be that of the policy it comes from."""
        key = json.dumps(policy)
        if key not in self.measures:
            self.define(policy)
            start = {s: x for s, x in self.law(self.mdp["start"].items()).items() if s != "end"}
            self.measures[key] = (
                self.of_markov(policy["markov"], start)
                if "markov" in policy
                else self.forever(policy, start)
            )
        return self.measures[key]

    def define(self, policy: Any) -> None:
        """A policy is undefined if a Markov policy in it is, even one with no weight."""
        kinds = policy.keys() & {"play", "modes", "mix", "phases", "markov"}
        require(len(kinds) == 1, "model", "a policy is of exactly one kind")
        for _, part in policy.get("mix", policy.get("phases", [])):
            self.define(part)
            if "markov" in part:
                self.measure(part)

    def of_markov(self, policy: Any, start: Vector) -> Measure:
        """As μ(s, a) = μ(s) π̃(a | s), this is the flow equation of π̃.

        It has one solution on the states that π̃ reaches, and μ is 0 off those. With a discount
        it is a contraction. With none, π̃'s visits are its least solution, and so are finite as μ
        is. Then no class that π̃ reaches is closed, and the powers of its matrix tend to 0.
        """
        measure = self.measure(policy)
        finite = {pair: x for pair, x in measure.items() if x is not None}
        require(len(finite) == len(measure), "markov", "an occupancy is infinite")
        inflow = times(finite, {pair: self.moves(pair) for pair in finite})
        own = gather((state, x) for (state, _), x in finite.items())
        error = combine((ONE, start), (self.discount, inflow), (ZERO - ONE, own))
        require(
            error.keys() <= {"end"}, "markov", "the occupancy fails the Markov policy's equation"
        )
        # As μ(s) is at least the chance of starting in s:
        self.nonzero += [own[s].num for s, x in start.items() if self.never_zero(x.num)]
        return measure

    # Statements.

    def policy(self, label: Any) -> Any:
        if isinstance(label, list):
            [inner] = label
            return {"markov": self.policy(inner)}
        require(label in self.policies, "scope", f"the policy {label} is not in the certificate")
        return self.policies[label]

    def raised(self, base: Ratio, exponent: Poly) -> Ratio:
        for own, k, value in self.powers:
            for multiple in range(1, 5):
                rest = (exponent - k * constant(multiple)).value()
                if not own - base and rest is not None and rest >= 0 and rest.denominator == 1:
                    return value.power(multiple) * base.power(int(rest))
        require(not base - ONE, "scope", "a symbolic power is not one that a phase gives")
        return ONE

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

    def tables(self, name: str, leaf: Any) -> Iterator[str]:
        """Check and yield the occupancy and the Markov policy, as they are written."""
        measure = self.measure(self.policy(name))
        written = {(s, a): text for s, row in leaf["occupancy"].items() for a, text in row.items()}
        require(written.keys() == measure.keys(), "occupancy", "it lists the wrong pairs")
        self.nonzero += [x.den for x in measure.values() if x]
        for (state, action), text in written.items():
            x = None if text == "oo" else self.proper(text)
            require(
                equal(x, measure[state, action]), "occupancy", f"it is wrong at {state}, {action}"
            )
            yield f"mu({state}, {action}) = {text}"
        yield "mu = 0 at every other pair"
        if None in measure.values():
            require(not leaf["markov"], "markov", "an occupancy is infinite")
            yield "so it has no Markov policy"
            return
        self.measure({"markov": self.policy(name)})
        listed = {(s, a): text for s, row in leaf["markov"].items() for a, text in row.items()}
        require(listed.keys() == measure.keys(), "markov", "it lists the wrong pairs")
        for (state, action), text in listed.items():
            reader, part = Reader(text, self.names), measure[state, action] or ZERO
            mass = sum((x or ZERO for (s, _), x in measure.items() if s == state), ZERO)
            right = equal(reader.whole() * mass, part)
            proper = all(poly.divides(mass.num * part.den) for poly in reader.divisors)
            require(right and proper, "markov", f"it is wrong at {state}, {action}")
            yield f"markov({action} | {state}) = {text}, where mu({state}) is not 0"
        yield "the Markov policy has the same occupancy"


def equal(x: Ratio | None, y: Ratio | None) -> bool:
    return x is y if x is None or y is None else not x - y


def cleared(entry: Vector) -> tuple[Poly, Vector]:
    """Return a common denominator, and the vector times it."""
    dens = [*{frozenset(x.den.items()): x.den for x in entry.values()}.values()]

    def product(factors: Iterable[Poly]) -> Poly:
        return reduce(Poly.__mul__, factors, constant(1))

    return product(dens), {
        i: Ratio(x.num * product(d for d in dens if d != x.den)) for i, x in entry.items()
    }


def is_name(word: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d]\w*", word)) and word not in ("oo", "and", "equivalent")


def region(certificate: Any, conditions: list[str]) -> Case:
    kinds = certificate["parameters"]
    require(set(kinds.values()) <= {"real", "integer"}, "region", "a parameter is real or integer")
    require(all(map(is_name, kinds)), "region", "a parameter's name is one word, and not oo")
    integers = frozenset(name for name, kind in kinds.items() if kind == "integer")
    case = Case({x: symbol(x) for x in kinds}, dict.fromkeys(kinds, UNBOUNDED), integers)
    for text in [*certificate["region"], *conditions]:
        parts = re.split(r"(<=|>=|==|!=|<|>)", text)
        require(len(parts) > 1, "region", f"{text} is no comparison")
        for left, relation, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            gap = polynomial(left, case.values) - polynomial(right, case.values)
            case = case.assume(gap, SIGNS[relation])
    require(all(case.signs(poly) for poly, _ in case.facts), "region", "it is empty")
    return case


def branches(case: Case, node: Any) -> Iterator[tuple[str, Case]]:
    """Yield the key and the case of each branch that a split must have, to cover its own case."""
    names = {x: symbol(x) for x in case.box}
    if "sign of" in node:
        poly = polynomial(node["sign of"], names)
        require(case.signs(poly), "cases", "the case to split is empty")
        for relation in ("<", "==", ">"):
            if SIGNS[relation] & case.signs(poly):
                own = case.assume(poly, SIGNS[relation])
                yield relation, replace(own, words=(*case.words, f"{poly} {relation} 0"))
        return
    name, modulus, new = node["residue of"], node["modulus"], node["quotient"]
    fresh = is_name(new) and new not in case.values and new not in case.integers
    require(
        name in case.integers & case.box.keys() and fresh, "cases", f"{name} cannot be split so"
    )
    require(0 < modulus <= LARGEST, "cases", "a modulus is positive")
    for r in range(modulus):
        value = constant(modulus) * symbol(new) + constant(r)
        own = replace(case, integers=case.integers | {new}).put(name, value)
        yield str(r), replace(own, words=(*case.words, f"{name} == {value}"))


def leaves(case: Case, node: Any) -> Iterator[tuple[Case, Any]]:
    if "sign of" not in node and "residue of" not in node:
        yield case, node
        return
    for key, own in branches(case, node):
        require(key in node, "cases", f"none covers {own.words[-1]}")
        yield from leaves(own, node[key])


def replayed(
    certificate: Any, case: Case, tree: Any, policy: str = "", claim: str | None = None
) -> Generator[str, None, str]:
    """Yield what a tree establishes. Return "whole", "assuming", "part" or "none": how much."""
    extents = set()
    for own, leaf in leaves(case, tree):
        yield f"  Where {' and '.join(own.words)}:" if own.words else "  Everywhere:"
        if "not covered" in leaf:
            yield f"    NOTHING is established ({leaf['not covered']})"
            extents.add("none")
            continue
        replay = Replay(certificate, own, leaf["witnesses"])
        lines = replay.tables(policy, leaf) if claim is None else replay.claim(claim)
        yield from (f"    {line}" for line in lines)
        require(next(replay.witnesses, None) is None, "witness", "one is left over")
        z, j = replay.fresh("z"), replay.fresh("j")
        for meaning, name in replay.symbols.items():
            yield f"    {name}_{j} is the coefficient of {z}^{j} in {meaning}"
        yield from (f"    ASSUMING that {words}" for words in replay.assumed)
        extents.add("assuming" if replay.assumed else "whole")
    if extents <= {"none"}:
        return "none"
    return "part" if "none" in extents else "assuming" if "assuming" in extents else "whole"


def tally(noun: str, extents: Counter[str]) -> str:
    """Say how many statements are established all over their region, and what of the others."""
    others = {"assuming": "only under assumptions", "part": "only in part"}
    notes = [f"{extents[key]} more {words}" for key, words in others.items() if extents[key]]
    return f"{noun} established: {extents['whole']}" + (f" ({', '.join(notes)})" if notes else "")


def check(certificate: Any, on_progress: Callable[[float], None] = lambda _: None) -> Iterator[str]:
    """Yield what is established, and last a tally; or raise `Rejected`."""
    require(certificate["format"] == FORMAT, "format", f"this checker reads format {FORMAT} only")
    kinds = ", ".join(f"{name} {kind}" for name, kind in certificate["parameters"].items())
    yield "These hold for the MDP and the policies that the certificate states."
    yield f"Parameters: {kinds or 'none'}. Region: {', '.join(certificate['region']) or 'all'}."
    policies, claims = Counter[str](), Counter[str]()
    total = len(certificate["occupancies"]) + len(certificate["claims"])
    for name, tree in certificate["occupancies"].items():
        yield f"Policy {name}"
        extent = yield from replayed(certificate, region(certificate, []), tree, policy=name)
        policies[extent] += 1
        on_progress(policies.total() / total)
    for claim in certificate["claims"]:
        yield f"Claim {claim['that']}" + "".join(f", if {text}" for text in claim["assume"])
        case = region(certificate, claim["assume"])
        extent = yield from replayed(certificate, case, claim["cases"], claim=claim["that"])
        claims[extent] += 1
        on_progress((policies.total() + claims.total()) / total)
    for item in certificate["not covered"]:
        yield f"NOT covered: {item['name']} ({item['reason']})"
    left_out = len(certificate["not covered"]) + policies["none"] + claims["none"]
    yield (
        f"The certificate is valid. {tally('Claims', claims)}. {tally('Policies', policies)}. "
        f"Left out: {left_out}."
    )


@contextmanager
def unlimited_digits() -> Iterator[None]:
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        yield
    finally:
        sys.set_int_max_str_digits(limit)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    require(len(dict(pairs)) == len(pairs), "format", "an object has a key twice")
    return dict(pairs)


def verify(
    path: str, on_progress: Callable[[float], None] = lambda _: None
) -> tuple[int, list[str]]:
    """Return the exit status, and the lines to print."""
    try:
        with unlimited_digits():
            certificate = json.loads(Path(path).read_bytes(), object_pairs_hook=without_repeats)
            status, lines = 0, [*check(certificate, on_progress)]
    except Rejected as error:
        status, lines = 1, [f"{path}: REJECTED by the rule {error.args[0]}."]
    except OSError as error:
        status, lines = 2, [f"{path}: cannot be read: {error.strerror}."]
    except Exception as error:  # Any part of the file may be missing, or of the wrong type.
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
        status, lines = 2, [f"{path}: not a well-formed certificate: {cause[:200]}."]
    return status, ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in x) for x in lines]


if __name__ == "__main__":
    code, report = verify(sys.argv[1]) if len(sys.argv) == 2 else (2, ["usage: checker.py FILE"])
    (sys.stderr if code else sys.stdout).buffer.write("\n".join([*report, ""]).encode())
    sys.exit(code)
