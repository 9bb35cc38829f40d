"""Tables as LaTeX that needs no package, and the sharing of a line between their columns."""

from collections.abc import Callable, Sequence

from occproof.model.derivation import Prose, Table

_ROWS_ON_A_PAGE = 26


def shared(wanted: Sequence[int], room: int) -> list[int]:
    """Return widths that fit in `room`. The widest columns give way first.

    >>> shared([5, 40, 90], 65)
    [5, 30, 30]
    """
    most = max(wanted)
    while most > 1 and sum(min(x, most) for x in wanted) > room:
        most = min(most - 1, room)
    return [min(x, most) for x in wanted]


def table_latex(
    table: Table, write: Callable[[Prose], str], measure: Callable[[Prose], int], room: int
) -> str:
    """Set a table that is wider than `room` characters in paragraphs, as wide as the line."""
    wanted = [max(map(measure, own)) + 3 for own in zip(table.head, *table.rows, strict=True)]
    columns, opening = "l" * len(wanted), ""
    if sum(wanted) > room:
        widths = shared(wanted, room * 5 // 4)
        shares = (100 * x // sum(widths) / 100 for x in widths)
        columns = "".join(rf"p{{\dimexpr{x}\linewidth-2\tabcolsep\relax}}" for x in shares)
        opening = r"\raggedright "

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
