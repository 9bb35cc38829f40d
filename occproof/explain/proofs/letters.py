"""The letters of a proof: its indices, and the quantities that the prover names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from flint import fmpq

from occproof.claims.notation import AVERAGE, action_probability
from occproof.explain.terms import policy_symbol, typeset
from occproof.general.meanings import PLACES
from occproof.general.tensors import ACTION, STATE, TIME, Index, sort_of
from occproof.model.derivation import Prose
from occproof.model.problem import FUNCTION_AT, Problem
from occproof.model.users_names import users_names
from occproof.syntax.binders import substituted
from occproof.syntax.letters import look
from occproof.syntax.notation import EVERY
from occproof.syntax.tree import Call, Expr, Label, Name, Quantity, call, is_call, names_in

NOUNS = {STATE: "state", ACTION: "action", TIME: "time"}
_INDICES = {STATE: "stuxyz", ACTION: "abch", TIME: "nkj"}
_OF_A_POLICY = {
    **dict.fromkeys(["mu", "occupancy"], "#μ"),
    **dict.fromkeys(["V", "values"], "#V"),
    **dict.fromkeys(["Q", "action values"], "#Q"),
    "visits": "#G",
}
_STAR = Quantity("*")


@dataclass(frozen=True)
class Scope:
    """What is printed for each index that is fixed, or bound further out."""

    taken: frozenset[tuple[str, str]]
    """How the case's own names look."""
    names: Mapping[Index, Expr] = field(default_factory=dict)

    @staticmethod
    def of(problem: Problem, labels: Mapping[Index, str]) -> Scope:
        taken = frozenset(map(look, users_names(problem).all))
        return Scope(taken, {index: Label(label) for index, label in labels.items()})

    def letters(self, sort: int) -> Iterator[Name]:
        """Yield names for the indices of a sort, the best first and without end."""
        for turn in count():
            for letter in (f"{x}{turn or ''}" for x in _INDICES[sort]):
                if look(letter) not in self.taken:
                    yield Name(f"#{letter}:{NOUNS[sort]} {letter}")

    def binding(self, indices: Iterable[Index]) -> Scope:
        names = dict(self.names)
        for index in indices:
            names[index] = next(x for x in self.letters(sort_of(index)) if x not in names.values())
        return replace(self, names=names)

    def __call__(self, indices: Iterable[Index]) -> list[Expr]:
        return [self.names[index] for index in indices]


def ranging(head: str, names: Sequence[Expr], body: Expr, *tests: Expr) -> Expr:
    """Return a sum, an extremum or a quantifier over all values of some indices."""
    if not names:
        return body
    return call(head, call("for", body, call("in", call("list", *names), EVERY, *tests)))


def size(scope: Scope, sort: int) -> Expr:
    """Return the number of states or of actions."""
    name = next(x for x in scope.letters(sort) if x not in scope.names.values())
    return ranging("sum", [name], fmpq(1))


def _above(policy: Expr) -> Expr:
    """Return what stands for a policy in a superscript."""
    match policy:
        case Call("optimal policy", home):
            return call("@", _STAR, *home) if home else _STAR
        case Call("@", (Call("optimal policy", _), variant)):
            return call("@", _STAR, variant)
    return policy_symbol(policy)


def _policy(policy: Expr) -> Expr:
    if not is_call(policy, "optimal policy"):
        return policy_symbol(policy)
    return Quantity("#π", upper=_above(policy))


def quantity(expr: Expr, places: Sequence[Expr], scope: Scope) -> Expr:
    """Typeset one of the prover's names, with `places` for its `PLACES`."""
    at = {x.text: place for x, place in zip(PLACES, places, strict=False)}
    match own := substituted(expr, at):
        case Call("policy", (policy,)):
            return _policy(policy)
        case Call("prob", (policy, state, action)):
            return action_probability(_policy(policy), state, action)
        case Call(head, (policy, *rest)) if head in _OF_A_POLICY and (rest or head != "mu"):
            return Quantity(_OF_A_POLICY[head], tuple(rest), upper=_above(policy))
        case Call("occupancy at time" | "reward at time", (policy, time, *rest)):
            letter = "#μ" if rest else "#R"
            return Quantity(letter, tuple(rest), lower=time, upper=_above(policy))
        case Call("mean estimate" | "mean average estimate" as head, (policy, count, *rest)):
            lower = call("list", AVERAGE, count) if "average" in head else count
            return Quantity("#m", tuple(rest), lower=lower, upper=_above(policy))
        case Call("function", (Name(name),)):
            return Quantity(name)
        case Call(head, (Label(name), *rest)) if head == FUNCTION_AT:
            return Quantity(name, tuple(rest)) if rest else Name(name)
        case Call("*", (Call("inv", (Call("size"),)),)):
            return call("inv", size(scope, ACTION))
    return typeset(own, names_in(own))


def in_words(words: Prose, places: Sequence[Expr], scope: Scope) -> Prose:
    return tuple(x if isinstance(x, str) else quantity(x, places, scope) for x in words)
