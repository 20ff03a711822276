"""Tensor PCA of any order, Gaussian and Boolean, with its spectral baselines."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import permutations
from math import comb, factorial, prod
from typing import Any, ClassVar

import numpy as np

from sos import problems
from sos.algebra import Problem, Rational, to_rational
from sos.errors import InputError
from sos.planted.bits import SignModel, signed_sets, subsets
from sos.planted.kikuchi import kikuchi, least_level, require_cells
from sos.planted.model import RISK, Generator, Guess, Model, random_signs
from sos.planted.overlaps import over_signs, require_cheap, sign_norm, truncated_exponential
from sos.planted.parameters import parameter
from sos.planted.spectra import leading_direction, operator, top_eigenpair
from sos.planted.statistics import normal_quantile, sign_sum_floor


def _spread(model: Any, data: np.ndarray) -> np.ndarray:
    """A tensor whose mean is near a multiple of v^(x)order. A Boolean one holds only increasing tuples."""
    if not isinstance(model, SignModel) or data.ndim == 2:
        return data.astype(float, copy=False)
    total = np.zeros(data.shape)
    for axes in permutations(range(data.ndim)):
        total += data.transpose(axes)
    return total


def _unfolding(model: Any, data: np.ndarray) -> Guess:
    """The top singular value of the tensor written as a matrix that is as square as can be."""
    value, vector = leading_direction(_spread(model, data).reshape(model.n ** (model.order // 2), -1))
    return Guess(value, leading_direction(vector.reshape(model.n, -1))[1] if model.order > 3 else vector)


def _kronecker(model: Any, data: np.ndarray) -> Guess:
    """The top eigenvalue of sum_i T_i (x) T_i, for the square slices T_i of a tensor of odd order.

    The matrix is only applied, as X -> sum_i T_i X T_i'. Its null mean lies along the identity, so it is
    restricted to symmetric X of trace 0.
    """
    if model.order % 2 == 0:
        raise InputError("The method 'kronecker' needs a tensor of odd order. Use 'unfolding' or 'kikuchi'.")
    side = model.n ** (model.order // 2)
    slices = _spread(model, data).reshape(model.n, side, side)
    slices = (slices + slices.transpose(0, 2, 1)) / 2

    def project(square: np.ndarray) -> np.ndarray:
        return (square + square.T) / 2 - np.trace(square) / side * np.eye(side)

    def times(vector: np.ndarray) -> np.ndarray:
        halves = project(vector.reshape(side, side)) @ slices
        return project(slices.reshape(-1, side).T @ halves.reshape(-1, side)).ravel()

    value, vector = top_eigenpair(operator(side**2, times))
    return Guess(value, leading_direction(vector.reshape(model.n, -1))[1])


def _kikuchi(model: Any, data: np.ndarray, degree: int | None = None) -> Guess:
    """The spectral matrix of this degree for the multilinear part of the tensor's form."""
    require_cells(model.n, model.order, comb(model.n, model.order), degree)
    sets = subsets(model.n, model.order)
    return kikuchi(model.n, sets, multilinear_part(data, sets), degree)


def multilinear_part(data: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """The coefficient of x^S in the tensor's form, for each row S."""
    return np.sum([data[columns] for columns in permutations(sets.T)], axis=0)


def _default_degrees(order: int) -> Mapping[str, int]:
    return {"sos": order + order % 2, "kikuchi": 2 * least_level(order)}


def _margins(n: int, order: int, signal: float) -> Mapping[str, float]:
    return {"spectral": signal / n ** (order / 4), "brute force": signal / math.sqrt(n)}


_BASELINES: dict[str, Callable[..., Guess]] = {
    "unfolding": _unfolding,
    "kronecker": _kronecker,
    "kikuchi": _kikuchi,
}


@dataclass(frozen=True)
class TensorPca(Model):
    """n^order standard Gaussians, plus signal * v^(x)order for v in {+-1/sqrt(n)}^n (Problem 5.9)."""

    name = "tensor-pca"
    variant = "gaussian"
    strength = "signal"
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = _BASELINES

    order: int = parameter(3, "order of the tensor", 2, 8)
    signal: float = parameter(lambda model: 3 * model.n ** (model.order / 4), "signal strength lambda", 0)

    def entries(self) -> float:
        return self.n**self.order

    def terms(self) -> float:
        return comb(self.n + self.order - 1, self.order)

    def hide(self, rng: Generator) -> np.ndarray:
        return random_signs(rng, self.n) / math.sqrt(self.n)

    def null(self, rng: Generator) -> np.ndarray:
        return rng.standard_normal((self.n,) * self.order)

    def planted(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        tensor, hidden = self.null(rng), self.hide(rng)
        spike = self.signal * reduce(np.multiply.outer, [hidden] * (self.order - 1))
        for layer, value in zip(tensor, hidden, strict=True):
            layer += value * spike
        return tensor, hidden

    def problem(self, data: np.ndarray) -> Problem:
        return problems.tensor_pca(data)

    def default_degrees(self) -> Mapping[str, int]:
        return _default_degrees(self.order)

    def threshold(self, data: np.ndarray) -> float:
        return self.signal + normal_quantile(RISK)

    def norm_squared(self, degree: int) -> Rational:
        n, order, power = self.n, self.order, to_rational(self.signal) ** 2
        return over_signs(
            lambda j: truncated_exponential(power * Rational(n - 2 * j, n) ** order, degree),
            order * degree,
            n,
        )

    def margins(self) -> Mapping[str, float]:
        return _margins(self.n, self.order, self.signal)


@dataclass(frozen=True)
class SphericalTensorPca(TensorPca):
    """As `TensorPca`, with v uniform on the sphere (Hopkins et al., Problem 1.3)."""

    variant = "sphere"

    def hide(self, rng: Generator) -> np.ndarray:
        direction = rng.standard_normal(self.n)
        return direction / np.linalg.norm(direction)

    def norm_squared(self, degree: int) -> Rational:
        require_cheap(self.order * degree)
        total = Rational(0)
        for t in range(0, degree + 1, 1 + self.order % 2):
            moment = prod(Rational(i + 1, self.n + i) for i in range(0, self.order * t, 2))
            total += to_rational(self.signal) ** (2 * t) / factorial(t) * moment
        return total


@dataclass(frozen=True)
class BooleanTensorPca(SignModel):
    """A sign on each set S of `order` points, of mean bias * v^S for v in {+-1}^n (Problem 6.5, Lemma 6.7).

    The paper's lambda is bias * n^(order / 2).
    """

    name = "tensor-pca"
    variant = "boolean"
    strength = "bias"
    baselines: ClassVar[Mapping[str, Callable[..., Guess]]] = _BASELINES

    order: int = parameter(3, "order of the tensor", 2, lambda model: min(8, model.n))
    bias: float = parameter(
        lambda model: min(1, 5 * model.n ** (-model.order / 4)), "mean of a planted sign, theta", 0, 1
    )
    keep: float = parameter(1.0, "probability that a point keeps its signal", 0, 1)

    def rates(self, values: np.ndarray) -> np.ndarray:
        return (1 + self.bias * values) / 2

    def hide(self, rng: Generator) -> np.ndarray:
        return random_signs(rng, self.n)

    def prior(self) -> Iterator[np.ndarray]:
        return signed_sets(self.n, self.n, (-1, 1))

    def solution(self, hidden: np.ndarray) -> np.ndarray:
        return hidden / math.sqrt(self.n)

    def problem(self, data: np.ndarray) -> Problem:
        return problems.tensor_pca(np.triu(data) if self.order == 2 else data)

    def default_degrees(self) -> Mapping[str, int]:
        return _default_degrees(self.order)

    def threshold(self, data: np.ndarray) -> float:
        total = sign_sum_floor(self.n, self.order, self.bias, self.keep)
        return total / self.n ** (self.order / 2) - 1e-9  # the solution itself is irrational

    def norm_squared(self, degree: int) -> Rational:
        return sign_norm(to_rational(self.bias), self.order, degree, self.n, self.n, to_rational(self.keep))

    def margins(self) -> Mapping[str, float]:
        return _margins(self.n, self.order, self.bias * (self.n * self.keep) ** (self.order / 2))
