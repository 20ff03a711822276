import gzip
import io

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import sos
from sos.formats import read_data
from sos.problems.graph import to_graph

pytestmark = pytest.mark.filterwarnings("error")

# A triangle with a tail.
WEIGHTED = {(1, 2): "1/2", (1, 3): "2", (2, 3): "-3", (3, 4): "1/10"}
PLAIN = dict.fromkeys(WEIGHTED, "1")
GML = "graph [\n" + "".join(f"node [ id {i} ]\n" for i in range(1, 5))
GRAPHML = '<graphml><key id="w" for="edge" attr.name="weight" attr.type="double"/>'
GRAPHML += '<graph edgedefault="undirected">\n'
GRAPHML += "".join(f'<node id="{i}"/>\n' for i in range(1, 5))
ROWS = [(1, 2, 0.5), (1, 3, 2), (2, 3, -3), (3, 4, 0.1)]


def rows(form):
    return "".join(form.format(*row) + "\n" for row in ROWS)


SAMPLES = {
    "plain.clq": ("c\nc a comment\np edge 4 4\n" + rows("e {1} {0}"), PLAIN),
    "both-ways.col": ("p col 4 8\n" + rows("e {0} {1}\ne {1} {0}"), PLAIN),
    "counted-once.col": ("p edge 4 4\n" + rows("e {0} {1}\ne {1} {0}"), PLAIN),
    "weighted.txt": ("p edge 4 4\n" + rows("e {0} {1} {2}"), WEIGHTED),
    "g05_4.0": ("4 4 \n" + rows("{0} {1} {2}"), WEIGHTED),
    "plain.txt": ("# FromNodeId\tToNodeId\n" + rows("{0}\t{1}"), PLAIN),
    "weighted.edges": (rows("{0}   {1} {2}"), WEIGHTED),
    "networkx.edgelist": (rows("{0} {1} {{'weight': {2}}}"), WEIGHTED),
    "savetxt.txt": (rows("{0:.18e} {1:.18e}"), PLAIN),
    "header.csv": ("u,v,weight\n" + rows("{0},{1},{2}"), WEIGHTED),
    "reordered.csv": ("Weight,Target,Source\n" + rows('{2},"{1}",{0}'), WEIGHTED),
    "pandas.csv": (",source,target,weight\n" + rows("9,{0},{1},{2}"), WEIGHTED),
    "european.csv": ("sep=;\nvon;nach;weight\n" + rows("{0};{1};{2};").replace(".", ",") + ";;\n", WEIGHTED),
    "matrix.csv": ("0,.5,2,0\n.5,0,-3,0\n2,-3,0,.1\n0,0,.1,0\n", WEIGHTED),
    "upper.txt": ("0 1 1 0\n0 0 1 0\n0 0 0 1\n0 0 0 0\n", PLAIN),
    "named.csv": (",1,2,3,4\n2,1,0,1,0\n1,0,1,1,0\n3,1,1,0,1\n4,0,0,1,0\n", PLAIN),
    "pattern.mtx": (
        "%%MatrixMarket matrix coordinate pattern symmetric\n% note\n4 4 4\n" + rows("{1} {0}"),
        PLAIN,
    ),
    "real.mtx": (
        "%%MatrixMarket matrix coordinate real general\n4 4 8\n" + rows("{0} {1} {2}\n{1} {0} {2}"),
        WEIGHTED,
    ),
    "newman.gml": (
        'Creator "me"\n' + GML + rows("edge [ source {0} target {1} value {2} ]") + "]\n",
        WEIGHTED,
    ),
    "plain.graph": ("% note\n4 4 0\n2 3 \n1 3\n1 2 4\n3\n\n", PLAIN),
    "weighted.metis": ("4 4 001\n2 .5 3 2\n1 .5 3 -3\n1 2 2 -3 4 .1\n3 .1\n", WEIGHTED),
    "bare.graphml": (
        GRAPHML
        + rows('<edge source="{0}" target="{1}"><data key="w">{2}</data></edge>')
        + "</graph></graphml>\n",
        WEIGHTED,
    ),
}
SAVED = {
    "as it is": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: f"\n{text}\n \n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def edges(path, **options):
    graph = to_graph(read_data(path, "maxcut", **options))
    names = [int(node) if str(node).isdigit() else node for node in graph.nodes]
    return {(names[i], names[j]): str(weight) for (i, j), weight in graph.weights.items()}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_however_it_is_saved(name, saved, write):
    text, expected = SAMPLES[name]
    assert edges(write(name + ".gz" * (saved == "gzip"), SAVED[saved](text))) == expected


def test_binary_dimacs_with_line_end_bytes_in_its_bitmap(write):
    preamble = b"c note\np edge 10 6\n"
    bitmap = bytes([0, 0x80, 0, 0, 0, 0, 0, 0, 0x0D, 0, 0x0A, 0])
    path = write("g.clq.b", b"%d\n" % len(preamble) + preamble + bitmap)
    assert set(edges(path)) == {(1, 2), (5, 9), (6, 9), (8, 9), (5, 10), (7, 10)}
    with pytest.raises(sos.InputError, match="bitmap of 12 bytes"):
        edges(write("cut.clq.b", path.read_bytes()[:-1]))


def test_arrays_and_graph6(tmp_path, write):
    graph = nx.Graph([(i - 1, j - 1) for i, j in PLAIN])
    np.save(tmp_path / "g.npy", nx.to_numpy_array(graph))
    sparse.save_npz(tmp_path / "g.npz", nx.to_scipy_sparse_array(graph))
    paths = [
        tmp_path / "g.npy",
        tmp_path / "g.npz",
        write("g.g6", "Cx\n"),
        write("g.s6", nx.to_sparse6_bytes(graph)),
    ]
    assert all(sos.load(path, "maxcut") == sos.problems.maxcut(graph) for path in paths)


def test_several_graphs_in_one_file(write):
    path = write("two.g6", "Cx\nA_\n")
    with pytest.raises(sos.InputError, match=r"1, 2\. Choose one with --item"):
        edges(path)
    assert edges(path, item=2) == {(0, 1): "1"}


@pytest.mark.parametrize("writer", [nx.write_gml, nx.write_graphml])
def test_names_from_networkx_files(writer, write):
    stream = io.BytesIO()
    writer(nx.Graph([("Zo\u00eb", "New York", {"weight": 0.1})]), stream)
    assert edges(write("g.txt", stream.getvalue())) == {("Zo\u00eb", "New York"): "1/10"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('from,to\n"Lee, A",Bo\n#tag,Bo\n', {("#tag", "Bo"), ("Bo", "Lee, A")}),
        ("a b\nb c\nc a\n", {("a", "b"), ("b", "c"), ("a", "c")}),
        ("NA,null\nnull,None\n", {("NA", "null"), ("None", "null")}),
        ("a,b,c\n0,1,0\n1,0,1\n0,1,0\n", {("a", "b"), ("b", "c")}),
        ("a b c\na 0 1 0\nb 1 0 1\nc 0 1 0\n", {("a", "b"), ("b", "c")}),
        ("0 1 0\n1 0 1\n0 1 0\n", {(1, 2), (2, 3)}),
        ("1 2 5\n2 3 6\n3 1 7\n", {(1, 2), (2, 3), (1, 3)}),
        ("10 20\n", {(10, 20)}),
        ('from,to\n"two\nlines",b\n', {("b", "two\nlines")}),
        ("from,to\nZo\u00eb,a\nZoe\u0308,b\n", {("Zo\u00eb", "a"), ("Zo\u00eb", "b")}),
        ("3 2\n0 1 1\n1 2 1\n", {(0, 1), (1, 2)}),
    ],
)
def test_names_and_small_tables(text, expected, write):
    assert set(edges(write("g.txt", text))) == expected


def test_names_that_look_alike_stay_apart_with_a_note(write):
    with pytest.warns(UserWarning, match="'Ann' and 'ann' were read as two"):
        assert len(edges(write("g.csv", "from,to\nAnn,Bo\nann,Bo\n"))) == 2


def test_vertices_without_edges_stay(write):
    for name, text in (
        ("g.graph", "3 1\n3\n\n1\n"),
        ("g.clq", "p edge 3 1\ne 1 3\n"),
        ("g.txt", "3 1\n1 3 1\n"),
    ):
        assert sos.load(write(name, text), "stable-set").labels == {"x1": 1, "x2": 2, "x3": 3}


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("g.txt", rows("{0} {1}") + "1 2\n", "1 - 2 on line 5"),
        ("g.csv", "Friends of mine\n\nsource,target\n" + rows("{0},{1}"), "read as a title"),
        ("g.csv", "Source,Target,Type\n" + rows("{0},{1},Undirected"), "not used: Type"),
        ("g.csv", rows("{0},{1}") + "# 4,5\n", "Line 5 was read as a comment"),
        ("g.clq", "p edge 4 3\n" + rows("e {0} {1}"), "announces 3 edges"),
        ("g.clq", "p edge 4 4\nn 1 5\n" + rows("e {0} {1}"), "vertex weights"),
        (
            "g.gml",
            GML + rows("edge [ source {0} target {1} ]") + "edge [ source 1 target 2 ] ]",
            "counts once",
        ),
    ],
)
def test_nothing_is_left_out_silently(name, text, said, write):
    with pytest.warns(UserWarning, match=said):
        assert edges(write(name, text)) == PLAIN


@pytest.mark.parametrize(
    ("text", "advice", "options", "count"),
    [
        ("4 3\n1 2\n2 3\n1 4\n", "--format edges or --format rudy", {"format": "rudy"}, 3),
        ("4 3\n1 2\n2 3\n1 4\n", "--format edges or --format rudy", {"format": "edges"}, 4),
        ("person1,person2\nAnn,Bo\nBo,Cy\n", "--header or --no-header", {"header": True}, 2),
        (rows("{0} {1} {2} 1999\n{1} {0} {2} 2001"), "--columns", {"columns": "1-3"}, 4),
        ("1;2;1,500\n2;3;2,250\n", "--decimal", {"decimal": ","}, 2),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(text, advice, options, count, write):
    with pytest.raises(sos.InputError, match=advice):
        edges(write("g.txt", text))
    assert len(edges(write("g.txt", text), **options)) == count


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("g.clq", "p edge 4 9\ne 1 2\n", "Line 1: the header announces 9 edges"),
        ("g.clq", "p edge 4 1\ne 1 5\n", "Line 2: there is no vertex 5"),
        ("g.clq", "p edge 4 1\ne 1 x\n", "Line 2: expected whole numbers"),
        ("g.clq", "e 1 2\n", "Line 1: expected the header"),
        ("g.txt", "4 3\n1 2 1\n2 3 1\n", "Line 1: .*announce 3 edges"),
        ("g.txt", "1 2\n2 3\n3\n3 4\n4 5\n", "Line 3: this row has 1 cells"),
        ("g.txt", "1 2 1\n2 3 1\n2 1 5\n4 5 1\n", "Line 3: .*two weights"),
        ("g.csv", "source,target,weight\na,b,1\nb,c,\n", "Line 3, column 3: The value is missing"),
        ("g.csv", "source,target\na,b\n,c\n", "Line 3: an end of this edge is missing"),
        ("g.graph", "3 2\n2\n1 3\n1\n", "Line 3: vertex 2 lists 3"),
        ("g.graph", "3 1\n2\n\n1\n2\n", "announces 3 vertices"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1,5\n", "Line 3"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n", "announces 2 entries"),
        ("g.gml", "graph [\nnode [ id 1 ]\nnode ? ]\n", "Line 3"),
        ("g.graphml", "<graphml>\n<graph>\n</graphml>", "line 3"),
        ("g.g6", "E?\n", "Line 1"),
        ("g.csv", 'from,to\na,"b\nb,c\n', "Line 2: a quote is never closed"),
        ("g.csv", "from,to,weight\na,b,\nb,c,\n", "Line 2, column 3: The value is missing"),
        ("g.txt", "", "empty"),
        ("g.txt", "a b\nb c\n".encode("utf-16")[:-1], "cut inside a character"),
        ("g.gz", gzip.compress(b"1 2\n" * 99, mtime=0)[:-9], "damaged"),
    ],
)
def test_a_broken_file_gives_its_name_line_and_cause(name, text, cause, write):
    with pytest.raises(sos.InputError, match=f"{name}: .*{cause}"):
        edges(write(name, text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.clq", "p edge 99999999999999999999 0\n"),
        ("g.txt", "9999999999 1\n1 2 1\n"),
        ("g.mtx", "%%MatrixMarket matrix array real general\n999999 999999\n1\n"),
        ("g.s6", ":~~~~~~~~\n"),
    ],
)
def test_a_huge_header_is_refused_before_memory_is_spent(name, text, write):
    with pytest.raises(sos.LimitError):
        sos.load(write(name, text), "maxcut")


@pytest.mark.parametrize("name", ["g.clq", "G.CLQ.gz"])
def test_a_clq_file_asks_for_a_clique(name, write):
    assert sos.load(write(name, "p edge 3 2\ne 1 2\ne 2 3\n")) == sos.problems.clique(nx.path_graph(3))
