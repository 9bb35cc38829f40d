"""Derivations and closed forms as LaTeX, and as Markdown with LaTeX formulas for notebooks."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from flint import fmpq

from occproof.algebra.notation import SUM, printable
from occproof.algebra.piecewise import Branch
from occproof.algebra.syntax import Call, Expr, is_call
from occproof.model.derivation import Equation, Figure, Heading, Paragraph, Prose, Step
from occproof.render.figures import figure_latex, image
from occproof.render.terminal import pretty
from occproof.render.tex_notation import breakable_tex, escaped, tex, width_of

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2.5cm]{geometry}
\usepackage{amsmath,amssymb}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\sloppy
"""
_HEADINGS = [r"\section*", r"\section*", r"\subsection*", r"\subsubsection*"]

# About how many characters fit on a line of a one-column paper, and on its left side.
_LINE, _LEFT = 62, 24


def _width(expr: Expr) -> int:
    """Estimate the typeset width, in characters."""
    if isinstance(expr, fmpq):
        return max(len(str(expr.p)), len(str(expr.q)))
    if is_call(expr, "between") or is_call(expr, "rounded"):
        return len(pretty(expr))
    if is_call(expr, "*"):
        below = sum(_width(x.args[0]) for x in expr.args if is_call(x, "inv"))
        return max(
            below, sum(_width(x) + 2 * is_call(x, "+") for x in expr.args if not is_call(x, "inv"))
        )
    if is_call(expr, "+"):
        return sum(_width(x) + 2 for x in expr.args) - 2
    if isinstance(expr, Call):
        own = {"^": 0, "neg": 1, "sum": -3, "product": -3, "compare": 2}.get(
            expr.head, len(expr.head) + 2
        )
        return own + sum(_width(x) + 2 * is_call(x, "+") for x in expr.args)
    return sum(map(width_of, pretty(expr)))


def _prose(words: Prose, escape: Callable[[str], str] = escaped) -> str:
    return "".join(escape(x) if isinstance(x, str) else f"${breakable_tex(x)}$" for x in words)


def _rows(equation: Equation) -> list[str] | None:
    """Return the rows of an alignment, or None if some side is too wide for one."""
    first, *others = equation.sides
    if _width(first) > _LEFT or any(_width(side) > _LINE - _LEFT / 2 for side in others):
        return None
    rows, used = [f"{tex(first, SUM)} &"], 0
    for side in others:
        if used and used + _width(side) > _LINE - _LEFT:
            rows, used = [*rows, "&"], 0
        rows[-1] += f"{' ' * bool(used)}= {tex(side, SUM)}"
        used += _width(side) + 2
    note = sum(len(x) if isinstance(x, str) else _width(x) for x in equation.reason)
    if note and used + note > _LINE:
        rows.append("&")
    rows[-1] += _reason(equation)
    return rows


def _reason(equation: Equation) -> str:
    return f" \\qquad\\text{{({_prose(equation.reason)})}}" if equation.reason else ""


def _blocks(steps: Sequence[Step]) -> Iterator[Heading | Paragraph | Figure | str | list[str]]:
    """Yield words, the rows of each alignment, and each formula that has to flow like text."""
    for is_equation, run in groupby(steps, lambda step: isinstance(step, Equation)):
        found = list(run)
        yield from (step for step in found if not isinstance(step, Equation))
        laid = [(step, _rows(step)) for step in found if is_equation and isinstance(step, Equation)]
        for fits, group in groupby(laid, lambda pair: pair[1] is not None):
            if fits:
                yield [row for _, rows in group for row in rows or ()]
            else:
                yield from (
                    " = ".join(map(_flowing, step.sides)) + _reason(step) for step, _ in group
                )


def _flowing(side: Expr) -> str:
    return tex(side, SUM) if _width(side) <= _LINE / 2 else breakable_tex(side, SUM)


def derivation_latex(steps: Sequence[Step]) -> str:
    parts = []
    for block in _blocks(steps):
        if isinstance(block, Heading):
            parts.append(f"\n{_HEADINGS[block.level]}{{{_prose(block.words)}}}")
        elif isinstance(block, Paragraph):
            parts.append(f"\n{_prose(block.words)}")
        elif isinstance(block, Figure):
            drawing = f"{figure_latex(block)}\\\\*\n{{\\small {_prose(block.caption)}}}"
            parts.append(f"\\begin{{center}}\n{drawing}\n\\end{{center}}")
        elif isinstance(block, str):
            # TeX reads a line at a time, into a buffer of fixed size.
            formula = block.replace(r"\allowbreak ", "\\allowbreak\n").replace(" + ", "\n+ ")
            parts.append(
                f"\\begin{{quote}}\\raggedright\n$\\displaystyle {formula}$\n\\end{{quote}}"
            )
        else:
            parts.append("\\begin{align*}\n" + " \\\\\n".join(block) + "\n\\end{align*}")
    return "\n".join(parts).strip()


def document(body: str) -> str:
    plots = "\\usepackage{pgfplots}\n\\pgfplotsset{compat=1.16}\n" * ("\\begin{axis}" in body)
    return f"{_PREAMBLE}{plots}\\begin{{document}}\n{body}\n\\end{{document}}"


def _inert(words: str) -> str:
    """Return `words` for Markdown, with nothing that it, HTML or MathJax would act on."""
    coded = "".join(c if c.isalnum() or c in " ,.:;'" else f"&#{ord(c)};" for c in printable(words))
    return coded.replace("&#36;", "<span>&#36;</span>").replace("&#92;", "<span>&#92;</span>")


def derivation_markdown(steps: Sequence[Step]) -> str:
    parts = []
    for block in _blocks(steps):
        if isinstance(block, Heading | Paragraph):
            marks = "#" * (block.level + 2) + " " if isinstance(block, Heading) else ""
            parts.append(marks + _prose(block.words, _inert))
        elif isinstance(block, Figure):
            picture = b64encode(image([block], "png", captions=False)).decode()
            parts += [f"![](data:image/png;base64,{picture})", _prose(block.caption, _inert)]
        elif isinstance(block, str):
            parts.append(f"$\\displaystyle {block}$".replace(r"\allowbreak", ""))
        else:
            parts.append("$$\\begin{aligned}" + r" \\ ".join(block) + "\\end{aligned}$$")
    return "\n\n".join(parts).replace(r"\allowbreak", "")


def branches_latex(branches: Sequence[Branch]) -> str:
    values = [
        r"\text{undecided}" if branch.value is None else tex(branch.value) for branch in branches
    ]
    if len(branches) == 1:
        return values[0]
    conditions = [r",\ ".join(map(tex, branch.conditions)) for branch in branches]
    rows = [
        f"{value} & \\text{{if }} {where}" for value, where in zip(values, conditions, strict=True)
    ]
    return "\\begin{cases}\n" + " \\\\\n".join(rows) + "\n\\end{cases}"
