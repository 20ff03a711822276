"""Planted clique, densest subgraph and the block model. The data is an adjacency matrix."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import comb
from typing import Any, ClassVar

import numpy as np

from sos import problems
from sos.algebra import Problem, Rational, to_rational
from sos.planted.bits import BitModel, signed_sets
from sos.planted.model import Generator, Guess, random_set
from sos.planted.overlaps import in_random_set, over_sets, require_cheap, truncated_product
from sos.planted.parameters import parameter
from sos.planted.spectra import largest, top_eigenpair
from sos.planted.statistics import binomial_floor


def _spectral(model: Any, graph: np.ndarray) -> Guess:
    """The top eigenvalue of the centred adjacency matrix, and its eigenvector rounded to a solution."""
    centred = graph - model.null_rate()
    np.fill_diagonal(centred, 0)
    value, vector = top_eigenpair(centred)
    return Guess(value, model.round(vector, centred))


def _edges(model: Any, graph: np.ndarray) -> Guess:
    """The number of edges, and the vertices of highest degree."""
    degrees = graph.sum(axis=1, dtype=np.int64)
    return Guess(float(degrees.sum() / 2), largest(degrees, model.k))


def _default_size(model: Any) -> int:
    return min(model.n, math.ceil(2 * math.sqrt(model.n)))


@dataclass(frozen=True)
class PlantedSet(BitModel):
    """G(n, p), with edge probability q inside a uniform k-set."""

    order: ClassVar[int] = 2
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = {"spectral": _spectral, "edges": _edges}

    k: int = parameter(_default_size, "size of the planted set", 1, lambda model: model.n)

    def inside_rate(self) -> float:
        return 1.0

    def null_rate(self) -> float:
        return 0.5

    def rates(self, values: np.ndarray) -> np.ndarray:
        return np.where(values, self.inside_rate(), self.null_rate())

    def hide(self, rng: Generator) -> np.ndarray:
        return random_set(rng, self.n, self.k)

    def prior(self) -> Iterator[np.ndarray]:
        return signed_sets(self.n, self.k, (1,))

    def threshold(self, data: np.ndarray) -> float:
        return binomial_floor(comb(self.k, 2), self.inside_rate())

    def default_degrees(self) -> Mapping[str, int]:
        return {"sos": 2}

    def round(self, vector: np.ndarray, centred: np.ndarray) -> np.ndarray:
        """The k largest entries, then twice the k vertices with the most neighbours among those."""
        chosen = largest(vector * np.sign(vector[np.argmax(abs(vector))]), self.k)
        for _ in range(2):
            chosen = largest(centred @ chosen + chosen * (self.inside_rate() - self.null_rate()), self.k)
        return chosen

    def norm_squared(self, degree: int) -> Rational:
        p, q = to_rational(self.null_rate()), to_rational(self.inside_rate())
        shift = (q - p) ** 2 / (p * (1 - p))
        return over_sets(
            lambda J: truncated_product([(shift, comb(J, 2))], degree), 2 * degree, self.n, self.k
        )

    def margins(self) -> Mapping[str, float]:
        p, q = self.null_rate(), self.inside_rate()
        return {"spectral": self.k * (q - p) / math.sqrt(self.n * p * (1 - p))}


@dataclass(frozen=True)
class Clique(PlantedSet):
    """G(n, 1/2), with a uniform k-set made complete (Hopkins et al., Problem 5.1)."""

    name = "clique"
    strength = "k"

    def problem(self, data: np.ndarray) -> Problem:
        return problems.clique(data)

    def threshold(self, data: np.ndarray) -> float:
        return self.k

    def resample(
        self, data: Any, solution: np.ndarray, rate: float, rng: Generator
    ) -> tuple[Any, np.ndarray]:
        """Keep an induced subgraph. What is kept of the clique is a clique whatever else is drawn."""
        kept = rng.random(self.n) < rate
        return np.where(np.outer(kept, kept), data, self.null(rng)), solution * kept

    def norm_squared_by_vertices(self, vertices: int) -> Rational:
        """The norm over the sets of edges that touch at most this many vertices."""
        require_cheap(vertices)
        total = Rational(0)
        for s in range(min(vertices, self.k) + 1):
            without_isolated = sum((-1) ** (s - t) * comb(s, t) * 2 ** comb(t, 2) for t in range(s + 1))
            total += Rational(comb(self.k, s) ** 2 * without_isolated, comb(self.n, s))
        return total

    def inclusion(self, count: int, independent: bool) -> Rational:
        """The chance that so many given vertices are planted: in a k-set, or each with probability k/n."""
        return Rational(self.k, self.n) ** count if independent else in_random_set(self.n, self.k, count)

    def margins(self) -> Mapping[str, float]:
        return {**super().margins(), "brute force": self.k / (2 * math.log2(self.n))}


@dataclass(frozen=True)
class DensestSubgraph(PlantedSet):
    """G(n, p), with edge probability q inside a uniform k-set (Hopkins et al., Problem 5.7)."""

    name = "densest-subgraph"
    strength = "q"

    p: float = parameter(0.25, "edge probability outside the planted set", 1e-300, 1 - 1e-12)
    q: float = parameter(lambda model: max(model.p, 0.9), "edge probability inside it", lambda m: m.p, 1)

    def null_rate(self) -> float:
        return self.p

    def inside_rate(self) -> float:
        return self.q

    def problem(self, data: np.ndarray) -> Problem:
        return problems.densest_subgraph(data, self.k)


@dataclass(frozen=True)
class BlockModel(BitModel):
    """Two hidden halves, against G(n, p) with p the mean of p_in and p_out (Hopkins et al., Problem 5.5)."""

    name = "block-model"
    strength = "p_in"
    order: ClassVar[int] = 2
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = {"spectral": _spectral}

    p_out: float = parameter(0.1, "edge probability across the halves", 0, 1 - 1e-12)
    p_in: float = parameter(
        lambda model: max(model.p_out, 0.8),
        "edge probability within a half",
        lambda model: max(model.p_out, 1e-300),
        1,
    )

    def null_rate(self) -> float:
        return (self.p_in + self.p_out) / 2

    def exact_null_rate(self) -> Rational:
        return (to_rational(self.p_in) + to_rational(self.p_out)) / 2

    def rates(self, values: np.ndarray) -> np.ndarray:
        return np.where(values > 0, self.p_in, self.p_out)

    def hide(self, rng: Generator) -> np.ndarray:
        return 1 - 2 * random_set(rng, self.n, self.n // 2)

    def prior(self) -> Iterator[np.ndarray]:
        return (1 - 2 * half for half in signed_sets(self.n, self.n // 2, (1,)))

    def problem(self, data: np.ndarray) -> Problem:
        return problems.bisection(data)

    def default_degrees(self) -> Mapping[str, int]:
        return {"sos": 2}

    def threshold(self, data: np.ndarray) -> float:
        across = self.n // 2 * (self.n - self.n // 2)
        return across - binomial_floor(across, 1 - self.p_out)

    def round(self, vector: np.ndarray, centred: np.ndarray) -> np.ndarray:
        return 1 - 2 * largest(vector, self.n // 2)

    def norm_squared(self, degree: int) -> Rational:
        inside, p, half = to_rational(self.p_in), self.exact_null_rate(), self.n // 2
        shift = (inside - p) ** 2 / (p * (1 - p))

        def given(common: int) -> Rational:
            # An edge is cut by exactly one of two bisections when they agree at one of its ends only.
            differ = 2 * (half - common)
            mixed = differ * (self.n - differ)
            return truncated_product([(shift, comb(self.n, 2) - mixed), (-shift, mixed)], degree)

        return over_sets(given, 2 * degree, self.n, half)

    def margins(self) -> Mapping[str, float]:
        p = self.null_rate()
        return {"spectral": (self.p_in - p) * math.sqrt(self.n / (p * (1 - p)))}
