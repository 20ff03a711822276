import pytest

import sos
from sos import problems

CLAUSES = [[1, -2], [2, 3], [-1]]


@pytest.mark.parametrize(
    "text",
    [
        "p cnf 3 3\n1 -2 0\n2 3 0\n-1 0\n",
        "c p = 160\nc{\np  cnf  3   3 \n  1\t-2 0\nc between\n2 3 0\n-1 0\nc after",
        "p cnf 3 3\n1 -2 0\n2 3 0\n-1 0\n%\n0\n\n",
        "p cnf 3 3\n1 -2 0\n2 3 0\n-1 0\n0\n",
        "p cnf 3 3\n1 -2 0 2\n3 0 -1 0",
        "\ufeffp cnf 3 3\r\n1 -2 0\r\n\r\n2 3 0\r\n-1 0",
        "1 -2 0\n2 3 0\n-1 0\n",
    ],
    ids=["clean", "comments", "percent", "stray zero", "free layout", "windows", "no header"],
)
def test_cnf(text, write):
    assert sos.load(write("f.cnf", text)) == problems.sat(CLAUSES)
    assert sos.load(write("f.cnf", text), "maxsat") == problems.maxsat(CLAUSES)


def test_an_empty_clause_that_the_header_counts_is_kept(write):
    assert sos.load(write("f.cnf", "p cnf 2 2\n1 0\n0\n")) == problems.sat([[1], []], n=2)


@pytest.mark.parametrize("count", [1, 3])
def test_xor_lines(count, write):
    path = write("f.txt", f"p cnf 3 {count}\nx1 2 0\n1 3 0\nx -1 3 0\n")
    assert sos.load(path) == problems.sat([[1, 3]], xors=[[1, 2], [-1, 3]])


@pytest.mark.parametrize(
    ("text", "hard"),
    [
        ("p wcnf 3 3 9\n9 -1 0\n2 1 -2 0\n0.5 2 3 0\n", [[-1]]),
        ("c---\n2 1 -2 0\n0.5 2 3 0\nh -1 0\n", [[-1]]),
        ("p wcnf 3 2\n2 1 -2 0\n0.5 2 3 0\n", []),
    ],
)
def test_wcnf_in_both_formats(text, hard, write):
    assert sos.load(write("f.txt", text)) == problems.maxsat(CLAUSES[:2], [2, 0.5], hard)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("p cnf 3 3\n1 0\n2 0\n", "Line 1: the header announces 3 clauses"),
        ("p cnf 3 1\n1 4 0\n", "Line 2: there is no variable 4"),
        ("p cnf 3 1\n1 two 0\n", "Line 2: 'two' is not a literal"),
        ("p cnf 3 3\n1 2\n-1 3\n2\n", "Line 2: the last clause does not end with 0"),
        ("p cnf 3 1\n1 0\n%\n2 0\n", "Line 4: a clause follows the end mark"),
        ("p cnf 3\n1 0\n", "Line 1: expected the header"),
        ("p wcnf 3 1\n-1 2 0\n", "Line 2: the weight -1 is negative"),
        ("1 2 0\n", "--format cnf or --format wcnf"),
    ],
)
def test_broken_formulas(text, cause, write):
    with pytest.raises(sos.InputError, match=cause):
        sos.load(write("f.txt", text), "maxsat")
