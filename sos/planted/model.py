"""The interface of a planted model, and the instances that it draws."""

from __future__ import annotations

import dataclasses
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sos.algebra import Polynomial, Problem
from sos.errors import InputError, LimitError
from sos.planted.parameters import require_count, settle

MAX_ENTRIES = 2**27  # of one instance: a matrix of side 11,585 or a 3-tensor of side 512
RISK = 0.01  # how often a planted solution may fall short of the threshold

Generator = np.random.Generator


class Guess(NamedTuple):
    """What a baseline finds: a statistic that is larger on planted instances, and a guess at the solution."""

    statistic: float
    estimate: np.ndarray | None = None


@dataclass(frozen=True)
class Model(ABC):
    """A null law, a planted law and a polynomial program, on instances of size `n`.

    A model of your own is a frozen dataclass that derives from this one. Its fields are its parameters,
    and it implements `null`, `planted`, `problem` and `threshold`. The rest is optional.
    """

    name: ClassVar[str] = ""
    variant: ClassVar[str] = ""
    strength: ClassVar[str] = ""  # the parameter that makes the planted law easier to tell as it grows
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = {}  # functions of (model, data[, degree])

    n: int = field(metadata={"help": "the size", "low": 2, "high": 10**15})

    def __post_init__(self) -> None:
        settle(self)

    @abstractmethod
    def null(self, rng: Generator) -> Any:
        """The data of an instance with nothing planted."""

    @abstractmethod
    def planted(self, rng: Generator) -> tuple[Any, np.ndarray]:
        """The data of a planted instance, and the hidden solution as values of the program's variables."""

    @abstractmethod
    def problem(self, data: Any) -> Problem:
        """The polynomial program of an instance."""

    @abstractmethod
    def threshold(self, data: Any) -> float:
        """A value of the objective that the planted solution reaches, except with probability `RISK`."""

    def reformulation(self, data: Any, degree: int | None) -> Problem | None:
        """A program with the same optimum, for a degree that does not cover `problem`; else None."""
        return None

    def coordinates(self, problem: Problem) -> list[Polynomial]:
        """The hidden solution's entries, in the variables of `problem` or of a reformulation."""
        return [Polynomial.monomial([name]) for name in problem.variables]

    def norm_squared(self, degree: int) -> Any:
        """The squared norm of the likelihood ratio's part of at most this degree in the instance."""
        raise InputError(f"The model {self.title()} has no low-degree formula. Give it `norm_squared`.")

    def margins(self) -> Mapping[str, float]:
        """For each predicted threshold, a ratio that exceeds 1 on its easy side."""
        return {}

    def default_degrees(self) -> Mapping[str, int]:
        """The degree that each method takes when given none, so that a sweep knows it without a run."""
        return {}

    def entries(self) -> float:
        """How many numbers an instance holds."""
        return 0

    def terms(self) -> float:
        """About how many terms the program has, so that one past the limit need not be drawn."""
        return 0

    def resample(
        self, data: Any, solution: np.ndarray, rate: float, rng: Generator
    ) -> tuple[Any, np.ndarray]:
        """Keep each coordinate with probability `rate`, redraw the rest from the null law, infer a point."""
        return np.where(self.subsample(np.shape(data), rate, rng), data, self.null(rng)), solution

    def subsample(self, shape: tuple[int, ...], rate: float, rng: Generator) -> np.ndarray:
        """Which entries of the data to keep."""
        return rng.random(shape) < rate

    def overlap(self, estimate: np.ndarray, solution: np.ndarray) -> float:
        """The absolute cosine of two vectors; for sets of one size, the share that they have in common."""
        estimate, solution = np.asarray(estimate, float), np.asarray(solution, float)
        lengths = np.sqrt((estimate @ estimate) * (solution @ solution))
        return min(1.0, float(abs(estimate @ solution) / lengths)) if lengths else 0.0

    def sample(self, seed: int | Generator = 0, planted: bool = False) -> Instance:
        """Draw an instance. The same seed gives the same instance."""
        if self.entries() > MAX_ENTRIES:
            raise LimitError(
                f"An instance of {self.title()} at n = {self.n:,} holds more than the limit of "
                f"{MAX_ENTRIES:,} numbers. Use a smaller size."
            )
        rng = generator(seed)
        return Instance(self, *self.planted(rng)) if planted else Instance(self, self.null(rng))

    def replace(self, **changes: Any) -> Any:
        return dataclasses.replace(self, **changes)

    def parameters(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in dataclasses.fields(self)}

    @classmethod
    def title(cls) -> str:
        """The name and variant. A subclass that declares neither is another model, named after its class."""
        if not {"name", "variant"} & vars(cls).keys():
            return cls.__name__
        return f"{cls.name} ({cls.variant})" if cls.variant else cls.name

    @classmethod
    def baseline(cls, method: str) -> Callable[..., Guess]:
        if method not in cls.baselines:
            known = ", ".join(["sos", *cls.baselines])
            raise InputError(f"The model {cls.title()} has no method {method!r}. It has: {known}.")
        return cls.baselines[method]

    @classmethod
    def has_degree(cls, method: str) -> bool:
        """Whether the method is a hierarchy, with one member for each degree."""
        return method == "sos" or "degree" in inspect.signature(cls.baseline(method)).parameters


@dataclass(frozen=True, eq=False)
class Instance:
    """One draw of a model. `solution` is None when nothing is planted."""

    model: Model
    data: Any = field(repr=False)
    solution: np.ndarray | None = field(default=None, repr=False)

    @property
    def planted(self) -> bool:
        return self.solution is not None

    @cached_property
    def problem(self) -> Problem:
        return self.model.problem(self.data)

    def problem_at(self, degree: int | None) -> Problem:
        """The program that SoS solves at this degree."""
        return self.model.reformulation(self.data, degree) or self.problem

    @property
    def threshold(self) -> float:
        return float(self.model.threshold(self.data))

    def overlap(self, estimate: np.ndarray | None) -> float | None:
        if estimate is None or self.solution is None:
            return None
        return self.model.overlap(estimate, self.solution)

    def __repr__(self) -> str:
        return f"<{'Planted' if self.planted else 'Null'} instance of {self.model!r}>"


def generator(seed: int | Generator) -> Generator:
    return seed if isinstance(seed, Generator) else np.random.default_rng(require_count(seed, "The seed"))


def random_signs(rng: Generator, shape: int | tuple[int, ...]) -> np.ndarray:
    return 2 * rng.integers(2, size=shape) - 1


def random_set(rng: Generator, n: int, k: int) -> np.ndarray:
    """The indicator of a uniform k-set."""
    return (rng.permutation(n) < k).astype(np.int64)


def mirror(matrix: np.ndarray) -> np.ndarray:
    """Copy the upper triangle into the lower, in place."""
    for i in range(1, len(matrix)):
        matrix[i, :i] = matrix[:i, i]
    return matrix
