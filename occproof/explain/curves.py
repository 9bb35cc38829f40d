"""A utility of several numbers of trials, by horizon and by discount, at one point."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isfinite

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.scalar import Infinite, Value
from occproof.backends.finite.analysis import Analysis
from occproof.errors import Undecided, Undefined
from occproof.model.derivation import Curve, Figure, Prose
from occproof.model.policy import Policy
from occproof.syntax.tree import INFINITY, Expr, Name, Quantity, call
from occproof.trials.empirical import Discounted
from occproof.trials.objectives import expected
from occproof.trials.utility import Utility

COUNTS = (1, 2, 5, 10)
_HORIZONS = range(1, 21)
_DISCOUNTS = [*(fmpq(k, 10) for k in range(1, 10)), *(fmpq(k, 1000) for k in (950, 980, 990, 999))]


def objective(utility: str, *scripts: Expr) -> Quantity:
    """Return f_K, or f_{K,H}, for the utility f."""
    return Quantity(utility, lower=scripts[0] if len(scripts) == 1 else call("list", *scripts))


@dataclass(frozen=True)
class Curves:
    analysis: Analysis
    policy: Policy
    utility: Utility
    letter: str = "#f"

    def at_discount(self, x: fmpq) -> "Curves":
        mdp = replace(self.analysis.mdp, discount=x)
        return replace(self, analysis=replace(self.analysis, mdp=mdp))

    def _points(
        self, axis: Mapping[fmpq, Discounted], count: Value
    ) -> Iterator[tuple[float, float]]:
        """Yield the rounded values along an axis, up to the first that cannot be found."""
        with suppress(Undecided, Undefined):  # The rest of the curve is harder still.
            for x, own in axis.items():
                own = replace(own, horizon=None) if isinstance(count, Infinite) else own
                value = expected(own, self.utility, count, exactly=False)
                yield float(x), enclosure.rounded(value, 32)

    def _curves(self, axis: Mapping[fmpq, Discounted], *script: Expr) -> tuple[Curve, ...]:
        """Return a curve for each of `COUNTS` and for f_∞, without those that have no point."""
        found = [
            Curve(objective(self.letter, k, *script), tuple(self._points(axis, k)), marks=True)
            for k in map(fmpq, COUNTS)
        ]
        found.append(
            Curve(objective(self.letter, INFINITY), tuple(self._points(axis, Infinite.PLUS)))
        )
        return tuple(curve for curve in found if any(isfinite(y) for _, y in curve.points))

    def by_horizon(self, caption: Prose) -> Figure:
        axis = {h: Discounted(self.analysis, self.policy, h) for h in map(fmpq, _HORIZONS)}
        return Figure(caption, Name("#H"), Quantity(self.letter), self._curves(axis, Name("#H")))

    def by_discount(self, caption: Prose) -> Figure:
        axis = {x: Discounted(self.at_discount(x).analysis, self.policy) for x in _DISCOUNTS}
        own = self.analysis.mdp.discount
        label = own if isinstance(own, Name) else Name("#γ")
        return Figure(caption, label, Quantity(self.letter), self._curves(axis))
