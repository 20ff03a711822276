"""The one loop: run each part of a plan that is still needed, record it, and lift what it found."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from sos.budget import OverBudget
from sos.engine.attempts import Attempt, Branch, Need, Plan
from sos.engine.lifting import lift_findings
from sos.engine.result import Step
from sos.engine.workspace import Workspace
from sos.errors import LimitError
from sos.reductions.stage import Stage
from sos.relaxation.estimate import certifying


class Driver:
    def __init__(self, root: Workspace) -> None:
        self.root, self.budget = root, root.budget
        self.steps: list[Step] = []
        self._open = {root.stage: root}

    def drive(self, plan: Plan) -> None:
        for part in plan:
            work = self._workspace(part.stage)
            if not self._is_needed(part.need, work):
                continue
            if isinstance(part, Branch):
                self._follow(part, work)
            else:
                self._run(part, work)

    def _workspace(self, stage: Stage) -> Workspace:
        if stage not in self._open:
            assert stage.parent is not None
            self._open[stage] = self._workspace(stage.parent).inner(stage)
        return self._open[stage]

    def _is_needed(self, need: Need, work: Workspace) -> bool:
        ledgers = [each.ledger for each in work.chain]
        if self.budget.expired and not need.once_late:
            return False
        if any(ledger.refutation if need.once_settled else ledger.is_over for ledger in ledgers):
            return False
        return bool(need.holds(work.ledger))

    def _follow(self, branch: Branch, work: Workspace) -> None:
        kept, start = dict(self._open), time.monotonic()
        with self._guarded() as failure:
            self.drive(branch.parts(work.ledger))
        if failure:
            self._record(branch.name, branch.stage, None, 0, start, failure[0])
        self._open = kept  # which frees the arrays of the stages that are done

    def _run(self, attempt: Attempt, work: Workspace) -> None:
        budget, ledger, remark = self.budget, self.root.ledger, None
        was_over = ledger.is_over
        start, counted, before = time.monotonic(), budget.iterations, ledger.findings
        budget.report(attempt.method, ledger.signed(ledger.low))
        with self._guarded() as failure:
            if attempt.cost:
                budget.afford(f"the {attempt.method} method", attempt.cost.setup + attempt.cost.step)
            if attempt.solver:
                work.solver = attempt.solver
                checks = len({each.ledger for each in work.chain})  # each lift is checked again
                budget.reserve(checks * certifying(work.relaxation).seconds)
            remark = attempt.run(work)
        with self._guarded() as unlifted:
            lift_findings(work)
        outcome = "improved" if ledger.findings != before else "nothing new"
        outcome = "settled" if ledger.is_over and not was_over else outcome
        details = [outcome, *filter(None, [remark]), *failure, *unlifted]
        count = budget.iterations - counted
        self._record(attempt.method, attempt.stage, attempt.matrix_size, count, start, "; ".join(details))

    def _record(
        self, method: str, stage: Stage, size: int | None, count: int, start: float, outcome: str
    ) -> None:
        self.steps.append(Step(method, size, count, time.monotonic() - start, outcome, stage.names))

    @contextmanager
    def guarded_by_budget(self, name: str) -> Iterator[None]:
        """Running out of time is a step. A refusal for size is still an error."""
        start = time.monotonic()
        try:
            yield
        except OverBudget as error:
            self.root.ledger.note_obstacle(str(error))
            self._record(name, self.root.stage, None, 0, start, str(error))

    @contextmanager
    def _guarded(self) -> Iterator[list[str]]:
        """A failure ends one part of the plan. The list then holds its cause."""
        failure: list[str] = []
        try:
            with self.root.backend.numpy_errors():
                yield failure
        except OverBudget as error:
            failure.append(str(error))
            self.root.ledger.note_obstacle(str(error))
        except LimitError as error:  # as when a shift destroys the sparsity that made the problem fit
            failure.append(str(error))
        except np.linalg.LinAlgError as error:
            failure.append(f"numerical trouble: {error}")
            self.root.ledger.note_obstacle(
                "The numbers left the range of floating point; rescale the problem."
            )
        except MemoryError:
            failure.append("out of memory")
            self.root.ledger.note_obstacle("Memory ran out; free some, or use a lower degree.")
