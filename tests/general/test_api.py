"""Every MDP and every policy, from Python, the command line and pytest."""

import json
import pickle
import subprocess
import sys
from fractions import Fraction

import pytest

import occproof as op
from occproof.api.case import from_text
from occproof.certificate import checker

GAMMA, THETA = op.real("gamma", "[0, 1)"), op.real("theta", "[0, 1]")
GENERAL = op.MDP.any(discount=GAMMA)
TRANSITIONS = {"x": {"stay": "x", "go": "y"}, "y": {"back": "x", "quit": op.END}}
WRITTEN = op.MDP(TRANSITIONS, start="x", discount=GAMMA, rewards={"x": {"go": 1}})
BOTH = pytest.mark.parametrize("mdp", [GENERAL, WRITTEN], ids=["general", "written"])

SHAPED = "reward(s, a) + gamma*sum(trans(s, a, t)*phi(t) for t in states) - phi(s)"
CLAIMS = [
    {"name": "Same occupancy", "that": "equivalent(pi, markov(pi))"},
    {"that": "value(pi) == value(markov(pi))", "using": ["Same occupancy"]},
    "value(b @ shaped) == value(b) - sum(start(s)*phi(s) for s in states)",
    "mu(either @ hat) >= 1",
]


def case_on(mdp, claims=CLAIMS):
    pi, b = op.any_policy("history"), op.any_policy("stationary", smooth_in=THETA)
    return op.Case(
        mdp,
        {"pi": pi, "b": b, "either": op.mix(("1/2", pi), ("1/2", op.any_policy("deterministic")))},
        claims,
        parameters={"phi(s)": "real"},
        variants={"hat": {"transitions": "any"}, "shaped": {"rewards": SHAPED}},
        utilities={"f": "negentropy"},
    )


def all_proved(results):
    return [result.verdict for result in results] == [op.Verdict.PROVED] * len(CLAIMS)


@BOTH
def test_a_case_survives_pickling_workers_and_a_file(mdp):
    case = case_on(mdp)
    assert all_proved(pickle.loads(pickle.dumps(case)).check())
    assert all_proved(case.check(timeout=60, jobs=2))
    again = from_text(case.to_toml())
    assert all_proved(again.check())
    assert again.to_toml() == case.to_toml()


def test_a_new_claim_may_use_the_cases_own():
    result = case_on(GENERAL).check({"that": "mu(markov(pi)) == mu(pi)", "using": "Same occupancy"})
    assert result.verdict is op.Verdict.PROVED
    assert "flow-equation" in result.relies_on


def test_a_false_claim_comes_with_a_written_case():
    result = case_on(GENERAL, []).check("mu(pi) == 1/(1 - gamma)", timeout=60)
    assert result.verdict is op.Verdict.REFUTED
    [again] = from_text(result.counterexample).check()
    assert again.verdict is op.Verdict.REFUTED


def test_the_equivalence_for_every_policy_on_every_mdp():
    assert op.prove_equivalence(GENERAL, op.any_policy("history")).verdict is op.Verdict.PROVED


def test_a_smooth_policy_brings_its_parameter():
    case = case_on(GENERAL, [])
    assert case.symbols == {"gamma": GAMMA, "theta": THETA}
    that = "all(sum(diff(prob(b, s, a), theta) for a in actions(s)) == 0 for s in states)"
    assert case.check(that).verdict is op.Verdict.PROVED


def test_an_mdp_with_no_endings_and_with_assumptions():
    mdp = op.MDP.any(
        discount="g",
        ending=False,
        parameters={"g": "[0, 1)", "v(s)": "[1, 2]"},
        assume=["all(reward(s, a) >= v(s) for s, a in pairs)"],
    )
    case = op.Case(mdp, {"pi": op.any_policy("history")})
    for own in (case, from_text(case.to_toml())):
        assert own.check("value(pi) >= 1/(1 - g)").verdict is op.Verdict.PROVED


@BOTH
def test_a_parameter_is_set(mdp):
    case = case_on(mdp).given(gamma="1/2")
    for own in (case, from_text(case.to_toml())):
        assert own.check("mu(pi) <= 2").verdict is op.Verdict.PROVED


def test_only_the_entries_of_a_function_are_set():
    case = op.Case(WRITTEN, parameters={"phi(s)": "[0, 1]"})
    assert case.given(**{"phi(x)": "1/3"}).eval("3*phi(x)").sympy() == 1
    with pytest.raises(op.InputError, match=r"Set one of its entries, such as phi\(x\)"):
        case.given(phi=1)
    with pytest.raises(op.InputError, match=r"lies outside the region: phi\(x\) is \[0, 1\]"):
        case.given(**{"phi(x)": 2})
    with pytest.raises(op.InputError, match="a function on every MDP, so it cannot be set"):
        case_on(GENERAL).given(phi=1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"kind": "markov"}, "expected 'history', 'stationary' or 'deterministic'"),
        ({"kind": None}, "'any' needs a class"),
        ({"kind": "stationary", "smooth_in": 2 * THETA}, "is no parameter"),
        ({"kind": "stationary", "smooth_in": "z"}, "needs a real parameter"),
    ],
)
def test_a_bad_free_policy(arguments, words):
    with pytest.raises(op.InputError, match=words):
        op.Case(WRITTEN, {"pi": op.any_policy(**arguments)})


@pytest.mark.parametrize(
    ("mdp", "expression"),
    [
        (GENERAL, "value(pi)"),
        (GENERAL, "best_value()"),
        (GENERAL, "sum(1 for s in states)"),
        (GENERAL, "max(phi(s) for s in states)"),
        (GENERAL, "1 if any(phi(s) > 0 for s in states) else 0"),
        (WRITTEN, "value(pi)"),
        (WRITTEN, "mu(either, x)"),
        (WRITTEN, "V(b, x)"),
        (WRITTEN, "value(uniform @ hat)"),
    ],
)
def test_what_is_free_has_no_one_value(mdp, expression):
    case = case_on(mdp, []).given(gamma="1/2", theta=0)
    form = case.eval(expression)
    assert not form.complete
    assert "has no one value" in str(form)
    with pytest.raises(op.Undecided, match="has no one value"):
        case.enclose(expression, "1/10")


@pytest.mark.parametrize(
    "ask",
    [
        lambda case: case.estimate("trials(f, pi, 2, 3)", samples=10),
        lambda case: case.sample("pi", episodes=1),
        lambda case: case.to_toml(markov=["pi"]),
    ],
)
def test_what_is_free_is_not_run(ask):
    with pytest.raises(op.InputError, match="Write one out"):
        ask(case_on(GENERAL, []).given(gamma="1/2"))
    with pytest.raises(op.Undecided, match="pi stands for every policy"):
        ask(case_on(WRITTEN, []).given(gamma="1/2"))


@pytest.mark.parametrize("table", [op.occupancy, op.markov_policy])
def test_what_is_free_has_no_table(table):
    with pytest.raises(op.InputError, match="no table of values"):
        table(GENERAL, "uniform")
    with pytest.raises(op.Undecided, match="pi stands for every policy"):
        table(WRITTEN, op.any_policy("history"))["x", "go"]


def test_formula_rewards_on_a_written_mdp_have_a_value():
    # With γ = 1/2, V(x) = 1/2 + (V(x) + V(y))/4 and V(y) = V(x)/4, so V(x) = 8/11.
    case = case_on(WRITTEN, []).given(gamma="1/2", **{"phi(x)": 1})
    assert case.eval("value(uniform @ shaped)").sympy() == Fraction(8, 11) - 1


def verified(certificate, folder):
    (path := folder / "proof.json").write_text(json.dumps(certificate))
    status, lines = checker.verify(str(path))
    assert status == 0, lines
    return [claim["that"] for claim in certificate["claims"]]


@BOTH
def test_a_certificate_covers_what_is_free(mdp, tmp_path):
    found = case_on(mdp)
    certificate = found.certify()
    assert len(verified(certificate, tmp_path)) == len(CLAIMS)
    assert [*certificate["occupancies"]] == (["uniform"] if mdp is WRITTEN else [])


def test_a_certificate_names_each_entry_of_a_function_apart(tmp_path):
    # Here value(x) is an entry, and not the value of the policy x.
    mdp = op.MDP(
        {"x": {"go": op.END}},
        start="x",
        discount=0,
        rewards={"x": {"go": "2*value(x)"}},
        parameters={"value(s)": "[0, 1]", "value_x": "real"},
    )
    claims = ["value(x) == value(x)", "2*value(x) == 2*value_x", "value(x) == 2*value(x)"]
    certificate = op.Case(mdp, {"x": "go"}, claims).certify()
    assert verified(certificate, tmp_path) == ["value(x) == value(x)"]
    assert certificate["mdp"]["outcomes"]["x"]["go"][0]["reward"] == "2*value_x_"


def test_the_command_line(cli, saved):
    path = saved(case_on(GENERAL, ["mu(pi) <= 2"]).to_toml())
    assert cli("check", path, "--set", "gamma=1/2").returncode == 0


def test_the_pytest_plugin(saved, tmp_path):
    saved(case_on(GENERAL, CLAIMS[:2]).to_toml())
    saved("[pytest]\noccproof_cases = .\noccproof_timeout = 60\n", "pytest.ini")
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "2 passed" in done.stdout
