"""Real variables that share a total: transport, simplices and portfolios. The seeded data are our own."""

from functools import partial

import numpy as np

from benchmarks.constrained.case import Case, box
from sos import Problem, variables


def transport(supplies: list[int], demands: list[int], curvature: int) -> Problem:
    """Economies of scale where the curvature is negative, and congestion where it is positive."""
    rng = np.random.default_rng(sum(supplies))
    x = variables("x", (len(supplies), len(demands)))
    cost = (rng.integers(20, 40, x.shape) * x + curvature * rng.integers(1, 4, x.shape) * x**2).sum()
    totals = [x.sum(axis=1) == np.array(supplies), x.sum(axis=0) == np.array(demands)]
    return Problem(minimize=cost, constraints=[totals, x >= 0])


def simplex_form(n: int, order: int) -> Problem:
    rng, x = np.random.default_rng(n), variables("x", n)
    form = rng.integers(-9, 10, (n,) * order)
    for _ in range(order):
        form = (form * x).sum(axis=-1)
    return Problem(minimize=form, constraints=[x.sum() == 1, x >= 0])


def portfolio(n: int, cap: float, higher_moments: bool = False) -> Problem:
    """The least risk for an average return. The risk is the variance, or also has skewness and kurtosis."""
    rng, w = np.random.default_rng(n), variables("w", n)
    means, deviations = rng.uniform(0.02, 0.12, n).round(3), rng.normal(0, 0.2, (2 * n, n)).round(2)
    swings = w @ deviations.T
    risk = (swings**2 - 2 * swings**3 + 5 * swings**4 if higher_moments else swings**2).sum() / len(swings)
    constraints = [w.sum() == 1, w @ means >= round(means.mean(), 3), box(w, 0, cap)]
    return Problem(minimize=risk, constraints=constraints)


CASES = [
    Case("transport-concave-3x3", 4, partial(transport, [5, 3, 4], [2, 6, 4], -1)),
    Case("transport-concave-2x5", 4, partial(transport, [7, 6], [2, 3, 1, 4, 3], -1)),
    Case("transport-convex-5x6", 2, partial(transport, [9, 4, 7, 5, 8], [3, 6, 8, 5, 7, 4], 1)),
    Case("simplex-quadratic-7", 4, partial(simplex_form, 7, 2)),
    Case("simplex-cubic-5", 6, partial(simplex_form, 5, 3)),
    Case("portfolio-variance-30", 2, partial(portfolio, 30, 0.1)),
    Case("portfolio-kurtosis-6", 4, partial(portfolio, 6, 0.4, higher_moments=True)),
]
