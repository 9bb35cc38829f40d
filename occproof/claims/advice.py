"""What to try when a claim stays undecided. No verdict rests on it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.scalar import variable
from occproof.claims.evaluator import ClaimEvaluator, uses_model
from occproof.claims.terms import TERMS
from occproof.decide import trust
from occproof.decide.describe import functions_in
from occproof.decide.piece import Piece, explore
from occproof.errors import Undecided, in_a_list
from occproof.model.mdp import GeneralMDP
from occproof.model.problem import Claim, Problem
from occproof.syntax.notation import text
from occproof.syntax.tree import OVER, Call, Expr, Label, Name, names_within, walk

_MOST_NAMED, _MOST_LISTED = 3, 6
_POINTS_TRIED = 2


def _varied(expr: Expr) -> Iterator[Expr]:
    """Yield the parameters that a limit or a supremum runs through, which fixing would not help."""
    for node in walk(expr):
        if isinstance(node, Call) and node.head in ("limit", OVER):
            yield from walk(node.args[1])


def _open_parameters(problem: Problem, claim: Claim) -> list[Parameter]:
    """Return the parameters that a claim may depend on, the integers first."""
    statements = claim.statement, *claim.assumptions
    names = names_within(statements)
    if any(map(uses_model, statements)):
        words = names | {x.text for own in statements for x in walk(own) if isinstance(x, Label)}
        policies = [policy for name, policy in problem.policies.items() if name in words]
        names |= names_within((problem.mdp, policies))
    constants = problem.region.constants
    while more := names_within([x for name, x in constants if name in names]) - names:
        names |= more
    varied = set(_varied(claim.statement))
    used = (p for p in problem.region.parameters if p.name in names and Name(p.name) not in varied)
    return sorted(used, key=lambda p: not p.integer)


def _worth_fixing(piece: Piece, used: Iterable[Parameter]) -> list[Parameter]:
    """Return those of `used` that are inside the functions that bound a piece, or else all.

    If some are integers, return only those: once they are fixed, powers and sums are polynomials.
    """
    behind = {p: parameters_in(piece.evaluate(variable(p))) for p in used}
    atoms = (atom for x, _ in piece.constraints for atom in functions_in(x))
    inside = {p for atom in atoms for p in parameters_in(variable(atom))}
    free = [p for p, own in behind.items() if own]
    found = [p for p in free if behind[p] & inside] or free
    return [p for p in found if p.integer] or found


def _fixing(parameters: list[Parameter]) -> str:
    return f"fixing {in_a_list([p.name for p in parameters[:_MOST_NAMED]], 'or')}"


@trust.only_searching()
def advised(
    problem: Problem, claim: Claim, reason: str, piece: Piece, assumed_on: Sequence[Piece]
) -> str:
    """Add what to try to the reason why a claim is left open on a piece.

    It does not say to fix a parameter if the claim is undecided at a single point too.
    """
    region, used = problem.region, _open_parameters(problem, claim)
    if not (hard := _worth_fixing(piece, used)):
        return reason

    def holds(point: Piece) -> bool:
        return all(map(ClaimEvaluator(point, problem).truth, (*claim.assumptions, claim.statement)))

    samples = piece.samples or (point for own in assumed_on for point in own.samples)
    failures = []
    for point in filter(None, map(region.afresh, islice(samples, _POINTS_TRIED))):
        place = region.location(point, [Name(p.name) for p in used])
        place = place if len(used) <= _MOST_LISTED else " at a single point"
        [(_, outcome)] = explore(point, holds)
        if outcome is True:
            [example] = map(text, region.settings(point, Name(hard[0].name)))
            fixing = f'{_fixing(hard)}, as with assume = "{example}"'
            return f"{reason}. It holds{place}. Try {fixing}, or a narrower range"
        if isinstance(outcome, Undecided):
            failures.append(
                reason if str(outcome) == reason else f"{reason}. Even{place}, {outcome}"
            )
    return [*failures, f"{reason}. Try {_fixing(hard)}, or a narrower range"][0]


def when_out_of_time(problem: Problem, claim: Claim) -> str:
    """Return a sentence to add to the reason, for a claim that ran out of time."""
    if isinstance(problem.mdp, GeneralMDP):
        from occproof.general.translate import FRAGMENT  # Claims on written MDPs seldom load it.

        heads = (x.head for x in walk(claim.statement) if isinstance(x, Call))
        if outside := next((x for x in heads if x in TERMS and x not in FRAGMENT), None):
            return f". More time can refute it but not prove it: {outside} is outside the fragment"
    used = _open_parameters(problem, claim)
    return ". Try a longer limit" + (f", or {_fixing(used)}" if used else "")
