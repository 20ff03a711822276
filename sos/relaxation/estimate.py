"""What a relaxation will cost, known from its layout before anything large is built."""

from sos.relaxation.layout import Layout
from sos.relaxation.system import System

BYTES_PER_CELL = 200  # 25 float64 copies of each block
_BYTES_PER_TERM = 60  # of a product in a localising matrix or an equation
_BASE_BYTES = 150 * 2**20


def peak_bytes(system: System, layout: Layout) -> int:
    terms = sum(len(each.multiples) * len(each.polynomial.exact) for each in layout.equations)
    for block in layout.blocks:
        if block.constraint is not None:
            terms += len(block.basis) ** 2 * len(system.inequalities[block.constraint].exact)
    cells = sum(len(block.basis) ** 2 for block in layout.blocks)
    return _BASE_BYTES + BYTES_PER_CELL * cells + _BYTES_PER_TERM * terms
