"""Random constraint satisfaction with any predicate (Hopkins et al., Problem 5.3), and k-XOR."""

import math
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sos import problems
from sos.algebra import Problem, Rational, to_rational
from sos.errors import InputError, LimitError
from sos.planted.kikuchi import kikuchi, least_level
from sos.planted.model import Generator, Guess, Model, random_signs
from sos.planted.overlaps import over_signs, truncated_product
from sos.planted.parameters import parameter
from sos.planted.statistics import binomial_floor
from sos.problems.formulas import walsh

PREDICATES: dict[str, Callable[[tuple[int, ...]], bool]] = {
    "xor": lambda signs: math.prod(signs) == 1,
    "sat": lambda signs: 1 in signs,
    "and": lambda signs: -1 not in signs,
    "nae": lambda signs: len(set(signs)) == 2,
    "majority": lambda signs: sum(signs) > 0,
}


class SignedScopes(NamedTuple):
    """The constraints P(x[scopes[c]] * signs[c]) == targets[c]."""

    scopes: np.ndarray  # (m, arity) indices from 0
    signs: np.ndarray  # (m, arity)
    targets: np.ndarray  # (m,)


def _spectral(model: Any, formula: SignedScopes, degree: int | None = None) -> Guess:
    """The spectral matrix of the parities of least order in the predicate's Fourier expansion."""
    parities = [(np.flatnonzero(index), value) for index, value in np.ndenumerate(model.spectrum()) if value]
    order = model.least_order()
    chosen = [(places, value) for places, value in parities if len(places) == order]
    sets = np.sort(np.vstack([formula.scopes[:, places] for places, _ in chosen]), axis=1)
    weights = np.concatenate(
        [
            value / 2**model.arity * formula.targets * formula.signs[:, places].prod(1)
            for places, value in chosen
        ]
    )
    if order == 1:
        votes = np.bincount(sets[:, 0], weights, model.n)
        return Guess(float(np.linalg.norm(votes)), np.sign(votes))
    distinct = (np.diff(sets, axis=1) > 0).all(axis=1)
    value, vector = kikuchi(model.n, sets[distinct], weights[distinct], degree)
    return Guess(value, None if vector is None else np.sign(vector))


@dataclass(frozen=True)
class RandomFormula(Model):
    """Each ordered tuple of variables holds a constraint with probability density * n^(1 - arity)."""

    strength = "density"
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = {"spectral": _spectral}

    arity: int = parameter(3, "variables in a clause", 2, 10)
    density: float = parameter(
        lambda model: min(model.n ** (model.arity - 1), 4 * model.n ** (model.arity / 2 - 1)),
        "expected number of clauses over n",
        0,
        lambda model: model.n ** (model.arity - 1),
    )
    noise: float = parameter(0.2, "probability that a planted clause's target is redrawn", 0, 1)

    @abstractmethod
    def table(self) -> np.ndarray:
        """The predicate's values, +1 or -1, with one axis for each argument: index 0 is -1 and 1 is +1."""

    def _tabulate(self, holds: Callable[[tuple[int, ...]], bool]) -> np.ndarray:
        values = [holds(signs) for signs in product((-1, 1), repeat=self.arity)]
        return np.where(values, 1, -1).reshape((2,) * self.arity)

    def spectrum(self) -> np.ndarray:
        return walsh(self.table())

    def least_order(self) -> int:
        """The fewest variables whose parity correlates with the predicate."""
        return min(sum(index) for index, value in np.ndenumerate(self.spectrum()) if value and any(index))

    def default_degrees(self) -> Mapping[str, int]:
        highest = max(sum(index) for index, value in np.ndenumerate(self.spectrum()) if value)
        return {"sos": highest + highest % 2, "spectral": 2 * least_level(self.least_order())}

    def entries(self) -> float:
        return self.density * self.n * (2 * self.arity + 1)

    def terms(self) -> float:
        return self.density * self.n * np.count_nonzero(self.spectrum())

    def null(self, rng: Generator) -> SignedScopes:
        tuples = self.n**self.arity
        if tuples >= 2**63:
            raise LimitError(f"n^arity is past the limit of 2^63 tuples. Use a smaller n than {self.n:,}.")
        count = rng.binomial(tuples, min(1.0, self.density * self.n / tuples))
        chosen = np.unravel_index(rng.choice(tuples, count, replace=False), (self.n,) * self.arity)
        return SignedScopes(
            np.stack(chosen, axis=1), random_signs(rng, (count, self.arity)), random_signs(rng, count)
        )

    def planted(self, rng: Generator) -> tuple[SignedScopes, np.ndarray]:
        formula, hidden = self.null(rng), random_signs(rng, self.n)
        true = self.table()[tuple((hidden[formula.scopes] * formula.signs + 1).T // 2)]
        redrawn = rng.random(len(true)) < self.noise
        return formula._replace(targets=np.where(redrawn, formula.targets, true)), hidden

    def problem(self, data: SignedScopes) -> Problem:
        return problems.csp(
            self.table(), data.scopes.tolist(), data.signs.tolist(), data.targets.tolist(), self.n
        )

    def threshold(self, data: SignedScopes) -> float:
        return binomial_floor(len(data.targets), 1 - self.noise / 2)

    def resample(
        self, data: Any, solution: np.ndarray, rate: float, rng: Generator
    ) -> tuple[Any, np.ndarray]:
        """One coin for each tuple decides whether its constraint, or its lack of one, is kept."""
        both = SignedScopes(*map(np.concatenate, zip(data, self.null(rng), strict=True)))
        tuples, which = np.unique(both.scopes, axis=0, return_inverse=True)
        old = np.arange(len(which)) < len(data.targets)
        taken = (rng.random(len(tuples)) < rate)[which.ravel()] == old
        return SignedScopes(*(part[taken] for part in both)), solution

    def norm_squared(self, degree: int) -> Rational:
        """Degree counts the tuples that a character touches."""
        n, arity = self.n, self.arity
        weight = to_rational(self.density) / n ** (arity - 1) * (1 - to_rational(self.noise)) ** 2
        # E_z[P(z) P(z u)] is the sum over S of (P's coefficient at S)^2 u^S. Here index 1 means u_i = -1.
        correlations = walsh(np.flip(self.spectrum() ** 2))
        kinds = Counter((sum(u), int(value)) for u, value in np.ndenumerate(correlations) if value)

        def given(j: int) -> Rational:
            factors = (
                (weight * value / 4**arity, count * j**minus * (n - j) ** (arity - minus))
                for (minus, value), count in kinds.items()
            )
            return truncated_product(factors, degree)

        return over_signs(given, arity * degree, n)

    def margins(self) -> Mapping[str, float]:
        needed = self.n ** (max(self.least_order(), 2) / 2 - 1)
        return {"spectral": self.density * (1 - self.noise) ** 2 / needed}


@dataclass(frozen=True)
class Xor(RandomFormula):
    """Random parity constraints. The defaults give the planted 3XOR of Hopkins et al., Section 1.1."""

    name = "xor"

    def table(self) -> np.ndarray:
        return self._tabulate(PREDICATES["xor"])


@dataclass(frozen=True)
class Csp(RandomFormula):
    """Random constraints with any predicate: a name, a function of signs, or a truth table.

    A truth table follows `itertools.product((-1, 1), repeat=arity)`. As text it is like "FTTTTTTT".
    """

    name = "csp"

    predicate: str = parameter("majority", f"{', '.join(PREDICATES)}, or a truth table such as FTTTTTTF")

    def __post_init__(self) -> None:
        super().__post_init__()
        text = self.predicate
        if not isinstance(text, str):  # kept as text, so that a sweep can record it
            clause = problems.csp(text, [range(self.arity)])
            points = (
                dict(zip(clause.variables, x, strict=True)) for x in product((-1, 1), repeat=self.arity)
            )
            text = "".join("T" if clause.cost.evaluate(point) else "F" for point in points)
        if text not in PREDICATES:
            text = text.upper().replace("0", "F").replace("1", "T")
            if not re.fullmatch(f"[FT]{{{2**self.arity}}}", text) or len(set(text)) == 1:
                raise InputError(
                    f"The predicate must be one of {', '.join(PREDICATES)}, or a truth table of "
                    f"{2**self.arity} values T and F that holds both."
                )
        object.__setattr__(self, "predicate", text)

    def table(self) -> np.ndarray:
        if self.predicate in PREDICATES:
            return self._tabulate(PREDICATES[self.predicate])
        return np.where([mark == "T" for mark in self.predicate], 1, -1).reshape((2,) * self.arity)
