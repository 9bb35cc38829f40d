"""Turn the states that Storm has built into the tables of a case file, ending them at `until`."""

import json
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from occproof.errors import InputError
from occproof.formats.storm_audit import Columns, audit, formula, states_that_meet, substituted
from occproof.model.mdp import END


class StormModel:
    """The answer of `storm_script.py`.

    Storm decides `until` in floating point, so here it is decided again, exactly. If Storm has
    `stopped_too_soon`, at a state that does not meet it, states are missing: build the model again.
    """

    def __init__(self, built: dict[str, Any]) -> None:
        self._built, self._rows = built, built["rows"]
        self._jani = json.loads(built["jani"], parse_float=Fraction)
        self._columns: Columns = built["columns"]
        stops = set(built["ends"])
        self._ends = stops if built["until"] is None else self._exact_ends()
        self._states = [*range(len(self._rows))] if self._ends == stops else self._reachable()
        self.stopped_too_soon = not (stops - self._ends).isdisjoint(self._states)
        self.notes: list[str] = []
        if built["unpaid"]:
            self.notes.append("The model has rewards, but `reward` names none, so each is 0.")

    def _exact_ends(self) -> set[int]:
        """Return the states that meet `until` in exact arithmetic."""
        count, columns = len(self._rows), dict(self._columns)
        for variable, (_, states) in self._built["labels"].items():
            members = set(states)
            columns[variable] = [state in members for state in range(count)]
        condition = substituted(self._built["until"], self._built["definitions"])
        try:
            return states_that_meet(condition, columns, count, self._jani)
        except InputError as error:
            raise error.at("mdp.until") from None

    def _reachable(self) -> list[int]:
        """Return the states that are reached without going on from an end."""
        found, waiting = set(self._built["initial"]), list(self._built["initial"])
        while waiting:
            if (state := waiting.pop()) not in self._ends:
                targets = {target for _, moves, _ in self._rows[state] for target, _ in moves}
                waiting += targets - found
                found |= targets
        return sorted(found)

    def audit(self, until: str) -> list[str]:
        """Refuse what Storm may have got wrong. Return the formulas that must have a value."""
        if not set(self._built["out_of_range"]).isdisjoint(self._states):
            raise InputError("an update takes a variable out of its range.")
        labels = {variable: name for variable, (name, _) in self._built["labels"].items()}
        decided = {labels.get(name, name) for name in self._built["definitions"]}
        used = {*re.findall(r"\w+", until)} - decided
        columns = {name: [own[i] for i in self._states] for name, own in self._columns.items()}
        return audit(self._jani, columns, {*used, self._built["reward"]})

    def _names(self) -> dict[int, str]:
        """Name each state by its variables, or by its number if they do not tell states apart."""
        transient = {x["name"] for x in self._jani["variables"] if x.get("transient")}
        for automaton in self._jani["automata"]:
            own = [x["name"] for x in automaton["variables"] if x.get("transient")]
            transient.update(f"{automaton['name']}_{name}" for name in own)
        shown = [
            [f"{name}={str(column[i]).lower()}" for i in self._states]
            for name, column in self._columns.items()
            if name not in transient
            and name != "_OutOfBoundsBit"
            and not (name.startswith("_loc_") and len(set(column)) == 1)
        ]
        names = [",".join(parts) for parts in zip(*shown, strict=True)]
        if len(set(names)) != len(self._states):
            names = [*map(str, self._states)]
        return dict(zip(self._states, names, strict=True)) | dict.fromkeys(self._ends, END)

    def _deadlock_reward(self, state: int) -> str:
        """Return the state reward, which Storm drops when it gives a deadlock its loop."""
        if self._built["state_reward"] is None:
            raise InputError("a deadlock may have a reward. Give it a loop.")
        point = {name: column[state] for name, column in self._columns.items()}
        return formula(self._built["state_reward"], point)

    def tables(self) -> dict[str, Any]:
        """Return `start`, `transitions` and `rewards`."""
        names, deadlocks = self._names(), set(self._built["deadlocks"])

        def law(shares: Iterable[tuple[int, str]]) -> dict[str, str]:
            found: dict[str, str] = {}
            for state, x in shares:
                name = names[state]
                found[name] = f"{found[name]} + {x}" if name in found else x
            return found

        transitions: dict[str, dict[str, Any]] = {}
        rewards: dict[str, dict[str, Any]] = {}
        for state in self._states:
            if state in self._ends:
                continue
            for action, moves, paid in self._rows[state]:
                transitions.setdefault(names[state], {})[action] = law(moves)
                if reward := self._deadlock_reward(state) if state in deadlocks else paid:
                    rewards.setdefault(names[state], {})[action] = reward
        initial = self._built["initial"]
        start = law((state, f"1/{len(initial)}") for state in initial)
        return {"start": start, "transitions": transitions, "rewards": rewards}
