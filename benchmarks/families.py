"""Seeded problems of every kind, each at sizes from tiny to too large for a small machine."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import networkx as nx
import numpy as np

import sos
from benchmarks.sparse import broyden
from benchmarks.symmetry import knapsack
from sos import problems

Random = np.random.Generator


@dataclass(frozen=True)
class Family:
    make: Callable[[int, Random], sos.Problem]
    degree: int | None
    sizes: tuple[int, ...]

    def problem(self, size: int, seed: int = 0) -> sos.Problem:
        return self.make(size, np.random.default_rng(seed))


def _graph(n: int, edges: float, random: Random) -> nx.Graph:
    return nx.gnm_random_graph(n, int(edges), seed=int(random.integers(2**30)))


def _scopes(n: int, count: int, random: Random) -> np.ndarray:
    return np.array([random.choice(n, 3, replace=False) for _ in range(count)])


def _clauses(n: int, count: int, random: Random) -> list[list[int]]:
    return ((_scopes(n, count, random) + 1) * random.choice([-1, 1], (count, 3))).tolist()


def _parities(n: int, random: Random) -> sos.Problem:
    return problems.xor(_scopes(n, 3 * n, random).tolist(), random.choice([-1, 1], 3 * n).tolist(), n)


def _pigeons(holes: int, _: Random) -> sos.Problem:
    places = np.arange(1, holes * (holes + 1) + 1).reshape(-1, holes)
    apart = [[-a, -b] for hole in places.T.tolist() for a, b in combinations(hole, 2)]
    return problems.sat(places.tolist() + apart)


def _form(x: np.ndarray, random: Random) -> sos.Polynomial:
    return x @ random.integers(-9, 10, (len(x), len(x))) @ x


def _transport(n: int, random: Random) -> sos.Problem:
    x = sos.variables("x", (n, n))
    cost = (random.integers(20, 33, (n, n)) * x - random.integers(1, 4, (n, n)) * x**2).sum()
    return sos.Problem(minimize=cost, constraints=[x >= 0, x.sum(axis=0) == n, x.sum(axis=1) == n])


def _labels(n: int, random: Random) -> sos.Problem:
    z = sos.variables("z", (n, 3))
    satisfied = sum(z[u] @ z[v][random.permutation(3)] for u, v in _graph(n, 1.5 * n, random).edges)
    return sos.Problem(maximize=satisfied, constraints=[z**2 == z, z.sum(axis=1) == 1])


def _quadrics(n: int, random: Random) -> sos.Problem:
    x = sos.variables("x", n)
    constraints = [x @ x == 1, *(_form(x, random) == 0 for _ in range(n // 3))]
    return sos.Problem(minimize=_form(x, random), constraints=constraints)


def _polytope(count: int, random: Random) -> sos.Problem:
    x = sos.variables("x", 10)
    faces = random.integers(-9, 10, (count, 10)) @ x
    return sos.Problem(minimize=x @ x + random.integers(-99, 99, 10) @ x, constraints=[faces <= 20])


def _box(n: int, random: Random) -> sos.Problem:
    x = sos.variables("x", n)
    return sos.Problem(minimize=_form(x, random), constraints=[x >= 0, x <= 1])


def _network(n: int, random: Random) -> sos.Problem:
    x = sos.variables("x", n)
    cost = sum(int(random.integers(-9, 10)) * x[i] * x[j] for i, j in _graph(n, 3 * n, random).edges)
    return sos.Problem(minimize=cost, constraints=[x**2 <= 1])


def _quartic(n: int, random: Random) -> sos.Problem:
    x = sos.variables("x", n)
    cubic = sum(int(random.integers(-3, 4)) * x[scope].prod() for scope in _scopes(n, 15 * n, random))
    return sos.Problem(minimize=(x**4).sum() + cubic + _form(x, random))


def _high_degree(degree: int, _: Random) -> sos.Problem:
    x, y = sos.variables("x y")
    return sos.Problem(minimize=(x + y + 1) ** degree + x**degree + y**degree - x)


def _cycle(n: int, _: Random) -> sos.Problem:
    problem = problems.maxcut(nx.cycle_graph(n))
    names = problem.variables
    return problem.replace(symmetry=[dict(zip(names, [*names[1:], names[0]], strict=True))])


FAMILIES = {
    "cut-2": Family(lambda n, r: problems.maxcut(_graph(n, 5 * n, r)), 2, (20, 1500, 4000, 20_000)),
    "cut-4": Family(lambda n, r: problems.maxcut(_graph(n, n * n / 4, r)), 4, (10, 40, 60, 90)),
    "clique": Family(lambda n, r: problems.clique(_graph(n, n * n / 4, r)), 4, (15, 60, 85, 300)),
    "stable-set": Family(lambda n, r: problems.stable_set(_graph(n, 3 * n, r)), 4, (12, 40, 70, 150)),
    "bisection": Family(lambda n, r: problems.bisection(_graph(n, 3 * n, r)), 4, (10, 36, 56, 200)),
    "sat": Family(lambda m, r: problems.sat(_clauses(20, m, r), 20), None, (20, 850, 8500)),
    "pigeons": Family(_pigeons, 6, (2, 4, 5)),
    "maxsat": Family(lambda n, r: problems.maxsat(_clauses(n, 8 * n, r), n=n), 4, (10, 50, 300)),
    "parities": Family(_parities, 4, (12, 100, 400)),
    "tensor": Family(lambda n, r: problems.tensor_pca(r.standard_normal((n,) * 4)), 4, (5, 30, 50, 64)),
    "sparse-pca": Family(
        lambda n, r: problems.sparse_pca(r.standard_normal((2 * n, n)), 4), 4, (6, 20, 36, 150)
    ),
    "transport": Family(_transport, 4, (2, 4, 6, 12)),
    "labels": Family(_labels, 4, (4, 8, 20, 100)),
    "quadrics": Family(_quadrics, 4, (4, 12, 24, 60)),
    "polytope": Family(_polytope, 2, (30, 1000, 10_000)),
    "box": Family(_box, 4, (4, 12, 30, 100)),
    "network": Family(_network, 2, (30, 1000, 10_000)),
    "quartic": Family(_quartic, 4, (4, 14, 40, 150)),
    "high-degree": Family(_high_degree, None, (8, 30, 60)),
    "cycle": Family(_cycle, 4, (9, 41, 61)),
    "knapsack": Family(lambda n, _: knapsack(n), 6, (7, 21, 41)),
    "chain": Family(lambda n, _: broyden(n), 4, (10, 500, 10_000)),
}
