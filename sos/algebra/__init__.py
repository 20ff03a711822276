"""Exact sparse polynomials over the rationals, their text form, and problems made of them."""

from sos.algebra.constraint import Constraint
from sos.algebra.conversion import to_constraint, to_polynomial
from sos.algebra.grammar import parse_constraint
from sos.algebra.numbers import Rational, to_fraction, to_rational
from sos.algebra.parser import parse
from sos.algebra.polynomial import Monomial, Polynomial
from sos.algebra.problem import Problem
from sos.algebra.variables import variables

__all__ = [
    "Constraint",
    "Monomial",
    "Polynomial",
    "Problem",
    "Rational",
    "parse",
    "parse_constraint",
    "to_constraint",
    "to_fraction",
    "to_polynomial",
    "to_rational",
    "variables",
]
