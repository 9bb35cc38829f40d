"""Optima over policies, against derivations by hand."""

import random
from fractions import Fraction as F

import pytest
import tomli_w
from helpers import as_data, at_point, decision, outcome
from small_mdps import drawn

import occproof
from occproof import InputError
from occproof.claims.verdict import by_evaluation
from occproof.control import bellman
from occproof.formats.case import build

# At the gate one may leave, or enter a casino that pays 1 a round for as long as one stays.
CASINO = """
parameters.c = "[0, 5]"
[mdp]
discount = 1
start = "gate"
transitions = { gate = { leave = "end", enter = "in" }, in = { play = "in", leave = "end" } }
rewards = { gate.leave = 1, gate.enter = -2, in.play = 1 }
[variants]
slow.discount = "1/2"
dear.rewards.in.play = -1
"""
# The cycle pays 2 and charges 1. One may rest at its top, and never leave.
WHEEL = """
[mdp]
discount = 1
start = "top"
transitions = { top = { spin = "low", rest = "top" }, low.climb = "top" }
rewards = { top.spin = 2, low.climb = -1 }
"""
FORK = """
parameters = { H = "integer in [0, 3]", n = "integer >= 1" }
[mdp]
discount = "1/2"
start = "s"
transitions = { s = { left = "u", right = "v" }, u.back = "s", v = { back = "s", stay = "v" } }
rewards = { s.left = 1, v.stay = 3 }
[utilities]
root = "sqrt(d[u] - 1/10)"
line = "2*d[u] + 1"
[variants]
short.horizon = "H"
long.horizon = "n"
three.horizon = 3
"""
ANY = 'parameters.gamma = "(0, 1)"\nmdp = { kind = "any", discount = "gamma" }'


def sup(body, test="", kind="policies"):
    return f"sup({body} for P in {kind}{test and f' if {test}'})"


PLAYS = "mu(P, 'in', play)"


@pytest.mark.parametrize(
    ("case", "that"),
    [
        (CASINO, f"{sup('value(P)', 'ends(P) == 1')} == oo"),
        (CASINO, f"{sup('value(P)', 'ends(P) == 1', 'deterministic')} == 1"),
        # A rare visit that lasts long has all the plays, at no cost. The limit is not attained.
        (CASINO, f"{sup('value(P)', f'{PLAYS} <= c')} == 1 + c"),
        (CASINO, f"""{sup("value(P)", f"{PLAYS} <= c and reach(P, 'in') >= 1/2")} == c - 1/2"""),
        (CASINO, f"""{sup("value(P)", f"{PLAYS} >= 1 and mu(P, gate, enter) == 0")} == -oo"""),
        (CASINO, f"{sup('ends(P)', 'value(P) >= 100')} == 1"),
        (CASINO, f"{sup('gain(P)', 'ends(P) >= c/5')} == 1 - c/5"),
        (CASINO, f"{sup('gain(P)', 'ends(P) > c/5')} == (1 - c/5 if c < 5 else -oo)"),
        (CASINO, f"{sup('ends(P)', 'ends(P) != 1')} == 1"),
        (CASINO, f"{sup('-value(P @ slow)', 'ends(P) == 1')} == 2"),
        (CASINO, f"{sup('value(P @ slow)', 'ends(P) == 0')} == -1"),
        (CASINO, f"{sup('value(P)', 'value(P @ dear) >= -3', 'deterministic')} == 1"),
        (CASINO, f"{sup('min(ends(P), 2*gain(P))')} == 2/3"),
        (CASINO, f"{sup('value(P) if ends(P) == 0 else -oo')} == oo"),
        (CASINO, f"{sup('ends(P)', 'ends(P) < 1/4 or 1/2 <= ends(P) <= 2/3')} == 2/3"),
        (CASINO, f"{sup('c', 'c > 1')} == (c if c > 1 else -oo)"),
        (CASINO, f"{sup('ends(P) - c*mu(P)')} == 1 - c"),
        (CASINO, f"{sup('gain(P)', 'finite(P)')} == 0 == {sup('gain(P)', 'value(P) < oo')}"),
        (CASINO, f"{sup('gain(P)', 'value(P) > -oo')} == 1"),
        (CASINO, f"{sup('value(P)', 'ends(P) == 1', 'stationary')} == oo"),
        (FORK, f"{sup('value(P) - V(P, s) - ' + sup('value(P)'))} == -3"),
        (ANY + '\nvariants.v.rewards = "any"', f"{sup('value(P @ v)')} == best_value() @ v"),
        (WHEEL, "best_value() == oo and inf(value(P) for P in policies) == 0"),
        (WHEEL, f"{sup('value(P)', kind='stationary')} == 0"),
        (WHEEL, f"{sup('avg(P, low)', 'avg(P, top, rest) >= 1/2')} == 1/4"),
        (FORK, f"{sup('reach(P, u) + reach(P, v)')} == 2"),
        (FORK, f"{sup('reach(P, u) + reach(P, v)', kind='deterministic')} == 1"),
        (FORK, f"{sup('mu(P, u)', 'all(mu(P, s, a) <= 2/3 for s, a in pairs)')} == 1/3"),
        (FORK, "inf(max(mu(P, x) for x in states) for P in policies) == 1"),
        (FORK, "inf(abs(value(P) - 2) for P in policies) == 0"),
        (FORK, f"{sup('trials(line, P, n)')} == 5/3"),
        (FORK, "best_value() @ short == (0 if H == 0 else 1 if H == 1 else 3 - 3/2^(H - 1))"),
        # Only a trajectory that is in u at time 1 has a utility.
        (FORK, "inf(trials(root, P @ three, 1) for P in policies) == sqrt(2/7 - 1/10)"),
        (FORK, "sup(inf(value(P) - value(B) for B in policies) for P in deterministic) == 0"),
        (FORK, f"{sup('prob(P, s, left) + Q(P, s, left)', kind='deterministic')} == 7/3"),
        (ANY, f"{sup('value(P)', kind='deterministic')} >= value(uniform)"),
    ],
)
def test_by_hand(case, that):
    assert outcome(case, that) == "proved"


@pytest.mark.parametrize(
    ("case", "term", "reason"),
    [
        (CASINO, sup("value(P)", "value(P @ dear) >= -3"), "tell two variants apart"),
        (CASINO, sup("value(P @ slow)", "ends(P) >= 1/2"), "ignore the discount"),
        (CASINO, sup("value(P) + value(P @ slow)"), "two discounts"),
        (WHEEL, sup("ends(P) + 0*value(P)"), "weight of 0"),
        (CASINO, sup("ends(P)", "value(P) >= mu(P)"), "may both be infinite"),
        (CASINO, sup("value(P)^2"), "not linear"),
        (FORK, "best_value() @ long", "horizon that is constant"),
    ],
)
def test_what_is_undecided_says_why(case, term, reason):
    problem = build(as_data(case) | {"claims": [{"that": f"{term} != 77"}]})
    assert reason in by_evaluation(problem, problem.claims[0]).reason


def test_one_markov_policy_does_not_serve_at_every_value_of_a_parameter():
    # Waiting once gives mu(s, b) = g, with the slope 1. A stationary policy has at most 1/(4 - 4g).
    mdp = {"discount": "g", "start": "s", "transitions": {"s": {"a": "s", "b": "end"}}}
    data, term = {"parameters": {"g": "(0, 1/2)"}, "mdp": mdp}, "diff(mu(P, s, b), g)"
    assert outcome(data, f"{sup(term, kind='stationary')} < 1") == "proved"
    assert outcome(data, f"{sup(term)} < 1") == "undecided"


def test_a_false_optimum_is_refuted_at_the_end_of_a_range():
    found = decision(CASINO, f"{sup('gain(P)', 'ends(P) > c/5')} == 1 - c/5")
    assert (found.cause, str(found.witness["c"])) == ("false", "5")


@pytest.mark.parametrize("seed", range(8))
def test_a_closed_form_has_the_optimum_of_each_point(seed, tmp_path):
    mdp = drawn(seed, most=3)
    mdp.moves[0][0], mdp.rewards[-1][0] = {1: "p", "end": "1 - p"}, "2*p - 1"
    data = mdp.data("9/10" if seed % 2 else 1) | {"parameters": {"p": "[0, 1]"}}
    (path := tmp_path / "case.toml").write_text(tomli_w.dumps(data))
    case = occproof.load(path)
    for term in ("best_value()", sup("gain(P)"), sup("value(P)", "mu(P, s1) <= 2*p")):
        form = case.eval(term)
        for p in (F(0), F(1, 3), F(1, 2), F(1)):
            assert float(form.subs(p=p)) == float(at_point(data, p=p)(term)), (term, p)


@pytest.mark.parametrize(
    ("case", "term", "words"),
    [
        (FORK, "best_value()", "by playing right at s, stay at v"),
        # mu(u) = 1/3 needs mu(s, left) = 2/3, and then mu(s) = 1 + 1/6.
        (
            FORK,
            sup("value(P)", "mu(P, u) >= 1/3"),
            "left with chance 4/7 and right with chance 3/7",
        ),
        (FORK, sup("reach(P, u) + reach(P, v)"), "(has been in "),
        (WHEEL, sup("avg(P, low)", "avg(P, top, rest) >= 1/2"), "by drawing a policy at the start"),
        (CASINO, sup("gain(P)", "mu(P, gate, leave) >= 1/4"), "leave with chance 1/4 and enter"),
        (CASINO, sup("ends(P)", f"{PLAYS} > 0 and mu(P, gate, leave) == 0"), "play with chance"),
        (CASINO, sup("mu(P, gate)", "mu(P, gate, enter) < 1", "deterministic"), "leave at gate"),
        (CASINO, "best_value()", "oo  (by playing enter at gate, play at 'in')"),
    ],
)
def test_eval_names_a_policy(case, term, words, tmp_path):
    (path := tmp_path / "case.toml").write_text(case)
    assert words in str(occproof.load(path).eval(term))


@pytest.mark.parametrize(
    ("case", "term"), [(WHEEL, "best_value()"), (CASINO, sup("ends(P)", "ends(P) < 1/2"))]
)
def test_eval_names_no_policy_where_none_attains_it(case, term, tmp_path):
    (path := tmp_path / "case.toml").write_text(case)
    assert "by " not in str(occproof.load(path).eval(term))


def test_a_report_shows_the_policy(tmp_path):
    claim = f'[[claims]]\nthat = "{sup("value(P)", "mu(P, u) >= 1/3")} > 2"'
    (path := tmp_path / "case.toml").write_text(FORK + claim)
    assert "left with chance 4/7" in occproof.load(path).report().html()


def test_the_index_hides_a_policy_and_the_class_ignores_a_parameter():
    data = as_data(FORK) | {"policies": {"P": {"play": {"s": "left", "v": "back"}}}}
    data["parameters"]["policies"] = 2
    assert outcome(data, "sup(value(P) - value('P') for P in policies) == 3 - 4/3") == "proved"


@pytest.mark.parametrize(
    ("that", "message"),
    [
        ("sup(V(uniform, x) for x in states) > 0", "Over states or actions, write max"),
        ("max(value(P) for P in policies) > 0", "only sup and inf go over policies"),
        ("sup(P for P in policies) > 0", "P is a policy, where a number is needed"),
        ("sup(prob(P, s, left) for P in policies) > 0", "is not stationary"),
        ("sup(value(P) for P in policies)", "is not a statement"),
        ("sup(value(P) for P in policies) > value(P)", "unknown policy 'P'"),
    ],
)
def test_bad_input(that, message):
    with pytest.raises(InputError, match=message):
        decision(FORK, that)


def test_improvements_too_small_for_floats_take_few_exact_rounds(monkeypatch):
    # Each round pays 1, and ends with the chance 1/2, or 2^-200 less if it plays `a` all the way.
    # A state gains by `a` only once the next one plays it, so plain iteration takes 60 rounds.
    size, rounds = 60, []
    moves = {f"s{i}": {"b": "s0_", "a": f"s{i + 1}"} for i in range(size)}
    moves["s0_"] = {"b": {"s0": "1/2", "end": "1/2"}}
    moves[f"s{size}"] = {"a": {"s0": "1/2 + 1/2^200", "end": "1/2 - 1/2^200"}}
    rewards = {"s0_": {"b": 1}, f"s{size}": {"a": 1}}
    case = {"mdp": {"discount": 1, "start": "s0", "transitions": moves, "rewards": rewards}}
    solve = bellman.solve_flow
    monkeypatch.setattr(bellman, "solve_flow", lambda *args: rounds.append(1) or solve(*args))
    assert outcome(case, "best_value() == 1/(1/2 - 1/2^200)") == "proved"
    assert len(rounds) <= 3


def test_a_discount_that_floats_take_for_1_prints_nothing(capfd):
    draw = random.Random(0)
    moves = {
        f"s{i}": {
            a: dict.fromkeys((f"s{j}" for j in draw.sample(range(70), 2)), "1/2") for a in "ab"
        }
        for i in range(70)
    }
    rewards = {s: {"a": 1} for s in moves}
    mdp = {"discount": "1 - 1/10^40", "start": "s0", "transitions": moves, "rewards": rewards}
    assert outcome({"mdp": mdp}, "best_value() == 10^40") == "proved"
    assert capfd.readouterr().out == ""
