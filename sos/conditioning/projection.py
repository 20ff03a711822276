"""Replace the Gram matrix A by P A P, where P projects away from the kernel of the moment matrix M."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from sos.algebra import Polynomial, Rational
from sos.algebra.numbers import ZERO
from sos.algebra.polynomial import Coefficients
from sos.certificate import Certificate, ExactMatrix, Identity, Square
from sos.check import verify
from sos.check.identity import collect, discrepancy, right_side, target
from sos.conditioning.plain import added, identity_of
from sos.conditioning.sizes import on_distinct_monomials
from sos.conditioning.spectrum import Span, Spectrum, echelon, to_array, to_matrix

_SOLVE_CELLS = 400_000  # of the linear system for the multipliers, when no formula gives them


@dataclass(frozen=True, eq=False)
class Projection:
    certificate: Certificate  # accepted by the checker
    trace: Rational  # of P A P
    mean: Rational  # T = E[target] - E[R], which equals <P A P, M>


def remainder(proof: Identity, base: set[int]) -> Identity:
    """R: the terms that use a claim or an inequality."""
    squares = [square for square in proof.squares if square.constraint is not None]
    return Identity(
        squares, {number: part for number, part in proof.multipliers.items() if number not in base}
    )


def project(plain: Certificate, spectrum: Spectrum) -> Projection | None:
    """The projected certificate, or None if no multipliers of this degree go with P A P."""
    proof, span = identity_of(plain), spectrum.span
    rest, gram = remainder(proof, set(spectrum.base)), _whole_gram(proof, span)
    extra: dict[int, Coefficients] | None = {}
    if spectrum.kernel.size:
        whole, kernel = to_matrix(gram), to_matrix(spectrum.kernel)
        halfway = whole - (whole * kernel) * spectrum.dual  # A P
        gram = to_array(halfway - kernel * (spectrum.dual * halfway))
        if spectrum.witness is None:
            extra = _by_formula(spectrum, to_array(spectrum.dual * (whole + halfway)))

    used = np.flatnonzero(gram.diagonal())
    basis = [Polynomial.monomial(span.monomials[k]) for k in used]
    squares = [Square(basis, ExactMatrix.from_rationals(gram[np.ix_(used, used)])), *rest.squares]
    multipliers = {k: part for k, part in proof.multipliers.items() if k not in spectrum.rule_numbers}
    if spectrum.witness is not None:
        extra = _by_solving(spectrum, plain, Identity(squares, multipliers))
    if extra is None:
        return None
    projected = replace(plain, proof=Identity(squares, added(multipliers, extra), spectrum.reduced))

    others = collect(spectrum.rules, right_side(spectrum.rules, plain.problem, rest))
    expectation = spectrum.expectation
    mean = sum(map(expectation, target(plain)), ZERO)
    mean -= (
        ZERO + others.values @ expectation.numerators(others.monomials).astype(object)
    ) / expectation.denominator
    support = spectrum.matrix.astype(bool)
    if not verify(projected) or gram[support] @ spectrum.matrix[support] != mean:
        raise RuntimeError("The projected certificate contradicts the theorem. This is a bug in sos.")
    return Projection(projected, gram.trace(), mean)


def _whole_gram(proof: Identity, span: Span) -> np.ndarray:
    """A: the sum of the squares that multiply no inequality, on the basis of M."""
    whole = np.full((len(span), len(span)), ZERO, object)
    for square in proof.squares:
        if square.constraint is None:
            part = on_distinct_monomials(square)
            alive, places = span.locate(span.rules.terms(part.basis).monomials)
            np.add.at(whole, np.ix_(places, places), part.gram.to_rationals()[np.ix_(alive, alive)])
    return whole


def _by_formula(spectrum: Spectrum, cofactors: np.ndarray) -> dict[int, Coefficients]:
    """v'(A - P A P)v = (K'v)' W (A + A P) v, and each entry of K'v is a multiple of one equality."""
    extra: dict[int, Polynomial] = defaultdict(Polynomial)
    for (number, monomial), row in zip(spectrum.ideal.sources, cofactors, strict=True):
        extra[number] += Polynomial.monomial(monomial) * spectrum.span.polynomial(row)
    return {number: part.terms for number, part in extra.items()}


def _by_solving(spectrum: Spectrum, plain: Certificate, draft: Identity) -> dict[int, Coefficients] | None:
    """Multiples of the whole degree that make up what the draft lacks, if there are any."""
    span = Span(spectrum.rules, plain.degree)
    multiples = spectrum.multiples(span, plain.degree, _SOLVE_CELLS)
    excess = span.columns(discrepancy(spectrum.rules, plain, draft), 1)
    rows, pivots = echelon(np.hstack([multiples.table, -excess]))
    if len(multiples.sources) in pivots:
        return None
    extra: dict[int, Coefficients] = defaultdict(dict)
    for pivot, value in zip(pivots, rows[:, -1], strict=True):
        number, monomial = multiples.sources[pivot]
        extra[number][monomial] = value
    return extra
