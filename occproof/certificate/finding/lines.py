"""Pass between the checker's sums and the engines' search for lines.

To that search, a known X ≥ 0 is a nonnegative factor, a *slack*, that equals X. In a certificate
the slack becomes a citation of the fact, so the lines that define it are left out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from types import SimpleNamespace
from typing import Any, cast

from occproof import limits
from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import RELATIONS, Sign
from occproof.algebra.scalar import ONE, Scalar, denominator, numerator
from occproof.certificate import sums
from occproof.certificate.cases import SIGNS, Case
from occproof.certificate.finding.scalars import as_poly, as_scalar, spelt
from occproof.certificate.polynomials import Ratio
from occproof.certificate.steps import Known
from occproof.certificate.sums import Statement
from occproof.certificate.translation import Translation
from occproof.decide.piece import Piece, Split
from occproof.errors import TooLarge, Undecided
from occproof.formulas.region import Region
from occproof.general import lines, polarity, ranges
from occproof.general.checker import expanded
from occproof.general.facts import Facts, KnownSign
from occproof.general.logic import EFFORTS, GLANCE
from occproof.general.meanings import Bracket, Choice, Member, Named
from occproof.general.proofs import Combination, Line, Reason, Relation
from occproof.general.search import ABSURD, Search, samples
from occproof.general.statements import TRUE, HasSign, Junction, Quantified
from occproof.general.tensors import DELTA, SIZE, Sum, Symbol, added, constant, normal
from occproof.general.vocabulary import Oracle, Vocabulary
from occproof.syntax.parser import parse
from occproof.syntax.tree import call

Step = dict[str, Any]
Path = tuple[Any, ...]
"""A fact's name, and then an index for each "all", and a place in a tuple for each "and"."""

_REASON = Reason(())


class Context:
    """What is known at one place in a proof, and how to cite it."""

    def __init__(self, outer: Context | None = None, is_supposed: bool = False) -> None:
        self.facts: Facts = Facts(outer.facts if outer else None)
        self.is_supposed = is_supposed
        self.signs: dict[Symbol, tuple[Path, tuple[int, ...]]] = dict(outer.signs if outer else {})
        self.clauses: list[tuple[Statement, tuple[int, ...], Path]] = []
        self.positive: list[tuple[sums.Sum, Path]] = []
        self.strict: list[tuple[sums.Sum, tuple[int, ...], Path]] = []  # At all their indices.
        self.taken: tuple[Any, ...] = outer.taken if outer else ()
        if outer:
            self.clauses, self.positive = [*outer.clauses], [*outer.positive]

    def child(self, is_supposed: bool = True) -> Context:
        return Context(self, is_supposed)

    def fix(self, indices: Sequence[int], instead: Sequence[int] = ()) -> None:
        self.facts.fixed = (*(i for i in self.facts.fixed if i not in instead), *indices)


def _piece(case: Case) -> Piece:
    """Return a part of a case that is as large as any. It only guides the search."""
    words = {frozenset(signs): relation for relation, signs in SIGNS.items()}
    conditions = [parse(f"{x} {words[frozenset(signs)]} 0") for x, signs in case.facts if x.names()]
    parameters = [Parameter(name) for name in case.box]
    pieces = Region(tuple(parameters), tuple(conditions)).pieces
    if not pieces:
        raise Undecided("a case is empty, and was not shown to be")
    return max(pieces, key=lambda piece: len(piece.box))


class _Search(Search):
    """It keeps the first solution that holds only on a part of the piece."""

    partial: Combination | None = None

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        checked = self._checked

        def noted(goal: HasSign, weights: Sequence[tuple[Line, Scalar]]) -> Combination | None:
            try:
                return checked(goal, weights)
            except Split:
                left = goal.sum - added(expanded(line) * constant(x) for line, x in weights)
                self.partial = self.partial or Combination(goal, tuple(weights), left, {})
                raise

        self._checked = cast(Any, noted)


class Lines:
    def __init__(self, theory: Translation, known: Known) -> None:
        self._piece = _piece(known.leaf.case)
        self._samples = samples(self._piece)
        self._vocabulary = Vocabulary(cast(Oracle, SimpleNamespace(piece=self._piece)))
        self._words = {i: word for word, i in known.fixed.items()}
        self._any = known.fixed["s"], known.fixed["a"]
        self._symbols = dict(zip([*sums.SAME, *sums.SIZE], [*DELTA, *SIZE], strict=True))
        self._symbols |= {k: Symbol(x) for k, x in known.sorts.items() if k not in self._symbols}
        self._names = {symbol: name for name, symbol in self._symbols.items()}
        self._origins: dict[Relation, Path] = {}
        self._means: dict[Relation, Symbol] = {}
        self._splitting: list[Relation] = []
        self._count, self._may_split = 0, True
        for name, own in theory.table.items():
            symbol, meanings = self._symbols[name], self._vocabulary.meanings
            members = tuple(Member(i, TRUE, self._sum(x)) for i, _, x in own.members)
            meanings[symbol] = Named(call(own.kind))
            if own.kind in ("max", "min", "abs", "if"):
                meanings[symbol] = Choice(cast(Any, own.kind), own.at, members)
            elif own.kind == "sum":
                meanings[symbol] = Bracket(own.at, members[0].value)
            elif own.kind == "V" and not theory.labels and members[0].value.scalar is not None:
                self._vocabulary.values[symbol] = members[0].value.scalar

    # From the checker to the engines, and back

    def _sum(self, x: sums.Sum) -> Sum:
        return Sum.of(
            (normal((self._symbols[name], at) for name, at in p), as_scalar(c))
            for p, c in x.items()
        )

    def _back(self, x: Sum) -> sums.Sum:
        return sums.Sum.of(
            (
                sums.normal([(self._names[symbol], at) for symbol, at in p]),
                Ratio(as_poly(numerator(c)), as_poly(denominator(c))),
            )
            for p, c in x
        )

    def _guessed(self, guesses: Sequence[Any]) -> Iterator[Statement]:
        for x in guesses:
            if isinstance(x, Quantified) and isinstance(x.body, HasSign):
                new = {i: sums.fresh(i) for i in x.indices}
                yield sums.bound(
                    "all", [*new.values()], (">=", self._back(x.body.sum).renamed(new))
                )

    def value_ranges(self, context: Context) -> Iterator[Statement]:
        return self._guessed(ranges.value_ranges(self._vocabulary, context.facts))

    def by_states(self, goal: Statement) -> Iterator[Statement]:
        parts = goal[1] if goal[0] == "and" else [goal]
        own = tuple(HasSign(self._sum(x[1]), Sign.NONNEGATIVE) for x in parts if x[0] == ">=")
        return self._guessed(ranges.by_states(self._vocabulary, Junction(True, own)))

    def on_the_wrong_side(self, context: Context, x: sums.Sum) -> list[sums.Factor]:
        found = polarity.on_the_wrong_side(self._vocabulary, context.facts, self._sum(x))
        return [(self._names[symbol], at) for (symbol, at), _ in found]

    def attained(self, context: Context, x: sums.Sum) -> set[Symbol]:
        return polarity.bounded_the_wrong_way(self._vocabulary, context.facts, self._sum(x))

    def replaced(self, x: sums.Sum, factor: sums.Factor, value: sums.Sum) -> sums.Sum:
        own = self._symbols[factor[0]], factor[1]
        return self._back(self._sum(x).replaced({own: self._sum(value)}))

    # Writing

    def word(self, i: int) -> str:
        if i < 0:
            return f"{'sa'[i % 2]}_{-i}"
        return self._words.setdefault(i, f"{'sa'[i % 2]}{len(self._words)}")

    def cited(self, path: Path) -> list[Any]:
        return [path[0], *(x[0] if isinstance(x, tuple) else self.word(x) for x in path[1:])]

    def written(self, x: Statement) -> list[Any]:
        if x[0] in ("all", "any"):
            return [x[0], self.word(x[1]), self.written(x[2])]
        if x[0] in ("and", "or"):
            return [x[0], *map(self.written, x[1])]
        terms = x[1].items()
        return [
            x[0],
            *([spelt(as_scalar(c)), *(self.cited((k, *at)) for k, at in p)] for p, c in terms),
        ]

    def _at(self, path: Path, indices: Sequence[int], at: Sequence[int]) -> list[Any]:
        new = dict(zip(indices, at, strict=True))
        return self.cited(tuple(new.get(i, i) for i in path))

    def closing(
        self, context: Context, found: Combination, paths: list[Path], side: int = 1
    ) -> list[Step]:
        """Write that the goal's negation, which `paths` cite, and the lines add up to 0."""

        def factors(own: Any, is_signed: bool) -> list[Any]:
            return [
                self._at(*context.signs[x], at)
                if x in context.signs and (is_signed or x not in self._names)
                else self.cited((self._names[x], *at))
                for x, at in own
            ]

        is_strict = 0 not in found.goal.signs
        left = sorted(
            found.remainder,
            key=lambda term: (
                not context.facts.is_positive(term[0]),
                not self._piece.known_by_bounds(
                    numerator(term[1]) * denominator(term[1]), Sign.POSITIVE
                ),
            ),
        )
        rest = [[spelt(x), *factors(own, True)] for own, x in left]
        own = [["1", *map(self.cited, paths)]] if paths and found.goal != ABSURD else []
        own = rest + own if is_strict else own + rest
        for (relation, at, multiplier), weight in found.lines:
            if relation in self._origins:
                fact = self._at(self._origins[relation], relation.indices, at)
                own.append([spelt(side * weight), fact, *factors(multiplier, False)])
        return [{"lines": own}]

    # Searching

    def assume(self, context: Context, x: Statement, path: Path, indices: Any = ()) -> None:
        """Add that a statement holds at all values of `indices`."""
        facts, meanings = context.facts, self._vocabulary.meanings
        if x[0] == "all":
            return self.assume(context, x[2], (*path, x[1]), (*indices, x[1]))
        if x[0] == "and":
            for k, part in enumerate(x[1]):
                self.assume(context, part, (*path, (k,)), indices)
            return None
        used = tuple(i for i in indices if i in sums.free(x))
        path = tuple(self._any[i % 2] if i in indices and i not in used else i for i in path)
        if x[0] in ("or", "any"):
            return context.clauses.append((x, used, path))
        y = self._sum(x[1])
        if context.is_supposed:
            facts.own_hypotheses.append(
                Quantified(True, used, HasSign(y, RELATIONS[x[0]] | Sign.ZERO))
            )
        if x[0] == "==":
            if y:
                facts.own_relations.append(relation := Relation(used, y, _REASON))
                self._origins[relation] = path
                if path[0].endswith(" mean"):
                    self._means[relation] = self._symbols[path[0].removesuffix(" mean")]
            return None
        match [*y]:
            case [([(symbol, at)], weight)] if weight == ONE and sorted(at) == sorted(used):
                used = at
            case _:
                meanings[symbol := Symbol(i % 2 for i in used)] = Bracket(used, y)
                facts.own_relations.append(relation := Relation(used, symbol(*used) - y, _REASON))
                if path[0].endswith(" rest"):
                    self._splitting.append(relation)
        if symbol not in context.signs or x[0] == ">":
            context.signs[symbol] = path, used
            facts.signs[symbol] = KnownSign(_REASON, x[0] == ">")
        if x[0] == ">" and context.is_supposed:
            if used:
                context.strict.append((x[1], used, path))
            else:
                context.positive.append((x[1], path))
        return None

    def search(self, context: Context, x: sums.Sum, relation: str, attained: Any) -> _Search:
        facts, meanings = context.facts, self._vocabulary.meanings
        goal, fixed = HasSign(self._sum(x), RELATIONS[relation]), list(facts.fixed)
        if goal == ABSURD or not fixed:
            fixed += [i for i in self._any if all((i - j) % 2 for j in fixed)]
        guide = lines.Guide(
            self._samples[0].sign if self._samples else lambda _: 1,
            (lambda _: False) if relation == "==" else facts.is_nonnegative,
            {y for y in facts.signs if isinstance(meanings[y], Bracket)},
            {y for y, meaning in meanings.items() if isinstance(meaning, Choice)},
            {y for y, symbol in self._means.items() if symbol not in attained},
        )
        splitting = self._splitting if facts.fixed and relation != "==" else []
        own = lines.Lines(facts.relations, guide, fixed, splitting)
        own.start_from((factors, guide.sign(c)) for factors, c in goal.sum)
        for known in facts.hypotheses if goal.sum.scalar is not None else ():
            for at in product(*([j for j in fixed if (i - j) % 2 == 0][:2] for i in known.indices)):
                y = cast(HasSign, known.body).sum.renamed(dict(zip(known.indices, at, strict=True)))
                own.start_from(product(y.terms, (1, -1)))
        if goal.sum.scalar is not None:
            own.rows.setdefault((), len(own.rows))
        return _Search(self._piece, facts, goal, own)

    @contextmanager
    def without_splits(self) -> Iterator[None]:
        outer, self._may_split = self._may_split, False
        try:
            yield
        finally:
            self._may_split = outer

    def continued(self, search: _Search, effort: int) -> Combination | None:
        """Search on. Lines that hold only on a part of the case make the replay split it."""
        for total in EFFORTS[effort]:
            before = len(search.lines.lines)
            if not search.lines.grow(total) and total != EFFORTS[GLANCE][0]:
                break
            self._count += len(search.lines.lines) - before
            try:
                if found := search.combination(self._samples):
                    return found
            except Split:
                if self._may_split and search.partial:
                    return search.partial
                raise
            if self._count > limits.PROOF_LINES:
                raise TooLarge(f"no proof was found within the limit of {limits.PROOF_LINES} lines")
        return None
