"""What changing one discrete variable costs, for a batch of walkers.

Walkers stand at `x`, a (k, n) array. `steps` is (a, k, n): what may be added to each coordinate, with
a = 2 when there are ternary variables and 1 otherwise.
"""

import numpy as np

from sos.points.batch import PolynomialBatch, scatter
from sos.points.problem import FloatProblem, quadratic_parts


class Quadratic:
    """A quadratic goal, whose gradient is updated by one row for each move.

    A zero pair of bits costs a little more than either could gain, so local minima avoid it, and adding
    a vertex before dropping the one in its way is a swap.
    """

    def __init__(self, system: FloatProblem, goal: PolynomialBatch) -> None:
        self.matrix, self.linear = quadratic_parts(goal, system.count)
        self.diagonal = self.matrix.diagonal().copy()
        self.curved = bool(self.diagonal.any())
        if len(system.domain.zero_pairs):
            gains = np.maximum(-self.linear, 0) - 2 * np.minimum(self.matrix, 0).sum(axis=1)
            i, j = system.domain.zero_pairs.T
            price = 1.25 * np.minimum(gains[i], gains[j]) + 1e-3 * goal.heights[0]
            self.matrix[i, j] = self.matrix[j, i] = price / 2
        self.matrix *= 2
        self.work = system.count

    def start(self, x: np.ndarray) -> None:
        self.gradient = x @ self.matrix + self.linear
        self.energies = ((self.gradient + self.linear) * x).sum(axis=1) / 2
        self.costs = self.energies

    def changes(self, x: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return steps * (self.gradient + steps * self.diagonal if self.curved else self.gradient)

    def move(self, variables: np.ndarray, steps: np.ndarray, changes: np.ndarray) -> None:
        rows = self.matrix.take(variables, axis=0)
        rows *= steps[:, None]
        self.gradient += rows
        self.energies += changes


class Penalised:
    """A goal of any degree, plus the constraints' violations at a price that each walker adapts.

    Normal forms have degree at most 2 in each variable, so two derivatives give every change exactly.
    """

    def __init__(self, system: FloatProblem, goal: PolynomialBatch, penalised: np.ndarray) -> None:
        constraints = system.constraints.select(penalised)
        self.stack = goal.then(constraints.scaled(1 / constraints.heights))
        self.first = self.stack.derivative
        self.of_goal = int((self.first.parents == 0).sum())
        self.parents = self.first.parents[self.of_goal :] - 1
        self.ceilings = np.where(system.is_equality[penalised], np.inf, 0)
        self.slack = 1e-13 * self.stack.sizes(np.ones((1, system.count)))[0, 1:].sum()
        self.unit = goal.heights[0]
        self.work = 2 * len(self.first.partials.owners) + system.count
        self.curved = bool(
            ((self.stack.monomials[:, 1:] > 0) & (np.diff(self.stack.monomials) == 0))[
                self.stack.monomials[:, :-1].any(axis=1)
            ].any()
        )
        if self.curved:
            second = self.first.partials.derivative
            pure = second.variables == self.first.variables[second.parents]
            self.curvatures, self.bent = second.partials.select(pure), second.parents[pure]

    def start(self, x: np.ndarray) -> None:
        self.prices = np.full(len(x), self.unit)

    def changes(self, x: np.ndarray, steps: np.ndarray) -> np.ndarray:
        values, slopes = self.stack(x), self.first.partials(x)
        violations = np.abs(np.minimum(values[:, 1:], self.ceilings))
        total = violations.sum(axis=1)
        feasible = total <= self.slack
        self.prices = np.clip(self.prices * np.where(feasible, 0.85, 1.2), 1e-3 * self.unit, 1e5 * self.unit)
        self.costs = np.where(feasible, values[:, 0], np.inf)
        self.energies = values[:, 0] + self.prices * total
        result = np.empty(steps.shape)
        for option, step in enumerate(steps[:, :, self.first.variables]):
            change = slopes * step
            if self.curved:
                change[:, self.bent] += self.curvatures(x) * step[:, self.bent] ** 2 / 2
            after = values[:, self.parents + 1] + change[:, self.of_goal :]
            worse = np.abs(np.minimum(after, self.ceilings[self.parents])) - violations[:, self.parents]
            change[:, self.of_goal :] = worse * self.prices[:, None]
            result[option] = scatter(change, self.first.variables, x.shape[1])
        return result

    def move(self, variables: np.ndarray, steps: np.ndarray, changes: np.ndarray) -> None:
        """Nothing is kept between moves."""
