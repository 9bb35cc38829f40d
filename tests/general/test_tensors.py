"""Normal forms, against sums that are evaluated term by term on small tables."""

from fractions import Fraction
from itertools import product
from math import prod
from random import Random

import pytest

from occproof.general.tensors import (
    ACTION,
    DELTA,
    SIZE,
    STATE,
    Sum,
    Symbol,
    constant,
    fresh,
    indices_of,
    normal,
    renamed,
    sort_of,
)

COUNTS = {STATE: 3, ACTION: 2}
SYMBOLS = [
    Symbol(sorts)
    for sorts in ([], [STATE], [STATE, STATE], [STATE, ACTION], [STATE, ACTION, STATE])
]
FREE = [fresh(STATE), fresh(STATE), fresh(STATE), fresh(ACTION), fresh(ACTION)]
SUMMED = [-2, -4, -6, -1, -3]


def assignments(indices):
    for values in product(*(range(COUNTS[sort_of(i)]) for i in indices)):
        yield dict(zip(indices, values, strict=True))


def entry(symbol, places):
    if symbol in DELTA:
        return 1 if places[0] == places[1] else 0
    if symbol in SIZE:
        return COUNTS[SIZE.index(symbol)]
    return Random(f"{SYMBOLS.index(symbol)} {places}").randint(-50, 50)


TABLES = {
    (symbol, places): entry(symbol, places)
    for symbol in [*SYMBOLS, *DELTA, *SIZE]
    for places in product(*(range(COUNTS[sort]) for sort in symbol.sorts))
}


def of_product(factors, at):
    summed = [i for i in indices_of(factors) if i < 0]
    return sum(
        prod(TABLES[symbol, tuple((at | own)[i] for i in indices)] for symbol, indices in factors)
        for own in assignments(summed)
    )


def of_sum(x, at):
    return sum(Fraction(str(weight)) * of_product(factors, at) for factors, weight in x)


def some_factors(random, most):
    symbols = random.choices([*SYMBOLS, *DELTA, DELTA[STATE]], k=random.randint(1, most))
    pool = FREE + SUMMED
    return [
        (x, tuple(random.choice([i for i in pool if sort_of(i) == sort]) for sort in x.sorts))
        for x in symbols
    ]


def some_sum(random):
    first, second = (normal(some_factors(random, 2)) for _ in range(2))
    return Sum({first: constant(random.randint(1, 5)).scalar}) - Sum({second: constant(1).scalar})


def some_point(random):
    return {i: random.randrange(COUNTS[sort_of(i)]) for i in FREE}


def test_a_normal_form_has_the_value_of_its_product():
    random = Random(0)
    for _ in range(600):
        factors, at = some_factors(random, 5), some_point(random)
        assert of_product(normal(factors), at) == of_product(factors, at), factors


def test_order_and_the_names_of_summed_indices_do_not_change_a_normal_form():
    random = Random(1)
    for _ in range(300):
        factors = [x for x in some_factors(random, 5) if x[0] not in DELTA]
        other = renamed(random.sample(factors, len(factors)), {-2: -4, -4: -8, -1: -3, -3: -1})
        assert normal(other) == normal(factors)


@pytest.mark.parametrize("seed", range(4))
def test_operations_on_sums_agree_with_those_on_their_values(seed):
    random = Random(seed)
    s, t, _, a, _ = FREE
    for _ in range(25):
        x, y, at = some_sum(random), some_sum(random), some_point(random)
        assert of_sum(x - y, at) == of_sum(x, at) - of_sum(y, at)
        assert of_sum(x * y, at) == of_sum(x, at) * of_sum(y, at)
        assert of_sum(x.renamed({s: t}), at) == of_sum(x, at | {s: at[t]})
        assert of_sum(x.summed(s, a), at) == sum(of_sum(x, at | z) for z in assignments([s, a]))


def test_a_sum_over_an_index_that_does_not_occur_counts_its_range():
    s, t, *_ = FREE
    assert constant(1).summed(s) == SIZE[STATE]()
    assert DELTA[STATE](s, t).summed(s, t) == SIZE[STATE]()
    assert DELTA[STATE](s, t).summed(s) == constant(1)
