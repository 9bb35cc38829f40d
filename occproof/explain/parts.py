"""Keep apart the letters of named parts, in a document whose sections were named one by one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256

from occproof.explain.shortening import PART, numbering
from occproof.model.derivation import Equation, Step, with_formulas
from occproof.syntax.names import is_ours, printed, rewritten
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, Quantity, walk


def _is_part(x: Expr) -> bool:
    return isinstance(x, Quantity) and is_ours(x.letter) and x.letter.endswith(PART)


def _equations(steps: Sequence[Step]) -> list[Equation]:
    return [step for step in steps if isinstance(step, Equation)]


def parts_in(steps: Sequence[Step]) -> list[Quantity]:
    """Return the letters of named parts, in the order of reading."""
    nodes = (x for step in _equations(steps) for side in step.sides for x in walk(side))
    return [*dict.fromkeys(x for x in nodes if isinstance(x, Quantity) and _is_part(x))]


def _replaced(steps: Sequence[Step], new: Mapping[Quantity, Quantity]) -> list[Step]:
    def formula(expr: Expr) -> Expr:
        return rewritten(expr, lambda x: new.get(x, x) if isinstance(x, Quantity) else x)

    return [with_formulas(x, formula) if new and isinstance(x, Equation) else x for x in steps]


def signed(steps: Sequence[Step]) -> list[Step]:
    """Put a digest of a section's definitions in its letters' keys, which are not printed.

    So two letters of a document are equal only if they have the same definition.
    """
    defined = [[*map(text, x.sides)] for x in _equations(steps) if _is_part(x.sides[0])]
    digest = sha256(ascii(defined).encode()).hexdigest()
    new = {x: replace(x, letter=f"#{printed(x.letter)}:{digest} {PART}") for x in parts_in(steps)}
    return _replaced(steps, new)


def numbered_through(steps: Sequence[Step]) -> list[Step]:
    """Number the parts of `signed` sections from the start of the document to its end."""
    return _replaced(steps, numbering(parts_in(steps)))
