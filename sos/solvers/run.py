"""The one interface behind which every solver stands."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from sos.budget import seconds_left
from sos.conic.sdp import SDP, Iterate, distinct
from sos.solvers.backend import Backend

if TYPE_CHECKING:
    from sos.solvers.affine import Affine

Proceed = Callable[[], bool]  # False once time is up or the user has interrupted
Losses = Callable[
    [float], tuple[float, float]
]  # from the value, what the bound and the moments' cost can spare


@dataclass(frozen=True, eq=False)
class BlockSizes:
    sizes: np.ndarray

    @cached_property
    def cells(self) -> float:
        return float((self.sizes**2.0).sum())

    @cached_property
    def cubes(self) -> float:
        return float((self.sizes**3.0).sum())


@dataclass(frozen=True, eq=False)
class Shape(BlockSizes):
    """The sizes of a program that decide what it costs. Those of a large one may be estimates."""

    widths: np.ndarray  # how many moments each block reads; the Newton system is dense on them
    moments: int
    nonzeros: int  # of A
    coupled: int = 0  # cells of the upper triangles that read several moments
    equations: int = 0  # rows of B after the normalisation
    equation_nonzeros: int = 0
    equation_cells: float = 0  # the sum of those rows' squared lengths

    @classmethod
    def of(cls, sdp: SDP) -> Shape:
        operator, count = sdp.operator, len(sdp.cost)
        starts = operator.indptr[sdp.blocks.cell_starts]
        owners = np.repeat(np.arange(len(sdp.blocks.sizes)), np.diff(starts))
        lengths = np.diff(sdp.equalities.indptr)[1:].astype(float)
        several = np.diff(operator.indptr) > 1
        return cls(
            sdp.blocks.sizes,
            distinct_counts(owners, operator.indices, len(sdp.blocks.sizes), count),
            count,
            operator.nnz,
            int(several.sum() + several[sdp.blocks.diagonal].sum()) // 2,
            len(lengths),
            int(lengths.sum()),
            float(lengths @ lengths),
        )

    @cached_property
    def rows(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def largest(self) -> int:
        return int(self.sizes.max(initial=0))

    @property
    def unknowns(self) -> int:
        """Of the Newton system."""
        return self.moments + self.equations + 1


def distinct_counts(owners: np.ndarray, values: np.ndarray, count: int, span: int) -> np.ndarray:
    """How many distinct values, all below `span`, each of `count` owners has."""
    if count * span <= 16 * len(values) + 2**16:
        seen = np.zeros((count, span), bool)
        seen[owners, values] = True
        return np.count_nonzero(seen, axis=1)
    return np.bincount(distinct(owners.astype(np.int64) * span + values) // span, minlength=count)


@dataclass(frozen=True)
class Cost:
    """Seconds on one core of an ordinary machine, and the bytes that a stage adds at its peak."""

    step: float = 0.0
    steps: float = 0.0  # how many are typical
    setup: float = 0.0
    memory: float = 0.0

    @property
    def seconds(self) -> float:
        return self.setup + self.steps * self.step


class Stop(Enum):
    """Why a run went no further."""

    CONVERGED = "converged"
    STALLED = "stalled"
    STEP_LIMIT = "step limit"
    OUT_OF_TIME = "out of time"
    NUMERICAL_TROUBLE = "numerical trouble"


class Run(Protocol):
    """A solver at work on one program."""

    stop: Stop | None  # None while it can go on. It can also go on after OUT_OF_TIME, if given more.

    def advance(self, factor: float, proceed: Proceed) -> Iterate | None:
        """Aim to multiply the error by `factor`. May return sooner; None when no better iterate will come."""

    def release(self) -> None:
        """Give back the memory that only speeds the run up."""
        return


def follow(run: Run, factor: float, proceed: Proceed) -> Iterator[Iterate]:
    """A run's finite iterates, each with about `factor` times the error of the one before."""
    while (iterate := run.advance(factor, proceed)) is not None:
        if not is_finite(iterate.moments, iterate.gram, iterate.multipliers):
            return
        yield iterate
        if not proceed():
            return


def is_finite(*arrays: np.ndarray) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


@dataclass(frozen=True, eq=False)
class Given:
    """What a caller may hand to a solver besides the program. Each solver takes what it can use."""

    backend: Backend = field(default_factory=Backend)
    affine: Callable[[], Affine] | None = None  # the program's projection, if the caller keeps one
    seconds_left: Callable[[], float] = seconds_left
    losses: Losses | None = None  # for splitting, to aim inside both cones
    warm: Iterate | None = None  # for splitting, to start from
    # For the face method: `Relaxation.rows_at` the known optima, the moments of one, and the bound's slack.
    rows: np.ndarray | None = None
    moments: np.ndarray | None = None
    loss: float = 0.0
    is_likely: bool = False  # whether another solver has suggested that they are optimal


class Solver(Protocol):
    @property
    def name(self) -> str: ...

    def estimate(self, shape: Shape) -> Cost:
        """The memory is what the solver adds to the built program."""

    def start(self, sdp: SDP, given: Given | None = None) -> Run:
        """Raises OverBudget if setting up does not fit in the time or memory that is left."""
