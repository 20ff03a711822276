"""Graphs and frames from Python follow the rules of files."""

import networkx as nx
import pandas as pd
import pytest

import sos
from sos import problems

pytestmark = pytest.mark.filterwarnings("error")

MIDDLE_APART = {"x1": 1, "x2": -1, "x3": 1}


def path(name, **extra):
    return nx.Graph([("a", "b", {name: 5, **extra}), ("b", "c", {name: 2, **extra})])


@pytest.mark.parametrize("build", [problems.maxcut, problems.bisection])
def test_numbers_of_unknown_meaning_get_a_question(build):
    with pytest.raises(sos.InputError, match=r"weight='cost' .* weight=None"):
        build(path("cost"))
    assert build(path("cost"), weight="cost").objective(MIDDLE_APART) == 7
    assert build(path("cost"), weight=None).objective(MIDDLE_APART) == 2
    with pytest.raises(sos.InputError, match=r"no 'price'.*'cost'"):
        build(path("cost"), weight="price")


@pytest.mark.parametrize("name", ["weight", "Weight", "value", "edge_weight"])
def test_a_weight_by_name(name):
    assert problems.maxcut(path(name, color="red", id=3, seen=True)).objective(MIDDLE_APART) == 7


def test_what_cannot_change_the_answer_does_not_ask():
    assert problems.stable_set(path("cost", weight="heavy")) == problems.stable_set(nx.path_graph(3))


def test_edges_are_not_taken_for_a_matrix():
    with pytest.raises(sos.InputError, match="from_pandas_edgelist"):
        problems.maxcut(pd.DataFrame({"source": [1, 2, 3], "target": [2, 3, 4], "weight": [3, 4, 5]}))
    with pytest.warns(UserWarning, match="read as an adjacency matrix"):
        problems.maxcut([(0, 1), (1, 2)])


def test_named_rows_are_matched_with_their_columns():
    frame = pd.DataFrame([[1, 2], [2, 5]], index=["a", "b"], columns=["a", "b"])
    linear = pd.Series({"b": 7, "a": 3})
    expected = sos.parse("x1^2 + 4*x1*x2 + 5*x2^2")
    assert problems.binary_quadratic(frame[::-1], linear).objective == expected + sos.parse("3*x1 + 7*x2")
    assert problems.sparse_pca(frame[::-1], 1).objective == expected


def test_names_are_escaped_in_warnings():
    with pytest.warns(UserWarning, match=r"at a\\nProved"):
        problems.stable_set(nx.Graph([("a\nProved", "a\nProved")]))
