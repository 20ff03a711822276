"""A problem in floating point, and the shapes of constraint that have a search of their own."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sos.algebra import Polynomial, Problem, Rational
from sos.algebra.numbers import ZERO
from sos.points.batch import PolynomialBatch, scatter
from sos.relaxation.domain import Kind
from sos.relaxation.ring import Ring, Terms

ROUNDOFF = 2e-15  # of a polynomial's value, relative to the sum of its terms' sizes
_EIGENVALUE_ERROR = 1e-13
DISTANCE = 1e-9  # how far, relatively, a solution may lie from a continuous constraint


@dataclass(frozen=True)
class Level:
    """The constraint that the `power`-th powers of some variables add up to `total`."""

    names: tuple[str, ...]
    power: int
    total: Rational

    @staticmethod
    def of(polynomial: Polynomial) -> "Level | None":
        """Recognise c * (sum of x^power - total), for a power of 1 or 2."""
        terms = {monomial: value for monomial, value in polynomial.terms.items() if monomial}
        if not terms:
            return None
        first, factor = next(iter(terms.items()))
        power = len(first)
        if power > 2 or any(m != m[:1] * power or value != factor for m, value in terms.items()):
            return None
        return Level(tuple(m[0] for m in terms), power, -polynomial.terms.get((), ZERO) / factor)


class FloatProblem:
    """The cost and the constraints other than x^2 = 1, x^2 = x and x^3 = x.

    `constraints` holds the general equalities, the inequalities, the zero pairs and the switches.
    """

    def __init__(self, problem: Problem, ring: Ring, cost: Terms | None = None) -> None:
        self.problem, self.ring, self.domain, self.count = problem, ring, ring.domain, ring.count
        self.terms = ring.terms(problem.cost) if cost is None else cost
        self.cost = PolynomialBatch.single(self.terms.monomials, self.terms.floats)
        self.free = self.domain.kinds == Kind.FREE
        self.equalities = [problem.system[i].polynomial for i in self.domain.equalities]
        self.inequalities = [problem.system[i].polynomial for i in self.domain.inequalities]
        self.general = PolynomialBatch.of(self.equalities + self.inequalities, ring)
        self.constraints = self.general.then(self._pair_rules())
        self.is_equality = np.ones(self.constraints.count, bool)
        self.is_equality[len(self.equalities) : self.general.count] = False
        self.places = {name: i for i, name in enumerate(problem.variables)}
        self.denominator = PolynomialBatch.of([problem.denominator], ring) if problem.denominator else None
        self.matrices = {
            number: PolynomialBatch.of(list(problem.system[number].entries), ring)
            for number in self.domain.inequalities
            if problem.system[number].matrix
        }

    def values(self, points: np.ndarray) -> np.ndarray:
        """The cost at each point, over its denominator. It is infinite where that is not positive."""
        if not self.denominator:
            return self.cost(points)[:, 0]
        below = self.denominator(points)[:, 0]
        return np.divide(self.cost(points)[:, 0], below, out=np.full(len(points), np.inf), where=below > 0)

    def matrices_at(self, points: np.ndarray) -> Iterator[np.ndarray]:
        for entries in self.matrices.values():
            size = math.isqrt(entries.count)
            yield np.nan_to_num(entries(points), nan=-1e100, posinf=1e100, neginf=-1e100).reshape(
                -1, size, size
            )

    def _pair_rules(self) -> PolynomialBatch:
        pairs, switches = self.domain.zero_pairs + 1, self.domain.switches + 1
        products = PolynomialBatch(np.sort(pairs), np.ones(len(pairs)), np.arange(len(pairs)), len(pairs))
        monomials = np.sort(np.hstack([switches, switches * [1, 0]]).reshape(-1, 2))
        signs, owners = np.tile([1.0, -1.0], len(switches)), np.arange(len(monomials)) // 2
        return products.then(PolynomialBatch(monomials, signs, owners, len(switches)))

    @property
    def has_cost(self) -> bool:
        return bool(self.cost.monomials.any())

    @cached_property
    def goal(self) -> PolynomialBatch | None:
        """What to minimise subject to the equalities alone, if the inequalities allow that.

        To satisfy one inequality, such as a claim about an objective, is to maximise its left side.
        """
        if not self.inequalities:
            return self.cost
        if len(self.inequalities) > 1 or self.has_cost:
            return None
        claim = self.general.owners == len(self.equalities)
        return PolynomialBatch.single(self.general.monomials[claim], -self.general.coefficients[claim])

    @cached_property
    def levels(self) -> list[Level | None]:
        return [Level.of(polynomial) for polynomial in self.equalities]

    def indices(self, names: tuple[str, ...]) -> np.ndarray:
        return np.array([self.places[name] for name in names], np.int64)

    def snap(self, points: np.ndarray) -> np.ndarray:
        """Move each discrete coordinate to the nearest value that it may take."""
        kinds = self.domain.kinds
        nearest = np.clip(np.rint(points), np.where(kinds == Kind.BIT, 0, -1), 1) + 0.0
        nearest = np.where(kinds == Kind.SIGN, np.where(points < 0, -1.0, 1.0), nearest)
        return np.where(self.free, points, nearest)

    def violations(self, values: np.ndarray) -> np.ndarray:
        """From the (k, m) values of the first m constraints."""
        return np.where(self.is_equality[: values.shape[-1]], np.abs(values), np.maximum(-values, 0))

    def reach(self, points: np.ndarray) -> np.ndarray:
        """How much each constraint changes, to first order, as the free coordinates change by their size."""
        if not self.free.any():
            return np.zeros((len(points), self.constraints.count))
        slopes = self.constraints.derivative
        size = np.abs(points * self.free)
        # A coordinate near 0 has the rounding errors of the others, but one that runs away excuses nothing.
        size = (size + np.minimum(1, 1e-4 * size.max(axis=1, keepdims=True))) * self.free
        changes = np.abs(slopes.partials(points)) * size[:, slopes.variables]
        return scatter(changes, slopes.parents, self.constraints.count)

    def feasible(self, points: np.ndarray) -> np.ndarray:
        """Which of the snapped points satisfy every constraint, as far as floats can tell."""
        if self.free.any():
            stack, apart, reach = self.constraints, True, self.reach(points)
        else:  # one sparse product tests all the zero pairs, of which a graph has thousands
            stack, used, reach = self.general, np.abs(points), np.zeros(1)
            apart = ~(used * (self._zero_pairs @ used.T).T).any(axis=1)
        for values in map(np.linalg.eigvalsh, self.matrices_at(points)):
            apart &= values[:, 0] >= -_EIGENVALUE_ERROR * np.abs(values).max(axis=1)
        slack = ROUNDOFF * stack.sizes(points) + DISTANCE * reach
        return apart & (np.isfinite(slack) & (self.violations(stack(points)) <= slack)).all(axis=1)

    @cached_property
    def _zero_pairs(self) -> sparse.csr_array:
        pairs = self.domain.zero_pairs
        return sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(self.count, self.count))


def quadratic_parts(polynomial: PolynomialBatch, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The symmetric A and the b of x'Ax + b'x + constant."""
    monomials = polynomial.monomials.astype(np.int64)
    codes = monomials[:, -1] + (monomials[:, -2] * (count + 1) if polynomial.width > 1 else 0)
    table = np.bincount(codes, polynomial.coefficients, (count + 1) ** 2).reshape(count + 1, count + 1)
    return (table[1:, 1:] + table[1:, 1:].T) / 2, table[0, 1:]
