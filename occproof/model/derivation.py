"""Derivations: what renderers are given. Words are plain text, and formulas are trees."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from occproof.syntax.notation import AND, CHOICE, NOT, binding, printable
from occproof.syntax.tree import Expr

Prose = tuple[str | Expr, ...]


@dataclass(frozen=True)
class Heading:
    level: int
    words: Prose


@dataclass(frozen=True)
class Paragraph:
    words: Prose


@dataclass(frozen=True)
class Equation:
    """A chain of equal quantities, and the reason why they are equal."""

    sides: tuple[Expr, ...]
    reason: Prose = ()


@dataclass(frozen=True)
class Display:
    """A statement on a line of its own."""

    formula: Expr
    supposing: tuple[Expr, ...] = ()
    """It is true wherever these are. The words around it have said so, and they are not shown."""


@dataclass(frozen=True)
class Listing:
    """The text of a file, to be shown as it is."""

    text: str

    @property
    def lines(self) -> list[str]:
        return [printable(line) for line in self.text.rstrip("\n").split("\n")]


@dataclass(frozen=True)
class Table:
    head: tuple[Prose, ...]
    rows: tuple[tuple[Prose, ...], ...]


class Mark(Enum):
    """What a plot says of a claim at one point."""

    HOLDS = "holds"
    FAILS = "fails"
    UNDEFINED = "undefined"
    UNDECIDED = "undecided"
    EXCLUDED = "not assumed"
    WITNESS = "witness"


@dataclass(frozen=True)
class Curve:
    label: Expr
    points: tuple[tuple[float, float], ...]
    """Rounded for display. A nan is a gap."""
    marks: bool = False
    verdict: Mark | None = None
    """If there is one, each point has its mark, and the points are not joined."""


@dataclass(frozen=True)
class Figure:
    caption: Prose
    x_label: Expr
    y_label: Expr | None
    """None for marks along one axis."""
    curves: tuple[Curve, ...]
    log_x: bool = False
    is_plane: bool = False
    """Whether both axes are parameters."""


@dataclass(frozen=True)
class Diagram:
    """One with no nodes stands for a diagram that would have too many parts."""

    nodes: tuple[str, ...]
    starts: tuple[str, ...]
    arrows: Mapping[tuple[str, str], tuple[Prose, ...]]
    """The lines of each label, by source and target."""
    caption: Prose = ()


@dataclass(frozen=True)
class Statement:
    """A claim, with its verdict."""

    verdict: str
    status: str
    name: str
    given: Prose
    formulas: tuple[Expr, ...]
    """The parts that "and" joins."""
    remark: Prose
    ranging: Prose = ()
    """What it leaves free beside the parameters, such as "every finite MDP"."""
    number: int | None = None

    @property
    def lead(self) -> str:
        """The words in bold before it."""
        number = "" if self.number is None else f"Claim {self.number}. "
        return f"{number}{self.verdict.capitalize()}."

    @property
    def head(self) -> Prose:
        if self.ranging:
            name = f"{self.name.rstrip('.')}. " if self.name else ""
            return name, "For ", *joined(filter(None, [self.ranging, self.given]), ", "), ":"
        given = (" (" if self.name else "(", *self.given, ")") if self.given else ()
        return self.name, *given

    @property
    def binding(self) -> int:
        return NOT if len(self.formulas) > 1 else CHOICE


Step = Heading | Paragraph | Equation | Display | Listing | Table | Figure | Diagram | Statement
Place = tuple[str, ...]
"""A state, or a state and an action."""


@dataclass(frozen=True)
class Part:
    """What a derivation found on one part of the region."""

    conditions: tuple[Expr, ...]
    outcome: str
    """Of the claim μ^π̃ = μ^π: "proved", "false", "undefined" or "undecided"."""
    reason: str = ""
    occupancy: Mapping[Place, Expr] = field(default_factory=dict)
    markov: Mapping[Place, Expr] = field(default_factory=dict)


@dataclass(frozen=True)
class PolicyDerivation:
    """The derivation for one policy."""

    policy: str
    steps: tuple[Step, ...]
    parts: tuple[Part, ...]

    @property
    def complete(self) -> bool:
        return all(part.outcome != "undecided" for part in self.parts)


def with_formulas(step: Step, change: Callable[[Expr], Expr]) -> Step:
    """Return the step with each of its formulas changed."""

    def prose(words: Prose) -> Prose:
        return tuple(x if isinstance(x, str) else change(x) for x in words)

    match step:
        case Heading() | Paragraph():
            return replace(step, words=prose(step.words))
        case Equation(sides, reason):
            return Equation(tuple(map(change, sides)), prose(reason))
        case Display(formula, supposing):
            return Display(change(formula), tuple(map(change, supposing)))
        case Listing():
            return step
        case Figure(caption, x_label, y_label, curves, log_x, is_plane):
            y_label = None if y_label is None else change(y_label)
            curves = tuple(replace(curve, label=change(curve.label)) for curve in curves)
            return Figure(prose(caption), change(x_label), y_label, curves, log_x, is_plane)
        case Table(head, rows):
            return Table(tuple(map(prose, head)), tuple(tuple(map(prose, row)) for row in rows))
        case Diagram(arrows=arrows, caption=caption):
            arrows = {ends: tuple(map(prose, lines)) for ends, lines in arrows.items()}
            return replace(step, arrows=arrows, caption=prose(caption))
        case Statement(given=given, formulas=formulas, remark=remark):
            formulas = tuple(map(change, formulas))
            step = replace(step, ranging=prose(step.ranging), given=prose(given))
            return replace(step, formulas=formulas, remark=prose(remark))


def formulas_in(step: Step) -> list[Expr]:
    found: list[Expr] = []

    def note(formula: Expr) -> Expr:
        found.append(formula)
        return formula

    with_formulas(step, note)
    return found


def say(*words: str | Expr) -> Paragraph:
    return Paragraph(words)


def equal(*sides: Expr, reason: Prose = ()) -> Equation:
    """Return the chain, without a side that repeats the one before it."""
    kept = [side for i, side in enumerate(sides) if i == 0 or side != sides[i - 1]]
    return Equation(tuple(kept) if len(kept) > 1 else sides[:2], reason)


def joined(items: Iterable[Prose], joint: str, last: str | None = None) -> Prose:
    found: list[str | Expr] = []
    for i, item in enumerate(own := list(items)):
        if i > 0:
            found.append(last if last and i == len(own) - 1 else joint)
        found += item
    return tuple(found)


def listed(items: Sequence[Expr]) -> Prose:
    """Return "a", "a and b", or "a, b and c". An item with an "or" of its own is bracketed."""
    own = (("(", x, ")") if len(items) > 1 and binding(x) < AND else (x,) for x in items)
    return joined(own, ", ", " and ")
