"""The sizes of a certificate's numbers, measured so that rescaling the problem cannot hide them."""

import numpy as np

from sos.algebra import Polynomial, Rational, to_fraction
from sos.algebra.numbers import ONE, ZERO
from sos.certificate import Certificate, ExactMatrix, Identity, Moments, Points, SparseMatrix, Square, Vectors
from sos.certificate.limits import height, require_numbers, require_within
from sos.check.identity import collect, has_monomial_basis, on_monomials
from sos.check.rules import Rules
from sos.conditioning.plain import identity_of
from sos.conditioning.report import Sizes

_MOMENT_BITS = 1_000_000


def _largest(polynomial: Polynomial) -> Rational:
    return max(map(abs, polynomial.terms.values()), default=ONE)


def unit(certificate: Certificate) -> Rational:
    """What the identity is divided by: 1 for a refutation, else the objective's size without its constant.

    Terms that the rewrite rules turn into a constant do not count either.
    """
    if certificate.claim.kind == "infeasible":
        return ONE
    cost, rules = certificate.problem.cost, Rules(certificate.problem, True)
    normal = collect(rules, rules.terms([cost]))
    return min(cost.scale, max(map(abs, normal.values[normal.monomials.any(axis=0)]), default=cost.scale))


def on_distinct_monomials(square: Square) -> Square:
    """Gram matrices are compared on monomials, since a scaled basis could hide any size."""
    if has_monomial_basis(square) and len({next(iter(p.terms)) for p in square.basis}) == len(square.basis):
        return square
    return on_monomials(square)


def _entries(gram: ExactMatrix | SparseMatrix) -> tuple[np.ndarray, np.ndarray]:
    """The diagonal, and values among which is every entry other than 0."""
    if isinstance(gram, SparseMatrix):
        diagonal, chosen = np.full(gram.size, ZERO, object), gram.rows == gram.columns
        diagonal[gram.rows[chosen]] = gram.values[chosen]
        return diagonal, np.append(diagonal, gram.values)
    require_numbers(gram.size**2, 0)
    whole = gram.to_rationals()
    return whole.diagonal(), whole[np.tri(gram.size, dtype=bool)]


def measure_identity(plain: Certificate) -> Sizes:
    """The sizes of a plain identity, once every constraint has the largest coefficient 1."""
    proof, system, divisor = identity_of(plain), plain.problem.system, unit(plain)
    largest, trace, bits = ZERO, ZERO, 0
    for square in map(on_distinct_monomials, proof.squares):
        factor = ONE if square.constraint is None else _largest(system[square.constraint].polynomial)
        diagonal, values = _entries(square.gram.times(factor / divisor))
        largest = max(largest, ZERO, *diagonal)  # a PSD matrix has its largest entry on the diagonal
        trace, bits = trace + diagonal.sum(), max(bits, height(values))
    for number, multiplier in proof.multipliers.items():
        factor = _largest(system[number].polynomial) / divisor
        sizes = [abs(value) * factor for value in multiplier.terms.values()]
        largest, bits = max(largest, ZERO, *sizes), max(bits, height(sizes))
    return Sizes(to_fraction(largest), to_fraction(trace), bits)


def measure_moments(proof: Moments | Vectors | Points, degree: int) -> Sizes:
    if isinstance(proof, Vectors):  # no moment of signs is above E[1], or longer than their denominator
        return Sizes(to_fraction(ONE), None, int(proof.denominator).bit_length())
    if isinstance(proof, Moments):
        values = [Rational(abs(value), int(proof.denominator)) for value in proof.numerators.tolist()]
    else:  # by Hoelder's inequality, no moment is larger than all of these
        longest = degree * height(value for atom in proof.atoms for value in (atom.weight, *atom.point))
        require_within(len(proof.atoms) * longest, _MOMENT_BITS, "bits in a moment")
        weights = np.array([atom.weight for atom in proof.atoms], object)
        values = [ONE, *weights @ np.array([atom.point for atom in proof.atoms], object) ** int(degree)]
    return Sizes(to_fraction(max(values)), None, height(values))


def margin(remainder: Identity) -> Rational | None:
    """t - c, when a refutation is s (f - t) plus a proof of f <= c = t - 1/s for one claim f >= t."""
    weights = {number: part for number, part in remainder.multipliers.items() if part}
    for square in map(on_distinct_monomials, remainder.squares):
        for part, value in zip(square.basis, _entries(square.gram)[0], strict=True):
            if value and part.degree:
                return None
            if value and square.constraint is not None:
                weights[square.constraint] = weights.get(square.constraint, Polynomial()) + value
    if len(weights) != 1 or (weight := next(iter(weights.values()))).degree:
        return None
    return 1 / abs(weight.terms[()])
