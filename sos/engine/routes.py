"""Which stages to run on a problem, and in what order."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sos.algebra.numbers import ONE
from sos.certificate import Certificate, Claim, Identity
from sos.certify.identity import constant_square, scaled_identity
from sos.certify.parity import parity_certificate
from sos.certify.precise import is_tiny
from sos.certify.witness import PruningArgument
from sos.engine.bounding import Bounding
from sos.engine.feasibility import find_interior
from sos.engine.framed import attempt_in, carry_back, fitted_to_search
from sos.engine.peeled import bound_the_rest
from sos.engine.refinement import refine, simple_bounds_near
from sos.engine.symmetric import use_symmetry
from sos.engine.unbounded import find_ray
from sos.engine.workspace import Workspace
from sos.errors import LimitError
from sos.relaxation.build import relax
from sos.relaxation.frame import Frame
from sos.relaxation.pruning import Pruning
from sos.relaxation.system import System

_MAX_RAY_VARIABLES = 200  # with more, a ray is sought only once the solver has failed


def pursue(work: Workspace) -> None:
    """Gather ledger until the question is settled or nothing more can be done."""
    work.budget.report("search")
    for frame in _frames(work):
        try:
            inner = work if frame is None else attempt_in(frame, work)
        except LimitError:  # a shift can destroy the sparsity that made the problem fit
            continue
        try:
            _work(inner)
        finally:
            if frame is not None:
                carry_back(frame, inner, work)
        # At a small gap, scaling is not what holds the solver back; and large programs are slow to redo.
        if _is_over(work) or work.ledger.gap < (1e-6 if work.relaxation.matrix_size <= 100 else 1e-2):
            return


def _frames(work: Workspace) -> Iterator[Frame | None]:
    """Coordinates to try in turn. None stands for the user's own."""
    system, ledger = work.relaxation.system, work.ledger
    fits_floats = _fits_floats(system)
    if system.is_bounded and fits_floats:
        yield None
    guess = Frame.guess(system)
    if not (system.is_bounded or work.relaxation.sparsity or is_tiny(work.relaxation)):
        guess = fitted_to_search(guess, work)
    if guess is not None:
        yield guess
    if not (system.is_bounded and fits_floats) and (guess is None or fits_floats):
        yield None
    if ledger.solution is not None and np.isfinite(ledger.solution.values).all():
        frame = Frame.guess(system, ledger.solution.values)
        if frame is not None and (guess is None or frame.problem != guess.problem):
            yield frame


def _fits_floats(system: System) -> bool:
    polynomials = [system.cost, *system.inequalities.values(), *system.equalities.values()]
    sizes = np.abs(np.concatenate([terms.floats for terms in polynomials]))
    costs = sizes[: len(system.cost.exact)]
    return bool(sizes.max(initial=1) < 1e30 and (not len(costs) or costs.max() > 1e-30))


def _is_over(work: Workspace) -> bool:
    return work.ledger.settled or work.ledger.no_bound is not None or work.budget.expired


def _work(work: Workspace) -> None:
    if not (work.ledger.problem.sense and work.is_low_rank) or work.relaxation.system.group:
        work.explore()  # the low-rank solver reaches better starts sooner
    if work.relaxation.system.group and use_symmetry(work):
        return
    if work.ledger.problem.sense:
        _optimise(work)
        return
    with suppress(np.linalg.LinAlgError):
        _decide(work)
    if not _is_over(work):
        refine(work)


def _optimise(work: Workspace) -> None:
    ledger, system = work.ledger, work.relaxation.system
    in_doubt = not system.is_bounded and ledger.solution is None
    if in_doubt:
        _test_constraints(work)
    if ledger.refutation:
        return
    early = not is_tiny(work.relaxation) and system.ring.count <= _MAX_RAY_VARIABLES
    if early and not system.is_bounded:
        find_ray(work)
    if not ledger.no_bound:
        with suppress(np.linalg.LinAlgError):
            _simplify(_bound(work))
    if not (early or system.is_bounded or ledger.bound or ledger.refutation):
        find_ray(work)
    is_tested = in_doubt or ledger.refutation or ledger.pseudo or ledger.is_irrefutable
    if not is_tested and (not ledger.settled or is_tiny(work.relaxation)):
        _test_constraints(work)
    if not _is_over(work) or (ledger.rests_on_estimate and not system.ring.domain.kinds.all()):
        refine(work)


def _bound(work: Workspace) -> Workspace:
    """Solve in floating point. Gives the work on the rows that were used."""
    pruned = _pruned(work)
    if pruned.argument and not work.relaxation.sparsity:
        work.ledger.offer(pruned.argument.no_bound())
    if not pruned.relaxation.matrix_size or (pruned.argument and len(pruned.argument.pruning.unreachable)):
        return pruned
    may_peel = not (
        work.relaxation.system.is_bounded or work.options.until_positive or is_tiny(pruned.relaxation)
    )
    has_peeled = may_peel and pruned.argument and bound_the_rest(pruned, pursue, idle=3)
    if not (has_peeled and work.ledger.settled):
        Bounding(pruned).run()
    if may_peel and not has_peeled and not work.ledger.bound and not _is_over(work):
        bound_the_rest(pruned, pursue, idle=200)
    return pruned


def _pruned(work: Workspace) -> Workspace:
    if work.relaxation.system.is_bounded:
        return work
    pruning = Pruning(work.relaxation)
    return work.after(PruningArgument(pruning)) if pruning.rounds or len(pruning.unreachable) else work


def _simplify(work: Workspace) -> None:
    """Replace a bound that is nearly optimal by the relaxation's value, if that is plainly rational."""
    ledger = work.ledger
    if work.gram is None or ledger.proved_gap == 0 or ledger.gap > 1e-4 or work.budget.expired:
        return
    if is_tiny(work.relaxation):
        optima = work.search.optima
        any(map(ledger.offer, simple_bounds_near(work.relaxation, work.gram, optima)))


def _test_constraints(work: Workspace) -> None:
    """A refutation goes before any other answer, and the objective only hides it."""
    ledger, problem = work.ledger, work.ledger.problem
    if not problem.system or work.budget.expired:
        return
    inner = work.of(relax(problem.replace(minimize=None), ledger.degree, sparsity=work.sparsity))
    _work(inner)
    found = inner.ledger
    ledger.is_irrefutable = found.pseudo is not None
    if found.refutation:
        ledger.offer(replace(found.refutation, problem=problem))
    elif found.solution:
        work.search.improve(found.solution.values, work.budget.deadline)
        work.search.offer(found.solution.values[None])
        ledger.offer_solution(work.search.best)


def _decide(work: Workspace) -> None:
    ledger, relaxation = work.ledger, work.relaxation
    if not ledger.settled and work.options.is_native:
        ledger.offer(parity_certificate(ledger.problem, relaxation.ring, relaxation.degree))
    if not ledger.settled:
        _bound_the_claim(work)
    # A solution ends the question, so look for one with a small share of what the solver would cost.
    effort = 2.0
    while effort < relaxation.matrix_size**3 / 5e6 and effort < 200 and not _is_over(work):
        work.explore(effort)
        effort *= 2
    if _is_over(work):
        return
    # A refutation needs the pruned rows gone. A pseudo-expectation is extended to them, or sought with them.
    for version in dict.fromkeys((_pruned(work), work)):
        interior = find_interior(version) if version.relaxation.matrix_size or version is work else None
        if interior and not ledger.settled and not relaxation.sparsity:
            version.offer_moments(interior.certificate(interior.centre.moments, 0))
        if _is_over(work) or relaxation.sparsity:
            return


def _bound_the_claim(work: Workspace) -> None:
    """Refute a last claim h >= 0 by a negative bound on h over the rest.

    The claim's multiplier is then a constant, which is cheaper, and the refutation's size is known
    from the margin. If -h - b is a sum of squares with b > 0, dividing by b gives -1 = squares + h / b.
    """
    ledger, problem = work.ledger, work.ledger.problem
    if not problem.claims or problem.claims[-1].is_equality:
        return
    base = problem.replace(maximize=problem.claims[-1].polynomial, claims=problem.claims[:-1], symmetry=())
    relaxation = relax(base, ledger.degree, sparsity=work.sparsity)
    options = replace(work.options, gap=1e-7, until_optimal=False, until_positive=True)
    inner = work.of(relaxation, options)
    inner.explore()
    if not inner.ledger.settled:
        _bound(inner)
    found = inner.ledger
    if found.refutation:
        ledger.offer(replace(found.refutation, problem=problem))
    elif (
        found.bound and isinstance(found.bound.proof, Identity) and (margin := found.cost_of(found.bound)) > 0
    ):
        squares = [*found.bound.proof.squares, constant_square(ONE, len(problem.system) - 1)]
        proof = scaled_identity(replace(found.bound.proof, squares=squares), 1 / margin)
        ledger.offer(Certificate(problem, ledger.degree, Claim("infeasible"), proof))
    elif found.solution:
        work.search.offer(found.solution.values[None])
        ledger.offer_solution(work.search.best)
