"""Read the policies that come from a log, or from a Python function."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any

from flint import fmpq

from occproof.algebra.scalar import ONE
from occproof.errors import InputError, shortened
from occproof.formats.reader import Reader
from occproof.formats.rules import read_row
from occproof.formats.schema import PolicyTable, described
from occproof.model.mdp import Distribution, FiniteMDP
from occproof.model.policy import Function, Policy, Stationary, Unsupported
from occproof.offline.log import Counts
from occproof.offline.table import read_csv
from occproof.syntax.tree import Name

_fraction = lru_cache(maxsize=1024)(Fraction)


class Logs:
    """Reads each file once."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._read = folder, dict[str, Counts]()

    def __call__(self, source: object) -> Counts:
        if isinstance(source, Counts):
            return source
        if type(source) is not str:
            raise InputError(f"expected the name of a CSV file, not {described(source)}.")
        if source not in self._read:
            try:
                self._read[source] = read_csv(self._folder / source, for_a_model=True)
            except InputError as error:
                raise error.at(source) from None
        return self._read[source]


class _MemoizedPolicy:
    """Asks a function once about each history, and validates its answer."""

    def __init__(self, function: Callable[[Any], object], mdp: FiniteMDP, reader: Reader) -> None:
        self._function, self._mdp, self._reader = function, mdp, reader
        self._answers: dict[tuple[str, ...], Distribution] = {}

    def __call__(self, history: tuple[str, ...]) -> Distribution:
        if history not in self._answers:
            own = tuple(_fraction(x) if i % 3 == 2 else x for i, x in enumerate(history))
            try:
                self._answers[history] = read_row(
                    self._function(own), self._mdp.effects[str(history[-1])], self._reader
                )
            except InputError as error:
                raise error.at(f"the policy's answer to {shortened(str(history))}") from None
        return self._answers[history]


def read_learnt(
    kind: str, table: PolicyTable, mdp: FiniteMDP, reader: Reader, logs: Logs
) -> Policy:
    """Read a policy whose `kind` is "clone", "spibb" or "function"."""
    if kind == "function":
        if not callable(table.function):
            raise InputError("a function of the history can be given only in Python.")
        return Function(_MemoizedPolicy(table.function, mdp, reader))
    source = getattr(table, kind)
    counts = logs(source)
    if kind == "spibb" and table.threshold is None:
        raise InputError("the key 'threshold' is missing.")
    threshold = reader.count(table.threshold) if kind == "spibb" else ONE
    if isinstance(threshold, Name):
        threshold = dict(reader.region.constants).get(threshold.text, threshold)
    if not isinstance(threshold, fmpq):
        raise InputError("the threshold must be a constant.")
    try:
        if kind == "spibb" and mdp.horizon is not None:
            counts.clone(mdp, ONE)  # The log must fit the MDP all the same.
            return Unsupported("SPIBB is the best stationary policy only with no horizon")
        if kind == "spibb":
            return counts.spibb(mdp, int(threshold))
        return Stationary(counts.clone(mdp, mdp.discount if table.discounted else ONE))
    except InputError as error:
        raise error.at(source if isinstance(source, str) else "the log") from None
