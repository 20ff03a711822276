"""What the user asked for."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sos.errors import InputError

SOLVERS = ("auto", "native", "scs", "clarabel", "mosek")


@dataclass(frozen=True)
class Options:
    solver: str = "auto"
    device: str = "cpu"
    gap: float = 1e-4
    until_optimal: bool = False
    time_limit: float | None = None
    seed: int = 0
    memory_limit: float | None = None
    products: bool = False
    choose: str | Callable[[Any], Any] = "any"
    until_positive: bool = False  # stop once it is known whether the cost is positive

    def __post_init__(self) -> None:
        if self.solver not in SOLVERS:
            raise InputError(f"Unknown solver {self.solver!r}. Use one of: {', '.join(SOLVERS)}.")
        if self.device != "cpu" and not self.is_native:
            raise InputError(f"The solver {self.solver!r} runs only on the CPU. Use the solver 'native'.")
        if not isinstance(self.gap, numbers.Real) or not 0 <= self.gap < math.inf:
            raise InputError(f"The gap must be a number of at least 0, such as 1e-6, not {self.gap!r}.")
        if self.time_limit is not None and not (
            isinstance(self.time_limit, numbers.Real) and self.time_limit > 0
        ):
            raise InputError(f"The time limit must be a positive number of seconds, not {self.time_limit!r}.")
        if self.memory_limit is not None and not (
            isinstance(self.memory_limit, numbers.Real) and self.memory_limit > 0
        ):
            raise InputError(
                f"The memory limit must be a positive number of gigabytes, not {self.memory_limit!r}."
            )
        if self.products not in (True, False):
            raise InputError(f"products must be True or False, not {self.products!r}.")
        if not (callable(self.choose) or (isinstance(self.choose, str) and self.choose in ("any", "spread"))):
            raise InputError(
                f'choose must be "any", "spread" or a function such as lambda E: cvxpy.sum_squares(E(x)), '
                f"not {self.choose!r}."
            )
        if not isinstance(self.seed, numbers.Integral) or self.seed < 0:
            raise InputError(f"The seed must be a whole number of at least 0, not {self.seed!r}.")

    @property
    def is_native(self) -> bool:
        return self.solver in ("auto", "native")
