"""The trusted core: it decides, in exact arithmetic, whether a certificate proves its claim.

It shares no code with the search, and derives rewrite rules and bases from the problem by itself.
Read it in this order:

    core         which proof may support which claim
    statement    whether two problems are the same
    wellformed   shapes, types and indices
    products     products of two inequalities, as further constraints
    monomials    arrays of monomials
    rules        rewrite rules and normal forms
    identity     bounds and refutations
    moments      pseudo-expectations, as lists that linear_map reads
    support      which cells a short list of moments can reach
    parities     the same on signs, without listing the rows
    vectors      pseudo-expectations of degree 2 on signs, as inner products
    points       true solutions, and curves of them
    optimum      a bound that shows a solution to be the best
    functional   proofs that a degree gives no bound
    psd          the exact test for positive semidefiniteness, with grams, definite, kernel and hints
    sparse       the same for a sparse matrix, with sparse_hints
"""

from sos.check.core import verify, with_optimum
from sos.check.verdict import Verdict

__all__ = ["Verdict", "verify", "with_optimum"]
