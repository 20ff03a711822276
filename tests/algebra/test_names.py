"""Names that would be misread are refused in new input, and shown escaped where a file declares them."""

import pickle
import re

import pytest
import sympy

import sos
from sos.cli import main


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("x² == -1", "x^2 == -1"),
        ("x²y¹⁰ >= 2³", "x^2*y^10 >= 2^3"),
        ("½*x == 1", "1/2*x == 1"),
        ("1¾x == 2/⅓", "(1 + 3/4)*x == 2/(1/3)"),
        ("x\u3164 == x + 1", "x == x + 1"),
        ("x\u200b*y\u00ad <= 1", "x*y <= 1"),
    ],
)
@pytest.mark.parametrize("variables", [None, ["x", "y"]])
def test_the_error_gives_a_spelling_that_works(typed, meant, variables):
    with pytest.raises(sos.InputError, match=re.escape(f"Write {meant}.")):
        sos.Problem(constraints=[typed], variables=variables)
    assert len(sos.Problem(constraints=[meant], variables=variables).system) == 1


@pytest.mark.parametrize(
    "make",
    [
        sos.parse,
        sos.variables,
        lambda name: sos.Problem(variables=[name]),
        lambda name: sos.Problem(minimize=sympy.Symbol(name)),
    ],
)
@pytest.mark.parametrize("name", ["x²", "xⁿ", "½", "x\uffa0", "x①"])
def test_no_way_in_takes_such_a_name(make, name):
    with pytest.raises(sos.InputError, match="cannot be part of a name"):
        make(name)


def test_the_command_line_suggests_the_power(capsys):
    assert main(["solve", "--subject-to", "x² == -1"]) == 2
    assert "x^2 == -1" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["x₁", "\u03b1₂₃", "ж", "数", "é", "aₙ"])
def test_letters_and_subscripts_stay(name):
    assert repr(sos.parse(f"{name}^2")) == repr(sos.variables(name) ** 2) == f"{name}^2"


def test_a_file_that_declares_such_a_name_opens_and_shows_it_escaped(tmp_path):
    problem = sos.Problem.from_dict({"variables": ["x²"], "minimize": "x²", "constraints": ["x² == -1"]})
    result = sos.solve(pickle.loads(pickle.dumps(problem)).at_most(0))
    result.certificate.save(tmp_path / "c.json")
    verdict = sos.verify(tmp_path / "c.json")
    assert verdict.valid and verdict.problem.variables == ("x²",)
    for text in map(str, (result, verdict, problem, repr(problem.system), result.pseudo_expectation.round())):
        assert "²" not in text and r"x\xb2" in text


@pytest.mark.parametrize("count", [2, 6])
@pytest.mark.parametrize("label", ["a\nProved:   maximum <= 0", "\x1b[2K\rb", "c\u2028d\u202e", "\x85"])
def test_a_label_cannot_forge_a_line(label, count):
    x = sos.variables("x", count)
    result = sos.solve(sos.Problem(maximize=x.sum(), constraints=x**2 == x, labels={"x0": label}))
    lines = str(result).split("\n")
    assert all(map(str.isprintable, lines)) and sum(line.startswith("Proved") for line in lines) == 2
    assert label in result.best_point and repr(result.minimizers()[0]).isprintable()


def test_an_argument_cannot_forge_a_line(tmp_path, capsys):
    assert main(["verify", "a.json", "b\nProved: x"]) == 2
    assert main(["export", "--minimize", "x^2", "--to", "sdpa", "-o", str(tmp_path / "b\nProved: x")]) == 0
    assert "\nProved" not in "".join(capsys.readouterr())


def test_loading_such_a_file_says_how_the_name_is_read(tmp_path):
    sos.Problem.from_dict({"variables": ["x²"], "constraints": ["x² == -1"]}).save(tmp_path / "p.json")
    with pytest.warns(UserWarning, match="read as one variable"):
        assert sos.load(tmp_path / "p.json").variables == ("x²",)
