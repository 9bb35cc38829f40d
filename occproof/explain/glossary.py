"""Define each term that a case uses, in the notation in which its claims are set."""

from collections.abc import Iterable, Iterator

from occproof.explain.terms import typeset
from occproof.explain.vocabulary import PI
from occproof.model.derivation import Prose, Step, say
from occproof.model.policy import FromFormula
from occproof.model.problem import Problem
from occproof.syntax.parser import parse
from occproof.syntax.tree import Call, Expr, Name, Quantity, call, is_call, walk

_NORMALISED = "times 1 minus the discount"
_UNDER_A_HORIZON = "over the sum of the discounts of the times that count"
_UTILITY = "the utility $f$"
_MEAN = "the mean of the empirical distributions of $K$ independent episodes of $P$"
_WEIGHTED = "the per-decision importance-sampling estimate of $value(P)$ from one episode of $B$"

# Formulas stand between dollar signs, as they would be typed. The first is what is defined.
DEFINITIONS = [
    "$mu(P, s, a)$ is the occupancy of a pair: the expected discounted number of times that $P$ "
    "plays $a$ in $s$, the first step included. It is not normalised, and may be infinite.",
    "$mu(P, s)$ is the occupancy of a state: the expected discounted number of visits of $P$ to "
    "$s$, the first step included. It is not normalised, and may be infinite.",
    "$mu(P)$ is the whole mass of the occupancy: the expected discounted number of steps of $P$.",
    "$markov(P)$ is the Markov policy of $P$: the stationary policy that plays $a$ in $s$ with "
    "the chance $mu(P, s, a) / mu(P, s)$.",
    "$prob(P, s, a)$ is the chance that the stationary policy $P$ plays $a$ in $s$.",
    "$value(P)$ is the value of $P$: the expected discounted sum of its rewards, from the start.",
    "$V(P, s)$ is the expected discounted sum of the rewards of $P$, started afresh in $s$.",
    "$Q(P, s, a)$ is the expected discounted sum of the rewards from playing $a$ in $s$, and "
    "following $P$ after that.",
    "$surrogate(P, B)$ is the sum of $mu(B, s) * prob(P, s, a) * (Q(B, s, a) - V(B, s))$ over all "
    "pairs.",
    "$best_value()$ is the supremum of $value(P)$ over all policies, with or without memory.",
    "$best_value(s)$ is the supremum of $V(P, s)$ over all policies, with or without memory.",
    "$optimal(P)$ says that $value(P) == best_value()$.",
    "$reward(s, a)$ is the mean reward for playing $a$ in $s$.",
    "$trans(s, a, x)$ is the chance that playing $a$ in $s$ leads to $x$.",
    "$start(s)$ is the chance that an episode starts in $s$.",
    "$ends(P)$ is the chance that an episode of $P$ ends, whatever the discount.",
    "$reach(P, s)$ is the chance that $P$ is ever in $s$, whatever the discount.",
    "$path(P, s, a, x)$ is the chance that an episode of $P$ begins with these states and actions, "
    "of which there may be any number.",
    "$tv_mu(P, B)$ is half the sum of $abs(mu(P, s, a) - mu(B, s, a))$ over all pairs.",
    "$share_inf(P, s, a)$ is the lower limit of $mu(P, s, a) / mu(P, s)$, with both cut off at a "
    "time that grows.",
    "$share_sup(P, s, a)$ is the upper limit of $mu(P, s, a) / mu(P, s)$, with both cut off at a "
    "time that grows.",
    "$atom(P, x)$ is the occupancy of the single state $x$ under $P$.",
    "$density(P, x)$ is the density of the occupancy of $P$ at the state $x$.",
    "$density(P, x, a)$ is the density of the occupancy of $P$ at the state $x$ and action $a$.",
    "$mass(P, x, w)$ is the occupancy under $P$ of the states strictly between $x$ and $w$.",
    "$equivalent(P, B)$ says that the two policies have the same occupancy: the same expected "
    "discounted visits to each set of states and actions.",
    "$finite(P)$ says that the expected discounted number of steps of $P$ is finite.",
    "$sigma_finite(P)$ says that countably many sets, each with a finite occupancy under $P$, "
    "cover the states.",
    "$realizable(P)$ says that some stationary policy has the occupancy of $P$.",
    "$conserves(P)$ says that the occupancy of $P$ solves the flow equation: at each state, it is "
    "the chance of starting there plus the discounted inflow.",
    "$covers(P, B)$ says that each finite trajectory that is possible under $B$ is possible under "
    "$P$.",
    "$always_finite()$ says that every policy has a finite occupancy.",
    "$gain(P)$ is the expected long-run mean reward a step under $P$. It ignores the discount.",
    "$gain(P, s)$ is the expected long-run mean reward a step under $P$, started afresh in $s$. It "
    "ignores the discount.",
    "$bias(P, s)$ is the long-run mean of the expected running sums of reward minus gain, under "
    "$P$ from $s$.",
    "$moment(P, k)$ is the expected power $k$ of the discounted sum of one episode's rewards.",
    f"$moment(P, k, B)$ is the expected power $k$ of {_WEIGHTED}.",
    "$variance(P)$ is the variance of the discounted sum of one episode's rewards under $P$.",
    f"$variance(P, B)$ is the variance of {_WEIGHTED}.",
    f"$d(P, s)$ is the normalised occupancy: $mu(P, s)$ {_NORMALISED}.",
    f"$d(P, s, a)$ is the normalised occupancy: $mu(P, s, a)$ {_NORMALISED}.",
    "$avg(P, s)$ is the expected long-run share of the time that $P$ spends in $s$.",
    "$avg(P, s, a)$ is the expected long-run share of the time that $P$ plays $a$ in $s$.",
    "$d_var(P, s)$ is the variance of one episode's normalised discounted visits to $s$.",
    "$d_var(P, s, a)$ is the variance of one episode's normalised discounted plays of $a$ in $s$.",
    "$d_var(P)$ is the sum of $d_var(P, s, a)$ over all pairs.",
    "$avg_var(P, s)$ is the variance of one episode's long-run share of time in $s$.",
    "$avg_var(P, s, a)$ is the variance of one episode's long-run share of plays of $a$ in $s$.",
    "$avg_var(P)$ is the sum of $avg_var(P, s, a)$ over all pairs.",
    f"$trials(f, P, K)$ is the expected value of {_UTILITY} at {_MEAN}. Each is of the normalised "
    "discounted visits. For an infinite $K$, it is the utility of their expectation.",
    f"$trials(f, P, K, H)$ is the expected value of {_UTILITY} at {_MEAN}. Each is of the "
    "discounted visits in the first $H$ steps, normalised by the sum of their discounts.",
    f"$avg_trials(f, P, K)$ is the expected value of {_UTILITY} at {_MEAN}. Each is of long-run "
    "shares of time. For an infinite $K$, it is the utility of their expectation.",
    f"$deviation(f, P, K, H, c)$ is the chance that {_UTILITY} is more than $c$ from "
    f"$trials(f, P, oo)$ at {_MEAN}, each cut off after $H$ steps.",
    "$convex(f, c)$ says that $f$, less $c/2$ times the squared norm of its argument, is convex on "
    "the simplex.",
    "$unichain()$ says that every deterministic stationary policy has one recurrent class.",
    "$abscissa(M)$ is the greatest real part of an eigenvalue of the matrix $M$.",
    "$radius(M)$ is the greatest modulus of an eigenvalue of the matrix $M$.",
    "$psd(M)$ says that the matrix $M$ is symmetric and positive semidefinite.",
    "$defined(x)$ says that $x$ has a value.",
    "$diff(x, w)$ is the partial derivative of $x$ in the parameter $w$.",
    "$x @ w$ is $x$ in the variant $w$ of the MDP. A policy that is so marked is run there.",
]
_CLASSES = {
    "policies": "all policies, with or without memory",
    "stationary": "the policies whose chances depend on the present state alone",
    "deterministic": "the stationary policies that play one action at each state",
}

Key = tuple[str, int]
"""A term's name, and its number of arguments."""


def _keys(trees: Iterable[Expr]) -> set[Key]:
    calls = (x for tree in trees for x in walk(tree) if isinstance(x, Call))
    return {(x.head, 4 if x.head == "path" else len(x.args)) for x in calls}


def _formulas(definition: str) -> list[Expr]:
    return [*map(parse, definition.split("$")[1::2])]


def key_of(definition: str) -> Key:
    [key] = _keys(_formulas(definition)[:1])
    return key


def _typed(problem: Problem) -> Iterator[Expr]:
    """Yield every formula of the case that may hold a term, as it was typed."""
    yield from (parse(x) for claim in problem.claims for x in (claim.that, *claim.assume))
    yield from (own.body for own in problem.definitions.values())
    yield from (x.typed for x in problem.policies.values() if isinstance(x, FromFormula))
    yield from problem.reward_formulas.values()
    yield from problem.utilities.values()


def _in_prose(problem: Problem, definition: str) -> Prose:
    policies = {"P": Quantity("pi") if "pi" in problem.policies else PI, "B": Quantity("#β")}
    letters: set[str] = set()

    def ours(x: Expr) -> Expr:
        """Give each letter a name that will look like none of the user's."""
        if isinstance(x, Name) and x.text.isalpha():
            letters.add(f"#{x.text}")
            return policies.get(x.text, Name(f"#{x.text}"))
        return Call(x.head, tuple(map(ours, x.args))) if isinstance(x, Call) else x

    if any(mdp.horizon is not None for mdp in (problem.mdp, *problem.variants.values())):
        definition = definition.replace(_NORMALISED, _UNDER_A_HORIZON)
    parts = enumerate(definition.split("$"))
    return tuple(typeset(ours(parse(x)), letters) if i % 2 else x for i, x in parts if x)


def glossary(problem: Problem, also: Iterable[Key] = ()) -> Iterator[Step]:
    """Define the terms that a case uses, `also` these, and those that their definitions use."""
    own = {*problem.definitions, *problem.functions}
    wanted, entries = _keys(_typed(problem)) - own | {*also}, {key_of(x): x for x in DEFINITIONS}
    while (
        more := _keys(y for key in wanted & entries.keys() for y in _formulas(entries[key]))
        - wanted
    ):
        wanted |= more
    yield from (say(*_in_prose(problem, x)) for key, x in entries.items() if key in wanted)
    nodes = [x for tree in _typed(problem) for x in walk(tree)]
    ranges = {x.args[1] for x in nodes if is_call(x, "in")}
    for word, members in _CLASSES.items():
        if Name(word) in ranges:
            yield say(f"Under sup or inf, the class “{word}” holds {members}.")
    if any(is_call(x, "d[]") for tree in problem.utilities.values() for x in walk(tree)):
        entry = call("d[]", Name("#s"))
        yield say(
            "In a utility, ",
            entry,
            " is its argument's mass at ",
            Name("#s"),
            ", and so for a pair.",
        )
