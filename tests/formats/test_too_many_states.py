"""Each source of a model is refused at the limit on states, before the rest of it is read."""

from importlib.util import find_spec

import gymnasium
import pytest
from scipy import sparse

import occproof as op
from occproof import limits
from occproof.formats.size import refuse_too_many_listed

TOO_MANY = "more than the limit of 5 states"


@pytest.fixture(autouse=True)
def five_states(monkeypatch):
    monkeypatch.setattr(limits, "STATES", 5)


def test_tables():
    with pytest.raises(op.InputError, match=f"mdp.transitions: .*{TOO_MANY}"):
        op.MDP({s: object() for s in range(6)}, start=0, discount=1)


@pytest.mark.parametrize("moves", [[sparse.coo_array((10**12, 10**12))], [[[0] * 6, None]]])
def test_arrays(moves):
    with pytest.raises(op.InputError, match=f"transitions: .*{TOO_MANY}"):
        op.MDP.from_arrays(moves, layout="pymdptoolbox", start=0, discount=1)


@pytest.mark.parametrize(
    ("head", "lines"),
    [
        ("[mdp.transitions]\n", 's{0}.a = "end"\n"s{0}".b = "end"\n'),
        ("[mdp.transitions]\r\n", """'{0}' = {{ a = "end" }}\r\n"""),
        ("", '[mdp.transitions."x={0}"]\na = "end"\n'),
    ],
)
def test_the_text_of_a_case_file(head, lines):
    def text(count):
        return head + "".join(map(lines.format, range(count))) + "[define]\nother = 1\n"

    refuse_too_many_listed(text(5))
    with pytest.raises(op.InputError, match=TOO_MANY):
        refuse_too_many_listed(text(6))


def test_a_lake(monkeypatch):
    monkeypatch.delattr(gymnasium, "make")
    with pytest.raises(op.InputError, match=f"mdp.options.desc: .*{TOO_MANY}"):
        op.MDP.from_source(discount=1, gymnasium="FrozenLake-v1", options={"desc": ["SFF", "FFG"]})


def test_logs(saved):
    rows = [(s, s, "a", 0, "end") for s in range(6)]
    lines = ["episode,state,action,reward,next", *(",".join(map(str, row)) for row in rows)]
    with pytest.raises(op.InputError, match=f"mdp.data: .*{TOO_MANY}"):
        op.MDP.from_source(discount=1, data=saved("\n".join([*lines, "never read"]), "log.csv"))
    with pytest.raises(op.InputError, match=TOO_MANY):
        op.Log(rows).mdp(1)
    assert len(op.Log(rows[:5]).mdp(1).pairs) == 5


@pytest.mark.skipif(not find_spec("stormpy"), reason="stormpy is not installed")
def test_a_prism_model_with_no_end(saved):
    path = saved("dtmc module m x : int init 1; [] true -> (x' = x + 1); endmodule", "m.prism")
    with pytest.raises(op.InputError, match=f"mdp.prism: .*{TOO_MANY}"):
        op.MDP.from_source(discount=1, prism=path)
    assert len(op.MDP.from_source(discount=1, prism=path, until="x = 5").pairs) == 4
