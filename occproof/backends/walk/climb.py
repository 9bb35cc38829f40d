"""A phase of any length, whose rule steps up or ends the episode at each step.

Its position then tells the time, so it is a stationary walk that stops at entry + length.
"""

from collections.abc import Mapping, Sequence

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ZERO, Infinite, Scalar
from occproof.backends.walk.birth_death import least_solution
from occproof.backends.walk.crossing import Step, Steps
from occproof.backends.walk.profile import Profile, whole
from occproof.decide.piece import Piece

Phase = tuple[Profile, Mapping[Scalar, Scalar]]
"""The visits during a phase, and the discounted mass that it leaves at each position."""


class _Lingers(Exception):
    """The rule may stay or step down, at a position that the phase may pass."""


def climbed(
    piece: Piece,
    steps: Steps,
    entry: Mapping[Scalar, Scalar],
    length: Scalar,
    marks: Sequence[Scalar],
) -> Phase | None:
    """Run a phase of at least one step, or return None if its rule may stay or step down."""

    def from_(first: Scalar, mass: Scalar) -> tuple[Profile, Scalar]:
        last = first + length - 1

        def within(own: Piece, n: Scalar) -> Step:
            if any(own.decide_or_split(x, Sign.NEGATIVE) for x in (n - first, last - n)):
                return Step({}, ZERO, ZERO, ZERO, loses=True)
            if (step := steps(own, n)).down or step.stay:
                raise _Lingers
            return step

        inside = [
            n
            for n in marks
            if all(piece.decide_or_split(x, Sign.NONNEGATIVE) for x in (n - first, last - n))
        ]
        profile = least_solution(piece, within, {first: mass}, [*inside, last]).profile
        arriving = whole(profile.at(piece, last).values())
        assert not isinstance(arriving, Infinite)
        return profile, arriving * within(piece, last).up

    try:
        runs = {first + length: from_(first, mass) for first, mass in entry.items()}
    except _Lingers:
        return None
    profile = Profile.sum(piece, [own for own, _ in runs.values()])
    return profile, {n: x for n, (_, x) in runs.items() if x}
