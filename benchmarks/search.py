"""How long one round of local search takes, and how often it matches a search with 20 times the effort."""

import argparse
import time
from collections.abc import Callable

import networkx as nx
import numpy as np

from sos import Problem, problems
from sos.points import LocalSearch
from sos.relaxation.ring import Ring

Family = Callable[[int, np.random.Generator], Problem]


def quadratic(n: int, rng: np.random.Generator) -> Problem:
    return problems.binary_quadratic(rng.standard_normal((n, n)).round(4), rng.standard_normal(n).round(4))


def quartic(n: int, rng: np.random.Generator) -> Problem:
    return problems.tensor_pca(rng.integers(-1000, 1001, (n,) * 4))


def clique(n: int, rng: np.random.Generator) -> Problem:
    return problems.clique(nx.gnp_random_graph(n, 0.5, seed=rng))


def xor(n: int, rng: np.random.Generator) -> Problem:
    scopes = [rng.choice(n, 3, replace=False) for _ in range(8 * n)]
    return problems.max_xor(scopes, rng.choice([-1, 1], len(scopes)), n=n)


ROWS: list[tuple[Family, tuple[int, ...]]] = [
    (quadratic, (20, 30, 40, 60)),
    (quartic, (20, 30, 40)),
    (clique, (40, 60)),
    (xor, (36,)),
]


def measure(problem: Problem, runs: int) -> list[tuple[float, bool]]:
    """The seconds of each run, and whether it reached the best cost known."""
    ring = Ring(problem)
    cost, outcomes = ring.terms(problem.cost), []
    for seed, effort in enumerate([1] * runs + [20]):
        start = time.perf_counter()
        search = LocalSearch(problem, ring, seed, cost)
        search.explore(effort)
        outcomes.append((time.perf_counter() - start, search.best.cost if search.best else np.inf))
    least = min(value for _, value in outcomes)
    return [(seconds, value <= least + 1e-9 * abs(least)) for seconds, value in outcomes[:-1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=5)
    parser.add_argument("--runs", type=int, default=8, help="searches of each instance")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print("| family | n | median ms | reached the best |\n|---|---|---|---|")
    for family, sizes in ROWS:
        for n in sizes:
            rows = np.vstack([measure(family(n, rng), options.runs) for _ in range(options.instances)])
            median, share = 1000 * np.median(rows[:, 0]), rows[:, 1].mean()
            print(f"| {family.__name__} | {n} | {median:.1f} | {share:.0%} |", flush=True)


if __name__ == "__main__":
    main()
