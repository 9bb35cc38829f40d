"""Break formulas into the rows of a display, before their outermost operators."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from occproof.render.tex_widths import TOKEN, points

INDENT, _INDENT = r"\quad ", 10

# Where a line may end: the cost, and what begins the next line in place of what is matched.
_BREAKS = [
    (r" (?=\\text\{ (?:and|or|if|else) \})", 0, ""),
    (r" (?=(?:[=<>]|\\(?:le|ge|ne)) )", 10, ""),
    (r"(?<=,)\\ |\\;", 15, ""),
    (r" (?=[-+] )", 30, ""),
    (r"(?<=,) ", 45, ""),
    (r" \\cdot |\\,", 200, r"\times "),
    (r" (?=\\(?:sum|prod|max|min|sup|inf|lim)_)", 220, ""),
    (r" (?=\\mid )", 250, ""),
    (r"(?<!\} )\\allowbreak ?", 300, ""),
]
_ANY_BREAK = re.compile("|".join(f"({pattern})" for pattern, _, _ in _BREAKS))
_A_LINE, _A_BRACKET, _AN_EMPTY_LINE = 30, 120, 50
_OPENING = {"(", "[", r"\{", r"\lvert", r"\lfloor", r"\lceil"}
_CLOSING = {")", "]", r"\}", r"\rvert", r"\rfloor", r"\rceil"}


class _Piece(NamedTuple):
    """A part of a formula that cannot be broken."""

    written: str
    joint: str
    """What joins it to the piece before, on one line."""
    lead: str
    """What stands before it, if it begins a line."""
    cost: float


def _pieces(written: str) -> Iterator[_Piece]:
    """Cut a formula wherever a line may end: outside groups, and all brackets but big ones."""
    groups = start = 0
    are_big: list[bool] = []
    last = _Piece("", "", "", 0)
    for found in TOKEN.finditer(written):
        token, place = found[0], found.start()
        is_open = not groups and all(are_big) and place > start
        if is_open and (cut := _ANY_BREAK.match(written, place)):
            _, cost, lead = _BREAKS[(cut.lastindex or 1) - 1]
            yield last._replace(written=written[start:place])
            last, start = _Piece("", cut[0], lead, cost + _A_BRACKET * len(are_big)), cut.end()
        if not groups and token in _OPENING:
            are_big.append(written.endswith((r"\bigl", r"\biggl"), 0, place))
        elif not groups and token in _CLOSING:
            del are_big[-1:]
        groups += token in ("{", r"\left") or token.startswith(r"\begin{")
        groups -= (
            token == "}" or token.startswith(r"\end{") or written.endswith(r"\right", 0, place)
        )
    yield last._replace(written=written[start:])


def broken(written: str, room: float) -> list[str]:
    """Return the lines of a formula, all but the first indented, at the least cost.

    >>> broken("a + b = c + d", 45)
    ['a + b', '\\\\quad = c + d']
    """
    if points(written) <= room:
        return [written]
    pieces = [*_pieces(written)]
    widths = [points(x.joint + x.written) for x in pieces]
    best: list[tuple[float, int]] = [(0, 0)]  # By where a line ends: the cost, and its start.
    for end in range(1, len(pieces) + 1):
        options: list[tuple[float, int]] = []
        rest = 0.0
        for start in reversed(range(end)):
            first = pieces[start]
            used = rest + points(first.lead + first.written) + (_INDENT if start else 0)
            if used > room and options:
                break
            empty = _AN_EMPTY_LINE * (1 - min(used / room, 1)) ** 2
            options.append((best[start][0] + first.cost + _A_LINE + empty, start))
            rest += widths[start]
        best.append(min(options))
    lines, end = [], len(pieces)
    while end:
        start = best[end][1]
        first, *others = pieces[start:end]
        line = first.lead + first.written + "".join(x.joint + x.written for x in others)
        lines.append(INDENT + line if start else line)
        end = start
    return [re.sub(r"\\allowbreak ?", "", line) for line in reversed(lines)]


def widest_piece(written: str) -> float:
    return max(points(x.written) for x in _pieces(written))
