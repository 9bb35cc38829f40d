"""What a proof is made of."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from occproof.algebra.scalar import Scalar
from occproof.decide.rules import Rule
from occproof.general.statements import HasSign, Statement
from occproof.general.tensors import Index, Product, Sum, Symbol
from occproof.model.derivation import Prose


@dataclass(frozen=True, eq=False)
class Reason:
    """Why something is known: by cited rules, by a lemma, or else by hypothesis or definition."""

    words: Prose
    """A noun phrase. Its formulas are in the claim language."""
    rules: tuple[Rule, ...] = ()
    lemma: Lemma | None = None


@dataclass(frozen=True, eq=False)
class Relation:
    """`sum` is 0 at all values of `indices`. Its other free indices are fixed."""

    indices: tuple[Index, ...]
    sum: Sum
    reason: Reason


class Line(NamedTuple):
    """A relation at some indices, times a product, and summed over the negative indices."""

    relation: Relation
    at: tuple[Index, ...]
    multiplier: Product


@dataclass(frozen=True)
class Combination:
    """The goal's sum is that of the weighted lines, which are 0, and of the remainder."""

    goal: HasSign
    lines: tuple[tuple[Line, Scalar], ...]
    remainder: Sum
    signs: Mapping[Symbol, Reason]
    """Why each factor of the remainder is nonnegative, unless it occurs as a square."""


class Move(Enum):
    """The ways to reduce a goal to others."""

    ANY_INDICES = auto()
    """Fix indices, of which nothing is known."""
    WITNESS = auto()
    """Fix indices that a known statement says exist."""
    WORST = auto()
    """Suppose that the fixed indices are those where the goal's sum is least, and at most 0."""
    OTHERWISE = auto()
    """Suppose that the other alternatives fail."""
    CONTRARY = auto()
    """Suppose the goal false, and derive a contradiction."""
    ATTAINED = auto()
    """Fix indices at which an extremum is attained."""
    CASE = auto()
    """Suppose one of some cases, which together cover all."""
    SCALED = auto()
    """Multiply the goal by something that is known to be positive."""


@dataclass(frozen=True)
class Supposition:
    move: Move
    indices: tuple[Index, ...]
    supposed: Statement
    then: Proof


@dataclass(frozen=True)
class Parts:
    """All of these are needed. With none, there is nothing to prove."""

    parts: tuple[Proof, ...]


Proof = Combination | Supposition | Parts


@dataclass(frozen=True, eq=False)
class Lemma:
    statement: Statement
    proof: Proof


def reasons_of(step: Combination) -> list[Reason]:
    return list(
        dict.fromkeys([*(line.relation.reason for line, _ in step.lines), *step.signs.values()])
    )


def combinations_in(proof: Proof) -> Iterator[Combination]:
    """Yield the combinations of a proof, and those of the lemmas that it uses."""
    if isinstance(proof, Combination):
        yield proof
        for reason in reasons_of(proof):
            if reason.lemma:
                yield from combinations_in(reason.lemma.proof)
    else:
        for part in proof.parts if isinstance(proof, Parts) else [proof.then]:
            yield from combinations_in(part)
