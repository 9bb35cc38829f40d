"""Run the checker's own replay: find each witness that it asks for, and split where it must."""

import math
from collections.abc import Callable
from itertools import count
from typing import Any

from occproof import limits
from occproof.certificate.cases import Case, branches
from occproof.certificate.finding import evidence, optima, steps, theorems, witnesses
from occproof.certificate.leaf import Leaf
from occproof.certificate.rules import Rejected, Unsure, budget, require, spend
from occproof.errors import Undecided

Node = dict[str, Any]

_FINDERS: dict[str, Any] = {
    "solution": lambda _, *context: witnesses.solution(*context),
    "linear": lambda _, *context: witnesses.linear(*context),
    "series": lambda _, *context: witnesses.series(*context),
    "optimum": lambda _, supremum: optima.optimum(supremum, Finder),
    "branch": lambda _, *context: optima.branch(Finder, *context),
    "bound": lambda _, program: optima.bound(program),
    "reading": lambda leaf, *context: theorems.reading(leaf.case, Finder, *context),
    "proof": lambda _, *context: steps.proof(*context),
    "sign": lambda leaf, poly, goals: {"evidence": evidence.evidence(leaf.case, poly, goals)},
}
"""Each takes the leaf, and the context that the checker passes."""


class Finder(Leaf):
    """A leaf that computes each witness, and records it in `found`."""

    def __init__(self, case: Case) -> None:
        super().__init__(case, [])
        self.found: list[Any] = []

    def witness(self, kind: str, *context: Any) -> Any:
        with budget(math.inf):
            self.found.append({"kind": kind, **_FINDERS[kind](self, *context)})
        spend(-100 * len(repr(self.found[-1])))
        return self.found[-1]


def reason_of(error: Exception) -> str:
    return str(error.args[0]).split(": ", 1)[-1]


def tree(whole: Case, leaf: Callable[[Finder], Node], *, of_policy: bool = False) -> Node:
    """Return the cases. In those of a policy, one that fails is marked, and the others go on."""
    visited = count()

    def node(case: Case) -> Node:
        try:
            is_small = (
                next(visited) < limits.CERTIFIED_CASES and len(case.words) < limits.SPLIT_DEPTH
            )
            require(is_small, "size", "there are too many cases")
            if case.words and not of_policy and (found := evidence.emptiness(case)):
                return {"empty": found}
            try:
                finder = Finder(case)
                return {**leaf(finder), "witnesses": finder.found}
            except Unsure as doubt:
                split = evidence.split(case, *doubt.args[1:])
            except witnesses.NeedsResidues as need:
                taken = {*case.values, *case.box, *case.integers}
                fresh = next(name for i in count(1) if (name := f"k{i}") not in taken)
                split = {"residue of": need.args[0], "modulus": need.args[1], "quotient": fresh}
            return {**split, **{key: node(own) for key, own in branches(case, split)}}
        except (Rejected, Undecided, ZeroDivisionError) as error:
            if not of_policy:
                raise Undecided(reason_of(error)) from None
            return {"not covered": reason_of(error)}

    return node(whole)
