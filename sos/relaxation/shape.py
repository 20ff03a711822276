"""A relaxation's sizes: counted in its tables, or estimated from its layout before they are built."""

from dataclasses import dataclass

import numpy as np

from sos.relaxation.layout import Layout
from sos.relaxation.ring import degrees
from sos.relaxation.system import System
from sos.relaxation.tables import Tables
from sos.solvers.run import BlockSizes, Shape, distinct_counts

_SAMPLES_PER_ROOT = 16  # times the root of the number of products, so that over a hundred pairs coincide


@dataclass(frozen=True, eq=False)
class Products(BlockSizes):
    """How many products of monomials a layout's tables take, before the rules make some of them zero."""

    terms: np.ndarray  # of the inequality of each block that is not empty; 1 for a moment matrix
    multiples: np.ndarray  # of each equation
    lengths: np.ndarray  # its terms

    @classmethod
    def of(cls, system: System, layout: Layout) -> "Products":
        lengths = {None: 1} | {number: len(terms.exact) for number, terms in system.inequalities.items()}
        blocks = [(len(part.basis), lengths[part.constraint]) for part in layout.blocks if len(part.basis)]
        equations = [(len(each.multiples), len(each.polynomial.exact)) for each in layout.equations]
        return cls(*(side for pairs in (blocks, equations) for side in np.array(pairs, int).reshape(-1, 2).T))

    @property
    def parts(self) -> int:
        return len(self.sizes) + len(self.multiples)

    @property
    def triangles(self) -> np.ndarray:
        return self.sizes * (self.sizes + 1.0) / 2

    @property
    def in_blocks(self) -> float:
        return float(self.triangles @ self.terms)

    @property
    def in_equations(self) -> float:
        return float(self.multiples.astype(float) @ self.lengths)

    @property
    def total(self) -> float:
        return self.in_blocks + self.in_equations


def counted_shape(tables: Tables) -> Shape:
    blocks, cells = tables.blocks, tables.cells
    owners = np.repeat(np.arange(len(blocks.sizes)), blocks.sizes * (blocks.sizes + 1) // 2)
    lengths = np.bincount(tables.equations.row).astype(float)
    on_diagonal = np.count_nonzero((tables.upper == tables.lower)[cells.row])
    return Shape(
        blocks.sizes,
        distinct_counts(owners[cells.row], cells.moment, len(blocks.sizes), tables.moment_count),
        tables.moment_count,
        2 * len(cells.row) - int(on_diagonal),
        int(np.count_nonzero(np.bincount(cells.row) > 1)),
        int(np.count_nonzero(lengths)),
        int(lengths.sum()),
        float(lengths @ lengths),
    )


def sampled_shape(system: System, degree: int, layout: Layout, products: Products) -> Shape:
    """Multiply out a random sample. How often its monomials coincide tells how many there are in all."""
    ring, random = system.ring, np.random.default_rng(0)
    parts = [part for part in layout.blocks if len(part.basis)]
    one = np.zeros((1, 0), ring.dtype)
    weights = [one if p.constraint is None else system.inequalities[p.constraint].monomials for p in parts]
    bases = [part.basis for part in parts]
    factors = (
        bases + [each.multiples for each in layout.equations],
        bases + [one] * len(layout.equations),
        weights + [each.polynomial.monomials for each in layout.equations],
    )
    counts = np.concatenate(
        [products.triangles * products.terms, products.multiples * 1.0 * products.lengths]
    )
    samples = int(_SAMPLES_PER_ROOT * products.total**0.5)
    owners = np.repeat(np.arange(len(counts)), random.multinomial(samples, counts / products.total))
    monomials, alive = ring.multiply(*(_draw(arrays, owners, random) for arrays in factors))
    # Monomials of one degree arise about equally often, which the estimate needs.
    keys, levels = ring.keys(monomials[alive], degree), degrees(monomials[alive])
    distinct = sum(_population(keys[levels == level]) for level in np.unique(levels))
    in_block = owners < len(parts)
    kept, kept_in_equations = (
        float(alive[side].mean()) if side.any() else 1 for side in (in_block, ~in_block)
    )
    moments = int(min(distinct, products.total * alive.mean()))
    moments = max(moments, len(system.cost.exact), 2 * int(products.sizes.max(initial=1)) - 1)

    # A block reads no more moments than it has products, or than its variables have monomials.
    letters = [
        np.concatenate([basis.ravel(), weight.ravel(), [0]])
        for basis, weight in zip(bases, weights, strict=True)
    ]
    holders = np.repeat(np.arange(len(parts)), list(map(len, letters)))
    variables = (
        distinct_counts(holders, np.concatenate([np.zeros(0, int), *letters]), len(parts), ring.count + 1) - 1
    )
    monomials = np.rint(np.prod(1 + variables[:, None] / np.arange(1, degree + 1), axis=1))  # a binomial
    widths = np.minimum(np.minimum(kept * counts[: len(parts)], monomials), moments)
    order = np.argsort(-products.sizes, kind="stable")
    return Shape(
        products.sizes[order],
        np.ceil(widths[order]).astype(np.int64),
        moments,
        int(kept * (products.sizes**2.0 @ products.terms)),
        int(products.triangles[products.terms > 1].sum()),
        int(products.multiples.sum()),
        int(kept_in_equations * products.in_equations),
        float(products.multiples @ (kept_in_equations * products.lengths) ** 2.0),
    )


def _population(sample: np.ndarray) -> float:
    """Chao's estimate of how many distinct values there are, from those drawn once and twice."""
    times = np.bincount(np.unique(sample, return_counts=True)[1], minlength=3)
    return float(times.sum() + times[1] * (times[1] - 1.0) / (2 * times[2] + 2))


def _draw(arrays: list[np.ndarray], owners: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random monomial of each owner's array. The owners ascend."""
    lengths = np.fromiter(map(len, arrays), np.int64, len(arrays))
    places = random.integers(lengths[owners])
    used, starts = np.unique(owners, return_index=True)
    width = max(arrays[owner].shape[1] for owner in used.tolist())
    drawn = np.zeros((len(owners), width), arrays[0].dtype)
    for owner, start, stop in zip(
        used.tolist(), starts.tolist(), [*starts[1:].tolist(), len(owners)], strict=True
    ):
        drawn[start:stop, width - arrays[owner].shape[1] :] = arrays[owner][places[start:stop]]
    return drawn
