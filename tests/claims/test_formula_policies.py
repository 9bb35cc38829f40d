"""Policies that are greedy for a formula, or proportional to one, on written MDPs."""

import random
import re
from fractions import Fraction

import pytest
import sympy
from helpers import as_data, at_point, decision, outcome

import occproof as op
from occproof import limits
from occproof.claims.verdict import Verdict
from occproof.errors import InputError
from occproof.formats.case import build
from occproof.syntax.tree import names_within

ORCHARD = """
[parameters]
gamma = "(0, 1)"
p = "[-1, 1]"
[mdp]
discount = "gamma"
start = "seed"
transitions = { seed = { sell = "end", grow = "tree" }, tree.sell = "end", far.stay = "far" }
rewards = { seed.sell = 1, tree.sell = 3 }
[variants]
hat.rewards.seed.sell = 5
short.discount = "1/10"
brief.horizon = 0
[utilities]
near = "kl(risky)"
[policies]
next.greedy = "Q(uniform, s, a)"
wary.greedy = "Q(uniform @ hat, s, a)"
best.greedy = "reward(s, a) + gamma*sum(trans(s, a, t)*best_value(t) for t in states)"
risky.weights = "p if a == grow else 1"
thin.weights = "abs(p) if s == far else 1"
pole.greedy = "1/p if s == far else 0"
huge.weights = "oo if s == far and p > 0 else 1"
after.greedy = "prob(risky, s, a)"
rows.greedy = "prob(markov(next), s, a)"
never.mix = { risky = 0, uniform = 1 }
late.phases = [{ steps = 0, follow = "risky" }, { follow = "next" }]
half.mix = { next = "1/2", "markov(wary)" = "1/2" }
chosen.options.only = { follow = "next", stop = "1/2" }
"""


@pytest.mark.parametrize(
    ("that", "assume", "expected"),
    [
        # Growing is worth 3γ, and selling 1.
        ("prob(next, seed, grow) == 1", "gamma > 1/3", "proved"),
        ("prob(next, seed, grow) == 1", "gamma >= 1/3", "false"),
        ("value(next) == max(1, 3*gamma) and optimal(best) and optimal(chosen)", "", "proved"),
        ("surrogate(next, uniform) == abs(3*gamma - 1)/2", "", "proved"),
        ("value(half) == (max(1, 3*gamma) + 1)/2", "", "proved"),
        # The policy is the same in every variant.
        ("value(next @ hat) == 3*gamma and value(next) @ short == 3/10", "gamma > 1/3", "proved"),
        ("value(wary) == 1 and value(wary @ hat) == 5", "", "proved"),
        ("reach(next, tree) == 1", "gamma > 1/3", "proved"),
        # Weights that vanish.
        ("covers(risky, uniform)", "p > 0", "proved"),
        ("covers(risky, uniform)", "p >= 0", "false"),
        ("defined(prob(markov(risky), tree, sell)) or p <= 0", "", "proved"),
        ("defined(prob(markov(risky), tree, sell))", "p == 0", "false"),
        # One bad row, even of a state that is never reached, makes the policy undefined.
        ("prob(risky, tree, sell) == 1", "p >= 0", "proved"),
        ("prob(risky, tree, sell) == 1", "", "undefined"),
        ("value(thin) == value(uniform)", "p != 0", "proved"),
        ("value(thin) == value(uniform)", "", "undefined"),
        ("value(pole) == value(uniform)", "", "undefined"),
        ("value(huge) == value(uniform)", "", "undefined"),
        ("not defined(value(rows))", "", "proved"),
        ("p >= 0", "value(risky) > 0", "proved"),
        ("p > 0", "value(risky) > 0", "false"),
        # Calculus sees through the formula.
        ("diff(value(risky), p) == (3*gamma - 1)/(1 + p)^2", "p > 0", "proved"),
        ("diff(value(next), gamma) == (3 if gamma > 1/3 else 0)", "gamma != 1/3", "proved"),
        ("diff(value(next), gamma) >= 0", "", "undefined"),
        ("diff(prob(next, seed, grow), gamma) == 0", "", "undefined"),
        ("limit(prob(next, seed, grow), gamma, 1) == 1", "", "proved"),
        ("defined(limit(prob(next, seed, grow), gamma, 1/3))", "", "false"),
        ("sup(prob(risky, seed, grow) for p) == 1/2", "", "proved"),
        ("inf(prob(risky, seed, grow) for p) == 0", "", "proved"),
    ],
)
def test_claims_on_an_orchard(that, assume, expected):
    assert outcome(ORCHARD, that, *filter(None, [assume])) == expected


@pytest.mark.parametrize(
    "term",
    [
        *("mu(P)", "value(P @ hat)", "V(P, far)", "ends(P)", "reach(P, seed)", "path(P, seed)"),
        *("d(P, seed)", "avg(P, seed)", "variance(P)", "moment(P, 0)", "covers(P, P)"),
        *("finite(P)", "realizable(P)", "share_inf(P, seed, sell)", "value(markov(P))"),
        *("trials(near, uniform, oo)", "d_var(P)", "tv_mu(P, P)", "conserves(P)"),
        *("gain(P)", "gain(P, far)", "value(P @ brief)", "V(P @ brief, far)"),
    ],
)
def test_what_is_made_from_an_undefined_policy_is_undefined(term):
    value = at_point(ORCHARD, gamma="1/2", p=-1)
    for policy in ("risky", "after", "never", "late"):
        assert value(f"defined({term.replace('P', policy)})") is False


def test_the_reason_names_the_weight():
    reason = decision(ORCHARD, "value(after) > 0").reason
    assert "the weight that risky gives to 'grow' in 'seed' is negative" in reason


def test_greedy_compares_infinite_values():
    case = """
    [mdp]
    discount = 1
    start = "s"
    transitions = { s = { x = "up", y = "up", z = "end" }, up.x = "up" }
    rewards = { s = { x = 1, z = 9 }, up.x = 1 }
    [policies]
    bold.greedy = "Q(uniform, s, a)"
    shy.greedy = "-Q(uniform, s, a)"
    """
    that = "prob(bold, s, x) == prob(bold, s, y) == 1/2 and value(shy) == 9"
    assert outcome(case, that) == "proved"


def test_a_quantity_with_no_closed_form_depends_on_the_parameters_behind_a_formula():
    case = """
    parameters.p = "[1/4, 3/4]"
    [mdp]
    discount = "1/2"
    start = "s"
    transitions.s = { x = "s", y = "s" }
    [policies]
    coin.play.s = { x = "p", y = "1 - p" }
    copy.weights = "prob(coin, s, a)"
    slow = { repeat = "k", phases = [{ steps = "k", follow = "copy" }, { steps = 1, play = "y" }] }
    """
    assert "p" in names_within(build(as_data(case)).policies["slow"])
    # The copy plays at the times 1, 3, 4, 6, 7, 8, …, which weigh between 0.71 and 0.72.
    assert at_point(case, p="1/3")("0.71*p < mu(slow, s, x) < 0.72*p")


def _values(moves, rewards, rule):
    """Return Q at a discount of 1/2, by solving Bellman's equations."""
    states, actions = range(3), range(2)
    chain = sympy.Matrix(3, 3, lambda s, t: sum(rule[s][a] * moves[s][a][t] for a in actions))
    paid = sympy.Matrix([sum(rule[s][a] * rewards[s][a] for a in actions) for s in states])
    v = [Fraction(x.p, x.q) for x in (sympy.eye(3) - chain / 2).LUsolve(paid)]
    return [
        [rewards[s][a] + sum(moves[s][a][t] * v[t] for t in states) / 2 for a in actions]
        for s in states
    ]


@pytest.mark.parametrize("seed", range(12))
def test_steps_of_policy_iteration_agree_with_a_direct_computation(seed):
    rng = random.Random(seed)
    targets = [[rng.choices(range(3), k=2) for _ in range(2)] for _ in range(3)]
    moves = [[[Fraction(x.count(t), 2) for t in range(3)] for x in row] for row in targets]
    rewards = [[rng.choice([0, 0, 1]) for _ in range(2)] for _ in range(3)]
    pairs = [(s, a) for s in range(3) for a in range(2)]
    mdp = {"discount": "1/2", "start": "s0", "transitions": {}, "rewards": {}}
    for s, a in pairs:
        law = {f"s{t}": str(x) for t, x in enumerate(moves[s][a]) if x}
        mdp["transitions"].setdefault(f"s{s}", {})[f"a{a}"] = law
        mdp["rewards"].setdefault(f"s{s}", {})[f"a{a}"] = rewards[s][a]
    policies = {
        "one": {"weights": "prob(uniform, s, a)*(1 + Q(uniform, s, a))"},
        "two": {"greedy": "Q(one, s, a)"},
        "three": {"weights": "prob(two, s, a) + Q(two, s, a)^2"},
    }
    value = at_point({"mdp": mdp, "policies": policies})
    steps = {
        "one": lambda chances, q: [x * (1 + y) for x, y in zip(chances, q, strict=True)],
        "two": lambda _, q: [Fraction(y == max(q)) for y in q],
        "three": lambda chances, q: [x + y * y for x, y in zip(chances, q, strict=True)],
    }
    rule = [[Fraction(1, 2)] * 2] * 3
    for name, step in steps.items():
        weights = map(step, rule, _values(moves, rewards, rule))
        rule = [[x / sum(row) for x in row] for row in weights]
        q = _values(moves, rewards, rule)
        for s, a in pairs:
            assert value(f"prob({name}, s{s}, a{a})") == rule[s][a]
            assert value(f"Q({name}, s{s}, a{a})") == q[s][a]


def _with(**tables):
    data = as_data(ORCHARD)
    return {**data, **{key: {**data.get(key, {}), **x} for key, x in tables.items()}}


@pytest.mark.parametrize(
    ("tables", "circle"),
    [
        ({"policies": {"x": {"greedy": "Q(x, s, a)"}}}, "x → x"),
        ({"policies": {"x": {"weights": "prob(markov(x), s, a)"}}}, "x → x"),
        ({"policies": {"x": {"greedy": "A(s)"}}, "define": {"A(s)": "V(x, s)"}}, "x → x"),
        ({"policies": {"x": {"greedy": "V(y, s)"}, "y": {"mix": {"x": 1}}}}, "x → y → x"),
        (
            {"policies": {"x": {"greedy": "V(y, s)"}, "y": {"phases": [{"follow": "markov(x)"}]}}},
            "x → y → x",
        ),
        (
            {
                "policies": {"x": {"greedy": "V(next @ v, s)"}},
                "variants": {"v": {"rewards": "mu(x)"}},
            },
            "x → the variant v → x",
        ),
        (
            {"policies": {"x": {"greedy": "trials(f, next, 1)"}}, "utilities": {"f": "kl(x)"}},
            "x → the utility f → x",
        ),
    ],
)
def test_a_circle_is_named(tables, circle):
    with pytest.raises(InputError, match=f"^policies.x: it is defined in a circle: {circle}.$"):
        build(_with(**tables))


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"policies": {"x": {"greedy": "Q(late, s, a)"}}}, "policies.x.greedy: .* not stationary"),
        ({"policies": {"x": {"weights": "1 > 0"}}}, "policies.x.weights: "),
        ({"policies": {"x": {"weights": {"seed": 1}}}}, "policies.x.weights: "),
        ({"policies": {"x": {"greedy": 1, "weights": 1}}}, "'weights' does not go with 'greedy'"),
        ({"policies": {"x": {"greedy": "2*a"}}, "parameters": {"a": 1}}, "a is the action"),
    ],
)
def test_a_bad_formula_is_refused(tables, words):
    with pytest.raises(InputError, match=words):
        build(_with(**tables))


def test_s_and_a_are_the_pair_beside_parameters_with_those_names():
    case = _with(
        parameters={"s": "[0, 1]", "a": "[0, 1]"},
        define={"w(x)": "1 + a if x == sell else 1"},
        policies={"x": {"weights": "w(a) if s == seed else 1"}},
    )
    assert outcome(case, "prob(x, seed, sell) == (1 + a)/(2 + a)") == "proved"


def test_formulas_nest_up_to_the_limit():
    def chain(length):
        steps = {f"x{k + 1}": {"greedy": f"Q(x{k}, s, a)"} for k in range(1, length)}
        return _with(policies={"x1": {"greedy": "Q(uniform, s, a)"}, **steps})

    assert outcome(chain(limits.POLICY_DEPTH), f"optimal(x{limits.POLICY_DEPTH})") == "proved"
    with pytest.raises(InputError, match="nested deeper"):
        build(chain(limits.POLICY_DEPTH + 1))


def test_python_exports_derives_and_certifies_them(tmp_path):
    gamma = op.real("gamma", "(0, 1)")
    moves = {"seed": {"sell": op.END, "grow": "tree"}, "tree": {"sell": op.END}}
    rewards = {"seed": {"sell": 1}, "tree": {"sell": 3}}
    mdp = op.MDP(moves, start="seed", discount=gamma, rewards=rewards)
    step = op.greedy("Q(uniform, s, a)")
    policies = {"pi": op.mix((1, op.weights("1 + prob(step, s, a)"))), "step": step}
    case = op.Case(mdp, policies, ["mu(step, seed) == 1"])
    (tmp_path / "case.toml").write_text(case.to_toml())
    again = op.load(tmp_path / "case.toml").given(gamma="1/2")
    assert again.check("prob(pi, seed, grow) == 2/3").verdict is Verdict.PROVED
    derivation = str(case.derive("step"))
    assert "that maximise" in derivation
    assert re.search(r"the formula gives\s+.\(sell \| seed\) = 1/2", derivation)
    certificate = case.certify()
    assert [x["verdict"] for x in certificate["claims"]] == ["proved"]
    assert {x["kind"] for x in certificate["not covered"]} == {"policy"}
