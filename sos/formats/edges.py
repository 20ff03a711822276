"""Collecting a file's edges into a graph."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from sos.algebra import Rational, to_rational
from sos.algebra.numbers import ONE
from sos.errors import InputError, SosError
from sos.formats.source import fail
from sos.problems import Graph
from sos.problems.columns import AUTO, choose_weight, numeric_names
from sos.problems.graph import by_attribute
from sos.problems.parts import note, require_variables

Edge = tuple[int, int, int, Rational]  # its line (0 if unknown), the places of its ends, its weight


def collect(nodes: Sequence[Hashable], edges: Iterable[Edge]) -> Graph:
    """An edge counts once, whether it is listed in both directions or simply repeated."""
    graph, seen, repeats = Graph(nodes), set(), []
    for line, i, j, weight in edges:
        if (i, j) in seen:
            repeats.append((line, i, j))
        seen.add((i, j))
        try:
            graph.add(i, j, weight)
        except InputError as error:
            raise InputError(f"Line {line}: {error}" if line else str(error)) from error
    if repeats:
        line, i, j = repeats[0]
        first = f"{nodes[i]} - {nodes[j]}" + (f" on line {line}" if line else "")
        note(f"A repeated edge counts once: {first} ({len(repeats)} in all).")
    return graph


def collect_numbered(n: int, edges: Iterable[Edge], first: int = 1) -> Graph:
    """The graph on n vertices numbered from `first`, from edges given by those numbers."""
    require_variables(max(n, 0))
    nodes = range(first, first + n)

    def placed(line: int, i: int, j: int, weight: Rational) -> Edge:
        if i not in nodes or j not in nodes:
            stray, last = j if i in nodes else i, first + n - 1
            fail(line, f"there is no vertex {stray}. The header numbers them from {first} to {last}.")
        return line, i - first, j - first, weight

    return collect(nodes, (placed(*edge) for edge in edges))


def attribute_weights(edges: list[dict[str, Any]], weight: object) -> list[Rational]:
    """The weights of edges that carry named attributes. An edge that lacks the weight counts 1."""
    columns = by_attribute(edges)
    if not edges or (name := choose_weight(columns, weight)) is None:
        return [ONE] * len(edges)
    if weight == AUTO and (unused := [other for other in numeric_names(columns) if other != name]):
        note(f"The weights are {name!r}. These attributes are not used: {', '.join(unused)}.")
    try:
        values = {text: to_rational(text) for text in dict.fromkeys(columns[name])}
    except SosError as error:
        raise type(error)(f"The edges' {name!r}: {error}") from error
    return [values[edge[name]] if name in edge else ONE for edge in edges]
