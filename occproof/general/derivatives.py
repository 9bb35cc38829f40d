"""Differentiate sums. A symbol's derivative is a new one, whose relations are derivatives too."""

from collections import defaultdict
from collections.abc import Iterator

from occproof.decide.rules import Rule
from occproof.general.functions import applied
from occproof.general.meanings import Derivative, Function
from occproof.general.proofs import Reason, Relation
from occproof.general.tensors import Sum, Symbol, added, normal
from occproof.general.vocabulary import Outside, Vocabulary
from occproof.syntax.tree import Name, call

EVERY_PARAMETER = ""


class Derivatives:
    """Extrema and indicators count as constants: none may be made of something that `varies`."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.reads: dict[Symbol, str] = {}
        """The symbols that depend on a parameter directly, or on `EVERY_PARAMETER`."""
        self.inputs: dict[Symbol, set[Symbol]] = defaultdict(set)
        """What a symbol may depend on, beside the symbols in its identities."""
        self.rough: dict[Symbol, str] = {}
        """The symbols that need not be differentiable where they vary, each in words."""

    def _behind(self, x: Sum) -> Iterator[Symbol]:
        """Yield the symbols of `x`, and all that they may depend on."""
        vocabulary, found = self._vocabulary, list(x.symbols)
        seen = set(found)
        for symbol in found:  # The list grows.
            yield symbol
            own = self.inputs[symbol].union(*(y.sum.symbols for y in vocabulary.identities[symbol]))
            match vocabulary.meanings[symbol]:
                case Function(argument=argument):
                    own |= argument.symbols
                case Derivative(of):
                    own.add(of)
            found += own - seen
            seen |= own

    def varies(self, x: Sum, parameter: str) -> bool:
        """Return False only if `x` does not depend on the parameter."""
        formulas, oracle = self._vocabulary.formulas, self._vocabulary.oracle
        return any(
            self.reads.get(symbol) in (parameter, EVERY_PARAMETER)
            or (symbol in formulas and oracle.may_vary(formulas[symbol], parameter))
            for symbol in self._behind(x)
        )

    def of(self, x: Sum, parameter: str) -> Sum:
        """Return the derivative of `x`, by the product rule. Its coefficients are constants."""
        slopes = {symbol: self._of_symbol(symbol, parameter) for symbol in sorted(x.symbols)}
        return added(
            Sum({normal([*product[:i], (slope, indices), *product[i + 1 :]]): weight})
            for product, weight in x
            for i, (symbol, indices) in enumerate(product)
            if (slope := slopes[symbol]) is not None
        )

    def _of_symbol(self, symbol: Symbol, parameter: str) -> Symbol | None:
        vocabulary = self._vocabulary
        if not self.varies(symbol(*symbol.sorts), parameter):
            return None
        if symbol in self.rough:
            raise Outside(f"{self.rough[symbol]} need not be differentiable in {parameter}")
        if symbol in vocabulary.formulas:
            slope = vocabulary.formula(call("diff", vocabulary.formulas[symbol], Name(parameter)))
            [own] = slope.symbols
            return own

        def define(slope: Symbol) -> None:
            if symbol in self.reads:
                self.rough[slope] = "the derivative of a free policy"
            if isinstance(meaning := vocabulary.meanings[symbol], Function):
                chained = self._outer_slope(symbol, meaning) * self.of(meaning.argument, parameter)
                reason = Reason(("the chain rule",), (Rule.DIFFERENTIATION,))
                relation = Relation(meaning.indices, slope(*meaning.indices) - chained, reason)
                vocabulary.identity(slope, relation)
            for old in vocabulary.identities[symbol]:
                rules = (*old.reason.rules, Rule.DIFFERENTIATION)
                reason = Reason(("the derivative of ", *old.reason.words), rules)
                vocabulary.identity(
                    slope, Relation(old.indices, self.of(old.sum, parameter), reason)
                )

        key = Derivative(symbol, parameter)
        return vocabulary.symbol(key, symbol.sorts, key, define)

    def _outer_slope(self, symbol: Symbol, meaning: Function) -> Sum:
        y = symbol(*meaning.indices)
        match meaning.head:
            case "inv":
                return -(y * y)
            case "log":
                return applied(self._vocabulary, "inv", meaning.argument)
            case "exp":
                return y
        raise Outside("a square root need not be differentiable")
