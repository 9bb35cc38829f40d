"""The pytest plugin. Each claim of each case file in the folders `occproof_cases` is a test."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from occproof.api.workers import require_limits
from occproof.errors import InputError, Undecided

if TYPE_CHECKING:
    from occproof.api.results import Result


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("occproof_cases", "Folders of case files, whose claims are tests.", type="paths")
    parser.addini(
        "occproof_timeout", "Seconds for one file or claim. By default there is no limit."
    )


def _folders(config: pytest.Config) -> list[Path]:
    return [folder.resolve() for folder in config.getini("occproof_cases")]


def _timeout(config: pytest.Config) -> float | None:
    """Return the seconds of `occproof_timeout`, or None if there is no limit."""
    try:
        seconds = float(config.getini("occproof_timeout") or 0) or None
        require_limits(seconds)
    except ValueError:
        raise pytest.UsageError("occproof_timeout must be a number of seconds") from None
    return seconds


def pytest_configure(config: pytest.Config) -> None:
    """Check the settings, and search the folders of cases even if `testpaths` omits them."""
    _timeout(config)
    for folder in _folders(config):
        if not folder.exists():
            raise pytest.UsageError(f"occproof_cases: {folder} does not exist")
        searched = (Path(config.invocation_params.dir, arg).resolve() for arg in config.args)
        if config.args_source is pytest.Config.ArgsSource.TESTPATHS and not any(
            map(folder.is_relative_to, searched)
        ):
            config.args.append(str(folder))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_case = file_path.suffix.lower() == ".toml" and file_path.name != "pyproject.toml"
    if (
        is_case
        and not file_path.name.startswith(".")
        and any(map(file_path.resolve().is_relative_to, _folders(parent.config)))
    ):
        return CaseFile.from_parent(parent, path=file_path)
    return None


class CaseFile(pytest.File):
    """One worker serves a file's claims, so that its model is solved once."""

    def collect(self) -> Iterator[pytest.Item]:
        from occproof.api.case import check_one, load, workers_for
        from occproof.syntax.notation import printable

        timeout = _timeout(self.config)
        try:
            case = load(self.path, timeout=timeout)
        except InputError as error:
            raise self.CollectError("\n".join(map(printable, error.faults))) from None
        except Undecided as reason:
            raise self.CollectError(printable(f"{reason}.")) from None
        self.workers = workers_for(case, timeout)
        for i, claim in enumerate(case._problem.claims):
            words = " ".join(printable(claim.name or claim.that).replace("::", ":").split())
            check = partial(check_one, case, i, self.workers)
            yield ClaimItem.from_parent(self, name=f"{i + 1} {words}", check=check)

    def teardown(self) -> None:
        self.workers.close()


class ClaimItem(pytest.Item):
    """One claim. It passes only if it is decided as expected."""

    def __init__(self, *, check: Callable[[], Result | InputError], **keys: Any) -> None:
        super().__init__(**keys)
        self._check = check

    def runtest(self) -> None:
        result = self._check()
        if isinstance(result, InputError) or result.status != "ok":
            pytest.fail(str(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name
