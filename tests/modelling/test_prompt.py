"""What users type at a prompt."""

import pickle

import networkx as nx
import numpy as np
import pytest
import sympy

import sos
from sos import E, Problem

x, y = sos.variables("x y")
v = sos.variables("v", 2)
M = sos.array([[1, x], [x, y]])


def stated(*constraints):
    return [str(item) for item in Problem(constraints=constraints).constraints]


def test_every_spelling_of_a_matrix_inequality():
    a, b = sympy.symbols("x y")
    spellings = [
        M >> 0,
        0 << M,
        -M << 0,
        M + np.eye(2) >> np.eye(2),
        np.eye(2) << M + np.eye(2),
        np.array([[1, x], [x, y]]) >> 0,
        np.array([[-1, -x], [-x, -y]]) << 0,
        np.array([[1 + 0 * x, x], [x, y + 2]]) >> np.diag([0, 2]),
        sos.array(sympy.Matrix([[1, a], [a, b]])) >> 0,
        sos.array([["1", "x"], ["x", "y"]]) >> 0,
        "[[1,x],[x,y]]>>0",
        "[[1, 0], [0, 0]] >> [[0, -x], [-x, -y]]",
        "0 << [[1, x], [x, y]]",
    ]
    assert stated(spellings) == ["[[1, x], [x, y]] >> 0"] * len(spellings)


def test_means_and_ranges():
    assert stated(2 * E(x) - E(y) / 2 <= 1, "2*E[x] <= 1 + E[y]/2") == ["E[-2*x + 1/2*y] >= -1"] * 2
    assert stated(E(v) == [0, 1], E(x) >= E(1)) == ["E[v0] == 0", "E[v1] == 1", "E[x] >= 1"]
    assert (
        stated(E(M) >> 0)
        == stated("[[1, E[x]], [E[x], E[y]]] >> 0")
        == stated(sos.array([[1, E(x)], [E(x), E(y)]]) >> 0)
    )
    assert stated(sos.between(0, x, y)) == stated("0 <= x <= y") == ["x >= 0", "-x + y >= 0"]
    assert stated(sos.between([0, 1], v, 2)) == ["v0 >= 0", "v1 >= 1", "v0 <= 2", "v1 <= 2"]
    assert stated(sos.between(0, E(x), 1)) == stated("0 <= E[x] <= 1") == ["E[x] >= 0", "E[x] <= 1"]
    assert stated("E + 1 >= 0", "E[E] >= 0") == ["E >= -1", "E[E] >= 0"]


@pytest.mark.parametrize(
    "text", ["x + 1/y", "1/(1 + 1/x) - y/x^2", "(x/y)^2/(x - 1)", "1/x + 2/x", "x/(y/2)"]
)
def test_a_quotient_has_its_value(text):
    python = eval(text.replace("^", "**"), {"x": x, "y": y})
    value = sympy.sympify(text).subs({"x": 3, "y": 7})
    for goal in (text, python, sympy.sympify(text)):
        problem = Problem(minimize=goal, variables="x y")
        assert problem.objective(x=3, y=7) == value
        assert Problem.from_dict(problem.to_dict()) == problem == pickle.loads(pickle.dumps(problem))


@pytest.mark.parametrize(
    "build",
    [
        lambda: np.concatenate([v, v]),
        lambda: np.stack([v, v]),
        lambda: np.outer(v, v),
        lambda: np.append(v, x),
        lambda: np.diag(v),
        lambda: np.kron(v, v),
        lambda: np.block([[M, M]]),
        lambda: np.where([True, False], v, 1),
        lambda: np.dot(np.eye(2), v),
        lambda: np.einsum("i,j", v, v),
        lambda: x * np.ones(2),
        lambda: sos.array(p for p in (x, y)),
    ],
)
def test_arrays_compare_entry_by_entry(build):
    items = build()
    assert len(stated(items <= 1, items == 0, items <= 0)) == 3 * items.size


@pytest.mark.parametrize(
    "text",
    [
        *(
            "abs(x)",
            "x ^ 2",
            "2**x",
            "x**y",
            "x % 2",
            "x // 2",
            "x & y",
            "~x",
            "x @ y",
            "float(x)",
            "round(x)",
        ),
        *(
            "x + 'y'",
            "None * x",
            "x * [1, 2]",
            "x <= None",
            "max(x, y)",
            "0 <= x <= 1",
            "(x >= 0) & (y >= 0)",
        ),
        *(
            "np.sqrt(x)",
            "np.exp(v)",
            "np.abs(v)",
            "np.linalg.det(M)",
            "np.linalg.inv(M)",
            "np.linalg.norm(v)",
        ),
        *("np.array([x, y]) >= 0", "Problem(constraints=[np.array([x, y]) == 1])", "v > 0", "v ^ 2"),
        *(
            "M >> 1",
            "v >> 0",
            "M >> np.eye(3)",
            "sos.array([[1, x], [y, 1]]) >> 0",
            "sos.array([[1, x], [1]])",
        ),
        *("Problem(constraints=[np.array([[4, x], [x, 4]]) >> np.diag([1, 2])])", "Problem(constraints=[M])"),
        *("E(x) * E(y)", "E(x)**2", "E(x) <= y", "x * E(y)", "E(x) < 1", "1 / E(x)", "E(x / y)", "E(x >= 0)"),
        *("x / y <= 1", "Problem(constraints=[x / y])", "Problem(minimize=x / y).at_most(1)"),
        *("Problem(minimize=x / y, constraints=[E(x) == 0])", "sos.relax(Problem(minimize=x / y))"),
        *(
            "Problem(x)",
            "Problem(objective=x)",
            "Problem(minimize=x, labels=[1])",
            "Problem(minimize=x).replace(goal=1)",
        ),
        *(
            "sos.solve(x)",
            "sos.solve(Problem(minimize=x), verbose=True)",
            "sos.solve(Problem(minimize=x), progress=1)",
        ),
        *(
            "sos.explain(Problem(minimize=x), verbose=True)",
            "sos.verify()",
            "Problem(minimize=x).variable('w')",
        ),
        *(
            "Problem(constraints=['E[x]*y <= 1'])",
            "Problem(constraints=['E[x]^2 <= 1'])",
            "Problem(minimize='E[x]')",
        ),
        *("Problem(constraints=['[[1, x], [x]] >> 0'])", "Problem(constraints=['[[x]] >= 0'])"),
        *(
            "Problem(constraints=['0 <= x >= 1'])",
            "Problem(constraints=['1/x <= 1'])",
            "Problem(minimize='1/(x - x)')",
        ),
        *("sos.Program().require(x >= 0, on=M >> 0)", "sos.Program().require(E(x) >= 0)"),
    ],
)
def test_mistakes_get_our_own_errors(text):
    with pytest.raises(sos.InputError):
        eval(text)


def test_adding_to_a_built_in_problem():
    graph = nx.relabel_nodes(nx.lollipop_graph(4, 3), dict(enumerate("abcdefg")))
    problem = sos.problems.clique(graph)
    assert sos.solve(problem.subject_to(problem.variable("g") == 1)).best_value == 2
    assert sos.solve(problem.subject_to(problem.symbols[:4].sum() <= 3, "extra >= 0")).best_value == 3
    assert (
        repr(sos.solve(problem).pseudo_expectation.round()) == "<Solution of value 4: the set {a, b, c, d}>"
    )


def test_progress(capsys):
    sos.solve(Problem(minimize=x**4 - x), progress=True)
    shown = capsys.readouterr()
    assert shown.err.strip() and not shown.out
    sos.solve(Problem(minimize=x**4 - x), progress=False)
    assert capsys.readouterr() == ("", "")


def test_a_notebook_shows_each_kind():
    assert r"\succeq 0" in Problem(minimize=x / y, constraints=[M >> 0])._repr_latex_()
    assert r"\mathbb{E}" in (E(x) <= 1)._repr_latex_()
