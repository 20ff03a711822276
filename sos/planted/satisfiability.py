"""Random k-SAT, against formulas whose clauses are uniform among those that a hidden assignment satisfies."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sos import problems
from sos.algebra import Problem, Rational
from sos.planted.clauses import ClauseSystem
from sos.planted.model import Generator, Guess, random_signs
from sos.planted.parameters import parameter


class Clauses(NamedTuple):
    """Clause c holds if x[scopes[c]] equals signs[c] in at least one place."""

    scopes: np.ndarray  # (m, arity) indices from 0
    signs: np.ndarray  # (m, arity)

    @property
    def literals(self) -> np.ndarray:
        """The clauses as in a DIMACS file."""
        return (self.scopes + 1) * self.signs


def _majority(model: Any, formula: Clauses) -> Guess:
    """Each literal votes for its sign. A planted one is right with probability 2^(k - 1) / (2^k - 1)."""
    votes = np.bincount(formula.scopes.ravel(), formula.signs.ravel(), model.n)
    # Without each literal's product with itself, the squared length has the null mean 0.
    return Guess(float(votes @ votes - formula.signs.size), np.where(votes < 0, -1, 1))


@dataclass(frozen=True)
class Sat(ClauseSystem):
    """Each clause is an OR of `arity` literals, with uniform signs under the null law."""

    name = "sat"
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = {"majority": _majority}

    density: float = parameter(lambda model: 2**model.arity, "expected number of clauses over n", 0, 10**9)

    def entries(self) -> float:
        return 2 * self.arity * self.count()

    def terms(self) -> float:
        return 2**self.arity * self.count() + 2 * self.n

    def null(self, rng: Generator) -> Clauses:
        scopes = self.scopes(rng)
        return Clauses(scopes, random_signs(rng, scopes.shape))

    def planted(self, rng: Generator) -> tuple[Clauses, np.ndarray]:
        scopes, hidden = self.scopes(rng), random_signs(rng, self.n)
        true = rng.integers(1, 2**self.arity, size=(len(scopes), 1)) >> np.arange(self.arity) & 1
        return Clauses(scopes, hidden[scopes] * (2 * true - 1)), hidden

    def problem(self, data: Clauses) -> Problem:
        return problems.sat(data.literals.tolist(), self.n)

    def correlation(self, agreeing: int) -> Rational:
        """Two assignments violate the same clause only if they agree on all its variables."""
        same = Rational(math.comb(agreeing, self.arity), math.comb(self.n, self.arity))
        return (2**self.arity * same - 1) / (2**self.arity - 1) ** 2

    def margins(self) -> Mapping[str, float]:
        n, k = self.n, self.arity
        return {
            "spectral refutation": self.density / n ** (k / 2 - 1),
            # Past this, the expected number of solutions, 2^n (1 - 2^-k)^m, is below 1.
            "brute force": -self.density * math.log2(1 - 2.0**-k),
            # The vote's planted mean, in null standard deviations.
            "majority": self.density * k * math.sqrt(n / 2) / (2**k - 1) ** 2,
        }
