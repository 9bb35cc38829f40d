"""The searches for a proof and for a counterexample to one claim, each at a growing effort."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from occproof import limits
from occproof.claims.freedom import is_free
from occproof.claims.theorems import Reading, theorems
from occproof.claims.verdict import Decision, Verdict, by_evaluation, undecided
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import Undecided
from occproof.explain.theorems import proof_steps
from occproof.general.theorem import NoProof
from occproof.general.vocabulary import Outside
from occproof.model.mdp import GeneralMDP
from occproof.model.problem import Claim, Problem
from occproof.model.spaces import as_finite
from occproof.search import entries
from occproof.search.abstraction import generalised
from occproof.search.counterexamples import Search
from occproof.syntax.parser import parse

_ABSURD = "0 == 1"


class _Empty(Exception):
    """Nothing meets the claim's assumptions."""


def absurd(claim: Claim) -> Claim:
    """Return the claim that is false wherever this one's assumptions hold."""
    return replace(claim, that=_ABSURD, statement=parse(_ABSURD))


class Attempts:
    """Each attempt returns a verdict, or None if it settles nothing."""

    def __init__(
        self,
        problem: Problem,
        claim: Claim,
        of_lemmas: trust.Rules,
        evaluated: Decision | None,
        explained: bool,
    ) -> None:
        """`evaluated` is the outcome of evaluating the claim, if that has been tried in vain."""
        self._problem, self._claim, self._of_lemmas = problem, claim, of_lemmas
        self._evaluated, self._explained = evaluated, explained
        self._search = Search(problem, claim)
        self._failure: Undecided | None = None
        self.at_each_effort = self.counterexample, self.proof

    def first(self, attempts: Iterable[Callable[[], Decision | None]]) -> Decision | None:
        """Return the first verdict, or else say why there is none. None is for an empty region."""
        for attempt in attempts:
            try:
                with trust.only_searching():
                    found, rules = trust.traced(attempt)
            except _Empty:
                return None
            if found:
                trust.cite(*rules)
                return found
        if self._search.undefined:
            found, rules = self._search.undefined
            trust.cite(*rules)
            return replace(found, reason=f"{found.reason}; it was not found to be false anywhere")
        return self._evaluated or undecided(self._why())

    def _why(self) -> str:
        searched = "no small counterexample was found"
        if isinstance(self._failure, NoProof):
            return f"{searched}, and {self._failure}. A lemma in `using` may close the gap"
        if isinstance(self._failure, Outside):
            return f"{searched}, and it lies outside the fragment: {self._failure}"
        return f"{searched}, and {self._failure}"

    def evaluation(self) -> Decision | None:
        if (found := by_evaluation(self._problem, self._claim)) is None:
            raise _Empty
        self._evaluated = found
        return None if found.verdict is Verdict.UNDECIDED else found

    def by_entries(self) -> Decision | None:
        return entries.by_entries(self._problem, self._claim)

    def counterexample(self, effort: int) -> Decision | None:
        return self._search.run(effort)

    @cached_property
    def _readings(self) -> list[Reading]:
        """The claim on every MDP, and then on its own, if that is written and small enough."""
        problem, claim = self._problem, self._claim
        if isinstance(problem.mdp, GeneralMDP):
            return [Reading(problem, claim)]
        found = [x for x in [generalised(problem, claim)] if x]
        mdp = as_finite(problem.mdp)
        if mdp and is_free(problem, [claim.statement, *claim.assumptions]):
            if len(mdp.pairs()) <= limits.LISTED_PAIRS:
                found.append(Reading(problem, claim))
            elif not found:
                self._failure = Undecided(
                    "a claim that names states or actions is proved for a free policy only on an "
                    f"MDP with up to {limits.LISTED_PAIRS} pairs"
                )
        return found

    def proof(self, effort: int) -> Decision | None:
        is_hopeless = self._failure is not None and not isinstance(self._failure, NoProof)
        if is_hopeless or self._search.undefined or not self._readings:
            return None
        try:
            found = theorems(self._readings, effort)
        except Undecided as reason:
            self._failure = reason
            return None
        if not self._has_instance([piece for piece, _ in found]):
            return undecided("it follows from its assumptions, but no instance of them was found")
        trust.cite(*self._of_lemmas)
        if any(isinstance(x.problem.mdp, GeneralMDP) and x.problem.mdp.ragged for _, x in found):
            trust.cite(Rule.PADDING)
        steps = proof_steps(self._problem, self._claim, found) if self._explained else ()
        return Decision(Verdict.PROVED, proof=tuple(steps))

    @trust.only_searching()
    def _has_instance(self, pieces: Sequence[Piece]) -> bool:
        """Return whether something is confirmed to meet the assumptions, or raise `_Empty`."""
        problem, claim = self._problem, self._claim
        if not pieces:
            raise _Empty
        if not claim.assumptions and not problem.functions:
            return any(True for _ in problem.region.points_of(pieces))
        search = Search(problem, absurd(claim), shrinks=False)
        if search.run(0) or search.run(1):
            return True
        with suppress(Undecided):
            theorems([x._replace(claim=absurd(x.claim)) for x in self._readings], 0)
            raise _Empty
        return search.run(2) is not None
