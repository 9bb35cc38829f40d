"""Directed graphs. The nodes are 0, 1, …, and each has a row that holds its successors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any


def reached(starts: Iterable[int], graph: Sequence[Any]) -> set[int]:
    found = set(starts)
    for i in (queue := [*found]):
        queue += [j for j in graph[i] if j not in found]
        found.update(graph[i])
    return found


def transposed(matrix: Sequence[dict[int, Any]]) -> list[dict[int, Any]]:
    found: list[dict[int, Any]] = [{} for _ in matrix]
    for i, row in enumerate(matrix):
        for j, x in row.items():
            found[j][i] = x
    return found


def components(graph: Sequence[dict[int, Any]]) -> list[list[int]]:
    """Return the strongly connected components, by Kosaraju's two passes."""
    finished, seen, stack = [], set(), [(-1, iter(range(len(graph))))]
    while stack:
        if (i := next((j for j in stack[-1][1] if j not in seen), None)) is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(i)
            stack.append((i, iter(graph[i])))
    back, found = transposed(graph), []
    for root in reversed(finished):
        if root in seen:
            seen.remove(root)
            for i in (block := [root]):
                block += [j for j in back[i] if j in seen]
                seen.difference_update(back[i])
            found.append(sorted(block))
    return found


def closed_classes(graph: Sequence[dict[int, Any]], exits: set[int]) -> list[list[int]]:
    """Return the components that no edge leaves, and that hold none of the exits."""
    return [
        block
        for block in components(graph)
        if exits.isdisjoint(block) and {j for i in block for j in graph[i]} <= {*block}
    ]


def restricted(matrix: Sequence[dict[int, Any]], block: list[int]) -> list[dict[int, Any]]:
    """Return the rows and columns of some nodes, numbered afresh."""
    place = {i: k for k, i in enumerate(block)}
    return [{place[j]: x for j, x in matrix[i].items() if j in place} for i in block]
