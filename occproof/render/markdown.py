"""Derivations as Markdown with LaTeX formulas, for notebooks."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from itertools import groupby

from occproof.model.derivation import (
    Diagram,
    Figure,
    Heading,
    Listing,
    Paragraph,
    Statement,
    Step,
    Table,
)
from occproof.render.diagram import LEFT_OUT, laid_out
from occproof.render.figures import image
from occproof.render.html import diagram_svg
from occproof.render.latex import blocks, prose
from occproof.render.page import NOTEBOOK, on_page
from occproof.render.tex_displays import statement_rows
from occproof.syntax.notation import printable


def _inert(words: str) -> str:
    """Return `words` for Markdown, with nothing that it, HTML or MathJax would act on."""
    coded = "".join(c if c.isalnum() or c in " ,.:;'" else f"&#{ord(c)};" for c in printable(words))
    return coded.replace("&#36;", "<span>&#36;</span>").replace("&#92;", "<span>&#92;</span>")


def _unhinted(written: str) -> str:
    """Leave out the places where TeX may break a line, which MathJax does not know."""
    return re.sub(r"\\allowbreak", "", written)


def _aligned(rows: Sequence[str]) -> str:
    return "$$\\begin{aligned}" + r" \\ ".join(rows) + "\\end{aligned}$$"


def _fenced(listing: Listing) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", listing.text))])
    return "\n".join([f"{fence}toml", *listing.lines, fence])


def _table(table: Table) -> str:
    rows = [
        [prose(cell, _inert).replace("|", r"\vert ") for cell in row]
        for row in (table.head, *table.rows)
    ]
    rows.insert(1, [":--"] * len(table.head))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _parts(steps: Sequence[Step]) -> Iterator[str]:
    for block in blocks(steps):
        match block:
            case Heading(level, words):
                yield f"{'#' * (level + 2)} {prose(words, _inert)}"
            case Paragraph(words):
                yield prose(words, _inert)
            case Figure(caption):
                picture = b64encode(image([block], "png", captions=False)).decode()
                yield from (f"![](data:image/png;base64,{picture})", prose(caption, _inert))
            case Table():
                yield _table(block)
            case Diagram(caption=caption) if drawing := laid_out(block):
                picture = b64encode(diagram_svg(drawing).encode()).decode()
                yield f'<img alt="The MDP" src="data:image/svg+xml;base64,{picture}">'
                yield prose(caption, _inert)
            case Diagram():
                yield LEFT_OUT
            case Statement():
                yield f"**{block.lead}** {prose(block.head, _inert)}"
                yield _aligned(statement_rows(block.formulas, block.binding))
                yield prose(block.remark, _inert)
            case list():
                yield _aligned(block)


def derivation_markdown(steps: Sequence[Step]) -> str:
    parts: list[str] = []
    for is_listing, run in groupby(steps, lambda step: isinstance(step, Listing)):
        if is_listing:
            parts += (_fenced(step) for step in run if isinstance(step, Listing))
        else:
            with on_page(NOTEBOOK):
                parts += map(_unhinted, _parts([*run]))
    return "\n\n".join(filter(None, parts))
