"""A task together with the chain of reductions that led to it."""

from __future__ import annotations

from dataclasses import dataclass

from sos.reductions.task import Reduction, Task


@dataclass(frozen=True, eq=False)
class Stage:
    task: Task
    parent: Stage | None = None
    reduction: Reduction | None = None  # of the parent's task

    def then(self, reduction: Reduction | None) -> Stage:
        return self if reduction is None else Stage(reduction.task, self, reduction)

    @property
    def root(self) -> Stage:
        return self.parent.root if self.parent and self.reduction and not self.reduction.is_root else self

    @property
    def reductions(self) -> tuple[Reduction, ...]:
        return (*self.parent.reductions, self.reduction) if self.parent and self.reduction else ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(reduction.name for reduction in self.reductions)

    @property
    def keeps_value(self) -> bool:
        """That of the root."""
        return all(reduction.keeps_value for reduction in self.reductions[len(self.root.reductions) :])
