"""Imported models, against the libraries that they come from."""

import json
from fractions import Fraction as F
from importlib.util import find_spec

import gymnasium
import numpy as np
import pytest
import sympy
from helpers import at_point
from hypothesis import given, settings
from oracle import Oracle
from scipy.sparse import csr_array
from strategies import cases

import occproof as op
from occproof.formats import sources
from occproof.formats.case import build
from occproof.formats.export import as_toml

needs_storm = pytest.mark.skipif(not find_spec("stormpy"), reason="stormpy is not installed")


def number(case, words):
    return case.eval(words).sympy()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FrozenLake-v1", {"map_name": "8x8"}),
        ("FrozenLake-v1", {"success_rate": 0.8}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("Taxi-v4", {"is_rainy": True}),
    ],
)
def test_gymnasium_against_a_floating_solve(name, options):
    table = gymnasium.make(name, **options).unwrapped
    moves, rewards = np.zeros((len(table.P),) * 2), np.zeros(len(table.P))
    for s, row in table.P.items():
        for chance, target, reward, ends in (x for outcomes in row.values() for x in outcomes):
            moves[s, target] += 0 if ends else chance / len(row)
            rewards[s] += chance / len(row) * reward
    expected = table.initial_state_distrib @ np.linalg.solve(
        np.eye(len(moves)) - 0.9 * moves, rewards
    )
    case = op.Case(op.MDP.from_source(discount="9/10", gymnasium=name, options=options))
    assert float(number(case, "value(uniform)")) == pytest.approx(expected, rel=1e-9)
    assert "simplest fraction" in case.notes[0]


MOVES = np.array([[[1 / 3, 2 / 3], [1, 0]], [[0.1, 0.9], [0, 1]]])  # [s, a, next]
REWARDS = np.array([[1, 0], [3, 0.5]])


def test_the_layouts_agree_and_are_not_guessed():
    def value(*arrays, layout):
        mdp = op.MDP.from_arrays(*arrays, layout=layout, start=[0.5, 0.5], discount=0.5)
        return number(op.Case(mdp, {"pi": 0}), "value(pi)")

    by_hand = sympy.Matrix([[F(5, 6), F(-1, 3)], [F(-1, 20), F(11, 20)]]).solve(
        sympy.Matrix([1, 3])
    )
    turned = MOVES.transpose(1, 0, 2)
    assert value(MOVES, REWARDS, layout="quantecon") == sum(by_hand) / 2
    assert value([*map(csr_array, turned)], REWARDS, layout="pymdptoolbox") == sum(by_hand) / 2
    assert (
        value(turned, REWARDS.T[:, :, None] + 0 * turned, layout="pymdptoolbox") == sum(by_hand) / 2
    )
    assert value(MOVES, REWARDS, layout="pymdptoolbox") != sum(by_hand) / 2


def test_symbolic_matrices_and_actions_that_are_not_offered():
    p = op.real("p", "(0, 1)")
    mdp = op.MDP.from_arrays(
        [sympy.Matrix([[1 - p, p], [0, 1]])], layout="pymdptoolbox", start=0, discount=1
    )
    assert op.occupancy(mdp, 0)[0] == 1 / p
    mdp = op.MDP.from_arrays(MOVES, [[1, -np.inf], [0, 0]], layout="quantecon", start=0, discount=0)
    assert list(op.occupancy(mdp, "uniform")) == [("0", "0"), ("1", "0"), ("1", "1")]


@pytest.mark.parametrize(
    ("moves", "layout", "words"),
    [
        (MOVES.round(3) * 0.999, "quantecon", "mdp.transitions.0.0: probabilities sum to 999/1000"),
        (MOVES[0], "quantecon", r"the shapes are \(2, 2\)"),
        (MOVES * np.nan, "quantecon", "nan is not a finite number"),
        (MOVES, "toolbox", "Did you mean 'pymdptoolbox'"),
    ],
)
def test_bad_arrays(moves, layout, words):
    with pytest.raises(op.InputError, match=words):
        op.MDP.from_arrays(moves, layout=layout, start=0, discount=0.5)


@given(cases(["1/2"]))
def test_an_exported_case_is_the_same_case(data):
    again = at_point(as_toml(data, build(data), {}))
    visits, _ = Oracle(data).unrolled("pi", 12)
    for (s, a), x in visits.items():
        assert x <= again(f"mu(pi, {s}, {a})") <= x + F(1, 2**11)
    assert again("value(pi)") == at_point(data)("value(pi)")


def test_export_spells_out_a_model_and_a_markov_policy(saved, cli, tmp_path):
    source = saved(
        '[mdp]\ndiscount = 0.5\ngymnasium = "FrozenLake-v1"\n'
        '[policies.pi]\nphases = [{ steps = 2, play = "1" }, { play = "2" }]\n'
        '[[claims]]\nthat = "value(pi) > 0"'
    )
    target = tmp_path / "out.toml"
    assert cli("export", source, "--markov", "pi", "-o", target).returncode == 0
    assert "gymnasium" not in target.read_text("utf-8")
    assert str(op.load(target).eval("equivalent(pi, markov_pi) and value(pi) > 0")) == "true"


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setattr(sources, "find_spec", lambda _: None)
    with pytest.raises(op.InputError, match=r'pip install "\.\[storm\]"'):
        op.MDP.from_source(discount=1, prism="model.prism")


def test_a_name_is_not_a_module_to_import():
    with pytest.raises(op.InputError, match="unknown toy-text table"):
        op.MDP.from_source(discount=1, gymnasium="this:FrozenLake-v1")


RUIN = """mdp
const int N; const double p;
module gambler
  x : [0..N];
  [bet] x > 0 & x < N -> p : (x' = x + 1) + 1 - p : (x' = x - 1);
  [wait] x = 1 -> true;
endmodule
init x = 1 | x = 2 endinit
label "over" = x = 0 | x = N;
rewards "cost" [bet] true : 2; x = 2 : 1; endrewards
"""
COIN = {
    "jani-version": 1,
    "name": "coin",
    "type": "dtmc",
    "constants": [{"name": "p", "type": "real"}],
    "variables": [{"name": "done", "type": "bool", "initial-value": False}],
    "automata": [
        {
            "name": "a",
            "locations": [{"name": "l"}],
            "initial-locations": ["l"],
            "edges": [
                {
                    "location": "l",
                    "destinations": [
                        {
                            "location": "l",
                            "probability": {"exp": "p"},
                            "assignments": [{"ref": "done", "value": True}],
                        },
                        {
                            "location": "l",
                            "probability": {"exp": {"op": "-", "left": 1, "right": "p"}},
                        },
                    ],
                }
            ],
        }
    ],
    "system": {"elements": [{"automaton": "a"}]},
}


def ruin(saved, words=RUIN, parameters=None, **keys):
    keys = {"constants": {"N": 3}, "until": '"over"', "reward": "cost", **keys}
    path = saved(b"\xef\xbb\xbf" + words.replace("\n", "\r\n").encode(), "ruin.prism")
    return op.MDP.from_source(
        discount=1,
        prism=path,
        parameters={"p": "(0, 1)"} if parameters is None else parameters,
        **keys,
    )


@needs_storm
def test_a_parametric_prism_mdp(saved):
    # With m(1) = 1/2 + (1 - p) m(2) and m(2) = 1/2 + p m(1).
    claims = [
        "mu(pi, 'x=2') == (1 + p) / (2 * (1 - p + p^2))",
        "value(pi) == 2 * mu(pi) + mu(pi, 'x=2')",
        "not always_finite()",
    ]
    results = op.Case(ruin(saved), {"pi": "bet"}, claims).check()
    assert [result.status for result in results] == ["ok"] * 3


@needs_storm
def test_a_parametric_jani_chain(saved):
    path = saved(json.dumps(COIN), "coin.jani")
    mdp = op.MDP.from_source(discount=1, jani=path, until="done", parameters={"p": "(0, 1]"})
    assert str(op.Case(mdp).eval("mu(uniform)")) == "1/p"


@needs_storm
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"parameters": {}}, "mdp.constants: p needs a value here, or a range"),
        ({"constants": {}}, "N shapes the model"),
        ({"constants": {"N": 3, "M": 1}}, "no constant 'M'"),
        ({"constants": {"N": 3, "p": 0.5}}, "p is in parameters=.*, but has a value"),
        ({"words": RUIN.replace("double p", "double p = 0.5")}, "p is in parameters="),
        ({"words": RUIN.replace("x = 2 : 1", "p > 0.5 : 1")}, "p occurs in"),
        ({"words": RUIN.replace("true : 2", "true : (p > 0.5 ? 1 : 0)")}, "p occurs in"),
        ({"until": '"over" | x > 4*p'}, "p occurs in"),
        (
            {"words": RUIN.replace("x < N", "x*0.1 < 0.3")},
            "floating point, and may be wrong at x=3",
        ),
        (
            {"words": RUIN.replace("true : 2", "true : p/p"), "parameters": {"p": "[0, 1]"}},
            "division by 0 at p = 0",
        ),
        ({"until": "y = 1"}, "mdp.until"),
        ({"reward": "gain"}, "no reward structure 'gain'"),
        ({"words": RUIN.replace("1 - p", "p")}, "probabilities sum to"),
        ({"words": RUIN.replace("x + 1", "x + 2")}, "mdp.prism: .*(range|bounds)"),
        ({"words": RUIN.replace("endmodule", "")}, "mdp.prism: .*[pP]arsing"),
    ],
)
def test_bad_prism(saved, change, words):
    with pytest.raises(op.InputError, match=words):
        ruin(saved, **change)


@needs_storm
def test_clear_decisions_are_read_and_no_action_is_lost(saved):
    words = RUIN.replace("x < N", "x/3 < 0.9 & floor(x/2) < 2").replace(
        "[wait] x = 1 -> true;", "[bet] x = 1 -> true; [bet_1] x = 1 -> true;"
    )
    mdp = ruin(saved, words, reward=None)
    assert len([action for state, action in mdp.pairs if state == "x=1"]) == 3
    assert "names none" in mdp.notes[0]


@needs_storm
def test_a_deadlock_keeps_its_reward(saved):
    words = """dtmc const double p; module m x : [0..1]; [] x = 0 -> (x' = 1); endmodule
    rewards x = 1 : 3*p; x > 0 : x/3; endrewards"""
    mdp = op.MDP.from_source(
        discount="1/2", prism=saved(words, "m.prism"), reward="", parameters={"p": "real"}
    )
    assert str(op.Case(mdp).eval("value(uniform) == 3*p + 1/3")) == "true"


def test_floats_near_one_and_whole_floats_keep_their_meaning():
    moves = [[[1 - 1e-7, 1e-7]], [[0.0, 1.0]]]
    mdp = op.MDP.from_arrays(moves, [[1e13], [0]], layout="quantecon", start=0, discount=1 - 1e-13)
    claim = "finite(uniform) and reward(0, 0) == 10^13 and trans(0, 0, 1) == 1/10^7"
    assert str(op.Case(mdp).eval(claim)) == "true"


def as_prism(data, kind, rule):
    """Return the MDP, with its discount as a step to a sink. `rule` merges or keeps the actions."""
    oracle = Oracle(data)
    states = [*data["mdp"]["transitions"], "end", "before"]
    sink, g = len(states) - 2, oracle.discount
    lines = [kind, f"module m s : [0..{sink + 1}] init {sink + 1};", f"[] s={sink} -> true;"]
    updates = (f"{x} : (s'={states.index(s)})" for s, x in oracle.law(data["mdp"]["start"]).items())
    lines.append(f"[] s={sink + 1} -> {' + '.join(updates)};")
    rewards = []
    for i, s in enumerate(states[:-2]):
        for k, weights in enumerate(rule):
            steps = [(t, r, w * x) for a, w in weights.items() for t, r, x in oracle.outcomes(s, a)]
            moves = [f"{g * x} : (s'={states.index(t)})" for t, _, x in steps]
            lines.append(f"[a{k}] s={i} -> {' + '.join(moves)} + {1 - g} : (s'={sink});")
            # Storm wants rewards of one sign, so each step is paid 2 more, the end's included.
            paid = sum(x * (r + 2 + 2 * g / (1 - g) * (t == "end")) for t, r, x in steps)
            rewards.append(f"[a{k}] s={i} : {paid};")
    return "\n".join([*lines, "endmodule", "rewards", *rewards, "endrewards"]), sink


def by_storm(tmp_path, data, kind, rule):
    import stormpy

    words, sink = as_prism(data, kind, rule)
    (path := tmp_path / "model.prism").write_text(words)
    program = stormpy.parse_prism_program(path)
    goal = stormpy.parse_property(f"R{'max' if kind == 'mdp' else ''}=? [F s={sink}]", program)
    model = stormpy.build_model[stormpy.Rational](program, [goal])
    value = stormpy.model_checking(model, goal).get_value(model.initial_states[0])
    return F(str(value)) - 2 / (1 - Oracle(data).discount)


@needs_storm
@settings(max_examples=25)
@given(cases(["1/2", "9/10"], most_states=5))
def test_values_against_storm(tmp_path, data):
    expected = by_storm(tmp_path, data, "dtmc", [{"a": F(1, 2), "b": F(1, 2)}])
    assert at_point(data)("value(uniform)") == expected


@needs_storm
@settings(max_examples=25)
@given(cases(["1/2", "9/10"], most_states=5))
def test_best_values_against_storm(tmp_path, data):
    assert at_point(data)("best_value()") == by_storm(tmp_path, data, "mdp", [{"a": 1}, {"b": 1}])


@pytest.mark.parametrize(
    ("name", "expected"), [("FrozenLake-v1", "14/17"), ("CliffWalking-v1", "-13")]
)
def test_known_optima_with_no_discount(name, expected):
    case = op.Case(op.MDP.from_source(discount=1, gymnasium=name))
    assert str(case.eval("best_value()").sympy()) == expected
