"""What each companion covers, read from the TOML files here, and the cases that it rests on."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from occproof.api.case import load
from occproof.api.findings import Findings

_HERE = Path(__file__).parent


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


class Erratum(_Entry):
    item: str
    finding: str
    correction: str
    claims: dict[str, tuple[str, ...]] = {}
    """Names, by case. With none, the erratum is only argued."""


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


class Grid(_Entry):
    """A table whose cell is the claims that name its row and its column."""

    name: str
    caption: str
    rows: tuple[str, ...]
    columns: tuple[str, ...]


class Paper(_Entry):
    folder: str
    title: str
    authors: str
    notation: str
    instances: tuple[str, ...]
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
    """Return the cases on written MDPs that come with occproof, by the stems of their files."""
    # A wheel holds them inside the package, and a checkout beside it.
    folder = next(x for x in (_HERE.parent / "cases", _HERE.parents[1] / "cases") if x.is_dir())
    paths = (path for path in sorted(folder.rglob("*.toml")) if path.parent.name != "theorems")
    return {path.stem: load(path)._findings() for path in paths}
