"""A user's words as LaTeX in ASCII, for TeX's own fonts with amsmath and amssymb.

Those fonts have no Greek for text, and few accents. So Greek is set in math mode, and the missing
letters are put together from others.
"""

import re
import unicodedata

from occproof.render.page import page
from occproof.syntax.letters import GREEK
from occproof.syntax.notation import printable

_LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True))
_SIGNS = {letter: f"\\{name}" for name, letter in GREEK.items()} | {
    "ε": r"\varepsilon", "ϵ": r"\epsilon", "ς": r"\varsigma", "ο": "o", "Υ": r"\Upsilon",
    "ϑ": r"\vartheta", "ϕ": r"\phi", "ϱ": r"\varrho", "ϖ": r"\varpi", "µ": r"\mu", "ℓ": r"\ell",
    "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "∞": r"\infty", "×": r"\times", "·": r"\cdot",
    "→": r"\to", "←": r"\leftarrow", "↑": r"\uparrow", "↓": r"\downarrow", "−": "-", "∈": r"\in",
    "≈": r"\approx", "±": r"\pm", "…": r"\ldots", "\\": r"\backslash", "~": r"\sim",
    "^": r"\wedge", "<": "<", ">": ">", "|": "|", "†": r"\dagger", "⊤": r"\top", "′": "{}'",
    "§": r"\mathsection", "ŋ": r"\eta",
    "ð": r"\eth", "ħ": r"\hbar", "°": r"{}^\circ", "«": r"\ll", "»": r"\gg", "∑": r"\Sigma",
    "‖": r"\Vert", "⟨": r"\langle", "⟩": r"\rangle", "½": r"\frac12", "ₙ": "{}_n",
    "ᵅ": r"{}^\alpha", **{c: f"{{}}^{k}" for c, k in zip("ᵃᵏⁿᵗˣᵀ", "akntxT", strict=True)},
    **{greek: f"\\mathrm{{{latin}}}" for greek, latin in _LIKE_LATIN.items()},
    **{c: f"{{}}_{k}" for k, c in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{c: f"{{}}^{k}" for k, c in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
}  # fmt: skip


def _overlaid(letter: str, mark: str) -> str:
    return f"{{\\leavevmode\\ooalign{{{letter}\\crcr{mark}\\crcr}}}}"


def _upright(code: int) -> str:
    """Only the typewriter font has straight quotes."""
    return f"{{\\usefont{{OT1}}{{cmtt}}{{m}}{{n}}\\char{code}}}"


# A mark after {} joins no other in a ligature, as !` would.
_TEXT = {
    "'": _upright(13), "`": _upright(18), '"': _upright(34),
    "’": "{}'", "ʼ": "{}'", "‘": "{}`", "“": "{}``", "”": "{}''", "„": ",\\kern-.1em,", "‚": ",",
    "–": "{}--{}", "—": "{}---{}", "¡": "!`", "¿": "?`",
    "Ł": r"\L{}", "ł": r"\l{}", "Ø": r"\O{}", "ø": r"\o{}", "Æ": r"\AE{}", "æ": r"\ae{}",
    "Œ": r"\OE{}", "œ": r"\oe{}", "ß": r"\ss{}", "ẞ": "SS", "ı": r"\i{}",
    "đ": _overlaid("d", r"\hidewidth\raise.75ex\hbox{-}\kern-.02em"),
    "þ": _overlaid("p", "b"),
    "Þ": r"{I\kern-.2em\raise.35ex\hbox{\ensuremath{\scriptstyle\supset}}}",
    **dict.fromkeys("ĐÐ", _overlaid("D", r"\kern.02em\raise.3ex\hbox{-}\hidewidth")),
    "Ħ": _overlaid("H", r"\hidewidth\raise.55ex\hbox{--}\hidewidth"),
}  # fmt: skip

# Each mark above a letter, as an accent of text and as one of math mode, where accents stack.
_ABOVE = {
    "\u0300": ("`", r"\grave"), "\u0301": ("'", r"\acute"), "\u0302": ("^", r"\hat"),
    "\u0303": ("~", r"\tilde"), "\u0304": ("=", r"\bar"), "\u0306": ("u", r"\breve"),
    "\u0307": (".", r"\dot"), "\u0308": ('"', r"\ddot"), "\u030a": ("r", r"\mathring"),
    "\u030b": ("H", r"\overset{\prime\prime}"), "\u030c": ("v", r"\check"),
    "\u0342": ("", r"\tilde"), "\u0313": ("", r"\overset{,}"),
    "\u0314": ("", r"\overset{\scriptscriptstyle c}"),
    "\u0309": ("", r"\overset{\scriptscriptstyle ?}"),
}  # fmt: skip
_ACCENTS_BELOW = {"\u0327": "c", "\u0323": "d", "\u0331": "b"}
_DRAWN = {
    "\u0328": r"\hidewidth\lower.75ex\hbox{\ensuremath{\scriptstyle\lhook}}\kern.05em",
    "\u0326": r"\hidewidth\lower.45ex\hbox{\ensuremath{\scriptstyle,}}\hidewidth",
    "\u0345": r"\hidewidth\lower.7ex\hbox{\ensuremath{\scriptscriptstyle\iota}}\hidewidth",
    "\u031b": r"\hidewidth\lower.15ex\hbox{'}\kern-.14em",
}
_CHARACTER = re.compile(".[\u0300-\u036f]*", re.DOTALL)
_LONG_WORD, _PIECE = 24, 8


def _code_point(c: str) -> str:
    return "".join(f"[U+{ord(x):04X}]" for x in c)


def _accented(base: str, marks: list[str]) -> str | None:
    """Return a letter with its marks, for text mode, unless one of them cannot be set."""
    if not base.isalpha() or not (base.isascii() or base in _TEXT or base in _SIGNS):
        return None
    above = [_ABOVE[x] for x in marks if x in _ABOVE]
    written = f"\\{base}{{}}" if above and base in "ij" else _TEXT.get(base, base)
    if base in _SIGNS or len(above) > 1 or not all(accent for accent, _ in above):
        written = _SIGNS.get(base) or f"\\text{{{written}}}"
        for _, accent in above:
            written = f"{accent}{{{written}}}"
        written = f"\\ensuremath{{{written}}}"
    elif above:
        written = f"\\{above[0][0]}{{{written.removesuffix('{}')}}}"
    for mark in marks:
        if mark in _ACCENTS_BELOW:
            written = f"\\{_ACCENTS_BELOW[mark]}{{{written}}}"
        elif mark in _DRAWN:
            written = _overlaid(written, _DRAWN[mark])
        elif mark not in _ABOVE:
            return None
    return written


def _in_text(c: str) -> str:
    """Return a character, with any marks that follow it, for text mode."""
    if c in _SIGNS:
        return r"\^{}" if c == "^" else f"${_SIGNS[c]}$"
    if c in "#$%&_{}":
        return f"\\{c}"
    if page().is_mathjax:
        return c
    if c in _TEXT or c.isascii() or c.isspace():
        return _TEXT.get(c, c if c.isascii() else " ")
    base, *marks = list(unicodedata.normalize("NFD", c))
    if marks and (written := _accented(base, marks)):
        return written
    plain = unicodedata.normalize("NFKC", c)  # Such as the two letters of a ligature.
    return plain if plain.isascii() and plain.isalpha() and len(plain) > 1 else _code_point(c)


def _characters(words: str) -> list[str]:
    return _CHARACTER.findall(unicodedata.normalize("NFC", printable(words)))


def is_printed(c: str) -> bool:
    """Return whether a character is set as itself, and not as its code point."""
    return not _in_text(c).startswith("[U+")


def pieces(word: str) -> list[str]:
    """Cut a word that might not fit on a line into short pieces. Any other stays whole."""
    own = _characters(word)
    if sum(1 if is_printed(c) else _PIECE for c in own) <= _LONG_WORD:
        return [word]
    size = _PIECE if all(map(is_printed, own)) else 2
    return ["".join(own[i : i + size]) for i in range(0, len(own), size)]


def escaped(words: str) -> str:
    """Return `words` for text mode.

    >>> print(escaped("50% R&D in Łódź"))
    50\\% R\\&D in \\L{}\\'{o}d\\'{z}
    """
    has_quotation = re.search(r"(?<![\w'])'", words)

    def word(own: str) -> str:
        # An apostrophe curls, unless it may close a quotation.
        own = re.sub(r"(?<=\w)'(?=\w)" if has_quotation else r"(?<=s)'$|(?<=\w)'(?=\w)", "’", own)
        # TeX would make a dash of two hyphens, and cannot break a very long word.
        runs = (run for piece in pieces(own) for run in re.split(r"(?<=-)(?=-)", piece))
        return r"\hspace{0pt}".join("".join(map(_in_text, _characters(run))) for run in runs)

    written = " ".join(map(word, words.split(" ")))
    return re.sub(r"(?<=[A-Za-z0-9 ])\{\}(?=['`])", "", written)


def in_math(words: str) -> str:
    """Return `words` for math mode, with nothing that TeX would act on."""

    def one(c: str) -> str:
        if c in _SIGNS:
            return f"{{{_SIGNS[c]}}}"
        if c in "#$%&_{} ":
            return f"\\{c}"
        return c if c.isascii() and (c.isalnum() or c == "*") else f"\\text{{{_in_text(c)}}}"

    return "".join(map(one, _characters(words)))
