"""Random MDPs and policies, against unrolled trajectories."""

from fractions import Fraction

import pytest
from helpers import at_point, outcome
from hypothesis import given
from oracle import Oracle
from strategies import cases

HORIZON = 30


@given(cases(["0", "1/3", "1/2"]))
def test_discounted_occupancy_and_value_lie_within_the_tail_of_the_unrolled_sum(data):
    oracle, ours = Oracle(data), at_point(data)
    visits, value = oracle.unrolled("pi", HORIZON)
    tail = oracle.discount**HORIZON / (1 - oracle.discount)
    for (s, a), partial in visits.items():
        assert partial <= ours(f"mu(pi, {s}, {a})") <= partial + tail
    assert abs(ours("value(pi)") - value) <= 2 * tail


@given(cases(["1"]))
def test_undiscounted_occupancy_and_ending(data):
    visits, ending = Oracle(data).undiscounted("pi")
    ours = at_point(data)
    for (s, a), expected in visits.items():
        assert float(ours(f"mu(pi, {s}, {a})")) == pytest.approx(expected, abs=1e-6)
    assert float(ours("ends(pi)")) == pytest.approx(ending, abs=1e-6)
    assert ours("conserves(pi)")


@given(cases(["1/2", "1"]))
def test_the_markov_policy_written_out_and_solved_afresh_has_the_same_occupancy(data):
    ours = at_point(data)
    if not ours("finite(pi)"):
        assert ours("equivalent(pi, markov(pi))") is None
        return
    rule = {
        s: {a: str(ours(f"prob(markov(pi), {s}, {a})")) for a in row}
        if ours(f"mu(pi, {s})")
        else "a"
        for s, row in data["mdp"]["transitions"].items()
    }
    data["policies"]["written"] = {"play": rule}
    assert outcome(data, "equivalent(pi, written) and equivalent(written, markov(pi))") == "proved"


@given(cases(["1/2"], most_states=2))
def test_paths_and_covers(data):
    oracle, ours = Oracle(data), at_point(data)
    for steps, chance in oracle.paths("pi", 2).items():
        assert ours(f"path(pi, {', '.join(steps)})") == chance
    for cover, other in [("pi", "inner"), ("inner", "pi"), ("memory", "pi")]:
        if not oracle.paths(other, 4).keys() <= oracle.paths(cover, 4).keys():
            assert ours(f"covers({cover}, {other})") is False
    data["policies"]["both"] = {"mix": {"pi": "1/2", "inner": "1/2"}}
    assert outcome(data, "covers(both, pi) and covers(markov(pi), pi)") == "proved"


@given(cases(["1"]))
def test_always_finite_agrees_with_the_deterministic_stationary_policies(data):
    states = list(data["mdp"]["transitions"])
    worst = 0
    for choice in range(2 ** len(states)):
        data["policies"]["fixed"] = {
            "play": {s: "ab"[choice >> i & 1] for i, s in enumerate(states)}
        }
        worst = max(worst, *Oracle(data).undiscounted("fixed")[0].values())
    assert at_point(data)("always_finite()") == (worst < float("inf"))


def test_a_long_phase_is_not_unrolled():
    data = {
        "mdp": {
            "discount": 1,
            "start": "u",
            "transitions": {"u": {"a": "v", "b": "end"}, "v": {"a": "u", "b": "end"}},
        },
        "policies": {"pi": {"phases": [{"steps": "10^12 + 1", "play": "a"}, {"play": "b"}]}},
    }
    assert at_point(data)("mu(pi, u, a)") == Fraction(10**12, 2) + 1
    assert at_point(data)("mu(pi, v, b)") == 1
