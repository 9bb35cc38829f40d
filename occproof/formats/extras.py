"""Read a case's abbreviations, and its LaTeX for symbols."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain, count

from occproof.claims.notation import LETTERS
from occproof.claims.terms import TERMS
from occproof.errors import InputError, unknown
from occproof.formats.diagnostics import Diagnostics
from occproof.formats.parameters import expression
from occproof.formats.reader import label
from occproof.model.problem import Definition, Problem
from occproof.model.spaces import as_finite
from occproof.model.spelling import Spelling, as_name, read_spelling, usual_spelling
from occproof.model.users_names import told_apart, users_names
from occproof.syntax.letters import look
from occproof.syntax.parser import parse
from occproof.syntax.tree import Call, Expr, Name, matrix_of, walk

Key = tuple[str, int]


def _definition(words: str, raw: object, problem: Problem) -> tuple[Key, Definition]:
    head = parse(words)
    match head:
        case Call(name, args):
            pass
        case Name(name):
            args = ()
        case _:
            name, args = "", ()
    names = [arg.text for arg in args if isinstance(arg, Name)]
    if not name.isidentifier() or not words.strip().startswith(name) or len(set(names)) < len(args):
        raise InputError('the key is a name, or one with distinct arguments, such as "A(s, a)".')
    finite = as_finite(problem.mdp)
    labels = finite.labels if finite and not args else []
    if not args and name in {*problem.region.names, *problem.policies, *labels}:
        raise InputError(f"{name} already names a parameter, a policy, a state or an action.")
    if (name, len(args)) in problem.functions:
        raise InputError(f"{name} is already a function in [parameters].")
    if isinstance(raw, list) and raw and all(isinstance(row, list) and row for row in raw):
        body: Expr = matrix_of(map(expression, row) for row in raw)
    else:
        body = expression(raw)
    return (name, len(args)), Definition(name, tuple(names), body)


def _uses(own: Definition) -> set[Key]:
    calls = {(x.head, len(x.args)) for x in walk(own.body) if isinstance(x, Call)}
    return calls | {
        (x.text, 0) for x in walk(own.body) if isinstance(x, Name) and x.text not in own.arguments
    }


def read_definitions(
    table: Mapping[str, object], problem: Problem, faults: Diagnostics
) -> dict[Key, Definition]:
    found: dict[Key, Definition] = {}
    for words, raw in table.items():
        with faults.at("define", words):
            key, own = _definition(words, raw, problem)
            if found.setdefault(key, own) is not own:
                raise InputError("it is defined twice.")
    try:
        TopologicalSorter({key: _uses(own) for key, own in found.items()}).prepare()
    except CycleError as cycle:
        faults.add(
            ("define",),
            f"these are defined in a circle: {' → '.join(name for name, _ in cycle.args[1])}.",
        )
        return {}
    return found


def with_symbols(table: Mapping[str, str], problem: Problem, faults: Diagnostics) -> Problem:
    """Read `[latex]`. A key is a name of the case if there is one, and otherwise a term."""
    mdp = problem.mdp
    found: dict[str, Spelling] = {}
    known = [*problem.region.names, *problem.policies, *problem.variants, *problem.utilities]
    known += [name for name, _ in (*problem.definitions, *problem.functions)]
    if table and not mdp.has_real_states:  # There, s and a are not names that the case chose.
        known += [*mdp.labels, *mdp.variables]
    for name, words in table.items():
        with faults.at("latex", name):
            if label(name) not in known:
                _require_own_symbol(name, known)
            own = found[label(name)] = read_spelling(words)
            others = (x for x in (*known, *found) if x != label(name))
            others = (x for x in others if x in found or x not in {*table, *problem.utilities})
            if twins := [x for x in others if own == (found.get(x) or usual_spelling(x))]:
                raise InputError(f"that is already the symbol of {twins[0]}.")
    names = users_names(problem)
    taken, terms = {*map(look, names.all)}, {}
    for term, own in {x: found.pop(x) for x in [*found] if x not in known}.items():
        # Plain text has no fonts or accents. If that would mix two things up, it has the term.
        plain = as_name(own, bare=True)
        choices = chain([plain] if plain.isalnum() else [], (term + "_" * k for k in count()))
        terms[term] = next(x for x in choices if look(x) not in taken)
        taken.add(look(terms[term]))
        found[terms[term]] = own
    return replace(problem, spellings=found | told_apart(names, found), term_names=terms)


def _require_own_symbol(term: str, known: Iterable[str]) -> None:
    if term not in TERMS:
        raise InputError(unknown("name", term, dict.fromkeys([*known, *TERMS])))
    if TERMS[term].notation and term not in LETTERS:
        raise InputError(
            f"{term} is written with the symbols of other things, so it has none of its own."
        )
