"""Build a validated problem from the data of a case file. Nothing is solved."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from occproof.claims.checker import ClaimChecker
from occproof.claims.shapes import MATRIX_HEADS
from occproof.claims.terms import TERMS
from occproof.decide import trust
from occproof.errors import InputError, Undecided, unknown
from occproof.formats.claims import read_claims
from occproof.formats.diagnostics import Diagnostics
from occproof.formats.extras import read_definitions, with_symbols
from occproof.formats.finite import read_finite
from occproof.formats.functions import (
    Functions,
    is_function,
    read_functions,
    with_entries,
    with_nonempty_ranges,
)
from occproof.formats.learnt import Logs
from occproof.formats.pair_formulas import read_formula_policies
from occproof.formats.parameters import expression, read_region
from occproof.formats.policies import read_policies
from occproof.formats.reader import Reader, label
from occproof.formats.schema import (
    DataTable,
    Document,
    GeneralTable,
    GymnasiumTable,
    IntervalTable,
    MDPTable,
    ModelTable,
    StormTable,
    WalkTable,
    validated,
)
from occproof.formats.sources import Imported, from_gymnasium, from_storm
from occproof.formats.spaces import read_interval
from occproof.formats.variants import read_variants
from occproof.formats.walks import read_walk
from occproof.formulas.checker import Checker
from occproof.formulas.region import Region
from occproof.gc_pause import no_collection
from occproof.model.mdp import FiniteMDP, GeneralMDP
from occproof.model.policy import Free
from occproof.model.problem import Problem
from occproof.model.spaces import Model, NoMDP, require_finite
from occproof.syntax.parser import parse
from occproof.syntax.tree import OVER, Call, Expr, Name, compare, walk

_OF_CLAIMS = {*TERMS, *MATRIX_HEADS, "for", OVER, "diff", "limit", "defined"}
"""The heads of the forms that only a claim may hold."""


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
    faults, logs = Diagnostics(), Logs(folder)
    numbers = {key: raw for key, raw in document.parameters.items() if not is_function(key)}
    of_region, of_claims = _assumptions(document)
    region = read_region(numbers, of_region, faults)
    with faults.stage():
        functions = read_functions(document.parameters, region, faults)
    with faults.stage():
        imported = _imported(source, data.get("mdp"), folder, Reader(region, faults))
        mdp, reader = _with_entries(
            imported.table if imported else source, region, functions, faults, logs
        )
        if isinstance(source, ModelTable) and source.horizon is not None:
            with faults.at("mdp", "horizon"):
                mdp = replace(mdp, horizon=reader.horizon(source.horizon))
        policies = read_policies(document.policies, mdp, reader, logs, {})
        problem = Problem(
            reader.region,
            mdp,
            policies,
            title=document.title,
            source=document.source,
            narrowed=narrowed,
            notes=tuple(imported.notes if imported else ()),
            functions=functions,
            assume=of_claims,
        )
        problem = replace(problem, definitions=read_definitions(document.define, problem, faults))
        problem = read_variants(document.variants, problem, reader)
        utilities = dict.fromkeys(map(label, document.utilities), expression(0))
        for name, raw in document.utilities.items():
            with faults.at("utilities", name):
                utilities[label(name)] = ClaimChecker(problem).utility(expression(raw))
        problem = replace(problem, utilities=utilities)
        # A formula may use all of the above, and other policies may be made from its policy.
        if from_formulas := read_formula_policies(document.policies, problem, faults):
            policies = read_policies(document.policies, mdp, reader, logs, from_formulas)
            problem = replace(problem, policies=policies)
        problem = with_symbols(document.latex, problem, faults)
        claims = read_claims(document.claims, problem, faults)
    parts = [mdp, *problem.variants.values(), *policies.values()]
    has_free_part = any(isinstance(part, GeneralMDP | Free) for part in parts)
    return replace(problem, claims=claims, data=data if has_free_part else None)


def _assumptions(document: Document) -> tuple[object, tuple[str, ...]]:
    """Divide the file's assumptions into those on the parameters alone, and those on the model."""
    own = {key.partition("(")[0].strip() for key in (*document.define, *document.parameters)}
    numbers = {key for key in document.parameters if not is_function(key)}

    def uses_model(raw: object) -> bool:
        try:
            nodes = [*walk(parse(raw))] if isinstance(raw, str) else []
        except InputError:
            return False
        heads = {x.head for x in nodes if isinstance(x, Call)}
        names = {x.text for x in nodes if isinstance(x, Name)}
        return bool((heads | names) & (own - numbers) or heads & _OF_CLAIMS)

    raws = document.assume if isinstance(document.assume, list) else [document.assume]
    if not (of_claims := tuple(filter(uses_model, raws))):
        return document.assume, ()
    return [raw for raw in raws if raw not in of_claims], of_claims


def _with_entries(
    table: object, region: Region, functions: Functions, faults: Diagnostics, logs: Logs
) -> tuple[Model, Reader]:
    """Read the MDP. If its states are listed, each entry of a function becomes a parameter."""
    if functions and isinstance(table, GeneralTable):
        region = with_nonempty_ranges(region, functions)
    elif functions and isinstance(table, MDPTable):
        pairs = [(label(s), label(a)) for s, row in table.transitions.items() for a in row]
        region, functions = with_entries(region, functions, pairs), {}
    mdp = _model(table, reader := Reader(region, faults), logs)
    if functions and not isinstance(mdp, GeneralMDP):
        finite = require_finite(mdp, "parameters: a function needs a finite MDP.")
        reader = Reader(with_entries(region, functions, finite.pairs()), faults)
    return mdp, reader


def _imported(table: object, raw: object, folder: Path, reader: Reader) -> Imported | None:
    if isinstance(table, GymnasiumTable):
        return from_gymnasium(table)
    return from_storm(table, raw, folder, reader) if isinstance(table, StormTable) else None


def _model(table: object, reader: Reader, logs: Logs) -> Model:
    if table is None:
        return NoMDP()
    if isinstance(table, FiniteMDP):
        return table
    if isinstance(table, DataTable):
        with reader.faults.stage():
            with reader.faults.at("mdp", "discount"):
                discount = reader.unit(table.discount)
            with reader.faults.at("mdp", "data"):
                counts = logs(table.data)
        return counts.model(discount)
    if isinstance(table, GeneralTable):
        with reader.faults.stage(), reader.faults.at("mdp", "discount"):
            discount = reader.unit(table.discount)
        return GeneralMDP(discount, table.ending)
    if isinstance(table, WalkTable):
        return read_walk(table, reader)
    if isinstance(table, IntervalTable):
        return read_interval(table, reader)
    assert isinstance(table, MDPTable)
    mdp = read_finite(table, reader)
    if not all(mdp.effects.values()):
        reader.faults.report()
    return mdp


def _only_entries(function: str, names: Collection[str]) -> str:
    if entries := [name for name in names if name.startswith(f"{function}(")]:
        return f"{function} is a function. Set one of its entries, such as {entries[0]}."
    return f"{function} is a function on every MDP, so it cannot be set. Use assume."


def with_values(
    data: Mapping[str, Any], folder: Path, problem: Problem, values: Mapping[str, str]
) -> tuple[Mapping[str, Any], Problem]:
    """Return the case with some parameters set, or some constants replaced."""
    names, constants = problem.region.names, dict(problem.region.constants)
    conditions: list[Expr] = []
    for name, raw in values.items():
        if name not in names:
            if any(name.partition("(")[0] == own for own, _ in problem.functions):
                raise InputError(_only_entries(name.partition("(")[0], names))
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
        declared = {key.partition("(")[0].strip(): raw for key, raw in data["parameters"].items()}
        ranges = ", ".join(f"{name} is {declared[name.partition('(')[0]]}" for name in values)
        settings = ", ".join(f"{name} = {raw}" for name, raw in values.items())
        assumed = ", with the file's assumptions" if data.get("assume") else ""
        raise OutOfRange(f"{settings} lies outside the region: {ranges}{assumed}.")
    return data, replace(
        problem, region=region, narrowed=True, settings=(*problem.settings, *conditions)
    )
