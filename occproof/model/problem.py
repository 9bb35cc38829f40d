"""A whole case: parameters, an MDP, named policies and claims, all validated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from occproof.decide.trust import Rules
from occproof.formulas.region import Region
from occproof.model.mdp import FiniteMDP, GeneralMDP
from occproof.model.policy import FromFormula, Home, Markovianized, Policy
from occproof.model.spaces import Model, as_home
from occproof.model.spelling import Spellings
from occproof.model.walk import Walk
from occproof.syntax.tree import Call, Expr, Label, Name

Expectation = Literal["proved", "refuted", "undefined"]

FUNCTION_AT = "function at"
"""The head of a function parameter on a general MDP. Its first argument is the function's name."""


def with_functions(expr: Expr, write: Callable[[str, tuple[Expr, ...]], Expr] = Call) -> Expr:
    """Return a checked formula with each function parameter under its own name, as it was typed."""
    match expr:
        case Call(head, (Label(name), *places)) if head == FUNCTION_AT:
            return write(name, tuple(places))
        case Call(head, args):
            return Call(head, tuple(with_functions(x, write) for x in args))
    return expr


@dataclass(frozen=True)
class Claim:
    that: str
    statement: Expr
    assumptions: tuple[Expr, ...] = ()
    expected: Expectation = "proved"
    name: str | None = None
    place: str = ""
    assume: tuple[str, ...] = ()
    """The assumptions as they were typed, after those of the file that use the model."""
    using: tuple["Claim", ...] = ()
    """The earlier claims that serve as lemmas."""


@dataclass(frozen=True)
class FunctionParameter:
    """Every function of states and actions into a range."""

    name: str
    arguments: tuple[str, ...]
    """Each is "s" or "a"."""
    conditions: tuple[Expr, ...]
    """They hold of each of its values, which they call `Name(name)`."""
    integer: bool = False


@dataclass(frozen=True)
class Definition:
    name: str
    arguments: tuple[str, ...]
    body: Expr


@dataclass(frozen=True, eq=False)
class Problem:
    region: Region
    mdp: Model
    policies: Mapping[str, Policy]
    claims: tuple[Claim, ...] = ()
    title: str = ""
    source: str = ""
    narrowed: bool = False
    """Whether parameters were set after the claims were written."""
    settings: tuple[Expr, ...] = ()
    """Those of the region's conditions that set them."""
    notes: tuple[str, ...] = ()
    """What a reader of the results should know about how the model was read."""
    utilities: Mapping[str, Expr] = field(default_factory=dict)
    definitions: Mapping[tuple[str, int], Definition] = field(default_factory=dict)
    """By name and number of arguments."""
    variants: Mapping[str, Home] = field(default_factory=dict)
    reward_formulas: Mapping[str, Expr] = field(default_factory=dict)
    """For the variants whose rewards are one formula in s and a, that formula as it was typed."""
    functions: Mapping[tuple[str, int], FunctionParameter] = field(default_factory=dict)
    """By name and number of arguments. On a written MDP, each entry is a parameter too."""
    assume: tuple[str, ...] = ()
    """The assumptions at the top of the file that use the model. Each claim has them."""
    data: Mapping[str, Any] | None = None
    """If a policy or an MDP is free, the case as a file that needs no other."""
    spellings: Spellings = field(default_factory=dict)
    term_names: Mapping[str, str] = field(default_factory=dict)
    """For each term that was given a symbol, the name that is printed, and is in `spellings`."""
    validated_by: Rules = frozenset()
    """What was cited in reading the model, and in proving that its numbers are probabilities."""
    bound_policies: Mapping[str, Policy] = field(default_factory=dict)
    """Inside `sup(X for P in policies)`, what each such P stands for."""

    def binding(self, name: str, policy: Policy) -> "Problem":
        return replace(self, bound_policies={**self.bound_policies, name: policy})

    @cached_property
    def has_terms(self) -> bool:
        """Whether a variant or a policy is given by a formula, which may hold terms."""
        policies = self.policies.values()
        return bool(self.reward_formulas) or any(isinstance(x, FromFormula) for x in policies)

    def declared_conditions(self) -> tuple[Expr, ...]:
        """Return the conditions of the region over which the model was validated."""
        return self.region.conditions[: len(self.region.conditions) - len(self.settings)]

    def finite_variant(self, name: str) -> FiniteMDP | GeneralMDP:
        """Return a variant of a case whose MDP is known to be finite."""
        variant = self.variants[name]
        assert not isinstance(variant, Walk)
        return variant

    def located(self, expr: Expr, mdp: Model) -> tuple[Policy, Model]:
        """Return the policy that a checked expression names, and the MDP in which it is run.

        `mdp` is the one around the expression. It counts only if the expression names no variant.
        """
        match expr:
            case Call("@", (inner, Label(variant))):
                return self.located(inner, self.mdp)[0], self.variants[variant]
            case Call("markov", (inner,)):
                policy, home = self.located(inner, mdp)
                return Markovianized(policy, as_home(home)), home
            case Name(name):
                return self.bound_policies[name], mdp
        assert isinstance(expr, Label)
        return self.policies[expr.text], mdp


class Example(NamedTuple):
    """Values of the parameters, and if more is free, a written case that fills that in."""

    at: Mapping[str, Expr]
    written: Problem | None
