"""The derivation for a policy on a finite MDP: μ, π̃, and the proof that μ^π̃ = μ^π."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from itertools import islice

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, atoms_within
from occproof.backends.finite.formula_rows import formula_row
from occproof.backends.finite.measure import Measure
from occproof.backends.finite.stages import Rounds, Stage
from occproof.backends.finite_backend import FiniteBackend
from occproof.backends.timevarying.varying import VaryingAnalysis
from occproof.claims.evaluator import ClaimEvaluator
from occproof.claims.notation import action_probability
from occproof.decide.piece import Piece, explore
from occproof.errors import Undecided, Undefined
from occproof.explain.accounts import MARKOV, account, before_markov, failed
from occproof.explain.policies import policy_in_words
from occproof.explain.rounds import RoundsWriter, shares
from occproof.explain.stages import Show, StageWriter
from occproof.explain.vocabulary import ANY_ACTION, ANY_STATE, PI, SAME, TILDE, mu, tilde
from occproof.formulas.piecewise import closed_forms, local_conditions
from occproof.linear.series import Coefficient
from occproof.model.derivation import (
    Heading,
    Part,
    Place,
    PolicyDerivation,
    Prose,
    Step,
    equal,
    say,
)
from occproof.model.mdp import FiniteMDP, Pair
from occproof.model.policy import FromFormula, Markovianized, Policy, is_stationary, varies
from occproof.model.problem import Problem
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, Label, added, call, compare, multiplied

_CASES_IN_FULL = 3
_NODES_IN_FULL = 24
_STATES_IN_FULL = 24
_STATES_IN_SUMMARY = 6
_LONGEST_SUBSTITUTION = 70
_LARGEST_SPECTRUM = 4


@dataclass(frozen=True)
class _Work:
    """What the engines did on one piece."""

    mdp: FiniteMDP
    stages: list[Stage | list[Step]]
    """Each chain, or the steps already written for a policy that changes with time."""
    shares: list[Step]
    measure: Measure
    discount: Scalar
    start: dict[str, Scalar]
    moves: dict[Pair, Mapping[str, Scalar]]
    equivalence: tuple[str, str] | None = None
    """Under a horizon, where it is no theorem, the outcome of μ^π̃ = μ^π and the reason."""
    rule: Mapping[Pair, Scalar] = field(default_factory=dict)
    """For a policy that is made from a formula, its probabilities where there is a choice."""


def _subject(number: int, stages: Sized) -> Prose:
    """Return what a sentence on a stage begins with: its number, or π if it is the only one."""
    return (f"Stage {number}",) if len(stages) > 1 else (PI,)


def _nodes(work: _Work) -> int:
    """Return the number of unknowns in the flow equations of all the chains."""
    return sum(len(stage.chain.nodes) for stage in work.stages if isinstance(stage, Stage))


def _work(problem: Problem, mdp: FiniteMDP, policy: Policy, piece: Piece) -> _Work:
    """Solve for μ^π on a piece and, if it is finite, check it under π̃. May raise `Split`."""
    analysis = VaryingAnalysis(ClaimEvaluator(piece, problem).for_model(piece), mdp)
    stages, measure = analysis.stages(policy), analysis.measure(policy)
    equivalence = None
    if mdp.horizon is not None:
        equivalence = _compared(analysis, policy)
        stages = [] if varies(policy) else stages  # Not all of its steps are run as chains.
    elif not measure.infinite:
        analysis.measure(Markovianized(policy))  # This is the proof.
    tables = analysis.flow(analysis.discount(), policy).tables
    moves = {pair: tables.moves(*pair) for pair in measure.pairs}
    own = [
        [*RoundsWriter(piece, stage, number).steps(_subject(number, stages))]
        if isinstance(stage, Rounds)
        else stage
        for number, stage in enumerate(stages, 1)
    ]
    varying = [number for number, x in enumerate(stages, 1) if isinstance(x, Rounds)]
    swings = [*shares(problem, policy, analysis, varying[-1])] if varying else []
    choices = [s for s, row in mdp.effects.items() if len(row) > 1]
    rule = {
        (state, action): x
        for state in choices
        if isinstance(policy, FromFormula)
        for action, x in formula_row(tables, policy, state).items()
    }
    discount, start = analysis.discount(), tables.start()
    return _Work(mdp, own, swings, measure, discount, start, moves, equivalence, rule)


def _compared(analysis: VaryingAnalysis, policy: Policy) -> tuple[str, str]:
    """Run π̃ up to the horizon too, and compare the two occupancies."""
    if is_stationary(policy):
        return "proved", ""
    visits = map(analysis.piece.closed, analysis.measure(policy).finite.numerators.values())
    atoms = (atom for x in visits for atom in atoms_within(x))
    try:
        if not isinstance(analysis.horizon(), fmpq) and any(
            not isinstance(atom, Parameter) for atom in atoms
        ):
            raise Undecided("its rows are not rational in the parameters. Give the horizon a value")
        found = FiniteBackend(analysis).equivalent(policy, Markovianized(policy, analysis.mdp))
    except Undecided as reason:
        return "undecided", str(reason)
    return ("proved", "") if found.outcome else ("false", found.remark)


def explain_finite(
    problem: Problem, mdp: FiniteMDP, name: str, *, full: bool = False, markov: bool = True
) -> PolicyDerivation:
    """Derive a policy's occupancy on each piece. With `full`, nothing is summarised."""
    region, policy = problem.region, problem.policies[name]
    cases: list[tuple[Part, list[Step]]] = []
    found = [
        x
        for whole in region.pieces
        for x in explore(whole, lambda p: _work(problem, mdp, policy, p))
    ]
    for number, (piece, work) in enumerate(found):
        if isinstance(work, Undefined | Undecided):
            cases.append(failed(local_conditions(region, piece), work))
        else:
            cases += _Writer(problem, policy, work, full).cases(
                piece, full or number < _CASES_IN_FULL
            )
    cases = cases if markov else [*map(before_markov, cases)]
    return account(name, cases, policy_in_words(problem, name))


def _is_unwieldy(measure: Measure) -> bool:
    """Return whether closed forms would need the roots of a large polynomial with parameters."""
    atoms = {atom for x in measure.finite.numerators.values() for atom in atoms_within(x)}
    return not measure.infinite and any(
        isinstance(atom, Coefficient)
        and len(atom.modulus) > _LARGEST_SPECTRUM + 1
        and any(not isinstance(c, fmpq) for c in atom.modulus)
        for atom in atoms
    )


class _Writer:
    def __init__(self, problem: Problem, policy: Policy, work: _Work, full: bool) -> None:
        self._problem, self._policy, self._work, self._full = problem, policy, work, full
        played = set(work.measure.pairs)
        self._actions = {
            state: actions
            for state, offered in work.mdp.effects.items()
            if (actions := [action for action in offered if (state, action) in played])
        }
        self._summary = not full and len(self._actions) > _STATES_IN_FULL
        self._states = list(islice(self._actions, _STATES_IN_SUMMARY if self._summary else None))
        self._outcome = work.equivalence or ("proved", "")
        self._small = full or (_nodes(work) <= _NODES_IN_FULL and not self._summary)

    def cases(self, piece: Piece, with_proof: bool) -> Iterator[tuple[Part, list[Step]]]:
        """Write the derivation once for each part of the piece that has its own closed forms."""
        if not self._full and _is_unwieldy(self._work.measure):
            conditions = local_conditions(self._problem.region, piece)
            yield Part(conditions, *self._outcome), [*self._without_closed_forms()]
            return
        shown: dict[Value, None] = {}

        def note(x: Value) -> Expr:
            shown[x] = None
            return ONE

        list(self._proof(note, {}) if with_proof else ())
        raws = [*shown, *(self._work.measure.at(*place) for place in self._places())]

        def values(part: Piece) -> list[Value]:
            return [x if isinstance(x, Infinite) else part.evaluate(x) for x in raws]

        for number, (part, outcome) in enumerate(closed_forms(piece, values)):
            conditions = local_conditions(self._problem.region, part)
            if isinstance(outcome, Undefined | Undecided):
                yield failed(conditions, outcome)
            else:
                closed = {
                    x: y for x, y in zip(raws, outcome, strict=True) if not isinstance(y, bool)
                }
                yield self._case(part, conditions, closed, with_proof and number == 0)

    def _without_closed_forms(self) -> Iterator[Step]:
        s, a = ANY_STATE, ANY_ACTION
        opening = (
            "The closed forms are sums over the roots of a large polynomial. They are left out "
            "here; the full derivation has them."
        )
        if self._work.equivalence:
            yield from (say(opening), *self._comparison())
            return
        yield say(
            f"{opening} A phase of symbolic length adds a geometric sum "
            "of powers of its transition matrix. Reduced modulo a polynomial that annihilates the "
            "matrix, that sum has finitely many coefficients. Put"
        )
        yield equal(tilde(s, a), multiplied([mu(s, a), call("inv", mu(s))]))
        yield say(
            mu(), " solves the flow equation of ", TILDE, " at every state. This was checked as a "
            "polynomial identity in those coefficients, and so holds for every length.",
        )  # fmt: skip
        yield from self._uniqueness()

    def _places(self) -> list[Place]:
        """Return the pairs and states that are shown, each state after its pairs."""
        return [p for s in self._states for p in [*((s, a) for a in self._actions[s]), (s,)]]

    def _case(
        self,
        piece: Piece,
        conditions: tuple[Expr, ...],
        closed: dict[Value, Value],
        with_proof: bool,
    ) -> tuple[Part, list[Step]]:
        """Write one case. `closed` maps each value to its closed form on the piece."""
        measure = self._work.measure
        values = {place: closed[measure.at(*place)] for place in self._places()}
        shown = {x: to_expr(y) for x, y in closed.items()}
        rows: dict[Place, Expr] = {
            place: to_expr(x / below)
            for place, x in values.items()
            if len(place) == 2 and not measure.infinite
            if not isinstance(below := values[place[:1]], Infinite) and not isinstance(x, Infinite)
            if below
        }
        unsure = [
            place[0]
            for place, x in values.items()
            if len(place) == 1
            and not isinstance(x, Infinite)
            and not piece.known_by_bounds(x, Sign.POSITIVE)
        ]
        show = shown.__getitem__
        if with_proof:
            steps = [*self._proof(show, rows, bool(unsure))]
        else:
            steps = [*self._occupancy(show, []), MARKOV, *self._markov(rows, bool(unsure))]
            if self._work.equivalence:
                steps += self._comparison()
            elif not measure.infinite:
                steps.append(say("The same check and argument prove ", SAME, "."))
        occupancy = {place: show(measure.at(*place)) for place in values}
        if measure.infinite:
            reason = f"the occupancy of {min(measure.infinite_states)!r} is infinite"
            return Part(conditions, "undefined", reason, occupancy), steps
        return Part(conditions, *self._outcome, occupancy, rows), steps

    def _proof(self, show: Show, rows: dict[Place, Expr], unsure: bool = False) -> Iterator[Step]:
        """Write the whole proof. `rows` is π̃, and `unsure` says that some μ(s) may be 0."""
        writers: list[StageWriter] = []
        if rule := {pair: x for pair, x in self._work.rule.items() if pair[0] in self._states}:
            yield say("Where there is a choice, the formula gives")
            for pair, x in rule.items():
                yield equal(action_probability(PI, *map(Label, pair)), show(x))
        yield Heading(3, ("Flow equations",))
        yield from self._stages(show, writers)
        yield Heading(3, ("Occupancy",))
        yield from self._occupancy(show, writers)
        yield from self._work.shares
        yield MARKOV
        yield from self._markov(rows, unsure)
        if self._work.equivalence:
            yield from self._comparison()
        elif not self._work.measure.infinite:
            yield Heading(3, ("The check under ", TILDE))
            yield from self._check(show)
            yield Heading(3, ("Why the solution is unique",))
            yield from self._uniqueness()

    def _comparison(self) -> Iterator[Step]:
        """Under a horizon, say whether the Markov policy has the same occupancy."""
        outcome, reason = self._outcome
        if is_stationary(self._policy):
            yield say(PI, " is stationary, so it is its own Markov policy, and ", SAME, ".")
            return
        opening = "Under a horizon, ", TILDE, " need not have the occupancy of ", PI, ". "
        if outcome == "proved":
            yield say(*opening, "It was run for the same steps, and here ", SAME, ".")
        elif outcome == "false":
            yield say(*opening, f"Here it does not: {reason}.")
        else:
            yield say(*opening, f"Whether it has is undecided: {reason}.")

    def _stages(self, show: Show, writers: list[StageWriter]) -> Iterator[Step]:
        """Write each stage's equations, and fill `writers` if their terms add up to all of μ."""
        stages = self._work.stages
        if self._work.equivalence and not (self._small and stages):
            yield say("The law of the first state was moved forward, up to the horizon.")
            return
        if not self._small or not stages:
            yield say(
                f"The flow equations have {_nodes(self._work)} unknowns. "
                "Their solution was checked by substitution."
            )
            return
        if len(stages) > 1:
            yield say(
                PI, f" runs in {len(stages)} stages. Each starts from the discounted mass that the "
                "start, a mixture's draw or an earlier stage hands to it.",
            )  # fmt: skip
        names = {p: name for name, p in self._problem.policies.items() if p != self._policy}
        for number, stage in enumerate(stages, 1):
            if isinstance(stage, Stage):
                writers.append(StageWriter(stage, number, show))
                yield from writers[-1].steps(_subject(number, stages), names)
            else:
                yield from stage
        if len(writers) < len(stages):
            writers.clear()  # The sums of their terms would leave some stages out.

    def _rounded(self, value: Expr) -> Expr:
        """Mark a long fraction to be shown as a decimal, in a summary only."""
        long = self._summary and isinstance(value, fmpq) and value.height_bits() > 40
        return call("rounded", value) if long else value

    def _occupancy(self, show: Show, writers: Sequence[StageWriter]) -> Iterator[Step]:
        if self._summary:
            yield say(
                f"The policy reaches {len(self._actions)} states, of which the first "
                f"{len(self._states)} are shown. The full derivation has all, with exact values."
            )
        for place in self._places():
            value = self._rounded(show(self._work.measure.at(*place)))
            if len(place) == 1:
                parts: list[Expr] = [mu(*place, action) for action in self._actions[place[0]]]
            else:
                parts = [term for writer in writers for term in writer.share((place[0], place[1]))]
            note = enclosure.in_words(self._work.measure.at(*place))
            yield equal(
                mu(*place),
                *([added(parts)] if 0 < len(parts) <= 6 else []),
                value,
                reason=(note,) if note else (),
            )
        if not self._summary and len(self._work.measure.pairs) < len(self._work.mdp.pairs()):
            yield say("Every other pair has occupancy 0.")

    def _markov(self, rows: dict[Place, Expr], unsure: bool) -> Iterator[Step]:
        if infinite := self._work.measure.infinite_states:
            yield say(
                mu(min(infinite)),
                " is infinite, so the ratio that defines ",
                TILDE,
                " is undefined.",
            )
            return
        for (state, action), value in rows.items():
            ratio = multiplied([mu(state, action), call("inv", mu(state))])
            yield equal(tilde(state, action), ratio, self._rounded(value))
        if unsure or len(self._actions) < len(self._work.mdp.effects):
            rest = "." if self._work.equivalence else ", and any row there would serve."
            yield say(f"A state whose occupancy is 0 has no row{rest}")

    def _check(self, show: Show) -> Iterator[Step]:
        """Write π̃'s flow equation, and substitute μ^π into it."""
        work = self._work
        if self._summary:
            yield say(
                mu(), " solves the flow equation of ", TILDE, ", as was checked at every state."
            )
            return
        inflows = {
            state: [
                (pair, show(work.discount * moves[state]))
                for pair, moves in work.moves.items()
                if state in moves and work.discount
            ]
            for state in self._states
        }
        yield say("The occupancy of ", TILDE, " solves its flow equation:")
        for state, inflow in inflows.items():
            terms = [multiplied([x, tilde(*pair), mu(pair[0], of=TILDE)]) for pair, x in inflow]
            yield equal(mu(state, of=TILDE), added([show(work.start.get(state, ZERO)), *terms]))
        s, a = ANY_STATE, ANY_ACTION
        definition = compare(multiplied([tilde(s, a), mu(s)]), "==", mu(s, a))
        yield say("So does ", mu(), ". Put it into the right side, with ", definition, ":")
        for state, inflow in inflows.items():
            first = show(work.start.get(state, ZERO))
            named = added([first, *(multiplied([x, mu(*pair)]) for pair, x in inflow)])
            filled = added(
                [first, *(multiplied([x, show(work.measure.at(*pair))]) for pair, x in inflow)]
            )
            middle = [filled] if len(text(filled)) <= _LONGEST_SUBSTITUTION else []
            yield equal(named, *middle, show(work.measure.at(state)), mu(state))

    def _uniqueness(self) -> Iterator[Step]:
        if self._work.discount == ONE:
            yield say(
                "Both measures are 0 off the states that ", PI, " reaches, and under ", TILDE,
                " the episode can end from each of those. So the powers of its transition matrix "
                "tend to 0 there, and the flow equation has only one solution.",
            )  # fmt: skip
        else:
            yield say(
                "The discount is below 1, so the right side of the flow equation shrinks the "
                "distance between any two measures, and the equation has only one solution."
            )
        yield say(
            "Hence ", SAME, " at every state and, on multiplying by ", TILDE, ", at every pair. ",
            call("qed"),
        )  # fmt: skip
