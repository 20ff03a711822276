"""Solutions in the user's own labels."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any, Literal

from sos.algebra import Problem, to_fraction
from sos.algebra.polynomial import shorten
from sos.points.solution import Solution

Extraction = Literal[
    "flat", "not_flat", "continuum", "infeasible_points", "not_attained", "not_optimal", "sparse"
]


def listing(items: list[str], most: int = 24) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return "{" + ", ".join(items[:most]) + more + "}"


def members_text(problem: Problem, point: Mapping[Hashable, float]) -> str | None:
    """A point of bits as its set, and one of signs by its sides. None for a short or any other point."""
    if len(point) <= 4 or not set(point.values()) <= {0, 1, -1}:
        return None
    plus, minus = (
        listing([problem.label_text(name) for name in point if point[name] == side]) for side in (1, -1)
    )
    if -1 not in point.values():
        return f"the set {plus}"
    return f"+1 on {plus} and -1 {f'on {minus}' if 0 in point.values() else 'elsewhere'}"


class Answer(Mapping[Hashable, float]):
    """A feasible point, as a mapping from labels to coordinates, with the objective's `value` there."""

    def __init__(self, solution: Solution) -> None:
        system = solution.system
        self._solution, self._problem = solution, system.problem
        self._sign = -1 if self._problem.sense == "maximize" else 1
        coordinates = zip(self._problem.variables, solution.values.tolist(), system.free, strict=True)
        self.point = {self._problem.label(name): x if free else int(x) for name, x, free in coordinates}
        self.value = self._sign * solution.cost + 0.0 if self._problem.sense else None

    @cached_property
    def exact_point(self) -> dict[Hashable, Fraction] | None:
        """A rational point beside this one that satisfies every constraint exactly, if one was found."""
        exact = self._solution.exact
        return None if exact is None else dict(zip(self.point, map(to_fraction, exact), strict=True))

    @cached_property
    def exact_value(self) -> Fraction | None:
        cost = self._solution.exact_cost if self._problem.sense else None
        return None if cost is None else self._sign * to_fraction(cost)

    def __getitem__(self, label: Hashable) -> float:
        return self.point[label]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.point)

    def __len__(self) -> int:
        return len(self.point)

    def __repr__(self) -> str:
        value = "" if self.value is None else f" of value {self.value:.10g}"
        parts = (f"{self._problem.label_text(label)}={x:.8g}" for label, x in islice(self.items(), 100))
        return (
            f"<Solution{value}: {members_text(self._problem, self.point) or shorten(', '.join(parts), 200)}>"
        )


@dataclass(frozen=True, eq=False)
class Minimizers(Sequence[Answer]):
    """Feasible points that attain the pseudo-expectation's value, and how extraction went.

    `complete` means that the moments are flat, so that these are all of their points, and that local search
    found no other as good. It is a numerical finding, not a proof.
    """

    points: tuple[Answer, ...]
    status: Extraction
    reason: str
    complete: bool = False
    weights: tuple[float, ...] | None = None  # each point's probability, when flat

    def __getitem__(self, index: Any) -> Any:
        return self.points[index]

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        shown = [f"  {point!r}" for point in self.points[:8]] + ["  ..."] * (len(self) > 8)
        return "\n".join([f"<Minimizers: {len(self)} found, {self.status}. {self.reason}>", *shown])
