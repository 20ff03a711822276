"""What conditioning reports."""

import sys
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

from sos.algebra import Polynomial, to_rational
from sos.algebra.numbers import rounded_float, rounded_text
from sos.algebra.polynomial import shorten
from sos.certificate import Certificate

_LOWER_BOUNDS = ("budget", "margin", "richness")  # these are rounded down, and sizes up


def _numbers(**values: Fraction | None) -> dict[str, Any]:
    """Each number as a float, which stops at the largest finite one, and under NAME_exact as "p/q"."""
    data: dict[str, Any] = {}
    for name, value in values.items():
        upward = name not in _LOWER_BOUNDS
        data[name] = None if value is None else min(rounded_float(value, upward), sys.float_info.max)
        data[f"{name}_exact"] = None if value is None else str(to_rational(value))
    return data


def _short(value: Fraction, upward: bool = True) -> str:
    exact = to_rational(value)
    return rounded_text(exact, upward, 6) if exact.height_bits() > 20 else str(exact)


@dataclass(frozen=True)
class Sizes:
    max_coefficient: Fraction  # over all Gram matrices and multipliers, or all moments
    trace: Fraction | None  # of all Gram matrices together
    bit_length: int  # of the longest numerator or denominator

    def within(self, budget: Fraction, max_bits: int | None) -> bool:
        short = max_bits is None or self.bit_length <= max_bits
        return short and max(self.max_coefficient, self.trace or 0) <= budget

    def to_dict(self) -> dict[str, Any]:
        return _numbers(max_coefficient=self.max_coefficient, trace=self.trace) | {
            "bit_length": self.bit_length
        }

    def __str__(self) -> str:
        trace = "" if self.trace is None else f", trace {_short(self.trace)}"
        return f"largest coefficient {_short(self.max_coefficient)}{trace}, {self.bit_length} bits"


@dataclass(eq=False)
class Conditioning:
    """The findings for one valid certificate. A field is None when its step did not apply or did not run."""

    budget: Fraction
    max_bits: int | None = None
    verdict: Literal["well_conditioned", "ill_conditioned", "unknown"] = "unknown"
    reason: str = ""
    given: Sizes | None = None
    projected: Sizes | None = None
    margin: Fraction | None = None
    distribution: str | None = None
    left_out: int | None = None  # constraints that are no claims, but not in the base either
    basis: Literal["full", "reduced"] | None = None
    matrix_size: int | None = None
    rank: int | None = None
    ideal_dimension: int | None = None
    complete: bool | None = None
    witness: Polynomial | None = None  # vanishes on the distribution, but is no multiple of half the degree
    richness: Fraction | None = None  # a proved lower bound on the least non-zero eigenvalue
    projected_trace: Fraction | None = None  # of P A P alone
    trace_bound: Fraction | None = None  # T / richness, which the theorem puts above `projected_trace`
    projected_certificate: Certificate | None = field(default=None, repr=False)

    @property
    def within_budget(self) -> bool | None:
        """Whether the given or the projected form is within the budget."""
        forms = [sizes for sizes in (self.given, self.projected) if sizes]
        return any(sizes.within(self.budget, self.max_bits) for sizes in forms) if forms else None

    @property
    def rich(self) -> bool | None:
        return None if self.richness is None else self.richness * self.budget >= 1

    def to_dict(self) -> dict[str, Any]:
        plain = ("verdict", "reason", "within_budget", "max_bits", "distribution", "basis", "matrix_size")
        plain_too = ("rank", "ideal_dimension", "complete", "rich", "left_out")
        exact = ("budget", "margin", "richness", "projected_trace", "trace_bound")
        return {
            **{name: getattr(self, name) for name in plain + plain_too},
            **_numbers(**{name: getattr(self, name) for name in exact}),
            "witness": None if self.witness is None else str(self.witness),
            "given": self.given and self.given.to_dict(),
            "projected": self.projected and self.projected.to_dict(),
        }

    def __str__(self) -> str:
        bits = "" if self.max_bits is None else f" and {self.max_bits} bits"
        met = {True: " (met)", False: " (exceeded)", None: ""}[self.within_budget]
        rows = {
            "budget": f"{_short(self.budget, False)}{bits}{met}",
            "as given": self.given,
            "projected": self.projected,
            "margin": self.margin and _short(self.margin, False),
            "distribution": self.distribution,
            "base": self.left_out and f"leaves out {self.left_out} of the constraints, which count as claims",
            "basis": self.basis and f"{self.basis}, {self.matrix_size} monomials, rank {self.rank}",
            "complete": self.complete and "yes",
            "incomplete": self.witness and f"{shorten(repr(self.witness))} vanishes on the distribution",
            "richness": self.richness and f"at least {_short(self.richness, False)}",
        }
        if self.trace_bound is not None and self.projected_trace is not None:
            rows["proved"] = f"projected trace {_short(self.projected_trace)} <= {_short(self.trace_bound)}"
        lines = [f"  {name:<13}{text}" for name, text in rows.items() if text]
        return "\n".join([f"Conditioning: {self.verdict.replace('_', '-')}. {self.reason}", *lines])

    def __repr__(self) -> str:
        return f"<Conditioning {self.verdict}: {self.reason}>"
