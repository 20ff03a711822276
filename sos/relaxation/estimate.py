"""What a relaxation will cost, known from its layout before anything large is built."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sos.solvers.run import Cost

if TYPE_CHECKING:
    from sos.relaxation.relaxation import Relaxation

BYTES_PER_CELL = 200  # 25 float64 copies of each block
_BYTES_PER_TERM = 60  # of a product in a localising matrix or an equation
_BASE_BYTES = 150 * 2**20


def building(relaxation: Relaxation) -> Cost:
    """The tables and the program in floating point."""
    products = relaxation.products
    parts = len(products.sizes) + len(products.multiples)
    seconds = 1e-3 + 5e-5 * parts + 3e-8 * relaxation.degree * products.total
    return Cost(setup=seconds, memory=(60 + 8 * relaxation.degree) * products.total)


def certifying(relaxation: Relaxation) -> Cost:
    """Making one side of an iterate exact, and checking it."""
    products = relaxation.products
    cells, cubes = (float((products.sizes**power).sum()) for power in (2.0, 3.0))
    parts = len(products.sizes) + len(products.multiples)
    seconds = 3e-3 + 3e-4 * parts + 1e-7 * relaxation.degree * products.total + 1e-10 * cubes
    return Cost(setup=seconds, memory=60 * cells + 60 * products.total)


def peak_bytes(relaxation: Relaxation) -> int:
    products = relaxation.products
    cells = float((products.sizes**2.0).sum())
    terms = 2 * float(products.triangles @ (products.terms * (products.terms > 1))) + products.in_equations
    return int(_BASE_BYTES + BYTES_PER_CELL * cells + _BYTES_PER_TERM * terms)
