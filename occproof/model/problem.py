"""A whole case: parameters, an MDP, named policies and claims, all validated."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from occproof.algebra.region import Region
from occproof.algebra.syntax import Call, Expr, Label
from occproof.model.policy import Markov, Policy
from occproof.model.spaces import Model

Expectation = Literal["proved", "refuted", "undefined"]


@dataclass(frozen=True)
class Claim:
    that: str
    statement: Expr
    assumptions: tuple[Expr, ...] = ()
    expected: Expectation = "proved"
    name: str | None = None
    place: str = ""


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

    def policy(self, expr: Expr) -> Policy:
        """Return the policy that a checked expression names."""
        if isinstance(expr, Label):
            return self.policies[expr.text]
        assert isinstance(expr, Call)
        return Markov(self.policy(expr.args[0]))
