"""An MDP of format 2, whose numbers are read as claims are. Nothing about it is assumed."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

from .cases import SIGNS
from .graphs import components, restricted
from .leaf import Leaf
from .occupancies import Measure, Replay
from .polynomials import (
    ONE,
    ZERO,
    Poly,
    Ratio,
    Vector,
    cleared,
    combine,
    determinant,
    gather,
    total,
)
from .powers import geometric, is_zero
from .rules import Undefined, require
from .values import Value, finite, gap, greatest

T = TypeVar("T")

FIRST = ""
"""The name of the MDP that the others are variants of."""


class Model(Replay):
    """`read` evaluates a formula, perhaps at a pair. `named` gives the MDP of any name."""

    KINDS = Replay.KINDS | {"greedy", "weights"}

    def __init__(
        self,
        mdp: Any,
        name: str | None,
        leaf: Leaf,
        read: Callable[..., Value],
        named: Callable[[str], Model],
    ) -> None:
        self.name, self.read, self.named = name, read, named
        self.memory: dict[Any, Any] = {}
        super().__init__(mdp, {}, leaf)

    def remembered(self, key: Any, compute: Callable[[], T]) -> T:
        if key not in self.memory:
            self.memory[key] = compute()
        found: T = self.memory[key]
        return found

    def changed(self, key: Any, **parts: Any) -> Model:
        """Return the MDP with other parts, such as another discount. `key` names the change."""
        return self.remembered(
            key, lambda: Model(self.mdp | parts, None, self.leaf, self.read, self.named)
        )

    def horizon_of(self, mdp: Any) -> Poly | None:
        return self.steps(mdp["horizon"]) if "horizon" in mdp else None

    def episode(self, policy: Any, entry: Vector) -> Measure:
        if self.horizon is None:
            return self.forever(policy, entry)
        return {**self.phases([[Ratio(self.horizon), policy]], [entry])[0][0]}

    def pairs(self) -> list[tuple[str, str]]:
        return [(state, action) for state, row in self.mdp["outcomes"].items() for action in row]

    def start(self) -> Vector:
        return {s: x for s, x in self.law(self.mdp["start"].items()).items() if s != "end"}

    def reward(self, pair: tuple[str, str]) -> Ratio:
        """Return the mean reward."""
        return total(self.number(r) * x for (_, r), x in self.outcomes(*pair).items())

    # What format 1 could only assume, or see from a box, here has evidence.

    def never_zero(self, poly: Poly) -> bool:
        is_known = poly in self.nonzero or 0 not in self.leaf.signs(poly, [SIGNS["!="]])
        return is_known or any(poly.divides(known) for known in self.nonzero)

    def is_zero(self, x: Ratio) -> bool:
        return is_zero(self.leaf, x)

    def require_divisor(self, below: Poly, matrix: list[Vector]) -> None:
        """det(I - M) is the product of those of M's components, and each of those is positive, as
        det(I - tM) is nowhere 0 for t in [0, 1]. Each row's denominator is cleared first.
        """
        whole = ONE
        for block in components(matrix):
            rows, scale = [], ONE
            for i, (den, row) in enumerate(map(cleared, restricted(matrix, block))):
                rows.append(gather([*row.items(), (i, ONE - Ratio(den))]))
                scale *= Ratio(den)
            whole *= (own := determinant(rows))
            self.leaf.know((own * scale).num, SIGNS[">"])
        require(below.divides(whole.num), "denominator", f"{below} may be 0")
        self.leaf.know(below, SIGNS["!="])

    def series(self, modulus: list[Ratio], g: Ratio, k: Poly, roots: list[str]) -> list[Ratio]:
        """If the roots are a constant apart, the series at each is geometric: interpolate."""
        if not g and len(modulus) > 1:
            return [ONE if self.leaf.holds(Ratio(k), ">") else ZERO]
        zeros = [*map(self.proper, roots)]
        gaps = [x - y for x, y in combinations(zeros, 2)]
        is_split = len(zeros) == len(modulus) - 1 and self.case.is_whole(k)
        if not (is_split and all(x.num.value() for x in gaps)):
            return super().series(modulus, g, k, roots)
        found: Vector = {}
        for z in zeros:
            quotient = [ONE]  # Of the modulus by its factor at z, from the top, by Horner's rule.
            for c in reversed(modulus[:-1]):
                quotient.append(quotient[-1] * z + c)
            require(not quotient.pop(), "series", "a root is no root of the modulus")
            slope = math.prod((z - x for x in zeros if x - z), start=ONE)
            weight = geometric(self.leaf, g * z, k) / slope
            found = combine((ONE, found), (weight, dict(enumerate(reversed(quotient)))))
        return [found.get(j, ZERO) for j in range(len(zeros))]

    def solved(self, matrix: list[Vector], entry: Vector, *, is_column: bool = False) -> Vector:
        """The caller knows that the powers of the matrix tend to 0."""
        if not any(entry.values()):
            return {}
        found = self.leaf.witness("linear", matrix, entry, is_column)
        return self.solution(found, matrix, entry, is_column=is_column)

    def number(self, text: Any) -> Ratio:
        """A number is a formula, a formula with the pair that it is taken at, or a witness's."""
        if isinstance(text, Ratio):
            return text
        parts, known = text if isinstance(text, tuple) else (text,), len(self.entered)
        found = self.remembered(("number", text), lambda: finite(self.read(*parts)))
        del self.entered[known:]  # What a formula's own terms met is no part of the run around it.
        return found

    def chance(self, text: Any) -> Ratio:
        x = self.number(text)
        require(self.leaf.holds(x, ">="), "model", f"{str(text)[:80]} is negative")
        return x

    def law(self, table: Any) -> Vector:
        entries = [(key, self.chance(text)) for key, text in table]
        whole = total([ZERO - ONE, *(x for _, x in entries)])
        require(self.is_zero(whole), "model", "a law does not sum to 1")
        return gather((key, x) for key, x in entries if not (self.undiscounted and self.is_zero(x)))

    def outcomes(self, state: str, action: str) -> Vector:
        formula = self.mdp.get("rewards")
        return self.remembered(
            ("outcomes", state, action),
            lambda: self.law(
                ((x["next"], (formula, state, action) if formula else x["reward"]), x["prob"])
                for x in self.mdp["outcomes"][state][action]
            ),
        )

    # A Markov policy has the rows of its `home`, wherever it is run.

    def home(self, policy: Any) -> Model:
        return self.named(policy.get("home", FIRST))

    def markov_row(self, policy: Any, state: str) -> Vector | None:
        own = self.home(policy).source(policy["markov"])
        row = {a: x for a in self.mdp["outcomes"][state] if (x := own.get((state, a)))}
        return None if self.is_zero(total(row.values())) else row

    def formula_rows(self, policy: Any) -> dict[str, Vector]:
        """Return the weights of a policy from a formula. One bad row makes it undefined."""
        rows = {}
        for state, actions in self.mdp["outcomes"].items():
            row = {
                a: self.read(policy.get("greedy") or policy["weights"], state, a) for a in actions
            }
            if "greedy" in policy:
                best = greatest(self.leaf, row.values())
                row = {a: ONE for a, x in row.items() if self.is_zero(gap(x, best))}
            elif not all(isinstance(x, Ratio) and self.leaf.holds(x, ">=") for x in row.values()):
                raise Undefined("a weight is negative or infinite")
            rows[state] = {a: finite(x) for a, x in row.items()}
            if self.is_zero(total(rows[state].values())):
                raise Undefined("all the weights at a state are 0")
        return rows

    def row(self, policy: Any, mode: Any, state: str) -> Vector:
        if "markov" in policy:
            actions = self.mdp["outcomes"][state]
            row = (
                self.markov_row(policy, state) if len(actions) > 1 else dict.fromkeys(actions, ONE)
            )
        elif policy.keys() & {"greedy", "weights"}:
            row = self.weights(policy)[state]
        else:
            return super().row(policy, mode, state)
        require(row, "scope", f"a Markov policy has no row at {state}")
        kept = {
            a: x
            for a, x in (row or {}).items()
            if x and not (self.undiscounted and self.is_zero(x))
        }
        mass = total(kept.values())
        return {
            a: ONE
            if len(kept) == 1
            else Ratio(x.num) / Ratio(mass.num)
            if x.den == mass.den
            else x / mass
            for a, x in kept.items()
        }

    def weights(self, policy: Any) -> dict[str, Vector]:
        first = self.named(FIRST)
        return first.remembered(("weights", first.key(policy)), lambda: first.formula_rows(policy))

    def has_every_row(self, policy: Any) -> bool:
        if "markov" in policy:
            rows = self.mdp["outcomes"].items()
            return all(len(row) == 1 or self.markov_row(policy, state) for state, row in rows)
        return True

    def define(self, policy: Any) -> None:
        super().define(policy)
        if "markov" in policy:
            self.home(policy).source(policy["markov"])
        if policy.keys() & {"greedy", "weights"}:
            self.weights(policy)

    def source(self, policy: Any) -> Measure:
        """Return the occupancy from which a Markov policy has its rows."""
        if self.horizon is not None:
            return self.measure(policy)
        return self.remembered(
            ("source", self.key(policy)), lambda: self.of_markov(policy, self.start())
        )

    def measure(self, policy: Any) -> Measure:
        def found() -> Measure:
            self.define(policy)
            if "markov" in policy and self.home(policy) is self and self.horizon is None:
                return self.source(policy["markov"])
            return self.episode(policy, self.start())

        return self.remembered(("measure", self.key(policy)), found)

    def of_markov(self, policy: Any, start: Vector) -> Measure:
        if None in self.measure(policy).values():
            raise Undefined("an occupancy is infinite, so there is no Markov policy")
        return super().of_markov(policy, start)


class Run(NamedTuple):
    """A policy, in the MDP where it is run."""

    model: Model
    policy: Any

    def measure(self) -> Measure:
        return self.model.measure(self.policy)

    def row(self, state: str) -> Vector:
        """Return the law of a stationary policy's action."""
        self.require_stationary()
        if "markov" in self.policy and self.model.markov_row(self.policy, state) is None:
            raise Undefined("the Markov policy has no row there")
        return self.model.row(self.policy, None, state)

    def is_stationary(self) -> bool:
        return bool(self.policy.keys() & {"play", "markov", "greedy", "weights"})

    def require_stationary(self) -> None:
        require(self.is_stationary(), "claim", "a policy is not stationary")
        self.model.define(self.policy)

    def undiscounted(self) -> Run:
        own = self.model
        return (
            self if own.undiscounted else Run(own.changed("no discount", discount="1"), self.policy)
        )
