"""Random systems of parity equations, all of which are claimed to hold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sos import problems
from sos.algebra import Problem, Rational
from sos.planted.clauses import ClauseSystem
from sos.planted.model import Generator, Guess, random_signs
from sos.planted.overlaps import sign_moment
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
class Parity(ClauseSystem):
    """Each clause fixes the product of its variables, at a uniform sign under the null law."""

    name = "parity"
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = {"elimination": _elimination}

    def entries(self) -> float:
        return self.density * self.n * (self.arity + 1)

    def terms(self) -> float:
        return 2 * (self.density + 1) * self.n

    def null(self, rng: Generator) -> Equations:
        return Equations(self.scopes(rng), random_signs(rng, self.count()))

    def planted(self, rng: Generator) -> tuple[Equations, np.ndarray]:
        scopes, hidden = self.null(rng).scopes, random_signs(rng, self.n)
        return Equations(scopes, hidden[scopes].prod(axis=1)), hidden

    def problem(self, data: Equations) -> Problem:
        return problems.xor(data.scopes.tolist(), data.parities.tolist(), self.n)

    def correlation(self, agreeing: int) -> Rational:
        return sign_moment(self.n, self.n - agreeing, self.arity)
