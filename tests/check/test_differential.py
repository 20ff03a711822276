"""The checker against a second one, on saved certificates and on single edits of them."""

import base64
import copy
import json
import random
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations_with_replacement

import networkx as nx
import numpy as np
import pytest

import sos
from sos import problems
from sos.certificate import writing
from sos.check import verify
from sos.check.rules import Rules
from sos.conditioning.plain import to_plain
from tests.check import second_checker
from tests.check.documents import example, pseudo, refutation, univariate

NOISE = np.random.default_rng(0).integers(-9, 10, (3, 3, 3))
FAMILIES = {
    "maxcut": lambda: (problems.maxcut(nx.cycle_graph(5)), 2),
    "parities": lambda: (problems.xor([[0, 1, 2], [2, 3, 4], [0, 3, 5], [1, 4, 5]], [1, 1, 1, -1], 9), 4),
    "clique": lambda: (problems.clique(nx.cycle_graph(5)), 4),
    "no triangle": lambda: (problems.clique(nx.cycle_graph(5)).at_least(3), 2),
    "bisection": lambda: (problems.bisection(nx.path_graph(4)), 2),
    "tensor": lambda: (problems.tensor_pca(NOISE), 4),
    "sparse": lambda: (problems.sparse_pca(NOISE[0] @ NOISE[0].T, 2), 2),
    "ternary": lambda: (problems.ternary_pca(NOISE[1] + NOISE[1].T, 2), 4),
    "disc": lambda: (sos.Problem(minimize="x^4 - x*y + y", constraints=["x^2 + y^2 <= 1", "x >= y"]), 4),
    "odd sum": lambda: (sos.Problem(constraints=["x^2 == 1", "y^2 == 1", "z^2 == 1", "x + y + z == 0"]), 2),
    "matrix": lambda: (
        sos.Problem(minimize="x*y", constraints=["[[1 - x*y, x], [x, 4 - x^2 - y^2]] >> 0"]),
        4,
    ),
    "means": lambda: (
        sos.Problem(
            maximize="x*y", constraints=["y^2 == 1", "E[x] == 1/2", "[[2, E[y]], [E[y], 1 - E[x^2]]] >> 0"]
        ),
        2,
    ),
    "quotient": lambda: (sos.Problem(minimize="x + 2/x", constraints=["1 <= x <= 3"]), 4),
}
OTHERS = [
    None,
    True,
    0,
    1,
    -1,
    2,
    0.5,
    "",
    "0",
    "1",
    "-1/3",
    "1/0",
    "1e-30",
    [],
    {},
    "infeasible",
    "lower_bound",
]


@cache
def certificates(family):
    result = sos.solve(*FAMILIES[family]())
    found = [result.certificate, *filter(None, [result.pseudo_certificate])]
    return found + [to_plain(item) for item in found if isinstance(item.proof, sos.certificate.Identity)]


def answer(data):
    try:
        return "valid" if verify(data).valid else "invalid"
    except sos.InputError:
        return "malformed"


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        if key not in ("labels", "symmetry"):
            yield node, key
            yield from places(node[key])


def altered(value, key, names, rng):
    """A value near this one, and often one that means the same."""
    if type(value) is bool:
        return not value
    if type(value) is int:
        return value + rng.choice([-2, -1, 1, 2])
    if key == "base64" and value:
        raw = bytearray(base64.b64decode(value))
        raw[rng.randrange(len(raw))] ^= 1 << rng.randrange(8)
        return base64.b64encode(raw).decode()
    if type(value) is not str:
        return rng.choice(OTHERS)
    try:
        exact = Fraction(value)
    except ValueError:
        x, y = rng.choice(names), rng.choice(names)
        swapped = (
            value.replace("==", ">=") if "==" in value else value.replace("<=", "==").replace(">=", "<=")
        )
        return rng.choice([swapped, value.replace(x, y), f"-{value}", f"{value} + {x} - {y}", f"{x}*{value}"])
    same = f"{3 * exact.numerator}/{3 * exact.denominator}"
    return rng.choice(
        [same, str(-exact), str(exact + Fraction(rng.choice([-1, 1]), 10 ** rng.randrange(30)))]
    )


def edited(original, rng):
    data = copy.deepcopy(original)
    part = rng.choice([key for key in data if key not in ("format", "version")])
    node, key = rng.choice([(data, part), *places(data[part])])
    action = rng.randrange(10)
    if action == 0:
        del node[key]
    elif action == 1 and isinstance(node, list):
        node.append(copy.deepcopy(node[key]))
    elif action == 2:
        node[key] = rng.choice(OTHERS)
    else:
        node[key] = altered(node[key], key, original["problem"]["variables"], rng)
    return data


def compare_edits(data, rng, count):
    assert answer(data) == second_checker.answer(data) == "valid"
    seen = Counter()
    for _ in range(count):
        changed = edited(data, rng)
        ours, theirs = answer(changed), second_checker.answer(changed)
        assert ours == theirs or (ours, theirs) == ("invalid", "malformed"), json.dumps(changed)
        seen[ours] += 1
    return seen


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_both_checkers_agree_on_solved_problems(family, packed, monkeypatch, tmp_path):
    if packed:
        monkeypatch.setattr(writing, "_READABLE_ROWS", 0)
        monkeypatch.setattr(writing, "_READABLE_MOMENTS", 0)
    rng, seen = random.Random(family), Counter()
    for certificate in certificates(family):
        certificate.save(tmp_path / "c.json")
        seen += compare_edits(json.loads((tmp_path / "c.json").read_text()), rng, 25)
    assert seen["invalid"] and seen["malformed"]


@pytest.mark.parametrize(
    "name",
    [
        "upper-bound",
        "lower-bound",
        "infeasible",
        "packed",
        "optimum",
        "points",
        "pseudo-expectation",
        "sparse",
        "vectors",
        "matrix",
        "matrix-moments",
        "mean",
        "mean-moments",
        "mean-points",
        "quotient",
        "quotient-moments",
        "products",
        "products-moments",
    ],
)
def test_both_checkers_agree_on_the_examples(name):
    assert len(compare_edits(example(name), random.Random(name), 150)) == 3


def test_both_checkers_agree_on_moments_without_reduction():
    moments = univariate(1, "1/2", "1/2", "1/2", "1/2")
    data = pseudo("x", ["x^2 == x", "x >= 0", "x^2 <= 2"], moments, "1/2", degree=4, goal="x^3")
    assert len(compare_edits(data, random.Random(0), 150)) == 3


def test_both_parsers_agree():
    rng, names, read = random.Random(0), ["x", "y", "e1"], 0
    atoms = [*names, "x^2", "y^0", "2", "0", "3/4", "1e1", ".5", "1.", "(x - 1)", "w", "1/0", ""]
    joints = [" + ", " - ", "*", "*", " + ", " - ", "/", "-", "*-", " - -", " ", "^2*", "**-1 + "]
    for _ in range(3000):
        text = rng.choice(["", "-"]) + rng.choice(atoms)
        text += "".join(rng.choice(joints) + rng.choice(atoms) for _ in range(rng.randrange(4)))
        try:
            expected = second_checker.parse(text, names)
        except second_checker.Malformed:
            with pytest.raises(sos.InputError):
                sos.parse(text, names)
            continue
        terms = sos.parse(text, names).terms.items()
        assert {tuple(sorted(names.index(x) + 1 for x in m)): Fraction(str(v)) for m, v in terms} == expected
        read += 1
    assert read > 1000


def test_both_read_the_same_conditions_and_quotients():
    rng, names, read = random.Random(0), ["x", "y", "E"], Counter()

    def text(atoms):
        joints = (
            rng.choice([" + ", " - ", " - ", "*", "/"]) + rng.choice(atoms) for _ in range(rng.randrange(3))
        )
        return rng.choice(atoms) + "".join(joints)

    def table(p):
        return {tuple(sorted(names.index(x) + 1 for x in m)): Fraction(str(v)) for m, v in p.terms.items()}

    for _ in range(1500):
        atoms = rng.choice(
            [["x", "E", "2", "0"], ["E[x]", "E[x^2]", "E[x]^2", "E[1]", "E[0]", "2", "3", "0", "y"]]
        )
        a, b, c = (text(atoms) for _ in range(3))
        forms = [f"{a} == {b}", f"{a} <= {b} <= {c}", f"{a} >= {b} >= 0", f"{a} <= 1 >= {b}", f"{a} >> 0"]
        forms += [
            f"[[{a}, {b}], [{b}, 1]] >> 0",
            f"[[1, {a}], [2, 1]] << [[{b}, 0], [0, 0]]",
            f"0 << [[{a}]]",
        ]
        goal = text(["x", "y", "2", "0", "(x + 1)", "(1/x)", "(y/x - 1)^2", "(x/x - 1)"])
        problem = {"variables": names} | rng.choice(
            [{"constraints": [rng.choice(forms)]}, {"minimize": goal}]
        )
        try:
            second = second_checker.Statement(refutation("", []) | {"version": 2, "problem": problem})
        except second_checker.Malformed:
            with pytest.raises(sos.InputError):
                sos.Problem.from_dict(problem)
            continue
        ours = sos.Problem.from_dict(problem)
        assert (table(ours.cost), ours.denominator and table(ours.denominator)) == (second.f, second.q), goal
        rows = [(c.is_equality, [list(map(table, row)) for row in c.rows], c.is_mean) for c in ours.system]
        assert rows == second.system, problem
        read.update(quotient=bool(second.q), mean=ours.has_means, matrix=ours.has_matrices)
    assert min(read.values()) > 20


def test_both_checkers_find_the_same_rules_and_every_multiple_of_a_rule_vanishes():
    forms = [
        "a^2 - 1",
        "a^2 - a",
        "a - a^2",
        "a^3 - a",
        "a*b",
        "2*a*b - 2*a",
        "a*b - a",
        "a*b + a",
        "a^2*b - a",
    ]
    rng, names = random.Random(0), ["w", "x", "y", "z"]
    monomials = [m for k in range(6) for m in combinations_with_replacement(range(1, 5), k)]
    for _ in range(300):
        texts = [
            rng.choice(forms).replace("a", rng.choice(names)).replace("b", rng.choice(names))
            for _ in range(5)
        ]
        data = refutation(" ".join(names), [f"{text} == 0" for text in texts], reduced=True)
        second, rules = second_checker.Statement(data), Rules(sos.Problem.from_dict(data["problem"]), True)
        normal, alive = rules.product(rules.encode([tuple(names[x - 1] for x in m) for m in monomials]))
        ours = [
            tuple(filter(None, m)) if kept else None for m, kept in zip(normal.T.tolist(), alive, strict=True)
        ]
        assert ours == [second.normal(m) for m in monomials], texts
        for number in rules.used:
            for m in monomials[:35]:
                assert not second.reduce(second_checker.times({m: 1}, second.system[number].rows[0][0])), (
                    texts
                )
