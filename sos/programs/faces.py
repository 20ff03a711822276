"""Guess the rational face of the cone that holds every solution of a Gram system.

A PSD matrix that is orthogonal to all solutions has its range in their kernels. A wrong guess at that
range can lose solutions, but never gives a false one.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from flint import fmpq_mat
from scipy import linalg

from sos.certify.kernel import rational_row_space
from sos.conic import integers
from sos.programs.gram_system import GramBlock, GramSystem, UnmatchedError
from sos.programs.numeric import Numeric

_SPECTRAL_GAP = 100  # between eigenvalues that count as positive and as zero
_ERRORS = (1e-4, 1e-6, 1e-8, 1e-10)  # tried in turn as the accuracy of a kernel
_LATTICE_ROWS = 70  # past this, lattice reduction is slow and double precision too short for it


def smaller_systems(numeric: Numeric, exposing: np.ndarray) -> Iterator[GramSystem]:
    """Distinct guesses, the likeliest first."""
    system, seen = numeric.system, {_signature(numeric.system.blocks)}
    for blocks in _guesses(numeric, exposing):
        if (signature := _signature(blocks)) not in seen:
            seen.add(signature)
            with suppress(UnmatchedError):
                smaller = GramSystem(blocks, system.free, system.target).pruned()
                if smaller.independent_equations:
                    yield smaller


def _signature(blocks: list[GramBlock]) -> tuple[frozenset[str], ...]:
    return tuple(frozenset(map(str, block.basis.values())) for block in blocks)


def _guesses(numeric: Numeric, exposing: np.ndarray) -> Iterator[list[GramBlock]]:
    shape, blocks = numeric.shape, numeric.system.blocks
    spectra = [np.linalg.eigh(matrix) for matrix in shape.matrices(exposing)]
    levels = np.sort(np.concatenate([[0], *(values for values, _ in spectra)]))[::-1]
    levels = np.maximum(levels, 1e-10 * levels[0])
    units = np.split(numeric.row_units, shape.row_starts[1:-1])
    # The first gaps are the safest: small eigenvalues have inaccurate vectors, and a later round finds them.
    for cut in np.flatnonzero(levels[:-1] > _SPECTRAL_GAP * levels[1:]):
        kernels = [
            vectors[:, values > levels[cut] / 2] / unit[:, None]
            for (values, vectors), unit in zip(spectra, units, strict=True)
        ]
        yield list(map(_by_simple_entries, blocks, kernels))
        for error in _ERRORS:
            yield [_by_lattice(block, kernel, error) for block, kernel in zip(blocks, kernels, strict=True)]


def _by_simple_entries(block: GramBlock, kernel: np.ndarray) -> GramBlock:
    if not kernel.size or (found := rational_row_space(kernel.T)) is None:
        return block
    names = list(block.basis)
    rows = zip(*found, strict=True)
    return block.orthogonal_to(
        {names[pivot]: {names[i]: value for i, value in row.items()} for pivot, row in rows}
    )


def _by_lattice(block: GramBlock, kernel: np.ndarray, error: float) -> GramBlock:
    """Keep the short integer vectors that are orthogonal to the kernel, which may be irrational."""
    if not kernel.size or len(kernel) > _LATTICE_ROWS:
        return _by_simple_entries(block, kernel)
    vectors, names = integers.relations(np.linalg.qr(kernel)[0], error), list(block.basis)
    if not len(vectors):
        return block.without(set(names)) if kernel.shape[1] == len(kernel) else block
    # Make them the identity on some rows, so that a Gram matrix's part on the face is a submatrix.
    kept = np.sort(linalg.qr(vectors.astype(float), mode="r", pivoting=True)[1][: len(vectors)])
    rows = fmpq_mat(vectors[:, kept].tolist()).solve(fmpq_mat(vectors.tolist())).tolist()
    columns = ({name: value for name, value in zip(names, row, strict=True) if value} for row in rows)
    return block.spanned_by(dict(zip((names[k] for k in kept), columns, strict=True)))
