"""The labels of a log: which spellings are one label, and which may be a slip."""

import re
import unicodedata
from collections.abc import Iterable

from occproof.errors import InputError, shortened
from occproof.model.mdp import END
from occproof.offline.log import Counts, Row

_WHOLE = re.compile(r"(-?[0-9]+)[.,]0+")
_INVISIBLE = re.compile("[\\u00ad\\u200b\\u200e\\u200f\\u2060\\ufeff]")
_MISSING = re.compile(r"nan|n/?a|null|none|-?inf(inity)?|#[a-z/0]+[!?]|#n/a", re.IGNORECASE)
_BROKEN = re.compile(r"-?[0-9]+[.,][0-9]+")


def _visible(cell: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", cell).strip())


def _plain(cell: str) -> str:
    """A table that was once in floats writes 3 as 3.0."""
    words = _visible(cell)
    return whole[1] if (whole := _WHOLE.fullmatch(words)) else words


def _episode(cell: str) -> str:
    """A mark for a missing value would silently start an episode of its own."""
    if cell.isascii() and cell.isdecimal():
        return cell
    return "" if _MISSING.fullmatch(words := _plain(unicodedata.normalize("NFKC", cell))) else words


class _Labels(dict[str, str]):
    """From each cell that was met to its label."""

    def __missing__(self, cell: str) -> str:
        return self.setdefault(cell, _plain(cell))

    def as_typed(self) -> dict[str, str]:
        """Among labels such as 0.5 or 0,1, the zero of 1.0 or 1,0 was meant."""
        if not any(map(_BROKEN.fullmatch, self.values())):
            return {}
        return {label: _visible(cell) for cell, label in reversed(self.items())}


def _refuse_slips(counts: Counts) -> None:
    """Refuse two spellings of what is likely one word. Single letters may well differ by case."""
    spellings: dict[tuple[str, str], str] = {}
    for (state, action), number in counts.first_rows.items():
        states = [state, *(target for target, _ in counts.outcomes[state, action] if target != END)]
        for kind, label in [("action", action), *(("state", own) for own in states)]:
            plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            other = spellings.setdefault((kind, plain), label)
            if other != label and sum(map(str.isalpha, plain)) > 1 and plain != END:
                raise InputError(
                    f"from row {number}: the {kind} {shortened(label)!r} is also spelt "
                    f"{shortened(other)!r}. Use one spelling, or names that differ by more."
                )


def counted(rows: Iterable[Row]) -> Counts:
    """Count rows whose labels are as they were typed."""
    states, actions = _Labels(), _Labels()
    counts = Counts.of(
        Row(number, _episode(e), states[s], actions[a], r, states[t])
        for number, e, s, a, r, t in rows
    ).renamed(states.as_typed(), actions.as_typed())
    _refuse_slips(counts)
    return counts
