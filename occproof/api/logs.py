"""Logs in Python."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from math import isnan
from os import PathLike
from pathlib import Path
from typing import Any

from flint import fmpq

from occproof.api.building import MDP, Policy
from occproof.api.data import plain
from occproof.errors import InputError
from occproof.formats.parameters import expression
from occproof.formulas.checker import Checker
from occproof.offline.labels import Verbatim, counted
from occproof.offline.log import COLUMNS, Ratio, Row, ratio
from occproof.offline.table import as_csv, read_csv
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, call, names_in

__all__ = ["Log", "as_csv"]


def _label(cell: object) -> str:
    """None and NaN mark a missing entry."""
    if isinstance(cell, Verbatim):
        return cell
    return "" if cell is None or (isinstance(cell, float) and isnan(cell)) else str(cell)


def _reward(cell: object) -> Ratio:
    if type(cell) is int or type(cell) is Fraction:
        return cell.as_integer_ratio()
    reward = expression(plain(cell, {}))
    if not isinstance(reward, fmpq):
        raise InputError(f"the reward {text(reward)!r} is not a number.")
    return ratio(reward)


def _rows(rows: Iterable[Any]) -> Iterator[Row]:
    """Read rows, each a sequence of five entries or a mapping by the names of the columns."""
    for number, row in enumerate(rows, 1):
        try:
            if isinstance(row, Mapping):
                row = [row[name] for name in COLUMNS if name in row]
            if (
                isinstance(row, str)
                or not isinstance(row, Iterable)
                or len(cells := list(row)) != len(COLUMNS)
            ):
                raise InputError(f"expected the five entries {', '.join(COLUMNS)}.")
            reward = _reward(cells.pop(3))
        except InputError as error:
            raise error.at(f"row {number}") from None
        episode, state, action, target = map(_label, cells)
        yield number, episode, state, action, reward, target


class Log:
    """Trajectories, from a CSV file or from rows (episode, state, action, reward, next)."""

    def __init__(self, source: str | PathLike[str] | Iterable[Any]) -> None:
        if isinstance(source, str | PathLike):
            try:
                self._counts = read_csv(Path(source))
            except InputError as error:
                raise error.at(str(source)) from None
        elif isinstance(source, Iterable):
            self._counts = counted(_rows(source))
        else:
            raise InputError("a log is the path of a CSV file, or rows.")
        self.episodes: int = self._counts.starts.total()
        self.counts: dict[tuple[str, str], int] = {
            pair: own.total() for pair, own in self._counts.times.items()
        }

    def _visits(
        self, discount: object, symbols: dict[str, Any] | None = None
    ) -> dict[tuple[str, str], Expr]:
        """Return each pair's mean discounted visits, and add the discount's symbols."""
        symbols = {} if symbols is None else symbols
        own = expression(plain(discount, symbols))
        if not symbols and names_in(own):
            raise InputError("the discount must be a number, such as 0.9 or 9/10.")
        own = Checker(symbols).number(own)
        if isinstance(own, fmpq) and not 0 <= own <= 1:
            raise InputError("the discount must lie in [0, 1].")
        weights = {pair: self._counts.weight(pair, own) for pair in self.counts}
        share = fmpq(1, self.episodes)
        return {
            pair: x * share if isinstance(x, fmpq) else call("*", share, x)
            for pair, x in weights.items()
        }

    def occupancy(self, discount: object) -> dict[tuple[str, str], Any]:
        """Return each pair's mean discounted visits in an episode, as sympy expressions."""
        from occproof.formulas.symbolic import to_sympy

        symbols: dict[str, Any] = {}
        return {pair: to_sympy(x, symbols) for pair, x in self._visits(discount, symbols).items()}

    def mdp(self, discount: object) -> MDP:
        """Return the maximum-likelihood MDP."""
        return MDP.from_source(discount=discount, data=self._counts)

    def clone(self, *, discounted: bool = True) -> Policy:
        """Return behaviour cloning with the weights γ^t, or with plain counts."""
        return Policy({"clone": self._counts, "discounted": discounted})

    def spibb(self, threshold: int) -> Policy:
        """Return SPIBB, which keeps the clone at pairs seen fewer than `threshold` times."""
        return Policy({"spibb": self._counts, "threshold": threshold})

    def __repr__(self) -> str:
        return f"<Log of {self.episodes} episodes and {sum(self.counts.values())} steps>"
