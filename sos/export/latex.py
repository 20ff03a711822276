"""A small bound or refutation as one displayed identity, for a notebook or a paper."""

from sos.algebra import Polynomial, to_rational
from sos.algebra.latex import matrix_latex, number_latex, polynomial_latex
from sos.certificate import Certificate, Identity, Square
from sos.check.products import with_products

MAX_ROWS = 16  # of all Gram matrices and multipliers together
_MAX_COLUMNS = 10  # that amsmath allows in a matrix


def to_latex(certificate: Certificate) -> str | None:
    """The identity, unchecked and without dollar signs. None for a large proof or one of another kind."""
    proof, problem, claim = certificate.proof, with_products(certificate).problem, certificate.claim
    if not isinstance(proof, Identity) or problem.has_matrices:
        return None
    if sum(len(square.basis) for square in proof.squares) + len(proof.multipliers) > MAX_ROWS:
        return None
    if any(len(square.basis) > _MAX_COLUMNS for square in proof.squares):
        return None
    target = "-1"
    if problem.objective is not None and claim.value is not None:
        value = _bracketed(Polynomial.constant(to_rational(claim.value)))
        above = _bracketed(problem.cost if problem.sense == "minimize" else -problem.cost)
        sides = [above, value + (_bracketed(problem.denominator) if problem.denominator else "")]
        target = " - ".join(sides if claim.kind == "lower_bound" else sides[::-1])

    def times(number: int | None) -> str:
        return "" if number is None else _bracketed(problem.system[number].polynomial)

    terms = [_square(square) + times(square.constraint) for square in proof.squares]
    terms += [_bracketed(factor) + times(number) for number, factor in proof.multipliers.items()]
    right = r" \\ &+ ".join(terms) or "0"
    modulo = r" \\ &\text{modulo the equalities}" if proof.reduced else ""
    return rf"\begin{{aligned}} {target} &= {right}{modulo} \end{{aligned}}"


def _bracketed(polynomial: Polynomial) -> str:
    return rf"\left({polynomial_latex(polynomial)}\right)"


def _square(square: Square) -> str:
    basis = matrix_latex([polynomial_latex(part)] for part in square.basis)
    gram = matrix_latex(map(number_latex, row) for row in square.gram.to_rationals())
    return rf"{basis}^{{\top}}{gram}{basis}"
