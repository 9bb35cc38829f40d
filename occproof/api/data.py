"""Turn Python values into the data of a case file, so that both are read by the same code."""

from __future__ import annotations

import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Rational, Real
from os import PathLike, fspath
from typing import Any

from flint import fmpq

from occproof.decide import trust
from occproof.errors import InputError, shortened
from occproof.formats import toml
from occproof.formats.diagnostics import spelt
from occproof.formulas.evaluate import FUNCTIONS
from occproof.formulas.region import Region, survey
from occproof.offline.log import Counts
from occproof.syntax.binders import substituted
from occproof.syntax.notation import text
from occproof.syntax.parser import parse
from occproof.syntax.tree import Call, Expr, Name, walk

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

_ASSUMPTIONS = {
    "positive": "x > 0",
    "negative": "x < 0",
    "nonnegative": "x >= 0",
    "nonpositive": "x <= 0",
    "nonzero": "x != 0",
    "integer": "floor(x) == x",
    "even": "mod(x, 2) == 0",
    "odd": "mod(x, 2) == 1",
}
"""What sympy may take for granted of a symbol x."""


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


def is_sympy(value: object) -> bool:
    """sympy is slow to import, and whoever has one of its values has imported it."""
    sympy = sys.modules.get("sympy")
    return sympy is not None and isinstance(value, sympy.Basic | sympy.MatrixBase)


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
        table = {
            _key(key, symbols, known): plain(x, symbols, (*place, str(key)), known)
            for key, x in value.items()
        }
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


def _key(key: object, symbols: dict[str, Any], known: Collection[str]) -> str:
    """Return a key as text. One in integer symbols is a position on a walk, and declares them."""
    names = getattr(key, "free_symbols", ())
    is_position = bool(names) and all(x.is_integer for x in names)
    return str(_plain_number(key, symbols, known) if is_position else key)


def _plain_number(value: object, symbols: dict[str, Any], known: Collection[str]) -> object:
    if isinstance(value, Formula):
        return text(value._as_input(symbols, known))
    if is_sympy(value):
        from occproof.formulas.symbolic import from_sympy

        return text(from_sympy(value, symbols))
    if isinstance(value, Real | Decimal):
        return toml.Decimal(value)  # The digits that Python prints, read exactly.
    raise InputError(f"a {type(value).__name__} is not a number, a name or a table.")


def refuse_capture(value: object, abbreviations: Collection[tuple[str, int]]) -> None:
    """Raise if an abbreviation would replace a function of a sympy expression or a closed form.

    They are read as text, in which sympy's `Abs` is the word `abs`, and a case's own words win.
    """
    own = {key for key in abbreviations if key[0] in (*FUNCTIONS, "sum")}
    if not own or isinstance(value, str):
        return
    if isinstance(value, Mapping | Sequence):
        for part in value.values() if isinstance(value, Mapping) else value:
            refuse_capture(part, own)
    elif isinstance(value, Formula) or is_sympy(value):
        for node in walk(parse(words := str(plain(value, {})))):
            if isinstance(node, Call) and (node.head, len(node.args)) in own:
                raise InputError(
                    f"{shortened(words)!r} has the usual {node.head}, but the case defines its "
                    "own. Give the abbreviation another name."
                )


def warn_of_assumptions(symbols: Symbols, region: Region) -> None:
    """Warn of each symbol that sympy takes to be, say, positive, where its parameter is not."""
    for name, symbol in symbols.items():
        if name not in region.names:
            continue
        for kind, condition in _ASSUMPTIONS.items():
            if getattr(symbol, f"is_{kind}") and _fails(condition, name, region):
                warnings.warn(
                    f"the symbol {name} has sympy's assumption {kind}=True, which is false on part "
                    "of the case's region. sympy simplifies by it, so formulas may be wrong there. "
                    "Use a symbol with no assumptions.",
                    stacklevel=_depth_of_user(),
                )
                break


@trust.only_searching()
def _fails(condition: str, name: str, region: Region) -> bool:
    """Return whether a condition on x was found to be false, where x is this parameter."""
    test = substituted(parse(condition), {"x": Name(name)})
    return survey(region, lambda piece: region.evaluator(piece).truth(test)).false_at is not None


def _depth_of_user() -> int:
    """Return the `stacklevel` of the line that called this package."""
    depth = 2
    while sys._getframe(depth).f_globals.get("__name__", "").startswith("occproof."):
        depth += 1
    return depth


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
    if is_sympy(that) and that in (sys.modules["sympy"].true, sys.modules["sympy"].false):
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
    if is_sympy(parameter) and isinstance(parameter, sys.modules["sympy"].Symbol):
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
