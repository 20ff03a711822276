"""A plan in words, for `--explain`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from sos.budget import GB
from sos.engine.attempts import Attempt, Branch, Plan
from sos.errors import LimitError


def _attempts(plan: Plan, conditions: tuple[str, ...] = ()) -> Iterator[tuple[Attempt, tuple[str, ...]]]:
    """Each attempt that is known before any solution is, with the conditions under which it runs."""
    for part in plan:
        needs = tuple(dict.fromkeys(filter(None, (*conditions, part.need.words))))
        if isinstance(part, Branch):
            try:
                yield from _attempts(part.parts(None), needs)
            except LimitError:  # what does not fit is no part of the plan
                continue
        else:
            yield part, needs


@dataclass(frozen=True)
class PlannedStep:
    method: str
    reductions: tuple[str, ...]
    matrix_size: int | None
    seconds: float | None  # estimates, of the methods that are not quick
    memory_gb: float | None
    why: str
    when: tuple[str, ...]

    def __str__(self) -> str:
        after = f", after {', '.join(self.reductions)}" if self.reductions else ""
        size = "" if self.matrix_size is None else f", on {self.matrix_size} rows"
        cost = "" if self.seconds is None else f" (about {self.seconds:.2g} s and {self.memory_gb:.2g} GB)"
        return f"{self.method}{after}{size}{cost}: {'; '.join([self.why, *self.when])}"


class Explanation(tuple[PlannedStep, ...]):
    """The steps that `solve` would try in turn, until one settles the question."""

    @staticmethod
    def of(plan: Plan) -> "Explanation":
        return Explanation(
            PlannedStep(
                attempt.method,
                tuple(reduction.name for reduction in attempt.stage.reductions),
                attempt.stage.task.relaxation.matrix_size if attempt.solver else None,
                attempt.cost.seconds if attempt.cost else None,
                attempt.cost.memory / GB if attempt.cost else None,
                attempt.why,
                needs,
            )
            for attempt, needs in _attempts(plan)
        )

    @property
    def memory_gb(self) -> float:
        return max((step.memory_gb or 0 for step in self), default=0)

    def to_dict(self) -> dict[str, Any]:
        return {"plan": list(map(asdict, self)), "memory_gb": self.memory_gb}

    def __repr__(self) -> str:
        lines = [f"{number:>3}. {step}" for number, step in enumerate(self, 1)]
        return "\n".join([f"Until one settles the question, within about {self.memory_gb:.2g} GB:", *lines])
