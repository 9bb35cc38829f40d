"""Collect all the faults of a file, each with its place."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from occproof.errors import InputError, shortened

Place = tuple[str | int, ...]

_MOST_REPORTED = 20


def spelt(place: Place) -> str:
    """Write a place as TOML would, with the entries of an array counted from 1.

    >>> spelt(("policies", "my pi", "phases", 0, "steps"))
    'policies."my pi".phases[1].steps'
    """
    words = ""
    for key in place:
        if isinstance(key, int):
            words += f"[{key + 1}]"
        else:
            bare = re.fullmatch(r"[\w-]+", key)
            words += "." + shortened(key if bare else json.dumps(key, ensure_ascii=False))
    return words.removeprefix(".")


class Diagnostics:
    def __init__(self) -> None:
        self._found: dict[str, None] = {}

    def add(self, place: Place, *faults: str) -> None:
        """Record faults, each once. Past the limit, stop the `stage` by `TooManyFaults`."""
        self._found.update(dict.fromkeys(InputError(*faults).at(spelt(place)).faults))
        if len(self._found) > _MOST_REPORTED:
            raise TooManyFaults

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Record an `InputError` from the block, and go on after it."""
        try:
            yield
        except InputError as error:
            self.add(place, *error.faults)

    def report(self) -> None:
        """Raise what was found, if anything was."""
        found = list(self._found)
        if len(found) > _MOST_REPORTED:
            found[_MOST_REPORTED:] = ["there are more faults than these."]
        if found:
            raise InputError(*found)

    @contextmanager
    def stage(self) -> Iterator[None]:
        """Report after the block: what follows needs it to be sound."""
        with suppress(TooManyFaults):
            yield
        self.report()


class TooManyFaults(Exception):
    pass
