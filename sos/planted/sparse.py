"""Sparse PCA's baselines and its forms on a matrix. The hidden x has k entries +-1, and v = x / sqrt(k)."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sos import problems
from sos.algebra import Polynomial, Problem, Rational, to_rational
from sos.planted.bits import SignModel, signed_sets
from sos.planted.model import RISK, Generator, Guess, Model, mirror, random_set, random_signs
from sos.planted.overlaps import over_signed_sets, sign_norm, truncated_exponential
from sos.planted.parameters import parameter
from sos.planted.spectra import largest, top_eigenpair
from sos.planted.statistics import normal_quantile, sign_sum_floor
from sos.problems.forms import require_split


def _pca(model: Any, data: np.ndarray) -> Guess:
    """The top eigenpair, with no use made of sparsity."""
    return Guess(*top_eigenpair(model.noise_scaled(data)))


def _on_support(matrix: np.ndarray, scores: np.ndarray, k: int) -> Guess:
    """The top eigenpair on the k coordinates of highest score."""
    support = np.flatnonzero(largest(scores, k))
    estimate = np.zeros(len(matrix))
    value, estimate[support] = top_eigenpair(matrix[np.ix_(support, support)])
    return Guess(value, estimate)


def _truncated_pca(model: Any, data: np.ndarray) -> Guess:
    """The top eigenvalue, and the eigenvector cut to its k largest entries."""
    value, vector = top_eigenpair(model.noise_scaled(data))
    return Guess(value, vector * largest(abs(vector), model.k))


def _diagonal(model: Any, data: np.ndarray) -> Guess:
    """PCA on the k coordinates of largest variance."""
    matrix = model.noise_scaled(data)
    return _on_support(matrix, matrix.diagonal(), model.k)


def _covariance(model: Any, data: np.ndarray) -> Guess:
    """Soft-threshold the entries, and take the top eigenvector's k largest entries as the support."""
    matrix = model.noise_scaled(data)
    # Noise entries pass this level with probability about k^2 / n, so those left have spectral norm near k.
    level = math.sqrt(max(1, 2 * math.log(model.n / model.k**2)))
    value, vector = top_eigenpair(matrix - np.clip(matrix, -level, level))
    return Guess(value, _on_support(matrix, abs(vector), model.k).estimate)


_SPECTRAL: dict[str, Callable[..., Guess]] = {"pca": _pca, "truncated-pca": _truncated_pca}


def _matrix_signal(model: Any) -> float:
    return 3 * math.sqrt(model.n)


@dataclass(frozen=True)
class SparsePca(Model):
    """What the forms share: the prior, and the program x^3 = x, sum x^2 = k, maximise x' S x."""

    name = "sparse-pca"
    strength = "signal"
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = {
        **_SPECTRAL,
        "diagonal": _diagonal,
        "covariance": _covariance,
    }

    k: int = parameter(lambda model: round(math.sqrt(model.n)), "size of the planted set", 1, lambda m: m.n)

    def entries(self) -> float:
        return self.n**2

    def terms(self) -> float:
        return math.comb(self.n + 1, 2)

    def hide(self, rng: Generator) -> np.ndarray:
        return random_set(rng, self.n, self.k) * random_signs(rng, self.n)

    def matrix(self, data: np.ndarray) -> np.ndarray:
        """The matrix S of the program."""
        return data

    def noise_scaled(self, data: np.ndarray) -> np.ndarray:
        """The matrix whose entries off the diagonal have mean 0 and variance 1 under the null law."""
        return data.astype(float, copy=False)

    def problem(self, data: np.ndarray) -> Problem:
        return problems.ternary_pca(self.matrix(data), self.k, samples=False)

    def reformulation(self, data: np.ndarray, degree: int | None) -> Problem | None:
        if degree != 2:
            return None
        require_split(self.n)
        return problems.split_pca(self.matrix(data), self.k, samples=False)

    def coordinates(self, problem: Problem) -> list[Polynomial]:
        x, n = super().coordinates(problem), self.n
        return x if len(x) == n else [p - q for p, q in zip(x[:n], x[n:], strict=True)]

    def default_degrees(self) -> Mapping[str, int]:
        return {"sos": 4}


@dataclass(frozen=True)
class WignerPca(SparsePca):
    """A symmetric matrix of standard Gaussians, plus signal * v v' (Hopkins et al., Problem 1.5)."""

    variant = "wigner"
    diagonal: ClassVar[bool] = True

    signal: float = parameter(_matrix_signal, "signal strength lambda", 0)

    def null(self, rng: Generator) -> np.ndarray:
        return self._finish(mirror(rng.standard_normal((self.n, self.n))))

    def planted(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        matrix, hidden = self.null(rng), self.hide(rng)
        support = np.flatnonzero(hidden)
        matrix[np.ix_(support, support)] += self.signal / self.k * np.outer(hidden[support], hidden[support])
        return self._finish(matrix), hidden

    def _finish(self, matrix: np.ndarray) -> np.ndarray:
        if not self.diagonal:
            np.fill_diagonal(matrix, 0)
        return matrix

    def subsample(self, shape: tuple[int, ...], rate: float, rng: Generator) -> np.ndarray:
        return mirror(super().subsample(shape, rate, rng))

    def threshold(self, data: np.ndarray) -> float:
        k = self.k
        variance = 2 * k * (k - 1) + k * self.diagonal
        return self.signal * (k - 1 + self.diagonal) + normal_quantile(RISK) * math.sqrt(variance)

    def norm_squared(self, degree: int) -> Rational:
        scale, sign = to_rational(self.signal) ** 2 / (2 * self.k**2), 1 if self.diagonal else -1
        return over_signed_sets(
            lambda a, b: truncated_exponential(scale * ((a - b) ** 2 + sign * (a + b)), degree),
            2 * degree,
            self.n,
            self.k,
        )

    def margins(self) -> Mapping[str, float]:
        return _matrix_margins(self.n, self.k, self.signal)


def _matrix_margins(n: int, k: int, signal: float) -> Mapping[str, float]:
    return {"PCA": signal / math.sqrt(n), "thresholding": signal / k, "brute force": signal / math.sqrt(k)}


@dataclass(frozen=True)
class HollowWignerPca(WignerPca):
    """As `WignerPca`, with a zero diagonal."""

    variant = "hollow"
    diagonal = False
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = {**_SPECTRAL, "covariance": _covariance}


@dataclass(frozen=True)
class BooleanSparsePca(SparsePca, SignModel):
    """Signs off the diagonal, of mean (signal / k) x_i x_j (Hopkins et al., Lemma 6.14)."""

    variant = "boolean"
    order: ClassVar[int] = 2
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = _SPECTRAL

    signal: float = parameter(lambda model: model.k, "signal strength lambda", 0, lambda model: model.k)
    keep: float = parameter(1.0, "probability that a point keeps its signal", 0, 1)

    def rates(self, values: np.ndarray) -> np.ndarray:
        return (1 + self.signal / self.k * values) / 2

    def prior(self) -> Iterator[np.ndarray]:
        return signed_sets(self.n, self.k, (-1, 1))

    def threshold(self, data: np.ndarray) -> float:
        return 2 * sign_sum_floor(self.k, 2, self.signal / self.k, self.keep)

    def norm_squared(self, degree: int) -> Rational:
        return sign_norm(to_rational(self.signal) / self.k, 2, degree, self.n, self.k, to_rational(self.keep))

    def margins(self) -> Mapping[str, float]:
        return _matrix_margins(self.n, self.k, self.signal * self.keep)
