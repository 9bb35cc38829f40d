"""For a policy and each utility: the gap f_K - f_∞, beside the second paper's bounds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.atoms import Parameter, log, power
from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, total, variable
from occproof.backends.finite.analysis import Analysis
from occproof.claims.evaluator import ClaimEvaluator
from occproof.claims.terms import TERMS
from occproof.decide.piece import Piece, explore
from occproof.errors import Undecided, Undefined
from occproof.explain.curves import COUNTS, Curves, objective
from occproof.explain.setting import utility_in_words
from occproof.explain.vocabulary import rows_of
from occproof.formulas import extended
from occproof.formulas.evaluate import greatest, least
from occproof.formulas.piecewise import local_conditions, piecewise
from occproof.formulas.region import Region, survey
from occproof.model.derivation import Figure, Heading, Step, equal, listed, say
from occproof.model.mdp import END, FiniteMDP
from occproof.model.policy import is_stationary
from occproof.model.problem import Problem
from occproof.syntax.tree import (
    INFINITY,
    Call,
    Expr,
    Label,
    Name,
    Quantity,
    added,
    call,
    compare,
    multiplied,
    names_within,
    negated,
    walk,
)
from occproof.trials.convexity import is_convex
from occproof.trials.empirical import Average, Discounted
from occproof.trials.objectives import distances, expected
from occproof.trials.utility import Entropic, Utility, counts_in

_MOST_PAIRS_PLOTTED = 24
_MOST_CLASSES = 8
_BISECTIONS = 24
_SMALL_COUNT, _SMALL_HORIZON, _RISK = fmpq(2), fmpq(3), fmpq(1, 10)
_VARIANCE = Quantity("#W")

Setting = type[Discounted] | type[Average]


class TrialsWriter:
    def __init__(self, problem: Problem, mdp: FiniteMDP, policy: str, utility: str) -> None:
        self._problem, self._mdp, self._utility = problem, mdp, Label(utility)
        self._policy = problem.policies[policy]
        self._c, self._f = Name("#c"), utility
        self._count = Parameter("#K", integer=True)
        self._point = next(problem.region.points_of(problem.region.pieces), None)

    def _on(self, piece: Piece) -> tuple[Analysis, Utility]:
        values = ClaimEvaluator(piece, self._problem)
        return values.analysis(self._mdp), values.utility(self._utility, self._mdp)

    def _objective(self, setting: Setting, piece: Piece, count: Value) -> Value:
        """Return f_K on a piece, for K = `count`, which may be infinite."""
        analysis, f = self._on(piece)
        return expected(setting(analysis, self._policy), f, count)

    def _rows(self, name: Expr, region: Region, engine: Callable[[Piece], Value]) -> Iterator[Step]:
        return rows_of(name, piecewise(region, engine))

    def _always(self, test: Callable[[Piece], bool]) -> bool:
        """Return whether a test is proved all over the region."""
        return survey(self._problem.region, test).holds

    def _convexity_modulus(self) -> fmpq:
        """Return a simple c, near the largest, for which f is proved c-strongly convex in pairs."""

        def serves(c: fmpq) -> bool:
            return self._always(lambda piece: is_convex(*self._on(piece), c, on_pairs=True))

        low, high = fmpq(1, 2**_BISECTIONS), fmpq(2**_BISECTIONS)
        if not serves(low):
            return ZERO
        low, high = ZERO, next((c for c in (fmpq(4**k) for k in range(12)) if not serves(c)), high)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if serves(middle) else (low, middle)
        simple = fmpq(*Fraction(int(low.p), int(low.q)).limit_denominator(100).as_integer_ratio())
        return next(c for c in (simple, fmpq((low * 1000).floor(), 1000), low) if c and serves(c))

    def steps(self, *, figures: bool) -> Iterator[Step]:
        yield Heading(2, ("The utility ", self._utility))
        if self._point is None:
            return
        c = self._convexity_modulus()
        yield utility_in_words(self._problem, self._f)
        settings: list[tuple[Setting, str, str]] = []
        is_endless = self._mdp.horizon is None
        if self._mdp.discount != ONE or not is_endless:
            settings.append((Discounted, "Discounted" if is_endless else "To the horizon", "4.2"))
        if is_endless:
            settings.append((Average, "Long-run average", "4.6"))
        for setting, title, theorem in settings:
            yield Heading(3, (title,))
            missing = self._missing_hypotheses(setting, c)
            modulus = (" hold, with ", compare(self._c, "==", c), ".")
            yield say(
                f"The hypotheses of Theorem {theorem} of Santos, Sardinha and Melo",
                *((f" are not all established: {'; '.join(missing)}.",) if missing else modulus),
            )
            yield from self._gap(setting, theorem, ZERO if missing else c)
            if setting is Discounted and is_endless:
                with suppress(Undecided, Undefined):
                    yield from [*self._deviation(self._point)]
                for figure in self._figures(self._point) if figures else ():
                    yield (
                        figure
                        if len(figure.curves) > 1
                        else say(
                            "No figure is drawn, for too few of its values can be found: ",
                            *figure.caption,
                        )
                    )

    def _may_end(self) -> bool:
        effects = (effect for row in self._mdp.effects.values() for effect in row.values())
        return END in self._mdp.start or any(END in effect.moves for effect in effects)

    def _missing_hypotheses(self, setting: Setting, c: fmpq) -> list[str]:
        """Return the hypotheses of the lower bound that are not known to hold."""

        def is_finite(piece: Piece) -> bool:
            analysis, f = self._on(piece)
            if not isinstance(f, Entropic) or f.against is None:
                return True
            reference = setting(analysis.within(f.home), f.against)
            return all(
                piece.decide_or_split(reference.mean(pair), Sign.POSITIVE)
                for pair in self._mdp.pairs()
            )

        faults = {
            "the policy is not stationary": not is_stationary(self._policy),
            "there is a horizon": self._mdp.horizon is not None,
            "episodes may end": self._may_end(),
            "the utility was not proved strongly convex in the pairs": not c,
            "the utility is infinite on a part of the simplex": not self._always(is_finite),
        }
        return [fault for fault, found in faults.items() if found]

    def _where(self) -> list[Expr]:
        """Return the values of the relevant parameters at the point that serves as an example."""
        assert self._point is not None
        subject = (self._mdp, self._policy, self._problem.utilities[self._utility.text])
        return self._problem.region.settings(self._point, subject)

    def _gap(self, setting: Setting, theorem: str, c: fmpq) -> Iterator[Step]:
        """Write f_K - f_∞ and, unless c is 0, its lower bound c·W/(2K).

        For a polynomial utility K is symbolic. For any other, a few K are taken at one point.
        """
        region, k, point = self._problem.region, Name(self._count.name), self._point
        assert point is not None

        def variance(piece: Piece) -> Scalar:
            return setting(self._on(piece)[0], self._policy).variance()

        def gap(piece: Piece, count: Scalar) -> Value:
            finite, limit = (self._objective(setting, piece, x) for x in (count, Infinite.PLUS))
            return extended.add(finite, -limit)

        yield from self._rows(
            objective(self._f, INFINITY),
            region,
            lambda p: self._objective(setting, p, Infinite.PLUS),
        )
        yield from self._rows(_VARIANCE, region, variance)
        bound = multiplied([self._c, _VARIANCE, call("inv", multiplied([fmpq(2), k]))])
        cited = (f" Theorem {theorem} bounds the gap below by ", bound, ".") if c else ()
        yield say(
            _VARIANCE, " is the sum over pairs of one trajectory's variance, and ", k,
            " is the number of trials.", *cited,
        )  # fmt: skip
        f = self._on(point)[1]
        if not isinstance(f, Entropic) and f.polynomial(point) is not None:
            wider = region.narrowed([compare(k, ">=", ONE)], [self._count])

            def count(piece: Piece) -> Scalar:
                return piece.evaluate(variable(self._count))

            yield from self._rows(
                added([objective(self._f, k), negated(objective(self._f, INFINITY))]),
                wider,
                lambda p: gap(p, count(p)),
            )
            if c:
                yield from self._rows(bound, wider, lambda p: c * variance(p) / (2 * count(p)))
            return
        where = self._where()
        yield say(
            *(("At ", *listed(where), ", these") if where else ("These",)),
            " are the gaps, with the bounds beside them:" if c else " are the gaps:",
        )
        for own in map(fmpq, COUNTS):
            name = added([objective(self._f, own), negated(objective(self._f, INFINITY))])
            [(_, found)] = explore(point, lambda p: (gap(p, own), c * variance(p) / (2 * own)))  # noqa: B023
            if isinstance(found, Exception):
                yield say(name, f" has no value here: {found.args[0]}.")
            else:
                yield equal(
                    name,
                    enclosure.displayed(found[0]),
                    reason=("bound ", enclosure.displayed(found[1])) if c else (),
                )

    def _deviation(self, point: Piece) -> Iterator[Step]:
        """Set the bound of Theorem 4.3 beside the exact law, for a small K and H at a point."""
        analysis, f = self._on(point)
        terms = None if isinstance(f, Entropic) else f.polynomial(point)
        if (
            isinstance(f, Entropic)
            or terms is None
            or self._may_end()
            or not is_convex(analysis, f, ZERO)
        ):
            yield say(
                "Theorem 4.3 needs a convex Lipschitz utility and episodes that never end. That "
                "was not proved here.",
            )  # fmt: skip
            return
        # Each coordinate is at most 1, so this bounds every partial derivative.
        sizes = {
            m: x if point.decide_or_split(x, Sign.NONNEGATIVE) else -x for m, x in terms.items()
        }
        slopes = [
            total(x for m, x in sizes.items() for i in m if counts_in(f.places[i], pair))
            for pair in self._mdp.pairs()
        ]
        lipschitz = greatest(point, *slopes)
        own = Discounted(analysis, self._policy, _SMALL_HORIZON)
        size = len(self._mdp.effects) * max(map(len, self._mdp.effects.values()))
        root = power(
            point, 2 * size * log(point, 2 * _SMALL_HORIZON / _RISK) / _SMALL_COUNT, fmpq(1, 2)
        )
        bound = extended.multiply(
            point, lipschitz, root + 2 * power(point, own.discount(), _SMALL_HORIZON)
        )
        law = distances(own, f, _SMALL_COUNT)

        def beyond(margin: Value) -> Scalar:
            return total(
                p for x, p in law if not extended.related(point, margin, Sign.NONNEGATIVE, x)
            )

        enough = least(
            point,
            *(x for x, _ in law if point.decide_or_split(_RISK - beyond(x), Sign.NONNEGATIVE)),
        )
        settings = [
            compare(Name(name), "==", x)
            for name, x in (
                ("#K", _SMALL_COUNT),
                ("#H", _SMALL_HORIZON),
                ("#δ", _RISK),
                ("#L:Lipschitz constant", to_expr(lipschitz)),
            )
        ]
        yield say(
            "With ", *listed([*self._where(), *settings]), ", Theorem 4.3 says that ",
            Quantity(self._f), " of the estimate is more than ", enclosure.displayed(bound),
            " away from ", objective(self._f, INFINITY), " with a chance of at most ", Name("#δ"),
            ". The exact chance is ", to_expr(beyond(bound)),
            ", and the least distance that would do is ", enclosure.displayed(enough), ".",
        )  # fmt: skip

    def _figures(self, point: Piece) -> Iterator[Figure]:
        """Yield the figure by horizon, and that by discount if the discount can vary alone."""
        if len(self._mdp.pairs()) > _MOST_PAIRS_PLOTTED:
            return
        analysis, f = self._on(point)

        curves = Curves(analysis, self._policy, f, self._f)
        where = self._where()
        at = (", at ", *listed(where)) if where else ()
        name = "The expected utility ", self._utility, " of several numbers of trials"
        yield curves.by_horizon((*name, ", by horizon", *at, "."))
        formula = self._problem.utilities[self._utility.text]
        rest = replace(self._mdp, discount=ONE), self._policy, formula
        held, moved = (
            set(analysis.values.parameters_behind(names_within(x)))
            for x in (rest, self._mdp.discount)
        )
        heads = {x.head for x in walk(formula) if isinstance(x, Call)}
        if held & moved or heads & {"markov", "@", *TERMS}:
            return  # The discount cannot be varied alone.
        others = self._problem.region.settings(point, rest)
        at = (", at ", *listed(others)) if others else ()
        yield curves.by_discount((*name, ", by discount", *at, "."))


def long_run(problem: Problem, mdp: FiniteMDP, policy: str) -> Iterator[Step]:
    """Write the closed classes, their absorption probabilities and their stationary laws."""
    region = problem.region

    def classes(piece: Piece) -> list[Step]:
        own = Average(ClaimEvaluator(piece, problem).analysis(mdp), problem.policies[policy])
        steps: list[Step] = []
        closed = own.classes()
        for number, each in enumerate(closed[:_MOST_CLASSES], 1):
            steps.append(
                equal(Quantity("#α", lower=fmpq(number)), to_expr(piece.closed(each.chance)))
            )
            for pair, x in list(each.law.items())[:_MOST_PAIRS_PLOTTED]:
                steps.append(
                    equal(
                        Quantity("#ν", tuple(map(Label, pair)), lower=fmpq(number)),
                        to_expr(piece.closed(x)),
                    )
                )
            steps += _omitted(len(each.law), _MOST_PAIRS_PLOTTED, "pairs of this class")
        steps += _omitted(len(closed), _MOST_CLASSES, "classes")
        return steps or [say("Every episode ends.")]

    yield Heading(2, ("The long run",))
    yield say(
        "A trajectory falls into closed class ", Name("#l:class"), " with chance ",
        Quantity("#α", lower=Name("#l:class")), ", and then plays the pairs at the rates ",
        Quantity("#ν", lower=Name("#l:class")), ".",
    )  # fmt: skip
    found = [x for whole in region.pieces for x in explore(whole, classes)]
    for piece, steps in found[:_MOST_CLASSES]:
        if len(found) > 1:
            yield say("Where ", *listed(local_conditions(region, piece)), ":")
        yield from [say(f"Not found: {steps.args[0]}.")] if isinstance(steps, Exception) else steps
    yield from _omitted(len(found), _MOST_CLASSES, "parts of the region")


def _omitted(count: int, most: int, things: str) -> Iterator[Step]:
    """Say so, if a list of `count` things was cut after `most`."""
    if count > most:
        yield say(f"Only {most} of the {count} {things} are shown.")
