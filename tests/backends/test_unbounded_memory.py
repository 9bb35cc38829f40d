"""Clocks and growing epochs on finite MDPs, against exact partial sums and hand derivations."""

from fractions import Fraction as F
from itertools import count, islice

import mpmath
import pytest
from helpers import at_point, decision, outcome
from hypothesis import given
from hypothesis import strategies as st

STOP = {"s": {"a": "s", "b": "end"}}
LOOPS = {"s": {"a": "s", "b": "s"}}
NOISY = {
    "s": {"a": {"s": "3/4", "u": "1/4"}, "b": {"s": "1/3", "u": "2/3"}},
    "u": {"a": {"s": "1/2", "u": "1/2"}, "b": {"s": "1/5", "u": "4/5"}},
}
FORK = {"s": {"a": "s", "b": "u"}, "u": {"a": "s", "b": "u"}}
LADDER = {"s": {"a": "s", "b": "u"}, "u": {"a": "u", "b": "end"}}


def case(table, discount, parameters=None, **policies):
    mdp = {"discount": str(discount), "start": "s", "transitions": table}
    return {"parameters": parameters or {}, "mdp": mdp, "policies": policies}


def clocked(b):
    return {"clock": "t", "play": {"*": {"a": f"1 - ({b})", "b": b}}}


def epochs(*phases):
    plays = [(n, {"*": {"a": f"1 - {b}", "b": str(b)}}) for n, b in phases]
    return {"repeat": "k", "phases": [{"steps": n, "play": rule} for n, rule in plays]}


def running_counts(table, discount, chances, number=F):
    """Yield the visits after each step, when b has these chances in turn."""
    here, counts = {"s": number(1)}, {(s, a): 0 for s in table for a in "ab"}
    for b in chances:
        later = dict.fromkeys([*table, "end"], 0)
        for (s, a), x in [((s, a), x) for s, x in here.items() if s != "end" for a in "ab"]:
            x *= b if a == "b" else 1 - b
            counts[s, a] += x
            law = table[s][a]
            for target, p in (law if isinstance(law, dict) else {law: 1}).items():
                later[target] += discount * x * number(F(p))
        here = later
        yield dict(counts)


def in_turn(lengths, chances):
    for k in count():
        for length, b in zip(lengths(k), chances, strict=True):
            yield from [b] * length


SCHEDULES = [
    ("1/(t + {c})", lambda t, c: F(1, t + c)),
    ("2/(t + {c} + 1)", lambda t, c: F(2, t + c + 1)),
    ("1/(2*t + {c})", lambda t, c: F(1, 2 * t + c)),
    ("1/(t + {c})^2", lambda t, c: F(1, (t + c) ** 2)),
    ("t/(t + {c})", lambda t, c: F(t, t + c)),
    ("{c}^(-t - 1)", lambda t, c: F(1, c ** (t + 1))),
    ("max(1/4, 1 - t/{c})", lambda t, c: max(F(1, 4), 1 - F(t, c))),
]


@given(
    st.sampled_from([STOP, LOOPS, NOISY, FORK, LADDER]),
    st.sampled_from(SCHEDULES),
    st.integers(2, 5),
    st.sampled_from([F(1, 2), F(1, 3)]),
)
def test_a_discounted_clock_lies_within_the_tail_of_its_partial_sum(table, rule, c, discount):
    data = case(table, discount, pi=clocked(rule[0].format(c=c)))
    *_, counts = running_counts(table, discount, (rule[1](t, c) for t in range(24)))
    tail, holds = discount**24 / (1 - discount) + F(1, 10**9), at_point(data)
    for (s, a), x in counts.items():
        assert holds(f"{x - F(1, 10**9)} <= mu(pi, {s}, {a}) <= {x + tail}")
    assert holds("equivalent(pi, markov(pi))")


@given(st.sampled_from([STOP, NOISY, FORK]), st.integers(1, 3), st.integers(2, 3))
def test_discounted_epochs_lie_within_the_tail_of_their_partial_sum(table, first, growth):
    data = case(table, "1/2", pi=epochs((f"k + {first}", 0), (f"{growth}^k", "1/3")))
    chances = islice(in_turn(lambda k: (k + first, growth**k), (0, F(1, 3))), 30)
    *_, counts = running_counts(table, F(1, 2), chances)
    holds = at_point(data)
    for (s, a), x in counts.items():
        assert holds(f"{x - F(1, 10**9)} <= mu(pi, {s}, {a}) <= {x + F(1, 2**28)}")
    assert holds("equivalent(pi, markov(pi))")


@given(
    st.sampled_from([LOOPS, NOISY, FORK]),
    st.integers(2, 3),
    st.lists(st.tuples(st.integers(1, 3), st.integers(1, 4)), min_size=2, max_size=3),
)
def test_shares_swing_as_a_long_run_does(table, growth, phases):
    data = case(table, 1, pi=epochs(*((f"{c} * {growth}^k", F(b, 5)) for c, b in phases)))
    rounds = 10 if growth == 2 else 7
    each = sum(c for c, _ in phases)
    last, stop = (each * (growth**k - 1) // (growth - 1) for k in (rounds - 1, rounds))
    chances = in_turn(lambda k: [c * growth**k for c, _ in phases], [b / 5 for _, b in phases])
    counts = islice(running_counts(table, 1, chances, float), last, stop)
    shares = [own["s", "a"] / (own["s", "a"] + own["s", "b"]) for own in counts]
    value = at_point(data)
    assert value("share_inf(pi, s, a)") == pytest.approx(min(shares), abs=0.01)
    assert value("share_sup(pi, s, a)") == pytest.approx(max(shares), abs=0.01)


@given(st.integers(0, 9), st.sampled_from([F(1, 2), F(1)]))
def test_a_clock_in_a_symbolic_phase(n, discount):
    rule = {"*": {"a": "1 - 1/(n - t)", "b": "1/(n - t)"}}
    pi = {"clock": "t", "phases": [{"steps": "n", "play": rule}, {"play": "b"}]}
    data = case(STOP, discount, {"n": "integer >= 0"}, pi=pi)
    *_, counts = running_counts(STOP, discount, [*(F(1, n - t) for t in range(n)), 1])
    assert at_point(data, n=n)("mu(pi, s, a)") == counts["s", "a"]


def test_a_stopping_time_that_is_uniform():
    rule = {"*": {"a": "1 - 1/(n - t)", "b": "1/(n - t)"}}
    pi = {"clock": "t", "phases": [{"steps": "n", "play": rule}, {"play": "b"}]}
    data = case(STOP, 1, {"n": "integer >= 1"}, pi=pi)
    assert outcome(data, "mu(pi) == (n + 1)/2 and equivalent(pi, markov(pi))") == "proved"


def near(term, value, width="1/1000"):
    return f"abs({term} - {mpmath.nstr(value, 12)}) < {width}"


EULER = mpmath.qp(0.5)  # The product of 1 - 2^-j.
THETA = mpmath.nsum(lambda k: (k + 1) * 0.5 ** (k * (k + 1) / 2), [0, mpmath.inf])
C, P, R = {"c": "(0, 2]"}, {"p": "(0, 1]"}, {"r": "integer >= 2"}
LEAKY = {
    "repeat": "k",
    "phases": [
        {"steps": "2^k", "play": "a"},
        {"steps": 1, "play": {"s": {"a": "1 - p", "b": "p"}}},
    ],
}
RESET = {"s": {"a": "u", "b": "u"}, "u": {"a": "u", "b": "u"}}


@pytest.mark.parametrize(
    ("table", "parameters", "pi", "that", "expected"),
    [
        # Survival is of order t^-c, and its sum is 1/(c - 1).
        (STOP, C, clocked("c/(t + 2)"), "c <= 1 and mu(pi) == oo or mu(pi) == 1/(c - 1)", "proved"),
        (STOP, C, clocked("c/(t + 2)"), "ends(pi) == 1", "proved"),
        (STOP, C, clocked("c/(t + 2)"), "finite(pi)", "false"),
        (STOP, {}, clocked("1/(t + 2)^2"), "ends(pi) == 1/2 and mu(pi) == oo", "proved"),
        (STOP, {}, clocked("2^(-t - 1)"), near("ends(pi)", 1 - EULER), "proved"),
        (STOP, {}, clocked("(t + 1)/(t + 2)"), near("mu(pi)", mpmath.e - 1), "proved"),
        (STOP, {}, clocked("(t + 1)/(t + 2)"), "mu(pi) == exp(1) - 1", "undecided"),
        (
            LOOPS,
            {},
            clocked("1/(t + 1)"),
            "share_sup(pi, s, b) == 0 and mu(pi, s, b) == oo",
            "proved",
        ),
        (LOOPS, {}, clocked("t/(2*t + 1)"), "share_inf(pi, s, b) == 1/2", "proved"),
        (
            LOOPS,
            {},
            clocked("1/((t + 1)*(t + 2))"),
            "mu(pi, s, b) == 1 and not realizable(pi)",
            "proved",
        ),
        (
            LOOPS,
            R,
            epochs(("r^(2*k)", 0), ("r^(2*k + 1)", 1)),
            "share_inf(pi, s, a) == 1/(r + 1)",
            "proved",
        ),
        (LOOPS, {}, epochs(("k^2", 0), ("5*k + 1", 1)), "share_inf(pi, s, a) == 1", "proved"),
        (
            LOOPS,
            {},
            epochs(("k + 1", 0), ("floor(k/2)", 1)),
            "share_inf(pi, s, a) == 2/3",
            "proved",
        ),
        (
            LOOPS,
            {},
            epochs(("min(2^k, 1000)", 0), ("500", 1)),
            "share_sup(pi, s, a) == 2/3",
            "proved",
        ),
        (LOOPS, {}, epochs(("2^k", 0), ("3^k", 1)), "share_sup(pi, s, a) == 0", "proved"),
        (
            LOOPS,
            {},
            epochs(("ceil(1.5^k)", 0), ("ceil(1.5^k)", 1)),
            "share_sup(pi, s, a) == 3/5",
            "proved",
        ),
        (LOOPS, {}, epochs(("2^k", 0), ("max(3 - k, 0)", 1)), "mu(pi, s, b) == 6", "proved"),
        (
            RESET,
            {},
            epochs(("2^k", 0), ("2^k", 1)),
            "mu(pi, s) == 1 and share_sup(pi, u, a) == 2/3",
            "proved",
        ),
        # Round k is reached with chance (1 - p)^k, and has 2^k + 1 steps.
        (STOP, P, LEAKY, "p <= 1/2 and mu(pi) == oo or mu(pi) == 1/(2*p - 1) + 1/p", "proved"),
        (STOP, {}, epochs(("k + 1", 0), ("k + 1", "1/2")), near("mu(pi)", THETA + 2), "proved"),
        (STOP, {}, epochs(("k + 1", 0), ("k + 1", "1/2")), "equivalent(pi, markov(pi))", "proved"),
        (STOP, {}, clocked("mod(t, 2)/(t + 1)"), "finite(pi)", "undecided"),
    ],
)
def test_with_no_discount(table, parameters, pi, that, expected):
    assert outcome(case(table, 1, parameters, pi=pi), that) == expected


def test_a_chance_with_no_closed_form_has_its_bounds():
    case = """
    parameters.c = "(0, 1]"
    mdp = { discount = 1, start = "s", transitions.s = { stay = "s", stop = "end" } }
    policies.P = { clock = "t", play.s = { stay = "1 - c/(t + 2)^2", stop = "c/(t + 2)^2" } }
    """
    assert "chance" in decision(case, "0 <= ends(P) <= 1").relies_on


def test_the_chance_of_ending_is_bounded_where_the_visits_are_not_found():
    case = """
    [mdp]
    discount = 1
    start = "s"
    transitions.s = { stay = "s", go = "u", stop = "end" }
    transitions.u = { stay = "u", go = "s" }
    [policies.P]
    clock = "t"
    play.s = { stay = "1 - 1/(t^2 + 2)", go = "1/(2*t^2 + 4)", stop = "1/(2*t^2 + 4)" }
    play.u = { stay = "1/(t + 1)", go = "t/(t + 1)" }
    """
    # The first two steps end with chances 1/4 and 1/2 · 1/6.
    assert outcome(case, "1/3 < ends(P) <= 1") == "proved"
    assert outcome(case, "ends(P) < 1/3") == "false"
