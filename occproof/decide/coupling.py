"""Which parameters the constraints of a piece tie together.

A question about a few parameters out of many is put to those few, at a cost that does not grow
with the rest.
"""

from collections.abc import Iterable, Iterator, Sequence

from occproof.algebra.atoms import Parameter, parameters_in
from occproof.decide.signs import Condition

Group = tuple[set[Parameter], list[Condition]]
"""Some parameters, and constraints that hold no others."""


class Coupling:
    def __init__(self, constraints: Sequence[Condition]) -> None:
        self._constraints = constraints
        self._parameters = [parameters_in(x) for x, _ in constraints]
        self._holding: dict[Parameter, list[int]] = {}
        for i, own in enumerate(self._parameters):
            for parameter in own:
                self._holding.setdefault(parameter, []).append(i)

    def around(self, parameters: Iterable[Parameter]) -> Iterator[Group]:
        """Yield the constraints on these parameters, then also those on what they hold, and so on.

        No constraint ties the last group to any other parameter.
        """
        found, places = set(parameters), set[int]()
        new = set(found)
        while True:
            more = {i for p in new for i in self._holding.get(p, ())} - places
            if places and not more:
                return
            new = {p for i in more for p in self._parameters[i]} - found
            found, places = found | new, places | more
            yield found, [self._constraints[i] for i in sorted(places)]
            if not more:
                return

    def groups(self) -> Iterator[Group]:
        """Yield groups that share no parameter, and among them have each constraint on one."""
        seen: set[Parameter] = set()
        for own in self._parameters:
            if not own <= seen:
                *_, group = self.around(own)
                seen |= group[0]
                yield group
