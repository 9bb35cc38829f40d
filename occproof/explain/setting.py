"""The opening of a derivation: the parameters' conditions, and the MDP."""

from collections.abc import Iterator

from flint import fmpq

from occproof.algebra.scalar import ONE
from occproof.algebra.syntax import Expr, Label, Name, Quantity, added, call, compare
from occproof.model.derivation import Heading, Prose, Step, equal, listed, say
from occproof.model.mdp import END, FiniteMDP, Law
from occproof.model.policy import VALUE, Unsupported
from occproof.model.problem import Problem
from occproof.model.spaces import ACTION, STATE, IntervalMDP, Walk

_MOST_PAIRS = 24


def setting(problem: Problem) -> Iterator[Step]:
    region, mdp = problem.region, problem.mdp
    if problem.title:
        yield Heading(0, (problem.title,))
    if problem.source:
        yield say(f"Source: {problem.source}")
    yield Heading(1, ("Setting",))
    yield from map(say, problem.notes)
    integers: list[Expr] = [Name(p.name) for p in region.parameters if p.integer]
    conditions = [*region.conditions, *(compare(Name(n), "==", x) for n, x in region.constants)]
    if conditions or integers:
        kind = " is an integer" if len(integers) == 1 else " are integers"
        whole = (*listed(integers), kind) if integers else ()
        joint = ["; "] * bool(conditions and integers)
        yield say("Throughout, ", *listed(conditions), *joint, *whole, ".")
    opening = "The discount is ", mdp.discount
    if isinstance(mdp, Walk):
        yield from _walk(mdp, opening)
    elif isinstance(mdp, IntervalMDP):
        yield from _interval(mdp, opening)
    else:
        yield from _finite(mdp, opening)


def _walk(walk: Walk, opening: Prose) -> Iterator[Step]:
    n, start = Name(walk.position), _described({str(n): x for n, x in walk.start.items()})
    yield say(
        *opening, ". The states are the positions 0, 1, 2, …, and an episode starts in ", *start,
        ". A step below 0 stays at 0. The transitions are",
    )  # fmt: skip
    for action, move in walk.moves.items():
        for step, chance in move.items():
            target = Label(END) if step == END else added([n, fmpq(int(step))])
            yield equal(Quantity("P", (target,), call("list", n, Label(action))), chance)


def _interval(mdp: IntervalMDP, opening: Prose) -> Iterator[Step]:
    start: Prose = ()
    if not isinstance(mdp.start, Unsupported):
        [(kind, x)] = mdp.start.items()
        start = (" An episode starts " + ("at " if kind == VALUE else "with the density "), x, ".")
    yield say(
        *opening, ". The states are ", mdp.states.around(Name(STATE)), " and the actions ",
        mdp.actions.around(Name(ACTION)), ". The next state is ", mdp.next,
        ", and leaving the states ends the episode.", *start,
    )  # fmt: skip


def _finite(mdp: FiniteMDP, opening: Prose) -> Iterator[Step]:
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
