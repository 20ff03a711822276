"""Local search for any continuous or mixed problem: an augmented Lagrangian, then Newton's method."""

import math
import time

import numpy as np

from sos.points.newton import Newton
from sos.points.problem import DISTANCE, ROUNDOFF, FloatProblem
from sos.relaxation.domain import Kind

_FAR = 1e9  # a walker this far out, relative to its start, is following an unbounded direction
_WORK = 100_000  # numbers touched by one step of all walkers
_STEPS = 100


class Descent:
    """Free variables descend while discrete ones stay; the best point's discrete ones then change singly."""

    def __init__(self, system: FloatProblem, rng: np.random.Generator) -> None:
        self.system, self.rng = system, rng
        self.newton = Newton(system)
        self.walkers = int(np.clip(_WORK // self.newton.work, 3, 32 if self.newton.is_dense else 3))
        self.floors = np.where(system.is_equality, np.inf, 0.0)

    def explore(self, effort: float, deadline: float) -> np.ndarray:
        system, found = self.system, []
        for _ in range(math.ceil(effort)):
            k = math.ceil(self.walkers * min(effort, 1))
            spreads = np.resize([0.1, 1, 1, 3, 0.5, 1, 2, 10], k)[:, None]
            starts = self.rng.standard_normal((k, system.count)) * np.where(system.free, spreads, 1)
            if not self.newton.is_dense:  # in a long chain, independent starts leave a defect somewhere
                starts[:3] = np.where(system.free, 0.01 * starts[:3] + self._levels()[:k], starts[:3])
            starts += 0.5 * (system.domain.kinds == Kind.BIT)
            found.append(self._search(system.snap(starts), np.resize([10, 1e3, 1, 100, 1e4], k), deadline))
            if time.monotonic() > deadline:
                break
        return np.vstack(found)

    def _levels(self) -> np.ndarray:
        """Three values for all free coordinates to start from: one of each sign, and 0."""
        return np.array([[1.0], [-1.0], [0.0]]) * self.rng.uniform(0.5, 1)

    def improve(self, starts: np.ndarray, deadline: float) -> np.ndarray:
        x = self.system.snap(starts)
        if len(x) > 2 * self.walkers:
            x = x[np.argsort(self._penalised(x, 100.0))[: 2 * self.walkers]]
        return self._search(x, np.full(len(x), 1000.0), deadline)

    def _search(self, x: np.ndarray, penalties: np.ndarray, deadline: float) -> np.ndarray:
        found = self._minimise(x, penalties, deadline)
        discrete, record = np.flatnonzero(~self.system.free), np.inf
        for _ in range(min(len(discrete), 8)):
            merits = np.nan_to_num(self._penalised(found, 1e8), nan=np.inf)
            if not merits.min() < record - 1e-9 or time.monotonic() > deadline:
                break
            record = merits.min()
            neighbours = self._neighbours(found[merits.argmin()], discrete)
            found = np.vstack([found, self._minimise(neighbours, np.full(len(neighbours), 10.0), deadline)])
        return found

    def _neighbours(self, point: np.ndarray, discrete: np.ndarray) -> np.ndarray:
        """Points with one discrete coordinate changed, and as many with two, which may be a swap."""
        changed = self.rng.permutation(discrete)[: self.walkers]
        x = np.tile(point, (2 * len(changed), 1))
        x += 0.1 * self.system.free * self.rng.standard_normal(x.shape)
        rows = np.arange(len(x))
        partners = self.rng.choice(discrete, len(changed))
        for row, column in ((rows, np.tile(changed, 2)), (rows[len(changed) :], partners)):
            kinds, old = self.system.domain.kinds[column], x[row, column]
            turned = (old + self.rng.integers(2, 4, len(old))) % 3 - 1
            x[row, column] = np.where(kinds == Kind.TERNARY, turned, (kinds == Kind.BIT) - old)
        return x

    def _minimise(self, x: np.ndarray, penalties: np.ndarray, deadline: float) -> np.ndarray:
        x, multipliers = self._descend(x, penalties, deadline)
        if time.monotonic() > deadline and self.newton.work > _WORK:  # finishing them all would take long
            best = np.argsort(self._penalised(x, 1e4))[:1]
            x, multipliers = x[best], multipliers[best]
        return self._simplify(self._converge(x, multipliers))

    def _merits(self, x: np.ndarray, multipliers: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """The augmented Lagrangian. An inequality g >= 0 has a multiplier of at most 0."""
        values = self.newton.stack(x)
        slack = np.minimum(values[:, 1:], self.floors - multipliers / penalties[:, None])
        return values[:, 0] + (slack * (multipliers + penalties[:, None] / 2 * slack)).sum(axis=1)

    def _penalised(self, x: np.ndarray, penalty: float) -> np.ndarray:
        """The merits with no multipliers and one penalty, by which walkers can be compared."""
        return self._merits(x, np.zeros((1, self.newton.m)), np.full(1, penalty))

    def _descend(
        self, starts: np.ndarray, penalties: np.ndarray, deadline: float
    ) -> tuple[np.ndarray, np.ndarray]:
        newton, points = self.newton, starts.copy()
        multipliers = np.zeros((len(points), newton.m))
        dampings, last_errors = np.zeros(len(points)), np.full(len(points), np.inf)
        horizons = (_FAR if not newton.m else 1e6) * (1 + np.abs(starts).max(axis=1))
        live = np.arange(len(points))
        for _ in range(_STEPS):
            x, y, penalty, damping = points[live], multipliers[live], penalties[live], dampings[live]
            forces = np.minimum(y + penalty[:, None] * newton.stack(x)[:, 1:], self.floors)
            model = newton.model(x, forces, self.system.is_equality | (forces < 0))
            steps = np.nan_to_num(newton.descent(model, penalty, damping, deadline))
            size = 1 + np.abs(x).max(axis=1)
            steps /= np.maximum(1, np.abs(steps).max(axis=1) / (2 * size))[:, None]
            x, moved = self._backtrack(x, steps, np.vecdot(steps, model.gradients), y, penalty)
            points[live], dampings[live] = x, damping

            values = newton.stack(x)[:, 1:]
            forces = np.minimum(y + penalty[:, None] * values, self.floors)
            errors = np.abs(forces - y).max(axis=1, initial=0) / penalty
            settled = moved <= size * np.clip(errors, 1e-7, 1e-2)
            multipliers[live[settled]] = forces[settled]
            penalties[live[settled & (errors > 0.1 * last_errors[live])]] *= 10
            last_errors[live[settled]] = errors[settled]

            escaped = ~(np.abs(x).max(axis=1) < horizons[live])
            again = escaped & ~(errors < 1e-6)  # the penalty was too weak to hold this walker
            points[live[again]], multipliers[live[again]] = starts[live[again]], 0
            penalties[live[again]] *= 1000
            done = (settled & (errors < 1e-7)) | (escaped & ~again) | (penalties[live] > 1e14)
            live = live[~done]
            if not len(live) or time.monotonic() > deadline:
                break
        return points, multipliers

    def _backtrack(
        self,
        x: np.ndarray,
        steps: np.ndarray,
        slopes: np.ndarray,
        multipliers: np.ndarray,
        penalties: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Shorten each step until it descends enough. The new points, and the lengths of the full steps."""
        before = self._merits(x, multipliers, penalties)
        moved, waiting, share = np.zeros(len(x)), np.flatnonzero(-slopes > 1e-16 * np.abs(before)), 1.0
        while len(waiting) and share > 1e-9:
            trial = x[waiting] + share * steps[waiting]
            after = self._merits(trial, multipliers[waiting], penalties[waiting])
            good = after <= before[waiting] + 1e-3 * share * slopes[waiting]
            x[waiting[good]] = trial[good]
            moved[waiting[good]] = np.abs(steps[waiting[good]]).max(axis=1)
            waiting, share = waiting[~good], share * (0.4 if share > 0.01 else 0.1)
        return x, moved

    def _converge(self, x: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
        """Newton's method on the optimality conditions of the active constraints, where it stays close."""
        newton, origin = self.newton, x
        active = self.system.is_equality | (multipliers < 0)
        for _ in range(3):
            residuals = newton.stack(x)[:, 1:] * active
            steps, changes = newton.correction(newton.model(x, multipliers, active), residuals, 0.0)
            x, multipliers = x + steps, multipliers + changes
            if np.abs(steps).max() < 1e-9:
                break
        close = np.abs(x - origin).max(axis=1) <= 1e-3 * (1 + np.abs(origin).max(axis=1))
        x = np.where(close[:, None], x, origin)
        x[np.abs(x) < 1e-14 * np.minimum(1, np.abs(x).max(axis=1, keepdims=True))] = 0
        if (astray := ~self.system.feasible(x) & np.isfinite(x).all(axis=1)).any():
            x[astray] = newton.restore(x[astray], rounds=4)
        return x

    def _simplify(self, x: np.ndarray) -> np.ndarray:
        """Prefer simple fractions, because Newton's method stalls short of a degenerate point.

        Floats cannot place a point on a constraint whose gradient vanishes, such as (1 - x^2)^3 >= 0,
        so there the simple point wins even if it looks worse.
        """
        system, simple = self.system, x
        for denominator in (10, 8, 6, 5, 4, 3, 2, 1):
            rounded = np.rint(x * denominator) / denominator + 0.0
            simple = np.where(np.abs(rounded - x) < 5e-3, rounded, simple)
        noise = ROUNDOFF * system.constraints.sizes(x)
        tight = np.abs(system.constraints(x)) <= noise
        unsure = (tight & (noise > DISTANCE * system.reach(x)) & (system.reach(x) > 0)).any(axis=1)
        no_worse = (system.cost(simple) <= system.cost(x) + ROUNDOFF * system.cost.sizes(x))[:, 0]
        better = system.feasible(simple) & (no_worse | unsure | ~system.feasible(x))
        return np.where(better[:, None], simple, x)
