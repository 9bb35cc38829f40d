"""Small exact MDPs and policies. Each choice shrinks towards fewer parts and plainer numbers."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import cycle, islice
from typing import Any

from hypothesis import strategies as st

from occproof.api import building
from occproof.api.building import MDP, Policy
from occproof.errors import InputError
from occproof.model.mdp import END

_DISCOUNTS = (Fraction(1, 2), 1, 0, Fraction(9, 10), 1)
_MODES = ("m0", "m1")


def _distributions(names: Sequence[str]) -> st.SearchStrategy[object]:
    """Draw a few names with replacement, so that most probabilities are 0."""

    def distribution(draws: list[str]) -> object:
        shares = {name: Fraction(k, len(draws)) for name, k in Counter(draws).items()}
        return shares if len(shares) > 1 else draws[0]

    return st.lists(st.sampled_from(names), min_size=1, max_size=4).map(distribution)


def _names(given: Sequence[str], stem: str, most: int) -> st.SearchStrategy[list[str]]:
    """Draw lists that begin with `given`, and go on with numbered names up to `most` in all."""
    others = [name for i in range(most + len(given)) if (name := f"{stem}{i}") not in given]
    counts = st.integers(max(len(given), 1), max(len(given), most))
    return counts.map(lambda count: [*given, *others][:count])


@st.composite
def mdps(
    draw: st.DrawFn,
    *,
    max_states: int = 4,
    max_actions: int = 2,
    discounts: Sequence[object] = _DISCOUNTS,
    ending: bool = True,
    states: Sequence[str] = (),
    actions: Sequence[str] = (),
) -> MDP:
    """Return MDPs with states s0, s1, … and actions a0, a1, …, after any that are named.

    Zeros, unreachable states, several closed classes and discounts of 0 and 1 are all common.
    """
    if min(max_states, max_actions, len(discounts)) < 1:
        raise InputError("an MDP needs a state, an action and a discount.")
    own, offered = draw(_names(states, "s", max_states)), draw(_names(actions, "a", max_actions))
    discount, ends = draw(st.sampled_from(discounts)), ending and draw(st.booleans())
    # As many rows are drawn whatever the size, so that a state can shrink away and leave the rest.
    slots = [*islice(cycle(own), max(max_states, len(own)))]
    lottery = [{"value": value, "prob": Fraction(1, 2)} for value in (0, 1)]
    effect = st.tuples(
        _distributions([*slots, END] if ends else slots), st.sampled_from([0, 1, -1, 2, lottery])
    )
    drawn = [[draw(effect) for _ in range(max(max_actions, len(offered)))] for _ in slots]
    table = {s: dict(zip(offered, row, strict=False)) for s, row in zip(own, drawn, strict=False)}
    rewards = {s: {a: x for a, (_, x) in row.items() if x} for s, row in table.items()}
    return MDP(
        {s: {a: law for a, (law, _) in row.items()} for s, row in table.items()},
        start=draw(_distributions(slots)),
        discount=discount,
        rewards={s: row for s, row in rewards.items() if row},
    )


def variants(mdp: MDP) -> st.SearchStrategy[dict[str, object]]:
    """Return changes to the transition and the reward of one pair."""

    def change(pair: tuple[str, str], law: object, reward: int) -> dict[str, object]:
        return {"transitions": {pair[0]: {pair[1]: law}}, "rewards": {pair[0]: {pair[1]: reward}}}

    rewards = st.sampled_from([0, 1, -1])
    return st.builds(change, st.sampled_from(mdp.pairs), _distributions(mdp.states), rewards)


def _decision_rules(mdp: MDP) -> st.SearchStrategy[object]:
    """Draw an action that every state offers, "uniform", or a distribution for each state."""
    table: dict[str, list[str]] = {}
    for state, action in mdp.pairs:
        table.setdefault(state, []).append(action)
    rules = st.fixed_dictionaries({state: _distributions(own) for state, own in table.items()})
    shared = [a for a in table[mdp.pairs[0][0]] if all(a in own for own in table.values())]
    return st.sampled_from([*shared, "uniform"]) | rules


def stationary_policies(mdp: MDP) -> st.SearchStrategy[Policy]:
    """Return stationary policies, both deterministic and random."""
    return _decision_rules(mdp).map(building.stationary)


def policies(mdp: MDP) -> st.SearchStrategy[Policy]:
    """Return stationary policies, schedules, mixtures and policies with modes, nested twice."""
    rules = _decision_rules(mdp)
    states, actions = (list(dict.fromkeys(names)) for names in zip(*mdp.pairs, strict=True))
    keys: dict[str, Sequence[Any]] = {
        "from": _MODES,
        "state": states,
        "action": actions,
        "reward": (0, 1),
        "next": states,
    }
    switch = st.fixed_dictionaries(
        {"to": _distributions(_MODES)},
        optional={key: st.sampled_from(x) for key, x in keys.items()},
    )
    with_modes = st.builds(
        building.memory,
        st.fixed_dictionaries(dict.fromkeys(_MODES, rules)),
        start=_distributions(_MODES),
        switch=st.lists(switch, max_size=3),
    )

    def joined(parts: st.SearchStrategy[object]) -> st.SearchStrategy[Policy]:
        phase, weight = (
            st.tuples(st.integers(1, 3), parts),
            st.sampled_from([Fraction(1, 2), Fraction(1, 3)]),
        )
        return st.one_of(
            st.builds(lambda first, last: building.phases(first, then=last), phase, parts),
            st.builds(lambda w, x, y: building.mix((w, x), (1 - w, y)), weight, parts, parts),
            st.builds(lambda x, y: building.phases(x, y, repeat=True), phase, phase),
        )

    plain = joined(rules) | with_modes
    return st.one_of(stationary_policies(mdp), plain, joined(rules | plain))
