"""Directed graphs on 0, 1, 2, …, each given by the successors of every node."""

from collections.abc import Collection, Iterable, Sequence
from graphlib import TopologicalSorter
from itertools import accumulate, chain

from occproof.decide import trust
from occproof.decide.rules import Rule

Graph = Sequence[Collection[int]]

_FEW_NODES = 50
"""A graph with no more is searched far sooner than SciPy is imported."""


def components(graph: Graph) -> list[list[int]]:
    """Return the strongly connected components, each before those that it leads to.

    >>> components([[2], [0], [0]])
    [[1], [0, 2]]
    >>> components([[1, 1, 2], [2, 2], []])
    [[0], [1], [2]]
    """
    if len(graph) <= _FEW_NODES:
        return _by_kosaraju(graph)
    import numpy as np
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    offsets = np.fromiter(accumulate(map(len, graph), initial=0), np.int32)
    targets = np.fromiter(chain.from_iterable(graph), np.int32)
    matrix = csr_array((np.ones(len(targets)), targets, offsets), shape=(len(graph),) * 2)
    matrix.sum_duplicates()  # SciPy's search may never end if an edge is listed twice.
    count, found = connected_components(matrix, connection="strong")
    labels: list[int] = found.tolist()
    members: list[list[int]] = [[] for _ in range(count)]
    for node, label in enumerate(labels):
        members[label].append(node)
    sources, sinks = np.repeat(found, np.diff(matrix.indptr)), found[matrix.indices]
    if (sources >= sinks).all():  # SciPy numbers them so, though it does not promise to.
        return members[::-1]
    order = TopologicalSorter[int](dict.fromkeys(range(count), ()))
    for source, sink in zip(sources.tolist(), sinks.tolist(), strict=True):
        if source != sink:
            order.add(sink, source)
    return [members[label] for label in order.static_order()]


def _by_kosaraju(graph: Graph) -> list[list[int]]:
    """Return the components by two searches, in the order that SciPy's search gives."""
    finished: list[int] = []
    unplaced: set[int] = set()
    sources: list[list[int]] = [[] for _ in graph]

    def visit(node: int) -> None:
        if node not in unplaced:
            unplaced.add(node)
            for target in sorted(graph[node], reverse=True):
                sources[target].append(node)
                visit(target)
            finished.append(node)

    for node in range(len(graph)):
        visit(node)
    found = []
    for root in reversed(finished):
        if root in unplaced:  # No other unplaced component leads to that of the last to finish.
            unplaced.remove(root)
            members = [root]
            for node in members:  # The list grows as nodes are found.
                members += (new := unplaced.intersection(sources[node]))
                unplaced -= new
            found.append(sorted(members))
    return found


def reachable(graph: Graph, sources: Iterable[int]) -> set[int]:
    """Return the nodes to which a path leads from one of `sources`, themselves included."""
    found = set(sources)
    queue = list(found)
    for node in queue:  # The list grows as nodes are found.
        new = [other for other in graph[node] if other not in found]
        found.update(new)
        queue += new
    return found


def closed_classes(
    graph: Graph, exits: Collection[int] = (), blocks: Sequence[list[int]] | None = None
) -> list[list[int]]:
    """Return the components that no edge leaves, and that hold none of `exits`."""
    if len(graph) > 1:
        trust.cite(Rule.SCIPY)
    found = []
    for block in components(graph) if blocks is None else blocks:
        inside = set(block)
        for node in block:
            if node in exits or not inside.issuperset(graph[node]):
                break
        else:
            found.append(block)
    return found
