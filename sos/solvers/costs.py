"""What each solver costs on a program of a given shape."""

import numpy as np

from sos.solvers.run import Cost, Shape

_FLOP = 3e-11  # seconds for one operation of a dense product in double precision
_PASS = 2e-9  # seconds for each float in one pass over an array


def decomposing(shape: Shape) -> float:
    """Seconds for an eigendecomposition of every block, in double precision."""
    return 1.5e-10 * shape.cubes + 1e-7 * shape.cells


def projecting(shape: Shape) -> Cost:
    """`Affine`: a step is one solve."""
    coupling = shape.coupled + shape.equations
    entries = shape.nonzeros + shape.equation_nonzeros
    step = 1e-5 + 2 * _PASS * shape.moments + (4e-8 * entries if coupling else 0)
    return Cost(step, 1, 1e-3 + (3e-7 if coupling else 2e-8) * entries, (100 if coupling else 16) * entries)


def splitting(shape: Shape) -> Cost:
    affine = projecting(shape)
    step = 2e-4 + decomposing(shape) / 2 + 10 * _PASS * shape.cells + affine.step
    return Cost(step, 300, affine.setup + 20 * _PASS * shape.cells, affine.memory + 150 * shape.cells)


def face(shape: Shape) -> Cost:
    whole = splitting(shape)
    return Cost(whole.step / 2, 30, whole.setup, projecting(shape).memory + 80 * shape.cells)


def low_rank(shape: Shape) -> Cost:
    rank = np.sqrt(2 * shape.rows) + 2
    step = 1e-4 + _FLOP * shape.cells * rank + 20 * _PASS * shape.rows * rank
    return Cost(step, 150, 20 * _PASS * shape.cells, 50 * shape.cells)


def interior_point(shape: Shape) -> Cost:
    widths = shape.widths.astype(float)
    entries = float(widths @ widths) + shape.equation_cells
    products = float(widths @ shape.sizes**2.0)
    order = min(float(shape.unknowns), np.inf)
    factoring = min(order**3, float((widths**3).sum()) * (order / max(1, shape.moments)) ** 3)
    step = 1e-3 + 8 * decomposing(shape) + 5 * _PASS * (entries + products) + _FLOP * factoring
    return Cost(step, 25, 1e-3 + 2e-7 * shape.nonzeros + 1e-8 * entries, 40 * entries + 300 * shape.cells)


def scs(shape: Shape) -> Cost:
    entries = shape.nonzeros + shape.equation_nonzeros
    return Cost(decomposing(shape) + 1e-8 * entries, 1000, 1e-6 * entries, 300 * (shape.cells + entries))


def clarabel(shape: Shape) -> Cost:
    """It stores and factors a dense matrix on each block's triangle."""
    triangles = shape.sizes * (shape.sizes + 1.0) / 2
    pairs = float(triangles @ triangles)
    return Cost(1e-4 + _FLOP * float((triangles**3).sum()) + 2e-8 * pairs, 20, 1e-7 * pairs, 60 * pairs)


def mosek(shape: Shape) -> Cost:
    triangles = shape.sizes * (shape.sizes + 1.0) / 2
    pairs = float(triangles @ triangles)
    return Cost(1e-3 + _FLOP * float((triangles**3).sum()) / 3, 15, 0.05 + 2e-8 * pairs, 16 * pairs)
