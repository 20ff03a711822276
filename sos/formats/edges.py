"""Collecting a file's edges into a graph."""

from collections.abc import Hashable, Iterable, Sequence

from sos.algebra import Rational
from sos.errors import InputError
from sos.formats.source import fail
from sos.problems import Graph
from sos.problems.parts import note, require_variables

Edge = tuple[int, Hashable, Hashable, Rational]  # its line (0 if unknown), the ids of its ends, its weight


def collect(ids: Sequence[Hashable], edges: Iterable[Edge], names: Sequence[Hashable] = ()) -> Graph:
    """An edge counts once, whether it is listed in both directions or simply repeated."""
    graph, place = Graph(names or ids), {vertex: i for i, vertex in enumerate(ids)}
    seen, repeats = set(), []
    for line, u, v, weight in edges:
        try:
            graph.add(i := place[u], j := place[v], weight)
        except KeyError as error:
            declared = f"{len(ids)} declared" + (f", {ids[0]!r} to {ids[-1]!r}" if ids else "")
            fail(line, f"there is no vertex {error} among the {declared}. Add it, or mend the edge.")
        except InputError as error:
            fail(line, str(error))
        if (i, j) in seen:
            repeats.append(f"{graph.nodes[i]} - {graph.nodes[j]}" + (f" on line {line}" if line else ""))
        seen.add((i, j))
    if repeats:
        note(f"A repeated edge counts once: {repeats[0]} ({len(repeats)} in all).")
    return graph


def collect_numbered(n: int, edges: Iterable[Edge], first: int = 1) -> Graph:
    require_variables(n)
    return collect(range(first, first + n), edges)
