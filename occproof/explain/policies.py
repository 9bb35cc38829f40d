"""A policy, in words."""

from collections.abc import Callable, Iterable, Iterator
from typing import assert_never

from occproof.algebra.scalar import ONE, ZERO
from occproof.explain.terms import policy_symbol, typeset_in
from occproof.model.derivation import Prose, Step, joined, say
from occproof.model.mdp import Distribution, FiniteMDP, GeneralMDP
from occproof.model.policy import (
    VALUE,
    Clocked,
    DecisionRule,
    FiniteStateController,
    Free,
    FromFormula,
    Function,
    Improved,
    Markovianized,
    Mix,
    Options,
    Policy,
    Schedule,
    Stationary,
    Switch,
    Unsupported,
    uniform_distribution,
)
from occproof.model.problem import Problem
from occproof.model.spaces import IntervalMDP, NoMDP, as_finite
from occproof.model.walk import OTHERS, Walk, position_of
from occproof.syntax.tree import Expr, Label, Name, added

MOST_PAIRS = 24
"""An MDP with more is summarised, and its policies are not spelt out."""


def position_in_words(key: str) -> Expr:
    return Label(key) if key.isdecimal() else position_of(key)


def law_in_words(law: Distribution, name: Callable[[str], Expr] = Label) -> Prose:
    if list(law.values()) == [ONE]:
        return (name(*law),)
    return joined(((name(key), " with chance ", x) for key, x in law.items()), ", ", " and ")


def draw_in_words(draw: Distribution) -> Prose:
    """Write a value or a density on an interval."""
    [(kind, x)] = draw.items()
    if kind == VALUE:
        return (x,)
    return ("at random, with the density ", x)


def _rule(
    rule: DecisionRule,
    offered: Callable[[str], tuple[str, ...]],
    name: Callable[[str], Expr] = Label,
) -> Prose:
    def law(state: str) -> Prose:
        is_uniform = rule[state] == uniform_distribution(offered(state))
        return ("uniformly",) if is_uniform else law_in_words(rule[state])

    def place(state: str) -> Prose:
        return (" elsewhere",) if state == OTHERS else (" in ", name(state))

    laws = {state: law(state) for state in rule if len(offered(state)) > 1}
    if len(set(laws.values())) <= 1:
        return next(iter(laws.values()), ("the only action",))
    return joined(((*own, *place(state)) for state, own in laws.items()), ", ", ", and ")


def _switch(switch: Switch) -> Prose:
    keys = {"in mode": switch.mode, "from": switch.state, "by": switch.action, "to": switch.next}
    given: list[Prose] = [(f" {word} ", Label(x)) for word, x in keys.items() if x is not None]
    if switch.reward is not None:
        given.append((" with the reward ", switch.reward))
    return " After a step", *joined(given, ""), " the mode is ", *law_in_words(switch.to), "."


class _Describer:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._mdp = problem, problem.mdp
        self._names = {policy: name for name, policy in problem.policies.items()}

    def _rule(self, rule: DecisionRule) -> Prose:
        match mdp := self._mdp:
            case FiniteMDP(effects=effects):
                return _rule(rule, lambda state: tuple(effects[state]))
            case Walk(moves=moves):
                return _rule(rule, lambda _: tuple(moves), position_in_words)
            case IntervalMDP():
                return draw_in_words(rule[OTHERS])
            case GeneralMDP() | NoMDP():
                raise AssertionError("there are no states for a rule to name")
            case _:
                assert_never(mdp)

    def _inner(self, policy: Policy) -> Prose:
        """Describe a part: by its name if it has one and is not stationary, and else in full."""
        if isinstance(policy, Stationary) or policy not in self._names:
            return self(policy)
        return "follows the policy ", policy_symbol(Label(self._names[policy]))

    def _phases(self, policy: Schedule) -> Iterator[Prose]:
        for phase in policy.phases:
            unit = " step" if phase.steps == ONE else " steps"
            length = (" for ever",) if phase.steps is None else (" for ", phase.steps, unit)
            yield *self._inner(phase.policy), *length

    def _options(self, policy: Options) -> Iterable[Prose]:
        yield "draws an option: ", *_rule(policy.choose, lambda _: tuple(policy.inner))
        for name, stops in policy.stops.items():
            chances = [(x, " in ", Label(state)) for state, x in stops.items()]
            same: set[Expr] = set(stops.values())
            stop = same if len(same) == 1 else joined(chances, ", ", " and ")
            doing = self._inner(policy.inner[name])
            yield "The option ", Label(name), " ", *doing, ", and stops with chance ", *stop

    def __call__(self, policy: Policy) -> Prose:
        """Return a sentence, without its subject and its last full stop."""
        match policy:
            case Stationary(rule):
                return "plays ", *self._rule(rule)
            case Clocked(rule, clock, offset):
                first = () if offset == ZERO else (", from ", added([offset]))
                return "plays ", *self._rule(rule), " at time ", Name(clock), *first
            case Mix(parts):
                shares = (("with chance ", w, " ", *self._inner(part)) for w, part in parts)
                return "draws once an episode, and ", *joined(shares, "; ", "; or ")
            case Schedule(_, repeats, k):
                rounds = (", in round ", Name(k), " = 0, 1, 2, …") if k else (", over and over",)
                return *joined(self._phases(policy), ", then "), *(rounds if repeats else ())
            case FiniteStateController(start, modes, switches):
                rules = (
                    (" In mode ", Label(mode), " it plays ", *self._rule(rule), ".")
                    for mode, rule in modes.items()
                )
                return (
                    "starts in the mode ", *law_in_words(start), ".",
                    *joined([*rules, *map(_switch, switches)], ""),
                    " The first of these that fits is made, and if none does, the mode stays",
                )  # fmt: skip
            case Options():
                return joined(self._options(policy), ". ")
            case Markovianized(of):
                return "plays the Markov policy of one that ", *self._inner(of)
            case Improved():
                return ("is SPIBB's improvement on the clone of a log",)
            case FromFormula(kind, typed):
                s, a, formula = Name("s"), Name("a"), typeset_in(self._problem, typed, ["s", "a"])
                if kind == "greedy":
                    return (
                        "plays in ",
                        s,
                        " uniformly among the actions ",
                        a,
                        " that maximise ",
                        formula,
                    )
                return "plays ", a, " in ", s, " with a chance in proportion to ", formula
            case Function():
                return ("is a Python function of the history",)
            case Free(kind="uniform"):
                return ("plays every action with the same probability",)
            case Free(kind=kind, smooth_in=parameter):
                smooth = (", differentiable in ", Name(parameter)) if parameter else ()
                return f"is any {kind.replace('history', 'history-dependent')} policy", *smooth
            case Unsupported():
                return ("lies outside the supported classes",)
            case _:
                assert_never(policy)


def what_it_does(problem: Problem, name: str) -> Prose:
    """Return a sentence on a policy, without its subject and its full stop."""
    return _Describer(problem)(problem.policies[name])


def policy_in_words(problem: Problem, name: str) -> Iterator[Step]:
    mdp = as_finite(problem.mdp)
    if mdp is None or len(mdp.pairs()) <= MOST_PAIRS:
        yield say("It ", *what_it_does(problem, name), ".")
