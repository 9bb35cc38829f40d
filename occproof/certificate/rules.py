"""How a certificate fails, and the limit on its sizes."""

from __future__ import annotations

LARGEST = 5000  # Of an exponent, of the nodes of a chain, and of the steps that are unrolled.


class Rejected(Exception):
    """A rule failed. The message begins with its name."""


class Unsure(Rejected):
    """A polynomial's sign matters, and is not shown to be the same all over the case."""


def require(condition: object, rule: str, detail: str) -> None:
    if not condition:
        raise Rejected(f"{rule}: {detail}")


class Undefined(Exception):
    """The expression has no value, at any point of the case."""
