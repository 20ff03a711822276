"""The user's say on a relaxation's size: a limit on the rows of a block, or the rows themselves."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sos.algebra import Polynomial, Problem, to_polynomial
from sos.algebra.names import shorten
from sos.budget import GB, TooLarge, bytes_left, fits
from sos.certificate.limits import MAX_MATRIX_SIZE
from sos.errors import InputError, LimitError
from sos.relaxation.build import is_affordable, within
from sos.relaxation.estimate import BYTES_PER_CELL
from sos.relaxation.partial import PARTIAL, chosen_layout, first_rows, given_layout, leading, neighbours
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.system import System

_LEAST_SIZE = 3  # 1, and the two halves of a term
_CLASSES = 32  # of signs, into which a whole basis may split and still be tried


class Growing(Relaxation):
    """Stands for the last round of a basis that grows from `first` to blocks of `most` rows.

    The rows are the first that come, so only its size is that of the last round.
    """

    def __init__(self, system: System, degree: int, most: int) -> None:
        self.first = rows = first_rows(system, degree, most)
        for _ in range(degree // 2 - 1):
            rows = self.extended(system, rows, neighbours(system.ring, rows), most)
        self.most, self.can_grow = most, len(rows) > len(self.first)
        super().__init__(system, degree + degree % 2, chosen_layout(system, degree, rows, most))

    def extended(self, system: System, rows: np.ndarray, ranked: np.ndarray, size: int) -> np.ndarray:
        """With the first of the ranked rows that fit blocks of this size. In all, that many are added."""
        return leading(system, np.vstack([rows, ranked]), size)[: len(self.first) + size]


@dataclass(frozen=True, eq=False)
class Size:
    max_size: int | None = None
    basis: tuple[Polynomial, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.max_size or self.basis)

    def allows(self, whole: Relaxation) -> bool:
        return not self.basis and whole.matrix_size <= (self.max_size or whole.matrix_size)

    def relaxation(self, system: System, degree: int) -> Relaxation | None:
        """The whole one if it keeps to this size. None if the memory that is left is too little."""
        most = self.max_size or len(self.basis)
        whole = within(system, degree, "none", _CLASSES * most)
        if whole and self.allows(whole):
            return whole
        if not fits(memory=BYTES_PER_CELL * most**2):
            return None
        if self.basis:
            relaxation = Relaxation(system, degree, given_layout(system, degree, self.basis))
            if whole and relaxation.has_monomial_rows and self._is_whole(relaxation):
                return whole
        else:
            relaxation = self._on_cliques(system, degree, most) or Growing(system, degree, most)
        return relaxation if is_affordable(relaxation) else None

    def _is_whole(self, relaxation: Relaxation) -> bool:
        ring = relaxation.ring
        count = len(
            np.unique(
                np.concatenate(
                    [ring.keys(t.monomials, relaxation.degree) for t in ring.terms_of_each(self.basis)]
                )
            )
        )
        try:
            return len(ring.basis(relaxation.degree // 2, limit=count)) == count
        except TooLarge:
            return False

    @staticmethod
    def _on_cliques(system: System, degree: int, most: int) -> Relaxation | None:
        """Where one block cannot hold the variables, those that occur together say more than any others."""
        split = within(system, degree, "correlative", 10 * most + 1000) if system.ring.count >= most else None
        if split and split.matrix_size <= most:
            return Relaxation(system, split.degree, replace(split.layout, sparsity=PARTIAL))
        return None

    def refusal(self) -> LimitError:
        rows, fix = (
            (len(self.basis), "Give fewer") if self.basis else (self.max_size, "Lower max_size (--max-size)")
        )
        return LimitError(
            f"Blocks of {rows:,} rows need more than the {max(0, bytes_left()) / GB:.2g} GB of memory that "
            f"are available. {fix}."
        )


def require_size(problem: Problem, max_size: Any, basis: Any, sparsity: str) -> Size:
    if max_size is None and basis is None:
        return Size()
    if max_size is not None and basis is not None:
        raise InputError("max_size lets sos choose the rows, and basis gives them. Keep one.")
    if sparsity not in ("auto", "none"):
        raise InputError(
            f"The sparsity {sparsity!r} chooses the rows too. Leave it out with max_size or basis."
        )
    return Size(require_max_size(max_size)) if basis is None else Size(basis=_polynomials(problem, basis))


def require_max_size(value: Any) -> int:
    if not isinstance(value, numbers.Integral) or value < _LEAST_SIZE:
        raise InputError(
            f"max_size must be a whole number of rows, at least {_LEAST_SIZE}, not {shorten(repr(value))}."
        )
    return min(int(value), MAX_MATRIX_SIZE)


def _polynomials(problem: Problem, basis: Any) -> tuple[Polynomial, ...]:
    if isinstance(basis, str | Polynomial) or not isinstance(basis, Iterable):
        raise InputError('The basis must be a list of polynomials, such as [1, x, y, "x*y"].')
    declared = set(problem.variables)
    items = (item for part in basis for item in (part.flat if isinstance(part, np.ndarray) else [part]))
    rows = tuple(filter(None, (to_polynomial(item, declared) for item in items)))
    if stray := set().union(*(row.names() for row in rows)) - declared:
        raise InputError(f"The basis names {min(stray)!r}, which is no variable of the problem. Correct it.")
    if not rows:
        raise InputError("The basis is empty. Give at least one polynomial that is not 0.")
    if len(rows) > MAX_MATRIX_SIZE:
        raise LimitError(f"The basis passes the limit of {MAX_MATRIX_SIZE:,} rows. Give fewer.")
    return rows
