"""A problem's relaxation at one degree: its sizes at once, its arrays on demand."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sos.budget import afford
from sos.conic.program import ConicProgram
from sos.conic.sdp import SDP
from sos.conic.view import FloatView
from sos.relaxation.estimate import building, peak_bytes
from sos.relaxation.layout import Layout, dense_layout
from sos.relaxation.ring import evaluate
from sos.relaxation.shape import Products, counted_shape, sampled_shape
from sos.relaxation.system import System
from sos.relaxation.tables import Tables
from sos.relaxation.weights import row_weights
from sos.solvers.run import Shape

_COUNTED_PRODUCTS = 100_000  # tables of fewer products take a few milliseconds


class Relaxation:
    """The semidefinite program of `problem` at `degree`. Make one with `sos.relax`."""

    def __init__(self, system: System, degree: int, layout: Layout) -> None:
        if system.matrices:
            layout = replace(
                layout, blocks=[part.repeated(system.copies(part.constraint)) for part in layout.blocks]
            )
        self.system, self.degree, self.layout = system, degree, layout
        self.problem, self.ring = system.problem, system.ring

    @cached_property
    def block_sizes(self) -> list[int]:
        blocks = self.layout.blocks
        return sorted(
            (len(b.basis if b.combinations is None else b.combinations) for b in blocks), reverse=True
        )

    @property
    def matrix_size(self) -> int:
        """The size of the largest block."""
        return max(self.block_sizes, default=0)

    @property
    def moment_count(self) -> int:
        return self.tables.moment_count

    @property
    def sparsity(self) -> str | None:
        return self.layout.sparsity

    @cached_property
    def products(self) -> Products:
        return Products.of(self.system, self.layout)

    @cached_property
    def shape(self) -> Shape:
        """Exact where the tables are small, and otherwise estimated without building them."""
        if self.products.total <= _COUNTED_PRODUCTS:
            return counted_shape(self.tables)
        return sampled_shape(self.system, self.degree, self.layout, self.products)

    @cached_property
    def memory_bytes(self) -> int:
        """An estimate of the native solver's peak memory, known before anything large is built."""
        return peak_bytes(self)

    @cached_property
    def tables(self) -> Tables:
        cost = building(self)
        afford("building the relaxation", cost.seconds, cost.memory)
        return Tables(self.system, self.degree, self.layout)

    @property
    def has_monomial_rows(self) -> bool:
        """Otherwise only `program` keeps to the rows; the tables and floats are on their monomials."""
        return all(block.combinations is None for block in self.layout.blocks)

    @cached_property
    def program(self) -> ConicProgram:
        whole, parts = self.tables.program, self.tables.parts
        if self.has_monomial_rows:
            return whole
        return whole.on_face(
            [
                np.eye(len(p.basis), dtype=np.int64) if p.combinations is None else p.combinations
                for p in parts
            ]
        )

    @cached_property
    def weights(self) -> np.ndarray:
        """The program's cell (i, j) is the moment matrix's times weights[i] * weights[j]."""
        return row_weights(self.tables)

    @cached_property
    def view(self) -> FloatView:
        return FloatView(self.tables.program, self.weights, cost=self.system.cost.floats)

    @property
    def equalities(self) -> sparse.csr_array:
        """The program's B, without building the rest."""
        return self.view.equalities[0]

    @property
    def equation_rows(self) -> np.ndarray:
        """The row of `tables.equations` behind each of the program's equalities after the first."""
        return self.view.equalities[1]

    @property
    def sdp(self) -> SDP:
        """The program in floating point. It minimises `problem.cost`; y[k] is E[tables.monomials[k]]."""
        return self.view.sdp

    def rows_at(self, points: np.ndarray) -> np.ndarray:
        """A (rows, k) array: at point j, the program's blocks are the outer squares of column j."""
        values = evaluate(self.tables.rows, points) * self.weights
        blocks, tables = self.tables.blocks, self.tables
        roots: dict[int | None, np.ndarray] = {None: np.ones(len(points))}
        for number, terms in self.system.inequalities.items():
            slack = evaluate(terms.monomials, points) @ terms.floats
            active = slack <= 1e-9 * np.abs(terms.floats).max()
            roots[number] = np.sqrt(np.where(active, 0, slack) * float(tables.factors.get(number, 1)))
        return values.T * np.repeat([roots[part.constraint] for part in tables.parts], blocks.sizes, axis=0)

    def to_cvxpy(self) -> Any:
        """The moment side as a cvxpy problem, whose value is the relaxation's.

        Its one variable holds the moments. `problem.expectation(p)` is the expression E[p], of a
        polynomial or an array, with which constraints or another objective can be added. Always name the
        solver when solving it. `problem.pseudo_expectation` then holds the moments.
        """
        from sos.moments.cvxpy_view import MomentProblem

        if self.sparsity:
            return MomentProblem(self)
        # The user's additions need not share the problem's sign symmetry.
        return MomentProblem(
            Relaxation(self.system, self.degree, dense_layout(self.system, self.degree, split=False))
        )

    def __repr__(self) -> str:
        sparsity = f", {self.sparsity} sparsity" if self.sparsity else ""
        return (
            f"<Relaxation of degree {self.degree}{sparsity}: {len(self.block_sizes)} blocks, the largest "
            f"{self.matrix_size} x {self.matrix_size}; about {self.memory_bytes / 2**20:,.0f} MB>"
        )
