"""Bits under linear equalities and inequalities: assignment, colouring, labelling and knapsacks.

The seeded data are our own. The optima come from enumeration.
"""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from benchmarks.constrained.case import Case
from sos import Problem, variables

Edges = list[tuple[int, int]]


def _one_hot(rows: int, labels: int) -> tuple[Any, list[Any]]:
    x = variables("x", (rows, labels))
    return x, [x**2 == x, x.sum(axis=1) == 1]


def assignment(n: int) -> Problem:
    x, rules = _one_hot(n, n)
    costs = np.random.default_rng(n).integers(1, 30, (n, n))
    return Problem(minimize=(costs * x).sum(), constraints=[rules, x.sum(axis=0) == 1])


def quadratic_assignment(n: int) -> Problem:
    x, rules = _one_hot(n, n)
    flows, distances = np.random.default_rng(n).integers(1, 9, (2, n, n)) * (1 - np.eye(n, dtype=int))
    cost = (flows * (x @ distances @ x.T)).sum()
    return Problem(minimize=cost, constraints=[rules, x.sum(axis=0) == 1])


def _cycle(n: int) -> Edges:
    return [(i, (i + 1) % n) for i in range(n)]


def _wheel(spokes: int) -> Edges:
    return _cycle(spokes) + [(i, spokes) for i in range(spokes)]


def _complete(n: int) -> Edges:
    return list(combinations(range(n), 2))


def colouring(edges: Edges, colours: int) -> Problem:
    x, rules = _one_hot(np.max(edges) + 1, colours)
    return Problem(constraints=[rules, [x[i] * x[j] == 0 for i, j in edges]])


def max_cut(edges: Edges, colours: int) -> Problem:
    x, rules = _one_hot(np.max(edges) + 1, colours)
    return Problem(maximize=sum(1 - x[i] @ x[j] for i, j in edges), constraints=rules)


def labelling(edges: Edges, labels: int) -> Problem:
    """The most likely state of a Markov random field."""
    x, rules = _one_hot(np.max(edges) + 1, labels)
    rng = np.random.default_rng(x.size)
    pairs = sum(x[i] @ rng.integers(-5, 6, (labels, labels)) @ x[j] for i, j in edges)
    return Problem(maximize=(rng.integers(0, 6, x.shape) * x).sum() + pairs, constraints=rules)


def knapsack(n: int, quadratic: bool) -> Problem:
    rng, x = np.random.default_rng(n), variables("x", n)
    weights, values = rng.integers(5, 40, (2, n))
    profit = x @ values + (x @ np.triu(rng.integers(0, 10, (n, n)), 1) @ x if quadratic else 0)
    return Problem(maximize=profit, constraints=[x**2 == x, x @ weights <= int(weights.sum()) // 2])


def densest(n: int, k: int) -> Problem:
    x = variables("x", n)
    edges = np.triu(np.random.default_rng(n).integers(0, 2, (n, n)), 1)
    return Problem(maximize=x @ edges @ x, constraints=[x**2 == x, x.sum() == k])


def odd_partition() -> Problem:
    """The weights add up to an odd number, so no subset has half of it."""
    x, weights = variables("x", 5), np.array([3, 5, 8, 10, 13])
    return Problem(constraints=[x**2 == x, 2 * (x @ weights) == int(weights.sum())])


CASES = [
    Case("assignment-6", 2, partial(assignment, 6), 38),
    Case("quadratic-assignment-3", 4, partial(quadratic_assignment, 3), 80),
    Case("quadratic-assignment-5", 2, partial(quadratic_assignment, 5), 297),
    Case("colour-k4-with-3", 4, partial(colouring, _complete(4), 3), feasible=False),
    Case("colour-k6-with-5", 2, partial(colouring, _complete(6), 5), feasible=False),
    Case("colour-wheel-7-with-4", 2, partial(colouring, _wheel(7), 4)),
    Case("colour-cycle-4-with-3", 4, partial(colouring, _cycle(4), 3)),
    Case("max-3-cut-wheel-9", 2, partial(max_cut, _wheel(9), 3), 17),
    Case("max-4-cut-k7", 2, partial(max_cut, _complete(7), 4), 18),
    Case("labelling-triangle-3", 4, partial(labelling, _cycle(3), 3), 23),
    Case("labelling-wheel-6-with-5", 2, partial(labelling, _wheel(6), 5), 55),
    Case("knapsack-9", 4, partial(knapsack, 9, quadratic=False), 176),
    Case("quadratic-knapsack-16", 2, partial(knapsack, 16, quadratic=True), 466),
    Case("densest-4-of-9", 4, partial(densest, 9, 4), 6),
    Case("densest-6-of-18", 2, partial(densest, 18, 6), 14),
    Case("odd-partition-5", 6, odd_partition, feasible=False),
]
