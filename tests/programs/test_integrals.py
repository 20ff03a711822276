import itertools
import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import sympy
from scipy.integrate import dblquad

import sos

x, y, z = sos.variables("x y z")
PI = sos.integral(1, ball=[x, y])
DISC = [x**2 + y**2 <= 1]


def test_a_box_agrees_with_sympy_and_keeps_the_other_variables():
    p, (a, b) = (x - 2 * y + z) ** 5 + x * y, sympy.symbols("x y")
    expected = sympy.integrate(p.to_sympy(), (a, -1, sympy.Rational(1, 3)), (b, sympy.Rational(1, 10), 2))
    box = {x: (-1, "1/3"), "y": [0.1, 2]}
    assert sos.integral(p, box=box) == expected
    assert sos.integral(p, box, mean=True) * Fraction(4, 3) * 1.9 == expected
    assert sos.integral(x * y, box={(x, y): (0, 1)}) == Fraction(1, 4)
    assert isinstance(sos.Program().integral("x^2", box={x: (0, 1)}), Fraction)


@pytest.mark.parametrize("n", range(1, 7))
def test_moments_of_a_ball_follow_the_gamma_function(n):
    v = sos.variables("v", n)
    for powers in np.random.default_rng(n).integers(0, 3, (5, n)).tolist():
        degree = 2 * sum(powers) + n
        expected = math.prod(math.gamma(j + 0.5) for j in powers) / math.gamma(degree / 2 + 1) * 1.5**degree
        monomial = math.prod(u ** (2 * j) for u, j in zip(v, powers, strict=True))
        assert float(sos.integral(monomial, ball=v, radius=1.5)) == pytest.approx(expected, rel=1e-13)
        assert sos.integral(monomial * v[0], ball=v) == 0


def test_a_shifted_disc_agrees_with_quadrature():
    p = x**3 * y**2 - x * y + y**4

    def polar(r, angle):
        a, b = 1 + r * math.cos(angle), -0.5 + r * math.sin(angle)
        return r * (a**3 * b**2 - a * b + b**4)

    found = sos.integral(p, ball=[x, y], radius=2, centre=(1, -0.5))
    assert float(found) == pytest.approx(dblquad(polar, 0, 2 * math.pi, 0, 2)[0], rel=1e-10)
    assert found == sos.integral(p, ball="y x", radius=2, center={x: 1, y: -0.5})


def test_integrals_nest_and_take_arrays():
    cylinder = sos.integral(sos.integral(x**2 * z, ball=[x, y]), box={z: (0, 2)})
    assert cylinder == PI / 2 and cylinder.to_sympy() == sympy.pi / 2
    assert sos.integral(x**2 * z**2, ball=[x, y]).derivative(z).substitute({z: 2}) == PI
    moments = sos.integral(np.outer([1, x], [1, x]), ball=[x, y], mean=True)
    assert moments.tolist() == [[1, 0], [0, Fraction(1, 4)]]


def test_pi_is_exact():
    below = Fraction(str(sympy.pi.evalf(100))[:80])
    assert below < PI < below + Fraction(1, 10**78) < math.inf
    assert math.pi != PI and float(PI) == math.pi and float(abs(below - PI)) < 1e-78
    assert str(sos.integral(1, ball=[x, y, z]) - 1) == "4/3*pi - 1"
    assert (f"{PI**2:.3f}", round(PI, 2), PI - PI, (3 * PI) / PI, 1 / PI * PI) == ("9.870", 3.14, 0, 3, 1)


def test_the_best_upper_approximation_has_the_value_of_lobatto_quadrature():
    """The least p of degree 3 above x^4 on [-1, 1] touches it at the ends: p - x^4 = x^2 (1 - x^2)."""
    program = sos.Program()
    p = program.polynomial(x, 3)
    program.require(p >= x**4, on=[x**2 <= 1])
    program.minimize(sos.integral(p, box={x: (-1, 1)}))
    result = program.solve()
    assert result.value == Fraction(2, 3) and result[p] == x**2


def test_the_value_over_a_ball_is_the_integral_itself():
    """With s = x^2 + y^2 uniform on [0, 1], the best line above s^2 is s, and below it s - 1/4."""
    for sign, share in ((1, Fraction(1, 2)), (-1, Fraction(1, 4))):
        program = sos.Program()
        p = program.polynomial([x, y], 2)
        program.require(sign * p >= sign * (x**2 + y**2) ** 2, on=DISC)
        area = sos.integral(p, ball=[x, y])
        (program.minimize if sign > 0 else program.maximize)(area)
        result = program.solve()
        assert result.value == share * PI == result[area] == sos.integral(result[p], ball=[x, y])
        assert result.estimate == pytest.approx(share * math.pi, rel=1e-6)
        assert f"Value:    {share}*pi" in str(result)


def test_an_objective_may_mix_powers_of_pi():
    program = sos.Program()
    a, b = program.scalar(), program.scalar()
    program.require_sos([[a, 1], [1, b]])
    program.minimize(sos.integral(a, ball=[x, y]) + b)
    result = program.solve()
    assert result.value == PI * result[a] + result[b]
    assert 0 < float(result.value) - 2 * math.pi**0.5 < 1e-5
    assert result.estimate == pytest.approx(2 * math.pi**0.5, rel=1e-6) and "about 3.5449" in repr(result)


@pytest.mark.parametrize("over_disc", [True, False])
def test_a_volume_agrees_with_a_program_built_in_cvxpy(over_disc):
    """Above 1 on an ellipse of area pi/8, and above 0 on the disc or on the square."""
    ellipse = 1 - 4 * (x - 0.25) ** 2 - 16 * y**2
    outer = [1 - x**2 - y**2] if over_disc else [1 - x**2, 1 - y**2]
    program = sos.Program()
    p = program.polynomial([x, y], 4)
    program.require(p >= 1, on=[ellipse >= 0])
    program.require(p >= 0, on=[g >= 0 for g in outer])
    program.minimize(sos.integral(p, ball=[x, y]) if over_disc else sos.integral(p, {(x, y): (-1, 1)}))
    result = program.solve()
    assert all(sos.verify(each.to_dict()).valid for each in result.certificates.values())

    def powers(degree):
        return [(i, j) for i in range(degree + 1) for j in range(degree + 1 - i)]

    def module(factors):
        total = dict.fromkeys(powers(4), 0)
        for g in [sos.parse("1"), *factors]:
            rows = list(enumerate(powers(2 - g.degree // 2)))
            gram = cp.Variable((len(rows), len(rows)), PSD=True)
            for (i, a), (j, b), (term, c) in itertools.product(rows, rows, g.terms.items()):
                total[a[0] + b[0] + term.count("x"), a[1] + b[1] + term.count("y")] += float(c) * gram[i, j]
        return total

    def moment(i, j):
        on_disc = math.gamma((i + 1) / 2) * math.gamma((j + 1) / 2) / math.gamma((i + j) / 2 + 2)
        return 0 if i % 2 or j % 2 else on_disc if over_disc else 4 / (i + 1) / (j + 1)

    above, inside = module(outer), module([ellipse])
    peer = cp.Problem(
        cp.Minimize(sum(moment(*key) * above[key] for key in above)),
        [above[key] == inside[key] + (key == (0, 0)) for key in above],
    )
    assert float(result.value) == pytest.approx(peer.solve(solver="CLARABEL"), rel=1e-5)
    assert result.value > PI / 8


def test_integrals_serve_in_requirements():
    """The least mean of a density of degree 2 on [-1, 1] is the first node of Gauss's rule."""
    program, box = sos.Program(), {x: (-1, 1)}
    density = program.sos_polynomial(x, 2)
    program.require(sos.integral(density, box) == 1)
    program.minimize(sos.integral(x * density, box))
    assert float(program.solve().value) == pytest.approx(-(3**-0.5), rel=1e-5)

    program = sos.Program()
    t = program.scalar()
    program.require(sos.integral(x**2 + z**2 - z, ball=[x, y]) >= sos.integral(t - 1, ball=[x, y]))
    program.maximize(t)
    assert program.solve().value == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either box"),
        ({"box": {x: (0, 1)}, "ball": [y]}, "integrate twice"),
        ({"box": {x: (0, 1)}, "radius": 2}, "no radius"),
        ({"box": [x, 0, 1]}, "two ends"),
        ({"box": {}}, "one or more"),
        ({"box": {x: 1}}, "two ends"),
        ({"box": {x: {0, 1}}}, "two ends"),
        ({"box": {x: (1, 0)}}, "lower end first"),
        ({"box": {x: (0, math.inf)}}, "finite rational"),
        ({"box": {x: (0, y)}}, "finite rational"),
        ({"box": {x: (0, None)}}, "finite rational"),
        ({"box": {x: (0, 1), "x": (0, 2)}}, "different variables"),
        ({"box": {2 * x: (0, 1)}}, "different variables"),
        ({"ball": [x, x]}, "different variables"),
        ({"ball": True}, "different variables"),
        ({"ball": DISC}, "different variables"),
        ({"ball": sos.Program().scalar()}, "different variables"),
        ({"ball": {x: 1}}, "list of variables"),
        ({"ball": x, "radius": 0}, "positive"),
        ({"ball": x, "radius": sympy.sqrt(2)}, "finite rational"),
        ({"ball": [x, y], "centre": 1}, "each of x, y"),
        ({"ball": [x, y], "centre": {x: 1, z: 1}}, "each of x, y"),
        ({"ball": x, "centre": 1, "center": 1}, "Keep one"),
        ({"ball": x, "mean": "no"}, "True or False"),
    ],
)
def test_a_bad_region_names_the_fix(options, message):
    with pytest.raises(sos.InputError, match=message):
        sos.integral(x, **options)


def test_pi_never_reaches_a_certificate():
    program = sos.Program()
    mass = sos.integral(program.polynomial([x, y], 2), ball=[x, y])
    for misuse, message in [
        (lambda: program.require(mass == 1), "mean=True"),
        (lambda: program.require(x >= mass), "mean=True"),
        (lambda: program.require_sos(mass), "mean=True"),
        (lambda: program.require_sos([[mass, 1], [1, 1]]), "mean=True"),
        (lambda: 1 / (PI + 1), "mean=True"),
        (lambda: float(mass), "result"),
        (lambda: program.minimize(mass * z), "variable z"),
        (lambda: program.minimize(mass**2), "multiplies the unknowns"),
        (lambda: sos.Program().minimize(mass), "another program"),
        (lambda: sos.Problem(minimize=PI * x), "real number"),
    ]:
        with pytest.raises(sos.InputError, match=message):
            misuse()
    assert not program.requirements
