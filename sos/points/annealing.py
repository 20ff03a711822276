"""Simulated annealing, for a large sparse quadratic on signs. Variables that share no term move together."""

import math
import time

import numpy as np
from scipy import sparse

from sos.points.problem import FloatProblem
from sos.relaxation.domain import Kind
from sos.relaxation.ring import widen
from sos.solvers.low_rank import colour_classes

_LEAST_VARIABLES, _SPARSITY = 500, 16  # below these, a tabu search on a dense matrix is better
_SWEEPS, _COLD_SWEEPS = 120, 6
_HOT, _WARM, _COLD = 0.8, 0.5, 0.1  # temperatures, in units of a typical field


class Annealing:
    def __init__(self, system: FloatProblem, rng: np.random.Generator) -> None:
        size, (i, j) = (
            system.count + 1,
            widen(system.terms.monomials, 2).T,
        )  # row 0 is a sign for the constant
        values = system.terms.floats * (i != j)
        upper = sparse.csr_array((values / (np.abs(values).max() or 1), (i, j)), (size, size), np.float32)
        self.matrix, self.rng = (upper + upper.T).tocsr(), rng
        self.order, runs = colour_classes(self.matrix)
        ordered = self.matrix[self.order][:, self.order]
        self.parts = [(run, ordered[run]) for run in runs]
        self.field = math.sqrt(2 * float(upper.data @ upper.data) / size)

    @staticmethod
    def suits(system: FloatProblem) -> bool:
        is_plain = (
            not system.general.count and (system.domain.kinds == Kind.SIGN).all() and system.cost.width <= 2
        )
        is_sparse = 0 < _SPARSITY * len(system.terms.exact) < system.count**2
        return bool(is_plain and is_sparse and system.count > _LEAST_VARIABLES)

    def explore(self, effort: float, deadline: float) -> np.ndarray:
        start = self.rng.choice([-1.0, 1.0], len(self.order))
        return self._cooled(start, _HOT, math.ceil(effort * _SWEEPS), deadline)

    def improve(self, starts: np.ndarray, deadline: float) -> np.ndarray:
        signs = np.ones((len(self.order), len(starts)), np.float32)
        signs[1:] -= 2 * (starts.T < 0)
        best = signs[:, np.einsum("ik,ik->k", signs, self.matrix @ signs).argmin()]
        return np.vstack([best[1:], self._cooled(best, _WARM, _SWEEPS, deadline)])

    def _cooled(self, start: np.ndarray, temperature: float, sweeps: int, deadline: float) -> np.ndarray:
        """A sign flips if that costs less than an exponential variable, which is Metropolis's rule."""
        x, size = start[self.order].astype(np.float32), len(start)
        noise = self.rng.standard_exponential(2 * size, np.float32) * np.float32(self.field)
        for level in [*np.linspace(temperature, _COLD, sweeps).tolist(), *[0] * _COLD_SWEEPS]:
            if level and time.monotonic() > deadline:
                continue
            allowed = noise[self.rng.integers(size) :][:size] * (level / -2)
            for run, part in self.parts:
                x[run] *= np.copysign(1, allowed[run] - x[run] * (part @ x))
        x = x[np.argsort(self.order)]
        return (x[1:] * x[0]).astype(float)[None]
