"""Declared parameters with their conditions, and the search for a point where a test fails."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, pairwise

from occproof.algebra.atoms import Exp, Floor, Log, Parameter, Power, Root, is_whole
from occproof.algebra.interval import RELATIONS, Interval
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import variable
from occproof.calculus.monotone import by_monotonicity
from occproof.calculus.telling_points import telling_points
from occproof.decide import points, trust
from occproof.decide.describe import conditions, functions_in, in_brief
from occproof.decide.piece import Piece, attempt, explore
from occproof.decide.provers import point_at, whole_box
from occproof.errors import Undecided, Undefined, in_a_list, shortened
from occproof.formulas.evaluate import Evaluator
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, Name, compare, is_call, names_within

Test = Callable[[Piece], bool]

_WITNESSES_TRIED = 8
_KINDS = {Exp: "exp", Log: "log", Power: "powers", Root: "roots", Floor: "floor"}


@dataclass(frozen=True)
class Region:
    """The values of `parameters` at which every one of `conditions` is true."""

    parameters: tuple[Parameter, ...] = ()
    conditions: tuple[Expr, ...] = ()
    constants: tuple[tuple[str, Expr], ...] = ()
    """Names that stand for an expression."""

    def __reduce__(self) -> tuple[type[Region], tuple[object, ...]]:
        # The pieces stay behind: FLINT's polynomials do not pickle.
        return Region, (self.parameters, self.conditions, self.constants)

    @cached_property
    def names(self) -> dict[str, Parameter | Expr]:
        return {
            **{parameter.name: parameter for parameter in self.parameters},
            **dict(self.constants),
        }

    def evaluator(self, piece: Piece) -> Evaluator:
        return Evaluator(piece, self.names)

    def narrowed(self, conditions: Iterable[Expr], parameters: Iterable[Parameter] = ()) -> Region:
        """Return the region with more conditions, which may be on more parameters."""
        return replace(
            self,
            parameters=(*self.parameters, *parameters),
            conditions=(*self.conditions, *conditions),
        )

    @property
    def pieces(self) -> list[Piece]:
        """Disjoint pieces whose union is the region. Some may be empty."""
        pieces, rules = self._traced_pieces
        trust.cite(*rules)
        return pieces

    @cached_property
    def _traced_pieces(self) -> tuple[list[Piece], trust.Rules]:
        return trust.traced(self._pieces)

    def _pieces(self) -> list[Piece]:
        pieces = [whole_box(dict.fromkeys(self.parameters, Interval()), by_monotonicity)]
        if not pieces[0].has_many_parameters:
            for condition in self.conditions:
                pieces = self._tested(pieces, condition)
            return pieces
        for condition in self.conditions:
            pieces = [part for piece in pieces for part in self._imposed(piece, condition)]
        # Afresh, a piece has no long line of parents to search for what it remembers.
        return [piece.reshaped() for piece in pieces if not piece.has_an_empty_part()]

    def _tested(self, pieces: Iterable[Piece], condition: Expr) -> list[Piece]:
        return where(pieces, lambda piece: self.evaluator(piece).truth(condition))

    def _imposed(self, piece: Piece, condition: Expr) -> list[Piece]:
        """Return the parts where a condition is true, of which some may be empty.

        Of a comparison of rational functions, no prover is asked whether it was true already.
        """
        if is_call(condition, "compare"):
            operands, relations = condition.args[::2], condition.args[1::2]
            values = attempt(piece, lambda p: tuple(map(self.evaluator(p).finite, operands)))
            if isinstance(values, tuple) and all(map(piece.is_rational, values)):
                links = zip(pairwise(values), relations, strict=True)
                return piece.narrowed([(x - y, RELATIONS[text(own)]) for (x, y), own in links])
        return self._tested([piece], condition)

    def afresh(self, point: Piece) -> Piece | None:
        """Return `point` with nothing remembered, if the declarations confirm that it is ours."""
        try:
            values = {p: point.closed(point.evaluate(variable(p))) for p in self.parameters}
            fresh = point_at(values)
            whole = all(is_whole(fresh, value) for p, value in values.items() if p.integer)
            inside = whole and all(map(self.evaluator(fresh).truth, self.conditions))
        except (Undefined, Undecided):
            return None
        return fresh if inside else None

    def points_of(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Yield a few confirmed points of each piece. Yielding none proves nothing."""
        for piece in pieces:
            yield from filter(
                None, map(self.afresh, islice(points.search(piece), _WITNESSES_TRIED))
            )

    def coordinates(self, point: Piece) -> dict[str, Expr]:
        """Return the value of each declared parameter at a point, by name."""
        return {p.name: to_expr(point.values[p]) for p in self.parameters}

    def settings(self, point: Piece, subject: object) -> list[Expr]:
        """Return equations for the values at a point of the parameters that `subject` uses."""
        used = self.evaluator(point).parameters_behind(names_within(subject))
        return [compare(Name(p.name), "==", to_expr(point.evaluate(variable(p)))) for p in used]

    def location(self, point: Piece, subject: object) -> str:
        """Return the same in words, such as " at p = 1/2"."""
        values = [shortened(text(x)).replace("==", "=") for x in self.settings(point, subject)]
        return f" at {', '.join(values)}" if values else ""


def where(pieces: Iterable[Piece], test: Test) -> list[Piece]:
    """Return the parts of `pieces` on which `test` is defined and true."""
    kept = []
    for piece in pieces:
        for part, outcome in explore(piece, test):
            if isinstance(outcome, Undecided):
                raise outcome
            if outcome is True:
                kept.append(part)
    return kept


@dataclass
class Survey:
    """What `survey` found. The test is true everywhere if there is no witness and no doubt."""

    false_at: Piece | None = None
    undefined_at: Piece | None = None
    doubts: list[str] = field(default_factory=list)
    """Why some piece is not known to be free of false points."""
    suspicions: list[str] = field(default_factory=list)
    """Why some piece is not known to be free of undefined points."""
    unsettled: Piece | None = None
    """The piece of the first doubt, or else of the first suspicion."""

    @property
    def holds(self) -> bool:
        return not (self.false_at or self.undefined_at or self.doubts or self.suspicions)


def survey(region: Region, test: Test, probes: int = 0) -> Survey:
    """Run `test` all over the region, and look for a point where it is false, or else undefined.

    A witness is confirmed afresh: it is in the region, and fails the test. The test is first
    tried at `probes` simple points, where a false claim is much cheaper to refute.
    """
    found = Survey()

    @trust.only_searching()  # What confirms a witness is recorded by the caller.
    def try_points(candidates: Iterable[Piece | None], until_undefined: bool = False) -> None:
        for point in filter(None, candidates):
            [(_, outcome)] = explore(point, test)
            if outcome is False:
                found.false_at = point
            elif isinstance(outcome, Undefined):
                found.undefined_at = found.undefined_at or point
            if found.false_at or (until_undefined and found.undefined_at):
                return

    def parts(pieces: Sequence[Piece]) -> Iterator[tuple[Piece, bool | Undefined | Undecided]]:
        for piece in pieces:
            if piece.box:
                try_points(map(region.afresh, piece.samples[:probes]))
            if not found.false_at:
                yield from explore(piece, test)

    for part, outcome in parts(region.pieces):
        if outcome is not True and not found.doubts:
            is_later_suspicion = isinstance(outcome, Undefined) and found.suspicions
            found.unsettled = found.unsettled if is_later_suspicion else part
        if isinstance(outcome, Undecided):
            found.doubts.append(str(outcome))
            if part.box:
                try_points(map(region.afresh, part.on_grid(40)))
        elif outcome is False:
            try_points(region.points_of([part]))
            if not found.false_at:
                try_points(map(region.afresh, telling_points(part)))
            found.doubts.append(_unconfirmed(region, part, "false"))
        elif outcome is not True and not found.undefined_at:
            try_points(region.points_of([part]), until_undefined=True)
            found.suspicions.append(_unconfirmed(region, part, "undefined"))
        if found.false_at:
            break
    return found


def _unconfirmed(region: Region, piece: Piece, failure: str) -> str:
    """Say that a test fails on a piece, of which neither a point nor emptiness was shown."""
    known = [x for whole in region.pieces[:1] for x in conditions(whole, region.parameters)]
    brief = " and ".join(in_brief(piece, region.parameters, known))
    atoms = (atom for x, _ in piece.constraints for atom in functions_in(x))
    kinds = {_KINDS.get(type(atom)) for atom in atoms}
    if None in kinds:
        formula = "a value with no closed form"
    else:
        named = in_a_list(sorted(filter(None, kinds)), "and")
        formula = f"a formula with {named}" if named else "a polynomial"
    place = f"where {brief}" if brief else "somewhere"
    return f"it may be {failure} {place}: the sign of {formula} was not settled"
