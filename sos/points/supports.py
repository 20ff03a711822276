"""Local search for sparse PCA: swap members of the support, whose value is a small eigenvalue."""

import math
import time
from itertools import combinations

import numpy as np

from sos.algebra.numbers import to_float
from sos.points.problem import FloatProblem, quadratic_parts

_ENUMERATED = 1500  # supports
_DROPPED, _ADDED = 4, 6  # the most promising members and outsiders, whose swaps are tried


class Supports:
    """Minimise x'Ax over vectors of a given length that vanish outside `size` switched-on places."""

    def __init__(
        self, system: FloatProblem, matrix: np.ndarray, size: int, radius: float, rng: np.random.Generator
    ) -> None:
        self.entries, self.switches = system.domain.switches.T
        self.matrix = matrix[np.ix_(self.entries, self.entries)]
        self.size, self.radius, self.rng = size, radius, rng

    @staticmethod
    def recognise(system: FloatProblem, rng: np.random.Generator) -> "Supports | None":
        goal, switches = system.goal, system.domain.switches
        if goal is None or goal.width != 2 or len(system.levels) != 2 or len(system.domain.zero_pairs):
            return None
        levels = {level.power: level for level in system.levels if level}
        if len(levels) != 2 or not len(np.unique(switches)) == switches.size == system.count:
            return None
        if any(set(system.indices(levels[2 - i].names)) != set(switches[:, i]) for i in (0, 1)):
            return None
        size, square = to_float(levels[1].total), to_float(levels[2].total)
        if not (size.is_integer() and 1 <= size <= len(switches) and 0 < square < np.inf):
            return None
        matrix, linear = quadratic_parts(goal, system.count)
        if linear.any() or matrix[switches[:, 1]].any():
            return None
        return Supports(system, matrix, int(size), math.sqrt(square), rng)

    def explore(self, effort: float, deadline: float) -> np.ndarray:
        n = len(self.matrix)
        if math.comb(n, self.size) <= _ENUMERATED:
            return self._points(np.array(list(combinations(range(n), self.size))))
        walkers = math.ceil(effort * np.clip(3000 / self.size**2, 4, 24))
        columns = np.abs(self.matrix[self.rng.permutation(n)[:walkers]])
        return self._swap(np.vstack([columns, self.rng.random((walkers // 2, n))]), deadline)

    def improve(self, starts: np.ndarray, deadline: float) -> np.ndarray:
        return self._swap(np.abs(starts[:, self.entries]) + 1e-6 * starts[:, self.switches], deadline)

    def _minors(self, supports: np.ndarray) -> np.ndarray:
        return self.matrix[supports[..., :, None], supports[..., None, :]]

    def _swap(self, scores: np.ndarray, deadline: float) -> np.ndarray:
        supports = np.argsort(-scores)[:, : self.size]
        dropped, added = min(_DROPPED, self.size), min(_ADDED, len(self.matrix) - self.size)
        seen = [supports]
        while added and len(supports) and time.monotonic() < deadline:
            supports = np.unique(np.sort(supports), axis=0)
            values, vectors = np.linalg.eigh(self._minors(supports))
            value, vector, rows = values[:, 0], vectors[:, :, 0], np.arange(len(supports))
            # The least eigenvalue on the plane of the current vector and each outsider.
            coupling = (vector[:, None, :] @ self.matrix[supports])[:, 0]
            half_gap = (self.matrix.diagonal() - value[:, None]) / 2
            promise = half_gap - np.hypot(half_gap, coupling)
            promise[rows[:, None], supports] = np.inf
            entering = np.tile(np.argsort(promise)[:, :added], dropped)
            leaving = np.repeat(np.argsort(np.abs(vector))[:, :dropped], added, axis=1)
            trials = np.repeat(supports[:, None], added * dropped, axis=1)
            np.put_along_axis(trials, leaving[:, :, None], entering[:, :, None], axis=2)
            outcomes = np.linalg.eigvalsh(self._minors(trials))[:, :, 0]
            better = outcomes.min(axis=1) < value - 1e-12 * np.abs(value)
            seen.append(supports[~better])
            supports = trials[rows, outcomes.argmin(axis=1)][better]
        return self._points(np.vstack([*seen, supports]))

    def _points(self, supports: np.ndarray) -> np.ndarray:
        """The best of the supports, as points."""
        values = np.linalg.eigvalsh(self._minors(supports))[:, 0]
        supports = np.sort(supports[values <= values.min() + 1e-10 * np.abs(values).max()])
        vectors = self.radius * np.linalg.eigh(self._minors(supports))[1][:, :, 0]
        points, rows = np.zeros((2, len(supports), 2 * len(self.matrix))), np.arange(len(supports))[:, None]
        points[:, rows, self.entries[supports]] = vectors, -vectors
        points[:, rows, self.switches[supports]] = 1
        return np.vstack(list(points))
