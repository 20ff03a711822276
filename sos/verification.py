"""`sos.verify`: the checker's verdict and, on request, the conditioning of a valid certificate."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from sos import check
from sos.algebra import Problem
from sos.certificate import Certificate
from sos.errors import InputError, naming_arguments
from sos.files import PathLike

if TYPE_CHECKING:
    from sos.conditioning import Conditioning


@dataclass(frozen=True, eq=False, repr=False)
class Verification(check.Verdict):
    """A verdict. `conditioning` is set when it was asked for and the certificate is valid."""

    conditioning: Conditioning | None = None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | (
            {"conditioning": self.conditioning.to_dict()} if self.conditioning else {}
        )

    def __str__(self) -> str:
        return super().__str__() + (f"\n{self.conditioning}" if self.conditioning else "")


@naming_arguments
def verify(
    certificate: Certificate | PathLike | dict[str, Any],
    problem: Problem | None = None,
    conditioning: bool = False,
    budget: Any = None,
    distribution: Any = None,
    max_bits: int | None = None,
    patient: bool = False,
) -> Verification:
    """Check a certificate in exact arithmetic. Malformed input raises InputError, too large LimitError.

    Args:
        certificate: a Certificate, the path of its file, or its JSON object.
        problem: the problem that it must speak of.
        conditioning: also judge the size of its numbers. Validity does not depend on this.
        budget: the largest coefficient and trace that count as small; by default max(n, 10)^(2 * degree).
        distribution: solutions of the base to average over, as {"points": ..., "weights": ...} or the path
            of such a JSON file; by default the named family that the constraints describe.
        max_bits: also count a longer numerator or denominator as over budget.
        patient: check a short file even if that takes far more work than its length suggests.
    """
    if not conditioning and not (budget is None and distribution is None and max_bits is None):
        raise InputError("A budget or distribution applies only to conditioning. Ask for conditioning too.")
    given = Certificate.read(certificate)
    # A copy does not know the length of its file.
    verdict, report = check.verify(replace(given) if patient else given, problem), None
    if conditioning and verdict.valid:
        from sos.conditioning import assess

        report = assess(given, budget, distribution, max_bits)
    return Verification(**vars(verdict), conditioning=report)
