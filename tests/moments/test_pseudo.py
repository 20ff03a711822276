import json
import pickle
from fractions import Fraction
from itertools import combinations_with_replacement, product
from math import prod

import numpy as np
import pytest

import sos
from sos import InputError, PseudoExpectation
from sos.algebra import to_rational
from sos.certificate import Atom, Certificate, Claim, Points
from sos.relaxation.ring import Ring

x, y, z = sos.variables("x y z")
SIGNS = [x**2 == 1, y**2 == 1, z**2 == 1]
TRIANGLE = sos.Problem(
    maximize=(3 - x * y - y * z - x * z) / 2, constraints=SIGNS, labels={x: "ann", y: 7, z: "cy"}
)
MIXED = sos.Problem(minimize=x + y * z, constraints=[x**2 == 1, y**2 == y, z**3 == z])
DISC = sos.Problem(minimize=x * y, constraints=[x**2 + y**2 <= 1, x == y])


def moments_of(distribution, degree, names="xyz"):
    return {
        monomial: sum(
            p * prod(point[names.index(name)] for name in monomial) for point, p in distribution.items()
        )
        for size in range(degree + 1)
        for monomial in combinations_with_replacement(names, size)
    }


def normalised(weights):
    return {point: Fraction(weight) / sum(weights.values()) for point, weight in weights.items() if weight}


MIXTURE = normalised({point: k + 1 for k, point in enumerate(product((-1, 1), (0, 1), (-1, 0, 1)))})


def mixture(kind, degree=6):
    if kind == "points":
        atoms = [Atom(to_rational(p), list(map(to_rational, point))) for point, p in MIXTURE.items()]
        return PseudoExpectation.from_certificate(
            Certificate(MIXED, degree, Claim("pseudo_expectation"), Points(atoms))
        )
    convert = float if kind == "floats" else Fraction
    given = {monomial: convert(value) for monomial, value in moments_of(MIXTURE, degree).items()}
    return PseudoExpectation.from_moments(MIXED, degree, given)


def assert_has_moments(E, distribution):
    for monomial, value in moments_of(distribution, E.degree).items():
        found = E("*".join(monomial) or "1")
        assert found == value if E.is_exact else found == pytest.approx(float(value))
        assert type(found) is (Fraction if E.is_exact else float)


KINDS = pytest.mark.parametrize("kind", ["exact", "floats", "points"])


def frustrated(correlation=Fraction(-1, 2)):
    return PseudoExpectation.from_moments(
        TRIANGLE, 2, {1: 1, x * y: correlation, "y*z": correlation, (z, x): correlation}
    )


def test_the_triangle_has_a_pseudo_expectation_that_beats_every_cut():
    E = frustrated()
    assert E(TRIANGLE.objective) == Fraction(9, 4) == E.certificate.claim.value
    assert E.verify().valid
    assert not frustrated(Fraction(-51, 100)).verify().valid
    assert [str(m) for m in E.basis()] == ["1", "x", "y", "z"]
    assert E.moment_matrix(exact=True)[1].tolist() == [0, 1, Fraction(-1, 2), Fraction(-1, 2)]
    assert E.moments() == {"1": 1, "x": 0, "y": 0, "z": 0, "x*y": -0.5, "x*z": -0.5, "y*z": -0.5}
    assert E([[x * x, x * y]]).tolist() == [[1, -0.5]]
    assert repr(E) == "<PseudoExpectation of degree 2 in 3 variables, exact, E[objective] = 2.25>"


def test_floats_get_a_report_and_no_verdict():
    E = frustrated(-0.51)
    assert E.certificate is None
    assert E.report().least_eigenvalue == pytest.approx(1 - 2 * 0.51)
    assert "valid" not in str(E.report())
    with pytest.raises(InputError, match="report"):
        E.verify()


@pytest.mark.parametrize("square", [2, 2.0])
def test_moments_that_break_a_rule_are_judged_as_they_are(square):
    E = PseudoExpectation.from_moments(TRIANGLE, 2, {"1": 1, "x^2": square})
    assert (E(x**2), E(y**2)) == (2, 1)
    assert (E.report().worst_violation, E.report().worst_constraint) == (1, "constraint 0: x^2 == 1")
    if E.is_exact:
        assert E.verify().failed_check == "equality"


def test_report_and_localising_matrix_of_a_point_outside_the_disc():
    E = PseudoExpectation.from_moments(DISC, 4, moments_of({(1.0, 0.5): 1}, 4, "xy"))
    row = np.array([1, 1, 0.5])
    for constraint in (0, "x^2 + y^2 <= 1", 1 - x**2 - y**2):
        assert E.localizing_matrix(constraint) == pytest.approx(-0.25 * np.outer(row, row))
    report = E.report()
    assert report.least_eigenvalue == pytest.approx(-0.25 * row @ row)
    assert "constraint 0" in report.least_matrix
    assert (report.worst_violation, report.objective) == (0.5, 0.5)


@KINDS
@pytest.mark.parametrize(
    ("event", "holds", "loss"),
    [
        (x == -1, lambda a, b, c: a == -1, 2),
        ("y == 0", lambda a, b, c: b == 0, 2),
        ({"z": 1}, lambda a, b, c: c == 1, 4),
        (z >= 0, lambda a, b, c: c >= 0, 4),
        ({x: 1, y: 1}, lambda a, b, c: a == b == 1, 4),
        (x * y == 0, lambda a, b, c: b == 0, 2),
    ],
)
def test_conditioning_follows_bayes(kind, event, holds, loss):
    E = mixture(kind, 8).condition(event)
    assert E.degree == 8 - loss
    assert_has_moments(E, normalised({point: p * holds(*point) for point, p in MIXTURE.items()}))
    assert E.verify().valid if E.is_exact else E.report().worst_violation < 1e-12


@KINDS
def test_reweighting_multiplies_the_density_by_a_square(kind):
    E = mixture(kind).reweight(x + 2 * z + 1)
    assert E.degree == 4
    assert_has_moments(
        E, normalised({(a, b, c): p * (a + 2 * c + 1) ** 2 for (a, b, c), p in MIXTURE.items()})
    )


def test_conditioning_at_degree_two_leaves_the_means():
    for E in (frustrated().condition(ann=1), frustrated().condition({"ann": 1}), frustrated().condition(x=1)):
        assert (E.degree, E(x), E(y)) == (0, 1, Fraction(-1, 2))
        with pytest.raises(InputError, match="higher by 2"):
            E(y * z)


@KINDS
def test_moment_matrix_round_trip(kind):
    E = mixture(kind, 4)
    matrix = E.moment_matrix(exact=E.is_exact)
    assert_has_moments(PseudoExpectation.from_moment_matrix(MIXED, 4, matrix), MIXTURE)
    assert_has_moments(
        PseudoExpectation.from_moment_matrix(MIXED, 4, matrix[::-1, ::-1], E.basis()[::-1]), MIXTURE
    )
    assert E.moment_matrix(2, ["z"]).shape == (2, 2)


@KINDS
def test_files_and_pickles_keep_the_moments(kind, tmp_path):
    E, path = mixture(kind, 4), tmp_path / "e.json"
    E.save(path)
    for copy in (PseudoExpectation.load(path), pickle.loads(pickle.dumps(E))):
        assert copy.is_exact == E.is_exact
        assert_has_moments(copy, MIXTURE)
    assert pickle.loads(pickle.dumps(E.condition(x=1))).moments() == E.condition(x=1).moments()
    if E.is_exact:
        assert sos.verify(path).valid
    else:
        with pytest.raises(InputError, match="format"):
            sos.verify(path)


def test_a_certificate_with_float_moments_loads_as_floats(tmp_path):
    data = {"format": "sos-certificate", "version": 1, "problem": TRIANGLE.to_dict(), "degree": 2}
    data |= {"claim": {"kind": "pseudo_expectation"}, "moments": {"1": "1", "x*y": -0.25}}
    (tmp_path / "e.json").write_text(json.dumps(data))
    E = PseudoExpectation.load(tmp_path / "e.json")
    assert (E.certificate, E(x * y)) == (None, -0.25)


def test_floats_with_a_certificate_offer_both():
    exact = frustrated()
    monomials = np.array([[0, 0], [1, 2], [1, 3], [2, 3]])
    E = PseudoExpectation(TRIANGLE, 2, monomials, [1, -0.4999, -0.5, -0.5], certificate=exact.certificate)
    assert (E(x * y), E.exact(x * y), E(x)) == (-0.4999, Fraction(-1, 2), 0)
    assert E.verify().valid


def test_a_sparse_pseudo_expectation_says_what_it_lacks(tmp_path):
    monomials = Ring(TRIANGLE).basis(2, [1, 2])
    PseudoExpectation(TRIANGLE, 2, monomials, [1, 0, 0, -1], complete=False).save(tmp_path / "e.json")
    E = PseudoExpectation.load(tmp_path / "e.json")
    assert E.moments() == {"1": 1, "x": 0, "y": 0, "x*y": -1}
    assert E.moment_matrix(variables=["ann", 7]).tolist() == [[1, 0, 0], [0, 1, -1], [0, -1, 1]]
    assert E.round().value == 2
    for ask in (lambda: E(x * z), E.moment_matrix):
        with pytest.raises(InputError, match="sparse relaxation"):
            ask()


def test_rounding_answers_in_labels_and_keeps_conditions():
    answer = frustrated().round(samples=5, seed=3)
    assert set(answer) == {"ann", 7, "cy"}
    assert (
        answer.value
        == answer.exact_value
        == 2
        == TRIANGLE.objective(x=answer["ann"], y=answer[7], z=answer["cy"])
    )
    assert mixture("floats").round().point == {"x": -1, "y": 1, "z": -1}
    assert mixture("floats").condition(x=1).round().point == {"x": 1, "y": 1, "z": -1}
    impossible = TRIANGLE.at_least(3)
    assert PseudoExpectation.from_moments(impossible, 2, {"1": 1}).round() is None


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: frustrated()(x * y * z), "needs degree 3"),
        (lambda: frustrated()("w"), "'w' is not a variable"),
        (lambda: frustrated().condition(bob=1), "'bob' is not a variable or a label"),
        (lambda: frustrated().condition(x == 0), "no probability"),
        (lambda: frustrated().condition(x=1, y=1), "needs degree 4"),
        (lambda: frustrated().reweight(x * y), "needs degree 4"),
        (lambda: frustrated().moment_matrix(4), "needs degree 4"),
        (lambda: frustrated().localizing_matrix(9), "no constraint 9"),
        (lambda: frustrated().round(samples=-1), "samples"),
        (
            lambda: PseudoExpectation.from_moments(TRIANGLE, 2, {"1": 1, "x": 1 - 1e-12}).condition(x=-1),
            "no probability",
        ),
        (lambda: PseudoExpectation.from_moments(DISC, 2, {"1": 1}).condition(x=1), "reweight"),
        (lambda: PseudoExpectation.from_moments(DISC, 3, {"1": 1}), "even"),
        (lambda: PseudoExpectation.from_moments(DISC, 2, {"x": 1}), "moment of 1 is missing"),
        (lambda: PseudoExpectation.from_moments(DISC, 2, {}), "moment of 1 is missing"),
        (lambda: PseudoExpectation.from_moments(DISC, 2, {"1": 1, "2*x": 1}), "not a monomial"),
        (lambda: PseudoExpectation.from_moments(DISC, 2, {"1": 1, "x^3": 1}), "degree above 2"),
        (lambda: PseudoExpectation.from_moments(DISC, 2, {"1": 1, "x": np.nan}), "not a number"),
        (lambda: PseudoExpectation.from_moments(DISC, 2, {"1": 1, "x*y": 0, "y*x": 1}), "twice"),
        (lambda: PseudoExpectation.from_moment_matrix(DISC, 2, np.eye(2)), "3 monomials"),
        (lambda: PseudoExpectation.from_moment_matrix(DISC, 2, np.tri(3)), "twice"),
    ],
)
def test_bad_requests_name_their_cause(action, message):
    with pytest.raises(InputError, match=message):
        action()
