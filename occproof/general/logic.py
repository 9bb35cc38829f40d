"""Reduce a statement to signs of sums, by the rules of logic, and have each sign searched for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice, product

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.decide.piece import Split
from occproof.errors import TooLarge
from occproof.general.checker import checked
from occproof.general.facts import Clause, Facts
from occproof.general.hypotheses import assume
from occproof.general.lines import Guide, Lines
from occproof.general.meanings import Bracket, Choice, Member
from occproof.general.polarity import bounded_the_wrong_way, on_the_wrong_side
from occproof.general.proofs import (
    Lemma,
    Move,
    Parts,
    Proof,
    Reason,
    Supposition,
    combinations_in,
    reasons_of,
)
from occproof.general.search import ABSURD, Sample, Search, samples
from occproof.general.statements import (
    FALSE,
    TRUE,
    HasSign,
    Junction,
    Quantified,
    Statement,
    all_of,
    any_of,
    for_all,
    for_some,
    has_sign,
    sums_in,
)
from occproof.general.tensors import (
    ACTION,
    STATE,
    Factor,
    Index,
    Sum,
    Symbol,
    constant,
    fresh,
    sort_of,
)
from occproof.general.vocabulary import Vocabulary

GLANCE = -1
"""An effort below the least, for what is tried in passing."""
EFFORTS = {
    GLANCE: (40, 120),
    0: (300,),
    1: (600, 1000, 1500),
    2: (2200, 3200, 5000, 8000, 12_000),
}
"""For each effort, the numbers of lines at which a linear program is tried."""
_MOST_INSTANCES = 6

Attempt = Callable[[Facts], Proof | None]


class Prover:
    """Each method returns a proof, or None if it finds none with that effort."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._piece = vocabulary, vocabulary.piece
        self._lines = 0

    @cached_property
    def _samples(self) -> list[Sample]:
        return samples(self._piece)

    def prove(self, facts: Facts, goal: Statement, effort: int) -> Proof | None:
        match goal:
            case Junction(True, parts):
                return _each(self.prove(facts, part, effort) for part in parts)
            case Junction(False, ()):
                return self._sign(facts, ABSURD, effort)
            case Junction(False, parts):
                return self._alternatives(facts, parts, effort)
            case Quantified(True):
                return self._for_all(facts, goal, effort)
            case Quantified(False):
                instances = (
                    self.prove(facts, x, min(effort, 0))
                    for x in _instances(facts, goal.indices, goal.body)
                )
                return _first(instances) or self._contrary(facts, goal, effort)
            case HasSign(x, Sign.NONZERO):
                sides = (self.prove(facts, has_sign(y, Sign.POSITIVE), effort) for y in (x, -x))
                return _first(sides) or self._contrary(facts, goal, min(effort, 1))
            case HasSign(x, Sign.ZERO):
                bounds = [has_sign(y, Sign.NONNEGATIVE) for y in (x, -x)]
                return self._equality(facts, (), goal, bounds, effort)
        assert isinstance(goal, HasSign)
        return self._sign(facts, goal, effort)

    # Suppositions

    def suppose(
        self,
        facts: Facts,
        move: Move,
        indices: Sequence[Index],
        statement: Statement,
        then: Attempt,
    ) -> Proof | None:
        """Fix some indices, suppose a statement, and go on. An unused supposition is left out."""
        inner, reason = Facts(facts, tuple(indices)), Reason((_WORDS[move],))
        assume(self._vocabulary, inner, statement, reason)
        if (proof := self.with_witnesses(inner, then)) is None:
            return None
        # Going through a clause, or scaling by a positive sum, leaves no reason in a combination.
        is_used = (
            inner.own_clauses
            or inner.positive != facts.positive
            or any(reason in reasons_of(x) for x in combinations_in(proof))
        )
        if move in (Move.WORST, Move.OTHERWISE) and not is_used:
            return proof
        return Supposition(move, tuple(indices), statement, proof)

    def with_witnesses(self, facts: Facts, then: Attempt) -> Proof | None:
        """Fix indices for each new fact that says that some exist, and go on."""
        found = [x for own in facts.own_clauses if not own.indices for x in _existential(own)]
        if not found:
            return then(facts)
        opened = [x.opened() for x in found]
        indices = [index for own, _ in opened for index in own]
        return self.suppose(facts, Move.WITNESS, indices, all_of(*(x for _, x in opened)), then)

    def _alternatives(self, facts: Facts, parts: Sequence[Statement], effort: int) -> Proof | None:
        def by(k: int, effort: int) -> Proof | None:
            others = any_of(*parts[:k], *parts[k + 1 :]).negation()
            return self.suppose(
                facts, Move.OTHERWISE, (), others, lambda inner: self.prove(inner, parts[k], effort)
            )

        last = len(parts) - 1
        levels = range(GLANCE, min(effort, 0) + 1)
        quick = _first(by(k, level) for level in levels for k in range(last, -1, -1))
        return quick or (by(last, effort) if effort > 0 else None)

    def _contrary(self, facts: Facts, goal: Statement, effort: int) -> Proof | None:
        return self.suppose(
            facts, Move.CONTRARY, (), goal.negation(), lambda x: self.prove(x, FALSE, effort)
        )

    def _for_all(self, facts: Facts, goal: Quantified, effort: int) -> Proof | None:
        if isinstance(goal.body, Junction) and goal.body.is_all:
            return self.prove(
                facts, all_of(*(for_all(goal.indices, x) for x in goal.body.parts)), effort
            )
        indices, body = goal.opened()
        if not isinstance(body, HasSign) or body.signs == Sign.NONZERO:
            return self.suppose(
                facts, Move.ANY_INDICES, indices, TRUE, lambda x: self.prove(x, body, effort)
            )
        if body.signs == Sign.ZERO:
            assert isinstance(goal.body, HasSign)
            sides = [
                for_all(goal.indices, has_sign(x, Sign.NONNEGATIVE))
                for x in (goal.body.sum, -goal.body.sum)
            ]
            return self._equality(facts, indices, body, sides, effort)
        # If the goal fails, it fails where its sum is least, and that is at most 0.
        assert isinstance(goal.body, HasSign)
        is_least = for_all(goal.indices, has_sign(goal.body.sum - body.sum, Sign.NONNEGATIVE))
        worst = all_of(is_least, has_sign(body.sum, Sign.NONPOSITIVE))

        def at_indices(inner: Facts) -> Proof | None:
            return self.prove(inner, body, GLANCE) or self.suppose(
                inner, Move.WORST, (), worst, lambda x: self.prove(x, body, effort)
            )

        return self.suppose(facts, Move.ANY_INDICES, indices, TRUE, at_indices)

    # Signs

    def _equality(
        self,
        facts: Facts,
        indices: tuple[Index, ...],
        goal: HasSign,
        sides: Sequence[Statement],
        effort: int,
    ) -> Proof | None:
        """Prove it at any `indices` as an identity, or else as two inequalities, its `sides`."""
        fixed = Facts(facts, indices)
        search = self._search(fixed, goal, set())
        proved: list[Proof] = []
        for level in range(GLANCE, effort + 1):
            found = self._continued(search, level)
            if not found and level == 0:
                found = _first(self._scaled(fixed, goal, GLANCE, set()))
            if found:
                return Supposition(Move.ANY_INDICES, indices, TRUE, found) if indices else found
            if level == GLANCE and effort != GLANCE:
                continue
            while (side := self.prove(facts, sides[len(proved)], level)) is not None:
                proved.append(side)
                if len(proved) == len(sides):
                    return Parts(tuple(proved))
        return None

    def _sign(
        self, facts: Facts, goal: HasSign, effort: int, view: Sum | None = None, cases: int = 1
    ) -> Proof | None:
        """`view` is the goal's sum, with the value of each extremum that was chosen on the way."""
        view = goal.sum if view is None else view
        if goal.sum.scalar is not None and (plain := checked(self._piece, facts, goal, [])):
            return plain
        for factor, choice in on_the_wrong_side(self._vocabulary, facts, view):
            if cases * len(choice.members) <= limits.PROOF_CASES:
                return self._by_members(facts, goal, effort, view, cases, factor, choice)
        attained = bounded_the_wrong_way(self._vocabulary, facts, view)
        search = self._search(facts, goal, attained)
        for level in range(GLANCE, effort + 1):
            if found := self._continued(search, level):
                return found
            # The other ways are many, so they lag one effort behind.
            if level > GLANCE and (
                other := _first(self._indirect(facts, goal, level - 1, attained))
            ):
                return other
        return None

    def _by_members(
        self,
        facts: Facts,
        goal: HasSign,
        effort: int,
        view: Sum,
        cases: int,
        factor: Factor,
        choice: Choice,
    ) -> Proof | None:
        """Go through the members that an extremum, at fixed indices, may be equal to."""
        symbol, places = factor
        members = choice.at(places)

        def case(indices: Sequence[Index], condition: Statement, value: Sum) -> Proof | None:
            new = {index: fresh(sort_of(index)) for index in indices}
            x = value.renamed(new)
            supposed = all_of(condition.renamed(new), has_sign(symbol(*places) - x, Sign.ZERO))
            return self.suppose(
                facts,
                Move.CASE if len(members) > 1 else Move.ATTAINED,
                [*new.values()],
                supposed,
                lambda inner: self._sign(
                    inner, goal, effort, view.replaced({factor: x}), cases * len(members)
                ),
            )

        none = any_of(*(for_some(x.indices, x.condition) for x in members)).negation()
        if none != FALSE and choice.head != "if":
            members.append(Member((), none, constant(0)))
        return _each(case(*member) for member in members)

    def _scaled(
        self, facts: Facts, goal: HasSign, effort: int, attained: set[Symbol]
    ) -> Iterator[Proof]:
        """Yield proofs of the goal times something that is known to be positive."""
        for positive in facts.positive if goal.sum else ():
            search = self._search(facts, HasSign(goal.sum * positive, goal.signs), attained)
            if found := self._up_to(search, effort):
                yield Supposition(Move.SCALED, (), has_sign(positive, Sign.POSITIVE), found)

    def _indirect(
        self, facts: Facts, goal: HasSign, effort: int, attained: set[Symbol]
    ) -> Iterator[Proof | None]:
        """Yield the outcomes of the ways to prove a sign that are tried if the plain one fails."""

        def directly(known: Facts, own: HasSign, means: set[Symbol]) -> Proof | None:
            return self._up_to(self._search(known, own, means), effort)

        yield from self._scaled(facts, goal, effort, attained)
        if effort > 0:
            return
        if facts.hypotheses and goal != ABSURD:
            yield directly(facts, ABSURD, attained)
        for clause, alternatives in islice(_ground_clauses(facts), _MOST_INSTANCES):
            inner = Facts(facts)
            inner.taken = (*facts.taken, clause)
            is_last = bool(clause.indices) or len(inner.taken) > 2

            def then(known: Facts) -> Proof | None:
                if is_last:  # noqa: B023
                    return directly(known, goal, attained) or directly(known, ABSURD, attained)
                return self._sign(known, goal, 0)

            yield _each(self.suppose(inner, Move.CASE, (), x, then) for x in alternatives)

    def _search(self, facts: Facts, goal: HasSign, attained: set[Symbol]) -> Search:
        """`attained` holds the extrema that may be written as means of their members."""
        vocabulary = self._vocabulary
        unused = {
            x for symbol, own in vocabulary.attained.items() if symbol not in attained for x in own
        }
        fixed = list(facts.fixed)
        if goal == ABSURD or not fixed:
            fixed += [fresh(sort) for sort in (STATE, ACTION) if sort not in map(sort_of, fixed)]
        splitting = vocabulary.splitting if facts.fixed and goal.signs != Sign.ZERO else []
        guide = Guide(
            self._samples[0].sign if self._samples else lambda _: 1,
            (lambda _: False) if goal.signs == Sign.ZERO else facts.is_nonnegative,
            {x for x in facts.signs if isinstance(vocabulary.meanings[x], Bracket)},
            {x for x, meaning in vocabulary.meanings.items() if isinstance(meaning, Choice)},
            unused,
        )
        lines = Lines(facts.relations, guide, fixed, splitting)
        lines.start_from((factors, guide.sign(x)) for factors, x in goal.sum)
        if goal.sum.scalar is not None:
            for hypothesis in facts.hypotheses:
                instances = _instances(
                    Facts(None, tuple(fixed)), hypothesis.indices, hypothesis.body
                )
                sums = (x for own in instances for x in sums_in(own))
                lines.start_from(product((y for x in sums for y in x.terms), (1, -1)))
        return Search(self._piece, facts, goal, lines)

    def _up_to(self, search: Search, effort: int) -> Proof | None:
        return _first(self._continued(search, level) for level in range(GLANCE, effort + 1))

    def _continued(self, search: Search, effort: int) -> Proof | None:
        for total in EFFORTS[effort]:
            before = len(search.lines.lines)
            if not search.lines.grow(total) and total != EFFORTS[GLANCE][0]:
                break
            self._lines += len(search.lines.lines) - before
            if found := search.combination(self._samples):
                return found
            if self._lines > limits.PROOF_LINES:
                raise TooLarge(f"no proof was found within the limit of {limits.PROOF_LINES} lines")
        return None

    # Lemmas

    def learn(
        self,
        facts: Facts,
        statement: Statement,
        follows: tuple[Statement, Reason] | None = None,
        effort: int = GLANCE,
    ) -> bool:
        """If a statement is quick to prove, add it to the facts, or what `follows` for a reason.

        Return whether it was proved.
        """
        with suppress(Split):  # No lemma is worth a split of the region.
            if (proof := self.prove(facts, statement, effort)) is not None:
                fact, reason = follows or (statement, Reason(()))
                assume(
                    self._vocabulary, facts, fact, replace(reason, lemma=Lemma(statement, proof))
                )
                return True
        return False


_WORDS = {
    Move.ANY_INDICES: "",
    Move.WITNESS: "the choice of indices",
    Move.WORST: "the choice of the worst place",
    Move.OTHERWISE: "the supposition",
    Move.CONTRARY: "the supposition",
    Move.ATTAINED: "the extremum being attained",
    Move.CASE: "this case",
}


def _each(proofs: Iterator[Proof | None]) -> Proof | None:
    found = []
    for proof in proofs:
        if proof is None:
            return None
        found.append(proof)
    return found[0] if len(found) == 1 else Parts(tuple(found))


def _first(proofs: Iterator[Proof | None]) -> Proof | None:
    return next((proof for proof in proofs if proof is not None), None)


def _instances(facts: Facts, indices: Sequence[Index], body: Statement) -> Iterator[Statement]:
    """Yield a statement at a few choices of fixed indices."""
    choices = product(*([j for j in facts.fixed if sort_of(j) == sort_of(i)] for i in indices))
    for at in islice(choices, _MOST_INSTANCES):
        yield body.renamed(dict(zip(indices, at, strict=True)))


def _existential(clause: Clause) -> list[Quantified]:
    only = clause.alternatives[0]
    return [only] if len(clause.alternatives) == 1 and isinstance(only, Quantified) else []


def _ground_clauses(facts: Facts) -> Iterator[tuple[Clause, tuple[Statement, ...]]]:
    """Yield disjunctions about fixed indices that have not been gone through, the latest first."""
    for clause in reversed(facts.clauses):
        if clause not in facts.taken and (clause.indices or not _existential(clause)):
            for own in _instances(facts, clause.indices, Junction(False, clause.alternatives)):
                assert isinstance(own, Junction)
                yield clause, own.parts
