"""Exact pseudo-expectations near approximate moments."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sos.algebra.numbers import ONE
from sos.budget import Budget
from sos.certificate import Certificate, Claim
from sos.certify.identity import identity, stated
from sos.certify.interior import interior_of
from sos.certify.margin import Effort
from sos.certify.search import GramSearch
from sos.check import verify
from sos.errors import InputError
from sos.moments.maps import as_floats, rounded
from sos.moments.pseudo import PseudoExpectation
from sos.relaxation.build import relax
from sos.relaxation.layout import dense_layout
from sos.relaxation.relaxation import Relaxation
from sos.repairs.snapping import SNAPS, snapped
from sos.solvers.affine import Affine


class NearbyMoments:
    def __init__(self, given: PseudoExpectation, budget: Budget) -> None:
        if not given.functional.complete:
            raise InputError(
                "These moments are sparse, but a pseudo-expectation needs all. Use sparsity='none'."
            )
        self.given, self.budget, self.floats = given, budget, rounded(given.functional)
        self.is_refuted = False

    def distance(self, other: Certificate) -> tuple[float, float]:
        """The largest change of a moment, and the largest given moment."""
        monomials, values = self.floats.listed(self.given.degree)
        moved = as_floats(PseudoExpectation.from_certificate(other).functional.products(monomials)) - values
        return float(np.abs(moved).max()), float(np.abs(values).max())

    def candidates(self) -> Iterator[Certificate]:
        """Unchecked certificates."""
        given = self.given
        if given.certificate:
            yield given.certificate
            if given.problem.objective is not None:  # perhaps only the stated value was rounded
                yield replace(
                    given.certificate, claim=Claim("pseudo_expectation", given.exact(given.problem.objective))
                )
        table = given.moments()
        for snap in SNAPS:
            if values := snapped(map(float, table.values()), *snap):
                simple = dict(zip(table, values, strict=True))
                yield from filter(
                    None, [PseudoExpectation.from_moments(given.problem, given.degree, simple).certificate]
                )
        yield from self._mixed()

    def _mixed(self) -> Iterator[Certificate]:
        """Project onto the equations, then mix with an interior point until the matrices are definite."""
        problem, degree = self.given.problem, self.given.degree
        # The moments need not share the problem's sign symmetry.
        system = relax(problem, degree, sparsity="none").system
        relaxation = Relaxation(system, degree, dense_layout(system, degree, split=False))
        effort, tables = Effort(self.budget.proceed), relaxation.tables
        if interior := interior_of(relaxation, Affine(relaxation.sdp), effort.start, effort.proceed):
            moments = interior.adopt(relaxation, self.floats.products(tables.monomials))
            yield from filter(None, [interior.certificate(moments, interior.centre.share_needed(moments))])
        elif exact := GramSearch(
            tables.program.with_cost({}).at_bound(ONE), replace(effort, max_work=0)
        ).solution():
            refutation = stated(tables, identity(tables, exact), ONE, refute=True)
            self.is_refuted = refutation is not None and verify(refutation).valid
