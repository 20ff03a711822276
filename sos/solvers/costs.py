"""What each solver costs on a program of a given shape.

The factors are fitted to one core's time and to the growth of the process, on the problems of
`benchmarks/families.py`. Most estimates are within a factor of 2. Fill and Krylov steps cannot be told from a
shape, so each solver asks the budget again once it knows them.
"""

from sos.solvers.run import Cost, Shape
from sos.solvers.saddle import MAX_DENSE_SIZE, MAX_KRYLOV_STEPS
from sos.solvers.schur import is_stored_densely

_FLOP = 3e-11  # seconds for one operation of a dense product in double precision
_FEW_KRYLOV_STEPS = 30  # where the coupling rows are far from dependent
_AFFINE_SOLVES = 3  # in a step of splitting, by conjugate gradients
_FILLED_SHARE = 0.1  # a block that reads this share of the moments lets equations fill the Newton system


def decomposing(shape: Shape) -> float:
    """Seconds for an eigendecomposition of every block, in double precision."""
    return 1.5e-10 * shape.cubes + 1e-7 * shape.cells


def projecting(shape: Shape) -> Cost:
    """`Affine`: a step is one solve."""
    step, setup = 1e-5 + 4e-9 * shape.moments, 5e-4 + 1.5e-8 * shape.nonzeros
    memory, rows = 20.0 * shape.nonzeros, shape.coupled + shape.equations
    if not rows:
        return Cost(step, 1, setup, memory)
    entries = shape.equation_nonzeros + shape.coupled + max(0, shape.nonzeros - shape.cells) / 2
    size = min(rows, shape.unknowns) if shape.coupled > 2 * shape.moments else rows
    multiplying = 5e-5 + 4e-9 * entries + 1.5e-8 * size
    setup, memory = setup + 4e-3 + 1.5e-7 * entries, memory + 100 * entries
    if entries <= shape.moments:  # the rows hardly overlap
        return Cost(step + 2 * multiplying, 1, setup, memory)
    if size <= MAX_DENSE_SIZE:
        setup += 2 * _FLOP / 3 * size**3 + 5e-8 * size**2
        return Cost(step + multiplying + 6e-10 * size**2, 1, setup, memory + 40 * size**2)
    steps = _FEW_KRYLOV_STEPS if 2 * rows < shape.moments else MAX_KRYLOV_STEPS
    return Cost(step + steps * multiplying, 1, setup + 0.05, memory + 5e7)


def splitting(shape: Shape) -> Cost:
    """Steps are in single precision, and most need no full decomposition."""
    affine = projecting(shape)
    step = 6e-4 + 0.7 * decomposing(shape) + _AFFINE_SOLVES * affine.step
    setup = affine.setup + 2 * affine.step + 2.5e-8 * shape.cells
    return Cost(step, 150, setup, affine.memory + 130 * shape.cells)


def face(shape: Shape) -> Cost:
    affine = projecting(shape)
    step = 6e-4 + 0.5 * decomposing(shape) + _AFFINE_SOLVES * affine.step
    setup = affine.setup + 2 * affine.step + 0.5 * decomposing(shape)
    return Cost(step, 15, setup, affine.memory + 70 * shape.cells)


def interior_point(shape: Shape) -> Cost:
    widths, sizes, order = shape.widths.astype(float), shape.sizes.astype(float), float(shape.unknowns)
    entries, widest = float(widths @ widths), int(shape.widths.max(initial=0))
    forming = 1e-8 * entries + float(widths @ (3e-9 * sizes**2 + 1.3 * _FLOP * sizes**3))
    setup = 2e-3 + 3e-7 * shape.nonzeros + 3e-9 * entries
    if is_stored_densely(shape.moments, entries, widest):
        factoring = 2 * _FLOP / 3 * order**3 + 1e-8 * order**2
        memory = 16 * order**2 + 24 * shape.moments**2
    else:
        entries += shape.equation_cells
        operations = min(order**3, float((widths**3).sum()) * (order / shape.moments) ** 3)
        if shape.equations and widest > _FILLED_SHARE * shape.moments:
            operations, entries = order**3, max(entries, order**2)
        factoring = _FLOP * operations / 2 + 1e-8 * entries
        setup, memory = setup + 2e-6 * widths.sum(), 18 * entries + 30 * widest**2
    step = 1e-3 + 6 * decomposing(shape) + forming + factoring
    return Cost(step, 25, setup, memory + 200 * (shape.cells + shape.nonzeros))


def scs(shape: Shape) -> Cost:
    """Equations fill in its factorisation."""
    entries = shape.nonzeros + 5 * shape.equation_nonzeros
    return Cost(
        decomposing(shape) + 1e-8 * entries, 1000, 1e-6 * entries, 1e7 + 300 * (shape.cells + entries)
    )


def clarabel(shape: Shape) -> Cost:
    """It stores and factors a dense matrix on each block's triangle."""
    triangles = shape.sizes * (shape.sizes + 1.0) / 2
    pairs = float(triangles @ triangles) + shape.equation_cells
    step = 1e-4 + _FLOP / 3 * float((triangles**3).sum()) + 3e-8 * pairs + 1e-6 * shape.nonzeros
    return Cost(step, 20, step + 1e-7 * pairs, 60 * pairs + 200 * shape.nonzeros)


def mosek(shape: Shape) -> Cost:
    """From the size of the matrix that it factors; not fitted to measurements."""
    triangles = shape.sizes * (shape.sizes + 1.0) / 2
    pairs = float(triangles @ triangles)
    return Cost(1e-3 + _FLOP * float((triangles**3).sum()) / 3, 15, 0.05 + 2e-8 * pairs, 16 * pairs)
