"""A user's LaTeX for one symbol. It is read as a small tree, so that nothing else can get in."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from occproof.errors import InputError, shortened
from occproof.syntax.letters import GREEK, LETTERS

SIGNS = GREEK | {
    "epsilon": "ϵ", "varepsilon": "ε", "vartheta": "ϑ", "phi": "ϕ", "varphi": "φ", "varrho": "ϱ",
    "varsigma": "ς", "varpi": "ϖ", "Upsilon": "Υ", "ell": "ℓ", "star": "⋆", "ast": "∗",
    "dagger": "†", "prime": "′", "infty": "∞", "top": "⊤", "bot": "⊥", "max": "max", "min": "min",
    "leftarrow": "←", "rightarrow": "→", "uparrow": "↑", "downarrow": "↓", "circ": "∘",
}  # fmt: skip
ACCENTS = {"hat": "\u0302", "widehat": "\u0302", "tilde": "\u0303", "widetilde": "\u0303"}
ACCENTS |= {"bar": "\u0304", "overline": "\u0305", "dot": "\u0307", "check": "\u030c"}
FONTS = {"mathrm", "mathit", "mathbf", "mathsf", "mathcal", "mathbb", "boldsymbol"}
_LONGEST = 100


@dataclass(frozen=True)
class Spelling:
    """A character, or a command without its backslash, "_", "^" or "{", with what it governs."""

    head: str
    parts: tuple[Spelling, ...] = ()
    is_word: bool = False
    """Whether `head` is a name, to be set as it was typed."""


Spellings = Mapping[str, Spelling]


def label_key(label: str) -> str:
    """Return the key of a label's own spelling, for when a number has the same name."""
    return f"label {label}"


def is_literal(label: str) -> bool:
    """s_1 is a label of its own beside s1, and gamma is no letter here."""
    return "_" in label or label in LETTERS


def as_name(own: Spelling, *, bare: bool) -> str:
    """Return the name that would be typeset alike. `bare` drops accents, fonts and superscripts."""
    inner = "".join(as_name(part, bare=bare) for part in own.parts)
    if own.head == "^" and bare:
        return ""
    if own.head in ("{", "mathit") or (bare and own.head in {*ACCENTS, *FONTS}):
        return inner
    return SIGNS.get(own.head, own.head) + inner


def names_of_symbols(spellings: Spellings) -> set[str]:
    """Return the names that could be mistaken for a user's symbols, once they are decorated."""
    return {as_name(own, bare=True) for own in spellings.values()}


def usual_spelling(name: str) -> Spelling | None:
    """Return the symbol of a name that is one letter."""
    return Spelling("{", (Spelling(name),)) if len(name) == 1 or name in GREEK else None


def read_spelling(words: str) -> Spelling:
    if not 0 < len(words.strip("$ ")) <= _LONGEST:
        raise InputError(f"the LaTeX for a symbol has from 1 to {_LONGEST} characters.")
    tokens = ["", "}", *reversed(re.findall(r"\\[A-Za-z]+|\S", words.strip("$ ")))]

    def group() -> Spelling:
        parts: list[Spelling] = []
        while tokens[-1] != "}":
            is_script = parts and tokens[-1] in ("_", "^")
            scripts = [x.head for x in parts[-2:]] if parts and parts[-1].head in "_^" else []
            if is_script and tokens[-1] not in scripts:
                parts.append(Spelling(tokens.pop(), (atom(),)))
            else:
                parts.append(atom())
        tokens.pop()
        return Spelling("{", tuple(parts))

    def atom() -> Spelling:
        token = tokens.pop()
        name = token.removeprefix("\\")
        if token == "{":
            return group()
        if re.fullmatch(r"[A-Za-z0-9+*,()'-]", token) or (name != token and name in SIGNS):
            return Spelling("prime" if token == "'" else name)
        if name != token and name in {*ACCENTS, *FONTS}:
            return Spelling(name, (atom(),))
        found = f"{shortened(token)!r} cannot stand there" if token else "a brace is not closed"
        raise InputError(
            f"{found}. A symbol is made of letters, digits, scripts, accents and fonts, as in "
            "'\\hat{\\gamma}_0', in single quotes."
        )

    whole = group()
    if tokens != [""]:
        raise InputError("a closing brace has no opening one.")
    if any(part.head in ("+", "-", "*", ",") for part in whole.parts):
        raise InputError("a symbol is never bracketed, so it may have a sign only in a script.")
    return whole
