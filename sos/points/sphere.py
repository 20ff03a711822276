"""Local search for a dense polynomial on a sphere: batched gradient steps, then Newton's method."""

import math
import time
from itertools import combinations

import numpy as np

from sos.algebra import Problem
from sos.algebra.numbers import to_float
from sos.budget import afford
from sos.points.batch import PolynomialBatch
from sos.points.problem import FloatProblem, Level
from sos.relaxation.ring import Ring, degrees, widen

_MAX_TABLE = 1 << 24
_DENSE_TERMS = 1000
_ROUNDS = ((14, 0.4), (12, 0.4), (16, 0.4), (30, 1.0))  # gradient steps, then the share of walkers kept


class Sphere:
    """With x_0 = 1 the goal is a form of degree d, whose Hessian is linear in the monomials of degree d - 2.

    So one matrix product gives the Hessians of all walkers, and Euler's identity their gradients and values.
    A ball is the shadow of a sphere with one more variable, which is not shown.
    """

    def __init__(
        self, ring: Ring, shown: int, goal: PolynomialBatch, radius: float, rng: np.random.Generator
    ) -> None:
        self.count, self.shown, self.radius, self.rng = ring.count, shown, radius, rng
        self.degree = d = max(2, goal.width)
        monomials = widen(goal.monomials, d)
        self.factors = widen(ring.basis(d - 2), d - 2).astype(np.intp)
        self.factors = self.factors[np.argsort(ring.keys(self.factors, d - 2))]
        letters = np.sort(np.indices((self.count + 1,) * 2).reshape(2, -1).T)
        self.unpack = ring.keys(letters, 2)
        pairs = int(self.unpack.max()) + 1
        weights = goal.coefficients * radius ** degrees(monomials) * (monomials[:, -1] > 0)
        weights = weights / (np.linalg.norm(weights / goal.heights[0]) * goal.heights[0] or 1.0)
        entries = math.comb(d, 2) * len(weights)
        afford("the local search", 1e-8 * d * entries, 24 * entries + 12 * len(self.factors) * pairs)
        cells = [
            ring.keys(np.delete(monomials, pair, axis=1), d - 2) * pairs + ring.keys(monomials[:, pair], 2)
            for pair in combinations(range(d), 2)
        ]
        table = np.bincount(np.concatenate(cells), np.tile(weights, len(cells)), len(self.factors) * pairs)
        self.table = table.reshape(-1, pairs)
        self.table[:, self.unpack[:: self.count + 2]] *= 2
        self.rough = self.table.astype(np.float32)

    @staticmethod
    def recognise(system: FloatProblem, rng: np.random.Generator) -> "Sphere | None":
        goal, n, ring, general = system.goal, system.count, system.ring, system.general
        level = system.levels[0] if len(system.levels) == 1 else None
        if general.count == len(system.inequalities) == 1 and len(system.cost.owners) > _DENSE_TERMS:
            goal, ring = system.cost, Ring(Problem(variables=[f"x{i}" for i in range(n + 1)]))
            level = Level.of(system.inequalities[0]) if general(np.zeros((1, n)))[0, 0] > 0 else None
        if goal is None or system.domain.has_rules:
            return None
        if not level or level.power != 2 or len(level.names) != n or not 0 < to_float(level.total) < np.inf:
            return None
        size = math.comb(n + max(0, goal.width - 2), n) * math.comb(n + 2, 2)
        if size > min(_MAX_TABLE, 10**6 + 1000 * len(goal.owners)) or n > 1000:
            return None
        return Sphere(ring, n, goal, math.sqrt(to_float(level.total)), rng)

    def explore(self, effort: float, deadline: float) -> np.ndarray:
        walkers = 8 if self.degree == 2 else min(24 + self.count**2 // 4, 8 + 4e8 // self.table.size)
        found = []
        for _ in range(math.ceil(effort)):
            starts = self.rng.standard_normal((math.ceil(walkers * min(effort, 1)), self.count))
            found.append(self.improve(starts, deadline))
            if time.monotonic() > deadline:
                break
        return np.vstack(found)

    def improve(self, starts: np.ndarray, deadline: float) -> np.ndarray:
        if starts.shape[1] < self.count:
            height = np.sqrt(np.maximum(self.radius**2 - np.vecdot(starts, starts), 1e-3 * self.radius**2))
            starts = np.column_stack([starts, height])
        x = _unit(np.where(starts.any(axis=1, keepdims=True), starts, 1.0)).astype(np.float32)
        for steps, share in _ROUNDS:
            x, values = self._descend(x, steps)
            order = np.argsort(values)
            near_best = int((values < values[order[0]] + 1e-4).sum())
            kept = order[: max(12, near_best, int(share * len(x)))]
            x, values = x[kept], values[kept]
            if time.monotonic() > deadline:
                break
        x = x[values <= values[0] + 2e-3 * abs(values[0]) + 1e-5]
        x = x[~np.triu(x @ x.T > 1 - 1e-5, 1).any(axis=0)]
        x = self._newton(_unit(x.astype(float)), deadline)
        # Newton's method stalls short of a degenerate zero.
        flattened = _unit(np.where(np.abs(x) < 5e-3, 0, x))
        no_worse = self._derivatives(flattened)[0] <= self._derivatives(x)[0] + 1e-16
        return self.radius * np.where(no_worse[:, None], flattened, x)[:, : self.shown]

    def _derivatives(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values, gradients and Hessians, in the precision of x."""
        padded = np.hstack([np.ones((len(x), 1), x.dtype), x])
        products = np.ones((len(x) if self.degree > 2 else 1, len(self.factors)), x.dtype)
        for column in self.factors.T:
            products *= padded.take(column, axis=1)
        packed = products @ (self.rough if x.dtype == np.float32 else self.table)
        hessians = packed.take(self.unpack, axis=1).reshape(len(packed), self.count + 1, -1)
        gradients = (hessians @ padded[:, :, None])[:, :, 0] / (self.degree - 1)
        return np.vecdot(gradients, padded) / self.degree, gradients[:, 1:], hessians[:, 1:, 1:]

    def _descend(self, x: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Gradient steps of Barzilai and Borwein's length. Each walker's best point, and its value."""
        best, least = x.copy(), np.full(len(x), np.inf, x.dtype)
        last_x, last_slope = x, x
        for step in range(steps):
            values, gradients, _ = self._derivatives(x)
            better = values < least
            best[better], least[better] = x[better], values[better]
            slope = gradients - np.vecdot(gradients, x)[:, None] * x
            rate = 0.5 / (np.sqrt(np.vecdot(slope, slope)) + 1e-12)
            if step:
                moved = x - last_x
                bend = np.abs(np.vecdot(moved, slope - last_slope)) + 1e-20
                rate = np.minimum(rate, np.vecdot(moved, moved) / bend)
            else:
                rate = np.minimum(rate, 0.3 / (np.abs(values) + 1e-12))
            last_x, last_slope = x, slope
            x = _unit(x - rate[:, None] * slope)
        return best, least

    def _newton(self, x: np.ndarray, deadline: float) -> np.ndarray:
        """Newton's method in the tangent space, with curvatures made positive so that it descends."""
        identity, moving = np.eye(self.count), np.arange(len(x))
        for _ in range(40):
            point = x[moving]
            _, gradients, hessians = self._derivatives(point)
            radial = np.vecdot(gradients, point)
            normal = point[:, :, None] * point[:, None, :]
            tangent = identity - normal
            curvatures, axes = np.linalg.eigh(
                tangent @ (hessians - radial[:, None, None] * identity) @ tangent + normal
            )
            slope = (gradients - radial[:, None] * point)[:, None, :] @ axes
            step = (axes @ (slope[:, 0] / np.maximum(np.abs(curvatures), 1e-9))[:, :, None])[:, :, 0]
            length = np.linalg.norm(step, axis=1)
            x[moving] = _unit(point - step / np.maximum(1, length / 0.2)[:, None])
            moving = moving[(length > 1e-8) & (np.abs(slope).max(axis=(1, 2)) > 1e-15)]
            if time.monotonic() > deadline:
                moving = moving[moving == 0]  # the best walker alone is quick to finish
            if not len(moving):
                break
        return x


def _unit(x: np.ndarray) -> np.ndarray:
    return x / np.sqrt(np.vecdot(x, x))[:, None]
