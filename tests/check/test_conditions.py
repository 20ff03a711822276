"""Matrix inequalities, means, ranges, quotients and products: a certificate that each check rejects."""

import contextlib
import time
from dataclasses import replace

import pytest

from sos import InputError, LimitError, Problem, parse
from sos.algebra import Constraint
from sos.certificate import Certificate
from sos.check import verify
from tests.check import second_checker
from tests.check.documents import document, example, square, univariate

PARABOLA = "[[1, x], [x, y]] >> 0"
PSEUDO = "pseudo_expectation"
ONE = [[1]]


def new(constraints, kind="infeasible", value=None, variables="x y", **options):
    return document(variables, constraints, kind, value, **options) | {"version": 2}


def on_matrix(basis, gram, components):
    return square(basis, gram, 0) | {"components": components}


def line(constraints, *moments, value=None, **options):
    degree = len(moments) - 1
    return new(constraints, PSEUDO, value, "x", degree=degree, moments=univariate(*moments), **options)


def points(constraints, *values, **options):
    atoms = [{"weight": f"1/{len(values)}", "point": [value]} for value in values]
    return new(constraints, PSEUDO, variables="x", points=atoms, **options)


def curve(constraints, goal):
    return new(constraints, "no_bound", variables="x", goal=goal, curve=["t"])


def ray(constraints, goal):
    return new(
        constraints, "no_bound", variables="x", goal=goal, functionals=[{"moments": univariate(0, 0, 1)}]
    )


def without(data, key):
    return {name: value for name, value in data.items() if name != key}


def restated(name, **changes):
    return example(name, problem=example(name)["problem"] | changes)


def vectors(constraints, **options):
    rows = {"integers": {"width": 1, "base64": "AAA="}, "denominator": 1}
    return new(["x^2 == 1", *constraints], PSEUDO, variables="x", vectors=rows, **options)


def spaced(constraints, goal, value, **proof):
    optimum = {"value": value, "point": [0], "spacing": 1}
    return new(["x^2 == x", *constraints], "lower_bound", value, "x", goal=goal, optimum=optimum, **proof)


BIT = {"reduced": True, "squares": [square("x", ONE)]}
REJECTED = {
    "a wrong component": (
        "identity",
        example("matrix", squares=[on_matrix("1,1", [[1, -1], [-1, 1]], [0, 0])]),
    ),
    "an entry off the diagonal alone": (
        "positivity",
        new(["[[1, -1], [-1, 1]] >> 0"], squares=[on_matrix("1,1", [[0, ".5"], [".5", 0]], [0, 1])]),
    ),
    "the degree of an entry that is not used": (
        "degree",
        new(["[[-1, 0], [0, x^3]] >> 0"], squares=[on_matrix("1", ONE, [0])]),
    ),
    "a multiple of a matrix": ("constraint", new(["[[1, 0], [0, 1]] >> 0"], multipliers={0: -1})),
    "blocks that are each definite": ("positivity", line(["[[1, 2], [2, 1]] >> 0"], 1, 0, 1)),
    "a matrix that holds only on average": ("positivity", line(["[[1, x], [x, 1]] >> 0"], 1, 0, 4, 0, 16)),
    "blocks on different scales": ("positivity", line(["[[1/3, 1], [1, 2]] >> 0"], 1, 0, 1)),
    "an entry above the degree": ("degree", line(["[[1, 0], [0, x^4]] >> 0"], 1, 0, 1)),
    "a matrix on signs with few moments": (
        "positivity",
        new(["x^2 == 1", "y^2 == 1", "[[1, 2], [2, 1]] >> 0"], PSEUDO, moments={"1": 1}, reduced=True),
    ),
    "a point outside a matrix": ("solution", points(["[[1, x], [x, 1]] >> 0"], "3/2", "-3/2")),
    "a zero on a point's diagonal": ("solution", points(["[[0, x], [x, 1]] >> 0"], "1e-30")),
    "a curve with a matrix": ("constraint", curve(["[[1, x], [x, 1]] >> 0"], "-x")),
    "a ray out of a matrix": ("positivity", ray(["[[1, 0], [0, 1 - x^2]] >> 0"], "-x^2")),
    "vectors with a matrix": ("constraint", vectors(["[[1, 2], [2, 1]] >> 0"])),
    "a square times a mean": (
        "constraint",
        new(["E[x] >= 0"], "lower_bound", 0, goal="x^3", degree=4, squares=[square("x", ONE, 0)]),
    ),
    "a square times a matrix of means": (
        "constraint",
        new(
            ["[[E[x], 0], [0, 1]] >> 0"],
            "lower_bound",
            0,
            goal="x^3",
            degree=4,
            squares=[on_matrix("x", ONE, [0])],
        ),
    ),
    "a polynomial times a mean": (
        "constraint",
        new(["E[x] == 0"], "upper_bound", 0, goal="x^2", multipliers={0: "-x"}),
    ),
    "a mean as a rule": (
        "identity",
        new(["E[x^2] == 1"], "upper_bound", 1, goal="x^4", degree=4, reduced=True),
    ),
    "a mean that differs": ("equality", line(["E[x] == 1"], 1, 0, 1)),
    "a mean that is too small": ("positivity", line(["E[x] >= 1"], 1, 0, 1)),
    "a matrix of means": ("positivity", line(["[[1, E[x^2]], [E[x^2], 1]] >> 0"], 1, 0, 2)),
    "points with another mean": ("solution", points(["E[x] == 1"], 1, 2)),
    "points outside a matrix of means": ("solution", points(["[[1, E[x]], [E[x], 1]] >> 0"], 1, 2)),
    "a curve that leaves a mean": ("solution", curve(["E[x] <= 1"], "-x")),
    "vectors with a mean": ("constraint", vectors(["E[x] >= 0"])),
    "the spacing of a mean": ("spacing", spaced(["E[x] <= 1/2"], "x", 0, **BIT)),
    "the top of a range": ("solution", points(["0 <= x <= 1"], 2)),
    "the bottom of a range": ("solution", points(["1 >= x >= 0"], -1)),
    "no proof for the denominator": ("denominator", without(example("quotient"), "denominator")),
    "a denominator that changes sign": (
        "denominator",
        new([], "lower_bound", 0, goal="1/x", squares=[square("1", ONE)], denominator={"at_least": 1}),
    ),
    "an indefinite proof for the denominator": (
        "denominator",
        new(
            [],
            "lower_bound",
            0,
            goal="1/(1 - x^2)",
            squares=[square("1", ONE)],
            denominator={"at_least": 1, "squares": [square("x", [[-1]])]},
        ),
    ),
    "a denominator for a polynomial": ("denominator", example("matrix", denominator={"at_least": 1})),
    "a bound on the numerator": ("identity", example("quotient", claim={"kind": "upper_bound", "value": 0})),
    "the degree of a denominator": ("degree", restated("quotient", maximize="x/(x^4 + 1)")),
    "a denominator with the mean 0": ("denominator", line([], 1, 0, 1, goal="1/x")),
    "a denominator with a negative mean": ("denominator", line([], 1, -1, 1, goal="1/x", value=-1)),
    "the mean of the numerator": ("value", line([], 1, 1, 2, goal="x/(x^2 + 1)", value=1)),
    "a point with a negative denominator": ("denominator", points([], 3, -1, goal="1/x")),
    "a point at a pole": ("denominator", points([], 3, 0, goal="1/x")),
    "a curve with a negative denominator": ("denominator", curve([], "-x^2/(1 - x)")),
    "a quotient that levels off": ("ray", curve([], "-x^2/(1 + x^2)")),
    "functionals for a quotient": ("claim", ray([], "-x^2/(1 + x^2)")),
    "vectors with a quotient": ("constraint", vectors([], goal="1/(2 + x)")),
    "the spacing of a quotient": (
        "spacing",
        spaced([], "x/(1 + x)", 0, **BIT, denominator=BIT | {"at_least": 1}),
    ),
    "a product of means": (
        "constraint",
        new(
            ["E[x] >= 0", "E[y] >= 0"],
            "lower_bound",
            0,
            goal="x*y",
            products=[[0, 1]],
            squares=[square("1", ONE, 2)],
        ),
    ),
    "a product with a mean": ("constraint", line(["x >= 0", "E[x] >= 0"], 1, 0, 1, products=[[0, 1]])),
    "a product with a matrix": (
        "constraint",
        points(["x >= 0", "[[1, 0], [0, x]] >> 0"], 1, products=[[0, 1]]),
    ),
    "a product with an equality": ("constraint", points(["x >= 0", "x == 1"], 1, products=[[0, 1]])),
    "a product above the degree": ("degree", points(["x^2 >= 0"], 1, products=[[0, 0]])),
    "a multiple of a product": ("constraint", new(["1 >= 0"], products=[[0, 0]], multipliers={1: -1})),
    "moments that break a product": ("positivity", line(["0 <= x <= 1"], 1, "1/2", 1, products=[[0, 1]])),
    "a ray that breaks a product": ("positivity", ray(["0 <= x <= 1"], "-x^2") | {"products": [[0, 1]]}),
}


def second_answer(data, otherwise):
    return otherwise if {"curve", "functionals"} & data.keys() else second_checker.answer(data)


@pytest.mark.parametrize("name", REJECTED)
def test_rejected(name):
    check, data = REJECTED[name]
    assert verify(data).failed_check == check
    assert second_answer(data, "invalid") == "invalid"


@pytest.mark.parametrize(
    "data",
    [
        line(["[[1, E[x]], [E[x], 1]] >> 0", "E[x] == 0"], 1, 0, 4, 0, 16),
        line(["0 <= x <= 1"], 1, "1/2", 1),
        points(["E[x] == 1", "[[1, E[x]], [E[x], 1]] >> 0"], 0, 2),
        points(["[[1, x], [x, x^2]] >> 0", "[[0, 0], [0, x - x]] >> 0"], "1/3"),
        curve(["E[x] >= 1"], "-x"),
        curve([], "-x^2/(1 + x)"),
        ray(["0 <= x <= 1"], "-x^2"),
        ray(["[[1, 0], [0, x^2]] >> 0"], "-x^2"),
        vectors(["x >= -1"], products=[[1, 1]]),
        new(["-1 >= 0"], goal="1/x", squares=[square("1", ONE, 0)]),
        new(
            [PARABOLA],
            "lower_bound",
            0,
            goal="y - x^2",
            degree=4,
            squares=[on_matrix("-x,1", [[1, 1], [1, 1]], [0, 1])],
        ),
        example("quotient", optimum={"value": "1/2", "point": [1]}),
    ],
)
def test_valid(data):
    assert verify(data).valid
    assert second_answer(data, "valid") == "valid"


MALFORMED = [
    new(["E[x^2]*E[y^2] - E[x*y]^2 >= 1"], squares=[square("1", ONE, 0)]),
    new(["E[x]*E[y] >= E[x*y]*E[1] + 1"], squares=[square("1", ONE, 0)]),
    new(["[[E[x]^2, 0], [0, 0]] >> [[E[x^2]*E[1] + 1, 0], [0, 0]]"], squares=[on_matrix("1", ONE, [0])]),
    new(["E[x]*E[y] >= 0"]),
    new(["x*E[x] >= 0"]),
    new(["E[E[x]] >= 0"]),
    new(["E[x] >= 0"], goal="1/x"),
    new(["[[1, x], [y, 1]] >> 0"]),
    new(["[[1, x], [x]] >> 0"]),
    new(["[[1, x], [x, 1]] >> 1"]),
    new(["[[1, x], [x, 1]] >= 0"]),
    new(["0 <= x >= 1"]),
    new(["1/x >= 0"]),
    *(
        new([text]) | {"version": 1}
        for text in (PARABOLA, "[[x]] >> 0", "0 >> 0", "E[x] >= 0", "0 <= x <= 1")
    ),
    example("quotient-moments", version=1),
    *(
        example("matrix", squares=[on_matrix("1", ONE, parts)])
        for parts in ([], [0, 0], [2], [-1], [True], ["0"], None)
    ),
    example("matrix", squares=[square("1", ONE, 0)]),
    example("mean", squares=[on_matrix("1", ONE, [0])]),
    *(
        example("products", products=pairs)
        for pairs in ([], [[0, 2]], [[-1, 0]], [[0, 1, 1]], [[0, True]], [0])
    ),
    *(example("quotient", denominator={"at_least": least}) for least in (0, -1)),
    example("quotient", denominator={"at_least": 1, "squares": [square("1", ONE, -1)]}),
]


@pytest.mark.parametrize("data", MALFORMED)
def test_malformed(data):
    with pytest.raises(InputError):
        verify(data)
    assert second_checker.answer(data) == "malformed"


def with_matrix(name, rows, relation=">=", hint="0"):
    item = Constraint(parse(hint), relation, matrix=tuple(tuple(map(parse, row)) for row in rows))
    certificate = Certificate.from_dict(example(name))
    return replace(certificate, problem=certificate.problem.replace(constraints=[item]))


@pytest.mark.parametrize("hint", ["0", "-1", "x^2 - 1", "w^9"])
@pytest.mark.parametrize("name", ["matrix", "matrix-moments", "mean-points"])
def test_the_hint_of_a_matrix_decides_nothing(name, hint):
    corner = "1" if name == "mean-points" else "y"
    assert verify(with_matrix(name, [["1", "x"], ["x", corner]], hint=hint)).valid
    assert not verify(with_matrix(name, [["1", "2*x"], ["2*x", corner]], hint=hint)).valid


def test_parts_that_only_python_can_give():
    quotient = Certificate.from_dict(example("quotient"))
    for certificate in (
        with_matrix("matrix", []),
        with_matrix("matrix", ["1x", "x"]),
        with_matrix("matrix", ["1x", "0y"]),
        with_matrix("matrix", ["1x", "xy"], "=="),
        replace(quotient, products=iter([])),
        replace(quotient, denominator=quotient.proof),
    ):
        with pytest.raises(InputError, match="Malformed"):
            verify(certificate)


@pytest.mark.parametrize(
    ("name", "changes", "same"),
    [
        ("matrix", {"constraints": ["0 << [[2, 2*x], [2*x, 2*y]]"]}, True),
        ("matrix", {"constraints": ["[[1, x], [x, y]] << 0"]}, False),
        ("matrix", {"constraints": ["[[1, E[x]], [E[x], E[y]]] >> 0"]}, False),
        ("mean", {"constraints": ["2*E[x] <= 1", "x^2 <= x"]}, True),
        ("mean", {"constraints": ["x^2 <= x", "x <= 1/2"]}, False),
        ("quotient", {"maximize": "x/(x^2 + 2)"}, False),
        ("quotient", {"maximize": "x"}, False),
        ("products", {"constraints": ["x <= 1", "x >= 0"]}, True),
    ],
)
def test_the_statement_is_compared(name, changes, same):
    verdict = verify(example(name), Problem.from_dict(restated(name, **changes)["problem"]))
    assert verdict.failed_check == (None if same else "problem")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (example("mean"), "mean is at most 1/2 if a distribution over solutions meets the conditions"),
        (
            example("mean-points"),
            "a distribution over solutions meets the conditions on moments, with a mean",
        ),
        (new(["E[x^2] <= -1"], squares=[square("x", ONE), square("1", ONE, 0)]), "no distribution over"),
        (example("quotient"), "maximize (x)/(x^2 + 1)"),
        (example("matrix"), PARABOLA),
        (example("products-moments"), "with the 1 listed product of inequalities, and no others"),
    ],
)
def test_the_verdict_says_what_is_shown(data, words):
    assert (verdict := verify(data)).valid and words in str(verdict)


def table(size, corner, entry):
    rows = (
        ",".join(entry(min(i, j), max(i, j)) if i + j else corner for j in range(size)) for i in range(size)
    )
    return f"[[{'],['.join(rows)}]] >> 0"


COSTLY = {
    "long entries at a point": points([table(8, "x^90", lambda i, j: str(i + j * j))], "1e-3999"),
    "one component with many rows": new(
        [table(25, "x", lambda i, j: "x")],
        squares=[on_matrix(",".join("1" * 524), {"sparse": []}, [0] * 500 + list(range(1, 25)))],
    ),
    "products with many denominators": new(
        ["+".join(f"x^{k}/{1001 + k}^99" for k in range(99)) + " >= 0"], degree=400, products=[[0, 0]] * 20
    ),
}


@pytest.mark.parametrize("name", COSTLY)
def test_a_short_file_gets_an_answer_soon(name):
    start = time.thread_time()
    with contextlib.suppress(LimitError):
        assert not verify(COSTLY[name]).valid
    assert time.thread_time() - start < 3
