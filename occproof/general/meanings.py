"""What each symbol stands for. A meaning holds at every value of its `indices`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from occproof.general.statements import Statement
from occproof.general.tensors import Index, Sum, Symbol
from occproof.model.derivation import Prose
from occproof.syntax.tree import Expr, Name

PLACES = tuple(Name(f"#place {i}") for i in range(12))
"""In a `Named`, these stand for the symbol's indices."""


@dataclass(frozen=True)
class Named:
    """A term of the claim language, or a letter that a proof introduces, at `PLACES`."""

    expr: Expr
    introduction: Prose = ()
    """What a reader must be told of a letter: the end of a sentence that begins with it."""


@dataclass(frozen=True)
class Bracket:
    """A sum, taken as one factor."""

    indices: tuple[Index, ...]
    sum: Sum


@dataclass(frozen=True)
class Function:
    """A function of a sum. It is taken to be 0 where it is undefined."""

    head: Literal["inv", "log", "exp", "sqrt"]
    indices: tuple[Index, ...]
    argument: Sum


class Member(NamedTuple):
    """The values of a sum, at all `indices` that meet a condition."""

    indices: tuple[Index, ...]
    condition: Statement
    value: Sum


@dataclass(frozen=True)
class Choice:
    """One of the members' values, or 0 if there is none. "if" is 1 or 0, as its members say."""

    head: Literal["max", "min", "abs", "if"]
    indices: tuple[Index, ...]
    members: tuple[Member, ...]

    def at(self, places: tuple[Index, ...]) -> list[Member]:
        new = dict(zip(self.indices, places, strict=True))
        return [Member(own, test.renamed(new), x.renamed(new)) for own, test, x in self.members]


@dataclass(frozen=True)
class Derivative:
    of: Symbol
    parameter: str


Meaning = Named | Bracket | Function | Choice | Derivative
