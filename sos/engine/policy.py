"""Every threshold by which the plan chooses, and the choice of a solver. Times are estimates, in seconds."""

import math

from sos.budget import bytes_left
from sos.certify.precise import is_tiny
from sos.engine.options import Options
from sos.reductions.task import Task
from sos.relaxation.estimate import MAX_NEWTON_UNKNOWNS, MAX_NEWTON_WIDTH, building, certifying
from sos.relaxation.factored import Factored
from sos.relaxation.size import Growing
from sos.relaxation.system import System
from sos.solvers.registry import INTERIOR_POINT, SOLVERS, SPLITTING
from sos.solvers.run import Cost, Solver

# Cheap proofs go before a relaxation that takes this long, or this share of the time limit; else after it.
COSTLY_SECONDS, COSTLY_SHARE = 0.5, 0.25
PLAIN_COSTLY_SECONDS = 10.0  # on a plain domain, where the face method is usually far quicker than that
CHEAP_SHARE = 0.2  # of a relaxation's time, for a lower degree to go first
CHORDAL_SHARE = 0.5  # the same for a chordal split to replace it
CHORDAL_SECONDS = 0.1  # below which none is sought
UNFIT_SECONDS = 10.0  # for a lower degree to be tried where the degree itself does not fit

# The interior-point method takes (unknowns, unknowns * rows^2) up to these; splitting takes the rest.
PLAIN_INTERIOR_POINT = 300, 1e6
INTERIOR_POINT_FIRST = 2000, 2e7
INTERIOR_POINT_SECOND = MAX_NEWTON_UNKNOWNS, 3e8  # after splitting has had half the time that it would take
FEW_ORBITS, MAX_ORBITS = 400, 4000  # of moments: symmetry is always used, and never
SECONDS_PER_ORBIT = 2e-7  # and for each moment, in between
PRUNED_ROWS = 300  # with more, rows that linear bounds leave unused are not built
FACE_SECONDS = 1.0  # off plain domains, the face method is tried before a solver that takes longer
THREADED_ROWS = 300  # below this, waking threads costs more than they save

ROUND_GROWTH = 1.5  # of a partial basis, from one round to the next
EXCHANGES, EXCHANGED_SHARE = 3, 0.3  # further rounds at the full size; and the rows that each round replaces
ROUND_STEPS = 100  # the most, before the last round
EARLY_ROUND_SHARE, LAST_ROUND_SHARE = 0.3, 0.02  # a round's gap, over the distance to the best solution
BLIND_ROUND_GAP = 1e-2  # of an early round, where that distance is not known
ROUND_SECONDS = 1.0  # up to which the last round keeps to the gap that was asked for

MAX_LEVELS = 30  # of a quotient; two or three are usual, and more are for bisection
DIRECTION_ROUNDS = {True: 12, False: 6}  # of splitting, by whether the domain is known to be bounded
SEARCH_VARIABLES = 60  # with more, and general constraints, the search waits for the solver
RAY_VARIABLES = 200  # with more, a ray is sought only once the solver has failed
PEELING_PATIENCE = 3, 200  # squares that free no row, before and after the solver
FINE_GAP = 1e-7  # sought beyond the user's gap where that is nearly free:
FINE_WORK, FINE_STEP_SECONDS = 4e4, 0.02  # up to this sum of the blocks' cubed sizes, or this long a step
EXACT_VALUE_GAP = 1e-4  # below this, a bound may be near a simple rational value
POOR_GAP = 0.1  # above which a bound counts for little
SIGN_GAP = 1e-7  # at which the search for a positive margin gives up
SMALL_ROWS, SMALL_REDO_GAP, LARGE_REDO_GAP = 100, 1e-6, 1e-2
SEARCH_WORK, MAX_EFFORT = 5e6, 200  # a system is searched with efforts up to rows^3 / SEARCH_WORK


def is_plain(system: System) -> bool:
    """Whether the domain is discrete in part, or a lone sphere or ball. Every iterate then gives a bound."""
    is_lone = len(system.equalities) + len(system.inequalities) <= 1
    return system.is_bounded and (is_lone or bool(system.ring.domain.kinds.any()))


def aims_inside(task: Task) -> bool:
    """Whether both sides are known to have an interior: the only constraints are rules, or a lone sphere."""
    system = task.system
    others = len(system.equalities) + len(system.inequalities)
    allowed = 0 if system.ring.domain.has_rules else 1
    return system.is_bounded and others <= allowed and (task.is_partial or not task.relaxation.sparsity)


def round_sizes(relaxation: Growing) -> list[int]:
    """The largest block of each round."""
    if not relaxation.can_grow:
        return [relaxation.matrix_size]
    first, sizes = (
        min(len(relaxation.first), relaxation.matrix_size),
        [relaxation.matrix_size] * (1 + EXCHANGES),
    )
    while (size := int(sizes[-1] / ROUND_GROWTH)) > 1.2 * first:
        sizes.append(size)
    return [first, *reversed(sizes)]


def early_round_gap(options: Options, distance: float) -> float:
    return max(options.gap, EARLY_ROUND_SHARE * distance if distance < math.inf else BLIND_ROUND_GAP)


def last_round_gap(task: Task, options: Options, distance: float) -> float:
    """A gap below the default one narrows it in proportion."""
    if distance == math.inf or seconds_for(task, options) <= ROUND_SECONDS:
        return options.gap
    return max(options.gap, LAST_ROUND_SHARE * distance * min(1, options.gap / Options.gap))


def keeps_sphere(task: Task) -> bool:
    """Substituting would hide it, and splitting needs it. The interior-point method does not."""
    system = task.system
    is_large = math.comb(system.ring.count + task.degree, task.degree) > INTERIOR_POINT_FIRST[0]
    return system.is_bounded and not system.ring.domain.kinds.all() and is_large


def is_low_rank(task: Task) -> bool:
    return isinstance(task.relaxation, Factored)


def suits_interior_point(task: Task, limits: tuple[float, float]) -> bool:
    shape = task.relaxation.shape
    is_small = shape.unknowns <= limits[0] and shape.unknowns * shape.largest**2 <= limits[1]
    is_sparse = task.relaxation.sparsity is not None and not (task.is_partial and is_plain(task.system))
    is_chain = is_sparse and shape.widths.max(initial=0) <= MAX_NEWTON_WIDTH
    memory = INTERIOR_POINT.estimate(shape).memory
    return (is_small or is_chain) and (memory < 1e8 or memory < bytes_left())


def solver_for(task: Task, options: Options) -> Solver:
    if not options.is_native:
        return SOLVERS[options.solver]
    limits = PLAIN_INTERIOR_POINT if is_plain(task.system) else INTERIOR_POINT_FIRST
    return INTERIOR_POINT if suits_interior_point(task, limits) else SPLITTING


def second_solver(task: Task, options: Options) -> Solver | None:
    """The one that takes over if the first is slow."""
    is_slow = solver_for(task, options) is SPLITTING and not is_plain(task.system)
    return INTERIOR_POINT if is_slow and suits_interior_point(task, INTERIOR_POINT_SECOND) else None


def patience(task: Task, options: Options) -> float:
    """How many steps the first solver gets."""
    if second_solver(task, options) is None:
        return math.inf
    shape = task.relaxation.shape
    return 100 + shape.moments**3 / (4 * shape.cubes + 3e5 * len(shape.sizes))


def cost_of(task: Task, solver: Solver) -> Cost:
    """Of building, solving, making exact and checking."""
    built, solved = building(task.relaxation), solver.estimate(task.relaxation.shape)
    checked = certifying(task.relaxation)
    memory = max(task.relaxation.memory_bytes, built.memory + solved.memory)
    return Cost(solved.step, solved.steps, built.seconds + solved.setup + checked.seconds, memory)


def seconds_for(task: Task, options: Options) -> float:
    if isinstance(task.relaxation, Factored):
        return task.relaxation.cost.seconds
    return cost_of(task, solver_for(task, options)).seconds


def may_split(task: Task, options: Options) -> bool:
    return not task.is_partial and seconds_for(task, options) > CHORDAL_SECONDS


def is_cheaper(split: Task, whole: Task, options: Options) -> bool:
    return whole.size.allows(split.relaxation) and seconds_for(split, options) < CHORDAL_SHARE * seconds_for(
        whole, options
    )


def is_far_cheaper(lower: Task, task: Task, options: Options) -> bool:
    allowed = UNFIT_SECONDS if task.is_too_large else CHEAP_SHARE * seconds_for(task, options)
    return seconds_for(lower, options) <= allowed


def is_costly(task: Task, options: Options) -> bool:
    """Whether cheap proofs go first. The estimate does not know what symmetry saves."""
    is_quick = is_plain(task.system) and not options.until_optimal
    seconds = math.inf if task.system.group else PLAIN_COSTLY_SECONDS if is_quick else COSTLY_SECONDS
    limit = min(seconds, COSTLY_SHARE * (options.time_limit or math.inf))
    return task.is_too_large or seconds_for(task, options) > limit


def suits_face(task: Task, options: Options) -> bool:
    """On a small continuous problem the solver is as quick, and its moments show every minimiser."""
    relaxation = task.relaxation
    if not options.is_native or task.system.matrices or (relaxation.sparsity and not task.is_partial):
        return False
    if not is_plain(task.system) and task.system.problem.system:
        return seconds_for(task, options) > FACE_SECONDS
    return bool(relaxation.ring.domain.kinds.all()) or not is_tiny(relaxation)


def searches_first(task: Task, options: Options) -> bool:
    """Otherwise the solver's moments give a better start than random points, and sooner."""
    if task.is_too_large or task.system.group or not task.problem.sense:
        return True
    is_hard = task.problem.system and not task.system.is_bounded and task.system.ring.count > SEARCH_VARIABLES
    return not (is_hard or is_low_rank(task))


def is_search_cheap(task: Task) -> bool:
    """Beside solving. At degree 2 there are only as many rows as variables."""
    return (
        task.relaxation.matrix_size > 2 * task.system.ring.count or task.system.ring.count <= SEARCH_VARIABLES
    )


def search_effort(task: Task) -> float:
    return min(task.relaxation.matrix_size**3 / SEARCH_WORK, MAX_EFFORT)


def scales_to_solution(task: Task) -> bool:
    """Splitting needs moments of size about 1."""
    if task.system.is_bounded or task.is_too_large or task.system.ring.count > SEARCH_VARIABLES:
        return False
    return not (task.relaxation.sparsity or is_tiny(task.relaxation))


def seeks_ray_first(task: Task) -> bool:
    system = task.system
    return not (system.is_bounded or is_tiny(task.relaxation)) and system.ring.count <= RAY_VARIABLES


def has_odd_degree(task: Task) -> bool:
    """Whether an odd degree is more than the even one below it."""
    system = task.system
    return not system.is_bounded and any(system.degrees[number] % 2 for number in system.inequalities)


def prefers_odd_degree(task: Task) -> bool:
    """Linear bounds leave the highest moments unbounded, and then no Gram matrix is definite.

    One degree less mends that. So does pruning, unless an equality shares those moments, but it is slower.
    """
    system = task.system
    is_hard = system.equalities or task.relaxation.matrix_size > PRUNED_ROWS
    return bool(task.problem.sense and is_hard and system.has_only_odd_inequalities and has_odd_degree(task))


def last_rounded(task: Task, solver: Solver, options: Options) -> float:
    """Iterates 1, 2, 4, ... up to this one are rounded, and the last. A search can cost more than a solve."""
    if is_plain(task.system):
        return math.inf if solver is not SPLITTING or options.until_optimal or is_search_cheap(task) else 0
    return 0 if solver is INTERIOR_POINT else 1 if task.system.ring.count > SEARCH_VARIABLES else math.inf


def symmetry_pays(task: Task, orbits: int, rival: Solver) -> bool:
    """A small group leaves about as many blocks as it has elements, and each reads every orbit."""
    seconds = SECONDS_PER_ORBIT * orbits * task.relaxation.shape.moments
    is_slow = orbits > FEW_ORBITS and task.system.is_bounded and seconds > cost_of(task, rival).seconds
    return orbits <= MAX_ORBITS and not is_slow


def is_fine_gap_cheap(task: Task, solver: Solver) -> bool:
    """Minimisers are read from moments that are more accurate than the bound needs."""
    shape = task.relaxation.shape
    is_quick = solver is INTERIOR_POINT and solver.estimate(shape).step < FINE_STEP_SECONDS
    return shape.cubes < FINE_WORK or (is_quick and not (task.relaxation.sparsity or is_plain(task.system)))


def redo_gap(task: Task) -> float:
    """Below it, scaling is not what holds the solver back. Large programs are slow to redo."""
    return SMALL_REDO_GAP if task.relaxation.matrix_size <= SMALL_ROWS else LARGE_REDO_GAP
