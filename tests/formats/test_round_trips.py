"""What networkx, igraph and pandas write by default is read back equal, or gets a question."""

import json
import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sos
from sos import problems
from tests.formats.helpers import edges_of, outcome, weights_of

SEEDS = range(24)
NAMES = [
    lambda i: i,
    lambda i: i + 1,
    lambda i: 7 * i + 10,
    lambda i: f"v{i}",
    lambda i: "ABCDEFGHI"[i] + "\u00eb",
]
WEIGHTS = [
    lambda rng: rng.randint(1, 9),
    lambda rng: round(rng.uniform(-5, 5), 3) or 1.0,
    lambda rng: rng.random() * 10 ** rng.randint(-9, 20),
]


def random_graph(seed):
    rng = random.Random(seed)
    n, name, weight = rng.randint(3, 8), rng.choice(NAMES), rng.choice(WEIGHTS)
    pairs = list(nx.gnm_random_graph(n, rng.randint(2, 2 * n), seed=seed).edges)
    rng.shuffle(pairs)
    extra = {"color": "red"} if seed % 3 == 0 else {}
    return nx.Graph((name(u), name(v), {"weight": weight(rng), **extra}) for u, v in pairs)


def frames(graph):
    """Each frame of edges, and whether it holds the weights."""
    yield "listed", nx.to_pandas_edgelist(graph), True
    yield "triples", pd.DataFrame(list(graph.edges(data="weight"))), True
    yield "pairs", pd.DataFrame(list(graph.edges)), False


def is_question(result):
    return isinstance(result, sos.InputError) and (" --" in str(result) or "not read" in str(result))


READ = {
    "edgelist": nx.write_edgelist,
    "weighted": nx.write_weighted_edgelist,
    "gml": nx.write_gml,
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
}
REFUSED = [nx.write_adjlist, nx.write_multiline_adjlist, nx.write_pajek]


@pytest.mark.filterwarnings("ignore::FutureWarning")  # networkx renames a key of node-link data
@pytest.mark.parametrize("seed", SEEDS)
def test_networkx_files(seed, tmp_path):
    graph, path = random_graph(seed), tmp_path / "graph"
    for name, writer in READ.items():
        writer(graph, path)
        result, _ = outcome(edges_of, path)
        asks = name == "weighted" and is_question(result) and graph.size() <= 4  # it may be a matrix
        assert asks or result == weights_of(graph.edges(data="weight")), name
    for writer in REFUSED:
        writer(graph, path)
        assert "files are not read" in str(outcome(edges_of, path)[0])


@pytest.mark.parametrize("seed", SEEDS)
def test_igraph_files(seed, tmp_path):
    igraph = pytest.importorskip("igraph")
    graph, path = nx.convert_node_labels_to_integers(random_graph(seed)), str(tmp_path / "graph")
    triples = [(u, v, float(f"{w:.6g}")) for u, v, w in graph.edges(data="weight")]
    made = igraph.Graph([edge[:2] for edge in triples], edge_attrs={"weight": [w for _, _, w in triples]})
    made.vs["name"] = list(map(str, graph))
    plain, shifted = [(u, v, 1) for u, v, _ in triples], [(u + 1, v + 1, 1) for u, v, _ in triples]
    for name, expected in {
        "edgelist": plain,
        "ncol": triples,
        "gml": triples,
        "graphml": triples,
        "adjacency": shifted,
        "lgl": triples,
        "pajek": triples,
        "dot": triples,
    }.items():
        getattr(made, f"write_{name}")(path)
        result, _ = outcome(edges_of, path)
        assert result == weights_of(expected) or is_question(result), name
    made.write_dimacs(path, 0, 1, capacity=[1] * len(triples))
    assert outcome(edges_of, path) == (weights_of(shifted), "")


@pytest.mark.parametrize("seed", SEEDS)
def test_edges_from_pandas(seed, write):
    graph = random_graph(seed)
    for name, frame, weighted in frames(graph):
        expected = weights_of((u, v, w if weighted else 1) for u, v, w in graph.edges(data="weight"))
        for index, header in (0, 0), (0, 1), (1, 0), (1, 1):
            text = frame.to_csv(index=bool(index), header=bool(header))
            result, notes = outcome(edges_of, write("g.csv", text))
            if name == "listed" and header:
                assert result == expected, text
            # Numbers that fit in as an edge are taken for one, and a note names the option.
            told = "pass --header" in notes if header else "pass --drop-columns" in notes
            assert result == expected or is_question(result) or told, text


@pytest.mark.parametrize("seed", SEEDS)
def test_adjacency_from_pandas(seed, write):
    graph = random_graph(seed)
    frame = nx.to_pandas_adjacency(graph)
    expected = problems.maxcut(frame.to_numpy())
    for index, header in (0, 0), (0, 1), (1, 0), (1, 1):
        text = frame.to_csv(index=bool(index), header=bool(header))
        result, _ = outcome(sos.load, write("g.csv", text), kind="maxcut")
        assert (index != header and is_question(result)) or result == expected, text


@pytest.mark.parametrize("seed", SEEDS)
def test_samples_from_pandas(seed, write):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 15), rng.integers(2, 6)
    values = rng.integers(0, 60, shape) if seed % 3 == 0 else rng.normal(0, 10, shape).round(seed % 5 + 1)
    expected = outcome(problems.sparse_pca, values, k=2)[0]
    for names in None, [f"x{i}" for i in range(shape[1])]:
        for index, header in (0, 0), (0, 1), (1, 0), (1, 1):
            text = pd.DataFrame(values, columns=names).to_csv(index=bool(index), header=bool(header))
            result, _ = outcome(sos.load, write("t.csv", text), kind="sparse-pca", k=2)
            assert is_question(result) or result == expected, text
            assert result == expected or not (names and header and seed % 3), text
