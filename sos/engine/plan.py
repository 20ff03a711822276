"""Which methods to try on a task, after which reductions, in what order and why. Nothing here solves."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sos.certify.parity import parity_cost
from sos.certify.precise import is_tiny
from sos.engine import direct, policy
from sos.engine.attempts import Attempt, Branch, Need, Plan
from sos.engine.bounding import close_gap, exact_value, try_face
from sos.engine.direct import decide
from sos.engine.face import suits_face
from sos.engine.ledger import Ledger
from sos.engine.options import Options
from sos.engine.refinement import refine
from sos.engine.symmetric import use_symmetry
from sos.engine.workspace import Workspace
from sos.points import Solution
from sos.reductions.claims import Parities, Violation, WithoutObjective
from sos.reductions.layouts import ChordalSplit, Pruned
from sos.reductions.lower_degree import LowerDegree
from sos.reductions.one_hot import OneHot
from sos.reductions.peeling import Peeling
from sos.reductions.scaling import Scaling, fits_floats
from sos.reductions.stage import Stage
from sos.reductions.substitution import Substitution
from sos.reductions.task import Reduction
from sos.solvers.registry import FACE
from sos.solvers.run import Solver

_ALWAYS = Need()
_NO_ANSWER = Need(
    "if nothing is proved yet",
    lambda ledger: not (ledger.bound or (ledger.pseudo and not ledger.problem.sense)),
)
_NO_BOUND = Need("if no bound is proved", lambda ledger: not ledger.bound, once_settled=True)
_NO_SOLUTION = Need("if no solution is known", lambda ledger: ledger.solution is None)
_A_SOLUTION = Need("if a solution is known", lambda ledger: ledger.solution is not None)
_ROUGH_VALUE = Need(
    "if the bound is nearly the value",
    lambda ledger: ledger.bound and ledger.proved_gap and ledger.gap <= policy.EXACT_VALUE_GAP,
    once_settled=True,
)


def simplified(root: Stage) -> Stage:
    """After the reductions that lose nothing and always pay. Symmetry and a plain domain are worth more."""
    system = root.task.system
    if system.group or root.task.sparsity not in ("auto", "none"):
        return root
    stage = root.then(OneHot.apply(root.task))
    is_round = system.is_bounded and not system.ring.domain.kinds.all()
    return stage if is_round else stage.then(Substitution.apply(stage.task))


def plan(main: Stage, options: Options) -> Plan:
    """`main` is the user's task, simplified."""
    planner, root = _Planner(options), main.root
    yield Branch("the relaxation", lambda _: planner.in_frames(main), main)
    if main is not root:
        yield Branch("the problem as given", lambda _: planner.in_frames(root), root, _NO_ANSWER)


def last_resort(root: Stage) -> Plan:
    if root.task.problem.sense and root.task.system.ring.domain.kinds.all():
        need = replace(_NO_SOLUTION, once_late=True)
        yield Attempt("local search", Workspace.explore, root, "its first steps are quick", need)
        need = Need("if nothing better is proved", once_late=True)
        yield Attempt("termwise bound", direct.bound_each_term, root, "no answer should be weaker", need)


class _Planner:
    def __init__(self, options: Options) -> None:
        self.options = options

    def in_frames(self, stage: Stage) -> Plan:
        """The user's coordinates suit a bounded domain, and scaled ones any other. The rest are reserves."""
        task, system = stage.task, stage.task.system
        if system.is_bounded and fits_floats(system):
            yield from self.everything(stage, True)
            first, others = None, [lambda _: Scaling.apply(task)]
        else:
            first, others = Scaling.apply(task), []
            yield from self.fitted(stage, first)
        rows = 0 if stage.task.is_too_large else task.relaxation.matrix_size
        gap = policy.SMALL_REDO_GAP if rows <= policy.SMALL_ROWS else policy.LARGE_REDO_GAP
        need = Need(f"if the gap is over {gap:g}", lambda ledger: rows and ledger.gap >= gap)
        if first and fits_floats(system):
            yield Branch("the given coordinates", lambda _: self.everything(stage), stage, need)
        for find in [*others, lambda best: best and Scaling.apply(task, best)]:
            yield Branch("other coordinates", partial(self._reframed, stage, first, find), stage, need)

    def _reframed(
        self,
        stage: Stage,
        first: Scaling | None,
        find: Callable[[Solution | None], Scaling | None],
        best: Solution | None,
    ) -> Plan:
        if (scaling := find(best)) and not (first and scaling.task.problem == first.task.problem):
            yield from self.everything(stage.then(scaling))

    def fitted(self, stage: Stage, scaling: Scaling | None) -> Plan:
        scaled = stage.then(scaling)
        if (
            stage.task.system.is_bounded
            or stage.task.is_too_large
            or stage.task.relaxation.sparsity
            or is_tiny(stage.task.relaxation)
        ):
            yield from self.everything(scaled, True)
            return

        def widened(best: Solution | None) -> Plan:
            wider = best and Scaling.widened(stage.task, scaling, best)
            return self.everything(stage.then(wider) if wider else scaled, True)

        yield Attempt("local search", Workspace.explore, scaled, "a solution shows the variables' size")
        yield Branch("the relaxation, scaled to the best solution", widened, scaled)

    def everything(self, stage: Stage, is_first: bool = False) -> Plan:
        """Cheap proofs are tried once, in the first coordinates."""
        task, options = stage.task, self.options
        if stage.task.is_too_large or not policy.is_low_rank(task, options) or task.system.group:
            yield Attempt(
                "local search", Workspace.explore, stage, "a solution is half of an answer", _NO_SOLUTION
            )
        if not task.problem.sense:
            yield from self.shortcuts(stage)
        is_early = is_first and (stage.task.is_too_large or policy.is_costly(task, options))
        if is_early:
            yield Branch("cheap proofs", lambda _: self.cheap_proofs(stage, True), stage)
        if stage.task.is_too_large:
            return
        if task.system.group and options.is_native and not task.relaxation.sparsity:
            yield Attempt("symmetry", use_symmetry, stage, "the blocks shrink with the group")
        yield from self.optimising(stage) if task.problem.sense else self.deciding(stage)
        if is_first:
            yield Branch("cheap proofs", lambda _: self.cheap_proofs(stage, False, is_early), stage)
        if task.problem.sense:
            yield from self.doubts(stage)
        is_discrete = task.system.ring.domain.kinds.all()
        need = Need(
            "if the question is open, or closed only by an estimate",
            lambda ledger: not ledger.is_over or (ledger.rests_on_estimate and not is_discrete),
            once_settled=True,
        )
        yield Attempt("high precision", refine, stage, "it needs no interior point and no scaling", need)

    def cheap_proofs(self, stage: Stage, is_early: bool, were_early: bool = False) -> Plan:
        task, options = stage.task, self.options
        if stage.root.task.problem.sense and not were_early and direct.typed_proof(stage.root.task):
            yield Attempt(
                "typed squares", direct.use_typed_squares, stage.root, "the objective is its own proof"
            )
        fits = not stage.task.is_too_large
        allowed = policy.CHEAP_SHARE * policy.seconds_for(task, options) if fits else policy.UNFIT_SECONDS
        # Linear constraints leave the highest moments unbounded, and then no Gram matrix is definite.
        odd = [] if is_early or task.system.is_bounded or not task.system.inequalities else [task.degree - 1]
        for degree in [*range(2, task.degree, 2), *odd]:
            if (lower := LowerDegree.apply(task, degree)) and not (
                inner := stage.then(lower)
            ).task.is_too_large:
                is_cheap = degree % 2 == 0 and policy.seconds_for(lower.task, options) <= allowed
                if is_cheap if is_early else not (were_early and is_cheap):
                    parts = self.bounding if task.problem.sense else self.deciding
                    yield Branch(lower.name, partial(_ignoring, parts, inner), inner)

    def optimising(self, stage: Stage) -> Plan:
        task = stage.task
        if not task.system.is_bounded:
            yield self._of(
                stage, WithoutObjective.apply, self.everything, "the constraints alone", _NO_SOLUTION
            )
            if self._has_early_ray(stage):
                yield Attempt("ray", direct.find_ray, stage, "it would rule out every bound")
        yield Branch("the bound", lambda _: self.bounding(stage), stage)

    def doubts(self, stage: Stage) -> Plan:
        """Why there may be no bound, and whether a bound is about no solution at all."""
        if not (stage.task.system.is_bounded or self._has_early_ray(stage)):
            yield Attempt("ray", direct.find_ray, stage, "it would rule out every bound", _NO_BOUND)
        is_small, was_tested = is_tiny(stage.task.relaxation), not stage.task.system.is_bounded

        def is_in_doubt(ledger: Ledger) -> bool:
            is_known = ledger.refutation or ledger.pseudo or ledger.is_irrefutable
            return not (is_known or (was_tested and not ledger.solution)) and (is_small or not ledger.settled)

        need = Need("if the constraints may be refutable", is_in_doubt, once_settled=True)
        yield self._of(stage, WithoutObjective.apply, self.everything, "the constraints alone", need)

    def _has_early_ray(self, stage: Stage) -> bool:
        return not is_tiny(stage.task.relaxation) and stage.task.system.ring.count <= policy.RAY_VARIABLES

    def bounding(self, stage: Stage) -> Plan:
        task, options = stage.task, self.options
        split = None if policy.is_low_rank(task, options) else ChordalSplit.apply(task)
        if split and policy.is_cheaper(split.task, task, options):
            yield Branch("the cliques", lambda _: self._on_rows(stage.then(split)), stage)
        yield Branch("the rows", lambda _: self._on_rows(stage), stage)

    def _on_rows(self, whole: Stage) -> Plan:
        options, pruning = self.options, Pruned.apply(whole.task)
        stage = whole.then(pruning)
        task, relaxation = stage.task, stage.task.relaxation
        if pruning and pruning.rules_out_bounds:
            yield Attempt("pruning", direct.prove_no_bound, stage, "a term of the cost is out of reach")
        if not relaxation.matrix_size or (pruning and pruning.rules_out_bounds):
            return
        keeps_value = all(reduction.keeps_value for reduction in stage.reductions)
        may_peel = keeps_value and not (task.system.is_bounded or is_tiny(relaxation))
        early, late = (partial(Peeling.apply, patience=count) for count in policy.PEELING_PATIENCE)
        if may_peel and pruning:
            yield self._of(stage, early, self.in_frames, "the cost less its forced squares")

        solver = policy.solver_for(task, options)
        if suits_face(task, options):
            why = "it is the quickest if the relaxation is tight"
            yield Attempt("face", try_face, stage, why, _A_SOLUTION, solver, policy.cost_of(task, FACE))
        yield self._solving(close_gap, stage, solver, "it suits the size and the domain")
        if second := policy.second_solver(task, options):
            yield self._solving(close_gap, stage, second, "splitting was slow")
        if may_peel:
            yield self._of(stage, late, self.in_frames, "the cost less more forced squares", _NO_ANSWER)
        if is_tiny(relaxation) and keeps_value:
            yield Attempt("exact value", exact_value, stage, "it may be a simple fraction", _ROUGH_VALUE)

    def shortcuts(self, stage: Stage) -> Plan:
        """Refutations that need no relaxation of the whole system."""
        yield from self._closure(stage)
        if self.options.is_native:
            yield self._of(stage, Parities.apply, self._closure, "parities")
        for find in (Violation.of_claim, Violation.of_clauses):
            yield self._of(stage, find, self._violation, "a positive least violation")

    def _closure(self, stage: Stage) -> Plan:
        task = stage.task
        if self.options.is_native and (cost := parity_cost(task.problem, task.system.ring, task.even_degree)):
            yield Attempt(
                "parity closure", direct.close_parities, stage, "it decides such systems", cost=cost
            )

    def _violation(self, stage: Stage) -> Plan:
        yield Attempt("local search", Workspace.explore, stage, "a point without violation would end this")
        if not stage.task.is_too_large:
            if policy.is_costly(stage.task, self.options):
                yield Branch("cheap proofs", lambda _: self.cheap_proofs(stage, True), stage)
            yield Branch("the bound", lambda _: self.bounding(stage), stage)

    def deciding(self, stage: Stage) -> Plan:
        """A refutation needs the pruned rows gone. Moments are extended to them, or sought with them."""
        task = stage.task
        if task.relaxation.matrix_size**3 > 2 * policy.SEARCH_WORK:
            yield Attempt(
                "local search", direct.search_longer, stage, "a solution costs less than the solver"
            )

        def on_rows(_: object) -> Plan:
            pruned = stage.then(Pruned.apply(task))
            stages = dict.fromkeys((pruned, stage) if pruned.task.relaxation.matrix_size else (stage,))
            for each in list(stages)[: 1 if task.relaxation.sparsity else 2]:
                solver = policy.solver_for(each.task, self.options)
                yield self._solving(decide, each, solver, "the least eigenvalue's sign decides the degree")

        yield Branch("the rows", on_rows, stage)

    def _solving(
        self, run: Callable[[Workspace], str | None], stage: Stage, solver: Solver, why: str
    ) -> Attempt:
        return Attempt(solver.name, run, stage, why, _ALWAYS, solver, policy.cost_of(stage.task, solver))

    def _of(
        self,
        stage: Stage,
        apply: Callable[..., Reduction | None],
        parts: Callable[[Stage], Plan],
        name: str,
        need: Need = _ALWAYS,
    ) -> Branch:
        """The parts for the reduced stage, where the reduction applies."""
        return Branch(name, lambda _: parts(stage.then(r)) if (r := apply(stage.task)) else (), stage, need)


def _ignoring(parts: Callable[[Stage], Plan], stage: Stage, _: object) -> Plan:
    return parts(stage)
