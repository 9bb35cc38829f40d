"""Short ways to ask the package about the data of a case."""

import math
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import pytest

from occproof.claims.checker import ClaimChecker, is_statement
from occproof.claims.evaluator import ClaimEvaluator
from occproof.decide.piece import explore
from occproof.errors import Undefined
from occproof.formats.case import build
from occproof.formats.toml import parse_toml
from occproof.search.deciding import decide
from occproof.syntax.parser import parse

ROOT = Path(__file__).parent.parent

LOOP = """
[mdp]
discount = "1/2"
start = "s"

[mdp.transitions]
s.a1 = "s"
s.a2 = "end"
"""

UNDECIDED = "sum(1/2^(t^2), t, 0, oo) < 2"
"""A true claim on which every method gives up quickly."""


def as_data(case):
    return parse_toml(case) if isinstance(case, str) else case


def decision(case, that, *assume):
    problem = build({**as_data(case), "claims": [{"that": that, "assume": list(assume)}]})
    return decide(problem, problem.claims[0])


def outcome(case, that, *assume):
    """Return "proved", "false", "undefined" or "undecided"."""
    found = decision(case, that, *assume)
    return found.cause or found.verdict.value


def at_point(case, **point):
    """Return a function from expressions to their values, with the parameters made constants."""
    data = as_data(case)
    constants = {name: str(x) for name, x in point.items()}
    problem = build({**data, "parameters": {**data.get("parameters", {}), **constants}})
    [piece] = problem.region.pieces

    def value(words):
        tree, checker = parse(words), ClaimChecker(problem)
        if is_statement(checker.either(tree)):
            [(_, found)] = explore(
                piece, lambda p: ClaimEvaluator(p, problem).truth(checker.statement(tree))
            )
        else:
            [(_, found)] = explore(
                piece, lambda p: ClaimEvaluator(p, problem).number(checker.quantity(tree))
            )
        return as_python(found)

    return value


def as_python(found):
    if isinstance(found, Undefined):
        return None
    if isinstance(found, Exception):
        raise found
    if hasattr(found, "q"):
        return Fraction(int(found.p), int(found.q))
    return found if isinstance(found, bool) else found.value * math.inf


HAS_TEX = bool(shutil.which("pdflatex"))
needs_tex = pytest.mark.skipif(not HAS_TEX, reason="pdflatex is not installed")


def compiled(document, folder):
    """Return the log of pdflatex."""
    (folder / "proof.tex").write_text(document, "ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "proof.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    log = (folder / "proof.log").read_text("latin-1")
    assert done.returncode == 0, log[-2000:]
    return log
