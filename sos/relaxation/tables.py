"""The exact linear maps of a relaxation, as integer tables: which moments each cell and equation reads."""

from functools import cached_property

import numpy as np

from sos.algebra import Rational
from sos.algebra.numbers import ONE
from sos.budget import checkpoint
from sos.conic.program import ConicProgram, Entries
from sos.conic.sdp import Blocks
from sos.relaxation.layout import Layout, expand
from sos.relaxation.ring import widen
from sos.relaxation.system import System


class Tables:
    """A layout, multiplied out.

    Attributes:
        parts, blocks: the layout's non-empty blocks, largest first, and their shape.
        rows: the monomial of each row of each block.
        upper, lower: the flat positions of each cell (i, j) with i <= j, and of its mirror image.
        monomials: one for each moment; the first is 1.
        cells, equations: the linear maps. A row of `cells` indexes `upper`; a row of `equations` counts
            the multiples of the layout's equations in turn.
        coefficients: those of the constraints, each multiplied by its entry of `factors`. Number 0 is the
            1 of a cell that no inequality localises.
        cost_moments: where the system's cost terms stand.
    """

    def __init__(self, system: System, degree: int, layout: Layout) -> None:
        self.system, self.degree, self.layout = system, degree, layout
        self.parts = sorted((part for part in layout.blocks if len(part.basis)), key=lambda p: -len(p.basis))
        self.blocks = Blocks(np.array([len(part.basis) for part in self.parts], np.int64))
        ring, half = system.ring, degree // 2
        self.rows = np.vstack([np.zeros((0, half), ring.dtype), *(widen(p.basis, half) for p in self.parts)])
        self.upper, self.lower = self.blocks.upper, self.blocks.lower
        self._exact: list[np.ndarray] = [np.array([ONE], object)]
        self._term_count = 1
        self.factors: dict[int | None, Rational] = {None: ONE}

        cell, cell_term, cell_products = self._multiply_cells()
        checkpoint("building the relaxation")
        equation, equation_term, equation_products = self._multiply_equations()
        self.coefficients = np.concatenate(self._exact)

        groups = [np.zeros((1, 0), ring.dtype), system.cost.monomials, equation_products, cell_products]
        keys = np.concatenate([ring.keys(group, degree) for group in groups])
        checkpoint("building the relaxation")
        self.keys, first, index = _unique(keys.view(np.uint64))
        self.monomials = np.concatenate([widen(group, degree).T for group in groups], axis=1)[:, first].T
        _, self.cost_moments, equation_moment, cell_moment = np.split(
            index, np.cumsum([len(group) for group in groups[:-1]])
        )
        self.cells = Entries(cell, cell_moment, cell_term)
        self.equations = Entries(equation, equation_moment, equation_term)

    @property
    def moment_count(self) -> int:
        return len(self.monomials)

    @cached_property
    def program(self) -> ConicProgram:
        """It shares these arrays."""
        counts = self.moment_count, int(self.equation_starts[-1])
        cost = self.cost_moments, self.system.cost.exact
        return ConicProgram(self.blocks, self.cells, self.equations, self.coefficients, *counts, *cost)

    @property
    def floats(self) -> np.ndarray:
        return self.program.floats

    @cached_property
    def equation_starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(equation.multiples) for equation in self.layout.equations)])

    def find(self, monomials: np.ndarray) -> np.ndarray:
        """The number of each normal monomial's moment, or -1 where the relaxation has none."""
        keys = self.system.ring.keys(monomials, self.degree).view(np.uint64)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, -1)

    def _register(self, exact: np.ndarray, constraint: int | None) -> int:
        """Number a constraint's coefficients, scaled by a power of 2 if they are far from 1."""
        largest = max(map(abs, exact))
        exponent = largest.p.bit_length() - largest.q.bit_length()
        factor = ONE if constraint is None or 0 <= exponent <= 8 else Rational(2) ** -exponent
        self.factors[constraint] = factor
        self._exact.append(exact * factor)
        self._term_count += len(exact)
        return self._term_count - len(exact)

    def _multiply_cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ring = self.system.ring
        left, right = self.blocks.sides()
        factors = [np.take(self.rows.T, side, axis=1).T for side in (left, right)]
        cell, term = np.arange(len(left), dtype=np.int32), np.zeros(len(left), np.int32)
        used = sorted({part.constraint for part in self.parts if part.constraint is not None})
        if used:
            first, count, listed = self._weights(used, left, right)
            cell = np.repeat(cell, count)
            term = ((first - np.cumsum(count) + count)[cell] + np.arange(len(cell))).astype(np.int32)
            factors = [*(factor[cell] for factor in factors), listed[term]]
        products, alive = ring.multiply(*factors)
        return (cell, term, products) if alive.all() else (cell[alive], term[alive], products[alive])

    def _weights(self, used: list[int], left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each cell, the first coefficient that localises it and their count; and all their monomials."""
        system, starts = self.system, dict[int | None, int]({None: 0})
        listed = [np.zeros((1, 0), system.ring.dtype)]
        for number in used:
            entries = system.matrices.get(number, [system.inequalities[number]])
            self._register(np.concatenate([terms.exact for terms in entries]), number)
            starts[number] = len(listed)
            listed += [terms.monomials for terms in entries]
        pairs = [(starts[part.constraint], system.copies(part.constraint)) for part in self.parts]
        start, copies = np.repeat(pairs, self.blocks.sizes, axis=0).T
        components = np.zeros(self.blocks.row_count, int)
        for part, own in (
            zip(self.parts, self.blocks.split(components), strict=True) if system.matrices else ()
        ):
            own[:] = 0 if part.components is None else part.components
        entry, counts = (
            (start + copies * components)[left] + components[right],
            np.array(list(map(len, listed))),
        )
        width = max(monomials.shape[1] for monomials in listed)
        return (
            (np.cumsum(counts) - counts)[entry],
            counts[entry],
            np.vstack([widen(m, width) for m in listed]),
        )

    def _multiply_equations(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, terms = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        products = [np.zeros((0, self.degree), self.system.ring.dtype)]
        for start, equation in zip(self.equation_starts, self.layout.equations, strict=False):
            checkpoint("building the relaxation")
            multiple, term, product = expand(self.system.ring, equation)
            rows.append(start + multiple)
            terms.append(self._register(equation.polynomial.exact, equation.constraint) + term)
            products.append(widen(product, self.degree))
        return np.concatenate(rows), np.concatenate(terms), np.vstack(products)


def _unique(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys in order, a place of each, and each key's number. Dense keys need no sort."""
    span = int(keys.max()) + 1
    if span > 8 * len(keys):
        distinct, first, index = np.unique(keys, return_index=True, return_inverse=True)
        return distinct, first, index.astype(np.int32)
    signed = keys.view(np.int64)
    table = np.full(span, -1, np.int32)
    table[signed] = np.arange(len(keys), dtype=np.int32)
    present = np.flatnonzero(table >= 0)
    places = table[present]
    table[present] = np.arange(len(present), dtype=np.int32)
    return present.view(np.uint64), places, table[signed]
