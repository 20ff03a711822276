"""Complete a square that every proof must contain.

If each cell in a row of the Gram matrix is the only one to produce its monomial, the cost fixes that row.
Subtracting its square leaves a cost with the same bounds, by the Schur complement. What is left can often be
pruned further: this is the facial reduction that Rosenbrock's function needs, at any size.
"""

from dataclasses import replace

import numpy as np

from sos.algebra import Polynomial, Rational
from sos.budget import checkpoint
from sos.certificate import Certificate, ExactMatrix, Identity, Square
from sos.reductions.task import Reduction, Task
from sos.relaxation.pruning import prune
from sos.relaxation.relaxation import Relaxation

_MAX_SQUARES = 200


class Peeling(Reduction):
    name, keeps_solutions = "forced squares", False

    @classmethod
    def apply(cls, outer: Task, patience: int) -> "Peeling | None":
        """It applies if that frees further rows, for which it waits at most `patience` squares."""
        problem, pruned, task = outer.problem, outer.relaxation, outer
        squares, best = list[Square](), None
        while len(squares) < min(_MAX_SQUARES, patience + (len(best.squares) if best else 0)):
            checkpoint("completing squares")
            if (found := forced_square(pruned)) is None:
                break
            weight, root = found
            squares.append(Square([root], ExactMatrix(np.ones((1, 1), np.int64), weight)))
            cost, rows = task.problem.cost - root * root * weight, sum(pruned.block_sizes)
            goal = {str(problem.sense): cost if problem.sense == "minimize" else -cost}
            task = replace(
                outer.about(problem.replace(**goal, symmetry=())), sparsity=pruned.sparsity or "none"
            )
            if sum((pruned := prune(task.relaxation)).block_sizes) < rows - 1:
                best = cls(outer, task, list(squares))
        return best

    def __init__(self, outer: Task, task: Task, squares: list[Square]) -> None:
        super().__init__(outer, task)
        self.squares = squares

    def lift(self, certificate: Certificate) -> Certificate | None:
        if not isinstance(proof := certificate.proof, Identity):
            return None
        squares = [] if certificate.claim.value is None else self.squares
        return super().lift(replace(certificate, proof=replace(proof, squares=[*squares, *proof.squares])))


def forced_square(relaxation: Relaxation) -> tuple[Rational, Polynomial] | None:
    """A weight and the polynomial that is squared, from a pruned relaxation."""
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
