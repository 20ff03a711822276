"""A plan in words, for `--explain`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from sos.budget import GB
from sos.engine.attempts import Attempt, Plan
from sos.errors import LimitError


@dataclass(frozen=True)
class PlannedStep:
    method: str
    reductions: tuple[str, ...]
    why: str
    when: str
    matrix_size: int | None = None
    seconds: float | None = None  # estimates, of the methods that are not quick
    memory_gb: float | None = None

    def __str__(self) -> str:
        after = f", after {', '.join(self.reductions)}" if self.reductions else ""
        size = "" if self.matrix_size is None else f", on {self.matrix_size} rows"
        cost = "" if self.seconds is None else f" (about {self.seconds:.2g} s and {self.memory_gb:.2g} GB)"
        return f"{self.method}{after}{size}{cost}: {', since '.join(filter(None, [self.when, self.why]))}"


class Explanation(tuple[PlannedStep, ...]):
    """The steps that `solve` would try in turn, until one settles the question."""

    @property
    def memory_gb(self) -> float:
        return max((step.memory_gb or 0 for step in self), default=0)

    def to_dict(self) -> dict[str, Any]:
        return {"plan": list(map(asdict, self)), "memory_gb": self.memory_gb}

    def __repr__(self) -> str:
        lines = [f"{number:>3}. {step}" for number, step in enumerate(self, 1)]
        return "\n".join([f"Until one settles the question, within about {self.memory_gb:.2g} GB:", *lines])


def planned_steps(plan: Plan) -> Iterator[PlannedStep]:
    """A branch that is kept in reserve is one step."""
    for part in plan:
        names, when = part.stage.names, part.need.words
        if isinstance(part, Attempt):
            cost = (part.cost.seconds, part.cost.memory / GB) if part.cost else (None, None)
            yield PlannedStep(part.method, names, part.why, when, part.matrix_size, *cost)
        elif when:
            yield PlannedStep(part.name, names, "", when)
        else:
            with suppress(LimitError):  # what does not fit is no part of the plan
                yield from planned_steps(part.parts(None))
