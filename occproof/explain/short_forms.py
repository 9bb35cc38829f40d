"""A closed form by itself, made ready to typeset."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from occproof.explain.shortening import Shortening, with_powers_of_e
from occproof.formulas.piecewise import Branch
from occproof.syntax.letters import look
from occproof.syntax.names import Supply
from occproof.syntax.tree import Expr


class Lettering(NamedTuple):
    """What a closed form keeps of its case."""

    taken: frozenset[str]
    """The names that no letter of ours may look like. The parameters are among them."""
    discount: str | None


class ShortForm(NamedTuple):
    branches: Sequence[Branch]
    definitions: Mapping[Expr, Expr]


def _with_formulas(branch: Branch, change: Callable[[Expr], Expr]) -> Branch:
    value = None if branch.value is None else change(branch.value)
    return replace(branch, value=value, conditions=tuple(map(change, branch.conditions)))


def short_form(
    branches: Sequence[Branch], lettering: Lettering, room: float, width: Callable[[Expr], float]
) -> ShortForm:
    """Collect terms and name parts, so that what cannot be broken is no wider than `room`."""
    if look("e") not in map(look, lettering.taken):
        branches = [_with_formulas(x, with_powers_of_e) for x in branches]
    formulas = [x for own in branches for x in (own.value, *own.conditions) if x is not None]
    if room == inf:  # It may be a part of a larger formula, where no definition could follow it.
        return ShortForm(branches, {})
    short = Shortening(formulas, lettering.taken, lettering.discount, room, width)
    supply = Supply(lettering.taken)
    supply.admit([*short.formulas, *short.definitions.values()])
    new = dict(zip(formulas, map(supply, short.formulas), strict=True))
    return ShortForm(
        [_with_formulas(x, new.__getitem__) for x in branches],
        {supply(letter): supply(part) for letter, part in short.definitions.items()},
    )
