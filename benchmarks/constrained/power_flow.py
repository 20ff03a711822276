"""AC optimal power flow in rectangular voltages e + if, on seeded networks of our own."""

from functools import partial

import numpy as np

from benchmarks.constrained.case import Case, box, numbered
from sos import Problem, variables


def _dispatch(n: int, lines: list[tuple[int, int]], generators: list[int], seed: int) -> Problem:
    """Bus 0 is the reference. Loads are light, and generators roomy."""
    rng = np.random.default_rng(seed)
    e, f = variables("e", n), [0, *variables([f"f{i}" for i in range(1, n)])]
    active, reactive = [0] * n, [0] * n
    for ends in lines:
        admittance = 1 / complex(rng.uniform(0.01, 0.03), rng.uniform(0.05, 0.12))
        g, b = round(admittance.real, 3), round(admittance.imag, 3)
        for i, j in (ends, ends[::-1]):
            along, across = e[i] * (e[i] - e[j]) + f[i] * (f[i] - f[j]), e[i] * f[j] - f[i] * e[j]
            active[i] += g * along + b * across
            reactive[i] += g * across - b * along
    constraints = box([e[i] ** 2 + f[i] ** 2 for i in range(n)], 0.9025, 1.1025)
    outputs = dict(zip(generators, numbered(len(generators)), strict=True))
    cost = 0
    for i in range(n):
        load = round(rng.uniform(0.5, 1.5) / max(n / 2, 2), 3)
        constraints.append(active[i] + load == outputs.get(i, 0))
        if i in outputs:
            constraints += box([outputs[i]], 0, 3) + box([reactive[i]], -1.5, 1.5)
            cost += int(rng.integers(100, 800)) * outputs[i] ** 2 + int(rng.integers(1000, 2000)) * outputs[i]
        else:
            constraints.append(reactive[i] + round(load / 3, 3) == 0)
    return Problem(minimize=cost, constraints=constraints)


def ring(n: int) -> Problem:
    return _dispatch(n, [(i, (i + 1) % n) for i in range(n)], [0, n // 2], seed=n)


def tree(n: int) -> Problem:
    rng = np.random.default_rng(n)
    return _dispatch(n, [(int(rng.integers(i)), i) for i in range(1, n)], list(range(0, n, 12)), seed=n)


CASES = [
    Case("power-ring-3", 4, partial(ring, 3)),
    Case("power-ring-5", 2, partial(ring, 5)),
    Case("power-ring-14", 2, partial(ring, 14)),
    Case("power-tree-4", 4, partial(tree, 4), feasible=False),  # least squares leaves a residual
    Case("power-tree-25", 2, partial(tree, 25)),
    Case("power-tree-200", 2, partial(tree, 200)),
]
