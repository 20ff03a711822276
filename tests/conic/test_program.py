"""The exact conic program, against dense linear algebra on its blocks."""

import numpy as np
import pytest

import sos
from sos.algebra import Rational
from sos.budget import Budget, OverBudget
from sos.certify.facial import pruned_face, reduce_face
from sos.certify.identity import identity, stated
from sos.certify.margin import Effort
from sos.certify.rounding import Rounding, short_functionals
from sos.conic import integers
from sos.conic.echelon import Echelon
from sos.conic.pivots import Pivots
from sos.conic.program import ConicProgram

PROBLEM = sos.Problem(
    minimize="x^3*y + x - y*z", constraints=["x^2 + 0.3*y^2 <= 2", "z >= x/7", "x*y + 0.01*z^2 + y == 1"]
)


def program_of(problem, degree=None):
    return sos.relax(problem, degree).tables.program


def blocks_of(program, functional):
    return [matrix * Rational(1, program.cleared[1]) for matrix in program.matrices(functional)]


def random_bases(program, random, height):
    sizes = program.blocks.sizes
    return [random.integers(-3, 4, (random.integers(0, n + 1), n)).astype(object) * height for n in sizes]


@pytest.mark.parametrize("height", [1, 10**12])
@pytest.mark.parametrize("seed", range(3))
def test_a_face_of_a_face_has_congruent_blocks(seed, height):
    random, whole = np.random.default_rng(seed), program_of(PROBLEM)
    face = whole.on_face(random_bases(whole, random, height))
    face = face.on_face(random_bases(face, random, 1))
    functional = random.integers(-9, 10, whole.moment_count)
    matrices = blocks_of(whole, functional)
    for (k, basis), matrix in zip(face.bases, blocks_of(face, functional), strict=True):
        assert (basis.astype(object) @ matrices[k] @ basis.T.astype(object) == matrix).all()


def test_functionals_with_kernels_have_them():
    random, whole = np.random.default_rng(0), program_of(sos.Problem(minimize="x^4 + y^4 + x*y^2 + y"))
    kernels = [random.integers(-2, 3, (1, n)) for n in whole.blocks.sizes]
    values, sizes = np.append(0, random.normal(size=whole.moment_count - 1)), np.ones(whole.moment_count)
    functional = next(short_functionals(whole.with_kernels(kernels), values, sizes, -8))
    assert functional.any()
    for matrix, kernel in zip(whole.matrices(functional), kernels, strict=True):
        assert not (matrix @ kernel.T).any()


@pytest.mark.parametrize("is_fine", [True, False])
def test_rounding_any_point_gives_an_exact_identity(is_fine):
    tables, random = sos.relax(PROBLEM).tables, np.random.default_rng(1)
    cells, free = random.normal(size=len(tables.upper)), random.normal(size=tables.program.free_count)
    rounding = Rounding(tables.program)
    exact = (
        rounding.fine(cells, free) if is_fine else rounding.complete(*map(integers.exactly, (cells, free)))
    )
    verdict = sos.verify(stated(tables, identity(tables, exact), exact.bound))
    assert verdict.failed_check == "positivity"  # which is tested after the identity


def test_pivots_do_not_magnify_a_residual():
    """Variable k is 1 in equation k and 10 in the next, so the triangular choice magnifies by 10^19."""
    rows = [{k: Rational(1), k + 1: Rational(10)} for k in range(1, 20)]
    rows = [*rows, {20: Rational(1)}, {1: Rational(1), 2: Rational(1), 3: Rational(1)}]
    program = ConicProgram.joined([], 21).with_equations(rows)
    found = Pivots(program, program.equations, np.ones(21), np.zeros(21, int)).solve({1: Rational(1)})
    totals = [
        sum(value * rows[k].get(equation, 0) for k, value in found.items()) for equation in range(1, 21)
    ]
    assert totals == [1] + [0] * 19 and max(map(abs, found.values())) < 10


@pytest.mark.parametrize("work", [0, 1e9])
def test_facial_reduction_leaves_the_span_of_the_squares(work):
    """The leading form vanishes on x = y, so every square's quadratic part is a multiple of (x - y)^2."""
    program = program_of(sos.Problem(minimize="(x - y)^4 + (x + 1)^2 + y^2"))
    face = reduce_face(pruned_face(program), Effort(lambda: True, max_work=work))
    assert face.program.blocks.sizes.tolist() == [4] and not face.ends_in_ray
    assert all(step.functional is not None for step in face.steps)


@pytest.mark.parametrize("count", [4, 12])
@pytest.mark.parametrize("power", [4, 6])
def test_a_sparse_chain_with_no_interior_is_closed(count, power):
    """Each square lies within a clique, and all vanish at (1, ..., 1)."""
    v = sos.variables("v", count)
    cost = (v[0] - 1) ** 2 + sum((v[1:] - v[:-1]) ** power)
    expanded = sos.Problem(minimize=str(cost))
    assert -1e-4 <= sos.solve(expanded, power, sparsity="correlative").bound <= 0


def test_elimination_heeds_the_cutoff():
    budget, echelon = Budget(), Echelon()
    budget.cutoff = budget.start
    with budget.running(), pytest.raises(OverBudget, match="elimination"):
        for row in np.random.default_rng(0).integers(1, 9, (40, 40)).tolist():
            echelon.add(dict(enumerate(map(Rational, row))))
