"""Which extrema must be bounded from the side on which their definition says nothing?

A maximum is at least each member. To bound it above, a proof must use that it is attained, which
makes the search larger. These guesses only guide the search.
"""

from collections.abc import Iterator

from occproof.algebra.interval import Sign
from occproof.general.facts import Facts
from occproof.general.meanings import Choice
from occproof.general.statements import HasSign
from occproof.general.tensors import Factor, Sum, Symbol
from occproof.general.vocabulary import Vocabulary


def _choices(
    vocabulary: Vocabulary, facts: Facts, x: Sum
) -> Iterator[tuple[Factor, Choice, set[int]]]:
    """Yield each extremum in `x`, and the signs that the slope of `x` in it may have."""
    for product, weight in x:
        for place, factor in enumerate(product):
            if isinstance(choice := vocabulary.meanings[factor[0]], Choice):
                has_sign = facts.is_nonnegative(product[:place] + product[place + 1 :])
                signs = vocabulary.piece.signs(weight) if has_sign else Sign.NONZERO
                yield factor, choice, set(signs - Sign.ZERO)


def _is_wrong(choice: Choice, slopes: set[int]) -> bool:
    return choice.head == "if" or (1 if choice.head == "min" else -1) in slopes


def on_the_wrong_side(vocabulary: Vocabulary, facts: Facts, x: Sum) -> list[tuple[Factor, Choice]]:
    """Return the extrema at fixed indices whose value is needed to show that `x` ≥ 0."""
    return [
        (factor, choice)
        for factor, choice, slopes in _choices(vocabulary, facts, x)
        if min(factor[1], default=0) >= 0 and _is_wrong(choice, slopes)
    ]


def bounded_the_wrong_way(vocabulary: Vocabulary, facts: Facts, x: Sum) -> set[Symbol]:
    """Return the extrema that must be attained, to show `x` ≥ 0 or to use a hypothesis."""

    def within(x: Sum, slopes_outside: set[int]) -> Iterator[Symbol]:
        for (symbol, _), choice, own in _choices(vocabulary, facts, x):
            slopes = {first * second for first in own for second in slopes_outside}
            if _is_wrong(choice, slopes):
                yield symbol
            for member in choice.members:
                yield from within(member.value, slopes)

    found = set(within(x, {1}))
    supplied = x.symbols - found  # A hypothesis may bound by what the goal bounds by too.
    for hypothesis in facts.hypotheses:
        if hypothesis.indices and isinstance(body := hypothesis.body, HasSign):
            slopes = {-1, 1} if body.signs == Sign.ZERO else {-1}
            found.update(
                symbol
                for symbol in within(
                    Sum({p: y for p, y in body.sum if supplied.isdisjoint(z for z, _ in p)}), slopes
                )
                if symbol.sorts
            )
    return found
