"""Proofs that there is no bound."""

import numpy as np

from sos.algebra import Constraint, Polynomial, Problem
from sos.algebra.numbers import ZERO
from sos.certificate import Certificate, Claim, Curve
from sos.engine.workspace import Workspace
from sos.points import LocalSearch
from sos.reductions.layouts import Pruned
from sos.relaxation.ring import Ring


def prove_no_bound(work: Workspace) -> None:
    if isinstance(pruning := work.stage.reduction, Pruned) and not work.relaxation.sparsity:
        work.ledger.offer(pruning.argument.no_bound())


def find_ray(work: Workspace) -> None:
    """Look for a line along which the objective is unbounded, which no degree can then bound.

    It follows the direction that minimises the cost's leading form, subject to the constraints' own.
    """
    ledger, problem = work.ledger, work.ledger.problem
    kinds = zip(problem.variables, work.relaxation.ring.domain.kinds, strict=True)
    free = [name for name, kind in kinds if not kind]
    cost = _leading_form(problem.cost, set(free))
    if not cost or problem.has_matrices or work.budget.expired:
        return
    forms = [Constraint(_leading_form(item.polynomial, set(free)), item.relation) for item in problem.system]
    ball = sum((Polynomial.monomial([name, name]) for name in free), Polynomial()) <= 1
    directions = Problem(
        minimize=cost, constraints=[*(form for form in forms if form.polynomial), ball], variables=free
    )
    search = LocalSearch(directions, Ring(directions), work.options.seed)
    search.explore(0.5, work.budget.deadline)
    if search.best is None or search.best.cost >= 0:
        return
    values = search.best.values / np.abs(search.best.values).max()
    origin = (ZERO,) * len(problem.variables)
    t = Polynomial.monomial("t")
    for direction in (
        *(np.rint(values * grid).astype(int).tolist() for grid in (1, 12, 1000)),
        search.best.exact,
    ):
        slopes = dict(zip(free, direction or (), strict=False))
        for start in dict.fromkeys((origin, ledger.point or origin)):
            line = [x + t * slopes.get(name, 0) for name, x in zip(problem.variables, start, strict=True)]
            if ledger.offer(Certificate(problem, ledger.degree, Claim("no_bound"), Curve(line))):
                return


def _leading_form(polynomial: Polynomial, free: set[str]) -> Polynomial:
    """The terms of highest degree among those in free variables only, if that degree is positive."""
    terms = {
        monomial: c for monomial, c in polynomial.terms.items() if monomial and free.issuperset(monomial)
    }
    degree = max(map(len, terms), default=0)
    return Polynomial({monomial: c for monomial, c in terms.items() if len(monomial) == degree})
