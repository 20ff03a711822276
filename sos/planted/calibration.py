"""Pseudo-calibration: the planted moments, projected onto low degree in the instance.

E[x^a] is the sum over characters W up to the instance degree of E_planted[x^a chi_W] chi_W(instance).
The result is only a candidate. It is positive semidefinite asymptotically at best, so ask the checker.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cache, cached_property
from math import comb
from typing import Any

import numpy as np

from sos.algebra import Problem, to_fraction, to_rational
from sos.algebra.polynomial import monomial_text
from sos.errors import InputError
from sos.memory import collector_paused
from sos.moments.given import from_list
from sos.moments.maps import Listed
from sos.moments.pseudo import PseudoExpectation
from sos.planted.bits import BitModel, subsets
from sos.planted.characters import require_steps
from sos.planted.clique_moments import clique_moments
from sos.planted.formulas import RandomFormula
from sos.planted.graphs import BlockModel, Clique, PlantedSet
from sos.planted.model import Instance, Model
from sos.planted.parameters import require_count, require_degree
from sos.planted.parities import Parity
from sos.planted.samples import SpikedSamples
from sos.planted.sign_moments import block_moments, formula_moments, parity_moments
from sos.planted.sparse import BooleanSparsePca, WignerPca
from sos.planted.support_moments import support_moments
from sos.planted.tensors import BooleanTensorPca, TensorPca, multilinear_part
from sos.problems.parts import numbered, on_signs, require_terms
from sos.relaxation.ring import Ring

_STEPS_PER_MOMENT = 20  # where each is computed or named by itself


def calibrated_moments(
    instance: Instance, degree: int, instance_degree: int, **options: Any
) -> dict[str, Fraction]:
    """The pseudo-calibrated moment of each monomial, exactly and before dividing by that of "1"."""
    calibrator = Calibrator(instance, degree, instance_degree, **options)
    monomials, moments = calibrator.every_monomial, calibrator.moments(instance.model)
    texts = (monomial_text(tuple(f"x{i}" for i in row if i)) for row in monomials.tolist())
    return dict(zip(texts, map(to_fraction, moments.products(monomials)), strict=True))


@collector_paused()
def pseudo_calibrate(
    instance: Instance, degree: int, instance_degree: int, **options: Any
) -> PseudoExpectation:
    """A candidate pseudo-expectation for the instance's program. Call its `verify` before relying on it.

    The Boolean tensor's candidate is for x in {+-1}^n, which is sqrt(n) times the program's unit vector.

    Args:
        slack: Potechin and Rajendran's Delta, for their planted laws of tensors and samples. These have
            independent coordinates, so the norm constraint holds only on average.
        norm: if false, the program leaves out its constraint on sum x^2.
        by_vertices: for cliques, keep the characters that, with the monomial, touch at most
            `instance_degree` vertices. Only then do the non-edge constraints hold.
        independent: as `by_vertices`, and each vertex joins the clique by itself, with probability k / n.
        local: as `independent`, and keep only the characters on the monomial's own vertices.
    """
    return Calibrator(instance, degree, instance_degree, **options).candidate(instance.model)


def transfer(instance: Instance, boolean: BitModel, degree: int, instance_degree: int) -> PseudoExpectation:
    """The candidate of a Gaussian instance's signs under a Boolean model (Hopkins et al., Appendix C).

    On average over null instances, each sign stands for sqrt(2 / pi) standard deviations of its coefficient.
    """
    model = instance.model
    tensors = isinstance(model, TensorPca) and isinstance(boolean, BooleanTensorPca)
    matrices = isinstance(model, WignerPca) and isinstance(boolean, BooleanSparsePca)
    if not (tensors or matrices) or any(
        getattr(model, name) != getattr(boolean, name) for name in ("n", "order" if tensors else "k")
    ):
        raise InputError(
            "The transfer takes a Gaussian tensor and a BooleanTensorPca of the same n and order, "
            "or a Wigner matrix and a BooleanSparsePca of the same n and k."
        )
    signs = boolean.assemble(multilinear_part(instance.data, subsets(model.n, boolean.order)) >= 0)
    moments = Calibrator(Instance(boolean, signs), degree, instance_degree).moments(boolean)
    return _candidate(_program(instance, tensors, True), degree, moments)


class Calibrator:
    """The candidates of one instance under each strength of its model's signal. See `pseudo_calibrate`."""

    def __init__(
        self,
        instance: Instance,
        degree: int,
        instance_degree: int,
        *,
        slack: Any = None,
        norm: bool = True,
        by_vertices: bool = False,
        independent: bool = False,
        local: bool = False,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise InputError(
                f"Pseudo-calibration has no option {min(unknown)!r}. "
                "It has: slack, norm, by_vertices, independent, local."
            )
        if not isinstance(instance, Instance):
            raise InputError("Pseudo-calibration takes an instance. Draw one with model.sample(seed).")
        self.instance, self.slack, self.norm, self.local = instance, slack, norm, local
        self.degree, self.size = require_degree(degree), require_count(instance_degree, "The instance degree")
        self.independent = independent or local
        self.by_vertices, model = by_vertices or self.independent, instance.model
        if self.by_vertices and not isinstance(model, Clique):
            raise InputError("Only the clique model can count degree by vertices. Leave that option out.")
        if slack is not None and not (
            isinstance(model, TensorPca | SpikedSamples) and 0 < to_rational(slack) <= 1
        ):
            raise InputError(
                "A slack is above 0 and at most 1, and only for Gaussian tensors and for samples."
            )
        if not norm and isinstance(model, PlantedSet | BlockModel | RandomFormula | Parity):
            raise InputError("This program has no norm constraint to leave out. Keep norm=True.")
        require_terms(round(model.terms()), "The problem")

    @cached_property
    def problem(self) -> Problem:
        return _program(self.instance, isinstance(self.instance.model, BooleanTensorPca), self.norm)

    @cached_property
    def every_monomial(self) -> np.ndarray:
        require_steps(comb(self.instance.model.n + self.degree, self.degree) * _STEPS_PER_MOMENT)
        return self._plain.basis(self.degree)

    @cached_property
    def _plain(self) -> Ring:
        return Ring(Problem(variables=numbered(self.instance.model.n)))

    @cached_property
    def moments(self) -> Callable[[Any], Listed]:
        """From a model that differs from the instance's in its signal only, to its moments."""
        model, data, degree, size = self.instance.model, self.instance.data, self.degree, self.size
        require_steps(degree**3)  # arrays of monomials have `degree` columns, even for a tiny n
        if self.by_vertices:
            rules = cache(lambda: Ring(self.problem))
            return clique_moments(data, self._plain, rules, degree, size, self.independent, self.local)
        if isinstance(model, RandomFormula | Parity | BlockModel):
            signs = Ring(Problem(constraints=on_signs(self._plain.names), variables=self._plain.names))
            if isinstance(model, Parity):
                return parity_moments(model, data, signs, degree, size)
            if isinstance(model, RandomFormula):
                return formula_moments(model, data, signs, degree, size)
            return block_moments(model, data, signs, degree, size)
        require_steps(int(model.entries()) * size * size)
        monomials = self.every_monomial
        return lambda model: Listed(
            self._plain, monomials, support_moments(model, data, monomials, size, self.slack)
        )

    def candidate(self, model: Model) -> PseudoExpectation:
        moments = self.moments(model)
        return _candidate(self.problem, self.degree, moments)


def _program(instance: Instance, cube: bool, norm: bool) -> Problem:
    problem = instance.problem
    if cube:
        return problem.replace(constraints=on_signs(problem.variables))
    return problem if norm else problem.replace(constraints=problem.constraints[:-1])


class NoMass(InputError):
    """The calibrated moment of 1 is 0, so there is no candidate."""


def _candidate(problem: Problem, degree: int, moments: Listed) -> PseudoExpectation:
    """The first moment is that of 1. Moments that were listed without rewrite rules may break some."""
    if degree < problem.least_degree:
        raise InputError(f"The degree {degree} does not cover the program. Use {problem.least_degree}.")
    if (mass := moments.values[0]) == 0:
        raise NoMass("The calibrated moment of 1 is 0 on this instance. Use another instance degree.")
    values = moments.values if mass == 1 else moments.values / mass
    if moments.ring.domain.has_rules:
        return PseudoExpectation.from_functional(
            problem, degree, Listed(moments.ring, moments.monomials, values)
        )
    return PseudoExpectation.from_functional(
        problem, degree, from_list(problem, moments.monomials, values)[0]
    )
