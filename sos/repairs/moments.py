"""Exact pseudo-expectations near approximate moments."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sos.budget import Budget
from sos.certificate import Certificate, Claim
from sos.engine.feasibility import find_interior
from sos.engine.options import Options
from sos.engine.workspace import Workspace
from sos.errors import InputError
from sos.moments.maps import as_floats, rounded
from sos.moments.pseudo import PseudoExpectation
from sos.reductions.task import Task
from sos.relaxation.build import relax
from sos.relaxation.layout import dense_layout
from sos.relaxation.relaxation import Relaxation
from sos.repairs.snapping import SNAPS, snapped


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
        # An objective keeps the search from stopping at a true solution. The moments need no sign symmetry.
        system = relax(
            problem if problem.sense else problem.replace(minimize=0), degree, sparsity="none"
        ).system
        relaxation = Relaxation(system, degree, dense_layout(system, degree, split=False))
        work = Workspace.of(Task(system, degree, given=relaxation), Options(), self.budget)
        interior = find_interior(work)
        self.is_refuted = work.ledger.refutation is not None
        if interior:
            moments = interior.adopt(relaxation, self.floats.products(relaxation.tables.monomials))
            if found := interior.certificate(moments, interior.centre.share_needed(moments)):
                yield (
                    found if problem.sense else replace(found, problem=problem, claim=Claim(found.claim.kind))
                )
