"""Equations and statements as the rows of an alignment, no wider than the page's line."""

from collections.abc import Callable, Sequence

from occproof.model.derivation import Equation, Prose
from occproof.render.page import page
from occproof.render.tex_fitted import fitted
from occproof.render.tex_lines import INDENT, broken, widest_piece
from occproof.render.tex_widths import points
from occproof.syntax.notation import CHOICE, SUM
from occproof.syntax.tree import Expr

_SLACK = 6
_LEFT = 0.4
"""The largest share of a line that left sides take, if equations are aligned at their signs."""


def _room() -> float:
    return page().width - _SLACK


def statement_rows(formulas: Sequence[Expr], at_least: int = CHOICE) -> list[str]:
    """Return the rows of some formulas that "and" joins."""
    written = [fitted(x, _room(), at_least) for x in formulas]
    if points(whole := r" \quad\text{and}\quad ".join(written)) <= _room():
        return [f"&{whole}"]
    parts = [written[0], *(rf"\text{{and }} {x}" for x in written[1:])]
    return [f"&{line}" for part in parts for line in broken(part, _room())]


def _chain(first: str, sides: Sequence[str], room: float, indent: str) -> list[str]:
    """Add sides to what is `first`. One that does not fit on the line begins another."""
    lines = broken(first, room)
    for side in sides:
        is_alone = len(lines) == 1 and lines[0] == first
        if points(own := f"{lines[-1]} = {side}") <= room and (is_alone or " + " not in lines[-1]):
            lines[-1] = own
        elif is_alone and first and points(first) + widest_piece(f"= {side}") <= room * 0.8:
            lines = broken(own, room)
        else:
            lines += [indent + x for x in broken(f"= {side}", room - points(indent))]
    return [line.strip() for line in lines if line]


def _with_reason(
    lines: list[str], reason: Prose, room: float, prose: Callable[[Prose], str]
) -> None:
    """Put a reason in brackets after the last line, or else on lines of its own."""
    whole = rf"\qquad\text{{({prose(reason)})}}"
    if points(lines[-1] + whole) <= room:
        lines[-1] += f" {whole}"
    elif points(whole) <= room or page().is_mathjax:
        lines.append(whole)
    else:
        box = f"\\parbox[t]{{{(room - 20) / 10:.1f}em}}"
        lines.append(f"\\qquad{box}{{\\raggedright({prose(reason)})}}")


def equation_rows(equations: Sequence[Equation], prose: Callable[[Prose], str]) -> list[str]:
    """Align equations at their first signs, if that leaves room, and otherwise on the left."""
    room = _room()
    chains = [[fitted(side, room, SUM) for side in x.sides] for x in equations]
    left = max(points(first) for first, *_ in chains)
    rights = [f"{INDENT}= {side}" for _, *others in chains for side in others]
    is_aligned = left <= _LEFT * room and all(left + widest_piece(x) + 20 <= room for x in rights)
    room -= left if is_aligned else 0
    rows = []
    for equation, (first, *others) in zip(equations, chains, strict=True):
        lines = _chain("", others, room, "") if is_aligned else _chain(first, others, room, INDENT)
        if equation.reason:
            _with_reason(lines, equation.reason, room, prose)
        rows += [f"{first} &{lines[0]}" if is_aligned else f"&{lines[0]}"]
        rows += [f"&{line}" for line in lines[1:]]
    return rows
