"""The opening of a derivation: the parameters' conditions, and the MDP."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from flint import fmpq

from occproof.algebra.scalar import ONE
from occproof.explain.freedom import any_mdp, free_parts, free_things
from occproof.explain.naming import named
from occproof.explain.policies import draw_in_words, law_in_words, position_in_words
from occproof.explain.tables import MOST_ROWS, transitions
from occproof.explain.terms import typeset_in
from occproof.model.derivation import Heading, Prose, Step, equal, joined, listed, say
from occproof.model.mdp import END, FiniteMDP, GeneralMDP, Pair, Transition
from occproof.model.policy import VALUE, Home, Unsupported
from occproof.model.problem import Definition, Problem, with_functions
from occproof.model.spaces import ACTION, STATE, IntervalMDP, NoMDP
from occproof.model.walk import OTHERS, Walk, position_of
from occproof.syntax.binders import substituted
from occproof.syntax.notation import text
from occproof.syntax.tree import (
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
)


def title(problem: Problem) -> Iterator[Step]:
    if problem.title:
        yield Heading(0, (problem.title,))
    if problem.source:
        yield say(f"Source: {problem.source}")


def setting(problem: Problem, pictures: Iterable[Step] = ()) -> list[Step]:
    return [*title(problem), *named(problem, untitled_setting(problem, pictures))]


def untitled_setting(problem: Problem, pictures: Iterable[Step]) -> Iterator[Step]:
    region, mdp = problem.region, problem.mdp
    yield Heading(1, ("Setting",))
    yield from map(say, problem.notes)
    integers: list[Expr] = [Name(p.name) for p in region.parameters if p.integer]
    conditions = [*region.conditions, *(compare(Name(n), "==", x) for n, x in region.constants)]
    if conditions or integers:
        kind = " is an integer" if len(integers) == 1 else " are integers"
        whole = (*listed(integers), kind) if integers else ()
        joint = ["; "] if conditions and integers else []
        yield say("Throughout, ", *listed(conditions), *joint, *whole, ".")
    bounded = names_within(region.conditions)
    if free := [Name(p.name) for p in region.parameters if not p.integer and p.name not in bounded]:
        yield say(*listed(free), " may be any real", " numbers." if free[1:] else " number.")
    opening: Prose = "The discount is ", mdp.discount
    if mdp.horizon is not None:
        opening = *_horizon(mdp.horizon), " ", *opening
    match mdp:
        case FiniteMDP():
            yield from _finite(mdp, opening)
            yield from pictures
        case GeneralMDP():
            yield any_mdp(mdp, opening)
        case NoMDP():
            pass
        case Walk():
            yield from _walk(mdp, opening)
        case IntervalMDP():
            yield from _interval(mdp, opening)
        case _:
            assert_never(mdp)
    for name, variant in problem.variants.items():
        yield from _variant(problem, name, variant)
    yield from free_things(problem)
    if problem.definitions:
        yield say("These are abbreviations:")
    yield from (abbreviation(problem, own) for own in problem.definitions.values())


def _horizon(horizon: Expr | None) -> Prose:
    if horizon is None:
        return ("There is no horizon.",)
    return "The horizon is ", horizon, ": only that many steps count."


def abbreviation(problem: Problem, own: Definition) -> Step:
    head = Quantity(own.name, tuple(map(Name, own.arguments))) if own.arguments else Name(own.name)
    return equal(head, typeset_in(problem, own.body, own.arguments))


def utility_in_words(problem: Problem, name: str) -> Step:
    match problem.utilities[name]:
        case Label(kind):
            places = "pairs" if kind == "negentropy" else "states"
            term = multiplied([Quantity("#d"), call("log", Quantity("#d"))])
            return say(Quantity(name), f" is the sum over {places} of ", term, ".")
        case Call("kl", (policy,)):
            # By its name in the case, since π stands for each section's own policy.
            against = f" is the KL divergence from the occupancy of the policy “{text(policy)}”."
            return say(Quantity(name), against)
        case formula:
            return equal(Quantity(name, (Quantity("#d"),)), with_functions(formula, Quantity))


def _variant(problem: Problem, name: str, variant: Home) -> Iterator[Step]:
    mdp, formula = problem.mdp, problem.reward_formulas.get(name)
    words: Prose = (Label(name), " is a variant of the MDP", *free_parts(variant), ".")
    if variant.discount != mdp.discount:
        words += (" The discount is ", variant.discount, ".")
    if variant.horizon != mdp.horizon:
        words += (" ", *_horizon(variant.horizon))
    if isinstance(variant, Walk):
        assert isinstance(mdp, Walk)
        if variant.start != mdp.start:
            words += (
                " An episode starts in ",
                *law_in_words(variant.start, position_in_words),
                ".",
            )
        yield say(*words)
        yield from _walk_entries(variant, mdp)
        return
    changes: dict[Pair, Transition] = {}
    tables = variant if isinstance(variant, FiniteMDP) else variant.written
    if tables and isinstance(mdp, FiniteMDP):
        if tables.start != mdp.start:
            words += (" An episode starts in ", *law_in_words(tables.start), ".")
        for s, a in mdp.pairs():
            old, new = mdp.effects[s][a], tables.effects[s][a]
            if formula is not None:
                old, new = Transition(old.moves), Transition(new.moves)
            if old != new:
                changes[s, a] = new
    if changes:
        words += (f" It changes {len(changes)} {'pairs' if len(changes) > 1 else 'pair'}.",)
    yield say(*words)
    if 0 < len(changes) <= MOST_ROWS:
        assert isinstance(mdp, FiniteMDP)
        paid = (x.rewards or mdp.effects[s][a].rewards for (s, a), x in changes.items())
        yield transitions(changes, with_rewards=formula is None and any(paid))
    if formula is not None:
        reward = Quantity("#r", (Name("s"), Name("a")), upper=Label(name))
        yield equal(
            reward,
            typeset_in(problem, formula, ["s", "a"]),
            reason=("its mean reward, at every pair",),
        )


def _walk(walk: Walk, opening: Prose) -> Iterator[Step]:
    yield say(
        *opening, ". The states are the positions 0, 1, 2, …, and an episode starts in ",
        *law_in_words(walk.start, position_in_words), ". A step below 0 stays at 0. The ",
        "transitions and rewards are" if walk.rewards else "transitions are",
    )  # fmt: skip
    yield from _walk_entries(walk)


def _walk_entries(walk: Walk, first: Walk | None = None) -> Iterator[Step]:
    """Write the moves and rewards of those actions that have others in `first`."""
    n = Name(walk.position)
    for action, move in walk.moves.items():
        for step, chance in move.items() if not first or move != first.moves[action] else ():
            target = Label(END) if step == END else added([n, fmpq(int(step))])
            yield equal(Quantity("#P", (target,), call("list", n, Label(action))), chance)
    for action, table in walk.rewards.items():
        if first and table == first.rewards.get(action):
            continue
        earlier: list[Expr] = []
        for key in sorted(table, key=lambda key: key == OTHERS):
            here = n if key == OTHERS else position_of(key)
            rivals = [x for x in earlier if not (isinstance(x, fmpq) and isinstance(here, fmpq))]
            tests: list[Expr] = [compare(here, "!=", x) for x in rivals]
            for value, chance, _ in table[key]:
                value, chance = (substituted(x, {n.text: here}) for x in (value, chance))
                likely: list[Prose] = [] if chance == ONE else [("with chance ", chance)]
                notes = joined([*likely, *((test,) for test in tests)], ", ")
                yield equal(Quantity("#r", (here, Label(action))), value, reason=notes)
            earlier.append(here)


def _interval(mdp: IntervalMDP, opening: Prose) -> Iterator[Step]:
    start: Prose = ()
    if not isinstance(mdp.start, Unsupported):
        start = (
            " An episode starts at " if VALUE in mdp.start else " An episode starts ",
            *draw_in_words(mdp.start),
            ".",
        )
    yield say(
        *opening, ". The states are ", mdp.states.around(Name(STATE)), " and the actions ",
        mdp.actions.around(Name(ACTION)), ". The next state is ", mdp.next,
        ", and leaving the states ends the episode.", *start,
    )  # fmt: skip


def _finite(mdp: FiniteMDP, opening: Prose) -> Iterator[Step]:
    pairs = mdp.pairs()
    if len(pairs) > MOST_ROWS:
        yield say(*opening, f". The MDP has {len(mdp.effects)} states and {len(pairs)} pairs.")
        return
    effects = {(s, a): mdp.effects[s][a] for s, a in pairs}
    yield say(
        *opening, ", and an episode starts in ", *law_in_words(mdp.start), ". The transitions are"
    )
    yield transitions(effects, with_rewards=any(x.rewards for x in effects.values()))
