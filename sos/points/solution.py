"""A feasible point, and a rational point beside it that satisfies every constraint exactly."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import numpy as np

from sos.algebra import Rational, to_rational
from sos.algebra.numbers import binary_value, to_float
from sos.points.equalities import satisfy_equalities
from sos.points.newton import Newton
from sos.points.problem import ROUNDOFF, FloatProblem

Point = tuple[Rational, ...]


@dataclass(frozen=True, eq=False)
class Solution:
    """A point that is feasible: exactly if it is discrete, else to about nine digits."""

    values: np.ndarray  # (n,)
    cost: float
    system: FloatProblem = field(repr=False)

    @cached_property
    def exact(self) -> Point | None:
        """A rational point nearby, about as good, that satisfies every constraint; None if none is found."""
        problem, domain = self.system.problem, self.system.domain
        # On a discrete point, floats have already tested the rewrite rules exactly.
        doubtful = (
            range(len(problem.system)) if self.system.free.any() else domain.equalities + domain.inequalities
        )
        with np.errstate(all="ignore"):
            for point in self._candidates():
                named = dict(zip(problem.variables, point, strict=True))
                if all(problem.system[number].holds_at(named) for number in doubtful):
                    return point
        return None

    @cached_property
    def exact_cost(self) -> Rational | None:
        return None if self.exact is None else self.system.problem.cost_at(self.exact)

    def _candidates(self) -> Iterator[Point]:
        system, x = self.system, self.values
        if not system.free.any():
            yield tuple(Rational(int(value)) for value in x)
            return
        allowed = self.cost + 8 * ROUNDOFF * system.cost.sizes(x[None])[0, 0]
        for limit in (12, 1000, 100_000) if system.has_cost else (1, 12, 1000):
            fractions = [Fraction(value).limit_denominator(limit) for value in x.tolist()]
            simple = np.array([fractions], float)
            if system.feasible(simple)[0] and system.values(simple)[0] <= allowed:
                yield tuple(map(to_rational, fractions))
        newton = Newton(system) if system.inequalities else None
        for margin in (0, 1e-14, 1e-12, 1e-9) if newton else (0,):
            inside = newton.restore(x[None], margin)[0] if newton and margin else x
            if np.isfinite(inside).all():
                point = satisfy_equalities(system, list(map(binary_value, inside)))
                if point and np.allclose(list(map(to_float, point)), x, 1e-6, 1e-6 * np.abs(x).max()):
                    yield point
