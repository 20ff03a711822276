"""Every solver through the registry: its answer, its reason to stop, and its regard for the budget."""

import networkx as nx
import numpy as np
import pytest

import sos
from sos.budget import Budget, OverBudget
from sos.solvers import interior
from sos.solvers.registry import FACE, INTERIOR_POINT, SOLVERS
from sos.solvers.run import Given, Shape, Stop

_CYCLE_VALUE = -2.5 * (1 + np.cos(np.pi / 5))  # of the degree-2 relaxation of the 5-cycle's cut, negated


def cycle(n=5, degree=2):
    return sos.relax(sos.problems.maxcut(nx.cycle_graph(n)), degree)


def iterates(run):
    return list(iter(lambda: run.advance(0.1, lambda: True), None))


@pytest.mark.parametrize("name", ["interior point", "splitting", "scs", "clarabel"])
def test_a_run_reaches_the_value_and_says_why_it_ended(name):
    run = SOLVERS[name].start(cycle().sdp)
    assert run.stop is None
    assert iterates(run)[-1].bound == pytest.approx(_CYCLE_VALUE, abs=1e-5)
    assert run.stop in (Stop.CONVERGED, Stop.STALLED, Stop.NUMERICAL_TROUBLE)


@pytest.mark.parametrize(("degree", "stop"), [(4, Stop.CONVERGED), (2, Stop.STALLED)])
def test_the_face_method_ends_by_whether_the_relaxation_is_tight(degree, stop):
    matrix = np.random.default_rng(0).integers(-9, 10, (8, 8))
    relaxation = sos.relax(sos.problems.binary_quadratic(matrix), degree)
    points = 2.0 * np.indices((2,) * 8).reshape(8, -1).T - 1
    moments = np.hstack([np.ones((256, 1)), points])[:, relaxation.tables.monomials].prod(axis=2)
    costs = moments @ relaxation.sdp.cost
    given = Given(rows=relaxation.rows_at(points[costs == costs.min()]), moments=moments[costs.argmin()])
    run = FACE.start(relaxation.sdp, given)
    assert len(iterates(run)) == (stop is Stop.CONVERGED)
    assert run.stop is stop


@pytest.mark.parametrize("solver", SOLVERS.values(), ids=SOLVERS)
def test_a_larger_program_is_estimated_to_cost_more(solver):
    small, large = (solver.estimate(cycle(n, 4).shape) for n in (6, 30))
    assert 0 < small.seconds < large.seconds
    assert 0 < small.memory < large.memory


def test_a_failed_factorisation_is_a_reason_to_stop(monkeypatch):
    def fail(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(interior, "balanced_roots", fail)
    run = INTERIOR_POINT.start(cycle().sdp)
    assert not iterates(run)
    assert run.stop is Stop.NUMERICAL_TROUBLE


@pytest.mark.parametrize("name", ["interior point", "splitting"])
def test_no_step_starts_past_the_cutoff_and_more_time_lets_the_run_go_on(name):
    run, budget = SOLVERS[name].start(cycle().sdp), Budget()
    run.advance(0.1, iter([True, False]).__next__)  # one step: a few more may solve this exactly
    budget.cutoff = budget.start
    with budget.running():
        assert not iterates(run)
    assert run.stop is Stop.OUT_OF_TIME
    assert iterates(run)[-1].bound == pytest.approx(_CYCLE_VALUE, abs=1e-5)


@pytest.mark.parametrize("name", ["interior point", "splitting", "clarabel"])
def test_a_solver_that_cannot_fit_does_not_start(name):
    sdp = cycle(32, 4).sdp
    with Budget(memory_limit=0.01).running(), pytest.raises(OverBudget, match="Memory ran out"):
        SOLVERS[name].start(sdp)


def test_the_shape_of_a_built_program_is_that_of_its_relaxation():
    x = sos.variables("x", 4)
    relaxation = sos.relax(sos.Problem(minimize=x[0] * x[1], constraints=[x @ x <= 1, x.sum() == 1]), 4)
    built, counted = vars(Shape.of(relaxation.sdp)), vars(relaxation.shape)
    assert all(np.array_equal(built[name], counted[name]) for name in counted)
