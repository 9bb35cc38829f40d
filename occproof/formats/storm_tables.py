"""Turn the states that Storm has built into the tables of a case file, ending them at `until`."""

import json
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from occproof.errors import InputError
from occproof.formats.storm_audit import Columns, audit, formula, states_that_meet, substituted
from occproof.model.mdp import END


def _looks_ahead(condition: dict[str, Any]) -> bool:
    """Return whether a condition may depend on a state's moves, and not on its variables alone."""
    labels = [name for name, _ in condition["labels"].values()]
    return condition["tree"] is None or "deadlock" in labels


class StormModel:
    """The answer of `storm_script.py`.

    Storm decides `until` and `within` in floating point, so here they are decided again, exactly.
    If Storm may have `stopped_too_soon`, states are missing: build the model again.
    """

    def __init__(self, built: dict[str, Any]) -> None:
        self._built, self._rows = built, built["rows"]
        self._jani = json.loads(built["jani"], parse_float=Fraction)
        self._columns: Columns = built["columns"]
        self._conditions: dict[str, dict[str, Any]] = built["conditions"]
        every, stops = set(range(len(self._rows))), set(self._conditions["until"]["states"])
        self._ends, self._stuck = self._meeting("until"), set[int]()
        if has_within := "within" in self._conditions:
            stops |= every.difference(self._conditions["within"]["states"])
            self._stuck = every - self._meeting("within") - self._ends
        as_built = built["stop"] and self._ends == stops and not has_within
        self._states = sorted(every) if as_built else self._reachable()
        self.stopped_too_soon = not (stops - self._ends - self._stuck).isdisjoint(self._states)
        if has_within and stops:  # Stopping for one condition hides what the other may look at.
            self.stopped_too_soon |= any(map(_looks_ahead, self._conditions.values()))
        self.notes: list[str] = []
        if built["unpaid"]:
            self.notes.append("The model has rewards, but `reward` names none, so each is 0.")

    def _meeting(self, key: str) -> set[int]:
        """Return the states that meet `until` or `within` in exact arithmetic."""
        own, count, columns = self._conditions[key], len(self._rows), dict(self._columns)
        if own["tree"] is None:
            return set(own["states"])
        for variable, (_, states) in own["labels"].items():
            members = set(states)
            columns[variable] = [state in members for state in range(count)]
        condition = substituted(own["tree"], own["definitions"])
        try:
            return states_that_meet(condition, columns, count, self._jani)
        except InputError as error:
            raise error.at(f"mdp.{key}") from None

    def _reachable(self) -> list[int]:
        """Return the states that are reached without going on from an end, or a stuck state."""
        found, waiting = set(self._built["initial"]), list(self._built["initial"])
        while waiting:
            if (state := waiting.pop()) not in self._ends and state not in self._stuck:
                targets = {target for _, moves, _ in self._rows[state] for target, _ in moves}
                waiting += targets - found
                found |= targets
        return sorted(found)

    def audit(self) -> list[str]:
        """Refuse what Storm may have got wrong. Return the formulas that must have a value."""
        if not set(self._built["out_of_range"]).isdisjoint(self._states):
            raise InputError("an update takes a variable out of its range.")
        used = {self._built["reward"]}
        for own in self._conditions.values():
            labels = {variable: name for variable, (name, _) in own["labels"].items()}
            decided = {labels.get(name, name) for name in own["definitions"]}
            used |= {*re.findall(r"\w+", own["words"])} - decided
        columns = {name: [own[i] for i in self._states] for name, own in self._columns.items()}
        return audit(self._jani, columns, used)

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
            if state in self._stuck:
                transitions[names[state]] = {"0": {names[state]: "1"}}
                continue
            for action, moves, paid in self._rows[state]:
                transitions.setdefault(names[state], {})[action] = law(moves)
                if reward := self._deadlock_reward(state) if state in deadlocks else paid:
                    rewards.setdefault(names[state], {})[action] = reward
        initial = self._built["initial"]
        start = law((state, f"1/{len(initial)}") for state in initial)
        return {"start": start, "transitions": transitions, "rewards": rewards}
