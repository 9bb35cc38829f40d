"""Read the parameters that are functions of states and actions, such as "phi(s)"."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import Parameter
from occproof.errors import InputError, Undecided
from occproof.formats.diagnostics import Diagnostics
from occproof.formats.parameters import declared
from occproof.formulas.checker import Checker, entry_name
from occproof.formulas.region import Region, survey
from occproof.model.mdp import Pair
from occproof.model.problem import FunctionParameter
from occproof.syntax.binders import substituted
from occproof.syntax.parser import parse
from occproof.syntax.tree import Call, Expr, Name, call, compare, is_call, names_in

Functions = dict[tuple[str, int], FunctionParameter]

_KEY = 'a function is declared as "f(s)", "f(s, a)" or "f(s, a, s2)": s is a state, a an action.'
_MOST_ARGUMENTS = 4


def is_function(key: str) -> bool:
    return "(" in key


def read_functions(table: Mapping[str, Any], region: Region, faults: Diagnostics) -> Functions:
    """Read those keys of [parameters] that have arguments. `region` has the others."""
    found: Functions = {}
    for key, raw in table.items():
        if is_function(key):
            with faults.at("parameters", key):
                own = _function(key, raw, region)
                if found.setdefault((own.name, len(own.arguments)), own) is not own:
                    raise InputError("it is declared twice.")
    return found


def _function(key: str, raw: object, region: Region) -> FunctionParameter:
    head = parse(key)
    if not (
        isinstance(head, Call) and head.head.isidentifier() and key.strip().startswith(head.head)
    ):
        raise InputError(_KEY)
    names = [
        x.text for x in head.args if isinstance(x, Name) and re.fullmatch("[sa][0-9]*", x.text)
    ]
    if not 0 < len(names) == len(head.args) <= _MOST_ARGUMENTS:
        raise InputError(_KEY)
    if head.head in region.names:
        raise InputError(f"{head.head} is already a parameter.")
    own = declared(head.head, raw)
    if not isinstance(own, tuple):
        raise InputError('a function needs a range, such as "real". A formula goes in [define].')
    checker = Checker([*region.names, head.head])
    conditions = tuple(map(checker.truth, own[1]))
    _require_values(region.narrowed(conditions, [own[0]]))
    return FunctionParameter(head.head, tuple(x[0] for x in names), conditions, own[0].integer)


def with_nonempty_ranges(region: Region, functions: Functions) -> Region:
    """Return the part of the region where each function has a value to take."""
    for own in functions.values():
        for condition in own.conditions:
            if names_in(condition) & region.names.keys():
                needed = _has_value(own, condition)
                if not survey(region, lambda p: region.evaluator(p).truth(needed)).holds:  # noqa: B023
                    region = region.narrowed([needed])
    try:
        _require_values(region)
    except InputError as error:
        raise error.at("parameters") from None
    return region


def _has_value(own: FunctionParameter, condition: Expr) -> Expr:
    """Return what the parameters meet just if some value of the function meets its condition."""
    parts = condition.args if is_call(condition, "compare") else ()
    match [None if own.name in names_in(x) else x for x in parts]:
        case [low, Name(above), None, Name(below), high] if low is not None and high is not None:
            if not own.integer:
                return compare(low, "<" if "<" in (above, below) else "<=", high)
            least = call("ceil", low) if above == "<=" else call("+", call("floor", low), fmpq(1))
            return compare(least, below, high)
        case [None, _, end] if end is not None:
            return compare(end, "==", end)  # It only has to be defined.
    raise InputError(
        f"parameters: the range of {own.name} uses parameters, so it must be an interval or a "
        "single bound."
    )


def places(arguments: Sequence[str], pairs: Collection[Pair]) -> Iterator[tuple[str, ...]]:
    """Yield the labels at which a function is defined. An action is one of the state before it."""
    if not arguments:
        yield ()
        return
    if tuple(arguments[:2]) == ("s", "a"):
        firsts: Collection[tuple[str, ...]] = pairs
    else:
        firsts = dict.fromkeys((pair["sa".index(arguments[0])],) for pair in pairs)
    for first in firsts:
        yield from ((*first, *rest) for rest in places(arguments[len(first) :], pairs))


def with_entries(region: Region, functions: Functions, pairs: Collection[Pair]) -> Region:
    """Return the region with one more parameter for each entry of each function."""
    parameters, conditions = list(region.parameters), list(region.conditions)
    for own in functions.values():
        for labels in places(own.arguments, pairs):
            name = entry_name(own.name, labels)
            parameters.append(Parameter(name, own.integer))
            conditions += [substituted(x, {own.name: Name(name)}) for x in own.conditions]
            if len(parameters) > limits.PARAMETERS:
                raise InputError(
                    f"parameters: with one for each entry of {own.name}, there are more than the "
                    f"limit of {limits.PARAMETERS}."
                )
    wider = Region(tuple(parameters), tuple(conditions), region.constants)
    try:
        _require_values(wider)
    except InputError as error:
        raise error.at("parameters") from None
    return wider


def _require_values(region: Region) -> None:
    try:
        if not region.pieces:
            raise InputError("no values of a function are left, so nothing would be proved.")
    except Undecided as reason:
        raise InputError(f"the region cannot be set up: {reason}.") from None
