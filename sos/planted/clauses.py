"""What random parity systems and random SAT share: a fixed number of clauses, all claimed to hold."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sos.algebra import Rational
from sos.planted.model import Generator, Model
from sos.planted.overlaps import over_signs, truncated_product
from sos.planted.parameters import parameter


@dataclass(frozen=True)
class ClauseSystem(Model):
    """density * n independent clauses, each on `arity` different variables.

    The data is a named tuple of arrays with one row for each clause. The program is a system, to be refuted.
    """

    strength = "density"

    arity: int = parameter(3, "variables in a clause", 2, lambda model: min(model.n, 10))
    density: float = parameter(2.0, "expected number of clauses over n", 0, 10**9)

    @abstractmethod
    def correlation(self, agreeing: int) -> Rational:
        """The null covariance of one clause's likelihood ratios for two assignments that agree so often."""

    def count(self) -> int:
        return round(self.density * self.n)

    def scopes(self, rng: Generator) -> np.ndarray:
        """One uniform set of variables for each clause, in ascending order."""
        scopes = np.zeros((self.count(), 0), np.int64)
        for taken in range(self.arity):
            fresh = rng.integers(self.n - taken, size=len(scopes))
            for column in scopes.T:  # in ascending order, so that it counts among the others
                fresh += fresh >= column
            scopes = np.sort(np.column_stack([scopes, fresh]), axis=1)
        return scopes

    def default_degrees(self) -> Mapping[str, int]:
        return {"sos": self.arity + self.arity % 2}

    def threshold(self, data: Any) -> float:
        return len(data.scopes)

    def norm_squared(self, degree: int) -> Rational:
        """Degree counts the clauses that a character touches."""
        return over_signs(
            lambda j: truncated_product([(self.correlation(j), self.count())], degree),
            self.arity * degree,
            self.n,
        )

    def resample(
        self, data: Any, solution: np.ndarray, rate: float, rng: Generator
    ) -> tuple[Any, np.ndarray]:
        """One coin for each clause decides whether it is kept."""
        kept, mixed = rng.random(len(data.scopes)) < rate, self.null(rng)
        for fresh, old in zip(mixed, data, strict=True):
            fresh[kept] = old[kept]
        return mixed, solution
