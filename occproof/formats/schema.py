"""The keys of a case file. What their values mean is read elsewhere."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from occproof.errors import InputError, shortened, unknown
from occproof.formats.diagnostics import Diagnostics, Place

FORMAT = 1
ANY = "any"

T = TypeVar("T", bound=BaseModel)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class ModelTable(_Table):
    """The keys of every kind of [mdp]."""

    discount: Any
    horizon: Any = None


class MDPTable(ModelTable):
    start: Any
    transitions: dict[str, dict[str, Any]]
    rewards: dict[str, dict[str, Any]] = {}


class GeneralTable(ModelTable):
    kind: str
    ending: bool = True


class WalkTable(ModelTable):
    kind: str
    position: str = "n"
    start: Any
    moves: dict[str, Any]
    rewards: dict[str, dict[str, Any]] = {}


class IntervalTable(ModelTable):
    kind: str
    states: str
    actions: str
    start: Any
    next: Any


class GymnasiumTable(ModelTable):
    gymnasium: str
    options: dict[str, Any] = {}


class StormTable(ModelTable):
    prism: str | None = None
    jani: str | None = None
    constants: dict[str, Any] = {}
    until: str | None = None
    within: str | None = None
    reward: str | None = None


class DataTable(ModelTable):
    data: Any


class VariantTable(_Table):
    discount: Any = None
    horizon: Any = None
    start: Any = None
    transitions: Any = {}
    moves: dict[str, Any] = {}
    rewards: Any = {}


class VariantEntries(_Table):
    transitions: dict[str, dict[str, Any]] = {}
    rewards: dict[str, dict[str, Any]] = {}


_SOURCES: dict[str, type[BaseModel]] = {
    "data": DataTable,
    "gymnasium": GymnasiumTable,
    "prism": StormTable,
    "jani": StormTable,
}
_KINDS: dict[object, type[BaseModel]] = {
    "walk": WalkTable,
    "interval": IntervalTable,
    ANY: GeneralTable,
}


class PhaseTable(_Table):
    steps: Any = None
    play: Any = None
    follow: str | None = None


class SwitchTable(_Table):
    to: Any
    mode: Any = Field(None, alias="from")
    state: Any = None
    action: Any = None
    reward: Any = None
    next: Any = None


class OptionTable(_Table):
    play: Any = None
    follow: str | None = None
    stop: Any


class PolicyTable(_Table):
    play: Any = None
    mix: dict[str, Any] | None = None
    phases: list[PhaseTable] | None = None
    repeat: Any = None
    clock: Any = None
    start: Any = None
    modes: dict[str, Any] | None = None
    switch: list[SwitchTable] | None = None
    options: dict[str, OptionTable] | None = None
    choose: Any = None
    greedy: Any = None
    weights: Any = None
    clone: Any = None
    discounted: bool = True
    spibb: Any = None
    threshold: Any = None
    any: Literal["history", "stationary", "deterministic"] | None = None
    smooth_in: str | None = None
    function: Any = None


class ClaimTable(_Table):
    that: str
    name: str | None = None
    assume: Any = []
    expect: Literal["proved", "refuted", "undefined"] = "proved"
    using: Any = []


class Document(_Table):
    format: int = FORMAT
    title: str = ""
    source: str = ""
    assume: Any = []
    parameters: dict[str, Any] = {}
    mdp: dict[str, Any] | None = None
    policies: dict[str, PolicyTable] = {}
    variants: dict[str, VariantTable] = {}
    define: dict[str, Any] = {}
    utilities: dict[str, Any] = {}
    latex: dict[str, str] = {}
    claims: list[ClaimTable] = []


def _keys_beside(table: type[BaseModel], place: Place) -> list[str]:
    """Return the keys of the table that holds `place`."""
    named = False
    for key in place[:-1]:
        if isinstance(key, str) and not named:
            kinds = [table.model_fields[key].annotation]
            named = key in ("policies", "variants", "options")
            while not (isinstance(kinds[0], type) and issubclass(kinds[0], BaseModel)):
                kinds = [*kinds[1:], *get_args(kinds[0])]
            table = kinds[0]
        else:
            named = False
    return [field.alias or name for name, field in table.model_fields.items()]


def _complaint(table: type[BaseModel], place: Place, kind: str, message: str, found: object) -> str:
    if kind == "extra_forbidden":
        key, keys = str(place[-1]), _keys_beside(table, place)
        if key in Document.model_fields and key not in keys:
            return f"{key} belongs at the top of the file, above the first [table]."
        return unknown("key", key, [*keys, *(["kind", *_SOURCES] if table is MDPTable else [])])
    if kind == "missing":
        return "this key is missing."
    wanted = {
        "dict_type": "a table",
        "model_type": "a table",
        "list_type": "an array (of tables, each headed with double brackets or written in braces)",
        "string_type": "text in quotes",
        "int_type": "an integer",
        "bool_type": "true or false",
    }.get(kind, message.removeprefix("Input should be "))
    return f"expected {wanted}, not {described(found)}."


def described(value: object) -> str:
    if isinstance(value, Mapping | list):
        return "a table" if isinstance(value, Mapping) else "an array"
    return shortened(str(value).lower() if isinstance(value, bool) else repr(value))


def checked(table: type[T], data: Mapping[str, Any], place: Place, faults: Diagnostics) -> T | None:
    try:
        return table.model_validate(data)
    except ValidationError as error:
        for each in error.errors():
            complaint = _complaint(table, each["loc"], each["type"], each["msg"], each["input"])
            faults.add((*place, *each["loc"]), complaint)
    return None


_OF_MDP = "policies", "variants", "utilities"
"""The tables that mean nothing without an MDP."""


def _kind_of(mdp: Mapping[str, Any], faults: Diagnostics) -> type[BaseModel] | None:
    if "kind" not in mdp:
        return next((table for key, table in _SOURCES.items() if key in mdp), MDPTable)
    if not isinstance(mdp["kind"], str) or mdp["kind"] not in _KINDS:
        faults.add(("mdp", "kind"), unknown("kind", str(mdp["kind"]), map(str, _KINDS)))
        return None
    return _KINDS[mdp["kind"]]


def validated(data: Mapping[str, Any]) -> tuple[Document, BaseModel | None]:
    """Return the document, and its `[mdp]`, if it has one, as the table of its kind."""
    version = data.get("format", FORMAT)
    if isinstance(version, int) and not 1 <= version <= FORMAT:
        advice = " Upgrade occproof." if version > FORMAT else ""
        raise InputError(
            f"format: the file has format {version}, and this version reads {FORMAT}.{advice}"
        )
    faults = Diagnostics()
    with faults.stage():
        document, mdp = checked(Document, data, (), faults), None
        if isinstance(data.get("mdp"), Mapping) and (kind := _kind_of(data["mdp"], faults)):
            mdp = checked(kind, data["mdp"], ("mdp",), faults)
        is_lemmas = any(map(data.get, ("parameters", "claims"))) and not any(map(data.get, _OF_MDP))
        if "mdp" not in data and not is_lemmas:
            faults.add(("mdp",), "this key is missing.")
    assert document
    return document, mdp
