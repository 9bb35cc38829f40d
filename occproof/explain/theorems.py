"""Write out a proof from the defining relations."""

from collections.abc import Sequence

from occproof.decide.piece import Piece
from occproof.general.theorem import Theorem
from occproof.model.derivation import Step
from occproof.model.problem import Claim, Problem


def proof_steps(
    problem: Problem, claim: Claim, found: Sequence[tuple[Piece, Theorem]]
) -> list[Step]:
    """`found` holds the proof on each piece of the region that the assumptions admit."""
    return []
