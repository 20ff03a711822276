"""A relaxation in the sparse SDPA format, which states this pair of programs:

    minimise c'x  with  F_1 x_1 + ... + F_m x_m - F_0  PSD;    maximise <F_0, Y>  with  <F_i, Y> = c_i, Y PSD.

The moment matrix can be either side. An interior-point step costs m^3, so we take the side with the
smaller m: the number of free moments, or of relations among the cells. Both come out independent.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from sos.conic.sdp import SDP
from sos.export.substitution import Elimination, Form, forms, stack
from sos.files import PathLike, write_atomically

if TYPE_CHECKING:
    from sos.relaxation.relaxation import Relaxation

_LEAST_ORDER = 48  # CSDP often stalls on a smaller program in moments, unless idle rows pad it
_CHEAP = 300  # with so few constraints either side is quick, so take the one that keeps the sign


@dataclass(frozen=True)
class SdpaFile:
    """The relaxation's value is `sign` times the optimal value of the program in `text`."""

    text: str
    sign: int
    constraint_count: int

    def save(self, path: PathLike) -> None:
        write_atomically(path, self.text)

    def __repr__(self) -> str:
        return f"<SdpaFile: {self.constraint_count} constraints, sign {self.sign:+d}>"


@dataclass(frozen=True, eq=False)
class _Program:
    sizes: list[int]
    matrices: sparse.csr_array  # row i holds the upper triangles of F_i
    costs: np.ndarray
    sign: int  # the least cost is this times the optimal value
    meaning: str


def to_sdpa(relaxation: Relaxation) -> SdpaFile:
    """The relaxation as one semidefinite program in floating point, constant term included."""
    sense = relaxation.problem.sense
    direction = -1 if sense == "maximize" else 1
    program = _Elimination(relaxation.sdp).program(
        preferred_sign=direction if relaxation.problem.system else 1
    )
    sign = direction * program.sign
    side = "an upper" if sense == "maximize" else "a lower"
    value = f"Its value, {side} bound, is {sign:+d} times the optimal value of this file."
    sparsity = f" with {relaxation.sparsity} sparsity" if relaxation.sparsity else ""
    comments = [
        f"The degree-{relaxation.degree} sum-of-squares relaxation{sparsity}, written by sos.",
        value if sense else "There is no objective. If the moment side is infeasible, so is the system.",
        program.meaning,
    ]
    return SdpaFile("".join(f"* {line}\n" for line in comments) + _body(program), sign, len(program.costs))


def _triangles(sizes: list[int]) -> np.ndarray:
    """The block, row and column of each cell on or above a diagonal."""
    cells = [
        np.vstack([np.full(n * (n + 1) // 2, block), *np.triu_indices(n)]) for block, n in enumerate(sizes)
    ]
    return np.hstack([np.zeros((3, 0), int), *cells])


class _Elimination:
    """Linear algebra on the columns: the m moments, then the constant 1, then the cells."""

    def __init__(self, sdp: SDP) -> None:
        self.sizes: list[int] = sdp.blocks.sizes.tolist()
        block, row, column = _triangles(self.sizes)
        self.on_diagonal = row == column
        operator = sdp.operator[sdp.blocks.cell_starts[block] + row * sdp.blocks.sizes[block] + column]
        self.one = one = len(sdp.cost)
        price = np.bincount(operator.indices, minlength=one).tolist()

        moments, self.contradictory = Elimination(price), False
        for equation, value in zip(forms(sdp.equalities), sdp.right_side.tolist(), strict=True):
            self.contradictory |= bool(moments.add(equation | {one: -value}))
        solved = moments.solved
        in_free_moments = stack((solved.get(k, {k: 1.0}) for k in range(one)), one + 1)
        self.cells = sparse.csr_array(operator @ in_free_moments)
        self.cost = moments.reduce({int(k): sdp.cost[k] for k in np.flatnonzero(sdp.cost)})

        # Read each free moment off a cell, the simplest first. Every other cell then gives a relation.
        self.readings = Elimination(price)
        order = np.argsort(np.diff(self.cells.indptr), kind="stable")
        equations = zip(order.tolist(), forms(self.cells[order]), strict=True)
        left = (self.readings.add(form | {one + 1 + cell: -1.0}) for cell, form in equations)
        self.relations = [relation for relation in left if relation]
        self.cost_in_cells = self.readings.reduce(self.cost)
        self.unbounded = min(self.cost_in_cells, default=one) < one  # the cost sees what no cell does

    def program(self, preferred_sign: int) -> _Program:
        anchor = next((relation for relation in self.relations if self.one in relation), None)
        relations, free = len(self.relations), len(self.readings.solved)
        fewer_relations = preferred_sign < 0 if max(relations, free) <= _CHEAP else relations < free
        if anchor and fewer_relations and not (self.contradictory or self.unbounded):
            return self._in_cells(anchor)
        return self._in_moments()

    def _in_moments(self) -> _Program:
        """A last variable t, with t >= the cost's constant term, brings that term into the value."""
        free, constant = sorted(self.readings.solved), self.cost.get(self.one, 0.0)
        extra = [[constant, 1.0]]  # 1 x 1 blocks, as their entries in F_0 and in the matrix of t
        if self.contradictory:
            extra = [[1.0, 1.0], [0.0, -1.0]]  # t >= 1 and t <= 0
        elif self.unbounded:
            extra = [[0.0, -1.0]]  # t <= 0
        extra += [[-idle, 0.0] for idle in np.linspace(1, 2, max(_LEAST_ORDER - sum(self.sizes), 0))]
        ends = np.array(extra).T
        matrices = sparse.block_array(
            [
                [-self.cells[:, [self.one]].T, sparse.csr_array(ends[:1])],
                [self.cells[:, free].T, None],
                [None, sparse.csr_array(ends[1:])],
            ],
            format="csr",
        )
        costs = np.array([*(self.cost.get(k, 0.0) for k in free), 1.0])
        meaning = (
            "The moment side is the one in x (the dual, for CSDP). The last x carries the constant term."
        )
        return _Program(self.sizes + [1] * len(extra), matrices, costs, 1, meaning)

    def _in_cells(self, anchor: Form) -> _Program:
        """Subtracting a multiple of `anchor`, a relation with a constant term, removes that of the cost."""
        rows = stack([self.cost_in_cells, anchor, *self.relations], self.one + 1 + len(self.on_diagonal))
        objective = self.cost_in_cells.get(self.one, 0.0) / anchor[self.one] * rows[[1]] - rows[[0]]
        matrices = sparse.vstack([objective, rows[2:]], format="csr")[:, self.one + 1 :]
        halves = sparse.diags_array(np.where(self.on_diagonal, 1.0, 0.5))  # <F, Y> counts other cells twice
        costs = np.array([relation.get(self.one, 0.0) for relation in self.relations])
        flips = sparse.diags_array(np.array([1.0] + [-1.0] * len(costs)))
        meaning = "The moment side is the one in Y (the primal, for CSDP)."
        return _Program(self.sizes, flips @ matrices @ halves, costs, -1, meaning)


def _body(program: _Program) -> str:
    """Blocks of size 1 merge into one diagonal block, whose size is written negative."""
    block, row, column = _triangles(program.sizes)
    scalar = np.array(program.sizes) == 1
    sizes = [n for n in program.sizes if n > 1]
    place = np.where(scalar, np.cumsum(scalar), 1)[block]
    cells = np.vstack(
        [np.where(scalar, len(sizes) + 1, np.cumsum(~scalar))[block], row + place, column + place]
    )
    if scalar.any():
        sizes.append(-int(scalar.sum()))
    program.matrices.eliminate_zeros()
    entries = program.matrices.sorted_indices().tocoo()
    table = zip(entries.row.tolist(), *cells[:, entries.col].tolist(), entries.data.tolist(), strict=True)
    head = [
        len(program.costs),
        len(sizes),
        " ".join(map(str, sizes)),
        " ".join(map(repr, program.costs.tolist())),
    ]
    return "\n".join([*map(str, head), *(f"{k} {b} {i} {j} {value!r}" for k, b, i, j, value in table), ""])
