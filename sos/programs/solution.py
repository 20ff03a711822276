"""What solving a program gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from sos.algebra import Rational
from sos.algebra.polynomial_array import PolynomialArray
from sos.certificate import Certificate
from sos.errors import InputError
from sos.programs.pi import PiPolynomial, map_parts, pi_parts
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
    value: Fraction | PiPolynomial | None = None  # of the objective, at these unknowns
    estimate: float | None = None  # of the best value; never a proof
    certificates: Mapping[Requirement, Certificate] = field(default_factory=dict)
    certificate: Certificate | None = None
    unknowns: Mapping[str, Rational] = field(default_factory=dict)

    def __getitem__(self, expression: Any) -> Any:
        """An expression with the unknowns filled in: a number if it has no variable, else a polynomial."""
        if self.status != "feasible":
            raise InputError(f"There are no values, since the status is {self.status!r}. {self.reason}")
        if isinstance(expression, list | tuple | np.ndarray):
            filled = np.vectorize(self.__getitem__, otypes=[object])(np.array(expression, object))
            return filled.view(PolynomialArray)
        is_constant = all(part.names() <= self.unknowns.keys() for part in pi_parts(expression).values())
        return map_parts(expression, lambda part: filled_in(part, self.unknowns), is_constant)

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
