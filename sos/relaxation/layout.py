"""Which squares and multipliers a relaxation has: the one choice in which its variants differ."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import nmod_mat

from sos.budget import TooLarge, checkpoint, fits
from sos.conic.echelon import Echelon, Row, gather_rows
from sos.relaxation.ring import Ring, Terms, degrees
from sos.relaxation.system import System

_BYTES_PER_EXACT_ENTRY = 150
_QUICK = 0.1  # seconds
_PRIME = 67_108_859
_STAGE = "choosing the rows"


@dataclass(frozen=True, eq=False)
class Block:
    """A moment matrix on these monomials, localised by the inequality numbered `constraint` if any.

    With `combinations`, a matrix of integers, its rows are those combinations of the monomials.
    On a matrix inequality, each row also has one of its `components`; until they are set, each has all.
    """

    basis: np.ndarray
    constraint: int | None = None
    combinations: np.ndarray | None = None
    components: np.ndarray | None = None

    def on(self, kept: np.ndarray) -> "Block":
        components = None if self.components is None else self.components[kept]
        return replace(self, basis=self.basis[kept], components=components)

    def repeated(self, copies: int) -> "Block":
        if copies == 1 or self.components is not None:
            return self
        mixing = None if self.combinations is None else np.kron(np.eye(copies, dtype=int), self.combinations)
        components = np.repeat(np.arange(copies), len(self.basis))
        return Block(np.tile(self.basis, (copies, 1)), self.constraint, mixing, components)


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
    bases: dict[int, np.ndarray] = {}

    def sign_class(monomials: np.ndarray) -> np.ndarray:
        return system.signs.of(monomials) if split else np.zeros(len(monomials))

    def basis(order: int, most: float) -> np.ndarray:
        if order not in bases:
            bases[order] = ring.basis(order, limit=most)
        return bases[order]

    def block_bases(order: int) -> list[np.ndarray]:
        """An equality g puts g*m into the kernel, which would leave no interior point: drop a row each."""
        kernel = [
            Equation(terms, basis(spare, limit), number)
            for number, terms in system.equalities.items()
            if drop and (spare := system.kernel_degree(number, order)) >= 0
        ]
        rows = independent_rows(ring, basis(order, limit), kernel, system.is_bounded)
        return split_by(rows, sign_class(rows))

    orders = {None: degree // 2} | {
        number: system.spare_degree(number, degree) // 2 for number in system.inequalities
    }
    parts = {order: block_bases(order) for order in set(orders.values())}
    blocks = [Block(part, number) for number, order in orders.items() for part in parts[order]]
    equations = []
    matched: dict[
        tuple[int, float], np.ndarray
    ] = {}  # equations of one degree and sign share their multiples
    for number, terms in system.equalities.items():
        spare, sign = system.spare_degree(number, degree), sign_class(terms.monomials[:1])[0]
        if (spare, sign) not in matched:
            checkpoint(_STAGE)
            multiples = basis(spare, limit * limit / 16)
            matched[spare, sign] = multiples[sign_class(multiples) == sign]
        equations.append(Equation(terms, matched[spare, sign], number))
    return Layout(blocks, equations)


def sign_matched(system: System, equation: Equation) -> Equation:
    """Without the multiples whose moments sign symmetry sets to zero anyway."""
    kept = system.signs.of(equation.multiples) == system.signs.of(equation.polynomial.monomials[:1])
    return Equation(equation.polynomial, equation.multiples[kept], equation.constraint)


def split_by(rows: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Group rows by their label, keeping their order."""
    if len(rows) == 1:
        return [rows]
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
    products = sum(len(each.multiples) * len(each.polynomial.exact) for each in kernel)
    if not fits(memory=_BYTES_PER_EXACT_ENTRY * products):
        raise TooLarge("multiples of the equalities")
    order = np.argsort(degrees(basis), kind="stable")
    if not lowest or not all(map(_has_sizeable_lowest_term, kernel)):
        order = order[::-1]
    width = basis.shape[1]
    keys = ring.keys(basis[order], width)
    sorter = np.argsort(keys)
    rows: list[Row] = []
    for equation in kernel:
        multiple, term, monomials = expand(ring, equation)
        columns = sorter[np.searchsorted(keys, ring.keys(monomials, width), sorter=sorter)]
        rows += gather_rows(multiple, columns, equation.polynomial.exact[term]).values()
        checkpoint(_STAGE)
    return np.delete(basis, order[_heads(rows, len(basis))], axis=0)


def _heads(rows: list[Row], width: int) -> list[int]:
    """The leading columns of an echelon form.

    Sparse elimination is quick unless the rows fill in. Then a dense one, modulo a prime, finds the same.
    """
    echelon, start = Echelon(), time.monotonic()
    seconds, memory = 2e-10 * len(rows) * width * min(len(rows), width), 24 * len(rows) * width
    for row in rows:
        checkpoint(_STAGE)
        echelon.add(dict(row))
        if time.monotonic() > start + _QUICK + seconds / 2 and fits(seconds, memory):
            return _heads_modulo_prime(rows, width)
    return list(echelon.rows)


def _heads_modulo_prime(rows: list[Row], width: int) -> list[int]:
    """An unlucky prime could drop the wrong rows, which would weaken a bound but not make it false."""
    matrix = nmod_mat(len(rows), width, _PRIME)
    for number, row in enumerate(rows):
        for column, value in row.items():
            matrix[number, column] = int(value.p) * pow(int(value.q), _PRIME - 2, _PRIME) % _PRIME
    reduced, rank = matrix.rref()
    heads: list[int] = []
    for column in range(width):
        if len(heads) < rank and reduced[len(heads), column] != 0:
            heads.append(column)
    return heads


def _has_sizeable_lowest_term(equation: Equation) -> bool:
    sizes, levels = np.abs(equation.polynomial.floats), degrees(equation.polynomial.monomials)
    return bool(sizes[levels == levels.min()].max() >= 1e-2 * sizes.max())
