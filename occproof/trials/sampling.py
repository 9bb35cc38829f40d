"""The second paper's Algorithm 1, with its running mean corrected. It decides nothing."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil, log, sqrt
from typing import Any

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import parameters_in
from occproof.algebra.enclosure import rounded
from occproof.algebra.scalar import RationalFunction, Value
from occproof.errors import InputError
from occproof.trials.branching import Branching, branching
from occproof.trials.empirical import Discounted
from occproof.trials.objectives import places_of, value_at
from occproof.trials.utility import Entropic, Utility, counts_in

_NORMAL_QUANTILE = 1.959964
_NEGLIGIBLE = 1e-7
_BATCH_ENTRIES = 400_000


@dataclass(frozen=True)
class Estimate:
    """A sample mean and its approximate 95% confidence interval. It proves nothing."""

    mean: float
    low: float
    high: float
    samples: int
    horizon: int
    seed: int

    def __str__(self) -> str:
        return (
            f"{self.mean:.6g} ± {self.high - self.mean:.2g} (an estimate: 95% interval from "
            f"{self.samples} samples of {self.horizon} steps, seed {self.seed})"
        )


def _number(x: Value) -> float:
    if isinstance(x, RationalFunction) and parameters_in(x):
        raise InputError("to sample, give each parameter of the model a value.")
    return rounded(x)


class _Sampler:
    """All steps lie in one sorted table, in which node i has the keys in (i, i + 1]."""

    def __init__(self, chain: Branching) -> None:
        import numpy as np

        self.pairs, end = chain.pairs(), len(chain.moves)
        column = {pair: c for c, pair in enumerate(self.pairs)}
        nothing = len(self.pairs)
        rows = [
            [
                (x, column[b.pair], j)
                for b in own
                for j, x in [*b.moves.items(), (end, b.ending)]
                if x
            ]
            for own in chain.branches
        ]
        # A node has no step if it lies past the horizon, and nor has the end.
        rows = [row or [(fmpq(1), nothing, end)] for row in (*rows, [])]
        rows.append([(x, nothing, j) for j, x in [*chain.start.items(), (end, chain.ended)] if x])
        keys = [np.cumsum([_number(x) for x, _, _ in row]) for row in rows]
        self._keys = np.concatenate([i + own / own[-1] for i, own in enumerate(keys)])
        self._played, self._next = np.array([step[1:] for row in rows for step in row]).T
        self._before = end + 1

    def visits(self, rng: Any, samples: int, count: int, steps: int, discount: float) -> Any:
        """Return, for each sample, the discounted visits of `count` trajectories to each pair."""
        import numpy as np

        width, size = len(self.pairs) + 1, samples * count
        offsets, found = np.arange(size) // count * width, np.zeros(samples * width)
        nodes = np.full(size, self._before)
        for t in range(-1, steps):
            drawn = np.searchsorted(self._keys, nodes + rng.random(size) * (1 - 1e-9), side="right")
            nodes = self._next[drawn]
            found += np.bincount(
                offsets + self._played[drawn], minlength=len(found)
            ) * discount ** max(t, 0)
        return found.reshape(samples, width)[:, :-1]


def _utilities(own: Discounted, f: Utility, sampler: _Sampler, d: Any) -> Any:
    """Return f at each row of d, whose columns are the pairs of the sampler."""
    import numpy as np
    from scipy.special import rel_entr

    places = places_of(own, f)
    marks = np.array([[counts_in(place, p) for place in places] for p in sampler.pairs], float)
    d = d @ marks.reshape(len(sampler.pairs), len(places))
    if isinstance(f, Entropic):
        reference = f.against and own.whole_of(f.against, f.home)
        return rel_entr(d, [_number(reference.mean(p)) if reference else 1 for p in places]).sum(
            axis=1
        )
    if (terms := f.polynomial(own.piece)) is not None:
        return sum(
            (_number(c) * d[:, list(m)].prod(axis=1) for m, c in terms.items()), np.zeros(len(d))
        )
    exact = ([fmpq(*x.as_integer_ratio()) for x in row] for row in d.tolist())
    return np.array(
        [_number(value_at(own, f, dict(zip(f.places, row, strict=True)))) for row in exact]
    )


def estimate(own: Discounted, f: Utility, count: int, samples: int, seed: int) -> Estimate:
    """Estimate E[f(the mean of `count` copies of d)] in floating point.

    With no horizon, trajectories are cut where what is left weighs less than 10^-7.
    """
    import numpy as np

    discount = _number(own.discount())
    if (horizon := own.steps()) is not None:
        steps = int(_number(horizon))
    else:
        steps = ceil(log(_NEGLIGIBLE) / log(min(discount, 1 - 1e-15))) if discount else 1
    if samples < 2 or seed < 0 or (samples * count + 1000) * steps > limits.SAMPLED_STEPS:
        raise InputError(
            f"sampling takes a seed from 0, at least 2 samples, and at most {limits.SAMPLED_STEPS} "
            "steps in all."
        )
    sampler, rng = _Sampler(branching(own.analysis, own.policy)), np.random.default_rng(seed)
    batch = max(1, _BATCH_ENTRIES // max(count, len(sampler.pairs)))
    scale = ((1 - discount) / (1 - discount**steps) if discount < 1 else 1 / steps) / count
    values = np.concatenate(
        [
            _utilities(
                own,
                f,
                sampler,
                scale * sampler.visits(rng, min(batch, samples - done), count, steps, discount),
            )
            for done in range(0, samples, batch)
        ]
    )
    mean = float(values.mean())
    margin = (
        _NORMAL_QUANTILE * float(values.std(ddof=1)) / sqrt(samples) if np.isfinite(mean) else 0
    )
    return Estimate(mean, mean - margin, mean + margin, samples, steps, seed)
