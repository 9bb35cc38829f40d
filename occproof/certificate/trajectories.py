"""Terms about what can happen, whatever the discount. They read the MDP that has none, in which
every chance that is listed is positive all over the case.
"""

from __future__ import annotations

from itertools import product
from typing import Any

from .graphs import closed_classes
from .models import Model, Run
from .polynomials import ONE, ZERO, Ratio, gather, total
from .rules import require, spend
from .values import number


def path(_: Model, run: Run, *steps: str) -> Ratio:
    model, policy = run
    model.define(policy)
    length = number(sum(state != "end" for state in steps[::2]))
    if model.horizon is not None and model.leaf.holds(length - Ratio(model.horizon), ">"):
        return ZERO
    first = model.law(model.mdp["start"].items()).get(steps[0], ZERO)
    if len(steps) == 1:
        return first
    modes = {mode: first * x for mode, x in model.first_modes(policy, steps[0]).items()}
    for t in range(0, len(steps) - 1, 2):
        state, action, *target = steps[t : t + 3]
        modes = gather(
            (edge.mode, x * edge.chance)
            for mode, x in modes.items()
            for edge in model.edges(policy, mode, state)
            if edge.action == action and target in ([], [edge.target])
        )
    return total(modes.values())


def covers(_: Model, first: Run, second: Run) -> bool:
    """Follow the modes that each policy may be in, along every trajectory of the second."""
    require(first.model is second.model, "scope", "the policies of covers are in different MDPs")
    (model, cover), other = first.undiscounted(), second.policy
    model.define(cover)
    model.define(other)
    if first.is_stationary():
        played = model.measure(other)
        return all(action in model.row(cover, None, state) for state, action in played)
    policies = cover, other
    views: list[Any] = [
        (s, *(frozenset(model.first_modes(x, s)) for x in policies)) for s in model.start()
    ]
    seen, time = {*views}, 0
    while views and not (
        model.horizon is not None and model.leaf.holds(Ratio(model.horizon) - number(time), "<=")
    ):
        later = []
        for state, *modes in views:
            edges = [
                [edge for mode in own for edge in model.edges(policy, mode, state)]
                for policy, own in zip(policies, (sorted(x, key=str) for x in modes), strict=True)
            ]
            for step in dict.fromkeys(edge[:2] for edge in edges[1]):
                after = [frozenset(edge.mode for edge in own if edge[:2] == step) for own in edges]
                if not after[0]:
                    return False
                if step[1] != "end" and (view := (step[1], *after)) not in seen:
                    seen.add(view)
                    later.append(view)
        views, time = later, time + 1
    return True


def always_finite(model: Model) -> bool:
    """With no discount, no set of states that can be reached has actions that stay within it."""
    if not model.undiscounted or model.horizon is not None:
        return True
    actions, kept, known = model.mdp["outcomes"], {*model.start()}, set[str]()
    while new := sorted(kept - known):
        known |= kept
        kept |= {t for s in new for a in actions[s] for t in model.moves((s, a))} - {"end"}
    while True:
        left = {s for s in kept if any(model.moves((s, a)).keys() <= kept for a in actions[s])}
        if left == kept:
            return not kept
        kept = left


def unichain(model: Model) -> bool:
    """Count the closed classes of each deterministic policy. If it can end, the end is one."""
    model = Run(model, None).undiscounted().model
    actions = model.mdp["outcomes"]
    place = {state: i for i, state in enumerate([*actions, "end"])}
    rows = [[{place[t]: ONE for t in model.moves((s, a))} for a in actions[s]] for s in actions]
    for choice in product(*rows):
        spend(20 * len(choice))
        can_end = any(place["end"] in row for row in choice)
        if len(closed_classes([*choice, {}], set() if can_end else {place["end"]})) > 1:
            return False
    return True
