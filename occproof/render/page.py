"""What LaTeX is being written for: how wide a line is, and whether TeX or MathJax reads it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from occproof.errors import InputError, shortened

ARTICLE = 345.0
"""The line of LaTeX's class `article`. All widths are in points, for 10-point type."""
_UNITS = {"pt": 1, "em": 10, "mm": 2.845, "cm": 28.45, "in": 72.27}
_NARROWEST = 4 * _UNITS["cm"]


class Page(NamedTuple):
    width: float = ARTICLE
    is_mathjax: bool = False
    """MathJax takes any letter as it is, and knows few of the commands of text."""


NOTEBOOK = Page(480, is_mathjax=True)
_page: ContextVar[Page | None] = ContextVar("page", default=None)


def page() -> Page:
    return _page.get() or Page()


@contextmanager
def on_page(chosen: Page) -> Iterator[None]:
    """Write LaTeX for this page, within the block."""
    token = _page.set(chosen)
    try:
        yield
    finally:
        _page.reset(token)


def length(words: object) -> float:
    """Read the width of a line.

    >>> length("24em")
    240.0
    """
    found = re.fullmatch(rf" *([0-9]{{1,6}}(?:\.[0-9]*)?) *({'|'.join(_UNITS)}) *", str(words))
    if not found:
        raise InputError(
            f"{shortened(str(words))!r} is not a width. Give a number and one of the units "
            f"{', '.join(_UNITS)}, as in 8cm."
        )
    if (width := float(found[1]) * _UNITS[found[2]]) < _NARROWEST:
        raise InputError(f"a line must be at least 4cm wide, and {found[1]}{found[2]} is less.")
    return width
