"""Take a statement apart into comparisons, and write the closed forms of their sides."""

from collections.abc import Iterator, Sequence
from itertools import islice

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.interval import RELATIONS, Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import Infinite, Value, is_costly
from occproof.claims.binders import members_of
from occproof.claims.labels import over_labels
from occproof.claims.shapes import is_matrix
from occproof.decide.piece import Piece, explore
from occproof.explain.plans import is_optimum
from occproof.explain.working.domain import (
    MOST_PARTS,
    Domain,
    equations,
    is_closed,
    is_printable,
    is_short,
)
from occproof.explain.working.signs import settled
from occproof.formulas.checker import is_arithmetic
from occproof.formulas.evaluate import Evidence
from occproof.formulas.piecewise import Branch, Outcome, closed_forms, local_conditions
from occproof.model.derivation import Display, Equation, Prose, Step, joined, listed, say
from occproof.model.mdp import FiniteMDP
from occproof.syntax.binders import Binder, Clause, binder_of, substituted
from occproof.syntax.notation import text
from occproof.syntax.tree import (
    FALSE,
    TRUE,
    UNDEFINED,
    Call,
    Expr,
    Name,
    Quantity,
    added,
    call,
    compare,
    is_call,
    negated,
)

LEFT, RIGHT = Quantity("#LHS"), Quantity("#RHS")

_OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_MOST_COMPARISONS, _SHORT = 6, 40
_ALGEBRAIC = {"compare", "+", "*", "neg", "inv", "mod", "sqrt", "oo", "undefined"}
_PAIR = ("state of the pair", "action of the pair")


def _members(domain: Domain, binder: Binder) -> list[Expr]:
    """Return the statement of each member of an `all`, with its labels filled in."""
    indices = [*dict.fromkeys(x for clause in binder.clauses for x in clause.indices)]
    bare = Binder("all", call("list", *map(Name, indices)), binder.clauses).to_expr()
    written = over_labels(bare, domain.problem, {})
    assert isinstance(written, Call)
    found = []
    for labels, test, _ in members_of(written):
        assert isinstance(labels, Call)
        body = substituted(binder.body, dict(zip(indices, labels.args, strict=True)))
        found.append(body if test == TRUE else call("or", call("not", test), body))
    return found


def conjuncts(domain: Domain, typed: Expr) -> Iterator[Expr]:
    """Yield statements that together say what this one does, as many as it can be cut into."""
    problem, parts = domain.problem, None
    match typed:
        case Name(name) | Call(name, ()) if (name, 0) in problem.definitions:
            parts = [problem.definitions[name, 0].body]
        case Call("all", (Call("for"),)) if binder := binder_of(typed):
            parts = _members(domain, binder)
        case Call(name, args) if (own := problem.definitions.get((name, len(args)))) and (
            not binder_of(typed)
        ):
            parts = [substituted(own.body, dict(zip(own.arguments, args, strict=True)))]
        case Call("and", operands):
            parts = [*operands]
        case Call("compare", chain) if len(chain) > 3:
            parts = [Call("compare", chain[i : i + 3]) for i in range(0, len(chain) - 2, 2)]
        case Call("not", (Call("compare", (left, Name(relation), right)),)):
            if not is_matrix(domain.checked(left)):
                parts = [compare(left, _OPPOSITE[relation], right)]
        case Call("equivalent", (first, second)) if (
            isinstance(problem.mdp, FiniteMDP) and ("mu", 3) not in problem.definitions
        ):
            left, right = (call("mu", x, *map(Name, _PAIR)) for x in (first, second))
            binder = Binder("all", compare(left, "==", right), (Clause(_PAIR, Name("pairs")),))
            parts = _members(domain, binder)
    if parts is None:
        yield typed
    else:
        yield from (x for part in parts for x in conjuncts(domain, part))


def _terms(domain: Domain, typed: Expr) -> Iterator[Expr]:
    """Yield the terms and abbreviations of which arithmetic makes a side."""
    if isinstance(typed, Name) and (typed.text, 0) in domain.problem.definitions:
        yield typed
    elif isinstance(typed, Call):
        is_own = (typed.head, len(typed.args)) in domain.problem.definitions
        if is_own or binder_of(typed) or not is_arithmetic(Call(typed.head, ())):
            yield typed
        elif typed.head != "if":  # Its branches need not be defined everywhere.
            yield from (x for part in typed.args for x in _terms(domain, part))


def _is_algebraic(expr: Expr) -> bool:
    if is_call(expr, "^"):
        return isinstance(expr.args[1], fmpq) and _is_algebraic(expr.args[0])
    if isinstance(expr, Call):
        return expr.head in _ALGEBRAIC and all(map(_is_algebraic, expr.args))
    return True


def _where(branches: Sequence[Branch], outcome: Expr) -> Prose:
    """Return where a statement has an outcome, if that is known and is short."""
    parts = [x.conditions for x in branches if x.value == outcome]
    if any(x.value is None for x in branches) or not 0 < len(parts) <= MOST_PARTS:
        return ()
    if len(parts) == len(branches):
        return ("throughout",)
    conditions = [x for own in parts for x in own]
    # A condition with a logarithm or the like would only say the claim again.
    if not is_short(conditions) or not all(map(_is_algebraic, conditions)):
        return ()
    return "just where ", *joined(map(listed, parts), "; or where ")


def _is_absurd(piece: Piece, found: Outcome, relation: str) -> bool:
    """Return whether a difference has the wrong sign. The claim is proved, so no point is there."""
    match found:
        case [x] if not isinstance(x, bool | Infinite) and not is_costly(x):
            return piece.known_by_bounds(x, Sign.ANY - RELATIONS[relation])
    return False


class Writer:
    """Writes the working of one claim. A term is written out once in each domain."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._written: set[Expr] = set()

    def holding(self, typed: Expr) -> Iterator[Step]:
        """Show why a statement holds all over the domain."""
        parts = [*conjuncts(self._domain, typed)]
        shown = parts if len(parts) <= _MOST_COMPARISONS else parts[: _MOST_COMPARISONS // 2]
        identities = [*map(self._identity, shown)]
        if parts != [typed] and all(identities):
            yield say("Each comparison has the same closed form on both sides:")
            yield from (step for steps in identities for step in steps)
        else:
            for number, part in enumerate(shown, 1):
                if parts != [typed]:
                    yield say(f"Part {number} of {len(parts)}:" if parts[1:] else "It says that")
                    yield Display(self._domain.shown(part))
                yield from self._part(part)
        if len(shown) < len(parts):
            yield say(f"The other {len(parts) - len(shown)} parts were decided in the same way.")

    def failing(self, typed: Expr, witness: Piece | None, *, is_assuming: bool) -> Iterator[Step]:
        """Write out a part of a statement that fails at the witness, and say where all fails."""
        domain = self._domain
        parts = [*conjuncts(domain, typed)]

        def fails(part: Expr) -> bool:
            checked = domain.checked(part)
            found = explore(witness, lambda x: domain.on(x).truth(checked)) if witness else ()
            return any(outcome is not True for _, outcome in found)

        part = parts[0] if len(parts) == 1 else next(filter(fails, parts), TRUE)
        if is_call(part, "compare"):
            if part != typed:
                yield from (say("A part that fails there is"), Display(domain.shown(part)))
            if any(_terms(domain, part)):  # Otherwise it is in closed form as it stands.
                yield from self._sides(part, every=any(x.box for x in domain.region.pieces))
        if any(piece.box for piece in domain.region.pieces) and self._are_simple(parts):
            branches = domain.branches(typed)
            opening = "Under its assumptions, the" if is_assuming else "The"
            for word, outcome in (("false", FALSE), ("undefined", UNDEFINED)):
                if place := _where(branches, outcome):
                    yield say(f"{opening} claim is {word} ", *place, ".")

    def _are_simple(self, parts: Sequence[Expr]) -> bool:
        """Return whether all that is compared is short and algebraic, and so quick to solve."""
        nodes = (x for part in parts for x in (part.args if is_call(part, "or") else [part]))
        sides = (side for x in nodes if is_call(x, "compare") for side in x.args[::2])
        forms = (x.value for side in sides for x in self._domain.branches(side))
        return len(parts) <= _MOST_COMPARISONS and all(
            x is not None and len(text(x)) <= 4 * _SHORT and _is_algebraic(x) for x in forms
        )

    def _identity(self, typed: Expr) -> list[Step]:
        """Return an equation between two short sides, through the closed form of both."""
        domain = self._domain
        match typed:
            case Call("compare", (left, Name("=="), right)) if len(text(typed)) <= 4 * _SHORT:
                first, second = domain.branches(left), domain.branches(right)
                if first == second and all(
                    x.value is not None and is_closed(x.value) for x in first
                ):
                    sides = (domain.shown(x) for x in (left, right) if self._is_telling(x, first))
                    return [*equations([*sides] or [domain.shown(left)], first)]
        return []

    def _is_telling(self, side: Expr, branches: Sequence[Branch]) -> bool:
        """Return whether a side, as it was typed, is more than its closed form."""
        return [text(side)] != [x.value is not None and text(x.value) for x in branches]

    def _part(self, typed: Expr) -> Iterator[Step]:
        match typed:
            case Call("compare"):
                yield from self._comparison(typed)
            case Call("or", alternatives):
                yield from self._alternatives(alternatives)
            case Call("if", (chosen, test, other)):
                yield from self._supposing(test, True, chosen)
                yield from self._supposing(test, False, other)
            case _:
                yield from self._predicate(typed)

    def _supposing(self, test: Expr, outcome: bool, statement: Expr) -> Iterator[Step]:
        inner, shown = self._domain.where(test, outcome), self._domain.shown
        if inner.region.pieces:
            if is_call(test, "not"):
                test, outcome = test.args[0], not outcome
            word = "holds" if outcome else "fails"
            yield say("Where ", shown(test), f" {word}, it remains to show that")
            yield from (Display(shown(statement)), *Writer(inner).holding(statement))

    def _alternatives(self, alternatives: Sequence[Expr]) -> Iterator[Step]:
        *earlier, last = alternatives
        test = earlier[0] if len(earlier) == 1 else call("or", *earlier)
        if self._domain.where(test, False).region.pieces:
            yield from self._supposing(test, False, last)
        else:
            yield from (say("It is enough to show that"), Display(self._domain.shown(test)))
            yield from self.holding(test)

    def _sides(self, comparison: Call, *, every: bool = True) -> Iterator[Step]:
        """Write the terms of a comparison in closed form, and if `every`, its two sides."""
        domain, (left, _, right) = self._domain, comparison.args
        terms = dict.fromkeys(x for side in (left, right) for x in _terms(domain, side))
        new = [x for x in terms if x not in (left, right, *self._written) and not is_optimum(x)]
        self._written.update(new)
        steps = [step for x in new for step in equations([domain.shown(x)], domain.branches(x))]
        forms = [domain.branches(side) for side in (left, right) if every]
        if every and forms[0] == forms[1]:
            steps += equations([LEFT, RIGHT], forms[0])
        else:
            for name, side, own in zip((LEFT, RIGHT), (left, right), forms, strict=False):
                is_named = side in terms and len(text(side)) <= _SHORT
                steps += equations([name, domain.shown(side)] if is_named else [name], own)
        if steps and isinstance(steps[0], Equation):
            yield say("In closed form,")
        yield from steps

    def _comparison(self, comparison: Call) -> Iterator[Step]:
        domain, (left, relation, right) = self._domain, comparison.args
        assert isinstance(relation, Name)
        yield from self._sides(comparison)
        first, second = domain.branches(left), domain.branches(right)
        if any(x.value is None for x in (*first, *second)):
            yield say("The comparison was decided exactly, with no closed form.")
        elif first == second:
            yield say("The two sides reduce to the same formula, which settles it.")
        elif is_matrix(domain.checked(left)):
            yield from self._predicate(comparison)
        elif relation.text in ("<", "<="):
            name = added([RIGHT, negated(LEFT)])
            yield from self._difference(name, right, relation.text.replace("<", ">"), left)
        else:
            yield from self._difference(added([LEFT, negated(RIGHT)]), left, relation.text, right)

    def _difference(self, name: Expr, left: Expr, relation: str, right: Expr) -> Iterator[Step]:
        domain = self._domain
        sides = domain.checked(left), domain.checked(right)

        def difference(piece: Piece) -> list[Value]:
            x, y = map(domain.on(piece).number, sides)
            return [] if isinstance(x, Infinite) or isinstance(y, Infinite) else [x - y]

        leaves = [x for whole in domain.region.pieces for x in closed_forms(whole, difference)]
        count = len(leaves)
        leaves = [(piece, x) for piece, x in leaves if not _is_absurd(piece, x, relation)]
        if relation == "==":
            leaves = [leaf for leaf in leaves if leaf[1] != [0]]
            if len(leaves) < count:
                ending = "except as follows" if leaves else "which settles it"
                yield say(f"Their difference reduces to 0, {ending}.")
        # Those with no known point go last, since they may be empty.
        leaves.sort(key=lambda leaf: not leaf[0].samples)
        for number, (piece, found) in enumerate(islice(leaves, MOST_PARTS)):
            conditions = local_conditions(domain.region, piece) if count > 1 else ()
            place: Prose = ("Where ", *listed(conditions), ", ") if conditions else ("Then ",)
            if not is_short(conditions):
                place = f"In case {number + 1} of {len(leaves)}, whose conditions are long", ", "
            match found:
                case [x] if not isinstance(x, bool | Infinite):
                    steps = [*settled(piece, name, x, relation)]
                    if isinstance(steps[0], Equation):
                        yield say(*place, "the difference is")
                    elif conditions:
                        yield say(*place[:-1], ":")
                    yield from steps
                case []:
                    yield say(*place, "a side is infinite, and the two are compared as such.")
                case _:
                    yield say(*place, "the comparison was decided exactly, with no closed form.")
        if len(leaves) > MOST_PARTS:
            yield say(f"The other {len(leaves) - MOST_PARTS} cases were decided in the same way.")

    def _predicate(self, typed: Expr) -> Iterator[Step]:
        """Give the test that settled a whole statement, in the engine's words."""
        domain, checked = self._domain, self._domain.checked(typed)

        def account(piece: Piece) -> Prose:
            holds = (values := domain.on(piece)).truth(checked)
            assert values.evidence is not None
            return _in_words(piece, values.evidence) if holds else ()

        found = [x for whole in domain.region.pieces for x in explore(whole, account)]
        accounts = [(piece, x) for piece, x in found if isinstance(x, tuple) and x]
        if len(accounts) == len(found) and len({x for _, x in accounts}) == 1:
            yield say("It holds, since ", *accounts[0][1], ".")
            return
        places = [(local_conditions(domain.region, x), words) for x, words in accounts[:MOST_PARTS]]
        shown = [(where, words) for where, words in places if where and is_short(where)]
        for conditions, words in shown:
            yield say("Where ", *listed(conditions), ", it holds since ", *words, ".")
        if len(shown) < len(found):
            subject = "The other cases were" if shown else "It was"
            yield say(f"{subject} decided exactly, with no short argument to print.")


def _in_words(piece: Piece, evidence: Evidence) -> Prose:
    def shown(x: Value) -> Expr:
        x = x if isinstance(x, Infinite) else piece.closed(x)
        return enclosure.displayed(x) if enclosure.in_words(x) else to_expr(x)

    sides = [(f"{name} is ", own) for name, x in evidence.sides if is_printable(own := shown(x))]
    remark = (evidence.remark.replace(" is oo", " is ∞"),) if evidence.remark else ()
    return joined(filter(None, [remark, joined(sides, ", and ")]), ": ")
