"""Chordal extensions, by eliminating a vertex of least degree at each step."""

import heapq
import math
from collections.abc import Iterable

from sos.budget import TooLarge, checkpoint

_STAGE = "finding the cliques"
_MAX_CELLS = 5e7  # merging sets takes seconds by then
_CORE = 200  # once the least clique has this many and half of what is left, one block is cheaper than many
_LARGE = 30  # a smaller clique takes less time than a look at the clock is worth


def chordal_cliques(
    count: int, groups: Iterable[Iterable[int]], largest: float = math.inf, cells: float = math.inf
) -> list[list[int]]:
    """The maximal cliques of a chordal graph on 0..count-1 in which each group is a clique.

    Raises TooLarge once a clique is larger than `largest`, or their squared sizes add up past `cells`.
    """
    closed = [{vertex} for vertex in range(count)]  # each vertex with its neighbours; empty once it has gone
    for number, group in enumerate(groups):
        members = set(group)
        if len(members) > largest:
            raise TooLarge("rows in the cliques")
        if len(members) > _LARGE or number % 4096 == 0:
            checkpoint(_STAGE)
        for vertex in members:
            closed[vertex] |= members
    cliques = [[vertex] for vertex, around in enumerate(closed) if len(around) == 1]
    queue = [(len(around), vertex) for vertex, around in enumerate(closed) if len(around) > 1]
    heapq.heapify(queue)
    left, cells = len(queue), min(cells, _MAX_CELLS)
    while queue:
        size, vertex = heapq.heappop(queue)
        if len(clique := closed[vertex]) != size:
            continue
        if size >= _CORE and left <= 2 * size:
            if left * left > cells or left > largest:
                raise TooLarge("rows in the cliques")
            return [*cliques, [member for member, around in enumerate(closed) if len(around) > 1]]
        if (cells := cells - size * size) < 0 or size > largest:
            raise TooLarge("rows in the cliques")
        if size > _LARGE or len(cliques) % 256 == 0:
            checkpoint(_STAGE)
        cliques.append(sorted(clique))
        # Whatever has no neighbour outside the clique goes at once, so every later clique is maximal too.
        gone = {member for member in clique if closed[member] <= clique}
        rest, left = clique - gone, left - len(gone)
        for member in gone:
            closed[member] = set()
        for member in rest:
            closed[member] -= gone
            closed[member] |= rest
            heapq.heappush(queue, (len(closed[member]), member))
    return cliques
