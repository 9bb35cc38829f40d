"""Random cases, as the data of a case file. With `symbolic`, they use gamma, p and n."""

from collections import Counter

from hypothesis import strategies as st

ACTIONS = ["a", "b"]


@st.composite
def laws(draw, names, symbolic):
    if symbolic and len(names) > 1 and draw(st.integers(0, 3)) == 0:
        first, second = draw(st.permutations(names))[:2]
        return {first: "p", second: "1 - p"}
    draws = draw(st.lists(st.sampled_from(names), min_size=1, max_size=3))
    return {name: f"{count}/{len(draws)}" for name, count in Counter(draws).items()}


@st.composite
def cases(draw, discounts, symbolic=False, most_states=3):
    """The last policy, "pi", is built from earlier ones."""
    states = [f"s{i}" for i in range(draw(st.integers(1, most_states)))]
    lottery = [{"value": 1, "prob": "1/3"}, {"value": 0, "prob": "2/3"}]
    reward = st.sampled_from([0, 1, -2, lottery])
    mdp = {
        "discount": draw(st.sampled_from(discounts)),
        "start": draw(laws(states, False)),
        "transitions": {
            s: {a: draw(laws([*states, "end"], symbolic)) for a in ACTIONS} for s in states
        },
        "rewards": {s: {a: draw(reward) for a in ACTIONS} for s in states},
    }
    rule = st.sampled_from([*ACTIONS, "uniform"]) | st.fixed_dictionaries(
        dict.fromkeys(states, laws(ACTIONS, False))
    )
    switch = st.fixed_dictionaries(
        {"to": laws(["m", "w"], False)},
        optional={
            "from": st.sampled_from(["m", "w"]),
            "state": st.sampled_from(states),
            "action": st.sampled_from(ACTIONS),
            "reward": st.sampled_from([0, 1]),
            "next": st.sampled_from(states),
        },
    )
    policies = {
        "memory": {
            "start": draw(laws(["m", "w"], False)),
            "modes": {"m": draw(rule), "w": draw(rule)},
            "switch": draw(st.lists(switch, max_size=3)),
        }
    }
    for name in ["inner", "pi"]:
        names = ["uniform", *policies]
        part = st.builds(dict, play=rule) | st.builds(dict, follow=st.sampled_from(names))
        kind = draw(st.sampled_from(["phases", "repeat", "mix"]))
        if kind == "mix":
            policies[name] = {"mix": draw(laws(names, symbolic))}
            continue
        lengths = [
            draw(st.sampled_from(["n", "n", 2] if symbolic and name == "pi" else [0, 1, 2, 3]))
        ]
        lengths.append(draw(st.integers(1, 2)) if kind == "repeat" else None)
        phases = [{**draw(part), **({} if n is None else {"steps": n})} for n in lengths]
        policies[name] = {"phases": phases, "repeat": kind == "repeat"}
    parameters = {"gamma": "[0, 1)", "p": "[0, 1]", "n": "integer >= 0"} if symbolic else {}
    return {"parameters": parameters, "mdp": mdp, "policies": policies}
