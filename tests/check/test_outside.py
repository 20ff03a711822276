"""Files from elsewhere: true ones as people write them, and small ones that ask for too much."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pytest

from sos import InputError, LimitError, Problem, budget, parse
from sos.algebra import Constraint, parser
from sos.certificate import Certificate, Claim, Identity, limits
from sos.check import verify
from sos.cli import main
from tests.check import second_checker
from tests.check.documents import EXAMPLES, document, example, nonnegative, pseudo, refutation, square


def at_most_one(**proof):
    return document("x", ["x^2 == 1"], "upper_bound", 1, goal="x", **proof)


HAND_WRITTEN = [
    at_most_one(squares=[square("1 - x", [["0.5"]])], multipliers={0: "-.5"}),
    at_most_one(squares=[square("(x-1)/2", [[2]])], multipliers={0: "-5e-1"}),
    at_most_one(
        squares=[{"basis": ["x", 1], "gram": [["2/4", "-0.5"], ["-1/2", "+0.50"]], "constraint": None}],
        multipliers=[{"constraint": 0, "polynomial": -1}, {"constraint": 0, "polynomial": "1 / 2"}],
    ),
    refutation("x", ["x == 0"], claims=["1 == x"], multipliers={0: -1, 1: "-1"}),
    refutation("x", ["x**2 <= -1"], squares=[square("x", [[1]]), square("1", [[1]], 0)]),
    nonnegative("x**2*y**2", "y*x, x * y", [["1/2", 0], [0, "1/2"]], degree=4),
    nonnegative("0", "0,0", [[1, 0], [0, 1]]),
    document("x", [], "lower_bound", "-0", goal="0", squares=[{"basis": [], "gram": []}]),
    document("x", [], "lower_bound", 0, goal="0"),
    pseudo(
        "y x", [], {"y * x": "0.5", "x*x": 1, "y**2": "1", "x^1": 0, "y": "-0", "x^0": 1}, ".5", goal="x*y"
    ),
    pseudo("θ", ["θ >= 1"], {"1": 1, "θ": 1, "θ^2": 2}, goal="θ"),
]


@pytest.mark.parametrize("data", HAND_WRITTEN)
def test_a_true_hand_written_certificate_is_valid(data):
    assert verify(data).valid
    assert second_checker.answer(data) == "valid"


@pytest.mark.parametrize(
    ("constraints", "claims", "same"),
    [
        (["1 == x*x"], ["2 <= y"], True),
        (["y/2 >= 1", "3*x^2 == 3"], [], True),
        (["x^2 == 1", "x == x", "x^2 - 1 == 0"], ["y >= 2"], True),
        (["x^2 == 1"], ["y <= 2"], False),
        (["x^2 == 1"], ["y == 2"], False),
        (["x^2 >= 1"], ["y >= 2"], False),
        (["x^2 == 1"], ["2*y >= 2"], False),
        (["x^2 == 1", "x^2 == 1"], [], False),
    ],
)
def test_the_same_system_may_be_spelt_another_way(constraints, claims, same):
    points = [{"weight": 1, "point": [1, 2]}]
    data = document("x y", ["x^2 == 1"], "pseudo_expectation", claims=["y >= 2"], points=points)
    verdict = verify(data, Problem(variables="x y", constraints=constraints, claims=claims))
    assert verdict.failed_check == (None if same else "problem")


def test_an_unknown_relation_is_not_read_as_another():
    problem = Problem(constraints=[Constraint(parse("-1"), "<=")])
    squares = Certificate.from_dict(
        refutation("", ["-1 >= 0"], squares=[square("1", [[1]], 0)])
    ).proof.squares
    with pytest.raises(InputError, match="relation"):
        verify(Certificate(problem, 2, Claim("infeasible"), Identity(squares)))


def names(count):
    return " ".join(f"x{i}" for i in range(count))


def signs(count):
    return [f"x{i}^2 == 1" for i in range(count)]


def steps(count, constraints, functionals):
    listed = [{"moments": moments} for moments in functionals]
    return document(
        names(count), constraints, "no_bound", goal="x1", degree=4, reduced=True, functionals=listed
    )


COSTLY = {
    "many wide squares": refutation(
        names(60), [], degree=4, squares=[square(f"({'+'.join(names(60).split())})^2", [[1]])] * 4
    ),
    "many degrees": pseudo(
        "x", [f"x^{k} >= 0" for k in range(1, 600, 2)], {"1": 1}, degree=600, reduced=True
    ),
    "many localising matrices": pseudo(names(60), ["1 >= 0"] * 2000, {"1": 1}, degree=4, reduced=True),
    "many steps": steps(80, [], [{}] * 5000),
    "a step on many rows": steps(75, signs(75), [{f"x{i}": -1 for i in range(75)}]),
    "long moments": pseudo(
        names(50), signs(50), {"1": 1} | dict.fromkeys(names(50).split(), "1e-3900"), degree=4, reduced=True
    ),
    "many points": document(
        "", ["0 >= 0"] * 5000, "pseudo_expectation", points=[{"weight": "2e-4", "point": []}] * 5000
    ),
    "many long fractions": refutation(
        "x",
        ["x == 0"],
        multipliers=[{"constraint": 0, "polynomial": f"1/{k}^900"} for k in range(10000, 11000)],
    ),
}


@pytest.mark.parametrize("name", COSTLY)
def test_a_small_file_that_asks_for_too_much_is_refused_soon(name):
    start = time.thread_time()
    with pytest.raises(LimitError):
        verify(COSTLY[name])
    assert time.thread_time() - start < 5


SIX = "(x0+x1+x2+x3+x4+x5+1)"
SHORT_AND_COSTLY = {
    "a basis of powers": refutation(names(6), [], degree=40, squares=[square(f"{SIX}^8", [[1]])]),
    "many of them": refutation(names(6), [], degree=40, squares=[square(f"{SIX}^4", [[1]])] * 60),
    "a high degree": refutation(names(6), [], degree=1000, squares=[square(f"x0^480*{SIX}^5", [[1]])]),
    "a long expansion": nonnegative(f"{SIX}^18", "1", [[1]], names(6)),
    "a long multiple": refutation(names(6), [f"{SIX}^8 == 0"], degree=40, multipliers={0: f"{SIX}^7"}),
    "one wide block": pseudo(
        names(100), signs(100), {"1": 1} | dict.fromkeys(names(100).split(), "1e-3"), degree=4, reduced=True
    ),
    "a long power": document(
        "x", [], "pseudo_expectation", goal="x^1000", points=[{"weight": 1, "point": ["1e-3999"]}]
    ),
    "a long curve": document("x y", [], "no_bound", goal="(x+y)^50", curve=["(t+1/3)^20", "t^30+7"]),
}


@pytest.mark.parametrize("name", SHORT_AND_COSTLY)
def test_work_is_limited_by_the_length_of_the_file(name):
    start = time.thread_time()
    with pytest.raises(LimitError, match=r"file of its length|products of terms"):
        verify(SHORT_AND_COSTLY[name])
    assert time.thread_time() - start < 5


def test_a_longer_file_may_ask_for_more(monkeypatch):
    monkeypatch.setattr(limits, "SMALL_SECONDS", 1e-4)
    data = example("upper-bound")
    with pytest.raises(LimitError, match="file of its length"):
        verify(data)
    assert verify(replace(Certificate.from_dict(data))).valid  # one built in Python has no file
    data["problem"]["labels"] = {data["problem"]["variables"][0]: "a" * 60_000}
    assert verify(data).valid


@pytest.mark.parametrize(("count", "fixed", "degree"), [(108, 7, 4), (13, 6, 12)])
def test_a_short_file_for_a_large_parity_matrix_is_checked(count, fixed, degree):
    """The uniform distribution on the signs whose first few are 1. Its matrix has thousands of rows."""
    ones = names(fixed).split()
    moments = {"*".join(part) or "1": 1 for size in range(degree + 1) for part in combinations(ones, size)}
    system = signs(count) + [f"{name} == 1" for name in ones]
    assert verify(pseudo(names(count), system, moments, degree=degree, reduced=True)).valid
    moments["x0*x1*x2*x3"] = 0
    assert verify(pseudo(names(count), signs(count), moments, degree=degree, reduced=True)).failed_check == (
        "positivity"
    )


@pytest.mark.parametrize("name", ["motzkin", "cusp"])
def test_short_files_with_many_steps_on_many_rows_are_checked(name):
    """Version 0.1.0 wrote these, each with over 1,000 rows in under 3,000 characters."""
    data = json.loads(Path(__file__).with_name(f"released-{name}-with-signs.json").read_text())
    assert verify(data).valid
    del data["functionals"][5]
    assert verify(data).failed_check == "positivity"


@pytest.mark.parametrize("name", ["upper-bound", "pseudo-expectation", "points", "no-bound-motzkin"])
@pytest.mark.parametrize("limit", [{"time_limit": -10}, {"memory_limit": 1e-3}])
def test_a_check_inside_a_run_keeps_to_its_budget(name, limit, monkeypatch):
    monkeypatch.setattr(budget, "_MEMORY_INTERVAL", -1)
    certificate = Certificate.from_dict(example(name))
    with budget.Budget(**limit).running(), pytest.raises(budget.OverBudget, match="the exact check"):
        verify(certificate)
    assert verify(certificate).valid


def test_a_number_too_long_to_round_is_not_printed():
    point = [{"weight": 1, "point": ["1e3999"]}]
    assert (
        "bits, not 0" in verify(document("x", [], "pseudo_expectation", 0, goal="x^20", points=point)).reason
    )


def test_the_command_loads_only_what_checking_needs():
    script = "import sys\nfrom sos.cli import main\nassert not main(sys.argv[1:])\nprint(*sys.modules)"
    command = [sys.executable, "-c", script, "verify", str(EXAMPLES / "packed.json")]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    unwanted = {f"sos.algebra.{name}" for name in ("latex", "symbolic", "arrays", "polynomial_array")}
    assert "sos.check.core" in loaded
    assert not loaded & (unwanted | {"sos.formats", "sympy", "psutil", "msgspec", "scipy"})


def test_a_repeated_text_pays_for_each_expansion(monkeypatch):
    monkeypatch.setattr(parser, "MAX_EXPANSION", 50_000)
    with pytest.raises(LimitError, match="products of terms"):
        verify(refutation("x y", ["x == 0"] * 9, multipliers=dict.fromkeys(range(9), "(x + y + 1)^30")))


def test_long_fractions_are_read_in_linear_time():
    start = time.thread_time()
    Certificate.from_dict(nonnegative("x^2", ",".join("x" * 12), [["1" * 4000 + "/3"] * 12] * 12))
    assert time.thread_time() - start < 1


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (example("upper-bound"), 0),
        (example("upper-bound", claim={"kind": "upper_bound", "value": "0.999"}), 1),
        (example("upper-bound", claim={"kind": "upper_bound", "value": [1]}), 2),
        (COSTLY["many steps"], 2),
    ],
)
def test_exit_status(data, status, tmp_path, capsys):
    (tmp_path / "c.json").write_text(json.dumps(data))
    assert main(["verify", str(tmp_path / "c.json"), "--json"]) == status
    assert json.loads(capsys.readouterr().out)["valid"] == (status == 0)
