"""The derivation for a policy on a walk: μ, π̃, and the least solution of π̃'s flow equation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from flint import fmpq

from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, Infinite, Scalar, is_costly, variable
from occproof.backends.walk.analysis import Occupancy, WalkAnalysis
from occproof.backends.walk.birth_death import Beyond
from occproof.backends.walk.profile import Profile, Row, whole
from occproof.backends.walk.spans import LAP, in_words
from occproof.calculus.index import Index
from occproof.decide.piece import Piece, Split
from occproof.errors import Undecided, Undefined
from occproof.explain.accounts import MARKOV, Case, by_pieces
from occproof.explain.figures import at_a_point, plotted
from occproof.explain.vocabulary import (
    PI,
    SAME,
    TILDE,
    in_closed_form,
    in_terms_of,
    mu,
    of_stage,
    tilde,
)
from occproof.formulas import extended
from occproof.model.derivation import (
    Curve,
    Figure,
    Heading,
    Part,
    Place,
    PolicyDerivation,
    Prose,
    Step,
    equal,
    say,
)
from occproof.model.policy import Markovianized, Policy
from occproof.model.problem import Problem
from occproof.model.walk import Walk
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, Label, Name, Quantity, added, call, compare, multiplied

_MOST_ROWS = 8
_PLOTTED = 9

Entry = tuple[Expr, str, Expr, Prose]
"""A position, an action, the value there, and for which positions that holds."""


def explain_walk(
    problem: Problem, walk: Walk, name: str, *, markov: bool = True
) -> PolicyDerivation:
    policy = problem.policies[name]
    return by_pieces(
        problem, name, lambda piece: _Writer(problem, walk, policy, piece).case(), markov=markov
    )


class _Writer:
    def __init__(self, problem: Problem, walk: Walk, policy: Policy, piece: Piece) -> None:
        self._problem, self._policy, self._piece = problem, policy, piece
        self._analysis = WalkAnalysis(problem.region.evaluator(piece), walk)
        self._index, self._n = Index(piece, parameter=LAP), Name(walk.position)

    def _formula_from(self, profile: Profile) -> int:
        """Return the first position at which a tail of one residue already gives the rows."""
        first, tail = len(profile.head), profile.tail[0]
        if (
            profile.middle
            or len(profile.tail) > 1
            or any(not isinstance(x, Infinite) and is_costly(x) for x in tail.values())
        ):
            return first
        with suppress(Undefined, Undecided, Split):
            while first:
                lap, row = fmpq(first - 1 - len(profile.head)), profile.head[first - 1]
                own = {
                    a: x if isinstance(x, Infinite) else self._index.at(x, lap)
                    for a, x in tail.items()
                }
                if {a: x for a, x in own.items() if x} != row:
                    break
                first -= 1
        return first

    def _entries(self, profile: Profile) -> Iterator[Entry]:
        """Yield the first few positions one by one, and then a formula for each residue."""
        first, period, n = self._formula_from(profile), len(profile.tail), self._n
        for i, row in enumerate(profile.head[: min(first, _MOST_ROWS)]):
            for action, x in row.items():
                yield fmpq(i), action, in_closed_form(self._piece, x), ()
        for span, row in profile.middle:
            low, high = to_expr(span.first), to_expr(span.last)
            for action, x in row.items():
                if span.is_point:
                    yield low, action, in_closed_form(self._piece, x), ()
                    continue
                value = in_terms_of(span.counted(self._piece), x, n, span.first, last=span.last)
                yield n, action, value, (call("compare", low, Name("<="), n, Name("<="), high),)
        for r, row in enumerate(profile.tail):
            base = profile.first + r
            where: Prose = (compare(n, ">=", to_expr(base - len(profile.head) + first)),)
            if period > 1:
                rest = (
                    fmpq(int(base) % period)
                    if isinstance(base, fmpq)
                    else call("mod", to_expr(base), fmpq(period))
                )
                where += (", ", compare(call("mod", n, fmpq(period)), "==", rest))
            for action, x in row.items():
                yield n, action, in_terms_of(self._index, x, n, base, period), where

    def _table(self, profile: Profile, name: Callable[[Expr, str], Expr]) -> Iterator[Step]:
        """Write a profile's entries as equations, whose left sides `name` gives."""
        for position, action, value, where in self._entries(profile):
            yield equal(name(position, action), value, reason=where)
        if self._formula_from(profile) > _MOST_ROWS:
            yield say(f"Positions {_MOST_ROWS} to {self._formula_from(profile) - 1} are not shown.")

    def _values(self, profile: Profile) -> dict[Place, Expr]:
        """Return a profile's entries for JSON. A formula's key is its range of positions."""
        return {
            (
                " and ".join(text(x) for x in where if not isinstance(x, str)) or text(n),
                action,
            ): value
            for n, action, value, where in self._entries(profile)
        }

    def _how(self, own: Occupancy) -> Iterator[Step]:
        """Write how the occupancy was found: by rounds that advance, and by least solutions."""
        k = Name("#k")
        for number, advance in enumerate(own.advances):
            at = advance.position + advance.step * variable(LAP)
            later = (", for ", compare(k, ">=", fmpq(advance.first)), ",") if advance.first else ()
            yield say(
                "Round ", k, *later, " begins at position ",
                in_terms_of(self._index, at, k, advance.first), ". Its discounted visits are",
            )  # fmt: skip
            for (offset, action), x in advance.visits.items():
                place = in_terms_of(self._index, at + offset, k, advance.first), Label(action)
                yield equal(
                    Quantity(of_stage("v", number), place, lower=k),
                    in_terms_of(self._index, x, k, advance.first),
                )
        if own.advances:
            yield say("Adding up the rounds that pass each position gives")
        if any(not span.is_point for span, _ in own.profile.middle):
            yield say(
                "Between two positions that are treated apart, the flow equation is a recurrence. "
                "It was solved for a walker that enters at either end, and checked by "
                "substitution. The chances of leaving at each end then stand for that stretch."
            )
        for number, tail in enumerate(own.tails):
            yield from self._least_solution(tail, PI, number)

    def _least_solution(self, tail: Beyond, of: Expr, stage: int) -> Iterator[Step]:
        """Write how the positions past a finite chain are summed up, for the policy `of`."""
        up, down, escape = (of_stage(letter, stage) for letter in "udw")
        n, first = self._n, to_expr(tail.first)
        opening: Prose = "The occupancy of ", of, " is the least solution of its flow equation. "
        if not tail.visits:
            yield say(
                *opening, "Only finitely many positions are reached, so it is a finite chain's:"
            )
            return
        if tail.escape is not None:
            w, later = Quantity(escape, (n,)), Quantity(escape, (added([n, ONE]),))
            odds = multiplied([Quantity(down, (n,)), call("inv", Quantity(up, (n,)))])
            yield say(
                *opening, "Let ", Quantity(up), " and ", Quantity(down), " be its chances of a "
                "step up and down, and ", multiplied([call("inv", w)]), " the chance of never "
                "stepping back from ", n, ". Then ", Quantity(escape), " is the least solution of ",
                compare(w, "==", added([ONE, multiplied([odds, later])])), ", which is a tail sum "
                "of products. It was checked by that recurrence, and its tail tends to 0:",
            )  # fmt: skip
            where: Prose = (compare(n, ">=", first),)
            if len(tail.steps) > 1:
                where += (f", in steps of {len(tail.steps)}",)
            yield equal(
                w,
                in_terms_of(self._index, tail.escape, n, tail.first, len(tail.steps)),
                reason=where,
            )
            opening = (
                "The flow up from ",
                n,
                " is ",
                later,
                " times the net flow, which is the same over every edge. ",
            )
        elif tail.certain:
            opening += (
                "The sum of the products of its odds of a step down diverges, so it is recurrent. ",
            )
        yield say(
            *opening, "From position ", first, " the discounted chance of stepping back is ",
            in_closed_form(self._piece, tail.returns),
            ". With that, the positions below are a finite chain, and",
        )  # fmt: skip

    def case(self) -> Case:
        own = self._analysis.occupancy(self._policy)
        steps = [Heading(3, ("Occupancy",)), *self._how(own), *self._table(own.profile, mu)]
        steps += [say("Every other pair has occupancy 0."), MARKOV]
        occupancy = self._values(own.profile)
        if (n := own.profile.first_infinite()) is not None:
            steps.append(
                say(
                    mu(to_expr(n)),
                    " is infinite, so the ratio that defines ",
                    TILDE,
                    " is undefined.",
                )
            )
            return Part(
                (), "undefined", f"the occupancy of {in_words(n)} is infinite", occupancy
            ), steps
        markov = Markovianized(self._policy)
        rows = Profile.joint(
            self._piece, [own.profile], lambda p, n: self._analysis.row(markov, p, n)
        )
        steps += self._table(rows, tilde)
        try:
            found = self._analysis.equivalent(self._policy, markov)
            steps += self._comparison(own, self._analysis.occupancy(markov), found.outcome)
        except Undecided as reason:
            steps.append(say("Whether ", SAME, f" is undecided: {reason}."))
            return Part((), "undecided", str(reason), occupancy, self._values(rows)), steps
        steps += at_a_point(self._problem, self._piece, self._policy, self._figure)
        outcome, reason_ = ("proved", "") if found.outcome else ("false", found.remark)
        return Part((), outcome, reason_, occupancy, self._values(rows)), steps

    def _comparison(self, own: Occupancy, markov: Occupancy, same: bool) -> Iterator[Step]:
        """Write why μ^π̃ is μ^π, or else the mass that it loses."""
        yield Heading(3, ("The occupancy of ", TILDE))
        if markov is own:
            yield say(
                TILDE, " is ", PI, " itself wherever that goes. Hence ", SAME, ". ", call("qed")
            )
            return
        if not self._analysis.conserves(self._policy).outcome:
            raise Undecided("an occupancy failed its check under the Markov policy")
        yield say(
            mu(), " solves the flow equation of ", TILDE, ", as was checked at every position."
        )
        if not markov.tails:
            yield say(
                "Its mass is finite, and the equation has only one solution of finite mass on the "
                "positions that ", TILDE, " reaches. Hence ", SAME, ". ", call("qed"),
            )  # fmt: skip
            return
        yield say("Its mass is infinite, so that is not enough: there may be other solutions.")
        yield from self._least_solution(markov.tails[0], TILDE, len(own.tails))
        yield from self._table(markov.profile, lambda n, action: mu(n, action, of=TILDE))
        if same:
            yield say("Hence ", SAME, ". ", call("qed"))
            return

        def excess(piece: Piece, n: Scalar) -> Row:
            first, second = (whole(x.profile.at(piece, n).values()) for x in (own, markov))
            return {"": extended.add(first, -second)}

        yield say("So the two differ, though ", mu(), " is σ-finite. The mass that is lost is")
        lost = Profile.joint(self._piece, [own.profile, markov.profile], excess)
        yield from self._table(lost, lambda n, _: added([mu(n), call("neg", mu(n, of=TILDE))]))

    def _figure(self, point: Piece) -> Figure:
        analysis = WalkAnalysis(self._problem.region.evaluator(point), self._analysis.walk)
        curves = [
            Curve(
                mu(of=of),
                tuple((float(n), plotted(analysis.mu(policy, fmpq(n)))) for n in range(_PLOTTED)),
                marks=True,
            )
            for of, policy in ((PI, self._policy), (TILDE, Markovianized(self._policy)))
        ]
        return Figure(
            ("The visits to each position",), self._n, Quantity("#μ", (self._n,)), tuple(curves)
        )
