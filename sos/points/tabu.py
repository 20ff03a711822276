"""Tabu search on signs, bits and ternary variables, with all walkers in one array."""

import math
import time

import numpy as np

from sos.algebra.numbers import to_float
from sos.points.landscapes import Penalised, Quadratic
from sos.points.problem import FloatProblem, Level
from sos.points.xor import parity_equation, solve_parities
from sos.relaxation.domain import Kind

MAX_TIES = 4096
_DENSE_VARIABLES = 4000
_ENUMERATED_WORK = 300_000  # points times terms
_WORK = 6e6  # numbers touched by one exploration of a large problem


class Tabu:
    """Each walker makes its best move that does not undo a recent one.

    A cardinality constraint is kept by alternation: a move that breaks it is followed by the best one
    that restores it, which makes a swap.
    """

    def __init__(self, system: FloatProblem, rng: np.random.Generator) -> None:
        self.system, self.rng = system, rng
        kinds, pairs = system.domain.kinds, system.domain.zero_pairs
        self.ternary = kinds == Kind.TERNARY
        self.options = 1 + int(self.ternary.any())
        goal = system.goal or system.cost
        penalised = system.is_equality | (system.goal is None)
        self.level = next(filter(self._is_cardinality, system.levels), None)
        if self.level:
            penalised[system.levels.index(self.level)] = False
            self.counted = np.isin(np.arange(system.count), system.indices(self.level.names))
        plain_pairs = not len(pairs) or (self.level is None and (kinds[pairs] == Kind.BIT).all())
        plain = plain_pairs and not penalised[: system.general.count].any()
        quadratic = plain and goal.width <= 2 and system.count <= _DENSE_VARIABLES
        self.landscape = Quadratic(system, goal) if quadratic else Penalised(system, goal, penalised)
        self.unit = goal.heights[0]
        self.tolerance = 1e-13 * np.abs(goal.coefficients).sum()
        self.is_flat = not goal.monomials.any()
        self.exhausted = False

    def _is_cardinality(self, level: Level | None) -> bool:
        return level is not None and len(set(self.system.domain.kinds[self.system.indices(level.names)])) == 1

    def alternatives(self, x: np.ndarray) -> np.ndarray:
        """The (a, k, n) other values of each coordinate."""
        other = (self.system.domain.kinds == Kind.BIT) - x
        return np.array(
            [np.where(self.ternary, (x + shift) % 3 - 1, other) for shift in (2, 3)[: self.options]]
        )

    def explore(self, effort: float, deadline: float) -> np.ndarray:
        system, n = self.system, self.system.count
        sizes = 2 + self.ternary
        terms = len(system.cost.owners) + len(system.constraints.owners) + n
        if n < 20 and sizes.prod() * terms <= _ENUMERATED_WORK:
            self.exhausted = True
            digits = np.indices(sizes).reshape(n, -1).T
            return np.where(system.domain.kinds == Kind.SIGN, 2.0 * digits - 1, digits - self.ternary)
        solved = self._solve_parities()
        if solved is not None and (len(solved) < self._tie_limit() or self.is_flat):
            self.exhausted = len(solved) < self._tie_limit()
            return solved
        length = 3 * n + 10 if isinstance(self.landscape, Quadratic) else 6 * n + 10
        length *= 2 if self.level or len(system.domain.zero_pairs) else 1
        walkers = int(np.clip(_WORK / (length * self.landscape.work), 2, min(64, max(16, 1.5 * n))))
        length = min(length, max(n, int(_WORK / (walkers * self.landscape.work))))
        found = [] if solved is None else [solved]
        for _ in range(math.ceil(effort)):
            starts = self._random(max(1, round(walkers * min(effort, 1))))
            found.append(
                self._walk(starts if solved is None else self.rng.choice(solved, walkers), length, deadline)
            )
            if time.monotonic() > deadline:
                break
        return np.vstack(found)

    def improve(self, starts: np.ndarray, deadline: float) -> np.ndarray:
        if self.exhausted:
            return starts[:0]
        n, x = self.system.count, self.system.snap(starts)
        if self.level:
            x = self._fill_level(starts, x)
        length = int(np.clip(_WORK / (4 * self.landscape.work), 10, 2 * n + 10 if n < 200 else n // 4 + 360))
        walkers = max(2, int(_WORK / 2 / (length * self.landscape.work)))
        if len(x) > walkers:
            missed = self.system.violations(self.system.general(x)).sum(axis=1)
            x = x[np.lexsort([self.system.cost(x)[:, 0], missed])[:walkers]]
        return np.vstack([x, self._walk(x.copy(), length, deadline)])

    def _tie_limit(self) -> int:
        return int(np.clip(2e6 // len(self.system.constraints.owners), 2, MAX_TIES))

    def _solve_parities(self) -> np.ndarray | None:
        """Solutions of the equalities, if they are all parities."""
        system = self.system
        if not system.equalities or (system.domain.kinds != Kind.SIGN).any():
            return None
        equations = []
        for polynomial in system.equalities:
            if (equation := parity_equation(polynomial, system.places)) is None:
                return None
            equations.append(equation)
        return solve_parities(equations, system.count, self._tie_limit(), self.rng)

    def _random(self, walkers: int) -> np.ndarray:
        scores = self.rng.uniform(-1.5, 1.5, (walkers, self.system.count))
        x = self.system.snap(scores + 0.5 * (self.system.domain.kinds == Kind.BIT))
        paired = np.unique(self.system.domain.zero_pairs)
        x[:, paired] *= self.rng.random((walkers, len(paired))) * len(paired) < 2
        return self._fill_level(scores, x) if self.level else x

    def _fill_level(self, scores: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Meet the cardinality constraint by switching on the variables of highest score."""
        assert self.level
        chosen, total = scores[:, self.counted], to_float(self.level.total)
        kind = self.system.domain.kinds[self.counted][0]
        if (kind == Kind.TERNARY) != (self.level.power == 2):
            return x
        ranks = np.argsort(np.argsort(-np.abs(chosen) if kind == Kind.TERNARY else -chosen))
        if kind == Kind.SIGN:
            x[:, self.counted] = np.where(ranks < (total + chosen.shape[1]) / 2, 1, -1)
        else:
            x[:, self.counted] = (ranks < total) * np.where((kind == Kind.TERNARY) & (chosen < 0), -1, 1)
        return x

    def _walk(self, x: np.ndarray, length: int, deadline: float) -> np.ndarray:
        """The best points that the walkers meet."""
        (k, n), landscape = x.shape, self.landscape
        steps = self.alternatives(x) - x
        closed = np.zeros(steps.shape)
        closed[1:, :, ~self.ternary] = np.inf
        noise = closed + 1e-9 * self.unit * self.rng.random(steps.shape)  # breaks ties
        barred = np.zeros((k, n), np.int32)
        tenures = self.rng.integers(2, max(4, min(n // 3 + 2, 12 + n // 10)), (length, k), np.int32)
        rows, offsets = np.arange(k), np.arange(k) * n
        flat_x, flat_steps, flat_barred = x.reshape(-1), steps.reshape(self.options, -1), barred.reshape(-1)
        landscape.start(x)
        period = int(np.clip(_WORK / (k * landscape.work), 1, 32))  # steps between looks at the clock
        best, ties, tied = np.inf, [x[:0]], 0
        for now in range(length):
            changes = landscape.changes(x, steps)
            costs, scores = landscape.costs, changes + noise
            if self.level:
                excess, astray = self._imbalance(x, steps)
                costs = np.where(excess == 0, costs, np.inf)
                scores += astray * (1e13 * self.unit)
            least = costs.min()
            if least < best - self.tolerance:
                best, ties, tied = least, [], 0
            if least <= best + self.tolerance < np.inf and tied < 8 * MAX_TIES:
                ties.append(x[costs <= best + self.tolerance])
                tied += len(ties[-1])
            if now % period == period - 1 and time.monotonic() > deadline:
                break
            if now % 32 == 31:
                noise = np.roll(noise, 1, axis=1)
            forbidden = barred > now
            if best < np.inf and not self.level:  # a move to a new record is always allowed
                forbidden = forbidden & (changes >= (best - self.tolerance - landscape.energies)[:, None])
            scores += forbidden * (1e12 * self.unit)
            if self.options == 1:
                option, variables = 0, scores[0].argmin(axis=1)
            else:
                option, variables = np.divmod(np.hstack(scores).argmin(axis=1), n)
            places = offsets + variables
            taken = flat_steps[option, places]
            landscape.move(variables, taken, changes[option, rows, variables])
            flat_x[places] += taken
            if self.options > 1:
                flat_steps[:, places] -= taken
            flat_steps[option, places] = -taken
            flat_barred[places] = tenures[now] + now
        return np.vstack(ties)

    def _imbalance(self, x: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each walker's excess over the cardinality, and the moves that fail to mend it."""
        assert self.level
        excess = x**self.level.power @ self.counted - to_float(self.level.total)
        shifts = steps * self.counted if self.level.power == 1 else steps * (2 * x + steps) * self.counted
        return excess, (shifts * excess[:, None] >= 0) & (excess != 0)[:, None]
