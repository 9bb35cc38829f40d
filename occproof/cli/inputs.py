"""Read cases under the time limit, and see to it that no output would replace what they read."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from occproof.api.workers import perform
from occproof.cli.files import require_writable, spare
from occproof.cli.options import values_of
from occproof.cli.output import progress
from occproof.errors import InputError, Undecided, unknown
from occproof.gc_pause import no_collection

if TYPE_CHECKING:
    from occproof.api.case import Case
    from occproof.formats.case import OutOfRange


@dataclass(frozen=True)
class _Reading:
    case: Case
    files: list[Path]
    """What it read besides its own file: logs and models."""
    outside: OutOfRange | None = None
    """Why the settings leave nothing of its region, if they do."""


_opened: list[list[Path]] = []


def _files_opened_from_here_on() -> list[Path]:
    """Return a list that gains each file that Python opens, so that no reader can be forgotten.

    An audit hook cannot be removed, so this is for a worker that ends after the reading.
    """
    if not _opened:
        sys.addaudithook(_note_opening)
    _opened.append([])
    return _opened[-1]


def _note_opening(event: str, arguments: tuple[object, ...]) -> None:
    if event == "open" and isinstance(name := arguments[0], str | bytes | os.PathLike):
        _opened[-1].append(Path(os.fsdecode(name)))


def _read(source: tuple[Path, str], settings: tuple[Mapping[str, str], bool]) -> _Reading:
    """Validate a file's text. `settings` holds values, and whether it must know all of them."""
    from occproof.api.case import from_text
    from occproof.formats.case import OutOfRange

    (path, text), (values, needs_all) = source, settings
    files = _files_opened_from_here_on()
    case = from_text(text, str(path))
    own = {name: x for name, x in values.items() if needs_all or name in case.parameters}
    try:
        return _Reading(case.given(**own) if own else case, files)
    except OutOfRange as error:
        return _Reading(case._emptied(), files, error)


def _readings(
    paths: Sequence[Path],
    settings: tuple[Mapping[str, str], bool],
    timeout: float,
    output: Path | None,
) -> list[_Reading | InputError | Undecided]:
    """Read each file in a worker, and refuse an `output` that any of them reads."""
    with no_collection():
        from occproof.api.case import time_to_read, unread
        from occproof.formats.toml import read_text

        gc.freeze()  # Modules last to the end, so neither a worker nor the exit need scan them.

    require_writable(output)
    spare(output, paths)
    found: dict[Path, _Reading | InputError | Undecided] = {}
    sources = []
    for path in paths:
        try:
            sources.append((path, read_text(path)))  # Here, since a pipe may not reach a worker.
        except InputError as error:
            found[path] = error.at(str(path))
    tasks = [(i, settings) for i in range(len(sources))]
    with progress("Reading", len(tasks) if len(tasks) > 1 else None) as advance, no_collection():
        results = perform(_read, sources, tasks, time_to_read(timeout), 1)
        for (path, _), result in zip(sources, results, strict=True):
            if isinstance(result, _Reading):
                spare(output, result.files)
            found[path] = unread(path, result) if isinstance(result, Undecided) else result
            advance()
    return [found[path] for path in paths]


def one_case(
    path: Path, settings: Sequence[str] | None, timeout: float, output: Path | None = None
) -> Case:
    """Return a case, once it is known that `output` can be written and is none of its inputs."""
    [found] = _readings([path], (values_of(settings), True), timeout, output)
    if not isinstance(found, _Reading):
        raise found
    if found.outside:
        raise found.outside
    return found.case


def _files(path: Path) -> list[Path]:
    """Return the case files under a folder, but for hidden ones; or else the path itself."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*.[tT][oO][mM][lL]"))
        if file.name != "pyproject.toml"
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise InputError(f"{path}: this folder holds no .toml file.")
    return found


def many_cases(
    paths: Sequence[Path],
    settings: Sequence[str] | None,
    timeout: float,
    output: Path | None = None,
) -> list[Case | InputError | Undecided]:
    """Return each case, with the settings that it has parameters for, or why it was not read.

    `output` is checked as by `one_case`.
    """
    values = values_of(settings)
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    found = _readings(files, (values, False), timeout, output)
    read = [x for x in found if isinstance(x, _Reading)]
    declared = {name for x in read for name in x.case.parameters}
    if len(read) == len(found) and (strange := [name for name in values if name not in declared]):
        raise InputError(f"--set: {unknown('parameter', strange[0], sorted(declared))}")
    outside = [x.outside for x in read if not values.keys().isdisjoint(x.case.parameters)]
    if outside and all(outside):
        assert outside[0]
        raise outside[0]
    return [x.case if isinstance(x, _Reading) else x for x in found]
