"""Walks with symbolic positions, against chains that NumPy solves for each size."""

import itertools

import numpy as np
import pytest
import sympy
import tomli_w
from helpers import outcome

import occproof
from occproof import InputError
from occproof.claims.checker import ClaimChecker
from occproof.claims.evaluator import ClaimEvaluator
from occproof.decide.piece import explore
from occproof.errors import Undecided
from occproof.formats.case import build
from occproof.syntax.parser import parse

SIZES = {"N": "integer >= 1", "k": "integer in [0, N]"}
MOVES = {"up": 1, "down": -1, "stay": 0, "quit": "end"}


def case(play, discount=1, rewards=None, start="k", **more):
    mdp = {"kind": "walk", "discount": discount, "start": start, "moves": MOVES}
    mdp["rewards"] = rewards or {"N": {"quit": 1}}
    return {"parameters": SIZES, "mdp": mdp, "policies": {"pi": {"play": play}}, **more}


def by_numpy(play, discount, rewards, N, k):
    """Return the value. Each table is read by its first key that matches."""

    def number(x, n):
        return float(sympy.sympify(str(x), {"N": N, "k": k, "n": n}))

    def matching(table, n):
        keys = [key for key in table if key != "*" and number(key, n) == n]
        return [table[key] for key in [*keys, "*"] if key in table]

    size = N + 3
    matrix, paid = np.eye(size), np.zeros(size)
    for n in range(N + 1):
        row = matching(play, n)[0]
        for action, x in ({row: 1} if isinstance(row, str) else row).items():
            earned = [own[action] for own in matching(rewards, n) if action in own]
            paid[n] += number(x, n) * number([*earned, 0][0], n)
            if action != "quit":
                matrix[n, max(n + MOVES[action], 0)] -= number(discount, n) * number(x, n)
    return np.linalg.solve(matrix, paid)[k]


FAIR, BIASED = {"up": "1/2", "down": "1/2"}, {"up": "1/2", "down": "1/4", "stay": "1/4"}
DRIFT = "max(n*(N - n), 0)/N^2"
MORAN = {"up": DRIFT, "down": DRIFT, "stay": f"1 - 2*{DRIFT}"}
WALKS = {
    "a double root": ({"0": "quit", "N": "quit", "*": FAIR}, 1, {"*": {"up": "n"}}),
    "reflected": ({"*": BIASED, "N": "quit"}, 1, {"*": {"down": -1, "stay": 3}}),
    "irrational roots": ({"N": "quit", "*": FAIR}, "1/2", {"N": {"quit": 1}}),
    "against a one-way stretch": (
        {"N": {"down": "1/2", "quit": "1/2"}, "*": {"up": "2/3", "quit": "1/3"}},
        1,
        {"N - 1": {"up": 5}, "*": {"up": 1}},
    ),
    "downwards": ({"0": {"up": "1/2", "quit": "1/2"}, "*": "down"}, "1/3", {"0": {"quit": 1}}),
    "chances that vary": ({"0": "quit", "N": "quit", "*": MORAN}, 1, {"N": {"quit": 1}}),
    "keys that coincide": (
        {"N": "quit", "1": "down", "N - 1": "up", "0": "quit", "*": BIASED},
        1,
        {"0": {"quit": 7}, "N": {"quit": 1}},
    ),
}


@pytest.mark.parametrize("name", WALKS)
def test_the_closed_form_has_the_value_of_each_size(name, tmp_path):
    (tmp_path / "walk.toml").write_text(tomli_w.dumps(case(*WALKS[name])))
    own = occproof.load(tmp_path / "walk.toml")
    formula, symbols = own.eval("value(pi)").sympy(), own.symbols
    for N, k in itertools.product(range(1, 8), range(8)):
        if k <= N:
            found = formula.subs({symbols["N"]: N, symbols["k"]: k})
            assert float(found) == pytest.approx(by_numpy(*WALKS[name], N, k)), (N, k)


RUIN = {"0": "quit", "N": "quit", "*": FAIR}
ROOTS = "((2 + sqrt(3))^k - (2 - sqrt(3))^k)/((2 + sqrt(3))^N - (2 - sqrt(3))^N)"
STOPS = {"*": {"up": "1 if n < N else 0", "quit": "0 if n < N else 1"}}
ALTERNATING = case("up", 1, {"*": {"up": "(-1)^n/(n + 1)"}}, 0) | {"parameters": {}}
VARIANTS = {
    "low": {"start": 0},
    "dear": {"rewards": {"*": {"up": -1}}},
    "slow": {"moves": {"up": {"1": "1/2", "0": "1/2"}}},
}


@pytest.mark.parametrize(
    ("data", "that", "expected"),
    [
        (case(RUIN), "reach(pi, N) == k/N", "proved"),
        (case(RUIN), "Q(pi, 0, up) == 1/N", "proved"),
        (case(RUIN, "1/2"), f"value(pi) == {ROOTS}", "proved"),
        (case(RUIN), "V(pi, k - 1) >= 0", "undefined"),
        (case(STOPS), "mu(pi) == N - k + 1 and conserves(pi)", "proved"),
        (case({"N": "down", "*": FAIR}), "not sigma_finite(pi)", "proved"),
        (case({"N/2": "quit", "*": "up"}, start=0), "ends(pi) == 1", "false"),
        (case({"k - 1": "quit", "*": "up"}, start=0), "ends(pi) == min(k, 1)", "proved"),
        (case("up", 1, {"*": {"up": "N - n"}}), "value(pi) == -oo", "proved"),
        (case({"*": FAIR}, 1, {"*": {"up": 1, "down": -1}}), "value(pi) == 0", "undefined"),
        (ALTERNATING, "value(pi) > 0", "undecided"),
        (case(STOPS, variants=VARIANTS), "value(pi @ dear) == 1 + k - N", "proved"),
        (case(STOPS, variants=VARIANTS), "mu(pi @ slow) == 2*(N - k) + 1", "proved"),
        (case(STOPS, start={"k": "1/2", "N": "1/2"}), "mu(pi) == 1 + (N - k)/2", "proved"),
    ],
)
def test_claims_by_hand(data, that, expected):
    assert outcome(data, that) == expected


def planned(*phases, start=0, **mdp):
    """Return a case in which pi plays some phases, and then quits."""
    data = case("up", start=start)
    data["mdp"] |= {"moves": {**MOVES, "slip": {"1": "1/2", "end": "1/2"}}, **mdp}
    data["parameters"] = {"N": "integer >= 1", "K": "integer >= 0", "p": "[0, 1]"}
    data["policies"] = {
        "pi": {"phases": [*({"steps": k, "play": x} for k, x in phases), {"play": "quit"}]},
        "lock": {"play": {"N": "quit", "*": {"up": "p", "quit": "1 - p"}}},
        "sure": {"play": "up"},
        "both": {"mix": {"lock": "1/3", "sure": "2/3"}},
        "half": {"play": {"*": {"up": "1 if 2*n < N else 0", "quit": "0 if 2*n < N else 1"}}},
    }
    return data


@pytest.mark.parametrize(
    ("data", "that"),
    [
        (planned(("K", "up")), "value(pi) == (1 if K == N else 0)"),
        (planned(("K", "up")), "reach(pi, N) == (1 if K >= N else 0)"),
        (planned(("K", "slip"), discount="1/3"), "mu(pi, K, quit) == 6^-K"),
        (planned(("K", "slip"), (2, "up"), start="N"), "mu(pi, N + K + 2, quit) == 2^-K"),
        (planned((1000, "up")), "mu(pi, 1000, quit) == 1 and mu(pi) == 1001"),
        (planned(horizon="K"), "mu(sure, N) == (1 if N < K else 0)"),
        (planned(), "reach(both, N) == (p^N + 2)/3"),
        (planned(), "mu(half) == ceil(N/2) + 1"),
        (planned(rewards={"*": {"up": "1 if 3*n <= N else 0"}}), "value(sure) == floor(N/3) + 1"),
        (planned(), "diff(value(lock), p) == N*p^(N - 1)"),
    ],
)
def test_phases_mixtures_and_slopes_by_hand(data, that):
    assert outcome(data, that) == "proved"


@pytest.mark.parametrize("rule", [FAIR, {"up": "1/2", "stay": "1/2"}])
def test_a_symbolic_phase_that_may_linger_is_undecided_in_one_piece(rule):
    problem = build(planned(("K", {"*": rule})))
    term = ClaimChecker(problem).quantity(parse("mu(pi)"))
    [piece] = problem.region.pieces
    found = [x for _, x in explore(piece, lambda p: ClaimEvaluator(p, problem).number(term))]
    reasons = [str(x) for x in found if isinstance(x, Undecided)]
    assert len(found) <= 4
    assert reasons
    assert all("always steps up or ends" in reason for reason in reasons)


def test_a_markov_policy_is_not_run_where_it_has_no_row():
    data = case(STOPS, variants=VARIANTS) | {"parameters": {"N": 3, "k": 1}}
    assert outcome(data, "mu(markov(pi) @ low) == N + 1") == "undecided"
    assert outcome(data, "value(markov(pi) @ dear) == -1") == "proved"


def test_a_mixture_has_a_markov_policy_for_every_size():
    data = case({"N": "quit", "*": "up"}, start=0)
    data["policies"]["lazy"] = {"play": {"N": "quit", "*": {"up": "1/2", "quit": "1/2"}}}
    data["policies"]["both"] = {"mix": {"pi": "1/2", "lazy": "1/2"}}
    assert outcome(data, "equivalent(both, markov(both))") == "proved"
    assert outcome(data, "value(markov(both)) == (1 + 2^-N)/2") == "proved"


def test_a_policy_with_modes_sees_the_rewards():
    data = case("up", rewards={"N": {"up": 1}}, start=0)
    data["parameters"] = {"N": "integer in [0, 2]"}
    modes = {"seek": "up", "done": "quit"}
    data["policies"]["pi"] = {
        "start": "seek",
        "modes": modes,
        "switch": [{"reward": 1, "to": "done"}],
    }
    assert outcome(data, "mu(pi) == N + 2") == "proved"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (case(RUIN, start="k - 1"), "mdp.start: it must be an integer, at least 0"),
        (case({"M": "quit", "*": "up"}), "unknown parameter 'M'"),
        (case(RUIN, rewards={"N": {"jump": 1}}), "unknown action 'jump'"),
        (case(RUIN, rewards={"*": {"up": "1/(n - N)"}}), "division by 0"),
        ({**case(RUIN), "parameters": {"N": "[1, 2]", "k": 0}}, "N is real"),
        (case(RUIN, variants={"v": {"transitions": {"0": {}}}}), "Write moves.ACTION"),
    ],
)
def test_bad_input(data, message):
    with pytest.raises(InputError, match=message):
        build(data)


def test_a_walk_of_any_size_in_python():
    size = occproof.integer("N", at_least=1)
    moves = {"on": 1, "stop": occproof.END}
    walk = occproof.MDP.walk(moves, start=0, discount="1/2", rewards={size - 1: {"on": 1}})
    policy = occproof.stationary({size: "stop", "*": "on"})
    assert occproof.Case(walk, {"pi": policy}).check("value(pi) == 2^(1 - N)").status == "ok"
