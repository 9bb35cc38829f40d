"""Put the derivations for the parts of a region together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from occproof.decide.piece import Piece, explore
from occproof.errors import Undecided, Undefined
from occproof.explain.policies import policy_in_words
from occproof.explain.terms import policy_symbol
from occproof.explain.vocabulary import PI
from occproof.formulas.piecewise import local_conditions
from occproof.model.derivation import Heading, Part, PolicyDerivation, Step, listed, say
from occproof.model.problem import Problem
from occproof.syntax.tree import Expr, Label

Case = tuple[Part, list[Step]]

MARKOV = Heading(3, ("Markov policy",))
NAMES_OF_PI = ("pi", "π")
"""A policy with one of these names needs no other letter in its section."""


def failed(conditions: tuple[Expr, ...], reason: Undefined | Undecided) -> Case:
    """Return the case of a piece on which the work is undefined or undecided."""
    word = "undefined" if isinstance(reason, Undefined) else "undecided"
    return Part(conditions, word, reason.args[0]), [say(f"{word.title()}: {reason.args[0]}.")]


def heading(name: str) -> Heading:
    return Heading(1, ("The policy ", policy_symbol(Label(name))))


def account(name: str, cases: Sequence[Case], about: Iterable[Step] = ()) -> PolicyDerivation:
    """Join a policy's cases under its heading, after the steps `about` it."""
    steps: list[Step] = [heading(name), *about]
    if name not in NAMES_OF_PI:
        steps.append(say("In the rest of this section, write ", PI, " for it."))
    for number, (part, own) in enumerate(cases, 1):
        if len(cases) > 1:
            steps.append(Heading(2, (f"Case {number}: ", *listed(part.conditions))))
        steps += own
    return PolicyDerivation(name, tuple(steps), tuple(part for part, _ in cases))


def before_markov(case: Case) -> Case:
    """Return a case without its steps on π̃, which begin at the heading `MARKOV`."""
    part, steps = case
    return part, [*takewhile(lambda step: step != MARKOV, steps)]


def by_pieces(
    problem: Problem, name: str, write: Callable[[Piece], Case], *, markov: bool = True
) -> PolicyDerivation:
    """Run `write` on each piece that it needs, and fill in that piece's conditions."""
    region, cases = problem.region, []
    for piece, found in (x for whole in region.pieces for x in explore(whole, write)):
        conditions = local_conditions(region, piece)
        if isinstance(found, Undefined | Undecided):
            cases.append(failed(conditions, found))
        else:
            cases.append((replace(found[0], conditions=conditions), found[1]))
    cases = cases if markov else [*map(before_markov, cases)]
    return account(name, cases, policy_in_words(problem, name))
