"""Which methods to try on a task, after which reductions, in what order and why. Nothing here solves.

The driver skips whatever is no longer needed, so each part reads as "and if that has not settled it".
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from sos.certify.parity import parity_cost
from sos.certify.precise import is_tiny
from sos.engine import needs, policy
from sos.engine.attempts import Attempt, Branch, Need, Plan
from sos.engine.bounding import close_gap, exact_value, try_face
from sos.engine.choice import choosing
from sos.engine.factored import close_factored
from sos.engine.feasibility import close_parities, decide, search_longer
from sos.engine.growth import grow
from sos.engine.ledger import Ledger
from sos.engine.options import Options
from sos.engine.quotients import quotient_plan, some_level
from sos.engine.refinement import refine, refinement_seconds
from sos.engine.symmetric import use_symmetry
from sos.engine.trivial import bound_each_term, use_typed_squares
from sos.engine.unbounded import find_ray, prove_no_bound
from sos.engine.workspace import Workspace
from sos.points import Solution
from sos.reductions.claims import Parities, Violation, WithoutObjective
from sos.reductions.layouts import ChordalSplit, Pruned
from sos.reductions.lower_degree import LowerDegree
from sos.reductions.one_hot import OneHot
from sos.reductions.products import Products
from sos.reductions.scaling import Scaling, fits_floats
from sos.reductions.squares import Peeling, Tangent, typed_squares
from sos.reductions.stage import Stage
from sos.reductions.substitution import Substitution
from sos.reductions.task import Reduction, Task
from sos.relaxation.factored import Factored
from sos.relaxation.size import Growing
from sos.solvers.registry import FACE, INTERIOR_POINT, SPLITTING
from sos.solvers.run import Cost, Solver


def simplified(root: Stage) -> Stage:
    """After the reductions that lose nothing and always pay. Symmetry is worth more."""
    system = root.task.system
    if system.group or root.task.size.basis or root.task.sparsity not in ("auto", "none"):
        return root
    stage = root.then(OneHot.apply(root.task))
    return stage if policy.keeps_sphere(stage.task) else stage.then(Substitution.apply(stage.task))


def plan(user: Stage, options: Options) -> tuple[Task, Plan]:
    """The task that is solved in the end, which tells the size; and the plan."""
    root = user.then(Products.apply(user.task) if options.products else None)
    if root.task.problem.denominator:
        main = simplified(some_level(root))
        parts = quotient_plan(root, lambda stage: _whole(simplified(stage), options))
    else:
        parts = _whole(main := simplified(root), options)
    return main.task, chain(parts, choosing(user, root, options))


def _whole(main: Stage, options: Options) -> Plan:
    planner = _Planner(options)
    yield _part("the relaxation", planner.in_frames, main)
    if main is not main.root:
        yield _part("the problem as given", planner.in_frames, main.root, needs.NO_ANSWER)


def last_resort(root: Stage) -> Plan:
    """What is done even past the time limit."""
    problem = root.task.problem
    if problem.sense and not problem.denominator and root.task.system.ring.domain.kinds.all():
        yield Attempt("termwise bound", bound_each_term, root, "it is the weakest", needs.STILL_OPEN)
        yield _search(root, "its first steps are quick", needs.STILL_NO_SOLUTION)


@dataclass(frozen=True)
class _Planner:
    options: Options

    def in_frames(self, stage: Stage) -> Plan:
        """The user's coordinates suit a bounded domain, and scaled ones any other. The rest are reserves."""
        task, is_representable = stage.task, fits_floats(stage.task.system)
        if task.size.basis:  # the rows are in the user's coordinates
            yield from self.everything(stage, False)
            return
        is_left_alone = task.system.is_bounded and is_representable
        first = None if is_left_alone else Scaling.apply(task)
        yield from self._widening(stage, first)
        if task.is_too_large:
            return

        def about(best: Solution | None) -> Plan:
            scaling = Scaling.apply(task, best)
            if scaling and not (first and scaling.task.problem == first.task.problem):
                yield from self.everything(stage.then(scaling), False)

        need = needs.gap_over(policy.redo_gap(task))
        if is_left_alone:
            yield Branch("scaled coordinates", lambda _: about(None), stage, need)
        elif first and is_representable:
            yield Branch("the given coordinates", lambda _: self.everything(stage, False), stage, need)
        yield Branch("coordinates about a solution", _given_solution(about), stage, need)

    def _widening(self, stage: Stage, scaling: Scaling | None) -> Plan:
        def widened(best: Solution | None) -> Plan:
            return self.everything(
                stage.then((best and Scaling.widened(stage.task, scaling, best)) or scaling)
            )

        if policy.scales_to_solution(stage.task):
            yield _search(scaled := stage.then(scaling), "a solution shows the variables' size")
            yield Branch("the relaxation", _given_solution(widened, lambda: self.everything(scaled)), scaled)
        else:
            yield from widened(None)

    def everything(self, stage: Stage, with_cheap_proofs: bool = True) -> Plan:
        task, options, sense = stage.task, self.options, stage.task.problem.sense
        if searches_first := policy.searches_first(task, options):
            yield _search(stage, "a solution is half of an answer")
        if not sense:
            yield from self._shortcuts(stage)
        if is_early := with_cheap_proofs and policy.is_costly(task, options):
            yield from self._cheap_proofs(stage)
        if task.is_too_large:
            return
        yield from self._symmetric(stage, FACE if sense else SPLITTING, needs.ALWAYS)
        if sense and searches_first and not task.system.is_bounded:
            yield _reduced(
                "the constraints alone", WithoutObjective.apply, self.everything, stage, needs.NO_SOLUTION
            )
        if sense and policy.seeks_ray_first(task):
            yield Attempt("ray", find_ray, stage, "it would rule out every bound")
        if is_odd_first := policy.prefers_odd_degree(task):
            yield self._lower(stage, task.degree - 1, self._solved)
        yield _part("the relaxation", self._solved, stage)
        if not searches_first:
            yield _search(stage, "rounding has found none")
        if with_cheap_proofs:
            yield from () if is_early else self._typed(stage)
            yield from self._descending(stage, task.degree - 1 - is_odd_first, task if is_early else None)
        if with_cheap_proofs and stage.keeps_value and task.problem.system and typed_squares(stage.root.task):
            yield Branch(
                "tangents", _given_solution(partial(self._tangents, stage.root)), stage.root, needs.A_SOLUTION
            )
        if sense:
            yield from self._doubts(stage, searches_first)
        yield from _refining(
            stage, needs.OPEN if task.system.ring.domain.kinds.all() else needs.OPEN_OR_ESTIMATED
        )

    def _symmetric(self, stage: Stage, rival: Solver, need: Need) -> Plan:
        if stage.task.system.group and self.options.is_native and not stage.task.relaxation.sparsity:
            why = f"its small blocks may be quicker than the {rival.name} method"
            yield Attempt("symmetry", partial(use_symmetry, rival=rival), stage, why, need)

    def _cheap_proofs(self, stage: Stage) -> Plan:
        yield from self._typed(stage)
        for degree in range(2, stage.task.degree, 2):
            yield self._lower(stage, degree, partial(self._solved_if_cheap, stage.task))

    def _typed(self, stage: Stage) -> Plan:
        if stage.keeps_value and typed_squares(stage.root.task):
            yield Attempt("typed squares", use_typed_squares, stage.root, "the cost is its own proof")

    def _tangents(self, root: Stage, best: Solution) -> Plan:
        if tangent := Tangent.apply(root.task, best.values):
            yield from self.in_frames(simplified(root.then(tangent)))

    def _solved_if_cheap(self, outer: Task, stage: Stage) -> Plan:
        return self._solved(stage) if policy.is_far_cheaper(stage.task, outer, self.options) else ()

    def _descending(self, stage: Stage, degree: int, costly: Task | None) -> Plan:
        """Each lower degree in turn. Once one is solved to the gap, those below it cannot do better.

        Those that are far cheaper than a `costly` task have gone before it.
        """

        def parts(inner: Stage) -> Plan:
            if degree % 2 or not (costly and policy.is_far_cheaper(inner.task, costly, self.options)):
                yield _part("the relaxation", self._solved, inner)
                yield from self._descending(inner, degree - 1, costly)

        degree -= degree % 2 and not policy.has_odd_degree(stage.task)
        if degree >= 2:
            yield self._lower(stage, degree, parts, needs.OPEN)

    def _lower(
        self, stage: Stage, degree: int, parts: Callable[[Stage], Plan], need: Need = needs.ALWAYS
    ) -> Branch:
        return _reduced(f"degree {degree}", partial(LowerDegree.apply, degree=degree), parts, stage, need)

    def _doubts(self, stage: Stage, was_tested: bool) -> Plan:
        """Why there may be no bound, and whether a bound is about no solution at all."""
        task = stage.task
        if not (task.system.is_bounded or policy.seeks_ray_first(task)):
            yield Attempt("ray", find_ray, stage, "it would rule out every bound", needs.NO_BOUND)
        need = needs.refutable(was_tested and not task.system.is_bounded, is_tiny(task.relaxation))
        yield _reduced("the constraints alone", WithoutObjective.apply, self.everything, stage, need)

    def _solved(self, stage: Stage) -> Plan:
        task = stage.task
        if isinstance(task.relaxation, Growing):
            yield from self._growing(stage, task.relaxation)
            return
        if not task.relaxation.has_monomial_rows:
            yield Attempt(
                "facial reduction",
                refine,
                stage,
                "the rows are no monomials",
                matrix_size=task.relaxation.matrix_size,
            )
            return
        if not task.problem.sense:
            yield from self._deciding(stage)
            return
        if isinstance(rows := task.relaxation, Factored):
            why = "degree 2 on signs needs no dense matrix"
            cost = replace(rows.cost, memory=rows.memory_bytes)
            yield Attempt("low rank", close_factored, stage, why, cost=cost, matrix_size=rows.matrix_size)
            return
        split = ChordalSplit.apply(task) if policy.may_split(task, self.options) else None
        if split and policy.is_cheaper(split.task, task, self.options):
            yield _part("the cliques", self._bounding, stage.then(split))
        yield _part("the rows", self._bounding, stage)

    def _growing(self, stage: Stage, last: Growing) -> Plan:
        solver = policy.solver_for(stage.task, self.options)
        cost = policy.cost_of(stage.task, solver)
        sizes = policy.round_sizes(last)
        for number, size in enumerate(sizes, 1):
            share = (size / last.matrix_size) ** 2
            own = replace(cost, step=cost.step * share, setup=cost.setup * share)
            why = "the last round's moments choose its rows" if size > len(last.first) else "it is the first"
            yield Attempt(
                "partial basis",
                partial(grow, size=size, is_last=number == len(sizes)),
                stage,
                why,
                cost=own,
                matrix_size=size,
            )

    def _bounding(self, whole: Stage) -> Plan:
        options, pruning = self.options, Pruned.apply(whole.task)
        stage = whole.then(pruning)
        task, relaxation = stage.task, stage.task.relaxation
        if pruning and pruning.rules_out_bounds:
            if stage.keeps_value:
                yield Attempt("pruning", prove_no_bound, stage, "a term of the cost is out of reach")
            return
        if not relaxation.matrix_size:
            return
        may_peel = (
            stage.keeps_value
            and task.degree > 2
            and not (task.system.is_bounded or task.size or is_tiny(relaxation))
        )
        early, late = (partial(Peeling.apply, patience=count) for count in policy.PEELING_PATIENCE)
        if may_peel and pruning:
            yield _reduced("forced squares", early, self.in_frames, stage)
        solver = policy.solver_for(task, options)
        if policy.suits_face(task, options):
            why, cost = "it is the quickest if the relaxation is tight", policy.cost_of(task, FACE)
            yield Attempt(
                "face", try_face, stage, why, needs.A_SOLUTION, solver, cost, relaxation.matrix_size
            )
            yield from self._symmetric(whole, solver, needs.NO_ITERATE)
        yield _solving(close_gap, stage, solver, "it suits the size and the domain")
        if solver is INTERIOR_POINT:
            yield _solving(close_gap, stage, SPLITTING, "its steps are cheaper", needs.NO_ITERATE)
        elif second := policy.second_solver(task, options):
            yield _solving(close_gap, stage, second, "splitting has had its share of the time", needs.OPEN)
        if may_peel:
            yield _reduced("more forced squares", late, self.in_frames, stage, needs.NO_ANSWER)
        if is_tiny(relaxation) and stage.keeps_value:
            yield Attempt("exact value", exact_value, stage, "it may be a simple fraction", needs.ROUGH_VALUE)

    def _shortcuts(self, stage: Stage) -> Plan:
        """Refutations that need no relaxation of the whole system."""
        if self.options.is_native:
            yield from _closure(stage)
            yield _reduced("parities", Parities.apply, _closure, stage)
        for find in (Violation.of_claim, Violation.of_clauses):
            yield _reduced("the least violation", find, self._violation, stage)

    def _violation(self, stage: Stage) -> Plan:
        yield _search(stage, "a point without violation would end this")
        if policy.is_costly(stage.task, self.options):
            yield from self._cheap_proofs(stage)
        if not stage.task.is_too_large:
            yield _part("the relaxation", self._solved, stage)
            yield from _refining(stage, needs.NO_ANSWER)

    def _deciding(self, stage: Stage) -> Plan:
        """A refutation needs the pruned rows gone. Moments are extended to them, or sought with them."""
        if policy.search_effort(stage.task) > 2:
            yield Attempt("longer search", search_longer, stage, "it costs less than the solver")

        def deciding(rows: Stage, need: Need = needs.ALWAYS) -> Attempt:
            solver = policy.solver_for(rows.task, self.options)
            return _solving(decide, rows, solver, "the least eigenvalue's sign decides", need)

        def pruned_first(whole: Stage) -> Plan:
            pruning = Pruned.apply(whole.task)
            if not (pruning and pruning.task.relaxation.matrix_size):
                yield deciding(whole)
                return
            yield deciding(whole.then(pruning))
            if not whole.task.relaxation.sparsity:
                yield deciding(whole, needs.OPEN)

        yield _part("the rows", pruned_first, stage)


def _search(stage: Stage, why: str, need: Need = needs.NO_SOLUTION) -> Attempt:
    return Attempt("local search", Workspace.explore, stage, why, need)


def _refining(stage: Stage, need: Need) -> Plan:
    relaxation = stage.task.relaxation
    if relaxation.has_monomial_rows and (seconds := refinement_seconds(relaxation)) < math.inf:
        memory = policy.cost_of(stage.task, INTERIOR_POINT).memory
        why, cost = "it needs no interior point", Cost(steps=100, step=seconds / 100, memory=memory)
        yield Attempt("facial reduction", refine, stage, why, need, cost=cost)


def _closure(stage: Stage) -> Plan:
    task = stage.task
    if cost := parity_cost(task.problem, task.system.ring, task.even_degree):
        yield Attempt("parity closure", close_parities, stage, "it decides such systems", cost=cost)


def _solving(
    run: Callable[[Workspace], str | None], stage: Stage, solver: Solver, why: str, need: Need = needs.ALWAYS
) -> Attempt:
    cost, size = policy.cost_of(stage.task, solver), stage.task.relaxation.matrix_size
    return Attempt(solver.name, run, stage, why, need, solver, cost, size)


def _given_solution(
    parts: Callable[[Solution], Plan], otherwise: Callable[[], Plan] = tuple
) -> Callable[[Ledger | None], Plan]:
    return lambda known: parts(known.solution) if known and known.solution else otherwise()


def _part(name: str, parts: Callable[[Stage], Plan], stage: Stage, need: Need = needs.ALWAYS) -> Branch:
    return Branch(name, lambda _: parts(stage), stage, need)


def _reduced(
    name: str,
    apply: Callable[[Task], Reduction | None],
    parts: Callable[[Stage], Plan],
    stage: Stage,
    need: Need = needs.ALWAYS,
) -> Branch:
    """The parts for the reduced stage, where the reduction applies."""
    return Branch(name, lambda _: parts(stage.then(r)) if (r := apply(stage.task)) else (), stage, need)
