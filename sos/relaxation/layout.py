"""Which squares and multipliers a relaxation has: the one choice in which its variants differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sos.conic.echelon import Echelon, gather_rows
from sos.relaxation.ring import Ring, Terms, degrees
from sos.relaxation.system import System


@dataclass(frozen=True, eq=False)
class Block:
    """A moment matrix on these monomials, localised by the inequality numbered `constraint` if any."""

    basis: np.ndarray
    constraint: int | None = None


@dataclass(frozen=True, eq=False)
class Equation:
    """E[polynomial * m] = 0 for each monomial m of `multiples`.

    `constraint` numbers the problem's equality. It is None for an equation that only positivity forces,
    which may shape a pseudo-expectation but not a proof.
    """

    polynomial: Terms
    multiples: np.ndarray
    constraint: int | None


@dataclass(frozen=True, eq=False)
class Layout:
    blocks: Sequence[Block]
    equations: Sequence[Equation]
    sparsity: str | None = None  # the name of a reduction that can weaken the bound


def dense_layout(
    system: System, degree: int, limit: float = np.inf, split: bool = True, drop: bool = True
) -> Layout:
    """Every multiplier up to this degree, split by sign symmetry, without the rows that equalities fix.

    `split` and `drop` can turn those two steps off.
    Raises TooLarge if a basis has more than `limit` monomials.
    """
    ring = system.ring
    sign_class = system.signs.of if split else lambda monomials: np.zeros(len(monomials))
    bases: dict[int, np.ndarray] = {}

    def basis(order: int, most: float) -> np.ndarray:
        if order not in bases:
            bases[order] = ring.basis(order, limit=most)
        return bases[order]

    def block_bases(order: int) -> list[np.ndarray]:
        """An equality g puts g*m into the kernel, which would leave no interior point: drop a row each."""
        kernel = [
            Equation(terms, basis(spare, limit), number)
            for number, terms in system.equalities.items()
            if drop and (spare := system.spare_degree(number, order)) >= 0
        ]
        rows = independent_rows(ring, basis(order, limit), kernel, system.is_bounded)
        return split_by(rows, sign_class(rows))

    orders = {None: degree // 2} | {
        number: system.spare_degree(number, degree) // 2 for number in system.inequalities
    }
    parts = {order: block_bases(order) for order in set(orders.values())}
    blocks = [Block(part, number) for number, order in orders.items() for part in parts[order]]
    equations = []
    for number, terms in system.equalities.items():
        equation = Equation(terms, basis(system.spare_degree(number, degree), limit * limit / 16), number)
        equations.append(sign_matched(system, equation) if split else equation)
    return Layout(blocks, equations)


def sign_matched(system: System, equation: Equation) -> Equation:
    """Without the multiples whose moments sign symmetry sets to zero anyway."""
    kept = system.signs.of(equation.multiples) == system.signs.of(equation.polynomial.monomials[:1])
    return Equation(equation.polynomial, equation.multiples[kept], equation.constraint)


def split_by(rows: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Group rows by their label, keeping their order."""
    order = np.argsort(labels, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(labels[order])) + 1) if len(rows) else []


def expand(ring: Ring, equation: Equation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The non-zero products of an equation: for each its multiple's index, term's index and monomial."""
    terms = equation.polynomial.monomials
    multiple, term = np.divmod(np.arange(len(equation.multiples) * len(terms)), len(terms))
    products, alive = ring.multiply(equation.multiples[multiple], terms[term])
    return multiple[alive], term[alive], products[alive]


def independent_rows(
    ring: Ring, basis: np.ndarray, kernel: Sequence[Equation], lowest: bool = True
) -> np.ndarray:
    """A part of `basis` that spans it modulo the kernel's polynomials, which must lie in its span.

    With `lowest`, rows of low degree go first. On a sphere or slice that is homogenisation, which keeps the
    symmetry between the variables and with it the conditioning. Pruning needs the other order.
    """
    if not kernel:
        return basis
    order = np.argsort(degrees(basis), kind="stable")
    if not lowest or not all(map(_has_sizeable_lowest_term, kernel)):
        order = order[::-1]
    width = basis.shape[1]
    keys = ring.keys(basis[order], width)
    sorter = np.argsort(keys)
    echelon = Echelon()
    for equation in kernel:
        multiple, term, products = expand(ring, equation)
        columns = sorter[np.searchsorted(keys, ring.keys(products, width), sorter=sorter)]
        for row in gather_rows(multiple, columns, equation.polynomial.exact[term]).values():
            echelon.add(row)
    return np.delete(basis, order[list(echelon.rows)], axis=0)


def _has_sizeable_lowest_term(equation: Equation) -> bool:
    sizes, levels = np.abs(equation.polynomial.floats), degrees(equation.polynomial.monomials)
    return bool(sizes[levels == levels.min()].max() >= 1e-2 * sizes.max())
