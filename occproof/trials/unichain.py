"""Search for a deterministic stationary policy with two recurrent classes.

Such a policy has two disjoint sets of states, each of which it never leaves. Where a policy can end
the episode, the end counts as a class. The problem is NP-hard (Tsitsiklis, 2007), so the search is
cut off at a limit.
"""

from collections.abc import Mapping

from occproof import limits
from occproof.backends.finite.analysis import Analysis
from occproof.errors import TooLarge, shortened
from occproof.model.finding import Finding
from occproof.model.mdp import END
from occproof.syntax.notation import text

Graph = Mapping[str, Mapping[str, frozenset[str]]]
Choice = dict[str, str]


def _closed_within(graph: Graph, states: set[str]) -> Choice:
    """Return an action that stays inside for each state of the largest subset that has them."""
    while True:
        found = {s: a for s in graph if s in states for a, own in graph[s].items() if own <= states}
        if len(found) == len(states):
            return found
        states = set(found)


def _two_classes(graph: Graph) -> tuple[Choice, Choice] | None:
    """Return the actions on two disjoint sets that are never left, or one and a way to end."""
    ending = {s: a for s, row in graph.items() for a, own in row.items() if END in own}
    allowed, work = set(_closed_within(graph, set(graph))), 0
    for seed in graph:
        if seed not in allowed:
            continue
        # Grow the first set from the seed, for as long as there is room for a second.
        drafts: list[tuple[Choice, frozenset[str]]] = [({}, frozenset([seed]))]
        while drafts:
            chosen, inside = drafts.pop()
            if (work := work + len(graph)) > limits.UNICHAIN_WORK:
                raise TooLarge("the search for two recurrent classes passed its limit")
            other = next(({s: a} for s, a in ending.items() if s not in inside), None)
            if not (other := other or _closed_within(graph, graph.keys() - inside)):
                continue
            if len(chosen) == len(inside):
                return chosen, other
            state = min(inside - chosen.keys())
            options = {own: a for a, own in graph[state].items() if own <= allowed}
            drafts += [({**chosen, state: a}, inside | own) for own, a in options.items()]
        allowed = set(_closed_within(graph, allowed - {seed}))
    return None


def unichain(analysis: Analysis) -> Finding:
    """Find whether every deterministic stationary policy has one recurrent class."""
    tables = analysis.tables(fixed_support=True)
    graph = {
        state: {action: frozenset(tables.moves(state, action)) for action in actions}
        for state, actions in analysis.mdp.effects.items()
    }
    if (found := _two_classes(graph)) is None:
        return Finding(True, "no deterministic stationary policy has two recurrent classes")
    first, second = (
        shortened(", ".join(f"{text.label(a)} at {text.label(s)}" for s, a in choice.items()), 300)
        for choice in found
    )
    return Finding(
        False,
        f"a policy has one recurrent class by playing {first}, and another by playing {second}",
    )
