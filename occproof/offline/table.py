"""Read the rows of a log from a CSV file, as people and spreadsheets save them."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TextIO

from flint import fmpq

from occproof.algebra.parser import exact_decimal
from occproof.errors import InputError, shortened
from occproof.model.mdp import END
from occproof.offline.log import COLUMNS, Counts, Row

on_progress: ContextVar[Callable[[float], None]] = ContextVar("on_progress", default=lambda _: None)
"""Is told which share of a file has been read."""

_DELIMITERS = ",;\t|"
_LINES_ABOVE_THE_HEADER = 50
_ROWS_A_REPORT = 20_000
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")


def _heading(cell: str) -> str:
    return cell.strip().casefold()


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


@lru_cache(maxsize=2**16)
def clean_label(cell: str) -> str:
    """A table that was once in floats writes the state 3 as 3.0."""
    words = unicodedata.normalize("NFC", cell.strip())
    return whole[1] if (whole := re.fullmatch(r"([0-9]+)[.,]0", words)) else words


class _Rewards:
    """Reads each spelling once. A mark before three digits is trusted only where it is the usual
    one.
    """

    def __init__(self, delimiter: str) -> None:
        self._usual = {",": ".", ";": ","}.get(delimiter, ".")
        self._marks: set[str] = set()
        self._doubtful: dict[str, str] = {}
        self._read: dict[str, fmpq] = {}

    def __call__(self, cell: str, number: int) -> fmpq:
        if (found := self._read.get(cell)) is None:
            try:
                found = self._read[cell] = self._value(cell.strip().replace("−", "-"), number)
            except InputError as error:
                raise error.at(f"row {number}") from None
        return found

    def _value(self, words: str, number: int) -> fmpq:
        if fraction := re.fullmatch(r"([+-]?[0-9]+) ?/ ?([0-9]*[1-9][0-9]*)", words):
            return exact_decimal(fraction[1]) / exact_decimal(fraction[2])
        if not _NUMBER.fullmatch(words):
            raise InputError(
                f"the reward {shortened(words)!r} is not a number such as 2, -0.5 or 1/3."
            )
        if grouped := _GROUPED.fullmatch(words):
            self._doubtful.setdefault(grouped[1], f"row {number}: the reward {words!r}")
        else:
            self._marks.update(set(words) & {".", ","})
        return exact_decimal(words.replace(",", "."))

    def confirm(self) -> None:
        for mark, place in self._doubtful.items():
            if (self._marks or {self._usual}) != {mark}:
                raise InputError(
                    f"{place} may have a decimal mark or a thousands separator. Write it without "
                    "the separator, or with one more decimal."
                )


def _rows(file: TextIO, size: int) -> Iterator[Row]:
    delimiter, above = _header(file)
    reader = csv.reader(iter(file.readline, ""), delimiter=delimiter, skipinitialspace=True)
    header = [*map(_heading, next(islice(reader, above, None)))]
    columns, rewards = [header.index(name) for name in COLUMNS], _Rewards(delimiter)
    width = len(header)
    for number, cells in enumerate(reader, above + 2):
        if number % _ROWS_A_REPORT == 0:
            on_progress.get()(file.buffer.tell() / size)
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"row {number} has more cells than the header. Is a comma in a number not "
                    "quoted?"
                )
            cells += [""] * (width - len(cells))
        episode, state, action, reward, target = (cells[i] for i in columns)
        labels = episode.strip(), clean_label(state), clean_label(action), clean_label(target)
        if not all(labels):
            if not any(cell.strip() for cell in cells):
                continue
            missing = [name for name in COLUMNS if name != "reward"][labels.index("")]
            raise InputError(f"row {number}: the cell under {missing!r} is empty.")
        if len(reward) != len("reward") or [*map(_heading, cells)] != header:
            yield Row(number, labels[0], labels[1], labels[2], rewards(reward, number), labels[3])
    rewards.confirm()


def _spelt_alike(counts: Counts) -> Counts:
    """Refuse two spellings of what is likely one word. Single letters may well differ by case."""
    spellings: dict[tuple[str, str], str] = {}
    for (state, action), number in counts.first_rows.items():
        states = [state, *(target for target, _ in counts.outcomes[state, action] if target != END)]
        for kind, label in [("action", action), *(("state", own) for own in states)]:
            plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            other = spellings.setdefault((kind, plain), label)
            if other != label and sum(map(str.isalpha, plain)) > 2 and plain != END:
                raise InputError(
                    f"from row {number}: the {kind} {shortened(label)!r} is also spelt "
                    f"{shortened(other)!r}. Use one spelling, or names that differ by more."
                )
    return counts


def read_csv(path: Path) -> Counts:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _spelt_alike(Counts.of(_rows(file, max(path.stat().st_size, 1))))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as CSV UTF-8.") from None
    except csv.Error as error:
        raise InputError(f"it is not a CSV table: {error}.") from None
