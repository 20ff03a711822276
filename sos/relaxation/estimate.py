"""What a relaxation will cost, known from its layout before anything large is built."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sos.algebra import Problem
from sos.solvers import costs
from sos.solvers.run import Cost

if TYPE_CHECKING:
    from sos.relaxation.relaxation import Relaxation

BYTES_PER_CELL = 200  # for all stages together: 25 float64 copies of each block
BYTES_PER_PRODUCT = 200  # likewise, for a term of an equation or of a localising matrix's cell
_BYTES_PER_PART = 2000  # the objects of one block or equation
_BYTES_PER_TERM = 900  # of the problem: its dictionaries, and the copies for the search and the checker
_SYMMETRY_PER_CELL, _MAX_SYMMETRY = 400, 7e8  # bytes for the reduced program of a small group
_BASE_BYTES = 120e6  # the interpreter and the libraries
MAX_NEWTON_UNKNOWNS, MAX_NEWTON_WIDTH = 6000, 2500  # past these the interior-point method is not used


def building(relaxation: Relaxation) -> Cost:
    """The tables and the program in floating point."""
    products, width = relaxation.products, relaxation.degree
    seconds = 1e-3 + 1e-5 * products.parts + (8e-8 + 1.2e-8 * width) * products.total
    return Cost(setup=seconds, memory=(80 + 6 * width) * products.total)


def certifying(relaxation: Relaxation) -> Cost:
    """Making one side of an iterate exact, and checking it."""
    products, terms = relaxation.products, len(relaxation.system.cost.exact)
    seconds = 4e-3 + 3e-5 * products.parts + 9e-6 * terms + 6e-7 * products.in_equations
    seconds += (1e-7 + 2e-8 * relaxation.degree) * products.total + 1.3e-10 * products.cubes
    return Cost(setup=seconds, memory=40 * products.cells + 110 * products.total + 100 * terms)


def needed_bytes(relaxation: Relaxation) -> float:
    """What building, splitting and certifying add to a process that holds the problem."""
    products = relaxation.products
    wide = max(0, relaxation.degree - 6) * 6 * products.total  # a monomial takes two bytes a factor
    several = products.total - float(products.triangles.sum())
    return (
        BYTES_PER_CELL * products.cells
        + BYTES_PER_PRODUCT * several
        + _BYTES_PER_PART * products.parts
        + wide
    )


def problem_bytes(problem: Problem) -> float:
    """Of a process that holds the problem."""
    terms = len(problem.cost.coefficients) + sum(len(item.polynomial.terms) for item in problem.system)
    return _BASE_BYTES + _BYTES_PER_TERM * terms


def peak_bytes(relaxation: Relaxation) -> int:
    """Of the whole process, with the Newton system if the interior-point method may be used."""
    problem = relaxation.problem
    symmetry = min(_SYMMETRY_PER_CELL * relaxation.products.cells, _MAX_SYMMETRY) if problem.symmetry else 0
    solving = needed_bytes(relaxation) + max(symmetry, _newton_bytes(relaxation))
    return int(problem_bytes(problem) + solving)


def _newton_bytes(relaxation: Relaxation) -> float:
    shape = relaxation.shape
    is_small = shape.unknowns <= MAX_NEWTON_UNKNOWNS
    is_narrow = relaxation.sparsity is not None and shape.widths.max(initial=0) <= MAX_NEWTON_WIDTH
    return costs.interior_point(shape).memory if is_small or is_narrow else 0
