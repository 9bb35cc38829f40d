"""Directed graphs on 0, 1, 2, …, each given by the successors of every node."""

from collections.abc import Collection, Sequence
from graphlib import TopologicalSorter
from itertools import accumulate, chain

Graph = Sequence[Collection[int]]


def components(graph: Graph) -> list[list[int]]:
    """Return the strongly connected components, each before those that it leads to.

    >>> components([[2], [0], [0]])
    [[1], [0, 2]]
    """
    if len(graph) <= 1:
        return [[0]] if graph else []
    import numpy as np
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    offsets = np.fromiter(accumulate(map(len, graph), initial=0), np.int32)
    targets = np.fromiter(chain.from_iterable(graph), np.int32)
    matrix = csr_array((np.ones(len(targets)), targets, offsets), shape=(len(graph),) * 2)
    count, found = connected_components(matrix, connection="strong")
    labels: list[int] = found.tolist()
    members: list[list[int]] = [[] for _ in range(count)]
    before: dict[int, set[int]] = {label: set() for label in range(count)}
    for node, label in enumerate(labels):
        members[label].append(node)
        for target in graph[node]:
            if labels[target] != label:
                before[labels[target]].add(label)
    return [members[label] for label in TopologicalSorter(before).static_order()]


def closed_classes(graph: Graph, exits: Collection[int] = ()) -> list[list[int]]:
    """Return the components that no edge leaves, and that hold none of `exits`."""
    return [
        component
        for component in components(graph)
        for inside in [set(component)]
        if all(node not in exits and inside.issuperset(graph[node]) for node in component)
    ]
