"""What each companion covers, read from the TOML files here, and the cases that it rests on."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from occproof.api.case import load
from occproof.api.findings import Findings
from occproof.explain.terms import typeset
from occproof.model.derivation import Prose
from occproof.syntax.parser import parse

_HERE = Path(__file__).parent

Keys = dict[str, tuple[str, ...]]
"""Some claims, by their cases. A claim's key is its whole name, as in `using`."""


def prose(words: str) -> Prose:
    """Split words at dollar signs, and typeset the formulas between them."""
    parts = enumerate(" ".join(words.split()).split("$"))
    return tuple(typeset(parse(x), "santxKHf") if i % 2 else x for i, x in parts)


class _Entry(BaseModel):
    """In its words, a formula of the claim language stands between dollar signs."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Item(_Entry):
    """A numbered statement or a worked example. Its claims are those whose names mention it."""

    name: str
    says: str
    unchecked: str = ""
    also: tuple[str, ...] = ()
    """Other mentions that count."""


class Theorem(_Entry):
    """A claim on every finite MDP."""

    case: str
    claim: str
    items: dict[str, str]
    """The items that it bears on, each with a few words on how much of it is proved."""
    covers: str


class Erratum(_Entry):
    item: str
    finding: str
    correction: str
    claims: Keys = {}
    """With none, the erratum is only argued."""


class Model(_Entry):
    """An MDP and a utility of a figure. Its policy is the case's `pi`."""

    case: str
    utility: str
    title: str
    at: tuple[str, ...] = ()
    """Conditions that fix the parameters other than the discount."""


class Plate(_Entry):
    """A figure, with a panel for each model and discount."""

    caption: str
    models: tuple[str, ...]
    discounts: tuple[str, ...] = ()


class Cell(_Entry):
    """What a table says, if each of these claims is proved."""

    says: Literal["equal", "differ"]
    claims: Keys


class Grid(_Entry):
    name: str
    caption: str
    cells: dict[str, dict[str, Cell]]
    """By row, and then by column."""


class Paper(_Entry):
    folder: str
    title: str
    authors: str
    notation: str
    instances: tuple[str, ...]
    scope: str
    """What all of its theorems cover."""
    theorems: tuple[Theorem, ...]
    items: tuple[Item, ...]
    errata: tuple[Erratum, ...]
    table: Grid | None = None
    about_figures: tuple[str, ...] = ()
    models: dict[str, Model] = {}
    figures: tuple[Plate, ...] = ()


def both() -> list[Paper]:
    files = (_HERE / f"{name}.toml" for name in ("occupancy-measures", "number-of-trials"))
    return [Paper.model_validate(tomllib.loads(file.read_text("utf-8"))) for file in files]


def bundled_cases() -> dict[str, Findings]:
    """Return the cases that come with occproof, outside cases/theorems, by their files' stems.

    Only the instances of a paper have policies to derive.
    """
    # A wheel holds them inside the package, and a checkout beside it.
    folder = next(x for x in (_HERE.parent / "cases", _HERE.parents[1] / "cases") if x.is_dir())
    paths = (path for path in sorted(folder.rglob("*.toml")) if path.parent.name != "theorems")
    cases = {path.stem: load(path)._findings() for path in paths}
    printed = {name for paper in both() for name in paper.instances}
    return {name: x if name in printed else replace(x, policies=()) for name, x in cases.items()}
