"""One solve gives the values of all states."""

import pytest
from helpers import outcome

import occproof as op
from occproof.backends.finite import bellman
from occproof.control.bellman import _Solver

FORK = """
[mdp]
discount = 1
start = "calm"
[mdp.transitions]
fork.go = { gain = "1/2", loss = "1/2" }
near.go = { gain = "1/3", end = "2/3" }
calm.go = { calm = "1/2", idle = "1/2" }
gain.go = "gain"
loss.go = "loss"
idle.go = "idle"
[mdp.rewards]
calm.go = 3
gain.go = 1
loss.go = -1
"""


def corridor(size):
    after = [*(f"s{i}" for i in range(1, size)), "end"]
    return {
        "mdp": {
            "discount": 1,
            "start": "s2",
            "transitions": {f"s{i}": {"on": after[i], "quit": "end"} for i in range(size)},
            "rewards": {f"s{i}": {"on": 1} for i in range(size)},
        },
        "policies": {
            "pi": {"play": "on"},
            "late": {"phases": [{"steps": 1, "play": "uniform"}, {"follow": "pi"}]},
            "either": {"mix": {"pi": "1/3", "late": "2/3"}},
        },
    }


def test_a_value_is_infinite_just_where_an_endless_reward_can_be_reached():
    that = "V(uniform, near) == oo and V(uniform, loss) == -oo and V(uniform, calm) == 6"
    assert outcome(FORK, f"{that} and not defined(V(uniform, fork))") == "proved"
    assert outcome(FORK, "best_value(calm) == 6 and best_value(near) == oo") == "proved"


@pytest.fixture
def solves(monkeypatch):
    """A list that grows with each solve for the values of a policy, or for the best ones."""
    found = []
    for owner, name in ((bellman, "solve_flow"), (_Solver, "solved")):
        own = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, own=own: found.append(1) or own(*args))
    return found


@pytest.mark.parametrize(
    ("term", "total"),
    [("V(pi, s)", 55), ("V(late, s)", "55/2"), ("V(either, s)", "110/3"), ("best_value(s)", 55)],
)
def test_all_states_share_their_solves(solves, term, total):
    assert outcome(corridor(10), f"sum({term} for s in states) == {total}") == "proved"
    small, solves[:] = len(solves), []
    assert outcome(corridor(40), f"all({term} > 0 for s in states)") == "proved"
    assert 0 < len(solves) <= small


def test_eval_solves_an_optimum_once(solves, saved):
    path = saved(FORK.replace("discount = 1", 'discount = "1/2"'))
    assert str(op.load(path).eval("best_value()")).startswith("4")
    assert len(solves) == 1
