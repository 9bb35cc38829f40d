"""Terms under a horizon, against listed trajectories, and symbolic horizons against constants."""

from collections import defaultdict
from fractions import Fraction
from functools import partial
from itertools import product
from math import log

import pytest
import tomli_w
from helpers import as_data, at_point, decision, outcome
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import Oracle
from strategies import cases

import occproof as op

SELL = """
[parameters]
H = "integer >= 0"
n = "integer >= 0"
g = "[0, 1]"

[mdp]
discount = "g"
horizon = "H"
start = "s"
transitions.s = { wait = { s = "1/2", u = "1/2" }, sell = "end" }
transitions.u = { wait = "s", sell = { u = "1/2", end = "1/2" } }
rewards = { s = { wait = 1, sell = 3 }, u.sell = -1 }

[policies]
patient.play = "wait"
keen.play = { s = { wait = "3/4", sell = "1/4" }, u = "wait" }
timely.phases = [{ steps = "n", play = "wait" }, { play = "sell" }]
turns = { phases = [{ steps = 1, play = "wait" }, { steps = 1, play = "uniform" }], repeat = true }

[utilities]
f = "d[s]^2"
"""


def with_mdp(case, **keys):
    data = as_data(case)
    return {**data, "mdp": {**data["mdp"], **keys}}


def trajectories(oracle, name, horizon):
    """Return each (steps, last state, chance), where a step is (state, action, reward)."""
    here = [((), node, x) for node, x in oracle.start(name).items()]
    for _ in range(horizon):
        later = [own for own in here if own[1][1] == "end"]
        for past, node, x in here:
            steps = oracle.steps(name, node)
            later += [((*past, (node[1], a, r)), new, x * p) for a, r, new, p in steps]
        here = later
    return [(past, node[1], x) for past, node, x in here]


def returned(oracle, steps):
    return sum(oracle.discount**t * r for t, (_, _, r) in enumerate(steps))


@settings(max_examples=15)
@given(cases(["0", "1/2", "1"]), st.integers(0, 3))
def test_each_term_against_listed_trajectories(data, horizon):
    data["mdp"]["horizon"] = horizon
    oracle, first = Oracle(data), next(iter(data["mdp"]["transitions"]))
    data["utilities"] = {"cube": f"d[{first}]^3", "gap": f"abs(d[{first}] - 1/2)"}
    ours, runs, g = at_point(data), trajectories(oracle, "pi", horizon), oracle.discount

    def mean(f):
        return sum(x * f(steps) for steps, _, x in runs)

    def visits(steps, *place):
        return sum(g**t for t, step in enumerate(steps) if step[: len(place)] == place)

    for s, a in oracle.pairs:
        assert ours(f"mu(pi, {s}, {a})") == mean(lambda x: visits(x, s, a))  # noqa: B023
        assert ours(f"reach(pi, {s})") == mean(lambda x: any(y[0] == s for y in x))  # noqa: B023
    assert ours("ends(pi)") == sum(x for _, last, x in runs if last == "end")
    assert ours("value(pi)") == mean(lambda x: returned(oracle, x))
    assert ours("moment(pi, 3)") == mean(lambda x: returned(oracle, x) ** 3)
    assert ours("conserves(pi)") == (g**horizon == 0 or all(x[1] == "end" for x in runs))
    assert ours(f"finite(pi) and always_finite() and avg(pi, {first}) == 0 == avg_var(pi)")
    restarted = Oracle(with_mdp(data, start=first))
    assert ours(f"V(pi, {first})") == restarted.unrolled("pi", horizon)[1]
    for cover, other in [("pi", "inner"), ("inner", "pi"), ("memory", "pi")]:
        paths = [oracle.paths(name, horizon).keys() for name in (other, cover)]
        assert ours(f"covers({cover}, {other})") == (paths[0] <= paths[1])
    for steps, chance in oracle.paths("pi", 2).items():
        assert ours(f"path(pi, {', '.join(steps)})") == chance * (len(steps) <= 2 * horizon)
    if not horizon:
        assert ours(f"d(pi, {first})") is None
        return
    whole = sum(g**t for t in range(horizon))
    assert ours("trials(cube, pi, 1, 9)") == mean(lambda x: (visits(x, first) / whole) ** 3)
    assert ours("trials(gap, pi, 1)") == mean(lambda x: abs(2 * visits(x, first) / whole - 1) / 2)
    assert ours("trials(cube, pi, 1, 1)") == mean(lambda x: visits(x[:1], first))


@settings(max_examples=15)
@given(cases(["1/2", "1"]), st.integers(1, 3))
def test_the_markov_policy_against_each_way_to_write_it_out(data, horizon):
    data["mdp"]["horizon"] = horizon
    ours, own = at_point(data), Oracle(data).unrolled("pi", horizon)[0]
    mass = {s: own[s, "a"] + own[s, "b"] for s, _ in own}
    rule = {s: {a: str(own[s, a] / x) for a in "ab"} for s, x in mass.items() if x}
    missing, found = [s for s in mass if s not in rule], []
    for rows in product(["a", "b", {"a": "1/3", "b": "2/3"}], repeat=len(missing)):
        data["policies"]["written"] = {"play": rule | dict(zip(missing, rows, strict=True))}
        found.append(Oracle(data).unrolled("written", horizon))
    values = {value for _, value in found}
    assert ours("value(markov(pi))") == (values.pop() if len(values) == 1 else None)
    is_same = found[0][0] == own
    assert ours("equivalent(pi, markov(pi))") == ours("realizable(pi)") == is_same


def test_single_actions_and_the_uniform_row_do_not_bound_the_value_of_a_missing_row():
    moves = {"s": {"stay": "s", "go": "u"}, "u": {"a": "u", "b": "w"}, "w": {"on": "end"}}
    rewards = {"u": {"a": 13, "b": 5}, "w": {"on": 31}}
    late = [{"steps": 3, "play": {"s": "stay", "u": "a"}}, {"play": {"s": "go", "u": "a"}}]
    mdp = {"discount": 1, "horizon": 4, "start": "s", "transitions": moves, "rewards": rewards}
    rule = {"s": {"stay": "3/4", "go": "1/4"}, "u": {"a": "p", "b": "1 - p"}}
    oracle = partial(Oracle, {"mdp": mdp, "policies": {"written": {"play": rule}}})
    values = [oracle(p=p).unrolled("written", 4)[1] for p in (0, "1/2", 1, "1/4")]
    assert values[0] == values[1] == values[2] != values[3]
    data = {"mdp": mdp, "policies": {"late": {"phases": late}}}
    assert outcome(data, f"value(markov(late)) == {values[0]}") == "undecided"
    assert outcome(data, "mu(markov(late), s) == 1 + 3/4 + 9/16 + 27/64") == "proved"
    assert outcome(data, "mu(markov(late), u) > 0") == "undefined"
    assert outcome(data, "realizable(late)") == "false"


def test_action_values_and_importance_sampling_against_listed_trajectories():
    point = {"H": 3, "n": 0, "g": Fraction(1, 2)}
    ours, oracle = at_point(SELL, **point), Oracle(as_data(SELL), **point)
    data = as_data(SELL)
    data["policies"]["first"] = {"phases": [{"steps": 1, "play": "wait"}, {"follow": "keen"}]}
    assert ours("Q(keen, s, wait)") == Oracle(data, **point).unrolled("first", 3)[1]
    moments = defaultdict(Fraction)
    for steps, _, chance in trajectories(oracle, "uniform", 3):
        weight, estimate = 1, 0
        for t, (s, a, r) in enumerate(steps):
            weight *= 2 * oracle.act(oracle.policies["keen"], None, s).get(a, 0)
            estimate += oracle.discount**t * weight * r
        for k in (1, 2, 3):
            moments[k] += chance * estimate**k
    assert {k: ours(f"moment(keen, {k}, uniform)") for k in moments} == moments


def test_a_behaviour_need_cover_only_the_steps_before_the_horizon():
    data = as_data(SELL)
    data["policies"]["other"] = {"play": {"s": "wait", "u": "sell"}}
    assert outcome(data, "variance(other, patient) == 0", "H <= 1") == "proved"
    assert outcome(data, "not defined(variance(other, patient))", "H >= 2") == "proved"


@pytest.mark.parametrize(
    "term",
    [
        "value(timely)",
        "ends(turns)",
        "reach(keen, u)",
        "Q(patient, u, sell)",
        "moment(timely, 2)",
        "trials(f, patient, 2)",
        "mu(markov(patient), u)",
        "moment(patient, 2, uniform)",
    ],
)
def test_a_symbolic_horizon_against_constants(term, saved):
    data = as_data(SELL)
    data["parameters"] |= {"g": 1, "n": 2}
    data["mdp"]["transitions"]["u"]["wait"] = "u"
    formula = op.load(saved(tomli_w.dumps(data))).eval(term).sympy()
    for horizon in (1, 2, 3, 6):
        value = formula.subs(dict.fromkeys(formula.free_symbols, horizon))
        assert float(value) == pytest.approx(float(at_point(data, H=horizon)(term)))


def test_policies_of_unbounded_memory():
    mdp = op.MDP(
        {"s": {"on": "s", "off": op.END}},
        start="s",
        discount=1,
        horizon=3,
        rewards={"s": {"on": 1}},
    )
    policies = {
        "clock": op.phases(then={"s": {"on": "1/(t + 1)", "off": "t/(t + 1)"}}, clock="t"),
        "history": op.from_history(
            lambda h: {"on": Fraction(3, len(h) + 2), "off": 1 - Fraction(3, len(h) + 2)}
        ),
    }
    case = op.Case(mdp, policies, utilities={"f": "d[s, on]^2"})
    # The return is 1, 2 or 3, with the chances 1/2, 1/3 and 1/6.
    for name in policies:
        that = f"value({name}) == 5/3 and moment({name}, 2) == 10/3 == 9*trials(f, {name}, 1)"
        assert case.check(f"{that} and ends({name}) == 5/6").verdict is op.Verdict.PROVED
    assert "horizon = " in op.Case(mdp).to_toml()


def test_entropy_and_sampling_with_no_discount():
    mdp = op.MDP({"s": {"a": "s", "b": "s"}}, start="s", discount=1, horizon=40)
    case = op.Case(mdp, utilities={"h": "negentropy"})
    law = [Fraction(1)]
    for _ in range(120):
        law = [(x + y) / 2 for x, y in zip([0, *law], [*law, 0], strict=True)]
    expected = sum(2 * p * k / 120 * log(k / 120) for k, p in enumerate(law) if k)
    low, high = case.enclose("trials(h, uniform, 3)", "1/100")
    assert low <= expected <= high
    assert case.estimate("trials(h, uniform, 3)", samples=500).mean == pytest.approx(expected, 0.01)
    assert len(case.sample("uniform", episodes=1)) == 40


def test_a_walk_against_the_same_positions_written_out():
    steps = {"up": {"1": "2/3", "-1": "1/3"}, "off": {"0": "1/2", "end": "1/2"}}
    common = {"discount": "1/2", "horizon": 3, "start": "1"}
    policies = {"pi": {"phases": [{"steps": 1, "play": "up"}, {"play": "uniform"}]}}
    walk = {"kind": "walk", "moves": steps, "rewards": {"*": {"up": "n"}}}
    moves = {
        str(n): {
            "up": {str(min(n + 1, 6)): "2/3", str(max(n - 1, 0)): "1/3"},
            "off": {str(n): "1/2", "end": "1/2"},
        }
        for n in range(7)
    }
    finite = {"transitions": moves, "rewards": {n: {"up": int(n)} for n in moves}}
    ours, theirs = (at_point({"mdp": common | x, "policies": policies}) for x in (walk, finite))
    terms = "mu(pi); mu(pi, 2, up); value(pi); ends(pi); reach(pi, 3); reach(pi, 4); V(pi, 2); "
    terms += "Q(uniform, 0, up); value(markov(pi)); realizable(pi); conserves(pi); finite(pi)"
    for term in terms.split("; "):
        assert ours(term) == theirs(term), term


def test_no_theorem_on_an_infinite_horizon_is_used():
    free = {"pi": {"any": "history"}, "b": {"any": "stationary"}}
    general = {"mdp": {"kind": "any", "discount": "1/2", "horizon": 2}, "policies": free}
    written = with_mdp(SELL, discount="1/2", horizon=2) | {"policies": free, "parameters": {}}
    found = decision(general, "conserves(b)")
    assert found.cause == "false"
    assert "horizon" in found.counterexample
    assert outcome(written, "equivalent(pi, markov(pi))") == "false"
    endless = with_mdp(written, horizon="oo") | {"variants": {"cut": {"horizon": 2}}}
    assert outcome(endless, "value(b) == value(b @ cut)") == "false"


def test_derivations_and_certificates_do_not_take_the_horizon_to_be_infinite(saved):
    case = op.load(saved(SELL)).given(H=2, n=1, g=1)
    found = case.derive("timely", "keen")
    words = " ".join(found.text().split())
    assert "The horizon is H" in words
    assert not any(
        x in words for x in ("for ever. Let", "Bellman", "only one solution", "long run")
    )
    assert [x["parts"][0]["equivalence"] for x in found.as_json()] == ["false", "proved"]
    certificate = case.certify()
    assert not certificate["occupancies"]
    assert all("horizon" in x["reason"] for x in certificate["not covered"])


@pytest.mark.parametrize("horizon", [-1, "1/2", "g", "H - 1", "-oo", True, "T"])
def test_a_horizon_is_an_integer_from_0(horizon):
    with pytest.raises(op.InputError, match=r"mdp\.horizon"):
        decision(with_mdp(SELL, horizon=horizon), "0 == 0")
    with pytest.raises(op.InputError, match=r"variants\.v\.horizon"):
        decision({**as_data(SELL), "variants": {"v": {"horizon": horizon}}}, "0 == 0")


def test_a_false_claim_on_the_markov_policy_is_refuted_before_a_closed_form_is_sought():
    assert outcome(SELL, "realizable(turns)") == "false"


def test_a_closed_form_by_the_residues_of_a_horizon_and_a_phase():
    n, horizon = op.integer("n", at_least=0), op.integer("H", at_least=1)
    moves = {"s": {"a": {"end": "1/2", "u": "1/2"}}, "u": {"a": "s"}}
    mdp = op.MDP(moves, start="s", discount=1, horizon=horizon)
    form = op.Case(mdp, {"pi": op.phases((n, "a"), then="a")}).eval("d(pi, u)").sympy()
    assert form.subs({n: 3, horizon: 5}) == Fraction(3, 20)
