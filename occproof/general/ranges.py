"""Guess lemmas, such as the ranges of values. Each guess counts only once it is proved."""

from collections.abc import Iterator

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE
from occproof.general.facts import Facts
from occproof.general.meanings import Bracket, Choice, Named
from occproof.general.polarity import on_the_wrong_side
from occproof.general.statements import HasSign, Junction, Statement, for_all, has_sign
from occproof.general.tensors import (
    STATE,
    Index,
    Sum,
    Symbol,
    constant,
    fresh,
    indices_of,
    normal,
    renamed,
)
from occproof.general.vocabulary import Vocabulary
from occproof.syntax.tree import is_call

_MOST_GUESSES = 12


def _is(vocabulary: Vocabulary, symbol: Symbol, head: str) -> bool:
    meaning = vocabulary.meanings[symbol]
    expr = meaning.expr if isinstance(meaning, Named) else None
    return expr is not None and is_call(expr.args[0] if is_call(expr, "@") else expr, head)


def _reward_bounds(vocabulary: Vocabulary, facts: Facts) -> Iterator[tuple[int, Sum]]:
    """Yield a sign and a number B, wherever it seems to be known that sign · reward ≤ B."""
    for symbol in list(facts.signs):
        if _is(vocabulary, symbol, "reward"):
            yield -1, constant(0)
        if not isinstance(slack := vocabulary.meanings[symbol], Bracket):
            continue
        match [(product, x) for product, x in slack.sum if Sum({product: ONE}).free]:
            case [([(inner, _)], weight)] if weight in (ONE, -ONE):
                bound = Sum({p: x for p, x in slack.sum if not Sum({p: ONE}).free})
                if _is(vocabulary, inner, "reward"):
                    yield -1 if weight == ONE else 1, bound
                elif isinstance(own := vocabulary.meanings[inner], Choice) and own.head == "abs":
                    first, *others = own.members[0].value.symbols
                    if weight == -ONE and not others and _is(vocabulary, first, "reward"):
                        yield from ((1, bound), (-1, bound))


def by_states(vocabulary: Vocabulary, goal: Statement) -> list[Statement]:
    """Return B + f(s) ≥ 0 for all s, for each bound B + Σ start(s) f(s) ≥ 0 that the goal needs."""
    if isinstance(goal, Junction) and goal.is_all:
        return [guess for part in goal.parts for guess in by_states(vocabulary, part)]
    if not isinstance(goal, HasSign) or goal.signs != Sign.NONNEGATIVE:
        return []
    bounds = [goal.sum]
    for (symbol, places), choice in on_the_wrong_side(vocabulary, vocabulary.facts, goal.sum)[:1]:
        if choice.head == "abs":
            bounds = [goal.sum.replaced({(symbol, places): x.value}) for x in choice.at(places)]
    s = fresh(STATE)
    opened = (_from_state(vocabulary, x, s) for x in bounds)
    return [for_all([s], has_sign(x, Sign.NONNEGATIVE)) for x in opened if x and s in x.free]


def _from_state(vocabulary: Vocabulary, x: Sum, s: Index) -> Sum | None:
    """Return `x` as if episodes started in s, unless it has a sum that is not over the start."""
    terms = []
    for product, weight in x:
        starts = [factor for factor in product if _is(vocabulary, factor[0], "start")]
        if len(starts) != 1 and indices_of(product):
            return None
        others = (factor for factor in product if factor not in starts)
        terms.append((normal(renamed(others, {i: s for _, (i,) in starts})), weight))
    return Sum.of(terms)


def extremum_signs(vocabulary: Vocabulary, facts: Facts) -> list[Statement]:
    """Return that each maximum which is a number, and has no known sign, is nonnegative."""
    return [
        has_sign(symbol(), Sign.NONNEGATIVE)
        for symbol, meaning in vocabulary.meanings.items()
        if isinstance(meaning, Choice)
        and meaning.head == "max"
        and not symbol.sorts
        and symbol not in facts.signs
    ][:_MOST_GUESSES]


def value_ranges(vocabulary: Vocabulary, facts: Facts) -> list[Statement]:
    """Return sign · V(s) ≤ B/(1 − γ), for each stationary policy and each bound on rewards."""
    guesses = []
    for sign, bound in dict.fromkeys(_reward_bounds(vocabulary, facts)):
        for symbol, discount in vocabulary.values.items():
            s = fresh(STATE)
            gap = bound * constant(1 / (1 - discount)) - constant(sign) * symbol(s)
            guesses.append(for_all([s], has_sign(gap, Sign.NONNEGATIVE)))
    return guesses[:_MOST_GUESSES]
