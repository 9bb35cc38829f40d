"""Refuse a model that has too many states, before the work of reading it."""

import re

from occproof import limits
from occproof.errors import InputError

_KEY = r"""(?:[\w-]+|"[^"\\\n]*"|'[^'\n]*')"""
_REST = rf"(?:[ \t]*\.[ \t]*{_KEY})*[ \t]*"
_SECTION = re.compile(r"^\[mdp\.transitions\](.*?)(?=^[ \t]*\[|\Z)", re.MULTILINE | re.DOTALL)
_FIRST_KEY = re.compile(rf"^[ \t]*({_KEY}){_REST}=", re.MULTILINE)
_HEADER = re.compile(rf"^[ \t]*\[\[?mdp\.transitions\.({_KEY}){_REST}\]", re.MULTILINE)


def refuse_too_many_states(count: int, place: str) -> None:
    if count > limits.STATES:
        raise InputError(f"{place}: there are more than the limit of {limits.STATES} states.")


def refuse_too_many_listed(text: str) -> None:
    """Count the states that begin a line of a case file, which is far quicker than parsing it.

    Others are counted once the file is parsed, as are all if a string may span lines.
    """
    if text.count("\n") < limits.STATES or '"""' in text or "'''" in text:
        return
    keys = _HEADER.findall(text)
    if section := _SECTION.search(text):
        keys += _FIRST_KEY.findall(section[1])
    refuse_too_many_states(len({key.strip("\"'") for key in keys}), "mdp.transitions")
