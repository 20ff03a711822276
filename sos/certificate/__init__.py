"""What a certificate is, and its form as a JSON file."""

from sos.certificate.model import Certificate
from sos.certificate.parts import (
    Atom,
    Claim,
    Curve,
    Denominator,
    ExactMatrix,
    Functional,
    Identity,
    Moments,
    Optimum,
    Points,
    SparseMatrix,
    Square,
    Vectors,
)

__all__ = [
    "Atom",
    "Certificate",
    "Claim",
    "Curve",
    "Denominator",
    "ExactMatrix",
    "Functional",
    "Identity",
    "Moments",
    "Optimum",
    "Points",
    "SparseMatrix",
    "Square",
    "Vectors",
]
