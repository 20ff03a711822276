"""What a certificate is, and its form as a JSON file."""

from sos.certificate.model import (
    Atom,
    Certificate,
    Claim,
    Curve,
    ExactMatrix,
    Functional,
    Identity,
    Moments,
    Optimum,
    Points,
    Square,
)

__all__ = [
    "Atom",
    "Certificate",
    "Claim",
    "Curve",
    "ExactMatrix",
    "Functional",
    "Identity",
    "Moments",
    "Optimum",
    "Points",
    "Square",
]
