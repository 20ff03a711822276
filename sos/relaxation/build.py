"""Choosing a relaxation, and refusing one that cannot fit."""

import math
import numbers

from sos.algebra import Problem
from sos.algebra.polynomial import shorten
from sos.budget import GB, TooLarge, bytes_left, fits
from sos.errors import InputError, LimitError, naming_arguments
from sos.relaxation.correlative import Cliques, correlative_layout
from sos.relaxation.estimate import BYTES_PER_CELL, needed_bytes
from sos.relaxation.layout import dense_layout
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.system import System
from sos.relaxation.terms import term_layout

MAX_RELAXATION_DEGREE = 60
_MAX_CELLS = 2**31 - 1  # tables hold 32-bit positions
SPARSITIES = ("auto", "none", "correlative", "term")

# Up to these block sizes the dense relaxation is kept whatever the structure. Splitting needs hundreds of
# iterations on cubes, but thousands on the badly conditioned moments of real variables.
_DISCRETE_ROWS, _CONTINUOUS_ROWS = 6000.0, 500.0
_CLIQUE_ROWS = 70  # of a clique's moment matrix, for the interior-point method to take many of them
_SPLIT_SHARE = 0.6  # of the variables in the largest clique; past it, cliques save too little
_TERMS_IN_CLIQUES, _TERMS_ALONE = 30, 12  # for each variable, up to which term sparsity is tried


@naming_arguments
def relax(problem: Problem, degree: int | None = None, *, sparsity: str = "auto") -> Relaxation:
    """The relaxation of a problem at an even degree, by default the least that covers it.

    Its sizes and memory estimate are known at once. One that cannot fit in memory is refused.
    `sparsity` is "none", "correlative" or "term"; "auto" is "none" unless that is too costly.
    """
    degree = require_degree(problem, degree)
    if problem.denominator:
        raise InputError(
            "A quotient p/q has no single relaxation; sos solve bounds it by those of p - t*q. "
            "Use that, or relax p - t*q for a number t."
        )
    return choose(System(problem), degree, require_sparsity(sparsity))


def require_sparsity(sparsity: str) -> str:
    if not isinstance(sparsity, str) or sparsity not in SPARSITIES:
        raise InputError(f"Unknown sparsity {shorten(repr(sparsity))}. Use one of: {', '.join(SPARSITIES)}.")
    return sparsity


def choose(system: System, degree: int, sparsity: str = "auto") -> Relaxation:
    """As `fitting`, but a relaxation that cannot fit is an error that says what would."""
    if relaxation := fitting(system, degree, sparsity):
        return relaxation
    advice = _advice(system, degree, sparsity) + " To use only some of the rows, give max_size (--max-size)."
    if sparsity == "term":
        raise LimitError(f"The terms are too many for term sparsity at degree {degree}. {advice}")
    raise LimitError(
        f"The degree-{degree} relaxation in {system.ring.count} variables needs more than the "
        f"{max(0, bytes_left()) / GB:.2g} GB of memory that are available. {advice}"
    )


def require_degree(problem: Problem, degree: int | None) -> int:
    """The degree to use, or an error that names one that works."""
    if not isinstance(problem, Problem):
        raise InputError(
            f"Expected a sos.Problem, not {type(problem).__name__}. See sos.problems and sos.load."
        )
    least = problem.least_degree
    degree = least if degree is None else degree
    if not isinstance(degree, numbers.Integral) or isinstance(degree, bool):
        raise InputError(f"The degree must be an even integer, not {degree!r}. Use degree {least}.")
    if degree > MAX_RELAXATION_DEGREE:
        advice = (
            f"Use degree {least}." if least <= MAX_RELAXATION_DEGREE else "Lower the polynomials' degree."
        )
        raise LimitError(f"Degree {degree} is past the limit of {MAX_RELAXATION_DEGREE}. {advice}")
    if degree % 2:
        raise InputError(
            f"Degree {degree} is odd, but it is the total degree of a sum of squares and must be even. "
            f"Use degree {max(least, degree + 1)}."
        )
    if degree < least:
        named = [("the objective", problem.objective.degree if problem.objective else 0)]
        named += [(f"the constraint {shorten(str(item))}", item.degree) for item in problem.system]
        name, highest = max(named, key=lambda pair: pair[1])
        cause = f"{name} has degree {highest}" if highest > 2 else "the least is 2"
        raise InputError(f"Degree {degree} is too small: {cause}. Use degree {least}.")
    return int(degree)


def _advice(system: System, degree: int, sparsity: str) -> str:
    degrees = range(degree, system.problem.least_degree - 1, -2)
    if lower := next((d for d in degrees if fitting(system, d, "none")), None):
        return f"Degree {lower} fits{'' if sparsity in ('auto', 'none') else ' without sparsity'}."
    untried = degrees[1:] if sparsity == "correlative" or (sparsity == "auto" and degree == 2) else degrees
    if lower := next((d for d in untried if fitting(system, d, "correlative")), None):
        return f"Degree {lower} fits{' with correlative sparsity' if sparsity != 'correlative' else ''}."
    return "No degree fits as a whole."


def _automatic(system: System, degree: int) -> Relaxation | None:
    """The strongest relaxation that is affordable, or failing that the dense one if it fits at all."""
    is_discrete = bool(system.ring.domain.kinds.all())
    affordable = _DISCRETE_ROWS if is_discrete else _CONTINUOUS_ROWS
    if degree == 2 and is_discrete:
        affordable = math.inf  # a chordal split is left to the plan, which can complete its moments
    if (dense := within(system, degree, "none", 4 * affordable)) and dense.matrix_size <= affordable:
        return dense
    try:
        cliques = Cliques(system, degree, _row_limit())
    except TooLarge:
        return dense or fitting(system, degree, "none")
    is_split = max(map(len, cliques.members)) <= _SPLIT_SHARE * system.ring.count
    correlative = within(system, degree, "correlative", cliques=cliques) if is_split else None
    if correlative and (is_discrete or correlative.matrix_size <= _CLIQUE_ROWS):
        return correlative
    polynomials = [system.cost, *system.equalities.values(), *system.inequalities.values()]
    terms = sum(len(polynomial.exact) for polynomial in polynomials) / system.ring.count
    if is_split:
        is_thin = terms <= _TERMS_IN_CLIQUES
    else:  # on a cube, term graphs fill in as the graph of variables did
        is_thin = (
            terms <= _TERMS_ALONE and not is_discrete and not (dense and dense.matrix_size <= 2 * affordable)
        )
    term = within(system, degree, "term", cliques=cliques) if is_thin else None
    stronger = correlative or dense
    if term and not (stronger and 2 * term.matrix_size > stronger.matrix_size):
        return term
    return stronger or fitting(system, degree, "none")


def _row_limit() -> float:
    """Sign symmetry splits the rows into blocks, so somewhat more than one block's worth may fit."""
    return 4 * math.sqrt(max(0, bytes_left()) / BYTES_PER_CELL)


def fitting(system: System, degree: int, sparsity: str = "auto") -> Relaxation | None:
    """The relaxation, if it fits in the memory that is left.

    An odd degree gives a relaxation of the next even one, without the rows and multiples of top degree.
    """
    return _automatic(system, degree) if sparsity == "auto" else within(system, degree, sparsity)


def within(
    system: System, degree: int, sparsity: str, rows: float = math.inf, cliques: Cliques | None = None
) -> Relaxation | None:
    """The relaxation of this kind, unless it has more than so many rows or does not fit."""
    limit = min(rows, _row_limit())
    try:
        if sparsity == "none":
            layout = dense_layout(system, degree, limit)
        else:
            build = correlative_layout if sparsity == "correlative" else term_layout
            layout = build(cliques or Cliques(system, degree, limit))
    except TooLarge:
        return None
    relaxation = Relaxation(system, degree + degree % 2, layout)
    return relaxation if is_affordable(relaxation) else None


def is_affordable(relaxation: Relaxation) -> bool:
    is_addressable = max(relaxation.products.cells, relaxation.products.total) <= _MAX_CELLS
    return is_addressable and fits(memory=needed_bytes(relaxation))
