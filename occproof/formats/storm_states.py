"""The states that Storm has built: which end the episode, which are kept, and their names."""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import InputError
from occproof.formats.reader import label
from occproof.formats.storm_audit import (
    Columns,
    audit,
    formula,
    refuse_an_action_without_moves,
    states_that_meet,
    substituted,
    valuation,
)
from occproof.linear.sparse import Coded, Indices, Mask, distinct, indices, owners, reached


def _looks_ahead(condition: dict[str, Any]) -> bool:
    """Return whether a condition may depend on a state's moves, and not on its variables alone."""
    labels = [name for name, _ in condition["labels"].values()]
    return condition["tree"] is None or "deadlock" in labels


def _column(values: Any) -> Any:
    column = np.array(values)
    return column.astype(bool) if column.dtype == np.int8 else column


@dataclass(frozen=True)
class StateNames:
    """Names some states by their values in the columns, or with no columns, by `numbers`."""

    columns: Columns
    numbers: Indices

    def __call__(self, states: Indices) -> Sequence[str]:
        def words(name: str) -> list[str]:
            values, codes = np.unique(self.columns[name][states], return_inverse=True)
            return Coded(
                codes, [label(f"{name}={str(x).lower()}") for x in values.tolist()]
            ).listed()

        if not self.columns:
            return [*map(str, self.numbers[states].tolist())]
        return [*map(sys.intern, map(",".join, zip(*map(words, self.columns), strict=True)))]


class StormStates:
    """The states in an answer of `storm_script.py`, by Storm's numbers.

    Storm decides `until` and `within` in floating point, so here they are decided again, exactly.
    If Storm may have `stopped_too_soon`, states are missing: build the model again.
    """

    def __init__(self, built: dict[str, Any]) -> None:
        self.built, self.count = built, len(built["pairs"]["first_pairs"]) - 1
        self.rows = np.cumsum(np.array(built["pairs"]["rows_begun"])) - 1
        """The pair of each entry of the matrix."""
        self._jani = json.loads(built["jani"], parse_float=Fraction)
        self._columns: Columns = {name: _column(own) for name, own in built["columns"].items()}
        self._conditions: dict[str, dict[str, Any]] = built["conditions"]
        stops = self.among(self._conditions["until"]["states"])
        self.ends, self.stuck = self._meeting("until"), self.among([])
        if has_within := "within" in self._conditions:
            stops |= ~self.among(self._conditions["within"]["states"])
            self.stuck = ~self._meeting("within") & ~self.ends
        as_built = built["stop"] and (self.ends == stops).all() and not has_within
        self.reached = np.arange(self.count) if as_built else self._reachable()
        self.stopped_too_soon = bool((stops & ~self.ends & ~self.stuck)[self.reached].any())
        if has_within and stops.any():  # Stopping for one condition hides what the other looks at.
            self.stopped_too_soon |= any(map(_looks_ahead, self._conditions.values()))

    def among(self, states: Sequence[int]) -> Mask:
        is_member = np.zeros(self.count, bool)
        is_member[indices(states)] = True
        return is_member

    def _meeting(self, key: str) -> Mask:
        """Return the states that meet `until` or `within` in exact arithmetic."""
        own = self._conditions[key]
        if own["tree"] is None:
            return self.among(own["states"])
        labels = {variable: self.among(states) for variable, (_, states) in own["labels"].items()}
        condition = substituted(own["tree"], own["definitions"])
        try:
            return states_that_meet(condition, self._columns | labels, self.count, self._jani)
        except InputError as error:
            raise error.at(f"mdp.{key}") from None

    def _reachable(self) -> Indices:
        """Return the states that are reached without going on from an end, or a stuck state."""
        trust.cite(Rule.SCIPY)
        pairs = self.built["pairs"]
        tails = owners(np.array(pairs["first_pairs"]))[self.rows]
        goes_on = ~(self.ends | self.stuck)[tails]
        heads, initial = np.array(pairs["targets"]), indices(self.built["initial"])
        return np.sort(reached(self.count, tails[goes_on], heads[goes_on], initial))

    def audit(self) -> list[str]:
        """Refuse what Storm may have got wrong. Return the formulas that must have a value."""
        if self.among(self.built["out_of_range"])[self.reached].any():
            raise InputError("an update takes a variable out of its range.")
        if (last := self.count - 1) in self.reached and not (self.ends | self.stuck)[last]:
            refuse_an_action_without_moves(self._jani, self._columns, last)
        used = {self.built["reward"]}
        for own in self._conditions.values():
            labels = {variable: name for variable, (name, _) in own["labels"].items()}
            decided = {labels.get(name, name) for name in own["definitions"]}
            used |= {*re.findall(r"\w+", own["words"])} - decided
        columns = {name: own[self.reached] for name, own in self._columns.items()}
        return audit(self._jani, self.built["printed"], columns, used)

    def names(self, kept: Indices) -> StateNames:
        """Name some states by their variables, or by number if those do not tell states apart."""
        transient = {x["name"] for x in self._jani["variables"] if x.get("transient")}
        for automaton in self._jani["automata"]:
            own = [x["name"] for x in automaton["variables"] if x.get("transient")]
            transient.update(f"{automaton['name']}_{name}" for name in own)
        shown = {
            name: column
            for name, column in self._columns.items()
            if name not in transient
            and name != "_OutOfBoundsBit"
            and not (name.startswith("_loc_") and (column == column[0]).all())
        }
        firsts, _ = distinct((x[self.reached] for x in shown.values()), len(self.reached))
        are_apart = len(firsts) == len(self.reached)
        return StateNames({name: x[kept] for name, x in shown.items() if are_apart}, kept)

    def deadlock_reward(self, state: int) -> str:
        """Return the state reward, which Storm drops when it gives a deadlock its loop."""
        if self.built["state_reward"] is None:
            raise InputError("a deadlock may have a reward. Give it a loop.")
        return formula(self.built["state_reward"], valuation(self._columns, self._columns, state))
