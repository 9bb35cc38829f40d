from fractions import Fraction as F
from itertools import product

import pytest
from helpers import at_point
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle
from strategies import cases, laws

import occproof as op


@given(cases(["1/2"]), st.data())
def test_options_against_a_machine_written_by_hand(data, more):
    states, names = list(data["mdp"]["transitions"]), ["o", "u"]
    plays = {o: {s: more.draw(laws(["a", "b"], False)) for s in states} for o in names}
    choose = {s: more.draw(laws(names, False)) for s in states}
    stop = {o: {s: F(more.draw(st.integers(0, 3)), 3) for s in states} for o in names}

    def after(o, s):
        return {u: stop[o][s] * F(choose[s].get(u, 0)) + (1 - stop[o][s]) * (u == o) for u in names}

    switch = [{"from": o, "next": s, "to": after(o, s)} for o, s in product(names, states)]
    mdp = {**data["mdp"], "start": "s0"}
    machine = {"start": choose["s0"], "modes": plays, "switch": switch}
    visits, _ = Oracle({"mdp": mdp, "policies": {"pi": machine}}).unrolled("pi", 16)
    options = {o: {"play": plays[o], "stop": {s: str(stop[o][s]) for s in states}} for o in names}
    ask = at_point({"mdp": mdp, "policies": {"pi": {"options": options, "choose": choose}}})
    for (s, a), x in visits.items():
        assert x <= ask(f"mu(pi, {s}, {a})") <= x + F(1, 2**15)
    assert ask("equivalent(pi, markov(pi))")


def loop(discount, **more):
    return op.MDP({"s": {"go": "s", "stop": op.END}}, start="s", discount=discount, **more)


def test_a_function_is_exact_within_a_horizon():
    def until_a_win(history):
        return "stop" if 1 in history[2::3] or len(history) > 6 else "go"

    lottery = [{"value": 1, "prob": "p"}, {"value": 0, "prob": "1 - p"}]
    mdp = loop("g", rewards={"s": {"go": lottery}}, parameters={"g": "(0, 1]", "p": "[0, 1]"})
    claims = ["mu(pi, s, go) == 1 + g*(1 - p)", "equivalent(pi, markov(pi))"]
    results = op.Case(mdp, {"pi": op.from_history(until_a_win)}, claims).check()
    assert [result.status for result in results] == ["ok", "ok"]


def test_an_endless_function_is_enclosed_and_no_equality_is_proved():
    def hesitating(history):
        t = len(history) // 3
        return {"stop": F(1, t + 2), "go": F(t + 1, t + 2)}

    # It lasts t steps with chance 1/(t + 1), so μ(s) = 2 log 2 = 1.386294361….
    claims = ["mu(pi) < 1.3863", "mu(pi) > 1.3863", "mu(pi) == 2*log(2)"]
    case = op.Case(loop("1/2"), {"pi": op.from_history(hesitating)}, claims)
    assert [result.verdict.value for result in case.check()] == ["proved", "refuted", "undecided"]
    low, high = case.enclose("mu(pi)", "1/10^6")
    assert low <= F("1.386294361") <= high <= low + F(1, 10**6)


def test_too_many_histories_are_refused():
    mdp = op.MDP({"s": dict.fromkeys("abcdefgh", "s")}, start="s", discount=1)
    [result] = op.Case(mdp, {"pi": op.from_history(lambda _: "uniform")}, ["mu(pi) > 9"]).check()
    assert result.verdict is op.Verdict.UNDECIDED
    assert "histories" in result.reason


def test_a_bad_answer_names_its_history():
    policy = op.from_history(lambda history: "go" if len(history) == 1 else "stpo")
    with pytest.raises(op.InputError, match=r"answer to \('s', 'go'.*'stop'"):
        op.Case(loop("1/2"), {"pi": policy}, ["mu(pi) > 0"]).check()
