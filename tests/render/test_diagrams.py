"""The table and the diagram of an MDP, and a page that is the same on each run."""

import os
import subprocess
import sys
from itertools import combinations

import pytest

from occproof.api.case import from_text
from occproof.explain.tables import diagram
from occproof.render.diagram import laid_out
from occproof.render.terminal import words


def written(moves):
    rows = (f"s{i}.{a} = 's{j}'" for i, own in enumerate(moves) for a, j in own.items())
    return "[mdp]\ndiscount = '1/2'\nstart = 's0'\n[mdp.transitions]\n" + "\n".join(rows)


CHAIN = written([{"left": max(i - 1, 0), "right": min(i + 1, 11)} for i in range(12)])
GRID = written([{"down": min(i + 3, 6 + i % 3), "right": i + (i % 3 < 2)} for i in range(9)])
APART = written([{"stay": i} for i in range(7)])
NOISY = """
[mdp]
discount = 1
start = "s"
transitions.s.bet = [{ next = "s", prob = "1/4", reward = 5 }, { next = "end", prob = "3/4" }]
transitions.s.toss = "end"
rewards.s.toss = [{ value = 2, prob = "1/3" }, { value = -1, prob = "2/3" }]
"""


@pytest.mark.parametrize("case", [CHAIN, GRID, APART], ids=["chain", "grid", "apart"])
def test_more_than_six_states_are_drawn_apart(case):
    [own] = diagram(from_text(case)._problem)
    drawing = laid_out(own)
    assert len(drawing.nodes) == len(own.nodes) > 6
    assert len(drawing.arrows) == len(own.arrows) + 1
    assert all(abs(x[0] - y[0]) > 1.5 for x, y in combinations(drawing.nodes, 2))


def test_a_diagram_that_is_left_out_is_said_to_be():
    found = from_text(written([{"stay": i} for i in range(21)])).report(claims=True)
    for shown in (found.html(), found.latex(), found._repr_markdown_()):
        assert "The diagram is left out" in shown


def test_a_reward_is_shown_with_the_move_that_pays_it():
    case = from_text(NOISY)
    [own] = diagram(case._problem)
    assert {ends: [*map(words, lines)] for ends, lines in own.arrows.items()} == {
        ("s", "s"): ["bet: 1/4, r = 5"],
        ("s", "end"): ["bet: 3/4", "toss, r = 2 or -1"],
    }
    shown = " ".join(case.derive().text(200).split())
    assert "bet s: 1/4; end: 3/4 5 and a move to s with chance 1/4; 0 and a move to end" in shown
    assert "toss end 2 with chance 1/3; -1 with chance 2/3" in shown


def test_a_page_with_a_diagram_and_a_plot_is_the_same_on_each_run(saved, tmp_path):
    claim = 'parameters.p = "[0, 1]"\nclaims = [{ that = "mu(uniform, s0) > 2*p" }]\n'
    path, pages = saved(claim + GRID), [tmp_path / "1.html", tmp_path / "2.html"]
    for page in pages:
        command = [sys.executable, "-m", "occproof", "report", path, "--claims", "-o", page]
        subprocess.run(command, env={**os.environ, "PYTHONHASHSEED": page.stem}, check=False)
    first, second = (page.read_bytes() for page in pages)
    assert first == second
    assert all(tag in first for tag in (b"<math", b"<svg", b"<img", b"<table"))
