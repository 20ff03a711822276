"""Bounds that can be read off the objective, with no solver."""

from collections import defaultdict

import numpy as np

from sos.algebra import Monomial, Polynomial, Rational
from sos.algebra.numbers import ZERO
from sos.budget import afford
from sos.certificate import Certificate, Identity
from sos.certify.identity import as_squares, bound_claim
from sos.engine.workspace import Workspace
from sos.reductions.squares import typed_squares
from sos.relaxation.domain import Kind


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
    afford("a bound on each term", 5e-5 * len(degrees))
    bits = {name for name, kind in zip(system.ring.names, kinds[1:], strict=True) if kind == Kind.BIT}
    weights: dict[tuple[Monomial, Monomial, int], Rational] = defaultdict(lambda: ZERO)  # of (a + sign b)^2
    for m, value, is_own in zip(system.ring.decode(terms.monomials), terms.exact, is_square, strict=True):
        if m and is_own:
            weights[m, (), 0] += value
        elif m:
            weights[m[:half], m[half:], 1 if value > 0 else -1] += abs(value) / 2
            for part in (m[:half], m[half:]):
                weights[tuple(name for name in part if name in bits), (), -1] += abs(value) / 2
    monomial = Polynomial.monomial
    squares = as_squares([(w, monomial(a) + sign * monomial(b)) for (a, b, sign), w in weights.items()])
    claim = bound_claim(system.problem, bound)
    work.ledger.offer(Certificate(system.problem, 2 * half, claim, Identity(squares, reduced=True)))
