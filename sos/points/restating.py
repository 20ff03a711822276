"""Search a problem with a quotient or matrix inequalities through plain ones that come ever nearer to it.

The quotient p / q becomes p - t q, with the best ratio t so far. A matrix inequality M >> 0 becomes
v' M v >= 0, for the eigenvectors v along which earlier points have broken it.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from sos.algebra import Constraint, Polynomial, Problem
from sos.algebra.numbers import ZERO, binary_value
from sos.budget import checkpoint
from sos.points.problem import FloatProblem

_ROUNDS, _KEPT_CUTS = 8, 24
_MARGIN = 1e-8  # of a cut, over the matrix's largest eigenvalue, so that points end inside
_SPREADS = np.geomspace(0.1, 10, 64)[:, None]  # of random points
_SHARES = 1 - 0.5 ** np.arange(1, 30)[:, None]  # of the way from a feasible point to an infeasible one


class Restating:
    def __init__(
        self, system: FloatProblem, rng: np.random.Generator, search_of: Callable[[Problem], Any]
    ) -> None:
        self.system, self.rng, self.search_of, problem = system, rng, search_of, system.problem
        self.fixed = [
            Constraint(item.polynomial, item.relation, item.is_mean and item.is_equality)
            for item in problem.system
        ]
        matrices = [problem.system[number].rows for number in system.matrices]
        self.fixed += [row[k] >= 0 for rows in matrices for k, row in enumerate(rows)]
        self.cuts: list[Constraint] = []
        self.best: tuple[float, np.ndarray] | None = None

    def explore(self, effort: float, deadline: float) -> np.ndarray:
        """A level that is too high can leave p - t q unbounded, so random points give the first."""
        if self.system.denominator and not self.best:
            self._take(_SPREADS * self.rng.standard_normal((len(_SPREADS), self.system.count)))
        starts = (
            self.best[1][None] if self.best and self.system.free.any() else np.zeros((0, self.system.count))
        )
        return self._rounds(starts, effort, deadline)

    def improve(self, starts: np.ndarray, deadline: float) -> np.ndarray:
        self._take(starts)
        self._cut(starts[0], 1e-3)
        return self._rounds(starts, 0, deadline)

    def _rounds(self, starts: np.ndarray, effort: float, deadline: float) -> np.ndarray:
        problem, found = self.system.problem, [starts]
        for count in range(_ROUNDS):
            checkpoint("the local search")
            level = binary_value(self.best[0]) if self.best else ZERO
            cost = problem.cost - problem.denominator * level if problem.denominator else problem.cost
            constraints = self.fixed + self.cuts[-_KEPT_CUTS:]
            search = self.search_of(problem.with_cost(cost, constraints=constraints, claims=(), symmetry=()))
            search.improve(starts, deadline)
            if effort and not (count and search.best and self.system.free.any()):
                search.explore(effort, deadline)
            if search.best is None:
                break
            starts = points = search.optima[:64]
            if self.best and self.system.matrices and self.system.free.all():
                points = np.vstack([points, self.best[1] + _SHARES * (points[0] - self.best[1])])
            found.append(points)
            is_better = self._take(points) and problem.denominator
            is_done = self.best and not problem.sense
            if is_done or not (self._cut(starts[0], 0) or is_better) or time.monotonic() > deadline:
                break
        return np.vstack(found)

    def _take(self, points: np.ndarray) -> bool:
        """Whether one of these is clearly the best so far."""
        points = self.system.snap(points)
        costs = np.where(self.system.feasible(points), self.system.values(points), np.inf)
        cost = float(np.nan_to_num(costs, nan=np.inf, posinf=np.inf).min())
        if is_better := np.isfinite(cost) and (not self.best or cost < self.best[0] - 1e-12 * abs(cost)):
            self.best = cost, points[costs == cost][0]
        return bool(is_better)

    def _cut(self, point: np.ndarray, share: float) -> bool:
        """Along each eigenvector whose eigenvalue is below this share of the largest."""
        count = len(self.cuts)
        for number, (matrix,) in zip(self.system.matrices, self.system.matrices_at(point[None]), strict=True):
            values, vectors = np.linalg.eigh(matrix)
            size, entries = float(np.abs(values).max()), self.system.problem.system[number].entries
            for v in np.rint(vectors.T[values < share * size][:4] * 2.0**20) / 2.0**20:
                weights = map(binary_value, np.outer(v, v).ravel().tolist())
                form = sum((entry * w for entry, w in zip(entries, weights, strict=True)), Polynomial())
                self.cuts.append(form >= binary_value(_MARGIN * size * self.system.free.any()))
        return len(self.cuts) > count
