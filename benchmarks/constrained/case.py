"""One row of the benchmark, and what its builders share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import sos


@dataclass(frozen=True)
class Case:
    name: str
    degree: int
    build: Callable[[], sos.Problem]
    optimum: float | None = None  # of the problem, whether or not the relaxation reaches it
    feasible: bool = True


def numbered(count: int, first: int = 1) -> tuple[sos.Polynomial, ...]:
    return sos.variables([f"x{i}" for i in range(first, first + count)])


def box(x: Iterable[Any], lower: Any, upper: Any = None) -> list[sos.Constraint]:
    """Linear bounds. Each side is one number for all or a list, and None stands for no bound."""
    x = list(x)
    lows, highs = (side if isinstance(side, list) else [side] * len(x) for side in (lower, upper))
    below = [v >= low for v, low in zip(x, lows, strict=True) if low is not None]
    return below + [v <= high for v, high in zip(x, highs, strict=True) if high is not None]


def dot(weights: Iterable[Any], x: Iterable[Any]) -> sos.Polynomial:
    return sum(weight * v for weight, v in zip(weights, x, strict=True))
