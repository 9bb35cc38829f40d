"""Each rule's statement against numbers, by mpmath, NumPy, fractions or brute force.

To test a new rule `SOME_FACT`, write `test_some_fact`. Only the tests of outside deciders call the
package.
"""

import re
from collections import Counter
from fractions import Fraction as F
from itertools import accumulate, pairwise, product
from math import e, exp, fsum, log, prod

import mpmath
import numpy as np
import pytest
from flint import fmpq
from helpers import ROOT, at_point

import occproof as op
from occproof.algebra import atoms, enclosure
from occproof.decide.provers import point_at
from occproof.decide.rules import Rule
from occproof.decide.smtlib import Question
from occproof.linear.graph import components

approx = pytest.approx


@pytest.mark.parametrize("rule", Rule, ids=lambda rule: rule.label)
def test_each_rule_has_a_test(rule):
    assert f"test_{rule.name.lower()}" in globals()


def test_each_rule_is_cited_by_some_engine():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("occproof/**/*.py"))
    assert set(Rule.__members__) <= set(re.findall(r"\bRule\.([A-Z0-9_]+)", source))


def test_the_manual_lists_the_rules_word_for_word():
    page = (ROOT / "docs/verdicts.md").read_text("utf-8")
    rows = [f"| `{rule.label}` | {rule.statement} | {rule.reason} |" for rule in Rule]
    listed = [line for line in page.partition("## The rules")[2].splitlines() if line[:3] == "| `"]
    assert listed == rows, "The table should be:\n" + "\n".join(rows)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def laws(rng, *shape):
    """Return laws along the last axis, with many zeros."""
    weights = rng.integers(1, 4, shape) * (rng.random(shape) < 0.3)
    weights += np.eye(shape[-1], dtype=int)[rng.integers(shape[-1], size=shape[:-1])]
    return weights / weights.sum(-1, keepdims=True)


def random_mdps(rng, count=40):
    """Yield moves[s, a, t] on 3 states and 2 actions. What a row lacks is the chance of ending."""
    return (laws(rng, 3, 2, 4)[..., :3] for _ in range(count))


START = np.eye(3)[0]
DETERMINISTIC = [np.eye(2)[list(choice)] for choice in product(range(2), repeat=3)]


def chain(moves, rule):
    return np.einsum("sa,sat->st", rule, moves)


def paths(matrix):
    """Return whether t can be reached from s, in any number of steps from 0."""
    return np.linalg.matrix_power(np.eye(len(matrix)) + (matrix > 0), len(matrix)) > 0


def powers_added(matrix, doublings=14):
    """Return the sum of the first 2^doublings powers."""
    whole = np.eye(len(matrix))
    for _ in range(doublings):
        whole, matrix = whole + whole @ matrix, matrix @ matrix
    return whole


def occupancy(moves, rule, discount=1):
    """Return a stationary policy's occupancy. It is infinite where more steps still add to it."""
    early, late = (START @ powers_added(discount * chain(moves, rule), k) for k in (14, 15))
    return np.where((late - early)[:, None] * rule > 1e-6, np.inf, late[:, None] * rule)


def histories(moves, steps, start=START):
    """Yield the chance of each pair at each time, for a policy that recalls its whole history."""
    chances = {(s,): x for s, x in enumerate(start) if x}
    for _ in range(steps):
        now, later = np.zeros((3, 2)), {}
        for history, x in chances.items():
            a = sum(k * s for k, s in enumerate(history, 1)) % 2
            now[history[-1], a] += x
            later |= {(*history, t): x * y for t, y in enumerate(moves[history[-1], a]) if y}
        yield now
        chances = later


def stationary_law(matrix):
    values, vectors = np.linalg.eig(matrix.T)
    law = vectors[:, np.argmin(abs(values - 1))].real
    return law / law.sum()


def x_log_x(x):
    return x * np.log(np.where(x > 0, x, 1))


# Outside deciders


def test_z3(rng):
    answers = Counter()
    for _ in range(20):
        rows = rng.integers(-4, 5, (2, 4)).tolist()

        def sides(x, y):
            return [a * x * x + b * x * y + c * y + d for a, b, c, d in rows]  # noqa: B023

        question = Question()
        x, y = question.declare("Int"), question.declare("Int")
        first, second = sides(x, y)
        question.add([x >= -3, x <= 3, y >= -3, y <= 3, first == 0, second > 0])
        values = (sides(*point) for point in product(range(-3, 4), repeat=2))
        expected = any(first == 0 and second > 0 for first, second in values)
        assert question.solve(10) is expected
        answers[expected] += 1
    assert min(answers[True], answers[False]) >= 3


@pytest.mark.parametrize(("p", "q"), [(1, 1000), (2, 3), (7, 5), (1001, 1000), (40, 1)])
def test_arb(p, q):
    point, x = point_at(), fmpq(p, q)
    constant = atoms.log(point, x) / atoms.exp(point, x) + atoms.power(point, x, fmpq(2, 3))
    around = enclosure.bounds(constant, 128)
    with mpmath.workdps(100):
        y = mpmath.mpf(p) / q
        low, high = (mpmath.mpf(int(end.p)) / int(end.q) for end in (around.low, around.high))
        assert low <= mpmath.log(y) / mpmath.exp(y) + mpmath.cbrt(y * y) <= high < low + 1e-30


@pytest.mark.parametrize("size", [8, 50, 51])
def test_scipy(rng, size):
    for _ in range(20):
        edges = rng.random((size, size)) < 1.5 / size
        mutual = paths(edges) & paths(edges).T
        found = components([np.flatnonzero(row).tolist() for row in edges])
        assert sorted(map(tuple, found)) == sorted({tuple(np.flatnonzero(row)) for row in mutual})
        places = {node: i for i, block in enumerate(found) for node in block}
        assert all(places[i] <= places[j] for i, j in np.argwhere(edges))


def test_storm(saved):
    pytest.importorskip("stormpy")
    saved(
        """dtmc
        module m
          x : [0..2] init 0;
          [] x < 2 -> 1/3 : (x' = x + 1) + 2/3 : (x' = 0);
        endmodule
        rewards "steps" x < 2 : 1; endrewards""",
        "run.prism",
    )
    # Two successes in a row take 1/p + 1/p² tries.
    text = """mdp = { discount = 1, prism = "run.prism", reward = "steps" }
    claims = [{ that = "value(uniform) == 12" }]"""
    [result] = op.load(saved(text)).check()
    assert result.verdict is op.Verdict.PROVED
    assert "storm" in result.relies_on


def test_gymnasium():
    gymnasium = pytest.importorskip("gymnasium")
    options = {"map_name": "4x4", "is_slippery": False}
    ask = at_point({"mdp": {"discount": 1, "gymnasium": "FrozenLake-v1", "options": options}})
    lake = gymnasium.make("FrozenLake-v1", **options)
    for actions in product(range(4), repeat=2):
        steps = [lake.reset(seed=0)[0]]
        for action in actions:
            state, _, ended, _, _ = lake.step(action)
            steps += [action, "end" if ended else state]
        assert ask(f"path(uniform, {', '.join(map(str, steps))})") == F(1, 16)


# Functions and series


def test_elementary_bounds():
    xs = [k / 7 for k in range(-40, 41)]
    assert all(exp(x) < exp(y) for x, y in pairwise(xs))
    assert all(1 + x < exp(x) and (1 - x) * exp(x) < 1 for x in xs if x)
    assert all(log(x) < log(y) for x, y in pairwise(xs) if x > 0)
    assert all(1 - 1 / x < log(x) < x - 1 for x in xs if 0 < x != 1)
    for (a, b), n in product(pairwise(F(k, 3) for k in range(1, 9)), range(-4, 5)):
        assert a**n > 0
        assert a**n <= b**n if n >= 0 else a**n >= b**n
        assert a**n <= a ** (n + 1) if a >= 1 else a**n >= a ** (n + 1)


def test_expansions():
    with mpmath.workdps(120):
        w = mpmath.mpf(10) ** 10**4
        assert mpmath.log(w) ** 20 < w**0.01
        assert mpmath.log(mpmath.log(w)) ** 2 < mpmath.log(w) ** 0.5
        functions = mpmath.exp, mpmath.log1p, lambda u: (1 + u) ** mpmath.mpf(-1.5)
        for f, n, k in product(functions, range(1, 6), (3, 9)):
            u = mpmath.mpf(10) ** -k
            polynomial = sum(c * u**i for i, c in enumerate(mpmath.taylor(f, 0, n - 1)))
            assert abs(f(u) - polynomial) < 3 * u**n


def test_critical_points(rng):
    for _ in range(40):
        f = np.polynomial.Polynomial(rng.integers(-3, 4, 5))
        cuts = sorted({-2, 2, *(x.real for x in f.deriv().roots() if abs(x) < 2)})
        for low, high in pairwise(cuts):
            assert f(np.linspace(low, high, 200)).max() <= max(f(low), f(high)) + 1e-9


@pytest.mark.parametrize("alpha", [-2, -1.25, -1, -0.5, 0, 3])
def test_gauss_test(alpha):
    n = np.arange(4.0, 2**17 + 4)

    def scaled_terms(r):
        """Return a(n)/(λⁿnᵅ), from which λ cancels."""
        return np.cumprod(1 + alpha / n + r) / n**alpha

    scaled = scaled_terms(1 / n**2)
    assert scaled[-1] / scaled[2**16 - 1] == approx(1, abs=1e-3)
    # By condensation, a series converges just if its sums over doubling blocks shrink.
    for base in (0.999, 1, 1.001):
        terms = scaled * n**alpha * base**n
        shrinks = terms[2**16 :].sum() < 0.99 * terms[2**15 : 2**16].sum()
        assert shrinks == (base < 1 or (base == 1 and alpha < -1))
    assert fsum((-1.0) ** k / k for k in range(1, 10**4)) == approx(-log(2), abs=1e-4)
    # It is not enough that Σ r converges.
    drifting = scaled_terms((-1.0) ** n / np.sqrt(n))
    assert drifting[-1] / drifting[2**16 - 1] == approx(0.5**0.5, abs=1e-2)


@pytest.mark.parametrize("z", [-1, -0.5, 0.25, 0.9])
def test_logarithmic_series(z):
    def series(term):
        return float(mpmath.nsum(term, [0, mpmath.inf]))

    assert series(lambda n: z**n / (n + 1)) == approx(-log(1 - z) / z)
    if z != -1:
        assert series(lambda n: z ** (2 * n) / (n + 0.5)) == approx(log((1 + z) / (1 - z)) / z)
    assert series(lambda n: 1 / (n + 0.5) - 1 / (n + 1)) == approx(2 * log(2))


@pytest.mark.parametrize(("s", "first"), [*product([1.5, 2, 5], [3, 50])])
def test_series_tail(s, first):
    def a(n):
        return (n + 1.0) ** -s

    alternating = (mpmath.zeta(s, (first + 1) / 2) - mpmath.zeta(s, (first + 2) / 2)) / 2**s
    assert 0 < alternating < a(first)
    n = np.arange(first, 10**4)
    slack = [*(((n + 1) * a(n) - (n + 2) * a(n + 1)) / a(n)), s - 1]  # The last is their limit.
    size = (first + 1) * a(first)
    assert size / max(slack) <= mpmath.zeta(s, first + 1) <= size / min(slack)


def test_spectral_radius(rng):
    for _ in range(40):
        first, second = laws(rng, 3, 3), laws(rng, 3, 4)[:, :3]
        matrix = np.block([[first, 9 * rng.random((3, 3))], [np.zeros((3, 3)), second]])
        assert max(abs(np.linalg.eigvals(matrix))) == approx(1, abs=1e-4)


def test_dominant_root(rng):
    for _ in range(40):
        values = np.linalg.eigvals(rng.normal(size=(4, 4)))
        means, products = (values[:, None] + values) / 2, values[:, None] * values
        for pairs, expected in (means, values.real.max()), (products, abs(values).max() ** 2):
            assert pairs.real[abs(pairs.imag) < 1e-9].max() == approx(expected)
        top = values.real.max()
        for x in top + rng.normal(size=5):
            assert (np.poly([top - x, *(values - x)]).real > 0).all() == (top < x)


def test_positive_pivots(rng):
    seen = Counter()
    for _ in range(100):
        matrix = 1.3 * rng.random((3, 3)) * (rng.random((3, 3)) < 0.6)
        minors = [np.linalg.det((np.eye(3) - matrix)[:k, :k]) for k in (1, 2, 3)]
        is_small = bool(abs(np.linalg.eigvals(matrix)).max() < 1)
        assert is_small == (min(minors) > 0)
        seen[is_small] += 1
    assert min(seen[True], seen[False]) >= 10


# Occupancies of finite MDPs


@pytest.mark.parametrize("discount", [0.9, 1])
def test_unique_flow(rng, discount):
    for moves in random_mdps(rng):
        matrix = discount * chain(moves, laws(rng, 3, 2))
        reach, leaks = paths(matrix), matrix.sum(1) < 1 - 1e-9
        closed = np.array([all(reach[reach[s], s]) and not any(leaks[reach[s]]) for s in range(3)])
        matrix[closed] = 0
        inverse = np.linalg.inv(np.eye(3) - matrix)  # Its rows are visits, and its columns values.
        assert inverse == approx(powers_added(matrix))


def test_bias(rng):
    for moves in random_mdps(rng, 15):
        matrix, rewards = chain(moves, laws(rng, 3, 2)), rng.integers(-2, 3, 3)
        limit = np.linalg.matrix_power((np.eye(3) + matrix) / 2, 2**16)
        paid = np.array([*accumulate([matrix] * 1199, lambda r, m: m @ r, initial=rewards)])
        gain = paid[600:].mean(0)
        bias = (paid - gain).cumsum(0)[600:].mean(0)
        assert gain == approx(limit @ rewards, abs=1e-6)
        system = np.vstack([np.eye(3) - matrix, limit])
        assert np.linalg.matrix_rank(system) == 3
        assert system @ bias == approx([*(rewards - gain), 0, 0, 0], abs=1e-4)


def test_recurrence(rng):
    for matrix in ([[0, 1, 0], [0, 0, 1], [1, 0, 0]], [[0.5, 0.5, 0], [0, 0, 1], [0.2, 0.8, 0]]):
        state, visits, thresholds = 0, np.zeros(3), np.cumsum(matrix, 1)
        for u in rng.random(20_000):
            visits[state] += 1
            state = thresholds[state].searchsorted(u)
        assert visits / 20_000 == approx(stationary_law(np.array(matrix)), abs=0.02)


def test_occupancy_sign(rng):
    for moves in random_mdps(rng):
        rule = laws(rng, 3, 2)
        for discount, states in [(0, START > 0), *product([0.5, 1], paths(chain(moves, rule))[:1])]:
            assert (np.sign(occupancy(moves, rule, discount)) == states[:, None] & (rule > 0)).all()


def test_chance(rng):
    for moves in random_mdps(rng, 8):
        ended = np.cumsum([(now * (1 - moves.sum(2))).sum() for now in histories(moves, 8)])
        assert (np.diff([0, *ended, 1]) >= -1e-12).all()
        stopped = moves * (np.arange(3) != 2)[:, None, None]
        assert 0 <= sum(now[2].sum() for now in histories(stopped, 8)) <= 1 + 1e-12


def test_flow_equation(rng):
    for moves in random_mdps(rng, 8):
        mu = sum(0.25**t * now for t, now in enumerate(histories(moves, 8)))
        assert mu.sum(1) == approx(START + 0.25 * np.einsum("sa,sat->t", mu, moves), abs=0.25**7)


def test_occupancy_tail(rng):
    for moves in random_mdps(rng):
        assert occupancy(moves, laws(rng, 3, 2), 0.9).sum() <= 1 / (1 - 0.9) + 1e-9
    # At worst, each round grows B-fold, and nothing ends until its last step.
    for growth, length, mass in product([1, 2, 8], [1, 5], [F(1, 3), F(1)]):
        worst = sum(mass * F(1, 2 * growth) ** k * length * growth**k for k in range(40))
        assert 2 * mass * length - F(1, 10**9) < worst <= 2 * mass * length


def test_missing_rows(rng):
    def terms(moves, rewards, rule):
        mu, matrix = occupancy(moves, rule, 0.5), chain(moves, rule)
        ending = START @ powers_added(matrix) @ (1 - matrix.sum(1))
        path = rule[0, 0] * moves[0, 0, 1] * rule[1, 0] * moves[1, 0, 1] * rule[1, 1]
        covered = not paths(matrix)[0, 2] or rule[2, 1] == 0  # By one that avoids that pair.
        return [*mu.flat, (mu * rewards).sum(), ending, path, covered]

    seen = Counter()
    for moves in random_mdps(rng):
        rewards, row = rng.integers(0, 2, (3, 2)), laws(rng, 2)
        rules = [np.array([row, *rest]) for rest in product([[1, 0], [0, 1], [0.5, 0.5]], repeat=2)]
        tried = np.array([terms(moves, rewards, rule) for rule in rules])
        same = np.ptp(tried, axis=0) < 1e-9
        other = terms(moves, rewards, np.array([row, *rng.dirichlet([1, 1], 2)]))
        assert np.array(other)[same] == approx(tried[0, same], abs=1e-8)
        seen.update(same.tolist())
    assert min(seen[True], seen[False]) > 50


def test_realizing_policy(rng):
    infinite = 0
    for moves in random_mdps(rng, 80):
        mu = occupancy(moves, laws(rng, 3, 2))
        weights = np.array([np.isinf(row) if np.isinf(row).any() else row for row in mu], float)
        weights[weights.sum(1) == 0] = 1
        assert occupancy(moves, weights / weights.sum(1, keepdims=True)) == approx(mu)
        infinite += np.isinf(mu).any()
    assert infinite >= 5


def test_end_components(rng):
    seen = Counter()
    for moves in random_mdps(rng, 60):
        # The best chance of lasting, over all policies, by dynamic programming.
        lasting = np.ones(3)
        for _ in range(1000):
            lasting = (moves @ lasting).max(1)
        endless = (lasting > 1 - 1e-9) & paths(moves.sum(1))[0]
        finite = all(np.isfinite(occupancy(moves, rule)).all() for rule in DETERMINISTIC)
        assert finite == (not endless.any()) == (lasting[0] < 1e-3)
        seen[finite] += 1
    assert min(seen[True], seen[False]) >= 5


@pytest.mark.parametrize("discount", [0.5, 1])
def test_bellman_bound(rng, discount):
    def best(moves, rewards):
        """Return the most that any policy earns in 400 steps, from each state."""
        values = np.zeros(len(moves))
        for _ in range(400):
            values = (rewards + discount * moves @ values).max(1)
        return values

    for moves in random_mdps(rng, 20):
        v, slack = rng.integers(-3, 4, 3), rng.integers(0, 2, (3, 2))
        lasting = np.ones(3)
        for _ in range(400):
            lasting = np.where(slack == 0, moves @ lasting, 0).max(1)
        v = np.where((lasting > 1 - 1e-9) & (discount == 1), abs(v), v)
        rewards = v[:, None] - discount * moves @ v - slack
        for rule in [*DETERMINISTIC, laws(rng, 3, 2)]:
            own = powers_added(discount * chain(moves, rule)) @ (rule * rewards).sum(1)
            assert (own <= v + 1e-6).all()
        assert discount == 1 or (best(moves, rewards) <= v + 1e-9).all()
    # v = -1 meets the inequality on a loop with no reward, which is worth more.
    assert best(np.ones((1, 1, 1)), np.zeros((1, 1))) > -1


def test_gain_bound(rng):
    for _ in range(20):
        moves, h, slack = laws(rng, 3, 2, 3), rng.integers(-3, 4, 3), rng.integers(0, 2, (3, 2))
        rewards = 2 + h[:, None] - moves @ h - slack
        best = np.zeros(3)
        for _ in range(400):
            best = (rewards + moves @ best).max(1)
        assert (best <= 2 * 400 + 6 + 1e-9).all()


def test_weak_duality(rng):
    for _ in range(40):
        f, c, weights = rng.normal(size=5), rng.normal(size=5), rng.dirichlet(np.ones(5), 200)
        allowed = weights[weights @ c >= 0]
        assert (allowed @ f <= (f + rng.exponential() * c).max() + 1e-12).all()
    # One in ten comes to a cycle, and there goes round again with chance 70/71.
    assert 0.1 * sum((70 / 71) ** k for k in range(1, 5000)) == approx(7)


def test_sufficient_statistic(rng):
    for moves in (laws(rng, 3, 2, 3) for _ in range(5)):

        def best(past, key, known, moves=moves):
            if len(past) == 5:
                return past.count(1) ** 2 - 3 * (2 in past)
            if key(past) not in known:
                later = [best((*past, t), key, known) for t in range(3)]
                known[key(past)] = (moves[past[-1]] @ later).max()
            return known[key(past)]

        brief = best((0,), lambda past: (past[-1], len(past), past.count(1), 2 in past), {})
        assert brief == approx(best((0,), lambda past: past, {}))


def test_markov_suffices(rng):
    for moves in random_mdps(rng, 10):
        first, later = laws(rng, 3, 2), laws(rng, 3, 2)
        after = 0.9 * START @ chain(moves, first) @ powers_added(0.9 * chain(moves, later))
        mu = START[:, None] * first + after[:, None] * later
        rule = (mu + 1e-300) / (mu + 1e-300).sum(1, keepdims=True)
        assert (START @ powers_added(0.9 * chain(moves, rule)))[:, None] * rule == approx(
            mu, abs=1e-6
        )


def test_growing_phases():
    for inner in ([[0, 1], [1, 0]], [[0.9, 0.1], [0.3, 0.7]]):
        matrix = np.array([[0.5, 0.25, 0.25], [0, *inner[0]], [0, *inner[1]]])
        for k in range(1, 14):
            visits = START @ powers_added(matrix, k)
            assert visits == approx(2**k * stationary_law(matrix), abs=3)
            assert np.linalg.matrix_power(matrix, 2**k)[0, 0] <= 0.6 ** (2**k)
    ending = np.array([[0, 1], [0.5, 0.25]])
    assert all(np.linalg.matrix_power(ending, n).sum(1).max() <= 2 * 0.85**n for n in range(200))


def test_shares_at_phase_ends():
    # Two states, where the first has the actions a and b. Each phase plays b with its own chance.
    def shares(phases):
        here, played, visits, found = 1.0, 0, 0, []
        for length, b in phases:
            for step in range(length):
                played, visits = played + here * b, visits + here
                here = here * (1 - b) + (1 - here) / 2
                found.append((played / visits, step == length - 1))
        return found

    late = shares((2**k, [0.1, 0.8][k % 2]) for k in range(15))[2**12 :]
    everywhere, at_ends = [x for x, _ in late], [x for x, is_end in late if is_end]
    assert [min(everywhere), max(everywhere)] == approx([min(at_ends), max(at_ends)], abs=1e-3)
    assert max(at_ends) - min(at_ends) > 0.1
    # One state, and rounds of two steps whose own share tends to 1/4.
    played = list(accumulate(b for k in range(5000) for b in (0.5 + 1 / (k + 2) ** 2, 0)))
    assert [played[-2] / 9999, played[-1] / 10_000] == approx([0.25, 0.25], abs=1e-3)


# Walks and intervals


def walk(up, down, size):
    """Return the moves of a walk that is cut off. A step below 0 stays at 0."""
    matrix = np.zeros((size, size + 1))
    for n in range(size):
        matrix[n, n + 1], matrix[n, max(n - 1, 0)] = up(n), down(n)
    return matrix[:, :size]


def visits_along(matrix):
    return np.linalg.inv(np.eye(len(matrix)) - matrix)[0]


def test_least_solution():
    def up(n):
        return 0.6 + 0.2 / (n + 1)

    # The cut walks' visits rise to the occupancy. Far out, the walk comes back with chance 1 - 1/w.
    matrix = walk(up, lambda n: 1 - up(n), 150)
    visits = visits_along(matrix)
    w = sum(prod((1 - up(m)) / up(m) for m in range(3, n)) for n in range(3, 150))
    head = matrix[:3, :3].copy()
    head[2, 2] += up(2) * (1 - 1 / w)
    assert visits_along(head) == approx(visits[:3])
    # Adding a measure with no net flow gives another solution, which is larger.
    balanced = np.cumprod([1, *(up(n) / (1 - up(n + 1)) for n in range(149))])
    other = visits + balanced
    assert (other - other @ matrix)[:20] == approx(np.eye(20)[0], abs=1e-8)
    # With ending, that chance is the smaller root of h = down + up h².
    matrix = walk(lambda _: 0.5, lambda _: 0.4, 150)
    head = matrix[:3, :3].copy()
    head[2, 2] += 0.5 * min(np.roots([0.5, -1, 0.4]))
    assert visits_along(head) == approx(visits_along(matrix)[:3])


@pytest.mark.parametrize(("discount", "ending"), [(0.9, 0), (1, 0.1)])
def test_no_invariant_mass(discount, ending):
    def markov_visits(flows):
        """Solve afresh for the Markov policy, given each position's steps up and down."""
        scale = discount * (1 - ending) / np.maximum(flows.sum(1), 1e-300)
        moves = flows * scale[:, None]
        return visits_along(walk(lambda n: moves[n, 0], lambda n: moves[n, 1], len(flows)))

    flows, here = np.zeros((60, 2)), np.eye(60)[0]
    for t in range(200):
        up = 0.2 + 0.5 * (t % 3 == 0)
        flows += np.outer(here, [up, 1 - up])
        later = np.concatenate([[0], up * here[:-1]]) + np.append((1 - up) * here[1:], 0)
        later[0] += (1 - up) * here[0]
        here = discount * (1 - ending) * later
    assert markov_visits(flows) == approx(flows.sum(1), abs=1e-6)
    # A trajectory on an interval that never returns: its Markov policy repeats each step.
    states = list(accumulate((F(1, 2**t) for t in range(1, 30)), initial=F(0)))
    rule = {s: t - s for s, t in pairwise(states)}
    assert list(accumulate(range(29), lambda s, _: s + rule[s], initial=F(0))) == states
    # With neither, mass is lost. Bouncing (n + 2)² - 1 times before leaving n gives 4 visits to 0.
    ups = [(n + 2) ** 2 for n in range(400)]
    downs = [0, *(x - 1 for x in ups)]
    mass = [up + down for up, down in zip(ups, downs, strict=False)]
    matrix = walk(lambda n: ups[n] / mass[n], lambda n: downs[n] / mass[n], 400)
    assert visits_along(matrix)[0] == approx(mass[0] / 2, abs=0.01)


def test_own_markov_policy(rng):
    for moves in random_mdps(rng):
        rule, here, mu = laws(rng, 3, 2), START, np.zeros((3, 2))
        for _ in range(40):
            pairs = here[:, None] * rule
            mu, here = mu + pairs, 0.5 * np.einsum("sa,sat->t", pairs, moves)
        seen = mu.sum(1) > 0
        assert mu[seen] / mu[seen].sum(1, keepdims=True) == approx(rule[seen])


def test_total_mass(rng):
    for moves, discount in zip(random_mdps(rng, 9), [0, 0.1, 0.25] * 3, strict=True):
        mu = sum(discount**t * now for t, now in enumerate(histories(moves, 8)))
        ending = (mu * (1 - moves.sum(2))).sum()
        assert (1 - discount) * mu.sum() + discount * ending == approx(1, abs=0.25**7)
    for moves in random_mdps(rng):
        if np.isfinite(mu := occupancy(moves, laws(rng, 3, 2))).all():
            assert (mu * (1 - moves.sum(2))).sum() == approx(1)
        endless = laws(rng, 3, 2, 3)
        assert occupancy(endless, laws(rng, 3, 2), 0.9).sum() == approx(10)
        assert occupancy(endless, laws(rng, 3, 2)).sum() == np.inf


# Every MDP


def from_each_state(moves, steps=6):
    """Return the occupancy of `histories` at the discount 1/8, from each first state."""
    return np.array(
        [sum(now / 8**t for t, now in enumerate(histories(moves, steps, x))) for x in np.eye(3)]
    )


def earned(moves, rewards, rule, discount):
    """Return a stationary policy's values, as sums over time."""
    return powers_added(discount * chain(moves, rule), 10) @ (rule * rewards).sum(1)


def test_probabilities(rng):
    for rule in [*DETERMINISTIC, laws(rng, 3, 2), np.full((3, 2), 0.5)]:
        # The chances of all first steps, the end included, are a distribution.
        steps = np.einsum("s,sa,sat->sat", laws(rng, 3), rule, laws(rng, 3, 2, 4))
        assert steps.min() >= 0
        assert steps.sum() == approx(1)
        is_sure = np.isin(rule, [0, 1]).all()
        products = rule[:, :, None] * rule[:, None, :]
        assert np.allclose(products, np.eye(2) * rule[:, :, None]) == is_sure


@pytest.mark.parametrize("discount", [0, 0.5, 0.9])
def test_first_step(rng, discount):
    for moves in random_mdps(rng, 10):
        rule, rewards = laws(rng, 3, 2), rng.integers(-3, 4, (3, 2))
        g = powers_added(discount * chain(moves, rule))
        assert g == approx(np.eye(3) + discount * chain(moves, rule) @ g)
        # Q, as a sum over time on the chain of pairs.
        of_pairs = np.einsum("sat,tb->satb", moves, rule).reshape(6, 6)
        q = (powers_added(discount * of_pairs) @ rewards.ravel()).reshape(3, 2)
        v = earned(moves, rewards, rule, discount)
        assert v == approx((rule * q).sum(1))
        assert q == approx(rewards + discount * moves @ v)


def test_first_state(rng):
    for moves in random_mdps(rng, 8):
        start, rewards = laws(rng, 3), rng.integers(-3, 4, (3, 2))
        afresh = from_each_state(moves)
        mu = sum(now / 8**t for t, now in enumerate(histories(moves, 6, start)))
        assert mu == approx(np.einsum("s,sta->ta", start, afresh))
        returns = sum((now * rewards).sum() / 8**t for t, now in enumerate(histories(moves, 6)))
        assert returns == approx((afresh[0] * rewards).sum())


def trajectories(moves, steps, reward=lambda s, a: [(0, 1)]):
    """Return the chance of each list of (state, action, reward), if actions read past rewards."""
    going, done = {((), 0): 1.0}, Counter()
    for _ in range(steps):
        later = Counter()
        for (past, s), x in going.items():
            a = int(s + sum(k * (t + r) for k, (t, _, r) in enumerate(past, 1))) % 2
            for r, y in reward(s, a):
                longer = (*past, (s, a, r))
                done[longer] += x * y * (1 - moves[s, a].sum())
                later.update({(longer, t): x * y * z for t, z in enumerate(moves[s, a]) if z})
        going = later
    for (past, _), x in going.items():
        done[past] += x
    return done


def chances_at(n, paths):
    now = np.zeros((3, 2))
    for path, x in paths.items():
        if n < len(path):
            now[path[n][:2]] += x
    return now


def visits_of(path, discount):
    visits = np.zeros((3, 2))
    for n, (s, a, _) in enumerate(path):
        visits[s, a] += discount**n
    return visits


def test_sum_over_time(rng):
    for moves in random_mdps(rng, 5):
        paths, rule = trajectories(moves, 4), laws(rng, 3, 2)
        mu = sum(x * visits_of(path, 1 / 3) for path, x in paths.items())
        assert mu == approx(sum(chances_at(n, paths) / 3**n for n in range(4)))
        states = (START @ np.linalg.matrix_power(chain(moves, rule), n) / 3**n for n in range(30))
        assert occupancy(moves, rule, 1 / 3) == approx(sum(states)[:, None] * rule)


def test_mean_reward(rng):
    for moves in random_mdps(rng, 5):
        means = rng.integers(-3, 4, (3, 2))
        paths = trajectories(
            moves, 3, lambda s, a, r=means: [(r[s, a] - 1, 2 / 3), (r[s, a] + 2, 1 / 3)]
        )
        for n in range(3):
            earned = sum(x * path[n][2] for path, x in paths.items() if n < len(path))
            assert earned == approx((chances_at(n, paths) * means).sum())


def test_empirical_mean(rng):
    for moves in random_mdps(rng, 5):
        paths = trajectories(moves, 3)
        for discount in (1 / 3, 1):  # The second is a Cesàro sum, cut after three steps.
            two = product([(visits_of(path, discount), x) for path, x in paths.items()], repeat=2)
            mean = sum(x * y * (first + second) / 2 for (first, x), (second, y) in two)
            assert mean == approx(sum(discount**n * chances_at(n, paths) for n in range(3)))


def test_linear_expectation(rng):
    chances, points, weights = laws(rng, 9), rng.random((9, 4)), rng.normal(size=4)
    assert chances @ (3 + points @ weights) == approx(3 + (chances @ points) @ weights)


def test_mixture(rng):
    for moves in random_mdps(rng, 10):
        weight, first, second = rng.random(), laws(rng, 3, 2), laws(rng, 3, 2)
        # One chain, whose state also holds the part that was drawn.
        both = np.zeros((6, 6))
        both[:3, :3], both[3:, 3:] = chain(moves, first), chain(moves, second)
        visits = np.append(weight * START, (1 - weight) * START) @ powers_added(0.9 * both)
        mu = visits[:3, None] * first + visits[3:, None] * second
        parts = occupancy(moves, first, 0.9), occupancy(moves, second, 0.9)
        assert mu == approx(weight * parts[0] + (1 - weight) * parts[1])


def test_markov_policy(rng):
    missing = 0
    for moves in random_mdps(rng, 12):
        mu, rule = from_each_state(moves)[0], laws(rng, 3, 2)
        seen = mu.sum(1) > 0
        rule[seen] = mu[seen] / mu[seen].sum(1, keepdims=True)
        assert mu == approx(mu.sum(1, keepdims=True) * rule)
        missing += not seen.all()
    assert missing >= 2


def test_formula_policy(rng):
    for scores in rng.integers(0, 3, (30, 4)):
        best = np.flatnonzero(scores == scores.max())
        assert (scores[best].mean() >= scores).all()
        if scores.any():  # Draw one of as many tickets as each action has weight.
            tickets = np.repeat(np.arange(4), scores)
            chances = np.array([(tickets == action).mean() for action in range(4)])
            assert chances * scores.sum() == approx(scores)


@pytest.mark.parametrize("discount", [0, 0.5, 0.9])
def test_optimal_policy(rng, discount):
    for moves in random_mdps(rng, 10):
        rewards, best = rng.integers(-3, 4, (3, 2)), np.zeros(3)
        for _ in range(300):  # The most that any policy earns, by dynamic programming.
            best = (rewards + discount * moves @ best).max(1)
        v = max((earned(moves, rewards, rule, discount) for rule in DETERMINISTIC), key=sum)
        assert v == approx(best, abs=1e-9)
        assert (v[:, None] >= rewards + discount * moves @ v - 1e-9).all()


def test_differentiation(rng):
    for moves in random_mdps(rng, 10):
        first, second, rewards = laws(rng, 3, 2), laws(rng, 3, 2), rng.integers(-3, 4, (3, 2))

        def at(x, moves=moves, first=first, second=second, rewards=rewards):
            """Return γP, the mean rewards, μ and V, when both policy and discount move with x."""
            rule = x**2 * first + (1 - x**2) * second
            mu, v = occupancy(moves, rule, x).sum(1), earned(moves, rewards, rule, x)
            return x * chain(moves, rule), (rule * rewards).sum(1), mu, v

        matrix, _, mu, v = at(0.5)
        for step in (1e-7, -1e-7):
            slopes = [(y - x) / step for x, y in zip(at(0.5), at(0.5 + step), strict=True)]
            d_matrix, d_rewards, d_mu, d_v = slopes
            assert d_mu == approx(d_mu @ matrix + mu @ d_matrix, abs=1e-4)
            assert d_v == approx(d_rewards + d_matrix @ v + matrix @ d_v, abs=1e-4)


def test_padding(rng):
    for moves in random_mdps(rng, 10):
        rule, rewards = laws(rng, 3, 2), rng.integers(-3, 4, (3, 2))
        wider = np.arange(3)[:, None], np.array([[0, 1, k] for k in rng.integers(2, size=3)])
        unplayed = np.pad(rule, ((0, 0), (0, 1)))
        mu = occupancy(moves[wider], unplayed, 0.9)
        assert mu == approx(np.pad(occupancy(moves, rule, 0.9), ((0, 0), (0, 1))))
        v = earned(moves[wider], rewards[wider], unplayed, 0.9)
        assert v == approx(earned(moves, rewards, rule, 0.9))
        optima = [
            np.max([earned(*mdp, np.eye(n)[list(x)], 0.9) for x in product(range(n), repeat=3)], 0)
            for n, mdp in [(2, (moves, rewards)), (3, (moves[wider], rewards[wider]))]
        ]
        assert optima[0] == approx(optima[1])


# Returns and utilities


@pytest.mark.parametrize("growth", [0.5, 1, 1.2, 1.5])
def test_return_moments(growth):
    # One node pays 1 and goes on with chance 1/2, with γρ = growth. Go through each length.
    def moment(k, longest):
        returns = accumulate(growth**t for t in range(longest))
        return fsum(x**k / 2**n for n, x in enumerate(returns, 1))

    mean = 1 / (1 - growth / 2)
    assert moment(1, 400) == approx(mean)
    if (block := growth**2 / 2) >= 1:
        assert moment(2, 400) > 1e6 * moment(2, 200)
    else:
        assert moment(2, 400) == approx((1 + growth * mean) / (1 - block))
        assert moment(2, 400) - mean**2 == approx((growth * mean / 2) ** 2 / (1 - block))


@pytest.mark.parametrize("trials", [1, 2, 4])
def test_jensen(rng, trials):
    for _ in range(20):
        outcomes, chances = laws(rng, 3, 5)[:, :4], rng.dirichlet([1, 1, 1])
        expected = sum(
            prod(chances[list(draw)]) * x_log_x(outcomes[list(draw)].mean(0)).sum()
            for draw in product(range(3), repeat=trials)
        )
        mean = chances @ outcomes
        variance = (chances @ (outcomes - mean) ** 2).sum()
        assert x_log_x(mean).sum() + variance / (2 * trials) - 1e-12 <= expected <= 0


def test_chebyshev_series():
    nodes = np.pi * (np.arange(20_000) + 0.5) / 20_000
    values = x_log_x((1 + np.cos(nodes)) / 2)
    series = [values.mean(), *(2 * (values * np.cos(k * nodes)).mean() for k in range(1, 21))]
    assert series[2:] == approx([(-1) ** k / (k * (k * k - 1)) for k in range(2, 21)])
    x = np.linspace(0, 1, 1001)
    for m in (1, 2, 5, 20):
        error = abs(np.polynomial.chebyshev.chebval(2 * x - 1, series[: m + 1]) - x_log_x(x)).max()
        assert error == approx(1 / (2 * m * (m + 1)))
    for delta in (1e-4, 0.1, 1 / e):
        low = x * (1 - delta)
        assert abs(x_log_x(low + delta) - x_log_x(low)).max() <= -delta * log(delta) + 1e-12


def is_midpoint_convex(f, size, parts=12):
    """Compare f at the middle of each chord between points of a grid on the simplex."""
    counts = [c for c in product(range(parts + 1), repeat=size) if sum(c) == parts]
    points = np.array(counts) / parts
    return (f((points[:, None] + points) / 2) <= (f(points)[:, None] + f(points)) / 2 + 1e-12).all()


@pytest.mark.parametrize("c", [-1, 0, 0.1, 2, 2.1])
def test_entropy_convexity(c):
    def whole(d):
        return (x_log_x(d) - c / 2 * d**2).sum(-1)

    def with_two_added(d):
        return x_log_x(d[..., 0] + d[..., 1]) + x_log_x(d[..., 2]) - c / 2 * (d**2).sum(-1)

    assert is_midpoint_convex(whole, 2) == is_midpoint_convex(whole, 3) == (c <= 2)
    assert is_midpoint_convex(with_two_added, 3) == (c <= 0)


def test_hessian_test(rng):
    along, seen = np.array([[1, 0, -1], [0, 1, -1]]), Counter()
    for _ in range(40):
        square = rng.integers(-2, 3, (3, 3)) + np.eye(3)

        def f(d, square=square):
            return np.einsum("...i,ij,...j", d, square, d) + d[..., 0] ** 3

        # The Hessian is affine in d, so the corners decide.
        hessians = (square + square.T + np.diag([6 * d, 0, 0]) for d in (0, 1))
        least = min(np.linalg.eigvalsh(along @ h @ along.T).min() for h in hessians)
        if not -1 < least < -1e-9:  # A grid can miss a slight bend.
            assert is_midpoint_convex(f, 3) == (least > -1e-9)
            seen[bool(least > -1e-9)] += 1
    assert min(seen[True], seen[False]) >= 10
