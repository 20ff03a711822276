"""Gaussian elimination over GF(2)."""

from typing import Generic, TypeVar

import numpy as np

# A row is the set of its columns where rows stay sparse, and their bit mask where they fill in.
Parity = TypeVar("Parity", set[int], int)


class ParityEchelon(Generic[Parity]):
    """Homogeneous equations in echelon form. `rows` maps each pivot, a row's last column, to that row."""

    def __init__(self) -> None:
        self.rows: dict[int, Parity] = {}

    def add(self, row: Parity) -> None:
        """A set is used up."""
        while row:
            pivot = row.bit_length() - 1 if isinstance(row, int) else max(row)
            if pivot not in self.rows:
                self.rows[pivot] = row
                return
            row ^= self.rows[pivot]

    def complete(self, values: np.ndarray) -> None:
        """Overwrite `values[pivot]` for each pivot so that every row's entries XOR to 0, bit by bit."""
        for pivot in sorted(self.rows):
            values[pivot] = 0
            values[pivot] = np.bitwise_xor.reduce(values[_columns(self.rows[pivot])], axis=0)


def _columns(row: set[int] | int) -> np.ndarray:
    if isinstance(row, set):
        return np.fromiter(row, np.int64, len(row))
    packed = np.frombuffer(row.to_bytes(row.bit_length() // 8 + 1, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))
