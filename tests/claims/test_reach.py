"""`reach(P, s)`, against hand derivations and against powers of the policy's chain."""

import numpy as np
import pytest
from helpers import at_point, outcome
from hypothesis import given, settings
from oracle import Oracle
from strategies import cases

from occproof.explain.terms import typeset
from occproof.syntax.notation import text
from occproof.syntax.parser import parse

CASE = """
[parameters]
p = "[0, 1]"
w = "[0, 1]"
n = "integer >= 0"

[mdp]
discount = "1/2"
start = "s"
transitions.s = { wait = "s", go = { goal = "p", end = "1 - p" }, quit = "end" }
transitions.goal.stay = "goal"

[policies]
going.play.s = "go"
waiting.play.s = "wait"
mixed.mix = { going = "w", waiting = "1 - w" }
tiring.phases = [{ steps = "n", play = "uniform" }, { follow = "waiting" }]
hesitant.choose = "uniform"
hesitant.options.out = { play.s = "go", stop = 1 }
hesitant.options.idle = { play.s = "wait", stop = "w" }
fading = { clock = "t", play.s = { go = "1/(t + 2)^2", wait = "1 - 1/(t + 2)^2" } }
halves.mix = { going = "1/2", quitting = "1/2" }
quitting.phases = [{ steps = 1, play.s = "wait" }, { play.s = "quit" }]

[variants]
sure.transitions.s.go = "goal"
patient.discount = "1/4"
"""

# With a discount of 0, only the start has an occupancy, and so only it has a row.
MYOPIC = """
[mdp]
discount = 0
start = "a"
transitions = { a.go = "b", b = { on = "c", off = "d" }, c.go = "d", d = { x = "d", y = "end" } }

[policies.pi]
play = "uniform"

[variants.endless]
discount = 1
transitions.d.y = "d"
"""


@pytest.mark.parametrize(
    "that",
    [
        "reach(going, s) == 1 and reach(going, goal) == p and reach(waiting, goal) == 0",
        # r = r/3 + p/3.
        "reach(uniform, goal) == p/2",
        "reach(mixed, goal) == w*p",
        # Step t < n is the first to leave s, and by going, with chance 3^-(t + 1).
        "reach(tiring, goal) == p*(1 - 3^(-n))/2",
        "reach(hesitant, goal) == (p if w > 0 else p/2)",
        # The product of 1 - 1/k^2 over k >= 2 is 1/2.
        "reach(fading, goal) == p/2",
        # The Markov policy goes with some chance at every step, and never quits.
        "reach(markov(mixed), goal) == (p if w > 0 else 0)",
        # It goes and quits in the ratio 1 : discount, with the discount of its own MDP.
        "reach(halves, goal) == p/2 and reach(markov(halves), goal) == 2*p/3",
        "reach(markov(halves @ patient), goal) == 4*p/5",
        "reach(markov(halves) @ patient, goal) == 2*p/3",
        "reach(uniform @ sure, goal) == 1/2 and reach(uniform, goal) @ patient == p/2",
    ],
)
def test_by_hand(that):
    assert outcome(CASE, that) == "proved"


@pytest.mark.parametrize(
    ("that", "expected"),
    [
        ("reach(pi, c) == 1/2", "proved"),
        ("reach(markov(pi), b) == 1 and reach(markov(pi), d) == 1", "proved"),
        ("reach(markov(pi), c) >= 0", "undefined"),
        ("reach(pi @ endless, d) == 1", "proved"),
        ("reach(markov(pi @ endless), a) == 1", "undefined"),
    ],
)
def test_it_is_undefined_just_where_a_missing_row_matters(that, expected):
    assert outcome(MYOPIC, that) == expected


@settings(max_examples=25)
@given(cases(["0", "1/2", "1"]))
def test_it_is_the_mass_that_the_chain_loses_at_the_state(data):
    oracle, ours = Oracle(data), at_point(data)
    start, moves, plays = oracle.chain("pi")
    for state in data["mdp"]["transitions"]:
        there = plays[:, [s == state for s, _ in oracle.pairs]].sum(axis=1) > 0
        absorbing = np.where(there[:, None], np.eye(len(start)), moves)
        expected = (start @ np.linalg.matrix_power(absorbing, 2**20))[there].sum()
        assert float(ours(f"reach(pi, {state})")) == pytest.approx(expected, abs=1e-6)


def test_its_notation():
    assert text(typeset(parse("reach(pi, a)"))) == "Pr^pi(reach(a))"
