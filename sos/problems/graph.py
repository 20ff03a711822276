"""An undirected graph with exact weights, from a file, a networkx graph or an adjacency matrix."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from sos.algebra import Rational, to_rational
from sos.algebra.arrays import exact_array, is_sparse, nonzero_entries
from sos.algebra.numbers import ONE
from sos.errors import InputError, SosError
from sos.problems.columns import AUTO, choose_weight, numeric_names
from sos.problems.parts import note
from sos.problems.table import aligned, column_names


@dataclass(eq=False)
class Graph:
    """`weights[i, j]`, with i <= j, is the weight of the edge between `nodes[i]` and `nodes[j]`."""

    nodes: Sequence[Hashable]
    weights: dict[tuple[int, int], Rational] = field(default_factory=dict)
    named: bool = True  # whether `nodes` are the user's names

    def add(self, i: int, j: int, weight: Rational) -> None:
        """An edge listed again, in either direction, counts once."""
        known = self.weights.setdefault((i, j) if i <= j else (j, i), weight)
        if known is not weight and known != weight:
            raise InputError(
                f"The edge between {self.nodes[i]} and {self.nodes[j]} has two weights, {known} and "
                f"{weight}. The graph must be undirected: give each edge one weight."
            )


def to_graph(data: Any, weight: Hashable = AUTO) -> Graph:
    if hasattr(data, "is_multigraph"):
        return _from_networkx(data, weight)
    if weight not in (AUTO, None, "none"):
        raise InputError(f"Only a networkx graph has edge attributes such as {weight!r}. Leave out weight.")
    if not isinstance(data, Graph):
        return _from_adjacency(data, weighted=weight == AUTO)
    return data if weight == AUTO else replace(data, weights=dict.fromkeys(data.weights, ONE))


def attribute_weights(
    edges: Sequence[tuple[Hashable, Hashable, Mapping[Any, Any]]], weight: Hashable, in_python: bool = False
) -> list[Rational]:
    """The weights of edges (u, v, attributes), in a file or from networkx. One that lacks it counts 1."""
    columns = defaultdict(list)
    for _, _, attributes in edges:
        for key, value in attributes.items():
            columns[key].append(value)
    if not edges or (name := choose_weight(columns, weight, in_python)) is None:
        return [ONE] * len(edges)
    unused = [] if in_python or weight != AUTO else [key for key in numeric_names(columns) if key != name]
    if unused:
        note(f"The weights are {name!r}. These attributes are not used: {', '.join(unused)}.")
    exact = to_rational if in_python else cache(to_rational)  # a file's texts are slow to parse, and recur
    weights = []
    for u, v, attributes in edges:
        try:
            weights.append(exact(attributes.get(name, 1)))
        except SosError as error:
            raise type(error)(f"The weight of the edge between {u} and {v}: {error}") from error
    return weights


def _from_networkx(source: Any, weight: Hashable) -> Graph:
    """Parallel edges of a multigraph add up."""
    graph, edges = Graph(list(source)), list(source.edges(data=True))
    place = {node: i for i, node in enumerate(graph.nodes)}
    totals: dict[tuple[int, int], Rational] = defaultdict(Rational)
    for (u, v, _), value in zip(edges, attribute_weights(edges, weight, in_python=True), strict=True):
        totals[place[u], place[v]] += value
    for (i, j), total in totals.items():
        graph.add(i, j, total)
    return graph


def _from_adjacency(matrix: Any, weighted: bool) -> Graph:
    names = column_names(matrix)
    if hasattr(matrix, "loc") and {"source", "target"} <= set(names or ()) - set(matrix.index):
        raise InputError("This frame lists edges. Make a graph of it with networkx.from_pandas_edgelist.")
    shape, indices, values = nonzero_entries(aligned(matrix))
    advice = "From a list of edges, make a networkx graph first."
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(
            f"Expected a networkx graph or a square adjacency matrix, not shape {shape}. {advice}"
        )
    if shape[0] in (2, 3) and not is_sparse(matrix) and not names and (indices[0] == indices[1]).any():
        note(f"The {shape[0]} rows were read as an adjacency matrix with loops. {advice}")
    graph = Graph(names or range(1, shape[0] + 1), named=bool(names))
    if weighted:
        for i, j, weight in zip(*indices.tolist(), exact_array(values), strict=True):
            graph.add(i, j, weight)
    else:  # no two weights can disagree, so each edge is taken once, where it first occurs
        ends = np.sort(indices, axis=0)
        first = np.unique(np.ravel_multi_index(tuple(ends), shape), return_index=True)[1]
        graph.weights = dict.fromkeys(zip(*ends[:, np.sort(first)].tolist(), strict=True), ONE)
    return graph
