"""Turn a statement that is known or supposed into relations and signs.

X ≥ 0 becomes a nonnegative factor that equals X. X > 0 becomes X ≥ ε: there are finitely many
indices, so some positive ε serves for all. A statement that holds only under a condition is
multiplied by a weight, which is nonnegative, and is 0 where the condition fails.
"""

from collections.abc import Sequence

from occproof.algebra.interval import Sign
from occproof.general.facts import Clause, Facts, KnownSign
from occproof.general.meanings import Choice, Member, Named
from occproof.general.proofs import Reason, Relation
from occproof.general.statements import (
    TRUE,
    HasSign,
    Junction,
    Quantified,
    Statement,
    any_of,
    has_sign,
)
from occproof.general.tensors import DELTA, Index, Sum, Symbol, constant, multiplied, sort_of
from occproof.general.vocabulary import Vocabulary
from occproof.syntax.tree import Quantity

_ONE = constant(1)
_INDICATOR = Reason(("the meaning of an indicator",))


def assume(
    vocabulary: Vocabulary,
    facts: Facts,
    statement: Statement,
    reason: Reason,
    indices: Sequence[Index] = (),
    weight: Sum = _ONE,
) -> None:
    """Add to `facts` that the statement holds, at all values of `indices` where `weight` > 0."""
    match statement:
        case Junction(True, parts):
            for part in parts:
                assume(vocabulary, facts, part, reason, indices, weight)
        case Quantified(True):
            own, body = statement.opened()
            assume(vocabulary, facts, body, reason, [*indices, *own], weight)
        case Junction(False, ()):
            _assume_sign(
                vocabulary, facts, HasSign(-_ONE, Sign.NONNEGATIVE), reason, indices, weight
            )
        case HasSign(x, Sign.NONZERO):
            sides = any_of(has_sign(x, Sign.POSITIVE), has_sign(x, Sign.NEGATIVE))
            is_signed = vocabulary.is_plainly_nonnegative(x)
            own_statement = has_sign(x, Sign.POSITIVE) if is_signed else sides
            assume(vocabulary, facts, own_statement, reason, indices, weight)
        case HasSign():
            _assume_sign(vocabulary, facts, statement, reason, indices, weight)
        case _:
            alternatives = statement.parts if isinstance(statement, Junction) else (statement,)
            used = tuple(index for index in indices if index in statement.free)
            if weight == _ONE:
                facts.own_clauses.append(Clause(used, alternatives, reason))
            if len(alternatives) > 1 and (used or weight != _ONE):
                *others, last = alternatives
                for own_weight in _weights(vocabulary, [x.negation() for x in others]):
                    assume(vocabulary, facts, last, reason, indices, weight * own_weight)


def _assume_sign(
    vocabulary: Vocabulary,
    facts: Facts,
    statement: HasSign,
    reason: Reason,
    indices: Sequence[Index],
    weight: Sum,
) -> None:
    x, signs = statement.sum, statement.signs
    if signs == Sign.POSITIVE:
        if weight == _ONE and not x.free.intersection(indices):
            facts.positive.append(x)
        x -= _margin(vocabulary, facts, reason)
    if not (x := x * weight):
        return
    used = tuple(index for index in indices if index in x.free)
    if facts is not vocabulary.facts:
        facts.own_hypotheses.append(Quantified(True, used, HasSign(x, signs | Sign.ZERO)))
    if signs == Sign.ZERO:
        facts.own_relations.append(Relation(used, x, reason))
    else:
        symbol, _ = vocabulary.bracket(facts, x, indices)
        facts.signs.setdefault(symbol, KnownSign(reason))


def _margin(vocabulary: Vocabulary, facts: Facts, reason: Reason) -> Sum:
    """Return a new positive number, small enough for one strict inequality."""
    letter = Quantity(f"#ε:margin {len(vocabulary.meanings)}")
    words = (" is positive, and less than every gap in one strict inequality",)
    symbol = vocabulary.new([], Named(letter, words))
    facts.signs[symbol] = KnownSign(reason, is_strict=True)
    return symbol()


def _plainer(vocabulary: Vocabulary, condition: Statement) -> Statement:
    """Write a condition on something nonnegative as X > 0 or X = 0."""
    if isinstance(condition, HasSign):
        for side in (1, -1):
            x = condition.sum * constant(side)
            if vocabulary.is_plainly_nonnegative(x):
                signs = frozenset(side * sign for sign in condition.signs) & Sign.NONNEGATIVE
                return TRUE if signs == Sign.NONNEGATIVE else has_sign(x, signs)
    return condition


def _weights(vocabulary: Vocabulary, conditions: Sequence[Statement]) -> list[Sum]:
    """Return weights that are 0 where a condition fails: the indicator, and X itself for X > 0."""
    plain = [_plainer(vocabulary, condition) for condition in conditions]
    exact = [indicator(vocabulary, condition) for condition in plain]
    own = [
        x.sum
        if isinstance(x, HasSign)
        and x.signs == Sign.POSITIVE
        and vocabulary.is_plainly_nonnegative(x.sum)
        else y
        for x, y in zip(plain, exact, strict=True)
    ]
    return list(dict.fromkeys([multiplied(exact), multiplied(own)]))


def indicator(vocabulary: Vocabulary, condition: Statement) -> Sum:
    """Return what is 1 where the condition holds, and 0 elsewhere."""
    match condition := _plainer(vocabulary, condition):
        case Junction(True, parts):
            return multiplied([indicator(vocabulary, part) for part in parts])
        case Junction(False) | Quantified(False) | HasSign(_, Sign.ZERO | Sign.NONNEGATIVE):
            return _ONE - indicator(vocabulary, condition.negation())
        case HasSign(x) if any(x == delta(*sorted(x.free)) for delta in _deltas_on(x)):
            return x
    known, order, key = vocabulary.met(lambda new: ("if", condition.renamed(new)), condition.free)
    opposite = _plainer(vocabulary, condition.negation())

    def define(symbol: Symbol) -> None:
        facts, own = vocabulary.facts, symbol(*order)
        facts.signs[symbol] = KnownSign(_INDICATOR)
        facts.own_relations.append(Relation(order, own * own - own, _INDICATOR))
        assume(vocabulary, facts, has_sign(_ONE - own, Sign.NONNEGATIVE), _INDICATOR, order)
        assume(vocabulary, facts, condition, _INDICATOR, order, own)
        assume(vocabulary, facts, opposite, _INDICATOR, order, _ONE - own)

    members = Member((), condition, _ONE), Member((), opposite, constant(0))
    meaning = Choice("if", order, members)
    return (known or vocabulary.symbol(key, [*map(sort_of, order)], meaning, define))(*order)


def _deltas_on(x: Sum) -> list[Symbol]:
    return [delta for delta in DELTA if delta.sorts == tuple(map(sort_of, x.free))]
