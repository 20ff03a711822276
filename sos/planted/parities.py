"""Random systems of parity equations, all of which are claimed to hold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import comb
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sos import problems
from sos.algebra import Problem, Rational
from sos.planted.model import Generator, Guess, Model, random_signs
from sos.planted.overlaps import over_signs, truncated_product
from sos.planted.parameters import parameter
from sos.points.xor import solve_parities


class Equations(NamedTuple):
    """The product of x[scopes[c]] is parities[c]."""

    scopes: np.ndarray  # (m, arity) indices from 0
    parities: np.ndarray  # (m,)


def _elimination(model: Any, system: Equations) -> Guess:
    """1 and a solution if Gaussian elimination finds one, and otherwise 0."""
    masks = (sum(1 << index for index in scope) for scope in system.scopes.tolist())
    equations = zip(masks, (system.parities < 0).tolist(), strict=True)
    solutions = solve_parities(equations, model.n, 1, np.random.default_rng(0))
    return Guess(len(solutions), solutions[0] if len(solutions) else None)


@dataclass(frozen=True)
class Parity(Model):
    """Each equation is on `arity` different variables. The program is a system, to be refuted."""

    name = "parity"
    strength = "density"
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = {"elimination": _elimination}

    arity: int = parameter(3, "variables in a clause", 2, lambda model: min(model.n, 10))
    density: float = parameter(2.0, "expected number of clauses over n", 0, 10**9)

    def default_degrees(self) -> Mapping[str, int]:
        return {"sos": self.arity + self.arity % 2}

    def entries(self) -> float:
        return self.density * self.n * (self.arity + 1)

    def terms(self) -> float:
        return 2 * (self.density + 1) * self.n

    def null(self, rng: Generator) -> Equations:
        count = round(self.density * self.n)
        scopes = np.zeros((count, 0), np.int64)
        for taken in range(self.arity):
            fresh = rng.integers(self.n - taken, size=count)
            for column in scopes.T:  # in ascending order, so that it counts among the others
                fresh += fresh >= column
            scopes = np.sort(np.column_stack([scopes, fresh]), axis=1)
        return Equations(scopes, random_signs(rng, count))

    def planted(self, rng: Generator) -> tuple[Equations, np.ndarray]:
        scopes, hidden = self.null(rng).scopes, random_signs(rng, self.n)
        return Equations(scopes, hidden[scopes].prod(axis=1)), hidden

    def problem(self, data: Equations) -> Problem:
        return problems.xor(data.scopes.tolist(), data.parities.tolist(), self.n)

    def threshold(self, data: Equations) -> float:
        return len(data.parities)

    def norm_squared(self, degree: int) -> Rational:
        """Degree counts the equations that a character touches."""
        n, arity = self.n, self.arity

        def given(j: int) -> Rational:
            agreement = sum((-1) ** t * comb(n - j, t) * comb(j, arity - t) for t in range(arity + 1))
            return truncated_product([(Rational(agreement, comb(n, arity)), round(self.density * n))], degree)

        return over_signs(given, arity * degree, n)

    def resample(
        self, data: Any, solution: np.ndarray, rate: float, rng: Generator
    ) -> tuple[Any, np.ndarray]:
        """One coin for each equation decides whether it is kept."""
        kept, fresh = rng.random(len(data.parities)) < rate, self.null(rng)
        scopes = np.where(kept[:, None], data.scopes, fresh.scopes)
        return Equations(scopes, np.where(kept, data.parities, fresh.parities)), solution
