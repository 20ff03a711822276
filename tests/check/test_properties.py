"""Seeded properties, against enumeration and plain polynomial arithmetic."""

import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from itertools import combinations_with_replacement, product
from math import lcm

import numpy as np
import pytest

from benchmarks.verification import dense_certificate
from sos import Polynomial, Problem, parse
from sos.algebra import Rational, to_fraction
from sos.certificate import Certificate, Claim, ExactMatrix, Identity, Moments, Square
from sos.check import verify
from sos.check.rules import Rules
from sos.conditioning import to_plain
from sos.relaxation.domain import recognise
from tests.check.documents import EXAMPLES

NAMES = ["a", "b", "c"]
FORMS = [
    "{x}^2 == 1",
    "3*{x}^2 == 3*{x}",
    "{x} == {x}^3",
    "{x}*{y} == 0",
    "2*{x} == 2*{x}*{y}",
    "{x}^2 == {x}",
]
NEAR_MISSES = [
    "{x}^2 == -{x}",
    "{x}^2 == {y}",
    "{x}^4 == {x}^2",
    "{x}*{y} == {z}",
    "{x}*{y} >= 0",
    "{x} == 0",
]
NEAR_MISSES += ["{x}*{y}*{z} == 0", "{x}*{y} == 1", "{x}^2*{y} == {x}", "{x}^2 + {y} == 1 + {z}"]


def random_system(rng):
    forms = rng.choice(FORMS * 4 + NEAR_MISSES, rng.integers(1, 6))
    constraints = [form.format(**dict(zip("xyz", rng.choice(NAMES, 3), strict=True))) for form in forms]
    return Problem(constraints=constraints, variables=NAMES)


def monomials(degree):
    return [m for size in range(degree + 1) for m in combinations_with_replacement(NAMES, size)]


def solutions(problem):
    points = [dict(zip(NAMES, values, strict=True)) for values in product([-1, 0, 1, 2], repeat=3)]
    return [point for point in points if all(item.holds_at(point) for item in problem.system)]


def test_the_rules_are_those_of_the_search_and_kill_all_their_multiples():
    rng = np.random.default_rng(0)
    for _ in range(1000):
        problem = random_system(rng)
        rules, domain = Rules(problem, True), recognise(problem)
        assert set(rules.used) == set(range(len(problem.system))) - {
            *domain.equalities,
            *domain.inequalities,
        } - {number for number, item in enumerate(problem.system) if not item.polynomial}
        for left, right in rules.used.values():
            first, alive = rules.product(rules.encode([m + left for m in monomials(3)]))
            if right is None:
                assert not alive.any()
            else:
                second, also = rules.product(rules.encode([m + right for m in monomials(3)]))
                assert (alive == also).all()
                assert [rules.text(m) for m in first.T[alive]] == [rules.text(m) for m in second.T[alive]]


def test_rewriting_keeps_values_at_solutions_and_the_basis_is_the_normal_forms():
    rng = np.random.default_rng(1)
    for _ in range(60):
        problem = random_system(rng)
        rules = Rules(problem, True)
        normal, alive = rules.product(rules.encode(monomials(5)))
        assert {tuple(m) for m in normal.T[alive]} == {tuple(m) for m in rules.basis(5).T}
        for point in solutions(problem):
            values = np.array([1, *point.values()])
            assert (
                values[normal].prod(axis=0) * alive == values[rules.encode(monomials(5))].prod(axis=0)
            ).all()


def random_polynomial(rng, degree):
    chosen = rng.integers(len(monomials(degree)), size=3)
    return Polynomial.from_terms(
        (monomials(degree)[k], Fraction(int(rng.integers(-3, 4)), 2)) for k in chosen
    )


def random_proof(rng, problem):
    """Squares and multipliers of degree 4, and their sum by plain arithmetic."""
    squares, multipliers, total = [], {}, Polynomial()
    for number, item in [(None, None), (None, None), *enumerate(problem.system)]:
        weight = Polynomial.constant(1) if item is None else item.polynomial
        if item is not None and item.is_equality:
            multipliers[number] = random_polynomial(rng, 4 - weight.degree)
            total += multipliers[number] * weight
            continue
        basis = [random_polynomial(rng, (4 - weight.degree) // 2) for _ in range(3)]
        if rng.random() < 0.6:
            basis = [Polynomial.monomial(next(iter(part.terms), ())) for part in basis]
        factor = rng.integers(-(2**30), 2**30, (3, 2))
        cell = np.array([Rational(1, 3)], object)
        gram = ExactMatrix(factor @ factor.T, Rational(5, 2**60), np.array([1]), np.array([1]), cell)
        squares.append(Square(basis, gram, number))
        entries = gram.to_rationals()
        total += weight * sum(basis[i] * basis[j] * entries[i, j] for i in range(3) for j in range(3))
    return Identity(squares, multipliers), total


def mixture(points, degree=4):
    rows = [[0] * (degree - len(m)) + [NAMES.index(name) + 1 for name in m] for m in monomials(degree)]
    sums = [int(sum(Polynomial.monomial(m).evaluate(point) for point in points)) for m in monomials(degree)]
    return Moments(np.array(rows), np.array(sums), len(points))


def test_no_accepted_bound_is_beaten_by_a_solution():
    rng, tried = np.random.default_rng(2), 0
    for _ in range(120):
        system = random_system(rng)
        proof, total = random_proof(rng, system)
        problem = system.replace(minimize=total)
        honest = Certificate(problem, 4, Claim("lower_bound", Fraction(0)), proof)
        assert verify(honest).valid
        assert verify(honest.to_dict()).valid
        kept = {k: q for k, q in proof.multipliers.items() if k not in Rules(problem, True).used}
        reduced = replace(honest, proof=Identity(proof.squares, kept, reduced=True))
        assert verify(reduced).valid
        assert verify(to_plain(reduced)).valid
        assert not to_plain(reduced).proof.reduced
        if points := solutions(problem):
            # The identity stays true if a constant square pays for the lie, but that square is negative.
            lie = min(map(total.evaluate, points)) + Rational(1, 10**30)
            debt = Square([parse("1")], ExactMatrix(np.array([[-1]]), lie))
            forged = Identity([*proof.squares, debt], kept, reduced=True)
            assert not verify(Certificate(problem, 4, Claim("lower_bound", to_fraction(lie)), forged))
            tried += 1
    assert tried > 60


def test_a_refutation_and_a_pseudo_expectation_are_never_both_accepted():
    """Any sum s of squares and multiples refutes the claim s <= -1; without it, solutions give moments."""
    rng, tried = np.random.default_rng(3), 0
    for _ in range(60):
        system = random_system(rng)
        if not (points := solutions(system)):
            continue
        proof, total = random_proof(rng, system)
        refuted = system.replace(claims=[total <= -1])
        claim = Square([parse("1")], ExactMatrix(np.array([[1]])), len(system.system))
        whole = Identity([*proof.squares, claim], proof.multipliers)
        assert verify(Certificate(refuted, 4, Claim("infeasible"), whole)).valid
        assert verify(Certificate(system, 4, Claim("pseudo_expectation"), mixture(points))).valid
        everywhere = solutions(Problem(variables=NAMES))
        for chosen in (points, points[:1], everywhere, [everywhere[rng.integers(64)]]):
            assert not verify(Certificate(refuted, 4, Claim("pseudo_expectation"), mixture(chosen)))
        tried += 1
    assert tried > 30


def test_moments_of_one_point_are_accepted_exactly_when_it_is_a_solution():
    rng = np.random.default_rng(4)
    for _ in range(300):
        problem = random_system(rng)
        point = dict(zip(NAMES, rng.integers(-1, 2, 3).tolist(), strict=True))
        certificate = Certificate(problem, 4, Claim("pseudo_expectation"), mixture([point]))
        assert verify(certificate).valid == (point in solutions(problem))


@pytest.mark.parametrize(("n", "degree", "valid"), [(5, 4, True), (5, 6, False), (9, 8, True)])
def test_grigorievs_knapsack_moments(n, degree, valid):
    """E[x_S] = C(n/2, |S|) / C(n, |S|) is a pseudo-expectation for sum x = n/2 up to degree n - 1."""
    names = [f"x{i}" for i in range(n)]
    problem = Problem(constraints=[*(f"{x}^2 == {x}" for x in names), f"{'+'.join(names)} == {n}/2"])
    basis = Rules(problem, True).basis(degree).T
    levels = [Fraction(1)]
    for size in range(min(degree, n)):
        levels.append(levels[-1] * (Fraction(n, 2) - size) / (n - size))
    denominator = lcm(*(level.denominator for level in levels))
    numerators = np.array([int(levels[np.count_nonzero(row)] * denominator) for row in basis])
    moments = Moments(basis, numerators, denominator, reduced=True)
    assert verify(Certificate(problem, degree, Claim("pseudo_expectation"), moments)).valid == valid


def test_one_wrong_integer_in_a_large_matrix_is_noticed():
    certificate = dense_certificate(12)
    assert verify(certificate).valid
    integers = certificate.proof.squares[0].gram.integers
    for change in (1, 2**32 - 1):
        integers[40, 70] = integers[70, 40] = integers[40, 70] + change
        assert verify(certificate).failed_check == "identity"


def test_sums_beyond_int64_do_not_wrap_around():
    square = Square([parse("x")] * 2, ExactMatrix(np.full((2, 2), 2**62)))
    for coefficient in (2**64, 0):
        claim = Problem(minimize=f"{coefficient}*x^2", variables="x"), 2, Claim("lower_bound", Fraction(0))
        assert verify(Certificate(*claim, Identity([square]))).valid == bool(coefficient)


def test_monomials_too_long_for_integer_keys_stay_distinct():
    """In base 256, the ninth factor from the end would fall off a 64-bit key."""
    names = [f"x{i}" for i in range(1, 256)]
    square = Square([parse("x1*x255^4")], ExactMatrix(np.array([[1]])))
    for goal, valid in (("x1^2*x255^8", True), ("x2^2*x255^8", False)):
        problem = Problem(minimize=goal, variables=names)
        assert (
            verify(Certificate(problem, 10, Claim("lower_bound", Fraction(0)), Identity([square]))).valid
            == valid
        )


def test_verifying_imports_nothing_from_the_search():
    script = "import sys, sos\nassert all(sos.verify(path) for path in sys.argv[1:])\nprint(*sys.modules)"
    files = [str(path) for path in EXAMPLES.glob("*.json") if path.name != "schema.json"]
    loaded = subprocess.run(
        [sys.executable, "-c", script, *files], capture_output=True, text=True, check=True
    )
    modules = [name.split(".") for name in loaded.stdout.split()]
    ours = {name[1] for name in modules if name[0] == "sos" and len(name) > 1}
    assert ours == {
        "algebra",
        "certificate",
        "check",
        "verification",
        "budget",
        "errors",
        "files",
        "memory",
        "text",
    }
    assert not {name[0] for name in modules} & {"scipy", "cvxpy", "matplotlib", "networkx", "sympy"}
