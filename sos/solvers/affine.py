"""Least-squares projection onto a program's linear constraints, factored once."""

import copy
from functools import cached_property

import numpy as np
from scipy import sparse

from sos.budget import afford, fits
from sos.conic.sdp import SDP
from sos.solvers.backend import Array, Backend, Multiply
from sos.solvers.saddle import MAX_DENSE_SIZE, Solve, equilibration, factored, iterated
from sos.solvers.schur import Schur

_FEW_CELLS = 150  # so many coupling cells cost nothing, however few the moments
_MAX_PRODUCTS, _MAX_DENSE_PRODUCTS = 3e6, 2e8  # to form a sparse system, or one that is factored densely
_MAX_GROWTH = 10  # of a larger system over its factors; past it, multiplying by those is cheaper
_BYTES_PER_ENTRY = 60  # of a system, with the copies made in forming it


class Affine:
    """Solves  A'A y + B' nu = right,  B y = level * (1, 0, ..., 0).

    A cell that reads a single moment adds only to the diagonal of A'A, so with no localising matrix
    and no equation this is a weighted average. The other cells and the equations are coupling rows C,
    and eliminating the moments leaves a system with one unknown for each of them, plus one for each
    moment that no single cell reads. Where the coupling cells far outnumber the moments, they are eliminated
    instead. A system that would fill in is never formed.

    Matrices and moments are arrays of `backend`. Only that system, and the multipliers, stay with NumPy.
    """

    backend = Backend()

    def __init__(self, sdp: SDP) -> None:
        self.sdp, operator, count = sdp, sdp.operator, len(sdp.cost)
        lengths = np.diff(operator.indptr)
        coupled = np.flatnonzero(lengths > 1)
        single = np.repeat(lengths == 1, lengths) if len(coupled) else slice(None)
        diagonal = np.bincount(operator.indices[single], operator.data[single] ** 2, minlength=count)
        self._pinned = sdp.equalities.shape[0] == 1 and not len(coupled)
        self._coupled_blocks = sdp.blocks.locate(coupled)[0]
        if not self._pinned:
            entries = operator.nnz + sdp.equalities.nnz
            afford("projecting onto the linear constraints", 5e-8 * entries, 60 * entries)
            self._rows = sparse.vstack([sdp.equalities[1:], _one_triangle(sdp, coupled)], format="csr")
            self._columns = self._rows.T.tocsr()
            self._gather, self._scatter = self._rows.__matmul__, self._columns.__matmul__
            self._unread = 1 + np.flatnonzero(diagonal[1:] == 0)
            self._equations = sdp.equalities.shape[0] - 1
        self._maps: dict[bool, tuple[Multiply, Multiply]] = {}
        self._moved: Affine | None = None
        self._factor(diagonal)

    def _factor(self, diagonal: np.ndarray) -> None:
        self._diagonal, count = diagonal, len(diagonal)
        self._inverse = np.divide(1, diagonal, out=np.zeros(count), where=diagonal > 0)
        self._inverse[0] = 0  # the constant is known; as an unknown it would couple all constraints
        self._weights = self.backend.array(self._inverse, single=False)
        if self._pinned:
            return
        cells = self._rows.shape[0] - self._equations
        is_tall = count > 1 and cells > max(2 * count, _FEW_CELLS)
        if is_tall and _is_worth_forming(self._rows[self._equations :], count + self._equations):
            self._solve_reduced = self._by_moments(diagonal)
        else:
            self._solve_reduced = self._by_rows()

    def on(self, backend: Backend) -> "Affine":
        """The same projection for the arrays of another backend."""
        if backend.xp is self.backend.xp:
            return self
        if self._moved is None:
            moved = self._moved = self._copy()
            moved.backend, moved._maps = backend, {}
            moved._move()
        return self._moved

    def _move(self) -> None:
        self._weights = self.backend.array(self._inverse, single=False)
        if not self._pinned:
            self._gather, self._scatter = self.backend.linear_maps(self._rows, single=False)

    def _copy(self) -> "Affine":
        other = copy.copy(self)
        other._moved = None
        vars(other).pop("_unit_response", None)
        return other

    def maps(self, single: bool) -> tuple[Multiply, Multiply]:
        """Multiplication by A and by A'."""
        if single not in self._maps:
            self._maps[single] = self.backend.linear_maps(self.sdp.operator, single)
        return self._maps[single]

    @property
    def weighable_rows(self) -> np.ndarray:
        """Those whose weights show only in the diagonal of A'A, if factoring again is as cheap as a step."""
        blocks = self.sdp.blocks
        is_cheap = self._pinned or (
            self._rows.nnz <= blocks.cell_count and self._rows.shape[0] <= 2 * blocks.sizes.max()
        )
        plain = np.full(len(blocks.sizes), is_cheap)
        plain[self._coupled_blocks] = False
        return np.repeat(plain, blocks.sizes)

    def with_added_diagonal(self, change: np.ndarray) -> "Affine":
        """Whose `solve` has this added to A'A."""
        other = self._copy()
        other._factor(self._diagonal + change)
        return other

    def _by_rows(self) -> Solve:
        rows, columns, inverse, unread = self._rows, self._columns, self._inverse, self._unread
        count, border = rows.shape[0], columns[unread]
        soft = (np.arange(count) >= self._equations).astype(float)
        scale = equilibration(rows.power(2) @ inverse + soft, border)

        def multiply(unknowns: np.ndarray) -> np.ndarray:
            pull = columns @ unknowns[:count]
            moments = inverse * pull
            moments[unread] = -unknowns[count:]
            return np.concatenate([rows @ moments + soft * unknowns[:count], -pull[unread]])

        read = np.flatnonzero(inverse)
        if _is_worth_forming(outer := columns[read], len(scale)):
            schur = outer.T.tocsr() @ (sparse.diags_array(inverse[read]) @ outer) + sparse.diags_array(soft)
            system = sparse.block_array([[schur, -border.T], [-border, None]], format="csr")
            if solve := factored(system, count, scale):
                return solve
            if system.nnz < 2 * rows.nnz:
                return iterated(system.__matmul__, scale)
        return iterated(multiply, scale)

    def _by_moments(self, diagonal: np.ndarray) -> Solve:
        """The same unknowns, by way of a system for the moments' change. A cell's force is its residual."""
        equations, unread = self._equations, self._unread - 1
        hard, soft = self._rows[:equations, 1:], self._rows[equations:, 1:]
        normal = sparse.csr_array(soft.T @ soft + sparse.diags_array(diagonal[1:], dtype=float))
        system = sparse.block_array([[normal, hard.T], [hard, None]], format="csr")
        count, scale = normal.shape[0], equilibration(normal.diagonal(), hard)
        solve = factored(system, count, scale) or iterated(system.__matmul__, scale)

        def solve_reduced(right: np.ndarray) -> np.ndarray:
            missed, excess, unmet = np.split(right, [equations, self._rows.shape[0]])
            pull = -(excess @ soft)
            pull[unread] -= unmet
            sides = np.concatenate([pull, -missed])
            solution = solve(sides)
            forces = excess + soft @ solution[:count]
            # Forces come as small differences, so one refinement against their own residual is needed.
            rest = -(forces @ soft) - diagonal[1:] * solution[:count] - solution[count:] @ hard
            rest[unread] -= unmet
            step = solve(np.concatenate([rest, -missed - hard @ solution[:count]]))
            solution += step
            return np.concatenate([solution[count:], forces + soft @ step[:count], solution[unread]])

        return solve_reduced

    def solve(self, right: Array, level: float = 1.0) -> tuple[Array, np.ndarray]:
        """The moments y and the multipliers nu."""
        backend, moments = self.backend, self._weights * right
        moments[0], first = level, float(right[0]) - self._diagonal[0] * level
        if self._pinned:
            return moments, np.array([first])
        excess = backend.numpy(self._gather(moments))
        solution = self._solve_reduced(np.concatenate([excess, -backend.numpy(right[self._unread])]))
        forces = solution[: len(excess)]
        pull = self._scatter(backend.array(forces, single=False))
        moments -= self._weights * pull
        moments[self._unread] = backend.array(solution[len(excess) :], single=False)
        return moments, np.append(first - float(pull[0]), forces[: self._equations])

    @cached_property
    def _unit_response(self) -> tuple[Array, np.ndarray]:
        return self.solve(self.backend.array(np.zeros(len(self.sdp.cost)), single=False))

    def solve_at_bound(self, right: Array, bound: float) -> tuple[Array, np.ndarray]:
        """The same, with the level at which nu[0] = `bound`."""
        moments, multipliers = self.solve(right, 0.0)
        unit_moments, unit_multipliers = self._unit_response
        level = float((bound - multipliers[0]) / unit_multipliers[0])
        if self._pinned:
            moments[0] = level
        else:
            moments += level * unit_moments
        return moments, multipliers + level * unit_multipliers

    def nearest_moments(self, matrix: Array) -> Array:
        """The moments, among those that meet the equalities, whose blocks are nearest to `matrix`."""
        return self.solve(self.maps(False)[1](matrix))[0]

    def onto_equations(self, moments: Array) -> Array:
        return self.nearest_moments(self.maps(False)[0](moments))

    def nearest_gram(self, gram: Array, cost: Array, bound: float | None = None) -> tuple[Array, np.ndarray]:
        """The S nearest to `gram` with A'S + B'mu = cost for some mu, and that mu; `bound` fixes mu[0]."""
        forward, adjoint = self.maps(False)
        right = cost - adjoint(gram)
        step, multipliers = self.solve(right, 0.0) if bound is None else self.solve_at_bound(right, bound)
        nearest = forward(step)
        nearest += gram
        return nearest, multipliers


def _one_triangle(sdp: SDP, cells: np.ndarray) -> sparse.csr_array:
    """These cells' rows of A, with each mirrored pair merged into one row that has the same A'A."""
    _, i, j = sdp.blocks.locate(cells)
    return sparse.diags_array(np.where(i == j, 1, np.sqrt(2))[i <= j]) @ sdp.operator[cells[i <= j]]


def _is_worth_forming(outer: sparse.csr_array, size: int) -> bool:
    """Whether to multiply out outer' outer, in a system of this size. Each row costs its length squared."""
    lengths = np.diff(outer.indptr).astype(float)
    products = float(lengths @ lengths)
    allowed = _MAX_DENSE_PRODUCTS if size <= MAX_DENSE_SIZE else max(_MAX_PRODUCTS, _MAX_GROWTH * outer.nnz)
    return products <= allowed and fits(5e-9 * products, _BYTES_PER_ENTRY * min(products, size**2))


class NormalAffine(Affine):
    """The same by the normal equations, whose factors stay sparse along any chain of small blocks."""

    def __init__(self, sdp: SDP) -> None:
        self.sdp, self._pinned, self._maps, self._moved = sdp, False, {}, None
        self._solve = Schur(sdp).factor(list(sdp.blocks.stacks(sdp.blocks.identity())))

    def _move(self) -> None:
        """The factors stay with NumPy."""

    @property
    def weighable_rows(self) -> np.ndarray:
        return np.zeros(self.sdp.blocks.row_count, bool)

    def solve(self, right: Array, level: float = 1.0) -> tuple[Array, np.ndarray]:
        operator, equalities, sides = self.sdp.operator, self.sdp.equalities, level * self.sdp.right_side
        right = self.backend.numpy(right)
        moments, multipliers = np.split(self._solve(np.append(right, sides)), [len(right)])
        excess = right - operator @ moments @ operator - multipliers @ equalities
        step = self._solve(np.append(excess, sides - equalities @ moments))
        return self.backend.array(moments + step[: len(right)], single=False), multipliers + step[
            len(right) :
        ]
