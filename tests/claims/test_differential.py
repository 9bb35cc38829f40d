"""A short run of `differential.py`."""

import signal
from collections import Counter

import differential
import pytest
from generators import FAMILIES

from occproof import limits


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="slow claims cannot be cut short")
@pytest.mark.parametrize("family", FAMILIES)
def test_no_verdict_disagrees_with_evaluation_at_points(monkeypatch, family):
    monkeypatch.setattr(limits, "SOLVER_SECONDS", 0.1)
    total = Counter()
    for seed in range(8 if family == "sums" else 2):
        tally, faults = differential.batch(family, f"ci.{seed}", seconds=0.2, size=10)
        assert not faults
        total += tally
    assert min(total["proved"], total["refuted"]) >= total.total() / 10
    assert total["undecided"] <= 4
