"""Take one measurement in a process of its own, and print it as JSON on the last line.

measure.py ours CASE EXPR
measure.py storm SETTING PRISM CONSTANTS

Imports are warmed on a small model first. Nothing about the measured one is cached.
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from workloads import write

SETTINGS = ("EIGEN", "TOPOLOGICAL", "ELIMINATION", "RATIONAL_SEARCH")
_REPEATED_FOR = 1.0


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def best_of(prepare, run):
    """Return the least times of each step over up to five runs, and the last results."""
    preparing, running = [], []
    while len(running) < 5 and sum(running) < _REPEATED_FOR:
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
        for name in ("grid-8", "gamma-4"):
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


def storm(setting, path, constants):
    import stormpy
    from flint import fmpq

    environment = stormpy.environments.exact()
    kinds = stormpy.environments.EquationSolverType
    environment.solver().set_linear_equation_solver_type(getattr(kinds, setting, kinds.NATIVE))
    if setting == "RATIONAL_SEARCH":
        methods = stormpy.environments.NativeLinearEquationSolverMethod
        environment.solver().native().method = methods.RATIONAL_SEARCH
    program = stormpy.parse_prism_program(path, prism_compatibility=True)
    program = stormpy.instantiate_constants(program, constants)[0]
    numbers = stormpy.RationalFunction if program.has_undefined_constants else stormpy.Rational

    def build():
        return stormpy.build_model[numbers](program)

    if constants:
        visits = stormpy.analysis.compute_expected_number_of_visits
        times, model, result = best_of(build, lambda m: visits(m, environment=environment))
        values = (str(result.get_value(state)) for state in range(model.nr_states))
        return {**times, "answer": str(sum(fmpq(x) for x in values if x[0].isdigit()))}
    goal = stormpy.parse_property('R=? [F "end"]', program)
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
