"""Derivations as LaTeX."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from string import punctuation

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
from occproof.render.diagram import LEFT_OUT, Drawing, laid_out
from occproof.render.figures import figure_latex
from occproof.render.page import page
from occproof.render.tables import table_latex
from occproof.render.tex_displays import equation_rows, statement_rows
from occproof.render.tex_notation import breakable_tex
from occproof.render.tex_text import escaped, pieces
from occproof.render.widths import inline_width

_PREAMBLE = r"""\documentclass[fleqn]{article}
\usepackage[margin=2.5cm]{geometry}
\usepackage{amsmath,amssymb}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\sloppy
"""
_HEADINGS = [r"\section*", r"\subsection*", r"\subsubsection*", r"\paragraph*"]

_LETTER = 5.5  # Its width, in points.
_LONG_LINE = re.compile(r"(.{5000}.*?(?<!\\)) ")
_CODES = {"'": 13, "`": 18}  # In the typewriter font, these are the upright ones.
_HANGING = (
    r"\raggedright\leftskip=4.5em \parindent=-2em \parskip=4pt \lineskiplimit=3pt \lineskip=4pt"
)


def prose(words: Prose, escape: Callable[[str], str] = escaped) -> str:
    """Write words through `escape`, and formulas between dollar signs."""
    # TeX reads a line at a time, into a buffer of fixed size.
    return "".join(
        escape(x) if isinstance(x, str) else _LONG_LINE.sub("\\1\n", f"${breakable_tex(x)}$")
        for x in words
    )


def blocks(steps: Sequence[Step]) -> Iterator[Step | list[str]]:
    """Yield words, or a list of rows to align."""
    for kind, run in groupby(steps, type):
        if kind is Display:
            formulas = (x.formula for x in run if isinstance(x, Display))
            yield [row for formula in formulas for row in statement_rows([formula])]
        elif kind is Equation:
            yield equation_rows([x for x in run if isinstance(x, Equation)], prose)
        else:
            yield from run


def _aligned(rows: Sequence[str]) -> str:
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"


def _typed(line: str) -> str:
    """Write a line of a file for a typewriter font, whose own signs are set by their codes."""

    def one(c: str) -> str:
        return f"\\char{_CODES.get(c, ord(c))}{{}}" if c in punctuation else escaped(c)

    words = (pieces(word) for word in line.split(" "))
    return "\\ ".join(r"\hspace{0pt}".join("".join(map(one, x)) for x in own) for own in words)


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


def _latex(block: Step | list[str]) -> str:
    match block:
        case Heading(3, words):  # It runs into the text that follows.
            return f"\n{_HEADINGS[3]}{{{prose(words)}.}}\\mbox{{}}\\nopagebreak"
        case Heading(level, words):
            return f"\n{_HEADINGS[level]}{{{prose(words)}}}"
        case Paragraph(("where",)):  # It goes on with the sentence, so it is not indented.
            return "where"
        case Paragraph(words):
            return f"\n{prose(words)}"
        case Figure(caption):
            return _captioned(figure_latex(block), caption)
        case Listing():
            return _listing(block)
        case Table():
            return table_latex(block, prose, inline_width, int(page().width / _LETTER))
        case Diagram(caption=caption):
            drawing = laid_out(block)
            return _captioned(_tikz(drawing), caption) if drawing else f"\n{LEFT_OUT}"
        case Statement():
            head = f"\\textbf{{{escaped(block.lead)}}} {prose(block.head)}"
            whole = f"{head}\n{_aligned(statement_rows(block.formulas, block.binding))}"
            if block.remark:
                whole += f"\n\\smallskip {prose(block.remark)}"
            skip = "\\medskip" if block.number is None else "\\bigskip"
            opening = f"{skip}\\pagebreak[1]\\begin{{samepage}}\\setlength{{\\parskip}}{{0pt}}"
            return f"\n{opening}\n{whole}\\par\\end{{samepage}}"
    assert isinstance(block, list)
    return _aligned(block)


def derivation_latex(steps: Sequence[Step]) -> str:
    return "\n".join(map(_latex, blocks(steps))).strip()


def document(body: str, more: str = "") -> str:
    """Return a whole document, with the packages that `body` needs and `more` in its preamble."""
    if "\\begin{tikzpicture}" in body:
        more += "\\usepackage{tikz}\n"
    if "\\begin{axis}" in body:
        more += "\\usepackage{pgfplots}\n\\pgfplotsset{compat=1.16}\n"
    return f"{_PREAMBLE}{more}\\begin{{document}}\n{body}\n\\end{{document}}"
