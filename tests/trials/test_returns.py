"""Moments of the return, against hand derivations and against sums over whole trajectories."""

from fractions import Fraction as F
from random import Random

import pytest
from helpers import at_point, outcome

import occproof as op

LOOP = """
[parameters]
q = "[0, 1)"
[mdp]
discount = 1
start = "s"
transitions.s.right = "end"
transitions.s.left = [{ next = "s", prob = "q" }, { next = "end", reward = 1, prob = "1 - q" }]
[variants]
unpaid.transitions.s.left = { s = "q", end = "1 - q" }
charged.transitions.s.left = [
  { next = "s", prob = "q" }, { next = "end", reward = -1, prob = "1 - q" }]
fair.transitions.s.left = [
  { next = "s", prob = "q" },
  { next = "end", reward = 1, prob = "(1 - q)/2" },
  { next = "end", reward = -1, prob = "(1 - q)/2" }]
[policies]
target.play = "left"
never.play = "right"
late.phases = [{ steps = 1, play = "left" }, { play = "right" }]
"""


# With n loops the estimate is ±2^(n + 1), and has the chance (q/2)^n (1 - q)/2.
@pytest.mark.parametrize(
    ("that", "expected"),
    [
        ("moment(target, 0) == moment(target, 1) == 1 and variance(target) == 0", "proved"),
        ("variance(uniform) == (1 - q)/(2 - q)^2", "proved"),
        ("moment(target, 1, uniform) == 1", "proved"),
        ("moment(target, 2, uniform) == (2*(1 - q)/(1 - 2*q) if q < 1/2 else oo)", "proved"),
        ("moment(target, 2, uniform) == 2*(1 - q)/(1 - 2*q) or q == 1/2", "false"),
        ("q >= 1/4 or moment(target @ charged, 3, uniform) == 4*(q - 1)/(1 - 4*q)", "proved"),
        ("q < 1/4 or moment(target @ charged, 3, uniform) == -oo", "proved"),
        ("variance(target @ fair, uniform) == moment(target, 2, uniform)", "proved"),
        ("q < 1/2 or moment(target @ fair, 4, uniform) == oo", "proved"),
        ("moment(target @ fair, 3, uniform) == 0", "undecided"),
        ("moment(target, 2, uniform) @ unpaid == 0", "proved"),
        ("moment(target, 0, never) == 1", "undefined"),
        ("moment(target, 1/2) == 1", "undefined"),
        ("moment(target, -1) == 1", "undefined"),
        ("moment(target, 1000) == 1", "undecided"),
    ],
)
def test_one_loop(that, expected):
    assert outcome(LOOP, that) == expected


def test_importance_sampling_needs_stationary_policies():
    with pytest.raises(op.InputError, match="'late' is not stationary"):
        outcome(LOOP, "variance(late, uniform) == 0")


BANDIT = """
[parameters]
gamma = "[0, 1]"
n = "integer >= 0"
[mdp]
discount = "gamma"
start = "s"
transitions.s = { up = "s", down = "s", idle = "s", bet = "s", quit = "end" }
rewards.s = { up = 1, down = -1, bet = [{ value = 1, prob = "1/2" }, { value = -1, prob = "1/2" }] }
[policies]
up.play = "up"
down.play = "down"
idle.play = "idle"
bet.play = "bet"
once.mix = { up = "1/2", idle = "1/2" }
either.mix = { up = "1/2", down = "1/2" }
some.phases = [{ steps = "n", play = "bet" }, { play = "quit" }]
then.phases = [{ steps = "n", play = "bet" }, { play = "up" }]
maybe.mix = { some = "1/3", idle = "2/3" }
"""


@pytest.mark.parametrize(
    ("that", "assumed", "expected"),
    [
        ("variance(once) == 1/(4*(1 - gamma)^2)", "gamma < 1", "proved"),
        ("variance(markov(once)) == 1/(4*(1 - gamma^2))", "gamma < 1", "proved"),
        ("variance(bet) == 1/(1 - gamma^2) and moment(bet, 3) == 0", "gamma < 1", "proved"),
        ("variance(some) == sum(gamma^(2*t), t, 0, n - 1)", "gamma > 0", "proved"),
        ("moment(some, 4) == 3*n^2 - 2*n and variance(maybe) == n/3", "gamma == 1", "proved"),
        ("variance(then) == 4*(1 - 4^-n)/3", "gamma == 1/2", "proved"),
        ("moment(then, 2) == oo", "gamma == 1", "undecided"),
        ("moment(down, 3) == -oo and moment(either, 2) == oo", "gamma == 1", "proved"),
        ("moment(idle, 2) == 0", "gamma == 1", "proved"),
        ("moment(either, 1) == 0", "gamma == 1", "undefined"),
        ("variance(up) == 0", "gamma == 1", "undefined"),
        ("moment(bet, 1) == 0", "gamma == 1", "undecided"),
        ("moment(up, 2, uniform) == 5", "gamma == 0", "proved"),
        ("moment(up, 2, uniform) == oo", "5*gamma^2 >= 1", "proved"),
        ("variance(up, uniform) < oo", "5*gamma^2 < 1", "proved"),
    ],
)
def test_one_state(that, assumed, expected):
    assert outcome(BANDIT, that, assumed) == expected


def test_rewards_that_cancel_have_no_variance_though_the_weights_explode():
    # Each loop doubles the weight, and on balance nothing is paid after it.
    case = """
    [mdp]
    discount = 1
    start = "s"
    transitions.s = { go = { s = "3/4", t = "1/4" }, quit = "end" }
    transitions.t.go = [{ next = "u", reward = 1, prob = 1 }]
    transitions.u.go = [{ next = "end", reward = -1, prob = 1 }]
    [policies]
    pi.play = "go"
    """
    assert outcome(case, "moment(pi, 2, uniform) == 0") == "proved"


def random_case(random):
    """Return an MDP with no cycle, whose rewards depend on the next state, and two rules."""

    def law(keys):
        weights = [random.randint(1, 3) for _ in keys]
        return {key: F(x, sum(weights)) for key, x in zip(keys, weights, strict=True)}

    states = ["s0", "s1", "s2"]
    outcomes = {
        (s, a): law([(random.choice([*states[i + 1 :], "end"]), r) for r in (-1, 0, 2)])
        for i, s in enumerate(states)
        for a in "ab"
    }
    return outcomes, [{s: law("ab") for s in states} for _ in range(2)]


def returns(outcomes, chances, weight, state="s0", mode=0):
    """Yield each trajectory's chance and return at γ = 2/3. A reward of 2 switches to mode 1."""
    if state == "end":
        yield 1, 0
        return
    for action, x in chances(mode, state).items():
        for (target, r), y in outcomes[state, action].items():
            for z, later in returns(outcomes, chances, weight, target, max(mode, r == 2)):
                yield x * y * z, weight(state, action) * (r + F(2, 3) * later)


@pytest.mark.parametrize("seed", range(5))
def test_against_every_trajectory(seed):
    outcomes, (first, second) = random_case(Random(seed))
    table = {s: {} for s in first}
    for (s, a), own in outcomes.items():
        table[s][a] = [{"next": t, "reward": r, "prob": str(x)} for (t, r), x in own.items()]
    rules = [{s: {a: str(x) for a, x in own[s].items()} for s in own} for own in (first, second)]
    reading = {
        "modes": {"before": rules[0], "after": rules[1]},
        "start": "before",
        "switch": [{"reward": 2, "to": "after"}],
    }
    value = at_point(
        {
            "mdp": {"discount": "2/3", "start": "s0", "transitions": table},
            "policies": {"P": {"play": rules[0]}, "B": {"play": rules[1]}, "M": reading},
        }
    )
    plain = [*returns(outcomes, lambda mode, s: (first, second)[mode][s], lambda *_: 1)]
    sampled = [*returns(outcomes, lambda _, s: second[s], lambda s, a: first[s][a] / second[s][a])]
    for k in range(1, 5):
        assert value(f"moment(M, {k})") == sum(x * total**k for x, total in plain)
        assert value(f"moment(P, {k}, B)") == sum(x * total**k for x, total in sampled)
