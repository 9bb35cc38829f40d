"""The symbols of one proof: their meanings, and the facts that hold with no hypothesis."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import islice, permutations
from typing import Protocol

from occproof.algebra.interval import Sign, Signs
from occproof.algebra.scalar import ONE, Infinite, Scalar, Value
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.errors import TooLarge, Undecided, Undefined, shortened
from occproof.formulas.evaluate import why_undefined
from occproof.general.facts import Facts, KnownSign
from occproof.general.meanings import PLACES, Bracket, Meaning, Named
from occproof.general.proofs import Reason, Relation
from occproof.general.statements import FALSE, TRUE, Statement, has_sign
from occproof.general.tensors import (
    ACTION,
    DELTA,
    SIZE,
    STATE,
    Factor,
    Index,
    Sum,
    Symbol,
    constant,
    formal,
    fresh,
    sort_of,
)
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, Quantity, call

NOTATION = Reason(("a definition",))
COUNTING = Reason(("counting",))
_ORDERS_TRIED = 24


class Outside(Undecided):
    """A part of a claim cannot be put in terms of the defining relations."""


class Oracle(Protocol):
    """The exact values of those parts of a claim in which nothing is free but parameters."""

    @property
    def piece(self) -> Piece: ...
    def number(self, expr: Expr) -> Value: ...
    def truth(self, expr: Expr) -> bool: ...
    def is_settled(self, expr: Expr) -> bool:
        """Return whether `number` or `truth` is the way to evaluate it."""

    def may_vary(self, expr: Expr, parameter: str) -> bool:
        """Return False only if a settled expression does not depend on the parameter."""

    def can_move(self, parameter: str) -> bool:
        """Return whether the parameter can move alone within the case's region."""


class Vocabulary:
    def __init__(self, oracle: Oracle, varied: Collection[str] = ()) -> None:
        """`varied` holds the parameters by which something will be differentiated."""
        self.oracle, self.piece, self.varied = oracle, oracle.piece, varied
        self.facts = Facts()
        self.meanings: dict[Symbol, Meaning] = {}
        self.identities: dict[Symbol, list[Relation]] = defaultdict(list)
        """The relations that came with each symbol. They hold as the parameters vary."""
        self.attained: dict[Symbol, list[Relation]] = {}
        """For an extremum, those relations which say that it is a mean of its members."""
        self.values: dict[Symbol, Scalar] = {}
        """The value functions of stationary policies on a general MDP, and their discounts."""
        self.formulas: dict[Symbol, Expr] = {}
        self._values: dict[Factor, Sum] = {}
        self._symbols: dict[Hashable, Symbol] = {}
        for sort, letter in enumerate("SA"):
            self.meanings[DELTA[sort]] = Named(
                Quantity("#δ", PLACES[:2]), (" is 1 if the two are equal, and otherwise 0",)
            )
            self.meanings[SIZE[sort]] = Named(
                call("abs", Quantity(f"#{letter}:all")),
                (f" is the number of {['states', 'actions'][sort]}",),
            )
            self.facts.signs[DELTA[sort]] = KnownSign(COUNTING)
            self.facts.signs[SIZE[sort]] = KnownSign(COUNTING, is_strict=True)
        self.splitting = [self._other_than(sort) for sort in (STATE, ACTION)]
        """The relations that define 1 − δ."""

    def _other_than(self, sort: int) -> Relation:
        indices = fresh(sort), fresh(sort)
        symbol, _ = self.bracket(self.facts, constant(1) - DELTA[sort](*indices), indices)
        self.facts.signs[symbol] = KnownSign(COUNTING)
        return self.identities[symbol][0]

    def new(self, sorts: Sequence[int], meaning: Meaning) -> Symbol:
        if len(sorts) > len(PLACES):
            raise TooLarge(f"a quantity has more than {len(PLACES)} indices")
        self.meanings[symbol := Symbol(sorts)] = meaning
        return symbol

    def symbol(
        self,
        key: Hashable,
        sorts: Sequence[int],
        meaning: Meaning,
        define: Callable[[Symbol], None],
    ) -> Symbol:
        """Return the symbol with this key. If it is new, `define` states what is known of it."""
        if key not in self._symbols:
            self._symbols[key] = self.new(sorts, meaning)
            define(self._symbols[key])
        return self._symbols[key]

    def met(
        self, key: Callable[[dict[Index, Index]], Hashable], indices: Collection[Index]
    ) -> tuple[Symbol | None, tuple[Index, ...], Hashable]:
        """Look for a symbol that has the key in some order of the indices.

        `key` is told how to rename them. Return the symbol, that order, and the key.
        """
        for order in reversed([*islice(permutations(sorted(indices)), _ORDERS_TRIED)]):
            own = key(dict(zip(order, formal(order), strict=True)))
            if own in self._symbols:
                return self._symbols[own], order, own
        return None, order, own

    def identity(self, symbol: Symbol, relation: Relation) -> None:
        """Add a relation that comes with a symbol."""
        self.identities[symbol].append(relation)
        settled = self.settled(relation.sum)
        self.facts.own_relations.append(Relation(relation.indices, settled, relation.reason))

    def bracket(self, facts: Facts, x: Sum, indices: Collection[Index]) -> Factor:
        """Return one factor that equals `x`, as a function of `indices`. Tell `facts` so."""
        indices = x.free.intersection(indices)
        match [*x]:
            case [([(symbol, own)], weight)] if weight == ONE and sorted(own) == sorted(indices):
                return symbol, own
        known, order, key = self.met(lambda new: (Bracket, x.renamed(new)), indices)
        symbol = known or self.symbol(
            key, [*map(sort_of, order)], Bracket(order, x), lambda _: None
        )
        if not known:
            self.identities[symbol] = [Relation(order, symbol(*order) - x, NOTATION)]
        if (definition := self.identities[symbol][0]) not in facts.relations:
            facts.own_relations.append(definition)
        return symbol, order

    # Numbers in the parameters

    def value(self, expr: Expr) -> Scalar:
        """Return the value of a settled expression, which must be a real number on the piece."""
        try:
            x = self.oracle.number(expr)
        except Undefined as reason:
            raise Outside(why_undefined(reason)) from None
        if isinstance(x, Infinite):
            raise Outside(f"{shortened(text(expr))} is infinite")
        return x

    def formula(self, expr: Expr) -> Sum:
        """Return a settled expression. If it may be differentiated, it stays a symbol for now."""
        value = constant(self.value(expr))
        if not any(self.oracle.may_vary(expr, name) for name in self.varied):
            return value

        def define(symbol: Symbol) -> None:
            self.formulas[symbol], self._values[symbol, ()] = expr, value

        return self.symbol(("formula", expr), [], Named(expr), define)()

    def settled(self, x: Sum) -> Sum:
        """Return `x` with the value of each formula that was kept as a symbol."""
        return x.replaced(self._values) if x.symbols & self.formulas.keys() else x

    # Signs that need no proof

    def is_plainly_nonnegative(self, x: Sum) -> bool:
        """Return whether each term of `x` is nonnegative, with no hypothesis."""
        if not all(
            self.facts.is_nonnegative(product) and self.piece.known_by_bounds(y, Sign.NONNEGATIVE)
            for product, y in x
        ):
            return False
        reasons = (self.facts.signs[y].reason for y in x.symbols if y in self.facts.signs)
        trust.cite(*(rule for reason in reasons for rule in reason.rules))
        return True

    def compared(self, x: Sum, signs: Signs) -> Statement:
        """Return the statement that `x` has one of `signs`. If it has no symbol, decide it."""
        x = self.settled(x)
        if (number := x.scalar) is not None:
            return TRUE if self.piece.decide_or_split(number, signs) else FALSE
        return has_sign(x, signs)
