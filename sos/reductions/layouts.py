"""Reductions that keep the problem, and solve it on fewer or smaller blocks with no loss."""

from dataclasses import replace

import numpy as np

from sos.budget import TooLarge, afford
from sos.certificate import Certificate, Moments
from sos.certify.witness import PruningArgument
from sos.reductions.task import Reduction, Task
from sos.relaxation.correlative import Cliques, correlative_layout
from sos.relaxation.pruning import Pruning
from sos.relaxation.relaxation import Relaxation

_SPARSE_SHARE = 0.2  # of all pairs of variables, up to which those that occur together may have small cliques
_MAX_CLIQUE = 200
_FEW_VARIABLES = 100  # for cliques to be sought whatever that share
# Variables up to which moments are completed, on a bounded domain and on any other, where checking is slower.
_COMPLETED = {True: 1500, False: 100}


class Pruned(Reduction):
    """Without the rows that no Gram matrix can use. Moments are extended to them."""

    name = "pruning"

    @classmethod
    def apply(cls, outer: Task) -> "Pruned | None":
        if outer.system.is_bounded:
            return None
        pruning = Pruning(outer.relaxation)
        return cls(outer, pruning) if pruning.rounds or len(pruning.unreachable) else None

    def __init__(self, outer: Task, pruning: Pruning) -> None:
        super().__init__(outer, replace(outer, given=pruning.relaxation()))
        self.argument = PruningArgument(pruning)
        self.rules_out_bounds = bool(len(pruning.unreachable))

    def lift(self, certificate: Certificate) -> Certificate | None:
        return (
            self.argument.extend(certificate.proof) if isinstance(certificate.proof, Moments) else certificate
        )


class ChordalSplit(Reduction):
    """At degree 2, moments that are PSD on the cliques of a chordal graph have a PSD completion."""

    name = "chordal split"

    @classmethod
    def apply(cls, outer: Task) -> "ChordalSplit | None":
        system, ring = outer.system, outer.system.ring
        polynomials = [system.cost, *system.equalities.values(), *system.inequalities.values()]
        pairs = sum(len(terms.exact) for terms in polynomials) + len(ring.domain.zero_pairs)
        is_full = pairs > _SPARSE_SHARE * ring.count**2 and ring.count > _FEW_VARIABLES
        if outer.degree != 2 or outer.sparsity != "auto" or is_full:
            return None
        try:
            return cls(outer, Cliques(system, 2, max(_MAX_CLIQUE, ring.count / 2)))
        except TooLarge:
            return None

    def __init__(self, outer: Task, cliques: Cliques) -> None:
        super().__init__(
            outer, replace(outer, given=Relaxation(outer.system, 2, correlative_layout(cliques)))
        )
        self.cliques = cliques.members
        self.completes_moments = outer.system.ring.count < _COMPLETED[outer.system.is_bounded]

    def lift(self, certificate: Certificate) -> Certificate | None:
        """A clique is made independent of the later ones, given the variables that it shares with them."""
        if not isinstance(proof := certificate.proof, Moments):
            return certificate
        ring, size = self.task.system.ring, self.task.system.ring.count + 1
        afford("completing the moment matrix", 3e-6 * size**2, 200 * size**2)
        pairs = np.column_stack(np.triu_indices(size)).astype(ring.dtype)
        normal, alive = ring.multiply(pairs)
        values = np.zeros(size * size, object)
        values[ring.keys(proof.monomials, 2)] = proof.numerators
        matrix, is_seen, is_given = np.zeros((size, size)), np.arange(size) == 0, np.eye(size, dtype=bool)
        matrix[*pairs.T] = matrix.T[*pairs.T] = values[ring.keys(normal, 2)] * alive / proof.denominator
        for clique in map(np.array, reversed(self.cliques)):
            shared, fresh = np.append(0, clique[is_seen[clique]]), clique[~is_seen[clique]]
            others = np.setdiff1d(np.flatnonzero(is_seen), shared)
            slopes = np.linalg.solve(matrix[np.ix_(shared, shared)], matrix[np.ix_(shared, fresh)])
            matrix[np.ix_(others, fresh)] = matrix[np.ix_(others, shared)] @ slopes
            matrix[np.ix_(fresh, others)] = matrix[np.ix_(others, fresh)].T
            is_seen[fresh] = is_given[np.ix_(*[np.append(0, clique)] * 2)] = True
        missing = pairs[~is_given[*pairs.T]]
        filled = [int(value) * proof.denominator >> 60 for value in (matrix[*missing.T] * 2.0**60).tolist()]
        numerators = np.concatenate([proof.numerators.astype(object), np.array(filled, object)])
        whole = replace(proof, monomials=np.vstack([proof.monomials, missing]), numerators=numerators)
        return replace(certificate, proof=whole)
