import numpy as np
import pytest

import sos
from sos.conic import integers
from sos.relaxation.pruning import prune


def rows(objective, constraints=(), degree=None):
    pruned = prune(sos.relax(sos.Problem(minimize=objective, constraints=constraints), degree))
    return {
        (block.constraint, "".join(row))
        for block in pruned.layout.blocks
        for row in pruned.ring.decode(block.basis)
    }


@pytest.mark.parametrize("degree", [6, 10])
def test_half_the_newton_polytope_is_left(degree):
    assert rows("x^4*y^2 + x^2*y^4 + x^2*y^2 + 1", degree=degree) == {
        (None, row) for row in ("", "xy", "xxy", "xyy")
    }


def test_signs_prune_across_localising_blocks():
    """All leading coefficients are positive, so nothing cancels and x = x * 1 is the only proof."""
    assert rows("x", ["x >= 0", "x^2 >= 1"], 12) == {(None, ""), (0, "")}


def test_opposite_signs_keep_their_rows():
    assert rows("x", ["x >= 0", "x <= 1"], 4) == {(block, row) for block in (None, 0, 1) for row in ("", "x")}


def test_an_equality_does_not_shield_the_top_degree():
    assert max(len(row) for _, row in rows("x^2 + y^2 + z^2", ["x + y + z == 1"], 6)) == 1


def test_relations_are_the_rational_part_of_a_kernel():
    vector = np.array([[1], [2**0.5], [3], [5 * 2**0.5 - 1]])
    found = integers.relations(vector / np.linalg.norm(vector), 1e-12)
    assert len(found) == 2 and not (found @ [[1, 0], [0, 1], [3, 0], [-1, 5]]).any()
