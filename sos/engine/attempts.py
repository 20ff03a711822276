"""What a plan is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from sos.engine.ledger import Ledger
from sos.engine.workspace import Workspace
from sos.reductions.stage import Stage
from sos.solvers.run import Cost, Solver


@dataclass(frozen=True)
class Need:
    """When a part of a plan is run, judged on the ledger of its stage."""

    words: str = ""
    holds: Callable[[Ledger], object] = lambda ledger: True
    once_settled: bool = False  # also when the question has an answer
    once_late: bool = False  # also past the time limit


@dataclass(frozen=True, eq=False)
class Attempt:
    """One method on one stage. `run` offers what it finds to the workspace, and may say why it stopped."""

    method: str
    run: Callable[[Workspace], str | None]
    stage: Stage
    why: str
    need: Need = field(default_factory=Need)
    solver: Solver | None = None  # if it solves the stage's relaxation
    cost: Cost | None = None
    matrix_size: int | None = None


@dataclass(frozen=True, eq=False)
class Branch:
    """A part of a plan that is worked out only when it is needed, from the stage's ledger if it runs."""

    name: str
    parts: Callable[[Ledger | None], Plan]
    stage: Stage
    need: Need = field(default_factory=Need)


Plan = Iterable[Attempt | Branch]
