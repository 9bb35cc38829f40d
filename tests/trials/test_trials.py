"""Finite trials, against listed trajectories, powers of a matrix, and the sampler."""

import itertools
import math
from collections import Counter
from fractions import Fraction as F

import numpy as np
import pytest
from helpers import ROOT, at_point, outcome
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle
from scipy.sparse.csgraph import connected_components
from strategies import cases

import occproof as op
from occproof.formats.case import build

CASES = ROOT / "cases/number-of-trials"
UTILITIES = {
    "cubic": ("d[s0]^2 * d[s0, a] - 2*d[s0, b]^2", lambda a, b, _: (a + b) ** 2 * a - 2 * b * b),
    "kinked": ("abs(d[s0, a] - 1/4)", lambda a, b, _: abs(a - F(1, 4))),
    "entropy": ("negentropy", lambda a, b, d: sum(x * math.log(x) for x in d.values() if x)),
}


def with_utilities(data):
    return {**data, "utilities": {name: words for name, (words, _) in UTILITIES.items()}}


def empirical(oracle, horizon):
    """Return the law of one trajectory's truncated occupancy."""
    here = {((), node): x for node, x in oracle.start("pi").items()}
    for _ in range(horizon):
        later = Counter()
        for (past, node), x in here.items():
            if node[1] == "end":
                later[past, node] += x
            for a, _, new, p in oracle.steps("pi", node):
                later[(*past, (node[1], a)), new] += x * p
        here = later
    law, g = Counter(), oracle.discount
    for (past, _), x in here.items():
        weights = [(pair, g**t * (1 - g) / (1 - g**horizon)) for t, pair in enumerate(past)]
        law[tuple(sum(w for own, w in weights if own == pair) for pair in oracle.pairs)] += x
    return law


@given(cases(["0", "1/2", "2/3"], most_states=2), st.sampled_from([(1, 3), (2, 2), (3, 1)]))
def test_truncated_objectives_against_all_trajectories(data, sizes):
    (count, horizon), oracle, value = sizes, Oracle(data), at_point(with_utilities(data))
    expected = Counter()
    for draws in itertools.product(empirical(oracle, horizon).items(), repeat=count):
        d = {pair: F(sum(x[i] for x, _ in draws), count) for i, pair in enumerate(oracle.pairs)}
        for name, (_, f) in UTILITIES.items():
            expected[name] += math.prod(p for _, p in draws) * f(d["s0", "a"], d["s0", "b"], d)
    for name in ("cubic", "kinked"):
        assert value(f"trials({name}, pi, {count}, {horizon})") == expected[name]
    assert value(
        f"abs(trials(entropy, pi, {count}, {horizon}) - {expected['entropy']:.12f}) < 1e-9"
    )


@given(cases(["1/3"], most_states=2))
def test_untruncated_moments_are_the_limit_of_truncated_ones(data):
    holds = at_point(with_utilities(data))
    assert holds("abs(trials(cubic, pi, 2) - trials(cubic, pi, 2, 70)) < 10^-30")


@given(cases(["1/2", "1"]))
def test_averages_against_a_long_cesaro_mean(data):
    oracle, value = Oracle(data), at_point(data)
    start, power, plays = oracle.chain("pi")
    mean = np.eye(len(start))
    for _ in range(22):
        mean, power = (mean + mean @ power) / 2, power @ power
    for (s, a), x in zip(oracle.pairs, start @ mean @ plays, strict=True):
        assert value(f"avg(pi, {s}, {a})") == pytest.approx(x, abs=1e-4)


@given(cases(["1"], most_states=4))
def test_unichain_against_every_deterministic_policy(data):
    oracle, states = Oracle(data), [*data["mdp"]["transitions"], "end"]

    def classes(actions):
        edges = np.zeros((len(states),) * 2)
        for i, (s, a) in enumerate(zip(states, actions, strict=False)):
            edges[i, [states.index(target) for target, _, _ in oracle.outcomes(s, a)]] = 1
        _, labels = connected_components(edges, connection="strong")
        leaving = {
            labels[i] for i, j in zip(*edges.nonzero(), strict=True) if labels[i] != labels[j]
        }
        return len(set(labels) - leaving) - (not edges[:, -1].any())

    choices = itertools.product("ab", repeat=len(states) - 1)
    assert at_point(data)("unichain()") == all(classes(own) == 1 for own in choices)


@pytest.mark.parametrize("name", ["entropy", "entropy-noisy", "imitation"])
@pytest.mark.parametrize(
    "term", ["trials(f, pi, 3)", "trials(f, pi, 5, 12)", "trials(f, pi, 2, 200)"]
)
def test_enclosures_against_the_sampler(name, term):
    case = op.load(CASES / f"{name}.toml").given(gamma="4/5")
    low, high = case.enclose(term, "1/1000")
    found = case.estimate(term, samples=4000, seed=1)
    assert high - low <= F(1, 1000)
    assert abs(found.mean - (low + high) / 2) < 2 * (found.high - found.mean) + 0.0005
    assert "estimate" in str(found)


def test_an_enclosure_holds_the_exact_value():
    # With 8 steps M_f1 makes 4 choices, so one trial has 16 outcomes and two have 136.
    case = op.load(CASES / "entropy.toml").given(gamma="1/2")
    data = case._data
    law = empirical(Oracle({**data, "policies": {"pi": data["policies"]["pi"]}}, gamma=F(1, 2)), 8)
    exact = sum(
        math.prod(p for _, p in draws)
        * sum(
            x / 3 * math.log(x / 3) for x in map(sum, zip(*(d for d, _ in draws), strict=True)) if x
        )
        for draws in itertools.product(law.items(), repeat=3)
    )
    low, high = case.enclose("trials(f, pi, 3, 8)", "1/20000")
    assert low < exact < high


FORK = {
    "parameters": {"g": "[0, 1]", "H": "integer >= 1", "K": "integer >= 1", "c": "real"},
    "mdp": {
        "discount": "g",
        "start": "s",
        "transitions": {"s": {"a": "u", "b": "v"}, "u": {"a": "u"}, "v": {"a": "v"}},
    },
    "policies": {"left": {"play": "a"}},
    "utilities": {
        "square": "d[u]^2",
        "root": "sqrt(d[u])",
        "inverse": "1/d[u]",
        "quartic": "d[s]^4 + d[u]^2 + d[v]^2",
        "cube": "d[s]^3 - d[u]^3",
        "kl": "kl(left)",
    },
}


@pytest.mark.parametrize(
    ("that", "expected"),
    [
        ("d(uniform, u) == g/2", "undefined"),
        (
            "g == 1 or trials(square, uniform, K, H) == ((g - g^H)/(1 - g^H))^2 * (1/4 + 1/(4*K))",
            "proved",
        ),
        ("g == 1 or trials(root, uniform, 1) == sqrt(g)/2", "proved"),
        ("avg_trials(root, uniform, 2) == 1/4 + sqrt(2)/4", "proved"),
        ("avg_trials(inverse, uniform, 3) > 0", "undefined"),
        ("avg_trials(inverse, uniform, oo) == 2", "proved"),
        ("avg_trials(square, uniform, 1/2) > 0", "undefined"),
        ("avg_trials(kl, uniform, 1) == oo and avg_trials(kl, left, K) == 0", "proved"),
        ("convex(square, c) and c <= 0 or not convex(square, c) and c > 0", "proved"),
        ("convex(quartic, 2/3) and not convex(quartic, 0.67)", "proved"),
        ("convex(cube, 0)", "false"),
        ("convex(root, 0)", "undecided"),
        ("avg_trials(root, uniform, K) < 1", "undecided"),
    ],
)
def test_by_hand(that, expected):
    assert outcome(FORK, that) == expected


def test_a_huge_enumeration_is_refused():
    case = op.load(CASES / "imitation.toml").given(gamma="1/2")
    assert "limit of 50000 outcomes" in str(case.eval("deviation(f, pi, 5, 30, 1/10)"))


@pytest.mark.parametrize(
    ("utility", "words"),
    [
        ("entropy", "Did you mean 'negentropy'"),
        ("d[w]", "unknown state 'w'"),
        ("kl(right)", "unknown policy"),
        ("trials(f, uniform, 1)", "by way of a utility"),
    ],
)
def test_bad_utilities(utility, words):
    with pytest.raises(op.InputError, match=f"utilities.f: .*{words}"):
        build({**FORK, "utilities": {"f": utility}})


def test_state_entropy_against_the_sampler():
    table = {"s": {"a": "s", "b": "u"}, "u": {"a": {"s": "1/3", "u": "2/3"}, "b": "s"}}
    case = op.Case(op.MDP(table, start="s", discount="3/4"), utilities={"f": "state_negentropy"})
    low, high = case.enclose("trials(f, uniform, 2)", "1/1000")
    found = case.estimate("trials(f, uniform, 2)", samples=4000)
    assert abs(found.mean - (low + high) / 2) < 2 * (found.high - found.mean) + 0.0005


@pytest.mark.parametrize(
    "that",
    [
        "abs(trials(f, pi, 1) - trials(f, pi, 1, 50)) < 1/100",
        "trials(f, pi, 10^6) > trials(f, pi, oo)",
    ],
)
def test_close_values_need_no_narrow_enclosure(that):
    assert outcome((CASES / "entropy.toml").read_text("utf-8"), that, "gamma == 1/2") == "proved"


def test_no_bound_is_cited_without_its_hypotheses():
    leaky = {"s": "1/2", op.END: "1/2"}
    mdp = op.MDP({"s": {"a": leaky, "b": leaky}}, start="s", discount="1/2")
    words = op.Case(mdp, utilities={"f": "d[s, a]^2 + d[s, b]^2 - 10*d[s]^2"}).derive().text(1000)
    assert "episodes may end" in words
    assert "bounds the gap" not in words
    assert "Theorem 4.3 says" not in words
