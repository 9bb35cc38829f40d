"""Turn Python values into the data of a case file, so that both are read by the same code."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Rational, Real
from os import PathLike, fspath
from typing import Any

from flint import fmpq

from occproof.errors import InputError
from occproof.formats import toml
from occproof.formats.diagnostics import spelt
from occproof.offline.log import Counts
from occproof.syntax.notation import text


@dataclass(frozen=True)
class Plainly:
    """A user's function, whose answers are turned into the data of a case file."""

    function: Callable[[Any], object]

    def __call__(self, argument: Any) -> object:
        return plain(self.function(argument), {})


def listed(items: object) -> list[object]:
    """Return a sequence as a list, and one thing as a list of one."""
    return list(items) if isinstance(items, Sequence) and not isinstance(items, str) else [items]


def plain(value: object, symbols: dict[str, Any], place: tuple[str | int, ...] = ()) -> Any:
    """Return `value` as TOML would give it, and add its sympy symbols to `symbols`."""
    if value is None or isinstance(value, str | bool | Counts | Plainly):
        return value
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, Mapping):
        table = {str(key): plain(x, symbols, (*place, str(key))) for key, x in value.items()}
        if len(table) < len(value):
            raise InputError("two keys have the same name as text.").at(spelt(place))
        return table
    if isinstance(value, tuple) and not any(isinstance(x, Mapping) for x in value):
        return str(value)  # A label, such as a cell of a grid.
    if isinstance(value, Sequence):
        return [plain(x, symbols, (*place, i)) for i, x in enumerate(value)]
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Rational):
        return str(fmpq(int(value.numerator), int(value.denominator)))
    if "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Basic):
        from occproof.formulas.symbolic import from_sympy

        try:
            return text(from_sympy(value, symbols))
        except InputError as error:
            raise error.at(spelt(place)) from None
    if isinstance(value, Real | Decimal):
        return toml.Decimal(value)  # The digits that Python prints, read exactly.
    raise InputError(f"a {type(value).__name__} is not a number, a name or a table.").at(
        spelt(place)
    )
