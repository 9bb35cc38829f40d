"""Read the declarations of parameters, and the conditions on them."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import Parameter
from occproof.decide.provers import point_at
from occproof.errors import InputError, Undecided, Undefined
from occproof.formats.diagnostics import Diagnostics, Place
from occproof.formats.schema import described
from occproof.formats.toml import Decimal
from occproof.formulas.checker import Checker
from occproof.formulas.evaluate import Evaluator
from occproof.formulas.region import Region
from occproof.syntax.parser import KEYWORDS, NAME, exact_decimal, parse
from occproof.syntax.tree import INFINITY, Call, Expr, Name, call, compare, names_in, negated

_FORMS = 'Write an interval such as "[0, 1)", "real", "integer >= 1", or a constant.'


def expression(raw: object) -> Expr:
    """Return the tree of a number or a formula. Its names are not checked."""
    if isinstance(raw, Decimal):
        return exact_decimal(raw)
    if isinstance(raw, str):
        return parse(raw)
    if isinstance(raw, int) and not isinstance(raw, bool):
        return fmpq(raw)
    raise InputError(f"expected a number or a formula, not {described(raw)}.")


def statements(
    raw: object, place: Place, check: Callable[[Expr], Expr], faults: Diagnostics
) -> list[Expr]:
    """Read the value of `assume`: an array of statements, or one."""
    found = []
    for i, entry in enumerate(raw if isinstance(raw, list) else [raw]):
        own = (*place, i) if isinstance(raw, list) else place
        with faults.at(*own):
            if not isinstance(entry, str):
                raise InputError(f'expected a statement such as "p > 0", not {described(entry)}.')
            found.append(check(parse(entry)))
    return found


def interval(words: str) -> tuple[Expr, str, Expr, str] | None:
    """Return each end and its relation, if `words` is an interval."""
    match = re.fullmatch(r"([\[(])(.*,.*)([\])])", words.strip(), re.DOTALL)
    if not match:
        return None
    try:
        ends = parse(f"interval({re.sub(r'(?i)inf(inity)?(?![a-z_0-9])', 'oo', match[2])})")
    except InputError:
        return None
    if not isinstance(ends, Call) or ends.head != "interval" or len(ends.args) != 2:
        return None
    low, high = ends.args
    return low, "<=" if match[1] == "[" else "<", high, "<=" if match[3] == "]" else "<"


def _range(name: str, words: str) -> list[Expr] | None:
    """Return the conditions of a range such as "[0, 1)" or ">= 1", or None if it is not one."""
    if not words:
        return []
    if words[0] in "<>!≤≥≠":
        return [parse(f"{name} {words}")]
    ends = interval(words.removeprefix("in "))
    if ends is None:
        return None
    low, above, high, below = ends
    if low == negated(INFINITY):
        return [] if high == INFINITY else [compare(Name(name), below, high)]
    if high == INFINITY:
        return [compare(Name(name), above.replace("<", ">"), low)]
    return [call("compare", low, Name(above), Name(name), Name(below), high)]


def declared(name: str, raw: object) -> tuple[Parameter, list[Expr]] | Expr:
    """Return a parameter with the conditions of its range, or the formula of a constant."""
    if not NAME.fullmatch(name) or name in KEYWORDS:
        raise InputError("a parameter's name is a word of letters, digits and _, and no keyword.")
    if isinstance(raw, list):
        raise InputError(f"an array is not a range. {_FORMS}")
    if not isinstance(raw, str):
        return expression(raw)
    kind = re.match(r"\s*(real|integer)\b", raw)
    conditions = _range(name, raw[kind.end() if kind else 0 :].strip()) if raw.strip() else None
    if conditions is not None:
        return Parameter(name, integer=bool(kind and kind[1] == "integer")), conditions
    try:
        return expression(raw)
    except InputError as error:
        raise InputError(f"{error} {_FORMS}") from None


def read_region(table: Mapping[str, Any], assume: object, faults: Diagnostics) -> Region:
    """Read `[parameters]` and `assume`. An empty region is a fault: it would prove anything."""
    if len(table) > limits.PARAMETERS:
        raise InputError(f"parameters: there are more than the limit of {limits.PARAMETERS}.")
    table = {unicodedata.normalize("NFC", name): raw for name, raw in table.items()}
    checker = Checker(table)
    parameters, constants = [], {}
    conditions: list[tuple[Place, Expr]] = []
    with faults.stage():
        for name, raw in table.items():
            with faults.at("parameters", name):
                own = declared(name, raw)
                if isinstance(own, tuple):
                    parameters.append(own[0])
                    conditions += [(("parameters", name), checker.truth(c)) for c in own[1]]
                elif isinstance(own, Name | Call) and not names_in(own) & table.keys():
                    try:
                        constants[name] = checker.number(own)
                    except InputError as error:
                        raise InputError(f"{error} {_FORMS}") from None
                else:
                    constants[name] = checker.number(own)
        conditions += [
            (("assume",), c) for c in statements(assume, ("assume",), checker.truth, faults)
        ]
        try:
            TopologicalSorter({name: names_in(x) for name, x in constants.items()}).prepare()
        except CycleError as cycle:
            faults.add(
                ("parameters",), f"constants are defined in a circle: {' → '.join(cycle.args[1])}."
            )
    region = Region(tuple(parameters), tuple(c for _, c in conditions), tuple(constants.items()))
    with faults.stage():
        if _has_no_point(region, faults):
            bare = Region(region.parameters, (), region.constants)
            first = bisect_left(
                range(1, len(conditions)),
                True,
                key=lambda count: not bare.narrowed(region.conditions[:count]).pieces,
            )
            culprit = conditions[first][0]
            faults.add(culprit, "no values of the parameters are left, so nothing would be proved.")
    return region


def _has_no_point(region: Region, faults: Diagnostics) -> bool:
    """Return whether the region is empty. If it cannot be set up, record that fault instead."""
    try:
        pieces = region.pieces
    except Undecided as reason:
        faults.add(("parameters",), f"the region cannot be set up: {reason}.")
        return False
    return not pieces


def rational(raw: object) -> fmpq | None:
    """Return the value of a formula with no parameters, if that is a rational."""
    with suppress(Undefined, Undecided):
        x = Evaluator(point_at(), {}).number(Checker(()).number(expression(raw)))
        return x if isinstance(x, fmpq) else None
    return None
