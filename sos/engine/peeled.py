"""Bound what is left of the cost once the squares that every proof must contain are taken out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sos.certificate import Certificate, ExactMatrix, Identity, Square
from sos.certify.peeling import forced_square
from sos.engine.workspace import Workspace
from sos.relaxation.build import relax
from sos.relaxation.pruning import prune

_MAX_SQUARES = 200


def bound_the_rest(work: Workspace, pursue: Callable[[Workspace], None], idle: int) -> bool:
    """Returns False unless that frees further rows, for which it waits at most `idle` squares."""
    problem, ledger = work.ledger.problem, work.ledger
    relaxation = pruned = work.relaxation
    squares, useful = list[Square](), None
    for count in range(1, _MAX_SQUARES + 1):
        if (
            work.budget.expired
            or count > idle + (useful[0] if useful else 0)
            or not (found := forced_square(pruned))
        ):
            break
        weight, root = found
        squares.append(Square([root], ExactMatrix(np.ones((1, 1), np.int64), weight)))
        cost = relaxation.problem.cost - root * root * weight
        rest = problem.replace(
            **{str(problem.sense): cost if problem.sense == "minimize" else -cost}, symmetry=()
        )
        rows = sum(pruned.block_sizes)
        pruned = prune(relaxation := relax(rest, ledger.degree, sparsity=work.sparsity))
        if sum(pruned.block_sizes) < rows - 1:
            useful = count, relaxation
    if useful is None:
        return False
    inner = work.of(useful[1])
    pursue(inner)
    if inner.ledger.solution:
        work.search.improve(inner.ledger.solution.values, work.budget.deadline)
        ledger.offer_solution(work.search.best)
    if (bound := inner.ledger.bound) and isinstance(bound.proof, Identity):
        proof = replace(bound.proof, squares=[*squares[: useful[0]], *bound.proof.squares])
        if ledger.offer(Certificate(problem, ledger.degree, bound.claim, proof)):
            ledger.reached_gap, ledger.estimate = inner.ledger.gap, inner.ledger.estimate
    return True
