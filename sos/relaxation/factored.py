"""Degree 2 on signs, for a solver that keeps the moment matrix as a product. No table is built."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sos.budget import fits
from sos.relaxation.domain import Kind
from sos.relaxation.estimate import problem_bytes
from sos.relaxation.layout import Block, Layout, split_by
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.ring import widen
from sos.relaxation.system import System
from sos.solvers.run import Cost

_LEAST_ROWS = 40  # up to here, the dense methods are as quick and more accurate


class Factored(Relaxation):
    """Row 0 is the constant's, and row k the k-th variable's. The cost is a constant plus <`matrix`, X>."""

    def __init__(self, system: System) -> None:
        size, (i, j) = system.ring.count + 1, widen(system.cost.monomials, 2).T.astype(np.int32)
        self.is_linking, self.cells = i != j, (i[i != j], j[i != j])
        both = np.append(*self.cells), np.append(*self.cells[::-1])
        self.matrix = sparse.csr_array((np.tile(system.cost.floats[i != j] / 2, 2), both), (size, size))
        self._component_count, self._components = csgraph.connected_components(self.matrix, directed=False)
        bases = split_by(np.arange(size, dtype=system.ring.dtype)[:, None], self._components)
        super().__init__(system, 2, Layout(list(map(Block, bases)), []))

    @cached_property
    def core(self) -> float:
        """About the rows of the dense part of the Gram matrix's factor, which separates the graph.

        It is about as large as the widest level of a breadth-first search, unless there are few cycles.
        """
        size, edges = self.matrix.shape[0], len(self.cells[0])
        start = int((self._components == np.bincount(self._components).argmax()).argmax())
        levels = csgraph.dijkstra(abs(self.matrix), indices=start, unweighted=True)
        widest = np.bincount(levels[np.isfinite(levels)].astype(int)).max()
        return float(min(widest, (edges - size + self._component_count) / 4))

    @cached_property
    def cost(self) -> Cost:
        """Of solving and checking."""
        size, edges, core = self.matrix.shape[0], len(self.cells[0]), self.core
        factoring = 1e-7 * core**2 + 1.5e-11 * core**3
        memory = 2500 * size + 700 * edges + 40 * core**2
        return Cost(5e-4 + 4e-8 * size + 1e-8 * edges, 200, 1e-5 * (size + edges) + factoring, memory)

    @cached_property
    def memory_bytes(self) -> int:
        return int(problem_bytes(self.problem) + self.cost.memory)


def factored(system: System, degree: int) -> Factored | None:
    """If the problem is of this kind, is not small, and fits in the memory that is left."""
    is_cut = not (system.equalities or system.inequalities) and (system.ring.domain.kinds == Kind.SIGN).all()
    if not (is_cut and degree == 2 and system.problem.sense and system.ring.count >= _LEAST_ROWS):
        return None
    relaxation = Factored(system)
    return (
        relaxation if relaxation.matrix_size > _LEAST_ROWS and fits(memory=relaxation.cost.memory) else None
    )
