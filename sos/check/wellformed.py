"""Shapes, types and indices. A certificate built in Python gets no more trust than a file."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import chain
from typing import Any, get_args

import numpy as np

from sos.algebra import Polynomial, Problem, Rational
from sos.algebra.dense import TensorForm
from sos.algebra.polynomial import MAX_DEGREE
from sos.certificate import Atom, Certificate, Claim, Curve, ExactMatrix, Functional, Identity, Moments
from sos.certificate.limits import require_size, require_within
from sos.certificate.parts import ClaimKind, Denominator, Optimum, Points, SparseMatrix, Square, Vectors
from sos.errors import InputError


def _demand(condition: Any, requirement: str) -> None:
    if not condition:
        raise InputError(f"Malformed certificate: {requirement}.")


def _is_integer(value: Any) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def _are_below(numbers: Iterable[Any], count: int) -> bool:
    return all(_is_integer(number) and 0 <= number < count for number in numbers)


def _is_array(value: Any, dimensions: int, kinds: str) -> bool:
    return type(value) is np.ndarray and value.ndim == dimensions and value.dtype.kind in kinds


def _all_are(kind: type, values: Iterable[Any]) -> bool:
    return all(issubclass(found, kind) for found in set(map(type, values)))


def require_well_formed(certificate: Certificate) -> None:
    problem, degree, claim, proof = (
        certificate.problem,
        certificate.degree,
        certificate.claim,
        certificate.proof,
    )
    _demand(isinstance(problem, Problem) and isinstance(claim, Claim), "it needs a Problem and a Claim")
    _demand(_is_integer(degree) and degree >= 0 and degree % 2 == 0, "the degree must be 0, 2, 4, ...")
    require_within(degree, MAX_DEGREE, "on the degree")
    _demand(claim.kind in get_args(ClaimKind), f"a claim's kind is one of {', '.join(get_args(ClaimKind))}")
    if claim.value is None:
        _demand(claim.kind not in ("upper_bound", "lower_bound"), "a bound needs a value")
    else:
        _demand(claim.kind not in ("infeasible", "no_bound"), f"the claim {claim.kind} takes no value")
        _demand(type(claim.value) in (Fraction, int), "a claim's value must be a Fraction")
    _demand({item.relation for item in problem.system} <= {"==", ">="}, "a Constraint's relation is == or >=")
    for rows in (item.matrix for item in problem.system if item.matrix is not None):
        _demand(rows and all(len(row) == len(rows) for row in rows), "a constraint's matrix must be square")
    _polynomials(problem.polynomials)
    for item in (item for item in problem.system if item.matrix):
        table = [[entry.terms for entry in row] for row in item.rows]
        is_symmetric = table == list(map(list, zip(*table, strict=True)))
        _demand(is_symmetric and not item.is_equality, "a matrix inequality needs a symmetric matrix and >=")
    _demand(isinstance(certificate.products, list | tuple), "list the products")
    for pair in certificate.products:
        is_pair = isinstance(pair, list | tuple) and len(pair) == 2
        _demand(is_pair and _are_below(pair, len(problem.system)), "a product names two of the constraints")
    if (below := certificate.denominator) is not None:
        _demand(isinstance(below, Denominator) and type(below.proof) is Identity, "give a Denominator")
        _demand(type(below.least) is Rational and below.least > 0, "the denominator's bound must be positive")
        _identity(below.proof, certificate)
    _demand(
        type(proof) in _PARTS,
        "its proof must be an Identity, Moments, Vectors, Points, a Curve or a Functional",
    )
    _PARTS[type(proof)](proof, certificate)


def require_optimum(optimum: Optimum, problem: Problem) -> None:
    _demand(isinstance(optimum, Optimum) and isinstance(optimum.point, list | tuple), "give an Optimum")
    _demand(len(optimum.point) == len(problem.variables), "the optimum needs a value per variable")
    spacing = [] if optimum.spacing is None else [optimum.spacing]
    _demand(_all_are(Rational, (optimum.value, *optimum.point, *spacing)), "the optimum must be exact")
    _demand(all(step > 0 for step in spacing), "a spacing must be positive")


def _polynomials(polynomials: list[Polynomial]) -> None:
    _demand(_all_are(Polynomial, polynomials), "bases, multipliers and curves are made of polynomials")
    forms = (polynomial for polynomial in polynomials if isinstance(polynomial, TensorForm))
    _demand(all(form.is_well_formed() for form in forms), "a tensor's form has been altered")
    values = list(chain.from_iterable(polynomial.coefficients for polynomial in polynomials))
    _demand(_all_are(Rational, values) and all(values), "coefficients must be exact and not zero")


def _identity(proof: Identity, certificate: Certificate) -> None:
    _demand(isinstance(proof.squares, list | tuple) and _all_are(Square, proof.squares), "list the Squares")
    _demand(isinstance(proof.multipliers, Mapping), "multipliers map constraint numbers to polynomials")
    system = certificate.problem.system
    count = len(system) + len(certificate.products)
    numbers = [square.constraint for square in proof.squares if square.constraint is not None]
    _demand(
        _are_below(chain(numbers, proof.multipliers), count),
        f"a constraint's number must be at least 0 and less than {count}, the number of constraints",
    )
    _polynomials([*proof.multipliers.values(), *chain.from_iterable(part.basis for part in proof.squares)])
    require_matrices([square.gram for square in proof.squares if not isinstance(square.gram, SparseMatrix)])
    for square in proof.squares:
        if isinstance(square.gram, SparseMatrix):
            _sparse_matrix(square.gram)
        number, parts = square.constraint, square.components
        if matrix := number is not None and number < len(system) and system[number].matrix:
            _demand(
                isinstance(parts, list | tuple)
                and len(parts) == len(square.basis)
                and _are_below(parts, len(matrix)),
                "a square on a matrix needs 'components': one of its rows for each element of the basis",
            )
        else:
            _demand(parts is None, "only a square on a matrix inequality has 'components'")
    _demand(
        all(len(square.basis) == square.gram.size for square in proof.squares),
        "a Gram matrix needs one row for each element of its basis",
    )


def require_matrices(matrices: list[ExactMatrix]) -> None:
    _demand(_all_are(ExactMatrix, matrices), "a Gram matrix must be an ExactMatrix")
    for matrix in matrices:
        integers = matrix.integers
        _demand(_is_array(integers, 2, "i") and len(integers) == integers.shape[1], "a matrix must be square")
        _demand(type(matrix.scale) is Rational, "a matrix's scale must be exact")
    require_size(max((matrix.size for matrix in matrices), default=0))
    _listed_cells(matrices)


def _sparse_matrix(matrix: SparseMatrix) -> None:
    _demand(type(matrix.size) is int, "a sparse matrix's size must be an integer")
    _listed_cells([matrix])
    _demand((matrix.rows <= matrix.columns).all(), "a sparse matrix lists only cells with row <= column")


def _listed_cells(matrices: Sequence[ExactMatrix | SparseMatrix]) -> None:
    for matrix in matrices:
        rows, columns, values = matrix.rows, matrix.columns, matrix.values
        _demand(
            _is_array(rows, 1, "i")
            and _is_array(columns, 1, "i")
            and _is_array(values, 1, "O")
            and len(rows) == len(columns) == len(values),
            "each listed cell needs a row, a column and a value",
        )
    if listing := [matrix for matrix in matrices if len(matrix.rows)]:
        owners = np.repeat(np.arange(len(listing)), [len(matrix.rows) for matrix in listing])
        sizes = np.array([matrix.size for matrix in listing])
        cells = np.hstack([(matrix.rows, matrix.columns) for matrix in listing])
        _demand(((cells >= 0) & (cells < sizes[owners])).all(), "a listed cell lies outside its matrix")
        codes = np.sort((owners * sizes.max() + cells[0]) * sizes.max() + cells[1])
        _demand(np.diff(codes).all(), "a cell is listed twice")
        values = np.concatenate([matrix.values for matrix in listing])
        _demand(_all_are(Rational, values), "a listed cell's value must be exact")


def _moments(proof: Moments, certificate: Certificate) -> None:
    monomials, numerators = proof.monomials, proof.numerators
    _demand(
        _is_array(monomials, 2, "iu")
        and _is_array(numerators, 1, "iO")
        and len(monomials) == len(numerators),
        "moments need one row of variable numbers and one integer each",
    )
    _demand(numerators.dtype != object or set(map(type, numerators)) <= {int}, "numerators must be integers")
    _demand(_is_integer(proof.denominator) and proof.denominator > 0, "a denominator must be positive")
    _demand(monomials.shape[1] <= certificate.degree, "a moment's degree must not pass the certificate's")
    _demand(
        ((monomials >= 0) & (monomials <= len(certificate.problem.variables))).all(),
        "a moment names a variable that the problem lacks",
    )
    _demand((monomials[:, :-1] <= monomials[:, 1:]).all(), "a monomial's factors must be in ascending order")


def _vectors(proof: Vectors, certificate: Certificate) -> None:
    integers = proof.integers
    _demand(certificate.degree == 2, "vectors give moments of degree 2 only")
    _demand(
        _is_array(integers, 2, "iO") and len(integers) == len(certificate.problem.variables) + 1,
        "vectors need one row for the constant, and one for each variable",
    )
    _demand(integers.dtype != object or set(map(type, integers.flat)) <= {int}, "vectors hold integers")
    _demand(_is_integer(proof.denominator) and proof.denominator > 0, "a denominator must be positive")


def _points(proof: Points, certificate: Certificate) -> None:
    _demand(isinstance(proof.atoms, list | tuple) and _all_are(Atom, proof.atoms), "list the Atoms")
    for atom in proof.atoms:
        _demand(len(atom.point) == len(certificate.problem.variables), "a point needs a value per variable")
        _demand(_all_are(Rational, (atom.weight, *atom.point)), "points and weights must be exact")


def _curve(proof: Curve, certificate: Certificate) -> None:
    coordinates = list(proof.coordinates)
    _demand(len(coordinates) == len(certificate.problem.variables), "a curve needs a polynomial per variable")
    _polynomials(coordinates)
    _demand(all(part.names() <= {"t"} for part in coordinates), "a curve's only variable is t")


def _functional(proof: Functional, certificate: Certificate) -> None:
    steps = proof.steps
    _demand(isinstance(steps, list | tuple) and steps and _all_are(Moments, steps), "list one or more steps")
    _demand(len({bool(step.reduced) for step in steps}) <= 1, "all steps are reduced, or none is")
    for step in steps:
        _moments(step, certificate)


_PARTS: dict[type, Any] = {
    Identity: _identity,
    Moments: _moments,
    Vectors: _vectors,
    Points: _points,
    Curve: _curve,
    Functional: _functional,
}
