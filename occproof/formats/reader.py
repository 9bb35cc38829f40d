"""Read numbers, labels and distributions, and prove what each must satisfy over the region."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from flint import fmpq

from occproof.algebra.atoms import Parameter, is_whole
from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Scalar, total
from occproof.decide.piece import Piece
from occproof.decide.provers import point_at
from occproof.errors import InputError, Undecided, Undefined, shortened, unknown
from occproof.formats.diagnostics import Diagnostics
from occproof.formats.parameters import expression
from occproof.formats.schema import described
from occproof.formats.toml import Decimal
from occproof.formulas.checker import Checker
from occproof.formulas.evaluate import Evaluator, why_undefined
from occproof.formulas.region import Region, Survey, Test, survey
from occproof.syntax.notation import text
from occproof.syntax.parser import KEYWORDS, NAME
from occproof.syntax.tree import INFINITY, Expr, Name, compare, names_in

T = TypeVar("T")
Complaint = Callable[[str], str] | None
Requirement = Callable[[Piece, Sequence[Scalar]], Complaint]
"""Returns None if the values are as they must be, and otherwise a way to say so, given where."""


def label(raw: object) -> str:
    """Return a string or an integer as a label, in Unicode's form NFC."""
    if type(raw) is not str and (isinstance(raw, Decimal | bool) or not isinstance(raw, str | int)):
        raise InputError(f"expected a name, not {described(raw)}.")
    return sys.intern(unicodedata.normalize("NFC", str(raw)))


def known_label(kind: str, raw: object, known: Collection[str]) -> str:
    """Return a label that is among `known`. `kind`, such as "state", is for the error."""
    name = label(raw)
    if name not in known:
        raise InputError(unknown(kind, name, known))
    return name


def labelled(table: Mapping[str, T]) -> dict[str, T]:
    """Return `table` with its keys as labels."""
    found = {label(key): value for key, value in table.items()}
    if len(found) < len(table):
        raise InputError("two keys differ only in how their accents are encoded.")
    return found


def shown(x: Scalar) -> str:
    return shortened(text(to_expr(x)))


def _in_unit_interval(piece: Piece, values: Sequence[Scalar]) -> Complaint:
    [x] = values
    if piece.decide_or_split(x, Sign.NONNEGATIVE) and piece.decide_or_split(
        1 - x, Sign.NONNEGATIVE
    ):
        return None
    return lambda at: f"it must lie in [0, 1], but it is {shown(x)}{at}."


def _natural_number(piece: Piece, values: Sequence[Scalar]) -> Complaint:
    [x] = values
    if piece.decide_or_split(x, Sign.NONNEGATIVE) and is_whole(piece, x):
        return None
    return lambda at: f"it must be an integer, at least 0, but it is {shown(x)}{at}."


def _nonempty_round(piece: Piece, values: Sequence[Scalar]) -> Complaint:
    return (
        (lambda at: f"a round has no steps{at}.")
        if piece.decide_or_split(total(values), Sign.ZERO)
        else None
    )


def _finite(piece: Piece, values: Sequence[Scalar]) -> Complaint:
    """Ask nothing more: the values could be found, so they are defined and finite."""
    return None


def _distribution(piece: Piece, values: Sequence[Scalar]) -> Complaint:
    for x in values:
        if not piece.decide_or_split(x, Sign.NONNEGATIVE):
            return lambda at: f"a probability is {shown(x)}{at}, which is below 0."
    whole = total(values)
    if piece.decide_or_split(whole - 1, Sign.ZERO):
        return None
    rounded = isinstance(whole, fmpq) and abs(whole - 1) <= fmpq(1, 50)
    hint = ' Decimals are read exactly; write a third as "1/3".' if rounded else ""
    return lambda at: f"probabilities sum to {shown(whole)}{at}, not 1.{hint}"


def _folded(expr: Expr) -> Expr:
    """Return a formula with no names as its value, if that is rational."""
    with suppress(Undefined, Undecided):
        if not names_in(expr) and isinstance(x := Evaluator(_NOWHERE, {}).number(expr), fmpq):
            return ONE if x == 1 else x if x.height_bits() < _LONGEST_FOLDED else expr
    return expr


class Reader:
    """Reads values from a case file. Unless it says otherwise, a method proves them valid.

    A value is valid if it is defined and meets its requirement all over the region. One that fails
    somewhere, or cannot be proved valid, raises `InputError`.
    """

    def __init__(self, region: Region, faults: Diagnostics) -> None:
        self.region, self.faults = region, faults
        self._checker = Checker(region.names)
        self._numbers: dict[str, Expr] = {}
        self._laws: dict[tuple[object, ...], Sequence[Expr]] = {}
        self._proved: set[tuple[Requirement, tuple[Expr, ...]]] = set()

    def with_name(
        self, name: object, conditions: Sequence[Expr], *, integer: bool = False
    ) -> Reader:
        """Return a reader that also knows `name`, where it meets some conditions."""
        if type(name) is not str or not NAME.fullmatch(name) or name in KEYWORDS:
            raise InputError(f'expected a name such as "k", not {described(name)}.')
        if name in self.region.names:
            raise InputError(f"the name {name} is needed here, and already has another meaning.")
        return Reader(self.region.narrowed(conditions, [Parameter(name, integer)]), self.faults)

    def counting(self, name: object, conditions: Sequence[Expr] = ()) -> Reader:
        """Return a reader that also knows `name`, as an integer from 0."""
        return self.with_name(
            name, [compare(Name(str(name)), ">=", ZERO), *conditions], integer=True
        )

    def finite(self, expr: Expr) -> Expr:
        """Return a tree that is defined and finite."""
        return self._require(_finite, [self._checker.number(expr)])[0]

    def holds(self, statement: Expr, complaint: str) -> None:
        """Prove a statement all over the region, or raise `complaint` with a witness."""
        found = self._surveyed(lambda piece: self.region.evaluator(piece).truth(statement))
        if point := found.false_at or found.undefined_at:
            at = self.region.location(point, statement)
            raise InputError(f"{complaint}, but {shortened(text(statement))} fails{at}.")

    def _surveyed(self, test: Test) -> Survey:
        """Return a survey that has a witness, or else holds."""
        try:
            found = survey(self.region, test)
        except Undecided as reason:
            found = Survey(doubts=[str(reason)])
        if not (found.holds or found.false_at or found.undefined_at):
            doubt = [*found.doubts, *found.suspicions][0]
            raise InputError(f"it could not be proved valid over the whole region: {doubt}.")
        return found

    def unchecked(self, raw: object) -> Expr:
        """Return a formula whose names are known. Nothing is proved of its value."""
        if type(raw) is not str:
            return expression(raw)
        if raw not in self._numbers:
            if fraction := _FRACTION.fullmatch(raw):  # Imports hold many, and the parser is slow.
                x = fmpq(int(fraction[1]), int(fraction[2]))
                self._numbers[raw] = ONE if x == 1 else x
            else:
                self._numbers[raw] = _folded(self._checker.number(expression(raw)))
        return self._numbers[raw]

    def number(self, raw: object) -> Expr:
        """Read a finite number."""
        return self._require(_finite, [self.unchecked(raw)])[0]

    def unit(self, raw: object) -> Expr:
        """Read a number in [0, 1]."""
        return self._require(_in_unit_interval, [self.unchecked(raw)])[0]

    def count(self, raw: object) -> Expr:
        """Read an integer from 0."""
        return self._require(_natural_number, [self.unchecked(raw)])[0]

    def horizon(self, raw: object) -> Expr | None:
        """Read an integer from 0, or `oo`, which is no horizon."""
        return None if self.unchecked(raw) == INFINITY else self.count(raw)

    def whole_round(self, lengths: Sequence[Expr]) -> None:
        """Prove that the lengths of a round's phases never sum to 0."""
        self._require(_nonempty_round, lengths)

    def probabilities(self, raws: Collection[object]) -> Sequence[Expr]:
        """Read numbers that are at least 0 and sum to 1."""
        key = tuple(raws)
        if not all(type(raw) is str for raw in key):
            return self._require(_distribution, [*map(self.unchecked, key)])
        if key not in self._laws:
            self._laws[key] = self._require(_distribution, [*map(self.unchecked, key)])
        return self._laws[key]

    def law(self, raw: object, kind: str, known: Collection[str]) -> dict[str, Expr]:
        """Read a distribution: one name, or a table of probabilities."""
        if not isinstance(raw, Mapping):
            return {known_label(kind, raw, known): ONE}
        names = [key if key in known else known_label(kind, key, known) for key in labelled(raw)]
        return dict(zip(names, self.probabilities(raw.values()), strict=True))

    def _require(self, requirement: Requirement, exprs: Sequence[Expr]) -> Sequence[Expr]:
        """Return `exprs`, once they are proved to meet `requirement` all over the region."""

        def complaint(piece: Piece) -> Complaint:
            values = Evaluator(piece, self.region.names)
            return requirement(piece, [*map(values.finite, exprs)])

        if all(isinstance(expr, fmpq) for expr in exprs):
            if words := requirement(_NOWHERE, exprs):  # type: ignore[arg-type]
                raise InputError(words(""))
            return exprs
        if (key := (requirement, tuple(exprs))) in self._proved:
            return exprs
        found = self._surveyed(lambda piece: complaint(piece) is None)
        if point := found.false_at or found.undefined_at:
            at = self.region.location(point, exprs)
            try:
                words = complaint(point)
            except Undefined as reason:
                raise InputError(f"{why_undefined(reason)}{at}.") from None
            assert words is not None
            raise InputError(words(at))
        self._proved.add(key)
        return exprs


_FRACTION = re.compile(r"(-?[0-9]{1,200})/([1-9][0-9]{0,200})")
_NOWHERE = point_at()
_LONGEST_FOLDED = 1000
