"""An MDP of format 2, whose numbers are read as claims are. Nothing about it is assumed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from .cases import SIGNS
from .graphs import components, restricted
from .leaf import Leaf
from .occupancies import Measure, Replay, parts_of
from .polynomials import ONE, ZERO, Poly, Ratio, Vector, cleared, determinant, gather, total
from .rules import Undefined, require

T = TypeVar("T")

FIRST = ""
"""The name of the MDP that the others are variants of."""


class Model(Replay):
    """`read` evaluates a formula, perhaps at a pair. `named` gives the MDP of any name."""

    def __init__(
        self,
        mdp: Any,
        name: str | None,
        leaf: Leaf,
        read: Callable[..., Ratio],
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
        return self.leaf.holds(x, "==")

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
        parts = text if isinstance(text, tuple) else (text,)
        return self.remembered(("number", text), lambda: self.read(*parts))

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
        mass = total(row.values())
        return None if self.is_zero(mass) else {action: x / mass for action, x in row.items()}

    def row(self, policy: Any, mode: Any, state: str) -> Vector:
        if "markov" in policy:
            row = self.markov_row(policy, state)
            require(row, "scope", f"a Markov policy has no row at {state}")
            own = (row or {}).items()
            return {a: x for a, x in own if not (self.undiscounted and self.is_zero(x))}
        return super().row(policy, mode, state)

    def has_every_row(self, policy: Any) -> bool:
        if "markov" in policy:
            return all(self.markov_row(policy, state) for state in self.mdp["outcomes"])
        return all(map(self.has_every_row, parts_of(policy)))

    def define(self, policy: Any) -> None:
        super().define(policy)
        if "markov" in policy:
            self.home(policy).source(policy["markov"])

    def source(self, policy: Any) -> Measure:
        """Return the occupancy from which a Markov policy has its rows."""
        return self.remembered(
            ("source", self.key(policy)), lambda: self.of_markov(policy, self.start())
        )

    def measure(self, policy: Any) -> Measure:
        def found() -> Measure:
            self.define(policy)
            if "markov" in policy and self.home(policy) is self:
                return self.source(policy["markov"])
            return self.forever(policy, self.start())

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
        if "markov" not in self.policy:
            return self.model.row(self.policy, None, state)
        if (row := self.model.markov_row(self.policy, state)) is None:
            raise Undefined("the Markov policy has no row there")
        return row

    def require_stationary(self) -> None:
        require(self.policy.keys() & {"play", "markov"}, "claim", "a policy is not stationary")
        self.model.define(self.policy)

    def undiscounted(self) -> Run:
        own = self.model
        return (
            self if own.undiscounted else Run(own.changed("no discount", discount="1"), self.policy)
        )
