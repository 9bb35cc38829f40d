"""Write the prover's sums and statements as formulas, and note what a reader must be told."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from occproof.algebra.interval import RELATIONS, Sign, Signs
from occproof.algebra.scalar import ONE, ZERO, Scalar
from occproof.explain.proofs.factoring import gathered, in_common
from occproof.explain.proofs.letters import Scope, in_words, quantity, ranging, size
from occproof.explain.vocabulary import in_closed_form
from occproof.general.meanings import Bracket, Choice, Derivative, Function, Member, Named
from occproof.general.statements import TRUE, HasSign, Junction, Quantified, Statement
from occproof.general.tensors import DELTA, SIZE, Factor, Index, Sum, Symbol, constant, fresh
from occproof.general.vocabulary import Vocabulary
from occproof.model.derivation import Prose, joined
from occproof.syntax.names import printed
from occproof.syntax.notation import is_negative, text
from occproof.syntax.tree import (
    Call,
    Expr,
    Name,
    Quantity,
    added,
    call,
    compare,
    is_call,
    multiplied,
    negated,
)

# A product follows an episode: its start, the visits, an action, a move, and then the rest.
_ORDER = ["start", "mu", "d", "visits", "prob", "trans"]
_TRUTH_VALUES = ("A condition in square brackets is 1 where it holds, and otherwise 0.",)
_UNDEFINED = ("A reciprocal, logarithm or root counts as 0 where it is undefined.",)
_EMPTY = ("A maximum or minimum of nothing counts as 0.",)


def relation_for(signs: Signs) -> str:
    return next(name for name, meaning in RELATIONS.items() if meaning == signs)


class Formulas:
    """The formulas of one proof. The letters that it introduces are numbered from 1."""

    def __init__(self, vocabulary: Vocabulary, folded: Callable[[Sum], Sum], top: Scope) -> None:
        """`folded` puts abbreviations into a sum."""
        self._vocabulary, self._folded, self._top = vocabulary, folded, top
        self.notes: dict[Prose, None] = {}
        """Sentences on the letters and conventions that were used."""
        self._letters: dict[Symbol, Quantity] = {}
        self._introduced: set[Symbol] = set()

    # Sums

    def sum(self, x: Sum, scope: Scope) -> Expr:
        terms = self._terms(x, scope)  # A term that is a sum keeps its brackets: it has a sign.
        return Call("+", tuple(terms)) if len(terms) > 1 else added(terms)

    def _terms(self, x: Sum, scope: Scope) -> list[Expr]:
        """Return terms that add up to `x`, with those that have a minus sign last."""
        parts = gathered(self._folded(x), self._rank)
        terms = [self._product(part, scope, [], []) for part in parts]
        return sorted(terms, key=is_negative)

    def line(self, multiplier: Sum, x: Sum, summed: Sequence[Index], scope: Scope) -> Expr:
        """Write Σ multiplier · (x), over indices that `scope` names already."""
        return self._product(self._folded(multiplier), scope, summed, [x])

    def _product(self, x: Sum, scope: Scope, summed: Sequence[Index], last: Sequence[Sum]) -> Expr:
        """Write Σ x · last, with all that the products of `x` share taken out."""
        opened, factors, rest = in_common(x, self._rank)
        factors.sort(key=lambda factor: self._rank(factor[0]))
        in_order = dict.fromkeys(i for _, own in factors for i in own if i in opened)
        scope, indices = scope.binding(in_order), [*summed, *in_order]
        weight = self._shared_weight(rest)
        bracket = [] if rest.scalar is not None else [self.sum(rest * constant(1 / weight), scope)]
        outside = [factor for factor in factors if not set(factor[1]).intersection(indices)]
        inside = [factor for factor in factors if factor not in outside]
        first = [self._number(weight), *self._powers(outside, scope)]
        body = [*self._powers(inside, scope), *bracket, *(self.sum(y, scope) for y in last)]
        if not indices:
            return multiplied([*first, *body])
        before, whole = multiplied(first), ranging("sum", scope(indices), multiplied(body))
        scale = negated(before) if is_negative(before) else before
        scaled = whole if scale == ONE else call("times a sum", scale, whole)
        return negated(scaled) if is_negative(before) else scaled

    def _number(self, x: Scalar) -> Expr:
        """Write a coefficient, with a minus sign in front if it is plainly not positive."""
        piece = self._vocabulary.piece
        if piece.known_by_bounds(x, Sign.NONPOSITIVE):
            return negated(in_closed_form(piece, -x))
        return in_closed_form(piece, x)

    def _shared_weight(self, x: Sum) -> Scalar:
        """Return the number to take out of a sum, so as to leave the shortest coefficients."""
        if x.scalar is not None:
            return x.scalar
        piece, weights = self._vocabulary.piece, [*x.terms.values()]

        def length(own: Scalar) -> int:
            written = (text(self._number(y)) for y in [own, *(y / own for y in weights)])
            return sum(len(y) for y in written if y not in ("1", "-1"))

        sizes = dict.fromkeys(-y if is_negative(self._number(y)) else y for y in weights)
        # To take out a number that may be 0 is safe only if no coefficient is then divided by it.
        safe = [
            own
            for own in sizes
            if piece.known_by_bounds(own, Sign.NONZERO)
            or all(isinstance(y / own, fmpq) for y in weights)
        ]
        best = min([ONE, *safe], key=length)
        return -best if all(is_negative(self._number(y)) for y in weights) else best

    # Factors

    def _rank(self, symbol: Symbol) -> int:
        match self._vocabulary.meanings[symbol]:
            case Derivative(of):
                return self._rank(of)
            case Bracket():
                return len(_ORDER) + 1
            case Named(Call("@", (Call(head), _)) | Call(head)) if head in _ORDER:
                return _ORDER.index(head)
        return len(_ORDER) if symbol.sorts else -1

    def _powers(self, factors: Iterable[Factor], scope: Scope) -> Iterator[Expr]:
        for factor, times in Counter(factors).items():
            own = self.factor(factor, scope)
            if times == 1 or is_call(own, "inv"):
                yield from [own] * times
            else:
                yield call("^", own, fmpq(times))

    def factor(self, factor: Factor, scope: Scope) -> Expr:
        symbol, places = factor
        if symbol in SIZE:
            return size(scope, SIZE.index(symbol))
        if symbol in DELTA:
            return self._truth_value(compare(scope(places)[0], "==", scope(places)[1]))
        match self._vocabulary.meanings[symbol]:
            case Named() as named:
                self._introduce(symbol, named)
                return self._named(factor, named, scope)
            case Bracket(indices, x):
                return self.sum(x.renamed(dict(zip(indices, places, strict=True))), scope)
            case Function(head, indices, x):
                if head != "exp":
                    self.notes[_UNDEFINED] = None
                own = x.renamed(dict(zip(indices, places, strict=True)))
                return call(head, self.sum(self._vocabulary.settled(own), scope))
            case Derivative(of, parameter):
                return call("diff", multiplied([self.factor((of, places), scope)]), Name(parameter))
            case Choice() as choice:
                return self._choice(choice.head, choice.at(places), scope)

    def _truth_value(self, condition: Expr) -> Expr:
        self.notes[_TRUTH_VALUES] = None
        return call("truth value", condition)

    def _choice(self, head: str, members: Sequence[Member], scope: Scope) -> Expr:
        if head == "if":
            return self._truth_value(self.statement(members[0].condition, scope))
        if head == "abs":
            own = self.sum(members[0].value, scope)
            return call("abs", negated(own) if is_negative(own) else own)
        written = []
        for indices, condition, x in members:
            inner = scope.binding(indices)
            value = self.sum(x, inner)
            tests = [] if condition == TRUE else [self.statement(condition, inner)]
            if tests:
                self.notes[_EMPTY] = None
            if indices:
                written.append(ranging(head, inner(indices), value, *tests))
            else:
                written.append(call("provided", value, *tests) if tests else value)
        return written[0] if len(members) == 1 and members[0].indices else call(head, *written)

    # Letters

    def _named(self, factor: Factor, named: Named, scope: Scope) -> Expr:
        symbol, places = factor
        if not isinstance(named.expr, Quantity):
            return quantity(named.expr, scope(places), scope)
        if symbol not in self._letters:
            letter = f"#{printed(named.expr.letter)}"
            number = 1 + sum(x.letter == letter for x in self._letters.values())
            self._letters[symbol] = Quantity(letter, lower=fmpq(number))
        return replace(self._letters[symbol], args=tuple(scope(places)))

    def _introduce(self, symbol: Symbol, named: Named) -> None:
        if symbol in self._introduced or not named.introduction:
            return
        for extremum, relations in self._vocabulary.attained.items():
            if symbol in relations[0].sum.symbols:
                self._introduce_weights(extremum, sorted(relations[0].sum.symbols))
                return
        self._introduced.add(symbol)
        places = tuple(map(fresh, symbol.sorts))
        scope = self._top.binding(places)
        words = in_words(named.introduction, scope(places), scope)
        self.notes["Here ", self.factor((symbol, places), scope), *words, "."] = None

    def _introduce_weights(self, extremum: Symbol, weights: Sequence[Symbol]) -> None:
        """An extremum is a mean of its members. There is a weight for each, in their order."""
        self._introduced.update(weights)
        choice, places = self._vocabulary.meanings[extremum], tuple(map(fresh, extremum.sorts))
        assert isinstance(choice, Choice)
        scope, options = self._top.binding(places), []
        for weight, (indices, _, x) in zip(weights, choice.at(places), strict=True):
            inner = scope.binding(indices)
            attains = compare(self.sum(x, inner), "==", self.sum(extremum(*places), inner))
            letter = self.factor((weight, (*places, *indices)), inner)
            where = (" at one ", call("list", *inner(indices))) if indices else ()
            options.append((letter, " = 1", *where, " where ", attains))
        others = ", and let it be 0 otherwise."
        if len(options) > 1:
            others = ", choosing one in a tie, and let them be 0 otherwise."
        self.notes["Let ", *joined(options, ", or "), others] = None

    # Statements

    def statement(self, statement: Statement, scope: Scope) -> Expr:
        match statement:
            case HasSign(x, signs):
                return self._compared(x, relation_for(signs), scope)
            case Junction(is_all, ()):
                return call("true" if is_all else "false")
            case Junction(is_all, parts):
                return call("and" if is_all else "or", *(self.statement(x, scope) for x in parts))
            case Quantified(is_all):
                indices, body = statement.opened()
                inner = scope.binding(indices)
                head = "all" if is_all else "any"
                return ranging(head, inner(indices), self.statement(body, inner))

    def _compared(self, x: Sum, relation: str, scope: Scope) -> Expr:
        """Solve an equation for its extremum, or else move the terms that have a minus sign."""
        for product, weight in x if relation == "==" else ():
            meanings = [self._vocabulary.meanings[symbol] for symbol, _ in product]
            if weight == ONE and len(meanings) == 1 and isinstance(meanings[0], Choice):
                alone = Sum({product: ONE})
                return compare(self.sum(alone, scope), "==", self.sum(alone - x, scope))
        terms = self._terms(x, scope)
        left = added(term for term in terms if not is_negative(term))
        right = added(negated(term) for term in terms if is_negative(term))
        if isinstance(left, fmpq) and right != ZERO:
            return compare(right, relation.replace(">", "<"), left)
        return compare(left, relation, right)
