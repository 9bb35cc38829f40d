"""Generate claims, and compare each verdict with `pointwise.py` on a grid of special points.

    python tests/differential.py --claims 100000 --seed 1

Many claims are made to be false at one point only, under an assumption that is true there, so an
engine that drops or misreads that point proves them.
"""

import argparse
import importlib
import itertools
import os
import signal
from collections import Counter
from concurrent.futures import as_completed
from contextlib import contextmanager
from fractions import Fraction
from random import Random

import pointwise
from pebble import ProcessPool
from pointwise import Unsure, names_in, outcome, written

from occproof import limits
from occproof.claims.checker import ClaimChecker
from occproof.errors import InputError
from occproof.formats.case import build
from occproof.model.problem import Claim
from occproof.search.deciding import decide
from occproof.syntax.parser import parse

HALF, ONE, TWO = Fraction(1, 2), Fraction(1), Fraction(2)
CONSTANTS = [*map(Fraction, [0, 1, 1, 2, 3, -1, -2]), HALF, -HALF, Fraction(1, 3)]
RANGES = {"x": "[-2, 2]", "p": "[0, 1]", "g": "[0, 1]", "n": "integer >= 0"}
GRID = {
    "x": [*map(Fraction, [-2, -1, 0, 1, 2]), HALF, -HALF],
    "p": [Fraction(0), HALF, ONE],
    "g": [Fraction(0), HALF, ONE],
    "n": [*map(Fraction, [0, 1, 2, 3, 6])],
}
RULES = [
    "p",
    ("^", "p", "t"),
    ("exp", ("*", ("*", -ONE, "p"), "t")),
    ("/", "p", ("^", TWO, "t")),
    ("/", ONE, ("+", "t", ONE)),
]
TERMS = ["mu(pi, s, on)", "mu(pi, s, stop)", "value(pi)", "V(pi, s)"]
BATCH = 25


def case_with(rule):
    """Return a case in which `pi` plays a rule for n steps, and then stops."""
    play = {"s": {"on": written(rule), "off": f"1 - {written(rule)}"}}
    return {
        "parameters": RANGES,
        "mdp": {
            "discount": "g",
            "start": "s",
            "transitions": {"s": {"on": "s", "off": {"s": "1/2", "end": "1/2"}, "stop": "end"}},
            "rewards": {"s": {"on": 1, "off": -2}},
        },
        "policies": {
            "pi": {"clock": "t", "phases": [{"steps": "n", "play": play}, {"play": "stop"}]}
        },
    }


class Generator:
    def __init__(self, random):
        self.pick, self.chance = random.choice, random.random

    def line(self, name):
        """Return a simple formula that has a zero, or passes 1, at a point of the grid."""
        c = self.pick(CONSTANTS)
        return self.pick([name, name, ("+", name, c), ("*", c, name), ("-", ONE, name)])

    def ratio(self, name, index):
        """Return the t-th power of something, in one of the ways to write that."""
        base = self.line(name)
        return self.pick(
            [
                ("^", base, index),
                ("^", base, ("+", index, self.pick([ONE, -ONE]))),
                ("^", self.pick([-ONE, HALF, TWO, -HALF, -TWO]), index),
                ("exp", ("*", base, index)),
                ("exp", ("*", base, ("/", index, TWO))),
                ("^", self.pick([TWO, HALF]), ("*", base, index)),
                ("/", ("^", base, index), ("^", TWO, index)),
            ]
        )

    def summand(self, name, index):
        shifted = ("+", index, self.pick([ONE, TWO, Fraction(0), name]))
        weight = self.pick(
            [
                ONE,
                ONE,
                index,
                shifted,
                self.line(name),
                ("/", ONE, ("*", shifted, ("+", shifted, ONE))),
                ("abs", ("-", index, TWO)),
            ]
        )
        term = ("*", weight, self.ratio(name, index)) if self.chance() < 0.8 else weight
        if self.chance() < 0.25:
            return self.pick("+-"), term, self.pick([ONE, index, self.ratio(name, index)])
        return term

    def sum(self, name):
        first = self.pick([Fraction(0), Fraction(0), ONE])
        last = self.pick(["n", "n", "n", ("-", "n", ONE), Fraction(4), Fraction(45), "oo"])
        return "sum", self.summand(name, "t"), "t", first, last

    def simple(self, name, depth=2):
        if not depth:
            return self.pick([self.line(name), self.line(name), "n", self.pick(CONSTANTS)])
        first, second = (self.simple(name, self.pick(range(depth))) for _ in range(2))
        exponent = self.pick([TWO, -ONE, HALF, "n", ("-", "n", ONE), ("/", "n", TWO), name])
        return self.pick(
            [
                (self.pick(["+", "-", "*", "/", "/", "min", "max"]), first, second),
                (self.pick(["log", "exp", "sqrt", "abs"]), first),
                ("^", self.line(name), exponent),
                ("floor", ("/", "n", self.pick([TWO, Fraction(3)]))),
                ("if", first, ("<", name, self.pick(CONSTANTS)), second),
            ]
        )

    def quantity(self, name):
        kind = self.chance()
        if kind < 0.05:
            return "term", self.pick(TERMS)
        if kind < 0.33:
            return self.sum(name)
        if kind < 0.37:
            return self.pick(["*", "/", "-"]), self.simple(name, 1), self.sum(name)
        return self.simple(name)

    def true_at(self, quantity, point):
        """Return a statement about a quantity that is true at a point."""
        x = outcome(quantity, point)
        if x is None:
            return "not", ("defined", quantity)
        if pointwise.is_infinite(x):
            return ("==", quantity, "oo") if x > 0 else ("<", quantity, Fraction(-9))
        below = pointwise.floor(pointwise.add(x, Fraction(-1, 7)))
        exact = [(self.pick(["==", "<=", ">="]), quantity, x)] if isinstance(x, Fraction) else []
        return self.pick([("defined", quantity), (">", quantity, below), *exact])

    def claim(self, points):
        """Return assumptions and a statement."""
        name, point = self.pick("xp"), self.pick(points)
        first, second = self.quantity(name), self.quantity(name)
        kind = self.chance()
        if kind < 0.4:
            elsewhere = ("or", ("!=", name, point[name]), ("!=", "n", point["n"]))
            return [self.true_at(first, point)], self.pick([elsewhere, elsewhere[1]])
        if kind < 0.55:
            return [self.true_at(first, point)], ("not", self.true_at(second, point))
        if kind < 0.8:
            fixed = [("==", own, point[own]) for own in (name, "n", "g") if self.chance() < 0.6]
            return fixed, self.true_at(first, point)
        if kind < 0.9:
            return [], self.true_at(first, point)
        relations = list(pointwise.RELATIONS)
        assumption = (self.pick(relations), first, self.pick(CONSTANTS))
        return [assumption], (self.pick(relations), second, self.pick([first, *CONSTANTS]))


def truth_at(assumptions, statement, point):
    """Return "true", "false", "undefined", "outside" or "unsure"."""
    try:
        if not all(outcome(assumption, point) for assumption in assumptions):
            return "outside"
        return {True: "true", False: "false", None: "undefined"}[outcome(statement, point)]
    except Unsure:
        return "unsure"


def verdict_of(problem, assumptions, statement):
    checker = ClaimChecker(problem)
    trees = [checker.statement(parse(written(tree))) for tree in [statement, *assumptions]]
    try:
        return decide(problem, Claim("", trees[0], tuple(trees[1:])))
    except InputError:  # No point meets the assumptions.
        return None


def disagreement(decision, assumptions, statement, points, complete):
    """Return a point that contradicts the decision, with what is the case there."""
    if decision is not None and decision.witness is not None:
        if not all(hasattr(x, "q") for x in decision.witness.values()):
            return None
        point = {name: Fraction(int(x.p), int(x.q)) for name, x in decision.witness.items()}
        if point["n"] > 200:
            return None
        found = truth_at(assumptions, statement, complete(point))
        if found not in (decision.cause, "unsure"):
            return point, found
        if decision.cause == "false" or "not known" in decision.reason:
            return None
    word = "empty" if decision is None else decision.word
    wrong = {
        "empty": {"true", "false", "undefined"},
        "proved": {"false", "undefined"},
        "undefined": {"false"},
    }.get(word, set())
    used = sorted(set().union(*map(names_in, [statement, *assumptions])) & GRID.keys())
    distinct = {tuple(point[name] for name in used): point for point in points}
    for point in distinct.values() if wrong else ():
        if (found := truth_at(assumptions, statement, point)) in wrong:
            return {name: point[name] for name in used}, found
    return None


class TooSlow(BaseException):
    pass


@contextmanager
def time_limit(seconds):
    def give_up(*_):
        raise TooSlow

    if seconds is None:
        yield
        return
    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.1)  # Again, since a finaliser may swallow it.
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def batch(seed, seconds=None):
    """Decide `BATCH` claims on one case. Return the count of each verdict, and the faults."""
    # An import that is cut short by the time limit leaves a broken module.
    for module in ("z3", "scipy.sparse.csgraph", "scipy.sparse.linalg"):
        importlib.import_module(module)
    random = Random(seed)
    rule, generator = random.choice(RULES), Generator(random)
    problem = build(case_with(rule))

    def complete(point):
        return {**point, **pointwise.explorer(rule, point)}

    others = [dict(zip("pgn", x, strict=True)) for x in itertools.product(*map(GRID.get, "pgn"))]
    points = [{**own, "x": x} for own in map(complete, others) for x in GRID["x"]]
    tally, faults = Counter(), []
    while tally.total() < BATCH:
        try:
            assumptions, statement = generator.claim(points)
        except Unsure:
            continue
        try:
            with time_limit(seconds):
                decision = verdict_of(problem, assumptions, statement)
        except TooSlow:
            tally["too slow"] += 1
            continue
        word = "empty" if decision is None else decision.word
        tally[word] += 1
        if found := disagreement(decision, assumptions, statement, points, complete):
            faults.append(
                f"batch {seed}, rule {written(rule)}: {word}: {written(statement)}, assuming "
                f"{[*map(written, assumptions)]}, is {found[1]} at {found[0]}"
            )
    return tally, faults


def impatient():
    limits.SOLVER_SECONDS = 0.2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--claims", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seconds", type=float, default=0.5, help="of CPU time for each claim")
    options = parser.parse_args()
    seeds, total = (f"{options.seed}.{i}" for i in itertools.count()), Counter()
    patience = 20 + BATCH * options.seconds  # A call into FLINT or z3 cannot be interrupted.
    with ProcessPool(options.jobs, max_tasks=40, initializer=impatient) as pool:
        while (left := options.claims - total.total() + total["too slow"]) > 0:
            own = itertools.islice(seeds, min(-(-left // BATCH), 200))
            jobs = {pool.schedule(batch, [x, options.seconds], timeout=patience): x for x in own}
            for job in as_completed(jobs):
                if (error := job.exception()) is not None:
                    kind = "too slow" if isinstance(error, TimeoutError) else "FAULT"
                    words = getattr(error, "traceback", repr(error))[-3000:]
                    print(f"{kind}: batch {jobs[job]}: {words}", flush=True)  # noqa: T201
                    continue
                tally, faults = job.result()
                total += tally
                for fault in faults:
                    print(f"FAULT: {fault}", flush=True)  # noqa: T201
            print(total.total(), dict(total), flush=True)  # noqa: T201


if __name__ == "__main__":
    main()
