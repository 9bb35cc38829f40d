"""The part of a derivation for a rule that reads the clock, or for rounds that grow."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, takewhile

from flint import fmpq

from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Scalar, total
from occproof.backends.finite.stages import Rounds
from occproof.backends.timevarying.shares import counts_at_phase_ends, share_limits
from occproof.backends.timevarying.varying import VaryingAnalysis
from occproof.calculus.asymptotics import order
from occproof.calculus.index import Index
from occproof.claims.evaluator import ClaimEvaluator
from occproof.decide.piece import Piece
from occproof.errors import Undecided
from occproof.explain.figures import at_a_point, plotted
from occproof.explain.vocabulary import PI, in_closed_form, in_terms_of, mu, of_stage
from occproof.model.derivation import Curve, Figure, Heading, Place, Prose, Step, equal, listed, say
from occproof.model.mdp import FiniteMDP, Pair
from occproof.model.policy import Clocked, Policy, Schedule
from occproof.model.problem import Problem
from occproof.syntax.names import is_ours
from occproof.syntax.tree import (
    INFINITY,
    Expr,
    Label,
    Name,
    Quantity,
    added,
    call,
    compare,
    multiplied,
)

_MOST_STATES = 8
_PLOTTED_STEPS = 2048


def _count(stage: int, place: Place, phase: int) -> Quantity:
    """Return N_phase(place), the visits up to the end of a phase."""
    return Quantity(of_stage("N", stage), tuple(map(Label, place)), lower=fmpq(phase))


class RoundsWriter:
    def __init__(self, piece: Piece, rounds: Rounds, stage: int) -> None:
        self._rounds, self._stage = rounds, stage
        self._index, policy = Index(piece, parameter=rounds.index), rounds.policy
        self._first = rounds.first
        if isinstance(policy, Clocked) and isinstance(policy.offset, fmpq):
            self._name, self._first = Name(policy.clock), self._first + int(policy.offset)
        else:
            own = policy.round if isinstance(policy, Schedule) else None
            self._name = Name(own if own and len(own) < 4 else "#k")

    def _shown(self, x: Scalar) -> Expr:
        """Write a function of the engine's index in the printed round or time."""
        return in_terms_of(self._index, x, self._name, self._first)

    def _lengths(self, policy: Schedule) -> list[Expr]:
        if self._rounds.method == "rates":  # Its own lengths are right only to within a constant.
            return [steps for _, steps in policy.phases_in_round(self._name)]
        return [*map(self._shown, self._rounds.lengths)]

    def steps(self, subject: Prose) -> Iterator[Step]:
        rounds, k = self._rounds, self._name
        if rounds.method == "listed":
            yield say(*subject, " is a function of the history. All its histories were listed.")
            return
        if rounds.method == "series":
            yield say(
                *subject, " changes with time. Its visits are convergent series with no closed "
                "form. Summing the one-step recurrence over all times gives the flow equation, by "
                "which one pair of each state is written in terms of the others.",
            )  # fmt: skip
            return
        later = (", for ", compare(k, ">=", fmpq(self._first))) if self._first else ()
        if isinstance(rounds.policy, Schedule):
            yield say(
                *subject, " plays rounds that differ. In round ", k, *later, ", its phases last"
            )
            for phase, length in enumerate(self._lengths(rounds.policy), 1):
                actions = sorted({action for _, action in rounds.visits[phase - 1]})
                doing = (
                    ("playing ", *listed([*map(Label, actions)])) if 0 < len(actions) < 4 else ()
                )
                letter = of_stage("L", self._stage)
                yield equal(Quantity(letter, lower=fmpq(phase)), length, reason=doing)
        if len(rounds.mass) > _MOST_STATES:
            yield say("Each closed form was checked by its recurrence and its first term.")
        elif rounds.method == "rates":
            yield from self._rates()
        else:
            yield from self._exact(subject, later)

    def _rates(self) -> Iterator[Step]:
        """Write the visits up to each round to within O(k), from stationary laws."""
        reason = (
            "From any state, a phase that grows settles to one stationary law. So to within a "
            "constant its visits are its length times that law"
        )
        if counts := [*self._counts(Quantity("#O", (self._name,)))]:
            yield say(
                f"{reason}, and the visits so far, to within a multiple of ", self._name,
                ", at the end of each phase are",
            )  # fmt: skip
            yield from counts
        else:
            yield say(f"{reason}.")

    def _counts(self, error: Expr = ZERO) -> Iterator[Step]:
        """Write the visits up to the end of each phase, plus `error`, if a formula is found."""
        rounds = self._rounds
        with suppress(Undecided):
            counts = counts_at_phase_ends(self._index, rounds.before, rounds.visits)
            for phase, own in enumerate(counts, 1):
                for pair in sorted(own)[: 2 * _MOST_STATES]:
                    count = added([self._shown(own[pair]), error])
                    yield equal(_count(self._stage, pair, phase), count)

    def _exact(self, subject: Prose, later: Prose) -> Iterator[Step]:
        """Write the mass at each round or time, and the visits. `later` says from when on."""
        rounds, k = self._rounds, self._name
        clocked = isinstance(rounds.policy, Clocked)
        since = " since it began" if is_ours(k.text) else ""
        opening = (
            (*subject, " reads the clock. At time ", k, since, *later)
            if clocked
            else ("As it begins",)
        )
        yield say(
            *opening, ", the discounted chance of each state is as follows. Each formula was "
            "checked by its recurrence and its first term.",
        )  # fmt: skip
        for state, x in rounds.mass.items():
            yield equal(
                Quantity(of_stage("x", self._stage), (Label(state),), lower=k), self._shown(x)
            )
        if not clocked:
            if counts := [*self._counts()]:
                yield say("Its visits so far, at the end of each phase, are exactly")
                yield from counts
            return
        yield say("Its visits are")
        for pair, term in rounds.visits[0].items():
            series = call("sum", self._shown(term), k, fmpq(self._first), INFINITY)
            before = self._shown(rounds.before.get(pair, ZERO))
            value = in_closed_form(self._index.outer, rounds.measure.at(*pair))
            yield equal(added([before, series]), value, reason=self._why(term, pair))

    def _why(self, term: Scalar, pair: Pair) -> Prose:
        """Return the order of the terms of a series that diverges, and otherwise nothing."""
        if pair not in self._rounds.measure.infinite:
            return ()
        degree = to_expr(order(self._index, term).degree)
        return ("terms of order ", call("^", self._name, degree) if degree != 0 else ONE)


def shares(
    problem: Problem, policy: Policy, analysis: VaryingAnalysis, stage: int
) -> Iterator[Step]:
    """Write the limits of one share, where a state has two actions of infinite occupancy."""
    endless = sorted(analysis.measure(policy).infinite)
    pair = next((p for p in endless if sum(q[0] == p[0] for q in endless) > 1), None)
    if pair is None:
        return
    try:
        limits = [*map(to_expr, share_limits(analysis, policy, *pair))]
    except Undecided:
        return
    yield Heading(3, ("The share of an action",))
    if len(set(limits)) == 1:
        yield say("Cut at a time that grows, ", _ratio(pair), " tends to ", limits[0], ".")
    else:
        yield say("Along the ends of each phase, the share has a limit of its own:")
        for phase, value in enumerate(limits, 1):
            own, whole = _count(stage, pair, phase), _count(stage, pair[:1], phase)
            yield equal(call("lim", multiplied([own, call("inv", whole)])), value)
        yield say(
            "Within a phase it is monotone, to within terms that vanish. So its limit points fill "
            "the range of these values, and ", _ratio(pair), " cannot be defined as a limit.",
        )  # fmt: skip
    if len(analysis.mdp.effects) <= _MOST_STATES:
        yield from at_a_point(
            problem,
            analysis.piece,
            policy,
            lambda p: _swing(problem, analysis.mdp, policy, pair, p),
        )


def _ratio(pair: Pair) -> Expr:
    return multiplied([mu(*pair), call("inv", mu(pair[0]))])


def _swing(problem: Problem, mdp: FiniteMDP, policy: Policy, pair: Pair, point: Piece) -> Figure:
    """Plot an action's share of the visits to its state in the first T steps, at a point."""
    flow = VaryingAnalysis(ClaimEvaluator(point, problem).for_model(point), mdp).exact_flow(ONE)
    times = {round(2 ** (i / 4)) for i in range(4 * _PLOTTED_STEPS.bit_length() - 3)}
    if isinstance(policy, Schedule) and policy.repeats:
        lengths = (steps for k in range(64) for _, steps in policy.phases_in_round(fmpq(k)))
        ends = accumulate(int(to_expr(flow.tables.scalar(steps))) for steps in lengths)  # type: ignore[arg-type]
        times.update(takewhile(lambda time: time <= _PLOTTED_STEPS, ends))
    else:
        times = {time for time in times if time <= _PLOTTED_STEPS // 16}
    points = []
    for time in sorted(times - {0}):
        [(visits, _)] = flow.during(policy, [flow.tables.start()], fmpq(time))
        if whole := total(x for (state, _), x in visits.items() if state == pair[0]):
            points.append((float(time), plotted(visits.get(pair, ZERO) / whole)))
    caption = (
        "The share of ",
        Label(pair[1]),
        " at ",
        Label(pair[0]),
        " in the first ",
        Name("#T"),
        " steps",
    )
    return Figure(caption, Name("#T"), _ratio(pair), (Curve(PI, tuple(points)),), log_x=True)
