"""Derivations and closed forms as LaTeX."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from string import punctuation

from occproof.formulas.piecewise import Branch
from occproof.model.derivation import (
    Diagram,
    Display,
    Equation,
    Figure,
    Heading,
    Listing,
    Paragraph,
    Prose,
    Statement,
    Step,
    Table,
)
from occproof.render.diagram import Drawing, laid_out
from occproof.render.figures import figure_latex
from occproof.render.tables import table_latex
from occproof.render.tex_notation import breakable_tex, escaped, proof_line, tex
from occproof.render.widths import inline_width, width
from occproof.syntax.notation import SUM
from occproof.syntax.tree import Expr, is_call

_PREAMBLE = r"""\documentclass[fleqn]{article}
\usepackage[margin=2.5cm]{geometry}
\usepackage{amsmath,amssymb}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\sloppy
"""
_HEADINGS = [r"\section*", r"\subsection*", r"\subsubsection*", r"\paragraph*"]

# About how many characters fit on a line of a one-column paper, and on its left side.
_LINE, _LEFT = 62, 24
_CODES = {"'": 13, "`": 18}  # In the typewriter font, these are the upright ones.
_HANGING = (
    r"\raggedright\leftskip=4.5em \parindent=-2em \parskip=4pt \lineskiplimit=3pt \lineskip=4pt"
)


def prose(words: Prose, escape: Callable[[str], str] = escaped) -> str:
    """Write words through `escape`, and formulas between dollar signs."""
    return "".join(escape(x) if isinstance(x, str) else f"${breakable_tex(x)}$" for x in words)


def _rows(equation: Equation) -> list[str] | None:
    """Return the rows of an alignment, or None if some side is too wide for one."""
    first, *others = equation.sides
    if width(first) > _LEFT or any(width(side) > _LINE - _LEFT / 2 for side in others):
        return None
    rows, used = [f"{tex(first, SUM)} &"], 0
    for side in others:
        if used and used + width(side) > _LINE - _LEFT:
            rows, used = [*rows, "&"], 0
        rows[-1] += (" = " if used else "= ") + tex(side, SUM)
        used += width(side) + 2
    note = sum(len(x) if isinstance(x, str) else width(x) for x in equation.reason)
    if note and used + note > _LINE:
        rows.append("&")
    rows[-1] += _reason(equation)
    return rows


def _reason(equation: Equation) -> str:
    return f" \\qquad\\text{{({prose(equation.reason)})}}" if equation.reason else ""


def blocks(steps: Sequence[Step]) -> Iterator[Step | list[str] | tuple[str, ...]]:
    """Yield words, a list of rows to align, or a tuple of formulas that flow like text."""
    for kind, run in groupby(steps, type):
        if kind is Display:
            yield tuple(proof_line(x.formula) for x in run if isinstance(x, Display))
            continue
        if kind is not Equation:
            yield from run
            continue
        equations = [step for step in run if isinstance(step, Equation)]
        if all(laid := [*map(_rows, equations)]):
            yield [row for rows in laid for row in rows or ()]
        else:
            yield tuple(" = ".join(map(flowing, x.sides)) + _reason(x) for x in equations)


def flowing(side: Expr, at_least: int = SUM) -> str:
    """Stack only what is narrow, since TeX cannot break a line inside a fraction or brackets."""
    if is_call(side, "+") and at_least <= SUM:
        stacked, flat = tex.terms(side.args), breakable_tex.terms(side.args)
        return " ".join(
            x if _is_narrow(term) else y
            for term, x, y in zip(side.args, stacked, flat, strict=True)
        )
    pieces = side.args[::2] if is_call(side, "compare") else [side]
    return (tex if all(map(_is_narrow, pieces)) else breakable_tex)(side, at_least)


def _is_narrow(expr: Expr) -> bool:
    return width(expr) <= _LINE * 0.7


def _short_lines(formula: str) -> str:
    """TeX reads a line at a time, into a buffer of fixed size."""
    return formula.replace(r"\allowbreak ", "\\allowbreak\n").replace(" + ", "\n+ ")


def _hanging(*formulas: str, joint: str = "") -> str:
    """Set formulas as an indented paragraph, whose lines TeX may break."""
    body = joint.join(f"$\\displaystyle {_short_lines(x)}$" for x in formulas)
    # A line breaks at a sign outside brackets, and only if it must at one inside π(a | s).
    body = body.replace(r" \mid ", r" \mid\penalty9000\relax ")
    return f"\\par\\nopagebreak\\begingroup{_HANGING}\n{body}\\par\\endgroup"


def _typed(line: str) -> str:
    """Write a line of a file for a typewriter font, whose own signs are set by their codes."""

    def one(c: str) -> str:
        if c == " ":
            return "\\ "
        return f"\\char{_CODES.get(c, ord(c))}{{}}" if c in punctuation else escaped(c)

    runs = re.split(r"(\S{30})(?=\S)", line)
    return r"\hspace{0pt}".join("".join(map(one, run)) for run in runs if run)


def _listing(listing: Listing) -> str:
    lines = "\n".join(f"\\mbox{{}}{_typed(line)}\\par" for line in listing.lines)
    style = f"{_HANGING} \\parskip=0pt \\lineskiplimit=0pt \\small\\ttfamily"
    return f"\\par\\nopagebreak\\smallskip\\begingroup{style}\n{lines}\n\\endgroup"


def _captioned(picture: str, caption: Prose) -> str:
    return f"\\begin{{center}}\n{picture}\\\\*\n{{\\small {prose(caption)}\\par}}\n\\end{{center}}"


def _tikz(drawing: Drawing) -> str:
    def at(z: complex) -> str:
        return f"({z.real:.2f},{z.imag:.2f})"

    lines = [f"\\useasboundingbox {at(drawing.low)} rectangle {at(drawing.high)};"]
    lines += [
        f"\\draw[fill=black!{12 if is_end else 0}] {at(centre)} "
        f"ellipse ({half.real:.2f} and {half.imag:.2f});"
        for centre, half, is_end in drawing.nodes
    ]
    lines += [
        f"\\draw[-stealth] {at(a)} .. controls {at(b)} and {at(c)} .. {at(d)};"
        for a, b, c, d in drawing.arrows
    ]
    lines += [f"\\node at {at(centre)} {{\\small {prose(own)}}};" for centre, own in drawing.labels]
    picture = "\n".join(["\\begin{tikzpicture}", *lines, "\\end{tikzpicture}"])
    return rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{{picture}}}"


def _latex(block: Step | list[str] | tuple[str, ...]) -> str:
    match block:
        case Heading(3, words):  # It runs into the text that follows.
            return f"\n{_HEADINGS[3]}{{{prose(words)}.}}\\mbox{{}}\\nopagebreak"
        case Heading(level, words):
            return f"\n{_HEADINGS[level]}{{{prose(words)}}}"
        case Paragraph(words):
            return f"\n{prose(words)}"
        case Figure(caption):
            return _captioned(figure_latex(block), caption)
        case Listing():
            return _listing(block)
        case Table():
            return table_latex(block, prose, inline_width, _LINE)
        case Diagram(caption=caption):
            return _captioned(_tikz(drawing), caption) if (drawing := laid_out(block)) else ""
        case Statement():
            head = f"\\textbf{{{escaped(block.lead)}}} {prose(block.head)}"
            fit = sum(width(x) + 6 for x in block.formulas) <= _LINE
            parts = (flowing(x, block.binding) for x in block.formulas)
            formulas = _hanging(*parts, joint="\\quad and\\quad\n" if fit else "\\par\nand ")
            whole = f"{head}\n{formulas}"
            if block.remark:
                whole += f"\n\\smallskip {prose(block.remark)}"
            opening = "\\medskip\\pagebreak[1]\\begin{samepage}\\setlength{\\parskip}{0pt}"
            return f"\n{opening}\n{whole}\\par\\end{{samepage}}"
        case tuple():
            return _hanging(*block, joint="\\par\n")
    assert isinstance(block, list)
    return "\\begin{align*}\n" + " \\\\\n".join(block) + "\n\\end{align*}"


def derivation_latex(steps: Sequence[Step]) -> str:
    return "\n".join(map(_latex, blocks(steps))).strip()


def document(body: str, more: str = "") -> str:
    """Return a whole document, with the packages that `body` needs and `more` in its preamble."""
    if "\\begin{tikzpicture}" in body:
        more += "\\usepackage{tikz}\n"
    if "\\begin{axis}" in body:
        more += "\\usepackage{pgfplots}\n\\pgfplotsset{compat=1.16}\n"
    return f"{_PREAMBLE}{more}\\begin{{document}}\n{body}\n\\end{{document}}"


def branches_latex(branches: Sequence[Branch], *, boxed: bool) -> str:
    """With `boxed`, what is too wide goes in a paragraph box, which MathJax does not have."""

    def fitted(formulas: Sequence[Expr], share: float) -> str:
        if not boxed or sum(width(x) + 2 for x in formulas) <= _LINE * share:
            return r",\ ".join(map(tex, formulas))
        inside = _short_lines(r",\allowbreak\ ".join(map(breakable_tex, formulas)))
        return f"\\parbox{{{share:.2f}\\linewidth}}{{\\raggedright${inside}$}}"

    def value(branch: Branch, share: float) -> str:
        return r"\text{undecided}" if branch.value is None else fitted([branch.value], share)

    if len(branches) == 1:
        return value(branches[0], 0.8)
    rows = [f"{value(x, 0.48)} & \\text{{if }} {fitted(x.conditions, 0.3)}" for x in branches]
    return "\\begin{cases}\n" + " \\\\\n".join(rows) + "\n\\end{cases}"
