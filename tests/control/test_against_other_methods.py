"""Optima, against brute force over deterministic policies, SciPy's linear programs and Storm."""

import os
import random
from fractions import Fraction as F

import numpy as np
import pytest
from helpers import at_point
from scipy.optimize import linprog
from small_mdps import cesaro, drawn, ends, reach, total

SEEDS = range(int(os.environ.get("OCCPROOF_SEEDS", "25")))
pytestmark = pytest.mark.filterwarnings("ignore:invalid value")


def near(x):
    return pytest.approx(x, abs=1e-6)


def best(values):
    return max((x for x in values if not np.isnan(x)), default=-np.inf)


def best_mixture(objective, constraint, level):
    """Over the mixtures of some policies, with the constraint at least at the level."""
    found = linprog(
        -np.array(objective),
        [-np.array(constraint)],
        [1e-9 - level],
        [np.ones(len(objective))],
        [1],
    )
    return -found.fun if found.status == 0 else -np.inf


def best_total(mdp, state, counts):
    """A cycle that pays can be gone round as often as one likes, if one can always stop losing."""
    chains = [*map(mdp.chain, mdp.policies())]
    size = len(mdp.moves)
    values = [best(total(m, r, s) for m, r in chains if counts(m, s)) for s in range(size)]
    for matrix, paid in chains:
        visited = np.linalg.matrix_power(np.eye(size) + matrix, size)[state] > 0
        is_safe = all(values[s] > -np.inf for s in np.flatnonzero(visited))
        if is_safe and (cesaro(matrix) @ paid)[visited].max() > 1e-9:
            return np.inf
    return values[state]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_discount(seed):
    mdp = drawn(seed)
    value, chains = at_point(mdp.data()), [*map(mdp.chain, mdp.policies())]
    for s in range(len(mdp.moves)):
        assert float(value(f"best_value(s{s})")) == near(best_total(mdp, s, lambda *_: True))
    sure = best_total(mdp, 0, lambda matrix, s: not cesaro(matrix)[s].any())
    assert float(value("sup(value(P) for P in policies if ends(P) == 1)")) == near(sure)
    totals = [total(*chain) for chain in chains]
    assert float(value("sup(value(P) for P in deterministic)")) == near(best(totals))
    assert float(value("inf(value(P) for P in deterministic)")) == near(-best(-x for x in totals))
    for term, numbers in {
        "ends(P)": [ends(m) for m, _ in chains],
        "reach(P, s1)": [reach(m, 1) for m, _ in chains],
        "gain(P)": [cesaro(m)[0] @ r for m, r in chains],
        "gain(P, s1)": [cesaro(m)[1] @ r for m, r in chains],
        "avg(P, s1) - ends(P)": [cesaro(m)[0, 1] - ends(m) for m, _ in chains],
    }.items():
        for kind in ("policies", "stationary"):
            assert float(value(f"sup({term} for P in {kind})")) == near(max(numbers))
            assert float(value(f"inf({term} for P in {kind})")) == near(min(numbers))


@pytest.mark.parametrize("seed", SEEDS)
def test_constraints_with_no_discount(seed):
    mdp, level = drawn(seed, rewards=(-2, -1, 0, 0)), F(seed % 5, 4)
    value, chains = at_point(mdp.data()), [*map(mdp.chain, mdp.policies())]
    ending, gains = [ends(m) for m, _ in chains], [cesaro(m)[0] @ r for m, r in chains]
    found = value(f"inf(gain(P) for P in policies if ends(P) >= {level})")
    assert float(found) == near(-best_mixture(-np.array(gains), ending, level))
    finite = [(x, y) for c, y in zip(chains, ending, strict=True) if (x := total(*c)) > -np.inf]
    totals, chances = np.array(finite or [(0, -1)]).T
    found = value(f"sup(value(P) for P in policies if ends(P) >= {level})")
    assert float(found) == near(best_mixture(totals, chances, level))
    if finite:
        found = value(f"sup(ends(P) for P in policies if value(P) >= -3*{level})")
        assert float(found) == near(best_mixture(chances, totals, -3 * level))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_discount_against_the_flow_polytope(seed):
    mdp, rng, gamma = drawn(seed, most=5), random.Random(seed), F(4, 5)
    size = len(mdp.moves)
    pairs = [(s, a) for s in range(size) for a in range(len(mdp.moves[s]))]
    flow = [[(s == t) - gamma * mdp.moves[s][a].get(t, 0) for s, a in pairs] for t in range(size)]
    costs = [[rng.randint(-1, 2) for _ in pairs] for _ in range(2)]
    levels = [F(rng.randint(0, 40), 7) for _ in costs]
    paid = [mdp.rewards[s][a] for s, a in pairs]
    tests = " and ".join(
        " + ".join(f"{c}*mu(P, s{s}, a{a})" for c, (s, a) in zip(row, pairs, strict=True))
        + f" <= {level}"
        for row, level in zip(costs, levels, strict=True)
    )
    value = at_point(mdp.data(gamma))
    found = linprog(-np.array(paid), costs, levels, np.array(flow, float), np.eye(size)[0])
    for kind in ("policies", "stationary"):
        own = value(f"sup(value(P) for P in {kind} if {tests})")
        assert float(own) == near(-found.fun if found.status == 0 else -np.inf)

    def allowed(policy):
        matrix, rewards = mdp.chain(policy)
        visits = np.linalg.inv(np.eye(size) - float(gamma) * matrix)[0]
        spent = np.array(costs) @ [visits[s] * (policy[s] == a) for s, a in pairs]
        return visits @ rewards if all(spent <= np.array(levels, float) + 1e-9) else np.nan

    own = value(f"sup(value(P) for P in deterministic if {tests})")
    assert float(own) == near(best(map(allowed, mdp.policies())))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_horizon_against_the_tree_of_histories(seed):
    mdp, gamma, horizon = drawn(seed, most=3), F(2 - seed % 2, 2), 1 + seed % 4

    def over_histories(score, past=(), state=0):
        if state == "end" or len(past) == horizon:
            return score(past, state)
        return max(
            sum(x * over_histories(score, (*past, (state, a)), t) for t, x in law.items())
            for a, law in enumerate(mdp.moves[state])
        )

    def earned(past, _):
        return sum(gamma**t * mdp.rewards[s][a] for t, (s, a) in enumerate(past))

    def mixed(past, last):
        return earned(past, last) + 3 * any(s == 1 for s, _ in past) - (last == "end")

    def utility(past, _):
        mass = sum(gamma**t for t in range(horizon))
        x, y = (sum(gamma**t for t, (s, _) in enumerate(past) if s == i) / mass for i in (0, 1))
        return x * y - abs(x - F(1, 2))

    data = mdp.data(gamma, horizon=horizon) | {"utilities": {"f": "d[s0]*d[s1] - abs(d[s0] - 1/2)"}}
    value = at_point(data)
    assert value("best_value()") == value("best_value(s0)") == over_histories(earned)
    assert value("sup(value(P) + 3*reach(P, s1) - ends(P) for P in policies)") == over_histories(
        mixed
    )
    assert value("sup(trials(f, P, 1) for P in policies)") == over_histories(utility)


def as_prism(mdp):
    size = len(mdp.moves)
    lines, rewards = [f"[] s={size} -> true;"], []
    for s, row in enumerate(mdp.moves):
        for a, law in enumerate(row):
            moves = (f"{x} : (s'={size if t == 'end' else t})" for t, x in law.items())
            lines.append(f"[a{a}] s={s} -> {' + '.join(moves)};")
            rewards.append(f"[a{a}] s={s} : {mdp.rewards[s][a]};")
    module = ["mdp", "module m", f"s : [0..{size}] init 0;", *lines, "endmodule"]
    return "\n".join([*module, "rewards", *rewards, "endrewards"])


@pytest.mark.parametrize("seed", SEEDS)
def test_against_storm(seed, tmp_path):
    stormpy = pytest.importorskip("stormpy")
    mdp = drawn(seed, rewards=(0, 1, 3), most=12)
    (path := tmp_path / "model.prism").write_text(as_prism(mdp))
    program, value, end = stormpy.parse_prism_program(path), at_point(mdp.data()), len(mdp.moves)
    for formula, term in {
        f"Pmax=? [F s={end}]": "sup(ends(P) for P in policies)",
        f"Pmin=? [F s={end}]": "inf(ends(P) for P in policies)",
        "Pmax=? [F s=1]": "sup(reach(P, s1) for P in policies)",
        f"Rmin=? [F s={end}]": "inf(value(P) for P in policies if ends(P) == 1)",
    }.items():
        goal = stormpy.parse_property(formula, program)
        model = stormpy.build_model[stormpy.Rational](program, [goal])
        found = str(stormpy.model_checking(model, goal).get_value(model.initial_states[0]))
        assert value(term) == (np.inf if found == "inf" else F(found))
