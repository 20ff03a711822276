"""Problems on graphs. A graph is a networkx graph or a dense or sparse adjacency matrix.

`weight` names the edge attribute that holds the weights; with None, every edge counts 1. By default it is the
attribute that is named like a weight, and a graph that has only other numbers on its edges is refused.
"""

from collections.abc import Hashable, Iterable
from itertools import combinations
from math import comb
from typing import Any

from sos.algebra import Constraint, Polynomial, Problem
from sos.algebra.numbers import ONE, ZERO
from sos.memory import collector_paused
from sos.problems.columns import AUTO
from sos.problems.graph import Graph, to_graph
from sos.problems.parts import (
    note,
    numbered,
    on_bits,
    on_signs,
    pair,
    power_sum,
    require_size,
    require_terms,
    without_zeros,
)


@collector_paused()
def clique(graph: Any) -> Problem:
    """x^2 = x; x_i x_j = 0 on non-edges; maximise the sum. Weights play no part."""
    graph = to_graph(graph, weight=None)
    n = len(graph.nodes)
    require_terms(comb(n, 2) - len(graph.weights), "The non-edges")
    return _packing(graph, (edge for edge in combinations(range(n), 2) if edge not in graph.weights))


def stable_set(graph: Any) -> Problem:
    """x^2 = x; x_i x_j = 0 on edges; maximise the sum. Weights play no part."""
    graph = to_graph(graph, weight=None)
    if loops := [graph.nodes[i] for i, j in graph.weights if i == j]:
        note(f"Loops, such as the one at {loops[0]}, do not keep a vertex out of a stable set.")
    return _packing(graph, sorted((i, j) for i, j in graph.weights if i != j))


def maxcut(graph: Any, weight: Hashable = AUTO) -> Problem:
    """x^2 = 1; maximise the weight of the edges whose ends differ in sign."""
    graph = to_graph(graph, weight)
    x = numbered(len(graph.nodes))
    return _problem(graph, x, maximize=_cut(graph, x), constraints=on_signs(x))


def bisection(graph: Any, weight: Hashable = AUTO) -> Problem:
    """x^2 = 1; sum x = n mod 2; minimise the weight of the cut."""
    graph = to_graph(graph, weight)
    x = numbered(len(graph.nodes))
    return _problem(graph, x, minimize=_cut(graph, x), constraints=[*on_signs(x), power_sum(x) == len(x) % 2])


def densest_subgraph(graph: Any, k: int, weight: Hashable = AUTO) -> Problem:
    """x^2 = x; sum x = k; maximise the weight of the edges inside."""
    graph = to_graph(graph, weight)
    x = numbered(len(graph.nodes))
    size = power_sum(x) == require_size(k, len(x))
    inside = without_zeros({pair(x[i], x[j]): value for (i, j), value in graph.weights.items()})
    return _problem(graph, x, maximize=inside, constraints=[*on_bits(x), size])


def _packing(graph: Graph, conflicts: Iterable[tuple[int, int]]) -> Problem:
    x = numbered(len(graph.nodes))
    apart = [Constraint(Polynomial({pair(x[i], x[j]): ONE}), "==") for i, j in conflicts]
    return _problem(graph, x, maximize=power_sum(x), constraints=on_bits(x) + apart)


def _cut(graph: Graph, x: list[str]) -> Polynomial:
    """The sum of w_ij (1 - x_i x_j) / 2. A loop is never cut."""
    terms = {pair(x[i], x[j]): weight / -2 for (i, j), weight in graph.weights.items() if i != j}
    terms[()] = -sum(terms.values(), ZERO)
    return without_zeros(terms)


def _problem(graph: Graph, x: list[str], **statement: Any) -> Problem:
    labels = dict(zip(x, graph.nodes, strict=True)) if graph.named else None
    return Problem(variables=x, labels=labels, **statement)
