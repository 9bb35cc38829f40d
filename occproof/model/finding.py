"""What an engine answers to a predicate."""

from dataclasses import dataclass

from occproof.algebra.scalar import Value


@dataclass(frozen=True)
class Finding:
    """The outcome, with what a reader needs in order to believe it."""

    outcome: bool
    remark: str = ""
    sides: tuple[tuple[str, Value], ...] = ()
