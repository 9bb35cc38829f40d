"""Read a finite MDP from its tables."""

from collections.abc import Collection, Mapping
from typing import Any

from occproof.algebra.scalar import ONE, ZERO
from occproof.errors import InputError, unknown
from occproof.formats.reader import Reader, known_label, label, labelled
from occproof.formats.schema import MDPTable, described
from occproof.formats.size import refuse_too_many_states
from occproof.model.mdp import END, FiniteMDP, Reward, Transition
from occproof.syntax.tree import Expr, sum_of


def read_finite(table: MDPTable, reader: Reader) -> FiniteMDP:
    """Return the MDP, which is sound only if no fault was added to `reader.faults`."""
    faults = reader.faults
    refuse_too_many_states(len(table.transitions), "mdp.transitions")
    discount: Expr = ZERO
    start: dict[str, Expr] = {}
    effects: dict[str, dict[str, Transition]] = {}
    rows: dict[str, Any] = {}
    with faults.at("mdp", "discount"):
        discount = reader.unit(table.discount)
    with faults.at("mdp", "transitions"):
        rows = labelled(table.transitions)
    targets = {**dict.fromkeys(rows), END: None}
    with faults.at("mdp", "start"):
        start = reader.law(table.start, "state", targets)
    for state, row in rows.items():
        effects[state] = {}
        with faults.at("mdp", "transitions", state):
            if state in (END, "*"):
                raise InputError(f"{state!r} has a meaning of its own, and cannot name a state.")
            if not row:
                raise InputError("a state needs at least one action.")
            for action, raw in labelled(row).items():
                effects[state][action] = Transition({})
                with faults.at("mdp", "transitions", state, action):
                    effects[state][action] = read_effect(raw, targets, reader)
    for state, row in table.rewards.items():
        with faults.at("mdp", "rewards", state):
            actions = effects[known_label("state", state, effects)]
            for action, raw in row.items():
                with faults.at("mdp", "rewards", state, action):
                    effect = actions[known_label("action", action, actions)]
                    actions[label(action)] = read_reward(effect, raw, reader)
    return FiniteMDP(discount, start, effects)


def _entries(
    raw: list[object], needed: str, optional: Collection[str]
) -> list[Mapping[str, object]]:
    """Check the keys of an array of tables. Where there are several, each needs `prob` too."""
    entries = []
    for i, entry in enumerate(raw, 1):
        if not isinstance(entry, Mapping):
            raise InputError(f"entry {i}: expected a table, not {described(entry)}.")
        for key in entry:
            if key != needed and key not in optional:
                raise InputError(f"entry {i}: {unknown('key', key, [needed, *optional])}")
        for key in [needed, "prob"] if len(raw) > 1 else [needed]:
            if key not in entry:
                raise InputError(f"entry {i}: the key {key!r} is missing.")
        entries.append(entry)
    return entries


def read_effect(raw: object, targets: Collection[str], reader: Reader) -> Transition:
    """Read one transition: a state, a distribution, or an array of outcomes with rewards."""
    if not isinstance(raw, list):
        return Transition(reader.law(raw, "state", targets))
    entries = _entries(raw, "next", ["prob", "reward"])
    chances = reader.probabilities([entry.get("prob", 1) for entry in entries])
    outcomes = tuple(
        Reward(
            reader.number(entry.get("reward", 0)),
            chance,
            known_label("state", entry["next"], targets),
        )
        for entry, chance in zip(entries, chances, strict=True)
    )
    shares: dict[str, list[Expr]] = {}
    for outcome in outcomes:
        shares.setdefault(str(outcome.next), []).append(outcome.prob)
    paid = any("reward" in entry for entry in entries)
    return Transition(
        {state: sum_of(parts) for state, parts in shares.items()}, outcomes if paid else ()
    )


def read_reward(effect: Transition, raw: object, reader: Reader) -> Transition:
    """Return the transition with a reward that is independent of the next state."""
    if effect.rewards:
        raise InputError("this action's transition already lists its rewards.")
    if not isinstance(raw, list):
        return Transition(effect.moves, (Reward(reader.number(raw), ONE),))
    entries = _entries(raw, "value", ["prob"])
    chances = reader.probabilities([entry.get("prob", 1) for entry in entries])
    values = [reader.number(entry["value"]) for entry in entries]
    return Transition(effect.moves, tuple(map(Reward, values, chances)))
