"""Generate claims, and compare each verdict with `pointwise`, at special and at random points.

    python tests/differential.py --claims 100000 --seed 1
    python tests/differential.py --families limits optima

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

from generators import FAMILIES, GRID, distinct
from pebble import ProcessPool
from pointwise import Unsure, outcome, written

from occproof import limits
from occproof.claims.checker import ClaimChecker
from occproof.errors import InputError
from occproof.formats.case import build
from occproof.model.problem import Claim
from occproof.search.deciding import decide
from occproof.syntax.parser import parse

BATCH = 25
RANDOM_POINTS = 12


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
    for point in distinct(points, [statement, *assumptions]) if wrong else ():
        if (found := truth_at(assumptions, statement, point)) in wrong:
            return {name: point[name] for name in GRID}, found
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


def points_for(random):
    """Return the grid, and some points off it."""
    grid = [dict(zip(GRID, x, strict=True)) for x in itertools.product(*GRID.values())]

    def anywhere(name):
        low, high = min(GRID[name]), max(GRID[name])
        x = low + (high - low) * Fraction(random.randrange(1, 29), 29)
        return Fraction(round(x)) if name == "n" else x

    return grid + [{name: anywhere(name) for name in GRID} for _ in range(RANDOM_POINTS)]


def batch(family, seed, seconds=None, size=BATCH):
    """Decide some claims on one case. Return the count of each verdict, and the faults."""
    # An import that is cut short by the time limit leaves a broken module.
    for module in ("z3", "scipy.sparse.csgraph", "scipy.sparse.linalg"):
        importlib.import_module(module)
    random = Random(seed)
    generator = FAMILIES[family](random)
    problem, complete = build(generator.case()), generator.complete
    points = [*map(complete, points_for(random))]
    tally, faults = Counter(), []
    while tally.total() < size:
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
        except Exception as error:
            error.add_note(f"{written(statement)}, assuming {[*map(written, assumptions)]}")
            raise
        word = "empty" if decision is None else decision.word
        tally[word] += 1
        if found := disagreement(decision, assumptions, statement, points, complete):
            faults.append(
                f"{family} {seed}: {word}: {written(statement)}, assuming "
                f"{[*map(written, assumptions)]}, is {found[1]} at {found[0]}. {generator.setting}"
            )
    return tally, faults


def impatient():
    limits.SOLVER_SECONDS = 0.2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--claims", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=[*FAMILIES])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seconds", type=float, default=0.5, help="of CPU time for each claim")
    options = parser.parse_args()
    seeds = ((x, f"{options.seed}.{i}") for i in itertools.count() for x in options.families)
    total, tallies = Counter(), {family: Counter() for family in options.families}
    patience = 20 + BATCH * options.seconds  # A call into FLINT or z3 cannot be interrupted.
    with ProcessPool(options.jobs, max_tasks=40, initializer=impatient) as pool:
        while (left := options.claims - total.total() + total["too slow"]) > 0:
            own = itertools.islice(seeds, min(-(-left // BATCH), 200))
            jobs = {pool.schedule(batch, [*x, options.seconds], timeout=patience): x for x in own}
            for job in as_completed(jobs):
                if (error := job.exception()) is not None:
                    kind = "too slow" if isinstance(error, TimeoutError) else "FAULT"
                    words = getattr(error, "traceback", repr(error))[-3000:]
                    print(f"{kind}: batch {jobs[job]}: {words}", flush=True)  # noqa: T201
                    continue
                tally, faults = job.result()
                total += tally
                tallies[jobs[job][0]] += tally
                for fault in faults:
                    print(f"FAULT: {fault}", flush=True)  # noqa: T201
            for family, tally in tallies.items():
                print(family, tally.total(), dict(tally), flush=True)  # noqa: T201


if __name__ == "__main__":
    main()
