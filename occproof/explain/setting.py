"""The opening of a derivation: the parameters' conditions, and the MDP."""

from collections.abc import Iterator

from occproof.algebra.scalar import ONE
from occproof.algebra.syntax import Expr, Label, Name, Quantity, call, compare
from occproof.model.derivation import Heading, Prose, Step, equal, listed, say
from occproof.model.mdp import Law
from occproof.model.problem import Problem

_MOST_PAIRS = 24


def setting(problem: Problem) -> Iterator[Step]:
    region, mdp = problem.region, problem.mdp
    if problem.title:
        yield Heading(0, (problem.title,))
    if problem.source:
        yield say(f"Source: {problem.source}")
    yield Heading(1, ("Setting",))
    integers: list[Expr] = [Name(p.name) for p in region.parameters if p.integer]
    conditions = [*region.conditions, *(compare(Name(n), "==", x) for n, x in region.constants)]
    if conditions or integers:
        kind = " is an integer" if len(integers) == 1 else " are integers"
        whole = (*listed(integers), kind) if integers else ()
        joint = ["; "] * bool(conditions and integers)
        yield say("Throughout, ", *listed(conditions), *joint, *whole, ".")
    opening = "The discount is ", mdp.discount
    pairs = mdp.pairs()
    if len(pairs) > _MOST_PAIRS:
        yield say(*opening, f". The MDP has {len(mdp.effects)} states and {len(pairs)} pairs.")
        return
    yield say(
        *opening, ", and an episode starts in ", *_described(mdp.start), ". The transitions are"
    )
    for state, action in pairs:
        for target, chance in mdp.effects[state][action].moves.items():
            given = call("list", Label(state), Label(action))
            yield equal(Quantity("P", (Label(target),), given), chance)


def _described(law: Law) -> Prose:
    if list(law.values()) == [ONE]:
        return (Label(*law),)
    words = [(", ", Label(state), " with chance ", chance) for state, chance in law.items()]
    return tuple(word for group in words for word in group)[1:]
