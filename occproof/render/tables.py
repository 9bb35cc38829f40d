"""Tables as LaTeX that needs no package, and the sharing of a line between their columns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress

from occproof.model.derivation import Prose, Table

_ROWS_ON_A_PAGE = 26
_SHORT, _EM = 12, 0.53
"""A short column, in characters with its margins, and the width of a character."""


def shared(wanted: Sequence[int], room: int) -> list[int]:
    """Return widths that fit in `room`. The widest columns give way first.

    >>> shared([5, 40, 90], 65)
    [5, 30, 30]
    """
    most = max(wanted)
    while most > 1 and sum(min(x, most) for x in wanted) > room:
        most = min(most - 1, room)
    return [min(x, most) for x in wanted]


def _columns(wanted: Sequence[int], room: int) -> Iterator[str]:
    """Yield the columns of a wide table. Short ones keep their width, and the rest share the line.

    TeX does the sharing, so the table also fits a line that is narrower than was expected.
    """
    is_short = [x <= _SHORT and x < max(wanted) for x in wanted]
    kept = sum(compress(wanted, is_short))
    if kept > room * 2 // 3:
        is_short, kept = [False] * len(wanted), 0
    long = shared(
        [x for x, own in zip(wanted, is_short, strict=True) if not own], room * 5 // 4 - kept
    )
    shares = (100 * x // sum(long) / 100 for x in long)
    rest = rf"\dimexpr\linewidth-{kept * _EM:.2f}em\relax"
    for x, own in zip(wanted, is_short, strict=True):
        width = f"{x * _EM:.2f}em" if own else f"{next(shares)}{rest}"
        yield rf"p{{\dimexpr{width}-2\tabcolsep\relax}}"


def table_latex(
    table: Table, write: Callable[[Prose], str], measure: Callable[[Prose], int], room: int
) -> str:
    """Set a table that is wider than `room` characters in paragraphs, as wide as the line."""
    wanted = [max(map(measure, own)) + 3 for own in zip(table.head, *table.rows, strict=True)]
    columns, opening = "l" * len(wanted), ""
    if sum(wanted) > room:
        columns, opening = "".join(_columns(wanted, room)), r"\raggedright "

    def line(row: Sequence[Prose]) -> str:
        return " & ".join(opening + write(cell) for cell in row) + r" \tabularnewline"

    def part(rows: Sequence[Sequence[Prose]]) -> str:
        rule = r"\hline"
        body = [*map(line, (table.head, *rows))]
        # A bracket at the start of a row would be read as the length of a skip.
        body = ["{}" + x if x.startswith(("[", "*")) else x for x in body]
        return "\n".join(
            [
                r"\begin{center}\renewcommand{\arraystretch}{1.2}",
                rf"\begin{{tabular}}{{{columns}}}",
                *(rule, body[0], rule, *body[1:], rule),
                r"\end{tabular}",
                r"\end{center}",
            ]
        )

    # TeX does not break a page inside a table.
    count = _ROWS_ON_A_PAGE // 2 if opening else _ROWS_ON_A_PAGE
    return "\n".join(part(table.rows[i : i + count]) for i in range(0, len(table.rows), count))
