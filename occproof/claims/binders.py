"""The table of binders: the forms that evaluate their body at many values of a variable.

`occproof.syntax.binders` has the rule for their scope. A sum over integers is in `formulas`, since
a model's numbers may hold one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Concatenate, NamedTuple

from occproof import limits
from occproof.algebra.scalar import ZERO, Value
from occproof.claims.calculus import Varying, limit, partial, peak
from occproof.claims.sorts import Sort
from occproof.errors import InputError, Undefined, unknown
from occproof.formulas.evaluate import Evaluator, Evidence, greatest, least
from occproof.syntax.binders import Clause, binder_of
from occproof.syntax.tree import MATRIX, OVER, TRUE, Call, Expr, Label, Name, call, matrix_of

RANGES = {"states": (Sort.STATE,), "pairs": (Sort.STATE, Sort.ACTION), "actions": (Sort.ACTION,)}
"""The sorts of the indices of each range. `actions(s)` has those of `actions`."""


class Member(NamedTuple):
    """A binder's body at one choice of labels. It counts where `test` holds."""

    body: Expr
    test: Expr
    words: str
    """The choice, as in "s = low, a = wait"."""


def written_out(head: str, members: Sequence[Member]) -> Call:
    """Return the tree of a binder whose members are listed."""
    return Call(f"{head} of", tuple(call("member", x, test, Label(w)) for x, test, w in members))


def members_of(expr: Call) -> list[Member]:
    """Return the members that `written_out` was given."""
    parts = (member.args for member in expr.args if isinstance(member, Call))
    return [Member(x, test, words.text) for x, test, words in parts if isinstance(words, Label)]


Outcome = tuple[bool, Evidence]
"""Whether a statement holds, and the test that settled it."""


@dataclass(frozen=True)
class Aggregate:
    """`name(X for s in states …)`, whose meaning is a function of its listed members."""

    name: str
    result: Sort
    """The sort of its body too."""
    meaning: Callable[[Evaluator, Call], Value | Outcome]
    usage: str = ""
    """How to write it, unless the name is an ordinary function too."""


@dataclass(frozen=True)
class Shorthand:
    """`name(X for s in states …)`, which stands for an ordinary formula in its members."""

    name: str
    result: Sort
    formula: Callable[[Sequence[Member]], Expr]
    usage: str = ""
    inner: Callable[[Sequence[Member]], Expr] | None = None
    """If given, there are two clauses, and this makes one member from those of the second."""


@dataclass(frozen=True)
class OverParameter:
    """`name(X, p, …)` or `name(X for p, q)`, which reads X as a function of declared parameters."""

    name: str
    result: Sort
    meaning: Callable[Concatenate[Varying, ...], Value]
    """Takes X as a function, and then the value of each further argument."""
    usage: str
    further: int | None
    """How many numbers follow p. None is for the form with `for`."""
    takes_integers: bool = True


class Moved(NamedTuple):
    """The parts of a binder over parameters."""

    body: Expr
    names: Sequence[str]
    further: Sequence[Expr]
    tests: Sequence[Expr]


def moved_in(expr: Expr) -> Moved | None:
    """Return the parts of `expr`, if it is a binder over parameters and is written as one is."""
    if isinstance(expr, Call) and isinstance(entry := BINDERS.get(expr.head), OverParameter):
        match expr.args:
            case [Call(head, (body, Call(_, names), *tests))] if (
                head == OVER and entry.further is None
            ):
                if words := [x.text for x in names if isinstance(x, Name)]:
                    return Moved(body, words, (), tests) if len(words) == len(names) else None
            case (body, Name(name), *further) if len(further) == entry.further:
                return Moved(body, [name], further, ())
    return None


def with_parts(head: str, parts: Moved) -> Call:
    """Return the binder of which `moved_in` gives these parts."""
    entry, names = BINDERS[head], map(Name, parts.names)
    if isinstance(entry, OverParameter) and entry.further is None:
        return call(head, call(OVER, parts.body, call("list", *names), *parts.tests))
    return call(head, parts.body, *names, *parts.further)


CLASSES = {"policies": "history", "stationary": "stationary", "deterministic": "deterministic"}
"""The kind of policy that each class holds."""


class OverPolicies(NamedTuple):
    """The parts of `sup(X for P in policies if test)`."""

    is_least: bool
    body: Expr
    name: str
    kind: str
    tests: Sequence[Expr]


def over_policies(expr: Expr) -> OverPolicies | None:
    """Return the parts of `expr` if it is a `sup` or an `inf` with a range, which is a class."""
    if not (binder := binder_of(expr)) or binder.head not in ("sup", "inf"):
        return None
    match binder.clauses:
        case [Clause((name,), Name(word), tests)] if word in CLASSES:
            return OverPolicies(binder.head == "inf", binder.body, name, CLASSES[word], tests)
    raise InputError(
        f"{binder.head} takes one policy and its class, as in {binder.head}(value(P) for P in "
        f"policies), or 'in stationary' or 'in deterministic'. Over states or actions, write "
        f"{'min' if binder.head == 'inf' else 'max'}."
    )


def _optimum(name: str, *, least: bool) -> OverParameter:
    usage = f"{name}(X for P in policies), or {name}(X for p, q if condition), in a claim"

    def meaning(f: Varying) -> Value:
        return peak(f, least=least).value

    return OverParameter(name, Sort.NUMBER, meaning, usage, None)


def _added(members: Sequence[Member]) -> Expr:
    terms = [x if test == TRUE else call("if", x, test, ZERO) for x, test, _ in members]
    return Call("+", tuple(terms)) if terms else ZERO


def _listed(members: Sequence[Member]) -> Call:
    """Return the bodies, which must be known to count, since a shape cannot vary."""
    if any(member.test != TRUE for member in members):
        raise InputError("an 'if' that chooses rows or columns may only compare labels.")
    return Call("list", tuple(member.body for member in members))


def _column(members: Sequence[Member]) -> Expr:
    return matrix_of([x] for x in _listed(members).args)


def _diagonal(members: Sequence[Member]) -> Expr:
    entries = _listed(members).args
    if len(entries) > limits.MATRIX_SIDE:
        raise InputError(f"a matrix is past the limit of {limits.MATRIX_SIDE} rows and columns.")
    places = range(len(entries))
    return matrix_of((x if i == j else ZERO for j in places) for i, x in enumerate(entries))


def _passing(values: Evaluator, expr: Call) -> list[Member]:
    return [member for member in members_of(expr) if values.truth(member.test)]


def _extremum(choose: Callable[..., Value]) -> Callable[[Evaluator, Call], Value]:
    def meaning(values: Evaluator, expr: Call) -> Value:
        if not (numbers := [values.number(member.body) for member in _passing(values, expr)]):
            raise Undefined("there is nothing to take the extremum of")
        return choose(values.piece, *numbers)

    return meaning


def _quantifier(*, usual: bool) -> Callable[[Evaluator, Call], Outcome]:
    """The outcome is `usual`, unless a member is an exception. The first one is the evidence.

    Every member is evaluated, so that one undefined member makes the whole undefined.
    """

    def meaning(values: Evaluator, expr: Call) -> Outcome:
        exceptions = []
        for member in _passing(values, expr):
            if values.truth(member.body) != usual:
                assert values.evidence is not None
                remark = ", ".join(filter(None, [f"for {member.words}", values.evidence.remark]))
                exceptions.append(replace(values.evidence, remark=remark))
        if exceptions:
            return not usual, exceptions[0]
        return usual, Evidence(expr, usual, remark="no member is an exception")

    return meaning


BinderEntry = Aggregate | Shorthand | OverParameter

_ENTRIES: list[BinderEntry] = [
    Shorthand("sum", Sort.NUMBER, _added),
    Aggregate("min", Sort.NUMBER, _extremum(least)),
    Aggregate("max", Sort.NUMBER, _extremum(greatest)),
    Aggregate("all", Sort.STATEMENT, _quantifier(usual=True), "all(statement for s in states)"),
    Aggregate("any", Sort.STATEMENT, _quantifier(usual=False), "any(statement for s in states)"),
    Shorthand("vector", Sort.MATRIX, _column, "vector(X for s in states)"),
    Shorthand("diagonal", Sort.MATRIX, _diagonal, "diagonal(X for s in states)"),
    Shorthand(
        "matrix",
        Sort.MATRIX,
        lambda rows: Call(MATRIX, _listed(rows).args),
        "matrix(X for s in states for t in states)",
        inner=_listed,
    ),
    OverParameter(
        "diff", Sort.NUMBER, partial, "diff(X, parameter), in a claim", 0, takes_integers=False
    ),
    OverParameter("limit", Sort.NUMBER, limit, "limit(X, parameter, value), in a claim", 1),
    _optimum("sup", least=False),
    _optimum("inf", least=True),
]
BINDERS = {entry.name: entry for entry in _ENTRIES}


def entry_of(expr: Call) -> BinderEntry | None:
    """Return the entry of a binder, as it was typed or written out. `max(x, y)` has none."""
    entry = BINDERS.get(expr.head.removesuffix(" of"))
    if entry is None or isinstance(entry, OverParameter):
        return entry
    return entry if expr.head.endswith(" of") or binder_of(expr) else None


def ranging_entry(head: str) -> Aggregate | Shorthand:
    """Return the entry of a binder that was typed with `for`."""
    entry = BINDERS.get(head)
    if entry is None or isinstance(entry, OverParameter):
        heads = ", ".join(x.name for x in BINDERS.values() if not isinstance(x, OverParameter))
        raise InputError(f"'for' goes inside one of {heads}, and not {head}.")
    return entry


def unknown_range(typed: str) -> InputError:
    if typed in CLASSES:
        return InputError(
            f"only sup and inf go over {typed}, as in sup(value(P) for P in {typed})."
        )
    return InputError(unknown("range", typed, RANGES))


def names_needed(domain: str, count: int) -> str:
    return (
        f"each of {domain} takes {count} name(s), as in 'for s in states' or 'for s, a in pairs'."
    )
