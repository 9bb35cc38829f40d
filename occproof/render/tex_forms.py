"""A closed form as one formula for math mode, with its cases and the definitions of its parts."""

import re
from collections.abc import Sequence

from occproof.explain.short_forms import Lettering, short_form
from occproof.formulas.piecewise import Branch
from occproof.render.tex_fitted import MARGIN, fitted
from occproof.render.tex_lines import broken
from occproof.render.tex_notation import tex
from occproof.render.tex_widths import points
from occproof.syntax.notation import SUM
from occproof.syntax.tree import Expr

BESIDE_A_NAME = 284.5
"""10 cm. It leaves room for a left side, on the line of an article."""
_BRACE, _GAP, _MOST_TALL_ROWS = 12, 10, 6
_WHERE, _UNDER_WHERE = r"\text{where }", r"\phantom{\text{where }}"


def _digits(expr: Expr) -> float:
    """Return the width of a formula on one line, in digits."""
    return points(tex(expr)) / 5


def _value(branch: Branch, room: float) -> str:
    return r"\text{undecided}" if branch.value is None else fitted(branch.value, room)


def _test(branch: Branch, room: float) -> str:
    return r"\text{if } " + r",\ ".join(fitted(x, room) for x in branch.conditions)


def _cases(branches: Sequence[Branch], room: float) -> str:
    """Set conditions beside their values if they fit there, and otherwise below."""
    values = [_value(x, room) for x in branches]
    tests = [_test(x, room - 2 * _GAP) for x in branches]
    if max(map(points, values)) + _GAP + max(map(points, tests)) <= room:
        cases = [[f"{_displayed(x)} & {y}"] for x, y in zip(values, tests, strict=True)]
    else:
        cases = [_over(x, y, room) for x, y in zip(values, tests, strict=True)]
    # In an array, a gap is a least depth. A fraction has most of its own already.
    rows = [
        (row, "2.5ex" if r"\displaystyle" in row else "1ex" if i == len(own) else "")
        for own in cases
        for i, row in enumerate(own, 1)
    ]
    return _environment("cases", "", rows)


def _environment(name: str, option: str, rows: Sequence[tuple[str, str]]) -> str:
    """Each row comes with the gap below it, if any."""
    ended = [rf"{row} \\[{gap}]" if gap else rf"{row} \\" for row, gap in rows[:-1]]
    return "\n".join([rf"\begin{{{name}}}{option}", *ended, rows[-1][0], rf"\end{{{name}}}"])


def _over(value: str, test: str, room: float) -> list[str]:
    """Return the rows of one case, whose conditions have no column of their own."""
    rows = broken(value, room)
    if points(last := f"{rows[-1]} \\quad {test}") <= room:
        rows[-1] = last
    else:
        rows += (rf"\qquad {x}" for x in broken(test, room - 2 * _GAP))
    # A leading sign is no prefix. Many rows keep small fractions, since no page can end among them.
    rows = [re.sub(r"^\\quad ", r"\\quad{} ", x) for x in rows]
    return rows if len(rows) > _MOST_TALL_ROWS else [*map(_displayed, rows)]


def _is_tall(row: str) -> bool:
    return bool(re.search(r"\\(frac|sum|prod|begin)", row))


def _displayed(cell: str) -> str:
    """The cells of `cases` would have small fractions."""
    return rf"\displaystyle {cell}" if _is_tall(cell) else cell


def form_latex(branches: Sequence[Branch], lettering: Lettering, width: float) -> str:
    """Return a formula of at most this width, whose first row is level with what precedes it."""
    unbroken = width - MARGIN
    if len(branches) > 1:  # Conditions stand beside their values, unless they are very long.
        tests = max(points(_test(x, width)) for x in branches)
        unbroken = width - _BRACE - (_GAP + tests if tests < width / 2 else MARGIN)
    form = short_form(branches, lettering, unbroken / 5, _digits)
    if len(form.branches) == 1:
        rows = broken(_value(form.branches[0], width), width - points(","))
    else:
        rows = [_cases(form.branches, width - _BRACE)]
    if form.definitions and len(form.branches) == 1:
        rows[-1] += ","
    room = width - points(_WHERE + ",")
    for i, (letter, part) in enumerate(form.definitions.items(), 1):
        head = f"{tex(letter)} = "
        first, *others = broken(head + fitted(part, room, SUM), room)
        rows += [f"{_WHERE if i == 1 else _UNDER_WHERE} {first}"]
        rows += [f"{_UNDER_WHERE}{x}" for x in others]
        if i < len(form.definitions):
            rows[-1] += ","
    if len(rows) == 1:
        return rows[0]
    spaced = [(f"&{x}", "1ex" if _is_tall(x) else "") for x in rows]
    return _environment("aligned", "[t]", spaced)
