"""Sign symmetry: flipping some variables may leave a problem unchanged, which splits its matrices."""

from collections.abc import Iterable, Iterator

import numpy as np

from sos.budget import checkpoint
from sos.conic.gf2 import ParityEchelon
from sos.relaxation.domain import Kind
from sos.relaxation.ring import Ring


class SignClasses:
    """Labels monomials so that two share a label when every symmetric flip treats them alike.

    Averaging over the flips sets each moment with a non-zero label to 0, and loses nothing.

    The flips are the vectors over GF(2) that are orthogonal to the problem's parity patterns. A
    variable's label is its entry in 63 random flips, and a monomial's is the XOR over its factors.
    """

    def __init__(self, ring: Ring, invariant: Iterable[np.ndarray], uniform: Iterable[np.ndarray]) -> None:
        """`invariant` monomials must keep their sign; those of each `uniform` array must flip together."""
        self._patterns = ParityEchelon[set[int]]()
        self._random = np.random.default_rng(0).integers(1, 2**63, ring.count + 1)
        self._random[0] = 0
        self._labels = self._random.copy()
        bits = np.flatnonzero(ring.domain.kinds == Kind.BIT)[:, None] + 1
        ratios = (np.hstack([part, np.tile(part[0], (len(part), 1))]) for part in uniform if len(part))
        fresh = 0
        for patterns in _chunks([bits, *invariant, *ratios]):
            checkpoint("sign symmetry")
            for pattern in patterns[self.of(patterns) != 0].tolist():
                self._patterns.add({k for k in pattern if k and pattern.count(k) % 2})
                fresh += 1
            if 4 * fresh > len(self._patterns.rows):  # stale labels only let through redundant patterns
                self._relabel()
                fresh = 0
        self._relabel()

    def _relabel(self) -> None:
        self._labels = self._random.copy()
        self._patterns.complete(self._labels)

    def of(self, monomials: np.ndarray) -> np.ndarray:
        return np.bitwise_xor.reduce(self._labels[monomials], axis=1)


def _chunks(arrays: list[np.ndarray]) -> Iterator[np.ndarray]:
    for array in arrays:
        start = 0
        while start < len(array):
            step = max(64, min(start, 4096))
            yield array[start : start + step]
            start += step
