"""The methods that need little or no iteration. Each offers what it finds to its workspace."""

from collections import defaultdict

import numpy as np

from sos.algebra import Constraint, Monomial, Polynomial, Problem, Rational
from sos.algebra.numbers import ZERO
from sos.budget import afford
from sos.certificate import Certificate, Claim, Curve, ExactMatrix, Identity, Square
from sos.certify.identity import bound_claim
from sos.certify.parity import parity_certificate
from sos.engine import policy
from sos.engine.feasibility import find_interior
from sos.engine.workspace import Workspace
from sos.points import LocalSearch
from sos.reductions.layouts import Pruned
from sos.reductions.squares import as_squares, typed_squares
from sos.relaxation.domain import Kind
from sos.relaxation.ring import Ring


def search_longer(work: Workspace) -> None:
    effort, most = 2.0, policy.search_effort(work.stage.task)
    while effort < most and not (work.ledger.is_over or work.budget.expired):
        work.explore(effort)
        effort *= 2


def decide(work: Workspace) -> None:
    if (interior := find_interior(work)) and not work.ledger.settled and work.wants_moments:
        work.offer_moments(interior.certificate(interior.centre.moments, 0))


def close_parities(work: Workspace) -> None:
    task = work.stage.task
    work.ledger.offer(parity_certificate(task.problem, task.system.ring, task.even_degree))


def prove_no_bound(work: Workspace) -> None:
    if isinstance(pruning := work.stage.reduction, Pruned) and not work.relaxation.sparsity:
        work.ledger.offer(pruning.argument.no_bound())


def use_typed_squares(work: Workspace) -> None:
    task = work.stage.task
    if found := typed_squares(task):
        claim, proof = bound_claim(task.problem, found[1]), Identity(as_squares(found[0]))
        work.ledger.offer(Certificate(task.problem, task.even_degree, claim, proof))


def bound_each_term(work: Workspace) -> None:
    """On signs and bits, a term c a b that is no square is |c| (a +- b)^2 / 2 - |c| (a^2 + b^2) / 2.

    Each such a^2 is a product of bits, and 1 - a^2 = (1 - a^2)^2.
    """
    system, half = work.stage.task.system, work.stage.task.even_degree // 2
    kinds, terms = np.append(Kind.BIT, system.ring.domain.kinds), system.cost
    degrees = np.count_nonzero(terms.monomials, axis=1)
    is_square = (kinds[terms.monomials] == Kind.BIT).all(axis=1) & (terms.floats > 0) & (degrees <= half)
    bound = sum(terms.exact[degrees == 0], ZERO) - sum(
        map(abs, terms.exact[(degrees > 0) & ~is_square]), ZERO
    )
    if Kind.TERNARY in kinds or (work.ledger.bound and work.ledger.cost_of(work.ledger.bound) >= bound):
        return
    afford("a bound on each term", 1e-4 * len(degrees))
    bits = {name for name, kind in zip(system.ring.names, kinds[1:], strict=True) if kind == Kind.BIT}
    weights: dict[tuple[Monomial, Monomial, int], Rational] = defaultdict(lambda: ZERO)  # of (a + sign b)^2
    for m, value, is_own in zip(system.ring.decode(terms.monomials), terms.exact, is_square, strict=True):
        if m and is_own:
            weights[m, (), 0] += value
        elif m:
            weights[m[:half], m[half:], 1 if value > 0 else -1] += abs(value) / 2
            for part in (m[:half], m[half:]):
                weights[tuple(name for name in part if name in bits), (), -1] += abs(value) / 2
    squares = [
        Square(
            [Polynomial.monomial(a), Polynomial.monomial(b)],
            ExactMatrix(np.outer([1, sign], [1, sign]), weight),
        )
        for (a, b, sign), weight in weights.items()
    ]
    claim = bound_claim(system.problem, bound)
    work.ledger.offer(Certificate(system.problem, 2 * half, claim, Identity(squares, reduced=True)))


def find_ray(work: Workspace) -> None:
    """Look for a line along which the objective is unbounded, which no degree can then bound.

    It follows the direction that minimises the cost's leading form, subject to the constraints' own.
    """
    ledger, problem = work.ledger, work.ledger.problem
    kinds = zip(problem.variables, work.relaxation.ring.domain.kinds, strict=True)
    free = [name for name, kind in kinds if not kind]
    cost = _leading_form(problem.cost, set(free))
    if not cost or work.budget.expired:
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
