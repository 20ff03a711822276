"""What solving a program gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from sos.algebra import Rational, to_polynomial
from sos.algebra.polynomial_array import PolynomialArray
from sos.certificate import Certificate
from sos.errors import InputError
from sos.programs.requirements import Requirement
from sos.programs.unknowns import filled_in


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ProgramResult:
    """`feasible` means that the exact checker accepted a certificate for every sum of squares.

    `infeasible` means that it accepted `certificate`, which shows that no unknowns exist at these degrees.
    """

    status: Literal["feasible", "infeasible", "unknown"]
    reason: str
    seconds: float = 0.0
    value: Fraction | None = None  # of the objective, at these unknowns
    estimate: float | None = None  # of the best value; never a proof
    certificates: Mapping[Requirement, Certificate] = field(default_factory=dict)
    certificate: Certificate | None = None
    unknowns: Mapping[str, Rational] = field(default_factory=dict)

    def __getitem__(self, expression: Any) -> Any:
        """An expression with the unknowns filled in: a Fraction if it has no variable, else a polynomial."""
        if self.status != "feasible":
            raise InputError(f"There are no values, since the status is {self.status!r}. {self.reason}")
        if isinstance(expression, list | tuple | np.ndarray):
            filled = np.vectorize(self.__getitem__, otypes=[object])(np.array(expression, object))
            return filled.view(PolynomialArray)
        given = to_polynomial(expression)
        polynomial = filled_in(given, self.unknowns)
        return polynomial.coefficient() if given.names() <= self.unknowns.keys() else polynomial

    def __bool__(self) -> bool:
        return self.status == "feasible"

    def __repr__(self) -> str:
        value = "" if self.value is None else f", objective {self._value_text()}"
        return f"<ProgramResult {self.status}{value}>"

    def __str__(self) -> str:
        lines = [("Status", str(self.status))]
        if self:
            lines.append(
                ("Proved", f"every requirement holds ({len(self.certificates)} checked certificates)")
            )
        if self.certificate:
            lines.append(("Proved", "no unknowns meet the requirements at these degrees"))
        if self.value is not None:
            lines.append(("Value", self._value_text()))
        if self.estimate is not None:
            lines.append(
                ("Estimate", f"{self.estimate:.8g} is the best value, in floating point and not proved")
            )
        return "\n".join(f"{label + ':':<10}{text}" for label, text in [*lines, ("Reason", self.reason)])

    def _value_text(self) -> str:
        assert self.value is not None
        return str(self.value) if len(str(self.value)) <= 9 else f"about {float(self.value):.10g}"
