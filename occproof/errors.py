"""The ways in which a request ends without a value."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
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
    """The user's own expression has no value anywhere on the piece in hand, as 1/0 has none.

    An assumption leaves such points out, so a wrong `Undefined` is a wrong proof. It is raised only
    where the manual defines an operation or a term, and never by arithmetic on scalars.
    """


class Undecided(Exception):
    """The question is beyond the engines or their limits. The message says why."""


class TooLarge(Undecided):
    """The work would pass one of the limits in `occproof.limits`."""


class Singular(Undecided):
    """A formula that an engine made has no value here. That says nothing of what it stands for."""

    def __str__(self) -> str:
        return f"a formula that was found on the way has no value here: {self.args[0]}"


@contextmanager
def singular_if_undefined() -> Iterator[None]:
    """For an engine that puts formulas of its own through the user's operations."""
    try:
        yield
    except Undefined as reason:
        raise Singular(reason.args[0]) from None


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


def in_a_list(words: Sequence[str], joint: str) -> str:
    """Return some words as in a sentence.

    >>> in_a_list(["p", "q", "n"], "or")
    'p, q or n'
    """
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
