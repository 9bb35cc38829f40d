"""Read the rows of a log from a CSV file, as people and spreadsheets save them, and write them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import gcd
from operator import itemgetter
from pathlib import Path
from typing import TextIO

from occproof import limits
from occproof.errors import InputError, shortened
from occproof.model.mdp import END
from occproof.offline.labels import QUOTED, awkward, counted, plain_label, quoted, unquoted
from occproof.offline.log import COLUMNS, REMEMBERED, Counts, Ratio, Row, ratio, refuse_too_many
from occproof.progress import on_progress
from occproof.syntax.parser import exact_decimal

_DELIMITERS = ",;\t|"
_LINES_ABOVE_THE_HEADER = 50
_SHORTEST_ROW = len("1,s,a,0,s")
_ROWS_A_REPORT = 20_000
_OPEN_QUOTE = "a quote is left open, and takes in the rows below."
_COMMA = "Is a comma in a number not quoted?"
_DIGITS_OF_AN_INT = 640
"""Python reads so many, however its limit is set."""
_NUMBER = re.compile(r"(?=[+-]?[.,]?[0-9])([+-]?[0-9]*+)([.,]?)([0-9]*)([eE][+-]?[0-9]+)?")
_FRACTION = re.compile(r"([+-]?[0-9]+) ?/ ?([0-9]*[1-9][0-9]*)")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def _heading(cell: str) -> str:
    """Return a cell as the name of a column, whatever its case and spacing."""
    return cell.strip().casefold().replace(" ", "_")


def _header(file: TextIO) -> tuple[str, int]:
    """Return the delimiter, and the number of rows above the header."""
    lines, nearest = list(islice(file, _LINES_ABOVE_THE_HEADER)), set[str]()
    file.seek(0)
    for delimiter in _DELIMITERS:
        for above, cells in enumerate(
            csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        ):
            names = [name for name in map(_heading, cells) if name in COLUMNS]
            if len(set(names)) == len(COLUMNS) < len(names):
                raise InputError(f"row {above + 1}: a column is named twice.")
            if len(set(names)) == len(COLUMNS):
                return delimiter, above
            nearest = max(nearest, set(names), key=len)
    missing = ", ".join(name for name in COLUMNS if name not in nearest)
    raise InputError(f"no header row has all the columns. Missing: {missing}.")


class _Rewards:
    """Reads the rewards of one file exactly. `known` keeps the first spellings that it meets."""

    def __init__(self, delimiter: str) -> None:
        self._usual = {",": ".", ";": ","}.get(delimiter, ".")
        self._marks: set[str] = set()
        self._doubtful: dict[str, str] = {}
        self.known: dict[str, Ratio] = {}

    def read(self, cell: str, number: int) -> Ratio:
        try:
            found = self._value(cell.strip().replace("−", "-"), number)
        except InputError as error:
            raise error.at(f"row {number}") from None
        if len(self.known) < REMEMBERED:
            self.known[cell] = found
        return found

    def _value(self, words: str, number: int) -> Ratio:
        if not (decimal := _NUMBER.fullmatch(words)):
            if fraction := _FRACTION.fullmatch(words):
                return ratio(exact_decimal(fraction[1]) / exact_decimal(fraction[2]))
            raise InputError(
                f"the reward {shortened(words)!r} is not a number such as 2, -0.5 or 1/3."
            )
        whole, mark, decimals, exponent = decimal.groups("")
        if len(decimals) == 3 and _GROUPED.fullmatch(words):
            self._doubtful.setdefault(mark, f"row {number}: the reward {words!r}")
        elif mark:
            self._marks.add(mark)
        if exponent or len(words) > _DIGITS_OF_AN_INT:
            return ratio(exact_decimal(words.replace(",", ".")))
        above, below = int(whole + decimals), 10 ** len(decimals)
        shared = gcd(above, below)
        return above // shared, below // shared

    def confirm(self) -> None:
        """After the last row, refuse a reward such as 1,000 whose mark may group thousands.

        The mark is trusted if it is the only one that other rewards use, or, where they use none,
        the usual one for the delimiter.
        """
        for mark, place in self._doubtful.items():
            if (self._marks or {self._usual}) != {mark}:
                raise InputError(
                    f"{place} may have a decimal mark or a thousands separator. Write it without "
                    "the separator, or with one more decimal."
                )


def _records(file: TextIO, delimiter: str, above: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the header and each row after it. A stray quote must not swallow the rows below."""
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    for _ in islice(reader, above):
        pass
    number, read = above, reader.line_num
    try:
        for number, cells in enumerate(reader, above + 1):
            if reader.line_num > read + 1:
                inside = (line for cell in cells for line in cell.splitlines()[1:])
                if any(line.count(delimiter) >= len(COLUMNS) - 1 for line in inside):
                    raise InputError(f"row {number}: {_OPEN_QUOTE}")
            read = reader.line_num
            yield number, cells
    except csv.Error:
        raise InputError(f"row {number + 1}: a cell is too long, or {_OPEN_QUOTE}") from None


class _Commas:
    """Finds a row in which a decimal comma has pushed the cells into a spare column.

    It is longer than another row, and looks like that one once the reward's digits are joined.
    """

    def __init__(self, header: list[str]) -> None:
        self._at = header.index("reward") + 1
        self._is_needed = header[self._at : self._at + 1] in ([name] for name in COLUMNS)
        self._shortest = max(i + 1 for i, name in enumerate(header) if name), ""
        self._suspects: dict[str, tuple[int, int]] = {}

    def _kind(self, cells: list[str], at: int) -> str:
        """Return "number", "word" or "" for a cell. In a column of the log, `end` is a number."""
        cell = cells[at].strip() if at < len(cells) else ""
        if cell.isdecimal() or (cell == END and self._is_needed):
            return "number"
        return "word" if cell else ""

    def see(self, number: int, cells: list[str]) -> None:
        """Note a row that is the shortest so far, or whose reward is followed by digits."""
        at = self._at
        if len(cells) < self._shortest[0]:
            self._shortest = len(cells), "number" if self._is_needed else self._kind(cells, at)
        is_split = (
            at < len(cells) and cells[at].isdecimal() and cells[at - 1].lstrip("+-−").isdecimal()
        )
        if is_split and (kind := self._kind(cells, at + 1)) not in self._suspects:
            self._suspects[kind] = number, max(i + 1 for i, cell in enumerate(cells) if cell)

    def confirm(self) -> None:
        """After the last row, refuse a suspect that is longer than the shortest row."""
        shortest, kind = self._shortest
        number, length = self._suspects.get(kind, (0, 0))
        if length > shortest:
            raise InputError(f"row {number} has more cells than other rows. {_COMMA}")


def _rows(file: TextIO, size: int) -> Iterator[Row]:
    """Yield the steps, without blank rows or repeated headers. `size` is the file's, in bytes."""
    delimiter, above = _header(file)
    records = _records(file, delimiter, above)
    header = [*map(_heading, next(records)[1])]
    columns, rewards = itemgetter(*map(header.index, COLUMNS)), _Rewards(delimiter)
    width, commas, known = len(header), _Commas(header), rewards.known.get
    has_room = delimiter == "," and width > len(COLUMNS)
    mark = header.index(QUOTED) if QUOTED in header else None
    for number, cells in records:
        if number % _ROWS_A_REPORT == 0:
            on_progress.get()(file.buffer.tell() / size)
        typed = cells
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(f"row {number} has more cells than the header. {_COMMA}")
            cells = cells + [""] * (width - len(cells))
        episode, state, action, reward, target = columns(cells)
        if not state.strip() and not any(cell.strip() for cell in cells):
            continue
        if has_room:
            commas.see(number, typed)
        if mark is not None and _heading(cells[mark]) == "yes":
            state, action, target = unquoted(state), unquoted(action), unquoted(target)
        if (value := known(reward)) is None:
            if (
                len(reward) == len("reward")
                and reward.isalpha()
                and [*map(_heading, cells)] == header
            ):
                continue
            value = rewards.read(reward, number)
        yield number, episode, state, action, value, target
    commas.confirm()
    rewards.confirm()


def _count_the_states(file: TextIO) -> None:
    """Refuse too many, in a pass that is far quicker than reading the rows."""
    delimiter, above = _header(file)
    records = islice(csv.reader(file, delimiter=delimiter, skipinitialspace=True), above, None)
    at = [*map(_heading, next(records))].index("state")
    with suppress(csv.Error):  # Reading the rows will name the place.
        cells = {row[at] for row in records if len(row) > at}
        if len(cells) > limits.STATES:
            states = {x if x.isalnum() and x.isascii() else plain_label(x) for x in cells}
            refuse_too_many(states - {"", "state"})
    file.seek(0)


def read_csv(path: Path, *, for_a_model: bool = False) -> Counts:
    """Return the counts of a log. One `for_a_model` is held to the limit on states."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            size = max(path.stat().st_size, 1)
            if for_a_model and size > limits.STATES * _SHORTEST_ROW:
                _count_the_states(file)
            return counted(_rows(file, size))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as CSV UTF-8.") from None
    except csv.Error as error:
        raise InputError(f"it is not a CSV table: {error}.") from None


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    """Return a table that `read_csv` reads back, and in which a spreadsheet runs no label."""
    rows = list(rows)
    states = awkward({str(row[i]) for row in rows for i in (1, 4)})
    actions = awkward({str(row[2]) for row in rows})

    def cell(label: object, to_quote: set[str]) -> object:
        return quoted(str(label)) if str(label) in to_quote else label

    writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
    if states or actions:
        writer.writerow([*COLUMNS, QUOTED])
        writer.writerows(
            (episode, cell(s, states), cell(a, actions), reward, cell(t, states), "yes")
            for episode, s, a, reward, t in rows
        )
    else:
        writer.writerows([COLUMNS, *rows])
    return buffer.getvalue()
