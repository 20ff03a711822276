import itertools
import json
from fractions import Fraction

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest

import sos
from sos.cli import main

x, y, z = sos.variables("x y z")
SIGN = sos.Problem(maximize=x, constraints=[x**2 == 1])
HALF = np.array([[0.5, -0.5], [-0.5, 0.5]])


def noisy(matrix, size=1e-7, seed=0):
    return np.asarray(matrix, float) + size * np.random.default_rng(seed).normal(size=np.shape(matrix))


def repaired(given, **options):
    outcome = sos.repair(given, **options)
    assert outcome, outcome.reason
    assert sos.verify(outcome.certificate.to_dict()).valid
    return outcome


def monomials(names, degree):
    words = (w for d in range(degree + 1) for w in itertools.combinations_with_replacement(names, d))
    return [sos.Polynomial.monomial(word) for word in words]


def from_cvxpy(problem, degree, bound=None, solver="CLARABEL"):
    """The textbook SDP, with every monomial in every basis, solved with no help from sos."""
    value = cp.Variable() if problem.sense and bound is None else (bound if problem.sense else 1)
    rest = {term: float(c) for term, c in problem.cost.terms.items()}
    rest[()] = rest.get((), 0) - value
    squares, factors = {}, {}

    def subtract(weight, polynomial):
        for term, c in polynomial.terms.items():
            rest[term] = rest.get(term, 0) - float(c) * weight

    for number, item in [(None, sos.Polynomial.constant(1) >= 0), *enumerate(problem.system)]:
        spare = degree - item.polynomial.degree
        basis = monomials(problem.variables, spare if item.is_equality else spare // 2)
        if item.is_equality:
            factors[number] = basis, cp.Variable(len(basis))
            for weight, monomial in zip(factors[number][1], basis, strict=True):
                subtract(weight, monomial * item.polynomial)
        else:
            squares[number] = basis, cp.Variable((len(basis),) * 2, PSD=True)
            for (i, a), (j, b) in itertools.product(enumerate(basis), repeat=2):
                subtract(squares[number][1][i, j], a * b * item.polynomial)
    found = cp.Problem(cp.Maximize(value), [each == 0 for each in rest.values()]).solve(solver=solver)
    grams = {number: (basis, gram.value) for number, (basis, gram) in squares.items()}
    multipliers = {number: np.dot(basis, weights.value) for number, (basis, weights) in factors.items()}
    claimed = {"minimize": found, "maximize": -found}.get(problem.sense)
    main_square = grams.pop(None)
    return sos.Proof.from_gram(
        problem, degree, *main_square, bound=claimed, inequalities=grams, multipliers=multipliers
    )


def test_exact_input_is_checked_as_it_is():
    gram = [["1/2", Fraction(-1, 2)], ["-1/2", "1/2"]]
    assert sos.Proof.from_gram(SIGN, 2, [1, x], gram, bound=1).verify().valid
    wrong = sos.Proof.from_gram(SIGN, 2, [1, x], gram, bound="999999999999/1000000000000")
    assert wrong.verify().failed_check == "identity"


def test_floats_get_a_report_and_no_verdict():
    proof = sos.Proof.from_gram(SIGN, 2, ["1", "x"], [[0.5, -0.6], [-0.6, 0.5]], bound=1)
    report = proof.report()
    assert (report.least_eigenvalue, report.worst_residual) == pytest.approx((-0.1, 0.2))
    assert report.worst_monomial == "x" and proof.certificate is None
    assert "valid" not in f"{report} {proof} {sos.repair(proof)}".lower()
    with pytest.raises(sos.InputError, match=r"sos\.repair"):
        proof.verify()


def test_a_singular_matrix_snaps_to_simple_fractions():
    outcome = repaired(sos.Proof.from_gram(SIGN, 2, [1, x], noisy(HALF), bound=1 - 1e-8))
    assert outcome.certificate.claim.value == 1
    assert float(outcome.weakened_by) == pytest.approx(1e-8)
    assert outcome.moved == pytest.approx(np.abs((noisy(HALF) + noisy(HALF).T) / 2 - HALF).max())


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
@pytest.mark.parametrize(
    ("problem", "degree", "optimum"),
    [
        (sos.Problem(maximize=x + y, constraints=[x**2 + y**2 <= 1]), 4, 2**0.5),
        (sos.Problem(minimize=x + y + z, constraints=[x**2 + y**2 + z**2 == 1]), 4, -(3**0.5)),
        (sos.Problem(minimize=x**4 + x + y**2), 4, -0.75 * 4 ** (-1 / 3)),
        (sos.Problem(minimize=x**6 - x**2 + y**6 - y**2), 6, -4 / 27**0.5),
        (sos.Problem(maximize=x, constraints=[1000 * x**2 <= 3000]), 2, 3**0.5),
        (sos.problems.stable_set(nx.cycle_graph(5)), 2, 5**0.5),
        (sos.problems.maxcut(nx.cycle_graph(5)), 4, 4),
    ],
)
def test_other_solvers_proofs_are_repaired(problem, degree, optimum, solver):
    proof = from_cvxpy(problem, degree, solver=solver)
    outcome, sign = repaired(proof), 1 if problem.sense == "maximize" else -1
    bound, claimed = outcome.certificate.claim.value, proof.candidate.claim.value
    assert outcome.certificate.problem == problem
    assert 0 <= sign * (float(bound) - optimum) < (1e-6 if solver == "CLARABEL" else 2e-3)
    assert outcome.weakened_by == max(0, sign * (bound - claimed))


def test_a_tight_simple_claim_is_kept():
    problem = sos.Problem(minimize=x**6 + y**6 + z**6 - 3 * (x * y * z) ** 2)
    outcome = repaired(from_cvxpy(problem, 6, bound=0))
    assert outcome.certificate.claim.value == outcome.weakened_by == 0


def test_a_basis_of_polynomials_keeps_an_irrational_kernel():
    basis, gram = [x**2 - 2, y**3 - 3], np.array([[1.2345678912, 0.3], [0.3, 2.0]])
    problem = sos.Problem(minimize=np.array(basis) @ gram @ np.array(basis))
    assert repaired(sos.Proof.from_gram(problem, 6, basis, noisy(gram), bound=0)).weakened_by == 0


def test_a_refutation_is_repaired():
    problem = sos.Problem(constraints=[x**2 + y**2 <= 1, x * y >= 0.77, z == x + 0.3])
    assert repaired(from_cvxpy(problem, 4)).certificate.claim.kind == "infeasible"


def test_a_large_proof_on_the_cube():
    names = [f"x{i}" for i in range(10)]
    basis = [each for each in monomials(names, 2) if len(each.variables) == each.degree]
    factor = np.random.default_rng(1).normal(size=(len(basis), 30))
    gram, vector = np.round(factor) @ np.round(factor).T / 7, np.array(basis)
    cube = [sos.parse(name) ** 2 == 1 for name in names]
    problem = sos.Problem(minimize=vector @ gram @ vector + np.pi, constraints=cube)
    outcome = repaired(sos.Proof.from_gram(problem, 4, basis, noisy(gram, 1e-6), bound=np.pi))
    assert 0 < outcome.weakened_by < 2e-3 and outcome.moved < 1e-4


def test_what_cannot_be_repaired_says_why():
    false = sos.Proof.from_gram(SIGN, 2, [1, x], noisy(HALF), bound=0.5)
    assert "past the tolerance" in sos.repair(false).reason
    assert repaired(false, tolerance=1).certificate.claim.value >= 1

    satisfiable = sos.Proof.from_gram(sos.Problem(constraints=[x**2 == 1]), 2, [1, x], -np.eye(2) / 2)
    motzkin = sos.Problem(minimize=x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1)
    for proof in (satisfiable, sos.Proof.from_gram(motzkin, 6, monomials("xy", 3), np.eye(10), bound=0.0)):
        assert "No exact proof" in sos.repair(proof, tolerance=1e9).reason
    assert "degree 4" in sos.repair(sos.Proof.from_gram(SIGN, 2, [x**2], [[1.0]], bound=1)).reason


def test_moments_on_the_boundary_are_repaired():
    problem = sos.problems.maxcut(nx.cycle_graph(5))
    matrix = np.eye(6)
    matrix[1:, 1:] = np.cos(4 * np.pi / 5 * np.subtract.outer(range(5), range(5)))
    outcome = repaired(sos.PseudoExpectation.from_moment_matrix(problem, 2, noisy(matrix, 1e-6)))
    assert 0 <= (25 + 5 * 5**0.5) / 8 - float(outcome.certificate.claim.value) < 1e-4
    assert outcome.moved < 1e-4


@pytest.mark.parametrize("size", [1e-9, 3e-4])
def test_knapsack_moments_keep_their_forced_kernel(size):
    v = sos.variables("v", 5)
    problem = sos.Problem(constraints=[v * v == v, v.sum() == Fraction(5, 2)])
    words = [word for k in range(5) for word in itertools.combinations(problem.variables, k)]
    exact = [np.prod([(2.5 - j) / (5 - j) for j in range(len(word))]) for word in words]  # Grigoriev's
    given = sos.PseudoExpectation.from_moments(problem, 4, dict(zip(words, noisy(exact, size), strict=True)))
    outcome = repaired(given)
    assert outcome.certificate.problem == problem and outcome.moved < 10 * size


def test_odd_moments_survive_a_sign_symmetry():
    problem = sos.Problem(constraints=[x**2 + y**2 == 1])
    moments = {each: each(x=np.cos(1), y=np.sin(1)) for each in monomials("xy", 4)}
    assert repaired(sos.PseudoExpectation.from_moments(problem, 4, moments)).moved < 1e-8


def test_moments_of_a_refutable_system():
    problem = sos.Problem(constraints=[x**2 <= 1, x >= 1.001])
    outcome = sos.repair(sos.PseudoExpectation.from_moments(problem, 2, {1: 1.0, x: 1.0005, x**2: 1.0005}))
    assert not outcome and "refutation" in outcome.reason


def document(**proof):
    return {"format": "sos-certificate", "version": 1, "problem": SIGN.to_dict(), "degree": 2, **proof}


@pytest.mark.parametrize(
    "data",
    [
        document(
            claim={"kind": "upper_bound", "value": 1.00000001},
            squares=[{"basis": ["1", "x"], "gram": noisy(HALF).tolist()}],
            multipliers=[{"constraint": 0, "polynomial": -0.49999999}],
        ),
        document(
            claim={"kind": "pseudo_expectation", "value": 1.0},
            moments={"1": 1.0, "x": 1.00000002, "x^2": 0.99999999},
        ),
        {**document(moments={"1": 1.0, "x": 1.00000002}), "format": "sos-float-moments"},
    ],
)
def test_the_commands(data, tmp_path, capsys):
    source, output = str(tmp_path / "floats.json"), str(tmp_path / "exact.json")
    (tmp_path / "floats.json").write_text(json.dumps(data))
    assert main(["verify", source]) == 2 and "sos repair" in capsys.readouterr().err
    assert main(["repair", source, "-o", output, "--tolerance", "0"]) == 3
    assert "Not repaired" in capsys.readouterr().out and not (tmp_path / "exact.json").exists()
    assert main(["repair", source, "-o", output, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["claim"]["value"] == "1"
    assert sos.verify(output, SIGN).valid


def test_bad_input_names_its_cause():
    build = sos.Proof.from_gram
    for call, message in [
        (lambda: build(SIGN, 2, [1, x], HALF), "bound="),
        (lambda: build(SIGN, 2, [1], HALF, bound=1), "shape"),
        (lambda: build(SIGN, 2, [1, y], HALF, bound=1), "not a variable"),
        (lambda: build(SIGN, 2, [1, x], HALF * np.nan, bound=1), "finite"),
        (lambda: build(SIGN, 3, [1, x], HALF, bound=1), "even"),
        (lambda: build(SIGN, 2, [1, x], HALF, bound=1, multipliers={3: x}), "constraint's number"),
        (lambda: build(SIGN, 2, [1, x], HALF, bound=1, multipliers={x == 1: x}), "not one of"),
        (lambda: build(SIGN, 2, [1, x], HALF, bound=1, inequalities={0: 2.0}), "A square is"),
        (lambda: sos.repair(HALF), "Expected a Proof"),
        (lambda: sos.repair(document(claim={"kind": "upper_bound", "value": np.inf})), "finite"),
        (lambda: sos.repair(build(SIGN, 2, [1, x], HALF, bound=1), tolerance=-1), "tolerance"),
    ]:
        with pytest.raises(sos.InputError, match=message):
            call()


def test_saved_float_moments_are_repaired_from_a_path_or_their_object(tmp_path):
    path = tmp_path / "moments.json"
    sos.PseudoExpectation.from_moments(SIGN, 2, {"1": 1.0, "x": 0.25}).save(path)
    for given in (path, json.loads(path.read_text())):
        assert float(repaired(given).certificate.claim.value) == pytest.approx(0.25)


def test_the_command_never_replaces_its_input(tmp_path):
    path = tmp_path / "moments.json"
    sos.PseudoExpectation.from_moments(SIGN, 2, {"1": 1.0, "x": 0.25}).save(path)
    before = path.read_text()
    assert main(["repair", str(path), "-o", str(path)]) == 2
    assert path.read_text() == before


@pytest.mark.parametrize("tolerance", [1e-2, 2])
def test_a_claim_beyond_the_range_of_floats_gives_valid_json(tolerance):
    data = {"format": "sos-certificate", "version": 1, "degree": 2}
    data |= {"problem": {"variables": ["x"], "minimize": "x^2"}}
    data |= {"claim": {"kind": "lower_bound", "value": "1e400"}}
    outcome = sos.repair(
        data | {"squares": [{"basis": ["1", "x"], "gram": [[0, 0], [0, 1.0]]}]}, tolerance=tolerance
    )
    assert json.loads(json.dumps(outcome.to_dict(), allow_nan=False))["repaired"] == (tolerance == 2)


def test_an_expired_time_limit_is_reported():
    problem = sos.Problem(minimize=x**6 + y**6 + z**6 - 3 * (x * y * z) ** 2)
    outcome = sos.repair(from_cvxpy(problem, 6, bound=0), tolerance=0, time_limit=1e-9)
    assert not outcome and "allow more" in outcome.reason
