"""Which further rows would add most to a partial basis, judged on its moments alone.

A row c has some known moments b with the present rows, whose matrix is M. If b' M^-1 b, on those rows, is
above E[c^2], then no choice of its other moments keeps the matrix PSD. The excess is its score.
"""

import numpy as np

from sos.budget import afford
from sos.moments.maps import MomentMap

_STEPS = 10  # of conjugate gradients, which approach b' M^-1 b from below
_RIDGE = 0.01  # of the diagonal, since M is singular and only nearly PSD
_MAX_CELLS, _BATCH = 15_000_000, 2_000_000


def ranked_rows(moments: MomentMap, rows: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The candidates, best first. Of too many to score, those that 1 alone explains best are kept."""
    squares = moments.products(candidates, candidates, strict=False)
    squares = np.where(np.isnan(squares), np.inf, squares)
    means = np.nan_to_num(moments.products(candidates, strict=False))
    kept = np.argsort(-(means**2) / np.maximum(squares, 1e-9), kind="stable")[
        : max(2 * len(rows), _MAX_CELLS // len(rows))
    ]
    afford("scoring the rows", (1e-7 + 2e-10 * len(rows)) * len(rows) * len(kept), 100 * _BATCH)
    matrix = np.nan_to_num(moments.table(rows, rows, strict=False)).astype(np.float32)
    parts = np.array_split(candidates[kept], 1 + len(kept) * len(rows) // _BATCH)
    explained = [
        _explained(matrix, moments.table(part, rows, strict=False).astype(np.float32)) for part in parts
    ]
    return candidates[kept[np.argsort(squares[kept] - np.concatenate(explained), kind="stable")]]


def _explained(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each b, with NaN where it is unknown: b' M^-1 b."""
    diagonal = np.maximum(matrix.diagonal(), 1e-4 * matrix.diagonal().mean())
    matrix, inverse = matrix + _RIDGE * np.diag(diagonal), ~np.isnan(columns) / diagonal
    columns = np.nan_to_num(columns)
    solution, direction, residual, previous = (
        np.zeros_like(columns),
        np.zeros_like(columns),
        columns.copy(),
        np.float32(1),
    )
    for _ in range(_STEPS):
        step = inverse * residual
        energy = np.vecdot(residual, step)[:, None] + 1e-30
        direction *= energy / previous
        direction += step
        image, previous = direction @ matrix, energy
        length = energy / np.maximum(np.vecdot(direction, image)[:, None], _RIDGE * energy)
        solution += length * direction
        residual -= length * image
    return np.vecdot(columns, solution)
