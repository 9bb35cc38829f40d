"""Read a case's variants of its MDP."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from occproof.algebra.scalar import ONE
from occproof.claims.binders import members_of
from occproof.errors import InputError
from occproof.formats.finite import read_effect, read_reward
from occproof.formats.pair_formulas import reward_at_pairs
from occproof.formats.parameters import expression
from occproof.formats.reader import Reader, known_label, label
from occproof.formats.schema import ANY, VariantEntries, VariantTable, checked
from occproof.formats.walks import read_walk_variant
from occproof.model.mdp import END, FiniteMDP, GeneralMDP, Part, Reward, Transition
from occproof.model.policy import Home
from occproof.model.problem import Problem
from occproof.model.spaces import require_finite
from occproof.model.walk import Walk
from occproof.syntax.tree import Call


def read_variants(tables: Mapping[str, VariantTable], problem: Problem, reader: Reader) -> Problem:
    """Return the problem with its variants. It must have its abbreviations already."""
    variants, formulas = {}, {}
    for name, table in tables.items():
        with reader.faults.at("variants", name):
            if not isinstance(problem.mdp, GeneralMDP | Walk):
                require_finite(problem.mdp, "variants need a walk or a finite MDP.")
            rewards = None
            is_formula = not isinstance(table.rewards, Mapping | list) and table.rewards != ANY
            if is_formula and not isinstance(problem.mdp, Walk):
                with reader.faults.at("variants", name, "rewards"):
                    formulas[label(name)] = expression(table.rewards)
                    rewards = reward_at_pairs(formulas[label(name)], problem)
            variants[label(name)] = _variant(name, table, rewards, problem, reader)
    return replace(problem, variants=variants, reward_formulas=formulas)


def _variant(
    name: str, table: VariantTable, rewards: Call | None, problem: Problem, reader: Reader
) -> Home:
    first, discount = problem.mdp, problem.mdp.discount
    if table.discount is not None:
        with reader.faults.at("variants", name, "discount"):
            discount = reader.unit(table.discount)
    if table.horizon is not None:
        with reader.faults.at("variants", name, "horizon"):
            first = replace(first, horizon=reader.horizon(table.horizon))
    if isinstance(first, Walk):
        own = replace(first, discount=discount, variant=label(name))
        return read_walk_variant(name, table, own, reader)
    if table.moves:
        reader.faults.add(("variants", name, "moves"), "only a walk has moves. Write transitions.")
    given = {
        Part.START: table.start,
        Part.TRANSITIONS: table.transitions,
        Part.REWARDS: table.rewards,
    }
    free = frozenset(part for part, raw in given.items() if raw == ANY)
    if isinstance(first, GeneralMDP):
        for part, raw in given.items():
            is_formula = part is Part.REWARDS and not isinstance(raw, Mapping | list)
            if raw not in (None, {}, ANY) and not is_formula:
                forms = '"any", or a formula in s and a' if part is Part.REWARDS else '"any"'
                complaint = f"a general MDP has no states to name. Write {forms}."
                reader.faults.add(("variants", name, part.value), complaint)
        return replace(first, discount=discount, free=free, variant=label(name), reward=rewards)
    assert isinstance(first, FiniteMDP)
    mdp = replace(first, discount=discount, variant=label(name))
    if ANY in mdp.effects:
        free -= {Part.START}
    if table.start is not None and Part.START not in free:
        with reader.faults.at("variants", name, "start"):
            mdp = replace(mdp, start=reader.law(table.start, "state", [*mdp.effects, END]))
    tables: dict[str, Any] = {"transitions": table.transitions, "rewards": table.rewards}
    listed = {key: x for key, x in tables.items() if Part(key) not in free}
    if rewards or not isinstance(table.rewards, Mapping | list):
        listed.pop("rewards", None)
    if entries := checked(VariantEntries, listed, ("variants", name), reader.faults):
        mdp = _with_entries(name, entries, mdp, reader, keeps_rewards="rewards" in listed)
    if rewards:
        effects: dict[str, dict[str, Transition]] = {state: {} for state in mdp.effects}
        for (s, a), member in zip(mdp.pairs(), members_of(rewards), strict=True):
            effects[s][a] = Transition(mdp.effects[s][a].moves, (Reward(member.body, ONE),))
        mdp = replace(mdp, effects=effects)
    if not free:
        return mdp
    return GeneralMDP(discount, free=free, variant=label(name), written=mdp, horizon=mdp.horizon)


def _with_entries(
    name: str, table: VariantEntries, mdp: FiniteMDP, reader: Reader, *, keeps_rewards: bool
) -> FiniteMDP:
    """Return the MDP with the rewards and transitions of some pairs replaced."""
    targets = {**dict.fromkeys(mdp.effects), END: None}
    effects = {state: dict(row) for state, row in mdp.effects.items()}
    for key, entries in (("rewards", table.rewards), ("transitions", table.transitions)):
        for state, action, raw in ((s, a, x) for s, row in entries.items() for a, x in row.items()):
            with reader.faults.at("variants", name, key, state, action):
                row = effects[known_label("state", state, effects)]
                old = row[known_label("action", action, row)]
                if key == "rewards":
                    row[label(action)] = read_reward(Transition(old.moves), raw, reader)
                    continue
                new = read_effect(raw, targets, reader)
                if new.rewards and (action in table.rewards.get(state, ()) or not keeps_rewards):
                    raise InputError("its rewards are given twice.")
                row[label(action)] = Transition(
                    new.moves, new.rewards or tuple(r for r in old.rewards if not r.next)
                )
    return replace(mdp, effects=effects)
