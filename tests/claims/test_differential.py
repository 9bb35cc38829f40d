"""A short run of `differential.py`."""

import signal
from collections import Counter

import differential
import pytest

from occproof import limits


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="slow claims cannot be cut short")
def test_no_verdict_disagrees_with_evaluation_at_points(monkeypatch):
    monkeypatch.setattr(limits, "SOLVER_SECONDS", 0.2)
    total = Counter()
    for seed in range(8):
        tally, faults = differential.batch(f"ci.{seed}", seconds=0.5)
        assert not faults
        total += tally
    assert min(total["proved"], total["refuted"]) >= 20
    assert total["undecided"] <= 10
