"""Matrix inequalities, from arrays of polynomials or of their means."""

import dis
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, combinations, pairwise, product
from types import CodeType, FrameType
from typing import Any

import numpy as np

from sos.algebra.constraint import Constraint
from sos.algebra.mean import MIXED, Mean
from sos.algebra.names import shorten
from sos.algebra.numbers import Rational, is_number
from sos.errors import InputError, UsageError

_USE_ARRAY = "Make the matrix with sos.array(rows), and then write A >> B."


def semidefinite(rows: list[list[Any]], is_mean: bool = False) -> Constraint:
    """The constraint that this matrix of polynomials, or its mean, is positive semidefinite."""
    size = len(rows)
    if not size or any(len(row) != size for row in rows):
        raise InputError("A matrix inequality needs a square matrix. Check the lengths of its rows.")
    for i, j in combinations(range(size), 2):
        if rows[i][j].terms != rows[j][i].terms:
            raise InputError(
                f"A matrix inequality needs a symmetric matrix, but entry ({i}, {j}) is "
                f"{shorten(str(rows[i][j]))} and entry ({j}, {i}) is {shorten(str(rows[j][i]))}. "
                "If that is rounding error, use (M + M.T) / 2."
            )
    is_mean = is_mean and any(entry.degree for entry in chain(*rows))
    if size == 1:
        return Constraint(rows[0][0], ">=", is_mean)
    # An irregular vector keeps the entries' terms from cancelling.
    v = [Rational(1021 + (37 * k * k + 11 * k) % 509, 1024 * round(size**0.5)) for k in range(size)]
    form = rows[0][0].from_terms(
        (monomial, value * v[i] * v[j])
        for i, j in product(range(size), repeat=2)
        for monomial, value in rows[i][j].terms.items()
    )
    return Constraint(form, ">=", is_mean, tuple(map(tuple, rows)))


def dominates(larger: Any, smaller: Any) -> Constraint:
    """What `larger >> smaller` gives. Each is a matrix, or the number 0."""
    from sos.algebra.arrays import exact_array, is_sparse  # checking a file does without them

    sides = [np.asarray(side.toarray() if is_sparse(side) else side) for side in (larger, smaller)]
    if any(side.ndim == 0 and not (is_number(side.item()) and side.item() == 0) for side in sides):
        raise InputError("One side of >> is a matrix and the other is not. Use 0, or t * np.eye(n) for t.")
    shapes = {side.shape for side in sides if side.ndim}
    if len(shapes) != 1 or len(min(shapes)) != 2:
        raise InputError(
            f">> compares two square matrices of one size, not {' and '.join(map(str, sorted(shapes)))}. "
            "To compare entry by entry, use >=."
        )
    left, right = (side if side.dtype == object else exact_array(side) for side in sides)
    cells = left - right
    if is_mean := any(isinstance(cell, Mean) for cell in cells.flat):
        if any(hasattr(cell, "from_sums") and cell.degree for cell in cells.flat):
            raise UsageError(MIXED)
        cells = np.frompyfunc(lambda cell: cell.inside if isinstance(cell, Mean) else cell, 1, 1)(cells)
    known = [cell for cell in cells.flat if hasattr(cell, "from_sums")]
    if not known or not all(hasattr(cell, "from_sums") or is_number(cell) for cell in cells.flat):
        raise InputError(f"A matrix inequality needs polynomials and numbers as entries. {_USE_ARRAY}")
    zero = known[0].constant(0)
    return semidefinite([[zero + cell for cell in row] for row in cells.tolist()], is_mean)


@dataclass(frozen=True, eq=False)
class Entry(Constraint):
    """NumPy applies >> to an array of its own entry by entry, and `Problem` puts these together again.

    Between two integers, >> shifts bits. So the matrix's integers survive only in `M >> 0` and `M << 0`,
    and there `sign` says which of the two it was.
    """

    sign: int = 0


def entry(difference: Any, sign: int, caller: FrameType) -> Entry:
    return Entry(difference, ">=", sign=sign * (caller.f_lasti in _after_zero(caller.f_code)))


@lru_cache(4)
def _after_zero(code: CodeType) -> set[int]:
    """The places of the operators whose right side is written as 0."""
    return {
        operator.offset
        for operand, operator in pairwise(dis.get_instructions(code))
        if operand.opname in ("LOAD_CONST", "LOAD_SMALL_INT")
        and operand.argval == 0
        and operator.opname == "BINARY_OP"
        and not operator.is_jump_target
    }


def from_entries(cells: np.ndarray) -> Constraint:
    known = [cell for cell in cells.flat if isinstance(cell, Entry)]
    if len(known) < cells.size and not known[0].sign:
        raise InputError(
            f"NumPy has applied >> to the matrix's integers, and shifted their bits. {_USE_ARRAY}"
        )
    whole = np.frompyfunc(lambda c: c.polynomial if isinstance(c, Entry) else known[0].sign * c, 1, 1)(cells)
    return dominates(whole, 0)
