import itertools
from fractions import Fraction

import numpy as np
import pytest
from scipy.linalg import solve_continuous_lyapunov
from scipy.optimize import linprog

import sos

x, y, z = sos.variables("x y z")
MOTZKIN = x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1


def solved(program, **options):
    """The result, once each certificate has passed the checker again from its JSON form."""
    result = program.solve(**options)
    assert result.status == "feasible", result.reason
    for requirement in program.requirements:
        if requirement.domain is None:
            assert result[requirement.polynomial] == 0
            continue
        verdict = sos.verify(result.certificates[requirement].to_dict())
        assert verdict.valid and (verdict.claim.kind, verdict.claim.value) == ("lower_bound", 0)
        assert verdict.problem.objective == result[requirement.polynomial]
    return result


def lower_bound(polynomial, on=(), degree=None, **options):
    program = sos.Program()
    bound = program.scalar()
    program.require(polynomial >= bound, on=on, degree=degree)
    program.maximize(bound)
    return solved(program, **options)


@pytest.mark.parametrize("solver", ["native", "scs", "clarabel"])
def test_an_irrational_optimum_is_approached_from_the_feasible_side(solver):
    result = lower_bound(x + y, on=[x**2 + y**2 <= 1], solver=solver, gap=1e-5)
    assert result.value < 0 and result.value**2 > 2
    assert float(result.value) == pytest.approx(-(2**0.5), rel=1e-5)
    assert result.estimate == pytest.approx(-(2**0.5), rel=1e-6)
    assert "within the gap" in result.reason


@pytest.mark.parametrize(
    ("polynomial", "on", "degree", "least"),
    [
        (x**4 - x**2, [], None, Fraction(-1, 4)),
        (x**4 + y**4 - x * y, [], None, Fraction(-1, 8)),
        (x * y + y * z + x * z, [v**2 == 1 for v in (x, y, z)], 2, Fraction(-3, 2)),
        (x * y + y * z + x * z, [v**2 == 1 for v in (x, y, z)], 4, -1),
        (x**2 + y**2, [x + y == 1], None, Fraction(1, 2)),
        (x * y, [x**2 + y**2 == 2, x >= 0], 4, -1),
        ((x**2 - 2) ** 2 + (y**3 - 3) ** 2, [], None, 0),
        (x * 0 + 7, [], None, 7),
    ],
)
def test_a_simple_optimum_is_attained(polynomial, on, degree, least):
    assert lower_bound(polynomial, on, degree).value == least


@pytest.mark.parametrize("scale", [Fraction(1, 1000), 1, 1000])
@pytest.mark.parametrize("size", [Fraction(1, 10**7), 10**7])
def test_units_do_not_matter(scale, size):
    u = x * scale
    result = lower_bound(size * (u**4 + u))
    assert float(result.value / size) == pytest.approx(-0.75 * 4 ** (-1 / 3), rel=1e-5)


def test_splitting_takes_over_past_the_size_for_interior_points(monkeypatch):
    monkeypatch.setattr("sos.certify.margin._INTERIOR_POINT_UNKNOWNS", 0)
    assert float(lower_bound(x**4 + x).value) == pytest.approx(-0.75 * 4 ** (-1 / 3), rel=1e-5)


def test_linear_programs_agree_with_scipy():
    random = np.random.default_rng(0)
    for _ in range(3):
        rows, cost = random.integers(1, 9, (5, 4)), random.integers(1, 9, 4)
        program = sos.Program()
        u = np.array([program.scalar() for _ in range(4)])
        program.require([*(row @ u >= 1 for row in rows), *(each >= 0 for each in u), u[0] == 2 * u[1]])
        program.minimize(cost @ u + 5)
        expected = linprog(cost, -rows, -np.ones(5), [[1, -2, 0, 0]], [0]).fun + 5
        result = solved(program)
        assert (float(result.value), result.estimate) == pytest.approx((expected, expected), rel=2e-6)


def test_a_matrix_inequality_gives_the_lyapunov_equation():
    dynamics = np.array([[-1, 4], [0, -3]])
    program = sos.Program()
    a, b, c = (program.scalar() for _ in range(3))
    matrix = np.array([[a, b], [b, c]])
    program.require_sos(-dynamics.T @ matrix - matrix @ dynamics - np.eye(2))
    program.minimize(a + c)
    found = solved(program)[matrix].astype(float)
    assert found == pytest.approx(solve_continuous_lyapunov(dynamics.T, -np.eye(2)), abs=1e-5)


def test_a_polynomial_matrix_on_an_interval():
    program = sos.Program()
    t = program.scalar()
    program.require_sos([[2 - t, x], [x, 1 - t]], on=x**2 <= 1)
    program.maximize(t)
    assert float(solved(program).value) == pytest.approx((3 - 5**0.5) / 2, abs=2e-6)


def test_chebyshev_approximation():
    program = sos.Program()
    p, error = program.polynomial(x, 4), program.scalar()
    program.require([x**5 - p <= error, p - x**5 <= error], on=[x**2 <= 1])
    program.minimize(error)
    result = solved(program)
    assert result.value == Fraction(1, 16)
    assert result[p] == (20 * x**3 - 5 * x) / 16


def lyapunov(field, degree, on=(), centre=(0, 0)):
    program = sos.Program()
    V, margin = program.polynomial([x, y], degree), ((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / 100
    program.require(V.substitute({x: centre[0], y: centre[1]}) == 0)
    program.require(margin <= V)
    program.require(V.derivative(x) * field[0] + V.derivative(y) * field[1] <= 0, on=on)
    return program, V


def test_leading_terms_that_must_cancel():
    # The cubic part of the derivative is odd, so it must vanish: that forces a multiple of x^2 + 3 y^2.
    program, V = lyapunov((-x + 3 * y**2, -y - x * y), 2)
    found = solved(program)[V]
    assert found == found.coefficient(x**2) * (x**2 + 3 * y**2)


def test_a_conserved_quantity_is_found_exactly():
    program, V = lyapunov((y, -x - x**3), 4)
    found = solved(program)[V]
    assert found == found.coefficient(y**2) * (y**2 + x**2 + x**4 / 2)


@pytest.mark.parametrize("degree", [2, 4, 6])
@pytest.mark.parametrize("centre", [(0, 0), (1, -2), (Fraction(1, 2), 0), (Fraction(37, 100), 0)])
def test_conditions_that_vanish_at_an_equilibrium(degree, centre):
    u, v = x - centre[0], y - centre[1]
    program, V = lyapunov((-v, u + (u**2 - 1) * v), degree, [u**2 + v**2 <= 1], centre)
    assert solved(program)[V](x=centre[0], y=centre[1]) == 0


def test_a_system_with_no_polynomial_lyapunov_function_is_infeasible():
    # Ahmadi, Krstic and Parrilo: it is globally stable, yet has none of any degree.
    result = lyapunov((-x + x * y, -y), 4)[0].solve()
    assert (result.status, result.value, dict(result.certificates)) == ("infeasible", None, {})


def test_motzkin_needs_a_multiplier():
    program = sos.Program()
    program.require_sos(MOTZKIN)
    assert "x^2*y^2 in requirement 1" in program.solve().reason

    program = sos.Program()
    multiplier = program.sos_polynomial([x, y], 2)
    program.require(multiplier >= 1)
    program.require_sos(multiplier * MOTZKIN)
    found = solved(program)[multiplier]
    assert all(found(x=a, y=b) >= 1 for a, b in itertools.product(range(-2, 3), repeat=2))


def test_inequalities_that_force_an_equality():
    program = sos.Program()
    a, b = program.scalar(), program.scalar()
    program.require([3 * a + b >= 1, 3 * a + b <= 1, a >= b, b >= a])
    assert list(solved(program)[a, b]) == [Fraction(1, 4)] * 2


def test_an_infeasible_program_has_no_values():
    program = sos.Program()
    t = program.scalar()
    program.require([x**2 + t * x + 1 >= 0, t >= Fraction(2001, 1000)])
    result = program.solve()
    assert not result and result.status == "infeasible" and sos.verify(result.certificate).valid
    with pytest.raises(sos.InputError, match="no values"):
        result[t]


@pytest.mark.parametrize("is_used", [False, True])
def test_an_unbounded_objective_has_no_estimate(is_used):
    program = sos.Program()
    t = program.scalar()
    program.require(x**2 + is_used * t >= 0)
    program.maximize(t)
    result = solved(program)
    assert result.estimate is None and "unbounded" in result.reason


def test_programs_with_no_square():
    assert sos.Program().solve().status == "feasible"
    program = sos.Program()
    p = program.polynomial(monomials=[x, x**2])
    program.require(p.derivative(x) == 2 * x + Fraction(1, 3))
    program.minimize(p.substitute({x: 3}))
    result = solved(program)
    assert result[p] == x**2 + x / 3 and result.value == 10


def test_an_expired_time_limit_is_reported():
    assert "more time" in lyapunov((-x, -y), 2)[0].solve(time_limit=1e-9).reason


def test_errors_name_their_cause():
    program = sos.Program()
    V, t = program.polynomial([x, y], 2, name="V"), program.scalar("t")
    for call, message in [
        (lambda: program.require(t * V >= 0), "multiplies the unknowns V and t"),
        (lambda: program.require([t >= 0, t * t == 1]), "multiplies the unknowns t and t"),
        (lambda: program.require(x >= 0, on=[V <= 1]), "holds an unknown"),
        (lambda: program.require(V == 0, on=[x >= 0]), "takes no set"),
        (lambda: program.require_sos(V * x**2, degree=2), "Use degree 4"),
        (lambda: program.require_sos([[1, x], [y, 1]]), "symmetric"),
        (lambda: program.require_sos([x, y]), "square matrix"),
        (lambda: program.require(V), "not a constraint"),
        (lambda: program.maximize(V), "depends on the variable"),
        (lambda: program.polynomial([x]), "whole degree"),
        (lambda: program.sos_polynomial([x], 3), "even degree"),
        (lambda: program.solve(solver="other"), "Unknown solver"),
        (lambda: sos.Program().require(t >= 0), "another program"),
    ]:
        with pytest.raises(sos.InputError, match=message):
            call()
    assert not program.requirements
    with pytest.raises(sos.LimitError):
        program.polynomial(sos.variables("v", 100), 10)


def refuted(program, tmp_path):
    """The certificate, once its file has passed the checker against a problem made afresh."""
    result = program.solve()
    assert result.status == "infeasible" and "Proved" in str(result), result.reason
    result.certificate.save(tmp_path / "infeasible.json")
    problem, degree = program.combined_problem()
    verdict = sos.verify(tmp_path / "infeasible.json", problem=problem)
    assert verdict.valid and (verdict.claim.kind, verdict.degree) == ("no_bound", degree)


CHOI = [  # PSD everywhere, but no sum of squares (Choi, 1975)
    [x**2 + 2 * y**2, -x * y, -x * z],
    [-x * y, y**2 + 2 * z**2, -y * z],
    [-x * z, -y * z, z**2 + 2 * x**2],
]


@pytest.mark.parametrize(
    "state",
    [
        lambda program, t: program.require_sos(CHOI),
        lambda program, t: program.require(MOTZKIN + t >= 0),
        lambda program, t: program.require([t >= 1, t <= 0]),
        lambda program, t: program.require(t * x + t == x + 2),
        lambda program, t: program.require([x**4 - x**2 >= t, t == Fraction(-1, 5)]),
        lambda program, t: program.require([x * y >= t, t >= 0], on=[x**2 == 1, y**2 == 1]),
        lambda program, t: program.require([x + y >= t, t >= -1.41], on=[x**2 + y**2 <= 1]),
        lambda program, t: program.require_sos([[t, 1], [1, 0]]),  # ever larger t come ever closer
        lambda program, t: program.require((x - y) ** 4 + x >= t),
    ],
)
def test_infeasibility_has_a_certificate(state, tmp_path):
    program = sos.Program()
    state(program, program.scalar())
    refuted(program, tmp_path)


@pytest.mark.parametrize("seed", range(8))
def test_a_level_is_feasible_just_up_to_the_least_eigenvalue(seed, tmp_path):
    factor = np.random.default_rng(seed).integers(-3, 4, (3, 3))
    form, v = factor + factor.T, np.array([x, y, z])
    least = Fraction(np.linalg.eigvalsh(form)[0]).limit_denominator(10**6)
    for side in (-1, 1):
        program = sos.Program()
        t = program.scalar()
        program.require(v @ form @ v >= t, on=[v @ v == 1])
        program.require(t >= least + Fraction(side, 1000))
        refuted(program, tmp_path) if side > 0 else solved(program)


def test_the_combined_problem_of_a_feasible_program_has_a_bound():
    program, _ = lyapunov((-x + y, -y), 2, on=[x**2 + y**2 <= 1])
    assert sos.solve(*program.combined_problem()).bound > -1e-4


@pytest.mark.parametrize(("centre", "scale"), [(5000, 1000), (-700, Fraction(1, 100))])
def test_far_minimisers_give_what_solve_gives(centre, scale):
    assert -1e-4 < lower_bound(((x - centre) ** 2 - 1) ** 2 + (scale * y - 3) ** 2).value <= 0


def test_an_optimum_far_beyond_the_coefficients():
    """At each radius the cost is least on the diagonal, where it is 3 (t^4 - 16 t^3)."""
    norm = x**2 + y**2 + z**2
    least = 3 * (12**4 - 16 * 12**3)
    value = lower_bound(norm**2 / 3 - 16 * (x + y + z) * norm / 3).value
    assert least * (1 + 2e-6) <= value <= least


def test_an_equilibrium_with_long_coordinates():
    centre = Fraction(1234, 1000), Fraction(-567, 1000)
    u, v = x - centre[0], y - centre[1]
    solved(lyapunov((-v, u + (u**2 - 1) * v), 4, [u**2 + v**2 <= 1], centre)[0])


@pytest.mark.parametrize("power", [4, 5])
def test_a_higher_degree_gives_no_smaller_level_set(power):
    """The flow (U - 1) grad U attracts exactly U < 1, and the largest disc inside has squared radius 1/9."""
    U, V = (x**2 + 9 * y**2) ** 2 - 16 * x**2 * y**2, x**2 + y**2
    rate = (U - 1) * (V.derivative(x) * U.derivative(x) + V.derivative(y) * U.derivative(y))
    program = sos.Program()
    level = program.scalar()
    program.require(V**power * (V - level) + program.polynomial([x, y], 2 * power - 6) * rate >= 0)
    program.maximize(level)
    assert 0 <= Fraction(1, 9) - solved(program).value < 1e-4


def test_memory_is_refused_before_it_is_spent():
    program, v = sos.Program(), sos.variables("v", 12)
    program.require((v @ v + v.sum() + 1) ** 2 + v @ v + 1 >= 0)
    result = program.solve(memory_limit=0.01)
    assert result.status == "unknown" and "memory limit" in result.reason
    with pytest.raises(sos.InputError, match="memory limit"):
        program.solve(memory_limit=0)
