"""The ways in which a request ends without a value."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. Each of `faults` names a place and a cause."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)

    def at(self, place: str) -> "InputError":
        """Return the same faults, each prefixed with `place` if there is one."""
        return type(self)(*(f"{place}: {fault}" for fault in self.faults)) if place else self


class Undefined(ArithmeticError):
    """The quantity has no value anywhere on the part of the region in hand, as 1/0 has none."""


class Undecided(Exception):
    """The question is beyond the engines or their limits. The message says why."""


class TooLarge(Undecided):
    """The work would pass one of the limits in `occproof.limits`."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Return the message for an unknown name, with the nearest known one.

    >>> unknown("parameter", "gama", ["gamma", "n"])
    "unknown parameter 'gama'. Did you mean 'gamma'?"
    """
    names = list(known)
    folded = {other.casefold(): other for other in names}
    near = get_close_matches(name[:100].casefold(), folded, n=1)
    message = f"unknown {kind} {shortened(name)!r}."
    if near:
        return f"{message} Did you mean {folded[near[0]]!r}?"
    if 0 < len(names) <= 12:
        return f"{message} Choose from {', '.join(map(repr, names))}."
    return message


def shortened(text: str, width: int = 120) -> str:
    """Return `text`, with its middle cut out if it is too long for a message."""
    return text if len(text) <= width else f"{text[: width // 2]} … {text[-width // 2 :]}"
