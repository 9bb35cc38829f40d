"""Build a validated problem from the data of a case file. Nothing is solved."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from occproof.claims.checker import ClaimChecker
from occproof.claims.verdict import EMPTY
from occproof.decide import trust
from occproof.errors import InputError, Undecided, unknown
from occproof.formats.diagnostics import Diagnostics, spelt
from occproof.formats.extras import read_definitions, read_spellings, read_variant
from occproof.formats.finite import read_finite
from occproof.formats.learnt import Logs
from occproof.formats.parameters import expression, read_region, statements
from occproof.formats.policies import read_policies
from occproof.formats.reader import Reader, label
from occproof.formats.schema import (
    ClaimTable,
    DataTable,
    GymnasiumTable,
    IntervalTable,
    MDPTable,
    StormTable,
    WalkTable,
    checked,
    validated,
)
from occproof.formats.sources import Imported, from_gymnasium, from_storm
from occproof.formats.spaces import read_interval, read_walk
from occproof.formulas.checker import Checker, is_arithmetic
from occproof.formulas.region import where
from occproof.gc_pause import no_collection
from occproof.model.problem import Claim, Problem
from occproof.model.spaces import Model
from occproof.syntax.parser import parse
from occproof.syntax.tree import Expr, Name, compare


class OutOfRange(InputError):
    """Parameters were set to values outside their region."""


def build(data: Mapping[str, Any], folder: Path = Path(), *, narrowed: bool = False) -> Problem:
    """The paths in `data` start from `folder`."""
    try:
        with no_collection():
            problem, rules = trust.traced(lambda: _built(data, folder, narrowed))
    except RecursionError:
        raise InputError("its definitions are nested too deeply.") from None
    return replace(problem, validated_by=rules)


def _built(data: Mapping[str, Any], folder: Path, narrowed: bool) -> Problem:
    document, source = validated(data)
    faults = Diagnostics()
    region = read_region(document.parameters, document.assume, faults)
    reader = Reader(region, faults)
    claims, logs = [], Logs(folder)
    with faults.stage():
        imported = _imported(source, folder, reader)
        mdp = _model(imported.table if imported else source, reader, logs)
        policies = read_policies(document.policies, mdp, reader, logs)
        problem = Problem(region, mdp, policies, (), document.title, document.source, narrowed)
        variants = {}
        for name, variant in document.variants.items():
            with faults.at("variants", name):
                variants[label(name)] = read_variant(name, variant, mdp, reader)
        definitions = read_definitions(document.define, problem, faults)
        problem = replace(problem, variants=variants, definitions=definitions)
        utilities = dict.fromkeys(map(label, document.utilities), expression(0))
        for name, raw in document.utilities.items():
            with faults.at("utilities", name):
                utilities[label(name)] = ClaimChecker(problem).utility(expression(raw))
        problem = replace(
            problem, utilities=utilities, notes=tuple(imported.notes if imported else ())
        )
        problem = replace(problem, spellings=read_spellings(document.latex, problem, faults))
        for i, table in enumerate(document.claims):
            with faults.at("claims", i, "that"):
                claims.append(_claim(table, i, problem, faults))
    return replace(problem, claims=tuple(claims))


def _imported(table: object, folder: Path, reader: Reader) -> Imported | None:
    if isinstance(table, GymnasiumTable):
        return from_gymnasium(table)
    return from_storm(table, folder, reader) if isinstance(table, StormTable) else None


def _model(table: object, reader: Reader, logs: Logs) -> Model:
    if isinstance(table, DataTable):
        with reader.faults.stage():
            with reader.faults.at("mdp", "discount"):
                discount = reader.unit(table.discount)
            with reader.faults.at("mdp", "data"):
                counts = logs(table.data)
        return counts.model(discount)
    if isinstance(table, WalkTable):
        return read_walk(table, reader)
    if isinstance(table, IntervalTable):
        return read_interval(table, reader)
    assert isinstance(table, MDPTable)
    mdp = read_finite(table, reader)
    if not all(mdp.effects.values()):
        reader.faults.report()
    return mdp


def _claim(table: ClaimTable, i: int, problem: Problem, faults: Diagnostics) -> Claim:
    checker = ClaimChecker(problem)
    assumptions = statements(table.assume, ("claims", i, "assume"), checker.statement, faults)
    if not problem.narrowed and _excludes_all([*filter(is_arithmetic, assumptions)], problem):
        faults.add(("claims", i, "assume"), f"{EMPTY}, so nothing would be proved.")
    statement = checker.statement(parse(table.that))
    typed = table.assume if isinstance(table.assume, list) else [table.assume]
    place = spelt(("claims", i))
    return Claim(
        table.that, statement, tuple(assumptions), table.expect, table.name, place, tuple(typed)
    )


def read_claim(data: Mapping[str, Any], problem: Problem) -> Claim:
    """Read one more table of `[[claims]]`, for a problem that is already built."""
    faults = Diagnostics()
    with faults.stage():
        table = checked(ClaimTable, data, ("claims", 0), faults)
    assert table
    claims = []
    with faults.stage(), faults.at("claims", 0, "that"):
        claims.append(_claim(table, 0, problem, faults))
    return claims[0]


@trust.only_searching()  # No verdict rests on this, least of all another claim's.
def _excludes_all(conditions: list[Expr], problem: Problem) -> bool:
    region = problem.region
    try:
        return not where(region.pieces, lambda p: all(map(region.evaluator(p).truth, conditions)))
    except Undecided:
        return False


def with_values(
    data: Mapping[str, Any], folder: Path, problem: Problem, values: Mapping[str, str]
) -> tuple[Mapping[str, Any], Problem]:
    """Return the case with some parameters set, or some constants replaced."""
    names, constants = problem.region.names, dict(problem.region.constants)
    conditions: list[Expr] = []
    for name, raw in values.items():
        if name not in names:
            raise InputError(unknown("parameter", name, names))
        try:
            value = Checker(names).number(expression(raw))
        except InputError as error:
            raise error.at(f"the value of {name}") from None
        if name not in constants:
            conditions.append(compare(Name(name), "==", value))
    if replaced := {name: raw for name, raw in values.items() if name in constants}:
        data = {**data, "parameters": {**data["parameters"], **replaced}}
        conditions, notes = [*problem.settings, *conditions], problem.notes
        problem = replace(build(data, folder, narrowed=True), notes=notes)
    region = problem.region.narrowed(conditions)
    try:
        empty = not region.pieces
    except Undecided as reason:
        raise InputError(f"these values cannot be set: {reason}.") from None
    if empty:
        ranges = ", ".join(f"{name} is {data['parameters'][name]}" for name in values)
        settings = ", ".join(f"{name} = {raw}" for name, raw in values.items())
        assumed = ", with the file's assumptions" * bool(data.get("assume"))
        raise OutOfRange(f"{settings} lies outside the region: {ranges}{assumed}.")
    return data, replace(
        problem, region=region, narrowed=True, settings=(*problem.settings, *conditions)
    )
