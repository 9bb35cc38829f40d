"""Derivations and closed forms as plain text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from flint import fmpq

from occproof.algebra.enclosure import ball_text
from occproof.formulas.piecewise import Branch
from occproof.model.derivation import (
    Diagram,
    Display,
    Equation,
    Figure,
    Heading,
    Listing,
    Prose,
    Statement,
    Step,
    Table,
)
from occproof.render.symbols import decimal, spelling_of
from occproof.render.tables import shared
from occproof.syntax.letters import LETTERS
from occproof.syntax.notation import ATOM, PRODUCT, SUM, Notation, printable, text
from occproof.syntax.tree import OVER, Call, is_call

_WORDS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "oo": "∞"}
_SHORT = 30
_TRANSPOSED = "⊤"
_NO_BREAK = "\N{NO-BREAK SPACE}"


def _as_word(name: str, *, is_label: bool = False) -> str:
    """Return the spelling that tells a name from another, if it needs one."""
    own = spelling_of(name, is_label=is_label)
    return printable(own.head) if own and own.is_word else ""


class Pretty(Notation):
    """Plain text for reading, with Greek letters and signs. The parser does not read it back."""

    prefixes = True

    def name(self, name: str) -> str:
        return _as_word(name) or LETTERS.get(name, name)

    def letter(self, letter: str) -> str:
        return _as_word(letter, is_label=True) or LETTERS.get(letter, letter)

    def label(self, label: str) -> str:
        if label == _TRANSPOSED:
            return label
        return _as_word(label, is_label=True) or super().label(label)

    def word(self, word: str) -> str:
        return _WORDS.get(word, word)

    def times(self) -> str:
        return "·"

    def function(self, expr: Call) -> str:
        match expr.head, expr.args:
            case "sum" | "product", (term, index, first, last):
                sign = "Σ" if expr.head == "sum" else "Π"
                return f"{sign}[{self(index)} = {self(first)}..{self(last)}] {self(term, PRODUCT)}"
            case "rootsum", (term, _, polynomial):
                return f"Σ[{self(polynomial)} = 0] {self(term, PRODUCT)}"
            case "sum" | "min" | "max" | "sup" | "inf", (Call("for", (body, *clauses)),):
                sign = "Σ" if expr.head == "sum" else expr.head
                signs = (f"{sign}[{self.range_of(clause)}]" for clause in clauses)
                return " ".join([*signs, self(body, PRODUCT)])
            case "all" | "any", (Call("for"),):
                return self.quantified(expr)
            case "diff", (x, by):
                return f"∂[{self(by)}] {self(x, ATOM)}"
            case "limit", (x, by, at):
                return f"lim[{self(by)} → {self(at)}] {self(x, PRODUCT)}"
            case "sup" | "inf", (over,) if is_call(over, OVER):
                return "{}[{}] {}".format(expr.head, *self.varied(over))
            case "list", items:
                return ", ".join(map(self, items))
            case "rounded", (value,):
                return f"{decimal(value, 10)} (rounded)"
            case "between", (fmpq() as low, fmpq() as high):
                return ball_text(low, high)
            case "set", (x,):
                return f"{{{self(x)}}}"
            case "lim", (x,):
                return f"lim {self(x, PRODUCT)}"
            case "qed", _:
                return "∎"
        return super().function(expr)


pretty = Pretty()


def _unbreakable(prose: Prose) -> str:
    """Write prose with no-break spaces inside its formulas."""
    return "".join(
        printable(x) if isinstance(x, str) else pretty(x).replace(" ", _NO_BREAK) for x in prose
    )


def words(prose: Prose) -> str:
    return _unbreakable(prose).replace(_NO_BREAK, " ")


def _wrapped(line: str, width: int, rest: str = "") -> list[str]:
    """Break a line at its ordinary spaces. `rest` indents each line after the first."""
    lines = textwrap.wrap(
        line,
        width,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace(_NO_BREAK, " ") for line in lines]


def _glued(formula: str) -> str:
    """Leave a line free to break only before a sign, and not inside short brackets."""
    characters = list(re.sub(r" (?![-+≤≥] )", _NO_BREAK, formula))
    opened = []
    for i, c in enumerate(formula):
        if c in "([":
            opened.append(i)
        elif c in ")]" and opened and i - (start := opened.pop()) < _SHORT:
            characters[start:i] = formula[start:i].replace(" ", _NO_BREAK)
    return "".join(characters)


def _equation(equation: Equation, width: int) -> Iterator[str]:
    first, *others = (_glued(pretty(side, SUM)) for side in equation.sides)
    if equation.reason:
        others[-1] += f"   ({_unbreakable(equation.reason)})".replace(" ", _NO_BREAK)
    lines = [f"    {first}"]
    for side in others:
        if len(lines[-1]) + len(side) + 3 <= width or len(lines[-1]) < _SHORT:
            lines[-1] += f"{_NO_BREAK}={_NO_BREAK}{side}"
        else:
            lines.append(f"      ={_NO_BREAK}{side}")
    for line in lines:
        yield from _wrapped(line, width, " " * 10)


def _table(table: Table, width: int) -> Iterator[str]:
    rows = [[*map(_unbreakable, row)] for row in (table.head, *table.rows)]
    wanted = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths = shared(wanted, width - 4 - 2 * len(wanted))
    rows.insert(1, ["-" * x for x in widths])
    for row in rows:
        for line in zip_longest(*map(_wrapped, row, widths), fillvalue=""):
            yield ("    " + "  ".join(map(str.ljust, line, widths))).rstrip()


def derivation_text(steps: Sequence[Step], width: int = 100) -> str:
    lines: list[str] = []
    steps = [step for step in steps if not isinstance(step, Diagram)]
    for i, step in enumerate(steps):
        if i and not all(isinstance(x, Equation | Display) for x in (steps[i - 1], step)):
            lines.append("")
        if isinstance(step, Equation):
            lines += _equation(step, width)
        elif isinstance(step, Display):
            lines += _wrapped(f"    {_glued(pretty(step.formula))}", width, " " * 10)
        elif isinstance(step, Listing):
            lines += [f"    {line}".rstrip() for line in step.lines]
        elif isinstance(step, Table):
            lines += _table(step, width)
        elif isinstance(step, Figure):
            lines += _wrapped(
                f"[Figure, drawn by --plot or --latex: {_unbreakable(step.caption)}]", width
            )
        elif isinstance(step, Heading):
            title = _wrapped(_unbreakable(step.words), width) or [""]
            rule = ["=", "=", "-", ""][step.level] * max(map(len, title))
            lines += [*title, rule] if rule else [f"## {' '.join(title)}"]
        elif isinstance(step, Statement):
            formula = " and ".join(_glued(pretty(x, step.binding)) for x in step.formulas)
            lines += _wrapped(f"{step.lead} {_unbreakable(step.head)}", width)
            lines += _wrapped(f"    {formula}", width, " " * 10)
            lines += _wrapped(_unbreakable(step.remark), width)
        elif not isinstance(step, Diagram):
            lines += _wrapped(_unbreakable(step.words), width)
    return "\n".join(lines)


def branches_text(branches: Sequence[Branch]) -> str:
    """Write a closed form in the spelling of case files, a line for each part of the region."""
    values = ["undecided" if branch.value is None else text(branch.value) for branch in branches]
    width = min(max(map(len, values), default=0), 60)
    lines = []
    for value, branch in zip(values, branches, strict=True):
        where = " and ".join(map(text, branch.conditions))
        line = f"{value:{width}}  if {where}" if where else value
        lines.append(line + (f"  ({printable(branch.reason)})" if branch.reason else ""))
    return "\n".join(lines)
