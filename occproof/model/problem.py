"""A whole case: parameters, an MDP, named policies and claims, all validated."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from occproof.decide.trust import Rules
from occproof.formulas.region import Region
from occproof.model.mdp import FiniteMDP
from occproof.model.policy import Markovianized, Policy
from occproof.model.spaces import Model, as_finite
from occproof.model.spelling import Spellings
from occproof.syntax.tree import Call, Expr, Label

Expectation = Literal["proved", "refuted", "undefined"]


@dataclass(frozen=True)
class Claim:
    that: str
    statement: Expr
    assumptions: tuple[Expr, ...] = ()
    expected: Expectation = "proved"
    name: str | None = None
    place: str = ""
    assume: tuple[str, ...] = ()
    """The assumptions as they were typed."""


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
    variants: Mapping[str, FiniteMDP] = field(default_factory=dict)
    spellings: Spellings = field(default_factory=dict)
    validated_by: Rules = frozenset()
    """What was cited in reading the model, and in proving that its numbers are probabilities."""

    def declared_conditions(self) -> tuple[Expr, ...]:
        """Return the conditions of the region over which the model was validated."""
        return self.region.conditions[: len(self.region.conditions) - len(self.settings)]

    def located(self, expr: Expr, mdp: Model) -> tuple[Policy, Model]:
        """Return the policy that a checked expression names, and the MDP in which it is run.

        `mdp` is the one around the expression. It counts only if the expression names no variant.
        """
        match expr:
            case Call("@", (inner, Label(variant))):
                return self.located(inner, self.mdp)[0], self.variants[variant]
            case Call("markov", (inner,)):
                policy, home = self.located(inner, mdp)
                return Markovianized(policy, as_finite(home)), home
        assert isinstance(expr, Label)
        return self.policies[expr.text], mdp
