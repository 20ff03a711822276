"""Moments that come from elsewhere: a mapping, a moment matrix, a certificate or a file of floats."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sos.algebra import Monomial, Polynomial, Problem, Rational, to_polynomial, to_rational
from sos.algebra.numbers import ONE, to_float
from sos.algebra.polynomial import monomial_text, shorten
from sos.certificate import Certificate, Moments, Points, Vectors
from sos.certificate.limits import clear_denominators
from sos.check.wellformed import require_well_formed
from sos.errors import InputError
from sos.moments.maps import (
    MAX_MOMENTS,
    MAX_ROWS,
    Atoms,
    InnerProducts,
    Listed,
    MomentMap,
    as_floats,
    limited_basis,
)
from sos.relaxation.ring import Ring, widen

_AGREEMENT = 1e-4  # relative: floats that should be equal may differ by this much


def plain_ring(problem: Problem) -> Ring:
    """The problem's variables with no rewrite rule."""
    return Ring(Problem(variables=problem.variables))


def require_even(degree: Any) -> int:
    if isinstance(degree, bool) or not isinstance(degree, int | np.integer) or degree < 0 or degree % 2:
        raise InputError(f"The degree must be an even number such as 2 or 4, not {shorten(repr(degree))}.")
    return int(degree)


def require_declared(polynomial: Polynomial, names: Sequence[str]) -> Polynomial:
    if stray := polynomial.names().difference(names):
        raise InputError(
            f"{min(stray)!r} is not a variable of this problem. Use {shorten(', '.join(names))}."
        )
    return polynomial


def read_monomials(keys: Any, ring: Ring, degree: int) -> np.ndarray:
    """From polynomials, texts such as "x^2*y" or tuples of variables, as an array of width `degree`."""
    declared, monomials = set(ring.names), list[Monomial]()
    for key in keys:
        if isinstance(key, tuple) and declared.issuperset(factors := tuple(map(str, key))):
            terms = {factors: ONE}
        else:
            terms = {} if isinstance(key, tuple) else to_polynomial(key, declared).terms
        if list(terms.values()) != [ONE] or not declared.issuperset(*terms):
            raise InputError(
                f"{shorten(repr(key))} is not a monomial in the problem's variables. "
                'Write it like 1, "x^2*y", x**2 * y or ("x", "x", "y").'
            )
        if len(monomial := next(iter(terms))) > degree:
            raise InputError(
                f"{monomial_text(monomial)} has a degree above {degree}. Raise the degree or drop it."
            )
        monomials.append(monomial)
    return widen(ring.encode(monomials), degree)


def read_values(items: Sequence[Any]) -> np.ndarray:
    """Rationals if every item is exact, else floats."""
    if not any(isinstance(item, float | np.floating) for item in items):
        return np.array([to_rational(item) for item in items], object)
    floats = np.array(
        [v if isinstance(v, float | np.floating) else to_float(to_rational(v)) for v in items], float
    )
    if not np.isfinite(floats).all():
        raise InputError("A moment is infinite or not a number. Give finite moments only.")
    return floats


def _merge(ring: Ring, monomials: np.ndarray, values: np.ndarray) -> tuple[Listed, np.ndarray]:
    """Keep the first value of each monomial. Also gives how far each value is from the one kept."""
    _, first, inverse = np.unique(
        ring.keys(monomials, monomials.shape[1]), return_index=True, return_inverse=True
    )
    return Listed(ring, monomials[first], values[first]), values - values[first][inverse]


def _agree(differences: np.ndarray, values: np.ndarray) -> np.ndarray:
    if values.dtype == object:
        return ~differences.astype(bool)
    return np.abs(differences) <= _AGREEMENT * np.maximum(1, np.abs(values))


def from_list(problem: Problem, monomials: np.ndarray, values: np.ndarray) -> tuple[Listed, float]:
    """The functional with these moments, and the most by which floats that must be equal differed.

    Moments that break a rewrite rule are kept as they are, without rules, so that checks see the fault.
    """
    ring, plain, degree = Ring(problem), plain_ring(problem), monomials.shape[1]
    given, differences = _merge(plain, monomials, values)
    if not (agreeing := _agree(differences, values)).all():
        name = monomial_text(plain.decode(monomials[~agreeing][:1])[0])
        raise InputError(
            f"The moment of {name} is given twice, with different values. Check the monomials' order."
        )
    if given.monomials[:1].any() or not len(values):
        raise InputError('The moment of 1 is missing. Add it: {"1": 1}.')
    normal, alive = ring.multiply(given.monomials)
    order = np.flatnonzero(alive)[np.argsort((normal != given.monomials).any(axis=1)[alive], kind="stable")]
    reduced = _merge(ring, normal[order], given.values[order])[0]
    broken = given.values - reduced.products(given.monomials)
    if _agree(broken, given.values).all():
        return reduced, float(np.abs(as_floats(np.concatenate([differences, broken]))).max())
    every = limited_basis(plain, degree, MAX_MOMENTS)
    both = np.vstack([given.monomials, every]), np.concatenate([given.values, reduced.products(every)])
    return _merge(plain, *both)[0], 0.0


def from_mapping(problem: Problem, degree: int, moments: Mapping[Any, Any]) -> tuple[Listed, float]:
    if not isinstance(moments, Mapping):
        raise InputError(
            'The moments must be a mapping from monomials to numbers, like {"1": 1, "x": "1/2"}.'
        )
    return from_list(
        problem, read_monomials(moments, plain_ring(problem), degree), read_values([*moments.values()])
    )


def from_matrix(problem: Problem, degree: int, matrix: Any, basis: Any) -> tuple[Listed, float]:
    cells, plain = np.array(matrix, object), plain_ring(problem)
    if basis is not None:
        rows = read_monomials(basis, plain, degree // 2)
    elif cells.shape[:1] == (math.comb(plain.count + degree // 2, plain.count),):
        rows = plain.basis(degree // 2)
    else:
        rows = limited_basis(Ring(problem), degree // 2, MAX_ROWS)
    if cells.shape != (len(rows), len(rows)):
        raise InputError(
            f"The matrix has the shape {cells.shape}, but its basis has {len(rows)} monomials. "
            "Pass a square matrix, and its rows' monomials as basis=[...]."
        )
    products = plain.multiply(np.repeat(rows, len(rows), axis=0), np.tile(rows, (len(rows), 1)))[0]
    return from_list(problem, products, read_values(cells.ravel().tolist()))


def from_proof(certificate: Certificate) -> MomentMap:
    problem, proof = certificate.problem, certificate.proof
    if certificate.claim.kind != "pseudo_expectation" or not isinstance(proof, Moments | Points | Vectors):
        raise InputError(
            f"This certificate claims {certificate.claim.kind} and holds no pseudo-expectation. "
            "Use result.pseudo_certificate, or the file written by --pseudo-expectation."
        )
    require_well_formed(certificate)
    if isinstance(proof, Vectors):
        return InnerProducts(Ring(problem), proof.integers, int(proof.denominator))
    if isinstance(proof, Points):
        points = np.array([list(atom.point) for atom in proof.atoms], object)
        weights = np.array([atom.weight for atom in proof.atoms], object)
        return Atoms(Ring(problem), weights, points.reshape(len(weights), len(problem.variables)))
    values = np.array([Rational(int(value), proof.denominator) for value in proof.numerators], object)
    if proof.reduced:
        return Listed(Ring(problem), proof.monomials, values)
    return from_list(problem, proof.monomials, values)[0]


def to_proof(functional: MomentMap, degree: int) -> Moments:
    """An exact functional as a certificate's proof."""
    if isinstance(functional, Listed):
        monomials, values = functional.monomials, functional.values
    else:
        monomials, values = functional.listed(degree)
    reduced = functional.ring.domain.has_rules or len(values) < math.comb(
        functional.ring.count + degree, degree
    )
    kept = values.astype(bool) if reduced else slice(None)
    numerators, denominator = clear_denominators(list(values[kept]))
    return Moments(widen(monomials[kept], degree), np.array(numerators, object), denominator, reduced)
