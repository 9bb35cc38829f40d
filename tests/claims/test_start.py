"""`start(s)`, against what the file says."""

import pytest
from helpers import decision, outcome

from occproof.explain.terms import typeset
from occproof.syntax.notation import text
from occproof.syntax.parser import parse

CASE = """
[parameters]
p = "[0, 1]"

[mdp]
discount = "1/2"
start = { a = "p/2", b = "1/2", end = "(1 - p)/2" }
transitions = { a.go = "b", b.go = "c", c.go = "a" }

[variants.late]
start = "c"
"""

WALK = """
[mdp]
kind = "walk"
discount = "1/2"
position = "n"
start = 0
moves.up = { "1" = 1 }
"""


@pytest.mark.parametrize(
    ("that", "expected"),
    [
        ("start(a) == p/2 and start(b) == 1/2 and start(c) == 0", "proved"),
        ("sum(start(s) for s in states) == (1 + p)/2", "proved"),
        ("start(c) @ late == 1 and start(b) @ late == 0", "proved"),
        ("mu(uniform, b) == start(b) + mu(uniform, a)/2", "proved"),
        ("start(a) > 0", "false"),
    ],
)
def test_start(that, expected):
    assert outcome(CASE, that) == expected


def test_it_is_undecided_on_a_walk():
    assert decision(WALK, "start(0) == 1").reason == "start is found only on finite MDPs"


def test_its_notation():
    assert text(typeset(parse("start(a)"))) == "Pr(S_0 == a)"
