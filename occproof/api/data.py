"""Turn Python values into the data of a case file, so that both are read by the same code."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Rational, Real
from os import PathLike, fspath
from typing import Any

from flint import fmpq

from occproof.errors import InputError, shortened
from occproof.formats import toml
from occproof.formats.diagnostics import spelt
from occproof.offline.log import Counts
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr

Symbols = Mapping[str, Any]
"""The user's sympy symbols, by name."""

_IN_PYTHON = {
    "Declare it in [parameters].": 'Declare it with parameters={"p": "(0, 1)"}, or use op.real.',
    "in [parameters]": "in parameters={…}",
    "in [utilities]": "in utilities={…}",
    "the file's assumptions": "the case's assumptions",
    "expected a table": "expected a dict",
    "not a table": "not a dict",
    "not an array": "not a list",
    "an array is not a range": "a list is not a range",
    " (of tables, each headed with double brackets or written in braces)": "",
    "expected an array": "expected a list",
    "expected text in quotes": "expected a string",
}
"""Words about case files, and what a Python user reads for them."""


class Formula(ABC):
    """A result that may go back in, wherever an expression does."""

    @abstractmethod
    def _as_input(self, symbols: dict[str, Any], known: Collection[str]) -> Expr:
        """Return a tree that the parser reads, and add its declared symbols to `symbols`.

        It is undefined where a parameter that it uses, or one of `known`, leaves its region.
        """


@dataclass(frozen=True)
class HistoryFunction:
    """A user's function, whose answers are turned into the data of a case file."""

    function: Callable[[Any], object]

    def __call__(self, argument: Any) -> object:
        return plain(self.function(argument), {})


def listed(items: object) -> list[object]:
    """Return a sequence as a list, and one thing as a list of one."""
    return list(items) if isinstance(items, Sequence) and not isinstance(items, str) else [items]


def _is_sympy(value: object) -> bool:
    """sympy is slow to import, and whoever has one of its values has imported it."""
    return "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Basic)


def plain(
    value: object,
    symbols: dict[str, Any],
    place: tuple[str | int, ...] = (),
    known: Collection[str] = (),
) -> Any:
    """Return `value` as TOML would give it, and add its sympy symbols to `symbols`.

    `known` names the parameters of the case that will read it.
    """
    if value is None or isinstance(value, str | bool | Counts | HistoryFunction):
        return value
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, Mapping):
        table = {str(key): plain(x, symbols, (*place, str(key)), known) for key, x in value.items()}
        if len(table) < len(value):
            raise InputError("two keys have the same name as text.").at(spelt(place))
        return table
    if isinstance(value, tuple) and not any(isinstance(x, Mapping) for x in value):
        return str(value)  # A label, such as a cell of a grid.
    if isinstance(value, Sequence):
        return [plain(x, symbols, (*place, i), known) for i, x in enumerate(value)]
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Rational):
        return str(fmpq(int(value.numerator), int(value.denominator)))
    try:
        return _plain_number(value, symbols, known)
    except InputError as error:
        raise error.at(spelt(place)) from None


def _plain_number(value: object, symbols: dict[str, Any], known: Collection[str]) -> object:
    if isinstance(value, Formula):
        return text(value._as_input(symbols, known))
    if _is_sympy(value):
        from occproof.formulas.symbolic import from_sympy

        return text(from_sympy(value, symbols))
    if isinstance(value, Real | Decimal):
        return toml.Decimal(value)  # The digits that Python prints, read exactly.
    raise InputError(f"a {type(value).__name__} is not a number, a name or a table.")


def refuse_truth_values(*statements: object) -> None:
    """`p == 1` is Python's own False before we see it, so say what to write."""
    for statement in statements:
        if isinstance(statement, bool):
            raise InputError(
                f"Python has already turned this statement into {statement}. For == and != write "
                'sympy.Eq(x, y) and sympy.Ne(x, y), or a string such as "p == 1".'
            )


def claim_table(claim: object) -> Mapping[str, object]:
    """Return a claim as a table of `[[claims]]`, unless it was settled before it got here."""
    table = claim if isinstance(claim, Mapping) else {"that": claim}
    that = table.get("that")
    refuse_truth_values(that, *listed(table.get("assume")))
    if _is_sympy(that) and that in (sys.modules["sympy"].true, sys.modules["sympy"].false):
        # sympy overlooks undefined points, so its answer must not come back as our verdict.
        raise InputError(
            f"sympy has already turned this claim into {that}, so nothing is left to check. Write "
            "it as a string, or unevaluated, as in sympy.Gt(x, y, evaluate=False)."
        )
    return table


def name_of(parameter: object) -> str:
    """Return the name of a parameter, which is given as that or as any symbol of that name."""
    if isinstance(parameter, str):
        return parameter
    if _is_sympy(parameter) and isinstance(parameter, sys.modules["sympy"].Symbol):
        return str(parameter.name)
    raise InputError(
        f'{shortened(repr(parameter))} is no parameter. Give a symbol, or a name as "p".'
    )


def declarations(symbols: Symbols) -> dict[str, str]:
    """Return the `[parameters]` table of those symbols that carry their range."""
    return {name: x.declaration for name, x in symbols.items() if hasattr(x, "declaration")}


@contextmanager
def python_wording(symbols: Symbols) -> Iterator[None]:
    """Reword the faults found in the block, which speak of case files, for a Python user."""

    def reworded(fault: str) -> str:
        for name in symbols.keys() - declarations(symbols).keys():
            if f"unknown parameter {name!r}" in fault:
                return fault.removesuffix(" Declare it in [parameters].") + (
                    f' A plain sympy symbol has no range: write op.real("{name}", "(0, 1)") or '
                    f'op.integer("{name}", at_least=1).'
                )
        for words, own in _IN_PYTHON.items():
            fault = fault.replace(words, own)
        return fault

    try:
        yield
    except InputError as error:
        raise type(error)(*map(reworded, error.faults)) from None
