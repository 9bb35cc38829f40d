"""Take one measurement in a process of its own, and print it as JSON on the last line.

measure.py ours CASE EXPR
measure.py storm SETTING PRISM CONSTANTS PROPERTY

Imports are warmed on a small model first. Nothing about the measured one is cached.
"""

import gc
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from workloads import write

SETTINGS = ("DEFAULT", "EIGEN", "TOPOLOGICAL", "ELIMINATION", "RATIONAL_SEARCH")
_RUNS = 2


def peak_megabytes():
    """Return the peak of this process, or of one that it ran if that was larger."""
    peak = max(
        resource.getrusage(x).ru_maxrss for x in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def best_of(prepare, run):
    """Return the least times of each step over some runs, and the last results."""
    preparing, running = [], []
    for _ in range(_RUNS):
        subject = result = None
        gc.collect()
        started = time.perf_counter()
        subject = prepare()
        between = time.perf_counter()
        result = run(subject)
        preparing.append(between - started)
        running.append(time.perf_counter() - between)
    times = {"load": min(preparing), "seconds": min(running), "megabytes": peak_megabytes()}
    return times, subject, result


def ours(path, expression):
    import occproof
    from occproof.algebra.scalar import atoms_within, factored

    with tempfile.TemporaryDirectory() as folder:
        for name in ("grid-8", "gamma-4", "best-8"):
            occproof.load(write(Path(folder), name)[0]).check()

    def fresh():
        factored.cache_clear()
        atoms_within.cache_clear()
        return occproof.load(path)

    times, case, results = best_of(fresh, lambda case: case.check())
    assert all(result.status == "ok" for result in results)
    point = {name: value for name, value in (("g", "2/3"), ("p", "1/7")) if name in case.parameters}
    answer = case.eval(expression).sympy()
    return {
        **times,
        "answer": str(answer.subs({x: _rational(point[x.name]) for x in answer.free_symbols})),
    }


def _rational(words):
    from sympy import Rational

    return Rational(words)


def storm(setting, path, constants, question):
    import stormpy

    environment = stormpy.environments.exact()
    solver, kinds = environment.solver(), stormpy.environments.EquationSolverType
    if setting != "DEFAULT":
        solver.set_linear_equation_solver_type(getattr(kinds, setting, kinds.NATIVE))
    if setting == "RATIONAL_SEARCH":
        solver.native().method = (
            stormpy.environments.NativeLinearEquationSolverMethod.RATIONAL_SEARCH
        )
        solver.min_max().method = stormpy.environments.MinMaxMethod.RATIONAL_SEARCH
    program = stormpy.parse_prism_program(path, prism_compatibility=True)
    goal = stormpy.parse_property(question, program)
    program, [goal] = stormpy.instantiate_constants(program, constants, [goal])
    numbers = stormpy.RationalFunction if program.has_undefined_constants else stormpy.Rational

    def build():
        return stormpy.build_model[numbers](program, [goal])

    times, model, result = best_of(
        build,
        lambda m: stormpy.model_checking(
            m, goal, only_initial_states=True, environment=environment
        ),
    )
    answer = result.get_value(model.initial_states[0])
    if numbers is stormpy.RationalFunction:
        answer = answer.get_finite_value() if hasattr(answer, "get_finite_value") else answer
        point = {"g": "2/3", "p": "1/7"}
        exact = stormpy.RationalFunctionCoefficient
        answer = answer.evaluate({x: exact(point[x.name]) for x in answer.gather_variables()})
    return {**times, "answer": str(answer)}


if __name__ == "__main__":
    sys.set_int_max_str_digits(0)
    print(json.dumps({"ours": ours, "storm": storm}[sys.argv[1]](*sys.argv[2:])))
