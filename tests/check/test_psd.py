"""The exact test against the characteristic polynomial, and against matrices of known inertia."""

import numpy as np
import pytest
from flint import fmpq_mat

from sos import InputError, LimitError
from sos.algebra import Rational
from sos.certificate import ExactMatrix
from sos.check import definite, psd
from sos.check.definite import dominant_remainder, proves_definite
from sos.check.grams import Stack
from sos.check.kernel import multiplied
from sos.check.psd import eliminate, integers_are_psd, is_psd


def by_charpoly(matrix):
    """A symmetric matrix is PSD exactly when its characteristic polynomial's signs alternate."""
    coefficients = fmpq_mat(matrix.tolist()).charpoly().coeffs()
    return all((-1) ** k * value >= 0 for k, value in enumerate(reversed(coefficients)))


def gram_of(rng, size, rank, bits):
    factor = rng.integers(-(2**bits), 2**bits + 1, (size, rank)).astype(object)
    return factor @ factor.T


def identity(size):
    return np.eye(size, dtype=int).astype(object)


@pytest.mark.parametrize("relations", [1, 3])
@pytest.mark.parametrize("error", [0, -1, 1])
def test_a_whole_kernel_that_floats_suggest_is_believed_only_if_it_is_exact(monkeypatch, relations, error):
    """Floats cannot see the error, whose sign is that of the least eigenvalue."""
    rng = np.random.default_rng(relations)
    rows = np.vstack([identity(20), rng.choice([-1, 1], 20) * (np.arange(20) % 3 == np.c_[:relations])])
    matrix = rows @ gram_of(rng, 20, 40, 28) @ rows.T
    matrix[-1, -1] += error
    if not error:
        monkeypatch.setattr(psd, "spanning_columns", lambda _: pytest.fail("the guess was not used"))
    assert integers_are_psd(matrix) == by_charpoly(matrix) == (error >= 0)


def test_the_fast_proof_never_accepts_what_exact_arithmetic_rejects():
    rng, accepted, rejected = np.random.default_rng(0), 0, 0
    for _ in range(600):
        size = int(rng.integers(1, 20))
        matrix = gram_of(rng, size, int(rng.integers(max(1, size - 2), size + 1)), 30)
        matrix = (
            matrix * (2**62 // matrix.max())
            if matrix.max() < 2**62
            else matrix // (matrix.max() // 2**62 + 1)
        )
        matrix += identity(size) * int(rng.choice([-1, 0, 1])) * 2 ** int(rng.integers(0, 36))
        exact = ExactMatrix(
            matrix.astype(np.int64), Rational(3, 7) ** int(rng.choice([-900, -400, 0, 1, 400, 900]))
        )
        truth, fast = by_charpoly(matrix), proves_definite(Stack([exact]).floats())[0]
        assert truth or not fast
        assert is_psd(exact) == eliminate(matrix) == truth
        accepted, rejected = accepted + fast, rejected + (not truth)
    assert min(accepted, rejected) > 100


@pytest.mark.parametrize("corner", [2**63 - 1, 2**63 - 2, -(2**63), -(2**63) + 1, -(2**63) + 2])
@pytest.mark.parametrize("scale", [1, -1, 0])
def test_the_ends_of_int64(corner, scale):
    for diagonal in (2**63 - 1, 2**63 - 2, -(2**63)):
        matrix = np.array([[diagonal, corner], [corner, diagonal]])
        assert is_psd(ExactMatrix(matrix, Rational(scale))) == by_charpoly(matrix.astype(object) * scale)


def test_a_scale_that_underflows_is_not_trusted():
    scale = Rational(1, 2**1074) * Rational(3, 2)
    stack = Stack([ExactMatrix(np.array([[2**62]]), scale)])
    assert np.isnan(stack.floats()).all()


def test_the_hint_needs_no_trust():
    unit, indefinite = 2.0**25, np.array([[[1.0, 1], [1, 1 - 2**-50]]]) * 2**50
    rng = np.random.default_rng(1)
    for noise in (0, 1e-9, 1e-6, 1e-3, 1, np.inf, np.nan):
        for _ in range(20):
            hint = np.array([[[unit, 0], [unit, 0]]]) + noise * rng.normal(size=(1, 2, 2))
            with np.errstate(all="ignore"):
                assert not dominant_remainder(indefinite.copy(), hint)[0]


def test_a_factorisation_that_lies_is_not_believed(monkeypatch):
    monkeypatch.setattr(definite, "_factor", lambda matrices: np.eye(2)[None] * 2.0**24)
    assert not is_psd(ExactMatrix(np.array([[1, 2], [2, 1]])))


def test_entries_that_round_to_subnormal_floats_are_not_trusted():
    """In units of the least float, the entries round to the definite matrix [[2, 1], [1, 1]]."""
    tenths = np.array([[16, 14], [14, 6]], object) * Rational(1, 10 * 2**1074)
    assert not is_psd(ExactMatrix.from_rationals(tenths))


def test_the_remainder_keeps_room_for_rounding_errors():
    assert not dominant_remainder(np.full((1, 1, 1), 1.0), np.zeros((1, 1, 1)))[0]
    assert dominant_remainder(np.full((1, 1, 1), 9.0), np.zeros((1, 1, 1)))[0]


def test_products_that_could_round_are_not_used():
    assert not dominant_remainder(np.full((1, 1, 1), 2.0**52 + 1000), np.full((1, 1, 1), 2.0**26))[0]


@pytest.mark.parametrize("size", [2, 30, 400])
def test_the_fast_proof_reaches_its_stated_margin(size):
    rng = np.random.default_rng(size)
    factor = rng.normal(size=(size, size // 2))
    factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    units = 10.0 ** rng.integers(-30, 30, size)
    matrix = (factor @ factor.T + 1e-12 * size * np.eye(size)) * np.outer(units, units)
    assert proves_definite(np.array([matrix, -matrix, matrix])).tolist() == [True, False, True]


def test_small_matrices_with_many_zeros():
    rng, outcomes = np.random.default_rng(2), []
    for _ in range(500):
        size = int(rng.integers(1, 18))
        matrix = gram_of(rng, size, int(rng.integers(1, 4)), 0)
        i, j = rng.integers(size, size=2)
        matrix[i, j] = matrix[j, i] = matrix[i, j] + int(rng.integers(-1, 2))
        outcomes.append(by_charpoly(matrix))
        assert integers_are_psd(matrix) == eliminate(matrix) == outcomes[-1]
    assert 100 < sum(outcomes) < 400


@pytest.mark.parametrize("kernel_bits", [1, 60])
def test_large_singular_matrices_need_no_elimination(monkeypatch, kernel_bits):
    monkeypatch.setattr(psd, "MAX_ELIMINATION", 0)
    rng = np.random.default_rng(3)
    core = gram_of(rng, 60, 120, 45)
    mixing = rng.integers(-(2**kernel_bits), 2**kernel_bits, (60, 15)).astype(object)
    spread = np.hstack([3 * identity(60), -3 * identity(60)[:, :20], mixing])
    assert integers_are_psd(spread.T @ core @ spread)
    core[0, 0] //= 50
    assert not integers_are_psd(spread.T @ core @ spread)


def test_a_kernel_that_exists_only_modulo_the_primes_is_not_believed():
    rng = np.random.default_rng(4)
    spread = np.hstack([identity(14), np.ones((14, 1), int)])
    matrix = spread.T @ gram_of(rng, 14, 30, 20) @ spread * 2**700
    matrix[-1, -1] -= (2**61 - 1) * (2**521 - 1)
    assert not integers_are_psd(matrix)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("power", [180, 3000])
def test_eigenvalues_far_below_floating_point(sign, power):
    matrix = gram_of(np.random.default_rng(5), 40 if power < 1000 else 14, 13, 60) * 2**power
    assert integers_are_psd(matrix + sign * identity(len(matrix)) * 2 ** (power - 20)) == (sign > 0)


def test_a_clearly_negative_direction_is_found_without_elimination(monkeypatch):
    monkeypatch.setattr(psd, "MAX_ELIMINATION", 0)
    matrix = gram_of(np.random.default_rng(6), 100, 99, 20) - identity(100) * 2**20
    units = np.array([2 ** (20 * k) for k in range(100)], object)
    assert not integers_are_psd(matrix)
    assert not integers_are_psd(matrix * np.outer(units, units))


def test_too_much_elimination_is_a_limit(monkeypatch):
    monkeypatch.setattr(psd, "MAX_ELIMINATION", 1000)
    with pytest.raises(LimitError, match="elimination"):
        integers_are_psd(gram_of(np.random.default_rng(7), 30, 29, 50) + identity(30))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("rank", [40, 119])
def test_a_large_matrix_with_eigenvalues_near_1e_minus_40_needs_no_elimination(monkeypatch, sign, rank):
    monkeypatch.setattr(psd, "eliminate", None)
    matrix = gram_of(np.random.default_rng(8), 120, rank, 62)
    assert integers_are_psd(matrix + sign * identity(120)) == (sign > 0)


def test_a_kernel_too_long_to_guess_is_left_to_elimination():
    rng = np.random.default_rng(9)
    factor = rng.integers(-(2**60), 2**60, (16, 14)).astype(object)
    assert integers_are_psd(factor @ factor.T)


def test_entries_beyond_the_range_of_floats():
    matrix = gram_of(np.random.default_rng(10), 14, 20, 5)
    matrix[0, 1] = matrix[1, 0] = 2**5000
    assert not integers_are_psd(matrix)


def test_symmetry_is_judged_on_the_sum_of_the_parts():
    one = np.array([Rational(1)], object)
    skew = np.array([[2, 0], [1, 2]])
    assert is_psd(ExactMatrix(skew, Rational(1), np.array([0]), np.array([1]), one))
    assert not is_psd(ExactMatrix(skew))
    assert not is_psd(ExactMatrix(2 * np.eye(2, dtype=int), Rational(1), np.array([0]), np.array([1]), one))
    with pytest.raises(InputError):
        is_psd(ExactMatrix(np.eye(2)))


@pytest.mark.parametrize("bits", [24, 25, 26, 27, 31, 62])
def test_products_are_exact_on_both_sides_of_the_floating_point_range(bits):
    left, right = 2**bits - np.random.default_rng(bits).integers(1, 1000, (2, 7, 7))
    assert multiplied(left, right).tolist() == (left.astype(object) @ right.astype(object)).tolist()
