"""An imported model is solved on arrays. Each here is also written out, and solved by name."""

import os
import random
from importlib.util import find_spec

import pytest
import sympy
import tomli_w

import occproof as op

pytestmark = pytest.mark.skipif(not find_spec("stormpy"), reason="stormpy is not installed")

SEEDS = range(int(os.environ.get("OCCPROOF_SEEDS", "4")))
SIZE, GOALS, STUCK = 8, (6, 7), 5
LAWS = [["1"], ["1"], ["1/3", "2/3"], ["p", "1 - p"], ["1/2", "1/4", "1/4"]]
TERMS = [
    "ends(uniform)",
    "ends(first)",
    "value(uniform)",
    "value(first)",
    "value(uniform) @ half",
    "value(first) @ myopic",
    "best_value()",
    "best_value() @ half",
    "best_value('x=0')",
    "inf(ends(P) for P in policies)",
    "sup(gain(P) for P in policies)",
    "inf(mu(P, 'x=0') for P in policies)",
    "inf(value(P) for P in policies if ends(P) == 1)",
]


def drawn(seed):
    """Return, for each state and action, its moves and its reward."""
    draw = random.Random(seed)

    def effect():
        law = draw.choice(LAWS)
        moves = dict(zip(draw.sample(range(SIZE), len(law)), law, strict=True))
        return moves, draw.choice([0, 0, 1, 2, -1])

    return {x: {a: effect() for a in "ab"[: draw.randint(1, 2)]} for x in range(SIZE)}


def in_prism(table):
    commands, rewards = [], []
    for x, row in table.items():
        for a, (moves, reward) in row.items():
            updates = " + ".join(f"({chance}) : (x'={y})" for y, chance in moves.items())
            commands.append(f"[{a}] x={x} -> {updates};")
            rewards.append(f"[{a}] x={x} : {reward};")
    head = ["mdp", "const double p;", "module m", f"x : [0..{SIZE}] init 0;"]
    return "\n".join([*head, *commands, "endmodule", 'rewards "r"', *rewards, "endrewards"])


def written(table):
    transitions, rewards = {f"x={STUCK}": {"0": f"x={STUCK}"}}, {}
    for x in range(STUCK):
        for a, (moves, reward) in table[x].items():
            law = transitions.setdefault(f"x={x}", {})[a] = {}
            for y, chance in moves.items():
                name = "end" if y in GOALS else f"x={y}"
                law[name] = f"{law.get(name, 0)} + ({chance})"
            rewards.setdefault(f"x={x}", {})[a] = reward
    return {"start": "x=0", "transitions": transitions, "rewards": rewards}


def values(mdp, folder):
    data = {
        "parameters": {"p": "[0, 1]"},
        "mdp": {"discount": 1, **mdp},
        "variants": {"half": {"discount": "1/2"}, "myopic": {"discount": 0}},
        "policies": {"first": {"play": {"*": "a"}}},
    }
    (path := folder / "case.toml").write_text(tomli_w.dumps(data))
    case = op.load(path)
    forms = {term: sympy.sympify(case.eval(term).sympy()) for term in TERMS}
    return {
        (term, p): form.subs(dict.fromkeys(form.free_symbols, p))
        for term, form in forms.items()
        for p in (0, sympy.Rational(2, 7), 1)
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_arrays_agree_with_the_written_tables(seed, tmp_path):
    table = drawn(seed)
    table[0]["b"] = {1: "1/2", 2: "1/2"}, 0
    (tmp_path / "m.prism").write_text(in_prism(table))
    keys = {"prism": "m.prism", "until": "x >= 6", "within": "x != 5", "reward": "r"}
    assert values(keys, tmp_path) == values(written(table), tmp_path)


def test_no_state_is_named_for_a_value_or_an_optimum(tmp_path, monkeypatch):
    # A fair walk from 10 reaches 100 before 0 with the chance 1/10, and takes 10·90 steps.
    (tmp_path / "m.prism").write_text(
        """mdp module m x : [0..100] init 10;
        [] x > 0 & x < 100 -> 1/2 : (x'=x+1) + 1/2 : (x'=x-1); [] x = 0 -> true; endmodule
        rewards x > 0 : 1; endrewards"""
    )
    monkeypatch.delattr("occproof.model.numbered.Numbered.names")
    keys = {"prism": str(tmp_path / "m.prism"), "until": "x = 100", "reward": ""}
    mdp = op.MDP.from_source(discount=1, **keys)
    (tmp_path / "m.prism").unlink()
    claims = ["ends(uniform) == inf(ends(P) for P in policies) == 1/10", "value(uniform) == 900"]
    assert [x.status for x in op.Case(mdp, claims=claims).check()] == ["ok", "ok"]


@pytest.fixture
def imported(tmp_path):
    def load(commands, head="mdp", tail="", **keys):
        path = tmp_path / "m.prism"
        path.write_text(f"{head} module m x : [0..40] init 0; {commands} endmodule {tail}")
        return op.MDP.from_source(discount=1, prism=str(path), **keys)

    return load


def test_a_new_constant_builds_the_model_again(imported):
    steps = "[] x < N -> (x'=x+1);"
    mdp = imported(steps, "dtmc const int N;", until="x = N", parameters={"N": 3})
    for case in (op.Case(mdp).given(N=5), op.Case(mdp, parameters={"N": 5})):
        assert case.eval("mu(uniform)").sympy() == 5
    assert op.Case(mdp).eval("mu(uniform)").sympy() == 3


@pytest.mark.parametrize("others", ["", "[a] x = 0 -> (x'=0);"])
def test_a_last_action_with_no_move_is_refused(imported, others):
    with pytest.raises(op.InputError, match="sum to 0"):
        imported(f"{others} [b] x = 0 -> 0 : (x'=1);")


def test_a_stuck_state_needs_no_move(imported):
    commands = "[] x = 0 -> 1/2 : (x'=1) + 1/2 : (x'=2); [] x = 2 -> 0 : (x'=1);"
    mdp = imported(commands, until="x = 1", within='x = 0 | "deadlock" & x = 3')
    assert op.Case(mdp).eval("ends(uniform)").sympy() == sympy.Rational(1, 2)


def test_chances_that_a_policy_never_meets_split_nothing(imported, monkeypatch):
    names = [f"p{i}" for i in range(1, 9)]
    far = (f"[a] x = {i} -> p{i} : (x'={i + 1}) + 1 - p{i} : (x'=10);" for i in range(1, 9))
    mdp = imported(
        "[a] x = 0 -> (x'=10); [b] x = 0 -> (x'=1);" + " ".join(far),
        " ".join(["mdp", *(f"const double {name};" for name in names)]),
        until="x = 10",
        parameters=dict.fromkeys(names, "[0, 1]"),
    )
    case = op.Case(mdp, {"pi": "a"})
    monkeypatch.setattr("occproof.limits.PIECES", 3)
    assert case.eval("ends(pi)").sympy() == 1


def test_a_model_that_ends_at_once_has_a_report(imported, tmp_path):
    case = op.Case(imported("[] true -> (x'=1);", until="x = 0"), claims=["ends(uniform) == 1"])
    assert "proved" in case.report().html()
