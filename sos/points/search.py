"""Look for good feasible points, with the local search that suits the problem's structure."""

import copy
import time
from functools import cached_property
from typing import Protocol

import numpy as np

from sos.algebra import Problem
from sos.budget import afford, checkpoint
from sos.points.annealing import Annealing
from sos.points.descent import Descent
from sos.points.problem import FloatProblem
from sos.points.restating import Restating
from sos.points.solution import Solution
from sos.points.sphere import Sphere
from sos.points.supports import Supports
from sos.points.tabu import MAX_TIES, Tabu
from sos.relaxation.domain import Kind
from sos.relaxation.ring import Ring, Terms

_SAME_POINT = 1e-6  # relative distance
_SAME_VALLEY = 1e-2
_TIME_SHARE = 0.4  # of the time that is left, for one search; the solver needs the rest
_TIE_WORK = 3e6  # terms evaluated to complete the ties
_MAX_TIE_ENTRIES = 1 << 21


class Method(Protocol):
    """A local search. It proposes points, which need not be feasible."""

    def explore(self, effort: float, deadline: float) -> np.ndarray: ...

    def improve(self, starts: np.ndarray, deadline: float) -> np.ndarray: ...


class LocalSearch:
    """The best points of `problem.cost` found so far. `explore`, `improve` and `round` say if they beat it.

    Deadlines are on the clock of `time.monotonic`, and one search takes only a share of the time until then.
    Without one, a seed always gives the same points.
    """

    def __init__(self, problem: Problem, ring: Ring, seed: int = 0, cost: Terms | None = None) -> None:
        self.system = FloatProblem(problem, ring, cost)
        self.rng = np.random.default_rng(seed)
        self.best: Solution | None = None
        self._ties = np.zeros((0, ring.count))
        self._tolerance = 0.0
        self._completed = True
        self._tie_limit = min(MAX_TIES, _MAX_TIE_ENTRIES // max(1, ring.count))

    def restarted(self) -> "LocalSearch":
        """A search of the same problem that has found nothing yet."""
        fresh = copy.copy(self)
        fresh.best, fresh._ties = None, self._ties[:0]
        return fresh

    @cached_property
    def _method(self) -> Method:
        system, rng = self.system, self.rng
        if system.denominator or system.matrices:
            return Restating(
                system, rng, lambda plain: LocalSearch(plain, Ring(plain), int(rng.integers(2**31)))
            )
        if not system.free.any():
            return Annealing(system, rng) if Annealing.suits(system) else Tabu(system, rng)
        return Sphere.recognise(system, rng) or Supports.recognise(system, rng) or Descent(system, rng)

    @cached_property
    def _searchable(self) -> bool:
        """Whether there are variables, and floats can hold the coefficients."""
        stacks = self.system.cost, self.system.constraints
        return bool(self.system.count) and all((np.abs(s.coefficients) < 1e280).all() for s in stacks)

    @np.errstate(all="ignore")
    def explore(self, effort: float = 1, deadline: float = np.inf) -> bool:
        """Search from random starts, with work in proportion to `effort`."""
        if not self._searchable or effort <= 0:
            return self.offer(np.zeros((1, self.system.count)))
        return self.offer(self._method.explore(effort, _sooner(deadline)))

    @np.errstate(all="ignore")
    def improve(self, starts: np.ndarray, deadline: float = np.inf) -> bool:
        """Search from the rows of a (k, n) array, which need not be feasible."""
        starts = np.atleast_2d(np.asarray(starts, float))
        starts = starts[(np.abs(starts) < 1e100).all(axis=1)]
        if not self._searchable or not len(starts):
            return self.offer(starts)
        return self.offer(self._method.improve(starts, _sooner(deadline)))

    def round(
        self, mean: np.ndarray, second: np.ndarray | None, samples: int = 32, deadline: float = np.inf
    ) -> bool:
        """Search from the mean E[x], and from the axes and Gaussian samples of the matrix E[x x']."""
        starts = [mean[None]]
        if second is not None and len(mean) and np.isfinite(second).all() and np.isfinite(mean).all():
            afford("rounding", 1.5e-10 * len(mean) ** 3, 40 * len(mean) ** 2)
            variances, axes = np.linalg.eigh(second - np.outer(mean, mean))
            factor = (axes * np.sqrt(np.maximum(variances, 0))).T
            if variances[-1] > 1e-12 * np.abs(second).max():
                starts += [mean + factor[-2:], mean - factor[-2:]]
                starts.append(mean + self.rng.standard_normal((samples, len(mean))) @ factor)
        return self.improve(np.vstack(starts), deadline)

    @np.errstate(all="ignore")
    def offer(self, points: np.ndarray) -> bool:
        """Consider points as they are, apart from rounding their discrete coordinates."""
        system = self.system
        points = self._distinct(system.snap(points[np.isfinite(points).all(axis=1)]))
        points = points[system.feasible(points)]
        costs = system.values(points)
        improved = False
        for i in np.argsort(np.where(np.isfinite(costs), costs, np.inf), kind="stable")[:16]:
            if not np.isfinite(costs[i]) or (self.best and costs[i] >= self.best.cost - self._tolerance):
                break
            solution = Solution(points[i].copy(), float(costs[i]), system)
            if system.free.any() or not system.general.count or solution.exact is not None:
                size = system.cost.sizes(points[i : i + 1])[0, 0]
                size /= system.denominator(points[i : i + 1])[0, 0] if system.denominator else 1
                inexact = 1e-12 * abs(solution.cost) + 1e-20 * min(1, system.cost.heights[0])
                self._tolerance = 1e-14 * size + inexact * system.free.any()
                self.best, self._ties, improved = solution, solution.values[None], True
                break
        if self.best:
            known = len(self._ties)
            tied = points[np.abs(costs - self.best.cost) <= self._tolerance]
            self._ties = self._separated(self._distinct(np.vstack([self._ties, tied]))[: self._tie_limit])
            self._completed &= not improved and len(self._ties) == known
        return improved

    @property
    def optima(self) -> np.ndarray:
        """The distinct points that tie with the best, which comes first: a (k, n) array.

        Mirror images are tried, and for discrete problems the neighbours of every tie.
        """
        if not self._completed and self._searchable:
            self.offer(np.where(self.system.domain.kinds == Kind.BIT, self._ties, -self._ties))
            if isinstance(self._method, Tabu) and not self._method.exhausted:
                self._flood(self._method)
            self._completed = True
        return self._ties

    def _flood(self, tabu: Tabu) -> None:
        n = self.system.count
        terms = len(self.system.cost.owners) + len(self.system.constraints.owners) + n
        allowance, visited = int(_TIE_WORK / (terms * n * tabu.options)), 0
        while allowance > 0 and visited < len(self._ties) < self._tie_limit:
            fresh = self._ties[visited : visited + allowance]
            neighbours = np.where(np.eye(n, dtype=bool), tabu.alternatives(fresh)[:, :, None], fresh[:, None])
            allowance -= len(fresh)
            visited = 0 if self.offer(neighbours.reshape(-1, n)) else visited + len(fresh)

    def _separated(self, ties: np.ndarray) -> np.ndarray:
        """Merge close ties whose midpoint ties too: floats place a degenerate minimum only roughly."""
        system, best = self.system, self.best
        if best is None or not system.free.any() or len(ties) < 2:
            return ties
        leaders = _leaders(ties, _SAME_VALLEY)
        kept = leaders == np.arange(len(ties))
        middles = (ties[~kept] + ties[leaders[~kept]]) / 2
        level = system.values(middles) <= best.cost + self._tolerance
        kept[~kept] = ~(level & system.feasible(middles) & (system.snap(middles) == middles).all(axis=1))
        return ties[kept]

    def _distinct(self, points: np.ndarray) -> np.ndarray:
        if len(points) < 2 or not self.system.count:
            return points[:1]
        if self.system.free.any():
            return points[np.unique(_leaders(points, _SAME_POINT))]
        rows = np.ascontiguousarray(points, np.int8).view(f"V{self.system.count}")[:, 0]
        return points[np.sort(np.unique(rows, return_index=True)[1])]


def _sooner(deadline: float) -> float:
    now = time.monotonic()
    return now + _TIME_SHARE * (deadline - now)


def _leaders(points: np.ndarray, distance: float) -> np.ndarray:
    """For each row, the first of its group of rows within a relative distance."""
    leaders, waiting = np.arange(len(points)), np.arange(len(points))
    while len(waiting):
        checkpoint("the local search")
        first = points[waiting[0]]
        near = np.abs(points[waiting] - first).max(axis=1) <= distance * np.abs(first).max(initial=1e-3)
        leaders[waiting[near]], waiting = waiting[0], waiting[~near]
    return leaders
