"""The floating-point terms agree with the exact engines, so the search looks in the right place."""

import numpy as np
import pytest
from helpers import as_data
from test_counterexamples import GENERAL, WRITTEN

from occproof.formats.case import build
from occproof.search.counterexamples import Search
from occproof.search.judges import Judge
from occproof.search.unknowns import drawn


@pytest.mark.parametrize(
    ("case", "that"),
    [
        (GENERAL, "value(pi @ twice) + ends(pi) <= value(both @ moved) + tv_mu(pi, b @ hat)"),
        (GENERAL, "all(Q(c @ paid, s, a) - V(pi, s) <= best_value(s)*k(s, a) for s, a in pairs)"),
        (GENERAL, "surrogate(c, b) > max(d(pi, s)*phi(s) for s in states if start(s) > 0)"),
        (GENERAL, "value(markov(pi) @ hat) < 1/3 or any(trans(s, a, end) > 0 for s, a in pairs)"),
        (WRITTEN, "value(pi) + mu(b, t) <= best_value()*bonus(s) + p/7"),
    ],
)
def test_scores_agree(case, that):
    problem = build({**as_data(case), "claims": [{"that": that}]})
    [piece] = problem.region.pieces
    judge = Judge(Search(problem, problem.claims[0]).instances(piece, (2, 2)))
    assert judge.is_quick
    points = drawn(np.random.default_rng(1), judge.instances.unknowns, 25)
    rounded = judge.scores(points)
    judge.is_quick = False
    # A Markov policy's missing row need not matter, which only the exact engines can tell.
    assert np.isclose(rounded, judge.scores(points), atol=1e-2).sum() >= 22
    assert len(set(rounded.round(2))) > 2
