"""Extrema, absolute values and other functions of sums, each as a symbol with its facts."""

from collections.abc import Sequence
from typing import Literal

from occproof.algebra.interval import Sign
from occproof.general.facts import KnownSign
from occproof.general.hypotheses import assume
from occproof.general.meanings import PLACES, Choice, Function, Member, Named
from occproof.general.proofs import Reason, Relation
from occproof.general.statements import FALSE, TRUE, Statement, for_all, has_sign, implies
from occproof.general.tensors import Index, Sum, Symbol, added, constant, sort_of
from occproof.general.vocabulary import Vocabulary
from occproof.syntax.tree import Quantity

_ONE = constant(1)
_WORDS = {
    "max": "the meaning of a maximum",
    "min": "the meaning of a minimum",
    "abs": "the meaning of an absolute value",
}


def absolute(vocabulary: Vocabulary, x: Sum) -> Sum:
    x = vocabulary.settled(x)
    if (number := x.scalar) is not None:
        return x if vocabulary.piece.decide_or_split(number, Sign.NONNEGATIVE) else -x
    for y in (x, -x):
        if vocabulary.is_plainly_nonnegative(y):
            return y
    members = [Member((), TRUE, x), Member((), TRUE, -x)]
    return _known(vocabulary, "abs", members[::-1]) or _choice(vocabulary, "abs", members)


def extremum(vocabulary: Vocabulary, head: Literal["max", "min"], members: Sequence[Member]) -> Sum:
    """Return the greatest or the least value of the members, or 0 if they have none."""
    own = []
    for indices, condition, raw in members:
        x = vocabulary.settled(raw)
        if condition != FALSE:
            own.append(
                Member(tuple(i for i in indices if i in x.free | condition.free), condition, x)
            )
    match own:
        case []:
            return constant(0)
        case [Member((), condition, x)] if condition == TRUE:
            return x
    return _choice(vocabulary, head, own)


def _looked_up(
    vocabulary: Vocabulary, head: str, members: Sequence[Member]
) -> tuple[Symbol | None, tuple[Index, ...], object]:
    def key(new: dict[Index, Index]) -> object:
        parts = []
        for indices, condition, x in members:
            inner = {i: 2 * len(PLACES) + 2 * place + sort_of(i) for place, i in enumerate(indices)}
            parts.append((*inner.values(), condition.renamed(new | inner), x.renamed(new | inner)))
        return head, *parts

    free = {i for own, test, x in members for i in (x.free | test.free) - set(own)}
    return vocabulary.met(key, free)


def _known(vocabulary: Vocabulary, head: str, members: Sequence[Member]) -> Sum | None:
    symbol, order, _ = _looked_up(vocabulary, head, members)
    return symbol(*order) if symbol else None


def _choice(
    vocabulary: Vocabulary, head: Literal["max", "min", "abs"], members: Sequence[Member]
) -> Sum:
    known, order, key = _looked_up(vocabulary, head, members)
    facts, reason = vocabulary.facts, Reason((_WORDS[head],))
    side = constant(-1 if head == "min" else 1)

    def one_factor(x: Sum) -> Sum:
        if x.scalar is not None:
            return x
        symbol, indices = vocabulary.bracket(facts, x, x.free)
        return symbol(*indices)

    def define(symbol: Symbol) -> None:
        first = one_factor(members[0].value)
        values = [first, -first] if head == "abs" else [one_factor(x.value) for x in members]
        for (own, condition, _), x in zip(members, values, strict=True):
            bound = has_sign(side * (symbol(*order) - x), Sign.NONNEGATIVE)
            assume(vocabulary, facts, for_all(own, implies(condition, bound)), reason, order)
        signed = [x for x in members if vocabulary.is_plainly_nonnegative(x.value)]
        is_above_one = head == "max" and any(x.condition == TRUE for x in signed)
        if head == "abs" or is_above_one or len(signed) == len(members):
            facts.signs[symbol] = KnownSign(Reason(("the sign of an absolute value or extremum",)))
        if all(x.condition == TRUE for x in members):
            _state_mean(vocabulary, symbol, order, [x.indices for x in members], values)

    meaning = Choice(head, order, tuple(members))
    return (known or vocabulary.symbol(key, [*map(sort_of, order)], meaning, define))(*order)


def _state_mean(
    vocabulary: Vocabulary,
    symbol: Symbol,
    order: tuple[Index, ...],
    ranges: Sequence[tuple[Index, ...]],
    values: Sequence[Sum],
) -> None:
    """An extremum is a mean of its members, with all the weight on one that attains it."""
    reason, weights = Reason(("an extremum being attained",)), []
    for own in ranges:
        places = (*order, *own)
        letter = Quantity(f"#w:weight {len(vocabulary.meanings)}", PLACES[: len(places)])
        words = (" is 1 at one place where its extremum is attained, and otherwise 0",)
        weight = vocabulary.new([*map(sort_of, places)], Named(letter, words))
        vocabulary.facts.signs[weight] = KnownSign(reason)
        weights.append(weight(*places))
    whole = added(w.summed(*own) for w, own in zip(weights, ranges, strict=True))
    mean = added((w * x).summed(*own) for w, own, x in zip(weights, ranges, values, strict=True))
    relations = [
        Relation(order, whole - _ONE, reason),
        Relation(order, symbol(*order) - mean, reason),
    ]
    vocabulary.attained[symbol] = relations
    vocabulary.facts.own_relations += relations


def applied(vocabulary: Vocabulary, head: Literal["inv", "log", "exp", "sqrt"], x: Sum) -> Sum:
    """Return a function of `x`, taken to be 0 outside its `domain`."""
    known, order, key = vocabulary.met(lambda new: (head, x.renamed(new)), x.free)
    facts, settled = vocabulary.facts, vocabulary.settled(x)

    def define(symbol: Symbol) -> None:
        y, reason = symbol(*order), Reason((f"the meaning of {head.replace('inv', 'division')}",))
        if head in ("exp", "sqrt") or (
            head == "inv" and vocabulary.is_plainly_nonnegative(settled)
        ):
            facts.signs[symbol] = KnownSign(reason, is_strict=head == "exp")
        if head in ("inv", "sqrt"):
            undone = y * settled - _ONE if head == "inv" else y * y - settled
            fact = implies(domain(vocabulary, head, x), has_sign(undone, Sign.ZERO))
            assume(vocabulary, facts, fact, reason, order)

    meaning = Function(head, order, x)
    return (known or vocabulary.symbol(key, [*map(sort_of, order)], meaning, define))(*order)


def domain(vocabulary: Vocabulary, head: str, x: Sum) -> Statement:
    """Return the statement that a function is defined at `x`."""
    signs = {"inv": Sign.NONZERO, "log": Sign.POSITIVE, "sqrt": Sign.NONNEGATIVE}
    return vocabulary.compared(x, signs[head]) if head in signs else TRUE
