"""Take squares off the cost. A proof about the rest, with those squares put back, is one about the cost."""

from dataclasses import replace

import numpy as np

from sos.algebra import Polynomial, Rational
from sos.algebra.numbers import binary_value
from sos.budget import checkpoint
from sos.certificate import Certificate, Identity
from sos.certify.identity import as_squares
from sos.reductions.task import Reduction, Task
from sos.relaxation.pruning import prune
from sos.relaxation.relaxation import Relaxation

_MAX_SQUARES = 200

WeightedRoot = tuple[Rational, Polynomial]  # w and r, for w r^2


def typed_squares(task: Task) -> tuple[list[WeightedRoot], Rational] | None:
    """Those of a cost that is constant or was written as squares plus a constant, and that constant."""
    problem, sign = task.problem, 1 if task.problem.sense == "minimize" else -1
    if not isinstance(problem.objective, Polynomial):
        return None
    if not problem.objective.degree:
        return [], problem.cost.evaluate({})
    pairs, constant = problem.objective.typed_squares() or ([], 0)
    is_positive = pairs and all(sign * weight > 0 for weight, _ in pairs)
    return ([(sign * weight, root) for weight, root in pairs], sign * constant) if is_positive else None


class _LessSquares(Reduction):
    keeps_solutions = False

    def __init__(self, outer: Task, pairs: list[WeightedRoot], cost: Polynomial) -> None:
        problem, self.pairs = outer.problem, pairs
        sparsity = outer.relaxation.sparsity or "none"
        super().__init__(outer, replace(outer.about(problem.with_cost(cost, symmetry=())), sparsity=sparsity))

    def lift(self, certificate: Certificate) -> Certificate | None:
        if not isinstance(proof := certificate.proof, Identity):
            return None
        squares = [] if certificate.claim.value is None else as_squares(self.pairs)
        return super().lift(replace(certificate, proof=replace(proof, squares=[*squares, *proof.squares])))


class Tangent(_LessSquares):
    """r^2 is (r - c)^2 + 2 c r - c^2. With c the value at a minimiser, a convex cost keeps its minimum.

    That halves the degree of the highest typed squares, whose Gram matrices are often singular.
    """

    name, keeps_value = "tangents of the squares", False

    @classmethod
    def apply(cls, outer: Task, point: np.ndarray) -> "Tangent | None":
        pairs, cost = typed_squares(outer) or ([], 0), outer.problem.cost
        values = dict(
            zip(outer.problem.variables, map(binary_value, point.astype(np.float32).tolist()), strict=True)
        )
        highest = [(w, r - r.evaluate(values)) for w, r in pairs[0] if 2 * r.degree == outer.degree > 2]
        rest = cost - Polynomial.from_terms(term for w, r in highest for term in (r * r * w).terms.items())
        return cls(outer, highest, rest) if highest and not outer.is_too_large else None


class Peeling(_LessSquares):
    """If each cell in a row of the Gram matrix alone produces its monomial, the cost fixes that row.

    Subtracting its square leaves a cost with the same bounds, by the Schur complement. What is left can often
    be pruned further: this is the facial reduction that Rosenbrock's function needs, at any size.
    """

    name = "forced squares"

    @classmethod
    def apply(cls, outer: Task, patience: int) -> "Peeling | None":
        """It applies if that frees further rows, for which it waits at most `patience` squares."""
        pruned, cost, pairs, best = outer.relaxation, outer.problem.cost, list[WeightedRoot](), None
        while len(pairs) < min(_MAX_SQUARES, patience + (len(best.pairs) if best else 0)):
            checkpoint("completing squares")
            if (found := forced_square(pruned)) is None:
                break
            pairs, cost, rows = [*pairs, found], cost - found[1] ** 2 * found[0], sum(pruned.block_sizes)
            peeled = cls(outer, pairs, cost)
            if sum((pruned := prune(peeled.task.relaxation)).block_sizes) < rows - 1:
                best = peeled
        return best


def forced_square(relaxation: Relaxation) -> WeightedRoot | None:
    """From a pruned relaxation."""
    tables, blocks = relaxation.tables, relaxation.tables.blocks
    cells = tables.cells
    readers = np.bincount(np.append(cells.moment, tables.equations.moment), minlength=tables.moment_count)
    sole = (readers[cells.moment] == 1) & (cells.term == 0) & (cells.moment != 0)
    moments = np.full(blocks.cell_count, -1)
    moments[tables.upper[cells.row[sole]]] = moments[tables.lower[cells.row[sole]]] = cells.moment[sole]
    fixed = np.concatenate([(stack >= 0).all(axis=2).ravel() for stack in blocks.stacks(moments)])
    costs = np.zeros(tables.moment_count, object)
    costs[tables.cost_moments] = tables.system.cost.exact
    for row in np.flatnonzero(fixed):
        block = int(np.searchsorted(blocks.row_starts, row, side="right")) - 1
        place, basis = row - blocks.row_starts[block], tables.parts[block].basis
        start = blocks.diagonal[row] - place
        values = costs[moments[start : start + len(basis)]]
        if (weight := values[place]) > 0 and np.count_nonzero(values) > 1:
            coefficients = values / (2 * weight)
            coefficients[place] = 1
            return weight, relaxation.ring.polynomial(basis, coefficients)
    return None
