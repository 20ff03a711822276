"""Guess the rational kernel of a nearly singular float matrix. A wrong guess never gives a false proof."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import numpy as np
from scipy import linalg

from sos.algebra.numbers import to_float
from sos.conic import integers
from sos.conic.program import Bases

_ERRORS = (1e-2, 1e-4, 1e-6, 1e-9, 1e-12)  # tried in turn as the accuracy of a kernel
_WHOLE = 2e-4  # the error that a whole entry may have
_DENOMINATORS = ((12, 2e-4), (200, 1.2e-5))  # of simple entries, with the error that each may have
_LATTICE_ROWS = 130  # past this, lattice reduction is slow and double precision too short for it

_simple_fraction = lru_cache(1000)(integers.simple_fraction)


def spectral_splits(spectra: list[np.ndarray], least_ratio: float, floor: float = 1e-15) -> list[float]:
    """Levels inside the clear gaps of a spectrum whose scale is 1, the widest gap first."""
    ordered = np.sort(np.abs(np.concatenate([[1.0], *spectra])))[::-1].clip(min=floor)
    ratios = ordered[:-1] / ordered[1:]
    return [
        float(np.sqrt(ordered[k] * ordered[k + 1]))
        for k in np.argsort(-ratios)[:3]
        if ratios[k] > least_ratio
    ]


def rational_complements(spaces: list[np.ndarray], errors: tuple[float, ...] = _ERRORS) -> Iterator[Bases]:
    """Distinct guesses at integer bases of the orthogonal complements of these columns' spans."""
    seen: list[Bases] = []
    for error in chain([None], errors):
        bases = []
        for space in spaces:
            basis = _by_simple_entries(space) if error is None else rational_part(space, error)
            if basis is None or len(basis) + space.shape[1] < len(space):
                break
            bases.append(basis)
        else:
            if not any(all(map(_span_the_same, bases, other)) for other in seen):
                seen.append(bases)
                yield bases


def rational_part(space: np.ndarray, error: float) -> np.ndarray:
    """Short integer vectors that are orthogonal to these columns. An irrational span has too few."""
    if len(space) <= _LATTICE_ROWS:
        return integers.relations(np.linalg.qr(space)[0], error)
    basis = _by_simple_entries(space)
    return np.zeros((0, len(space)), np.int64) if basis is None else basis


def _span_the_same(first: np.ndarray, second: np.ndarray) -> bool:
    return np.array_equal(first, second) or len(integers.independent(np.vstack([first, second]))) == len(
        first
    )


def _by_simple_entries(space: np.ndarray) -> np.ndarray | None:
    if (found := simple_echelon(space.T)) is None:
        return None
    basis = np.eye(len(space), dtype=np.int64).astype(object)
    basis[:, found[0]] = -found[1].T
    rows = [integers.cleared(row)[0] for row in np.delete(basis, found[0], axis=0)]
    return np.array(rows).reshape(-1, len(space)) if rows else np.zeros((0, len(space)), np.int64)


def simple_echelon(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Pivot columns, and rows of simple fractions that are the identity on them and span about the same."""
    if not len(vectors):
        return np.zeros(0, int), np.zeros(vectors.shape, object)
    pivots = linalg.qr(vectors, mode="r", pivoting=True)[1][: len(vectors)]
    reduced = np.linalg.solve(vectors[:, pivots], vectors)
    nearest = np.rint(reduced)
    rows = nearest.astype(np.int64).astype(object)
    for i, j in np.argwhere(np.abs(reduced - nearest) > _WHOLE).tolist():
        for limit, error in _DENOMINATORS:
            rows[i, j] = _simple_fraction(round(float(reduced[i, j]), 7), limit)
            if abs(to_float(rows[i, j]) - reduced[i, j]) <= error:
                break
        else:
            return None
    return pivots, rows
