"""The labels of a log: which spellings are one, which may be a slip, and which need quotes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from operator import itemgetter

from occproof.errors import InputError, shortened
from occproof.gc_pause import no_collection
from occproof.model.mdp import END
from occproof.offline.log import REMEMBERED, Counts, Row

_WHOLE = re.compile(r"(-?[0-9]+)[.,]0+")
_INVISIBLE = re.compile("[\\u00ad\\u200b\\u200e\\u200f\\u2060\\ufeff]")
_MISSING = re.compile(r"nan|n/?a|null|none|-?inf(inity)?|#[a-z/0]+[!?]|#n/a", re.IGNORECASE)
_BROKEN = re.compile(r"-?[0-9]+[.,][0-9]+")
_FORMULA = re.compile(r"(^|;)[\s\"]*[-+=@]")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")
_ESCAPE = re.compile(r"\\u\{([0-9a-f]{1,5}|10[0-9a-f]{4})\}")

QUOTED = "quoted_labels"
"""The column whose "yes" says that a row's labels in single quotes are verbatim."""


class Verbatim(str):
    """A label that is read exactly as it is."""

    __slots__ = ()


def _visible(cell: str) -> str:
    """Return a cell without outer spaces or invisible characters, in Unicode's form NFC."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", cell).strip())


def plain_label(cell: str) -> str:
    """Return the label that a cell means. A table that was once in floats writes 3 as 3.0."""
    words = _visible(cell)
    return whole[1] if (whole := _WHOLE.fullmatch(words)) else words


def _folded(label: str) -> str | None:
    """Return what a slip would leave alone. Single letters may well differ by case."""
    word = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
    return word if sum(map(str.isalpha, word)) > 1 and word != END else None


def awkward(labels: Collection[str]) -> set[str]:
    """Return the labels that a log would not read back as they are, or a spreadsheet would run.

    >>> sorted(awkward({"1", "1.0", "-1", "=1", "Up", "up", "down"}))
    ['1.0', '=1', 'Up', 'up']
    """
    spellings = Counter(filter(None, map(_folded, labels)))
    return {
        label
        for label in labels
        if label[:1] in ("", "'")
        or label != plain_label(label)
        or not label.isprintable()
        or spellings[_folded(label) or ""] > 1
        or (
            _FORMULA.search(unicodedata.normalize("NFKC", label)) and not _NEGATIVE.fullmatch(label)
        )
    }


def quoted(label: str) -> str:
    """Return a label in single quotes. Some spreadsheets would start a cell at a semicolon."""
    letters = (c if c.isprintable() and c not in "\\;" else f"\\u{{{ord(c):x}}}" for c in label)
    return f"'{''.join(letters)}'"


@lru_cache(maxsize=REMEMBERED)
def unquoted(cell: str) -> str:
    """Undo `quoted`. Any other cell stays as it is."""
    words = cell.strip()
    if len(words) < 2 or words[0] != "'" or words[-1] != "'":
        return cell
    return Verbatim(_ESCAPE.sub(lambda code: chr(int(code[1], 16)), words[1:-1]))


def _episode(cell: str) -> str:
    """Return an episode's name, or "" for a mark of a missing value such as NaN.

    Such a mark would silently start an episode of its own.
    """
    if cell.isascii() and cell.isdecimal():
        return cell
    return (
        ""
        if _MISSING.fullmatch(words := plain_label(unicodedata.normalize("NFKC", cell)))
        else words
    )


class _Labels:
    """The labels of the states, or of the actions."""

    def __init__(self) -> None:
        self.of_cell: dict[str, str] = {}
        self.verbatim: set[str] = set()

    def read(self, cell: str, number: int, column: str) -> str:
        """Return the label of a cell. `number` and `column` name its place in an error."""
        if type(cell) is Verbatim:
            self.verbatim.add(label := str(cell))
            return label
        if (found := self.of_cell.get(cell)) is None:
            found = self.of_cell[cell] = _nonempty(plain_label(cell), number, column)
        return found

    def as_typed(self) -> dict[str, str]:
        """Map labels back to how they were typed, if `plain_label` should not have shortened them.

        Among labels such as 0.5 or 0,1, the zero of 1.0 or 1,0 was meant.
        """
        if not any(map(_BROKEN.fullmatch, self.of_cell.values())):
            return {}
        typed = {label: _visible(cell) for cell, label in reversed(self.of_cell.items())}
        return {
            label: own for label, own in typed.items() if self.verbatim.isdisjoint([label, own])
        }


def _nonempty(label: str, number: int, column: str) -> str:
    """Return the label, or raise an error that names its cell."""
    if not label:
        raise InputError(f"row {number}: the cell under {column!r} has no value.")
    return label


def _refuse_slips(counts: Counts, verbatim: dict[str, set[str]]) -> None:
    """Refuse two spellings of what is likely one word, unless both are verbatim."""
    spellings: dict[tuple[str, str | None], str] = {}
    met = {"action": set[str](), "state": {END}}
    for (state, action), number in counts.first_rows.items():
        states = dict.fromkeys([state, *map(itemgetter(0), counts.outcomes[state, action])])
        for kind, label in [("action", action), *(("state", own) for own in states)]:
            if label in met[kind]:
                continue
            met[kind].add(label)
            other = spellings.setdefault((kind, word := _folded(label)), label)
            if word and other != label and not {label, other} <= verbatim[kind]:
                raise InputError(
                    f"from row {number}: the {kind} {shortened(label)!r} is also spelt "
                    f"{shortened(other)!r}. Use one spelling, or names that differ by more."
                )


def _cleaned(rows: Iterable[Row], states: _Labels, actions: _Labels) -> Iterator[Row]:
    """Yield the rows with their labels. A cell that was read before is only looked up."""
    named = lru_cache(maxsize=REMEMBERED)(_episode)
    known_state, known_action = states.of_cell.get, actions.of_cell.get
    for number, episode, state, action, reward, target in rows:
        name = named(episode) or _nonempty("", number, "episode")
        s, a, t = known_state(state), known_action(action), known_state(target)
        if not (s and a and t and type(state) is type(action) is type(target) is str):
            s = states.read(state, number, "state")
            a = actions.read(action, number, "action")
            t = states.read(target, number, "next")
        yield number, name, s, a, reward, t


def counted(rows: Iterable[Row]) -> Counts:
    """Count rows whose labels are as they were typed, or are `Verbatim`."""
    states, actions = _Labels(), _Labels()
    with no_collection():
        counts = Counts.of(_cleaned(rows, states, actions))
        counts = counts.renamed(states.as_typed(), actions.as_typed())
    _refuse_slips(counts, {"state": states.verbatim, "action": actions.verbatim})
    return counts
