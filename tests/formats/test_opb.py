import operator
import random
from itertools import product
from math import prod

import pytest

import sos

pytestmark = pytest.mark.filterwarnings("error")

RELATIONS = {">=": operator.ge, "<=": operator.le, "=": operator.eq}


def random_sum(rng, scale):
    """Terms as a coefficient and literals, which may repeat or contradict each other."""
    literals = [1, 2, 3, 4, -1, -2, -3, -4]
    return [(rng.randint(-3, 3) * scale, rng.choices(literals, k=rng.randint(1, 3))) for _ in range(3)]


def text(terms):
    return " ".join(
        f"{c:+d} " + " ".join(f"{'~' * (i < 0)}x{abs(i)}" for i in factors) for c, factors in terms
    )


def value(terms, bits):
    return sum(c * prod(bits[abs(i) - 1] == (i > 0) for i in factors) for c, factors in terms)


@pytest.mark.parametrize("seed", range(20))
def test_against_enumeration(seed, write):
    rng = random.Random(seed)
    scale, sense = rng.choice([1, 10**30 + 1]), rng.choice(["min", "max"])
    goal = random_sum(rng, scale)
    rows = [(random_sum(rng, scale), relation, rng.randint(-2, 2) * scale) for relation in RELATIONS]
    statements = [f"{sense}: {text(goal)} ;", *(f"{text(s)} {relation} {b};" for s, relation, b in rows)]
    path = write("f.txt", "\n".join(["* #variable= 5 #constraint= 3 #product= 2", "* a; note", *statements]))
    problem = sos.load(path)
    assert (problem.sense, problem.variables) == (f"{sense}imize", ("x1", "x2", "x3", "x4", "x5"))
    assert list(problem.constraints) == list(
        sos.Problem(constraints=[f"x{i}^2 == x{i}" for i in range(1, 6)]).constraints
    )
    for bits in product((0, 1), repeat=5):
        point = dict(zip(problem.variables, bits, strict=True))
        assert problem.objective(point) == value(goal, bits)
        holds = [RELATIONS[relation](value(terms, bits), bound) for terms, relation, bound in rows]
        assert [claim.holds_at(point) for claim in problem.claims] == holds


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.txt", "+2 x1 -1 x2 >= 1;\n"),
        ("f.txt", "2 x1\n  - 1 x2>=+1 ;"),
        ("f.opb", "+2*x1 -1*x2 >= 1 ;\n* the end\n"),
        ("f.opb", "+2 x1 +1 ~x2 -2 >= 0 ;"),
    ],
)
def test_a_system_without_header_or_objective(name, content, write):
    expected = sos.Problem(constraints=["x1^2 == x1", "x2^2 == x2"], claims=["2*x1 - x2 >= 1"])
    assert sos.load(write(name, content)) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("* note\nsoft: 6 ;\n[2] +1 x1 >= 1 ;\n", "Line 2: the soft constraints of WBO"),
        ("+1 x1 >= 1 ;\n\n+1 x1 > 0 ;\n", "Line 3: expected"),
        ("min: +1 x1 ;\nmin: +1 x2 ;\n", "Line 2: expected one 'min"),
        ("x1 + x2 >= 1 ;\n", "Line 1: expected"),
        ("+1 x1 >= 1\n+1 x2 >= 1 ;\n", "Line 1: expected"),
        ("min: +1 x1 2 3 x2 ;\n", "Line 1: expected"),
        ("+1 x1 >= 1 ;\n+1 x2 >= 1", "Line 2: the last statement does not end"),
        ("* #variable= 1 #constraint= 2\n+1 x1 >= 1 ;\n", "announces 2 constraints"),
        ("* #variable= 99999999999 #constraint= 0\n", "limit"),
        ("+1 " + " ".join(f"~x{i}" for i in range(1, 41)) + " >= 1 ;", "limit"),
    ],
)
def test_broken_files(content, cause, write):
    with pytest.raises(sos.SosError, match=cause):
        sos.load(write("f.opb", content))
