"""Files that could be read in two ways: each gives the right value, or a question whose answer does."""

import io
from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sos
from sos import problems
from tests.formats.helpers import advised, best_cut, edges_of, weights_of

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*(not used|left out)")

PAIRS = [(1, 2), (1, 3), (2, 3), (3, 4), (4, 5), (1, 5)]  # a triangle on a square: 5 edges can be cut
NAMED = [("Ada", "Bo", 2), ("Ada", "Cy", 4.5), ("Bo", "Cy", 1.25), ("Cy", "Dee", 3), ("Dee", "Eli", 1)]
NAMED += [("Ada", "Eli", 7)]
LARGE = [(u, v, w) for (u, v), w in zip(PAIRS, (1200, 950, 1500, 30, 2000, 7), strict=True)]
SAMPLES = """2.58,2.9,0.13 -1.53,-2.18,0.06 -2.04,-2.87,0.4 0.27,1.09,-1.83 0.01,-0.13,-3.01 1.08,0.64,4.78
0.41,-0.29,2.47 0.4,1.82,-0.73 0.44,2.05,1.39 0.26,-2.16,0.89 0.15,1.44,0.43 2.18,-0.1,0.4"""
FRAME = pd.DataFrame([row.split(",") for row in SAMPLES.split()], columns=["north", "east", "south"])
FRAME = FRAME.astype(float)


def lines(form, rows):
    return "".join(form.format(*row, i=i) + "\n" for i, row in enumerate(rows))


def graphml(keys, body):
    return f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}<graph>{body}</graph></graphml>'


def pca(path, **options):
    return sos.load(path, "sparse-pca", 2, **options)


def asked(read, path, option):
    with pytest.raises(sos.InputError, match=option) as caught:
        read(path)
    return caught.value


@pytest.mark.parametrize(
    "form",
    [
        "{0} {1} {{'weight': {2}, 'color': 'red'}}",
        "{0} {1} {{'color': 'a, b}}', 'weight': np.float64({2})}}",
        "{0},{1},{{'meta': {{'weight': 9}}, 'weight': {2}, 'pos': (1, 2), 'note': \"it's\"}}",
        "{0} {1} {{'Weight': Decimal('{2}'), 'id': {i}}}",
        "('{0}', '{1}', {{'weight': {2}}})",
        "('{0}', '{1}', {2}),",
    ],
)
def test_the_weight_among_other_attributes(form, write):
    assert best_cut(write("g.edgelist", lines(form, [("a", "b", 5), ("a", "c", 1), ("b", "c", 2)]))) == 7


@pytest.mark.parametrize("form", ["({}, {})", "[{}, {}]", "{{{}, {}}}", "<{},{}>", "({} {})", " ({},{}),"])
def test_edges_in_brackets(form, write):
    path = write("g.txt", lines(form, PAIRS))
    assert best_cut(path) == 5
    assert edges_of(path) == weights_of((u, v, 1) for u, v in PAIRS)


@pytest.mark.parametrize("form", ["({}, {}) # edge", "({}, {}), 1", "{} -> {}", "{} -- {}", "{}: {}"])
def test_punctuation_never_becomes_a_vertex(form, write):
    asked(edges_of, write("g.txt", lines(form, PAIRS)), "--columns")


@pytest.mark.parametrize(
    ("separator", "thousands", "decimal"),
    [(";", ".", ","), ("\t", ".", ","), (" ", ".", ","), (",", ".", ","), (";", ",", "."), (" ", ",", ".")],
)
def test_thousands_that_may_be_decimals(separator, thousands, decimal, write):
    rows = [(u, v, f"{w:,}".replace(",", thousands)) for u, v, w in LARGE]
    path = write("g.csv", lines(separator.join(["{}"] * 3), [("source", "target", "weight"), *rows]))
    asked(best_cut, path, "--decimal")
    assert best_cut(path, decimal=decimal) == 4730


@pytest.mark.parametrize("separator", ";\t,")
@pytest.mark.parametrize("thousands", [" ", "\xa0", "\u202f", "'", "\u2019"])
def test_thousands_that_are_clear(separator, thousands, write):
    rows = [(u, v, f"{w:,}".replace(",", thousands)) for u, v, w in LARGE]
    assert best_cut(write("g.csv", lines(separator.join(["{}"] * 3), rows))) == 4730


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("1;2;1.200,5\n2;3;950\n", "1200.5"),
        ("1;2;1,200.5\n2;3;950\n", "1200.5"),
        ("1;2;1.200\n2;3;0.950\n", "1.2"),
        ("1,2,1.200\n2,3,9.500\n", "1.2"),
        ("1 2 1.125\n2 3 3\n", "1.125"),
        ("1 2 1,5\n2 3 2,25\n", "1.5"),
    ],
)
def test_other_numbers_show_the_decimal_mark(text, first, write):
    assert edges_of(write("g.txt", text))[frozenset("12")] == Fraction(first)


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Source,Target,Type,Id", "{},{},Undirected,{i}"),
        ("Id,Source,Target,Label,timeset", "{i},{},{},{i},"),
        ("edge_id,target_id,source_id", "{i},{},{}"),
        ("source,target,key", "{},{},0"),
        ("Source,Target,Type,Id,Label,timeset,Weight", "{},{},Undirected,{i},,,1.0"),
        ("Unnamed: 0,from,to,color", "{i},{},{},red"),
    ],
)
def test_bookkeeping_is_no_weight(header, form, write):
    assert best_cut(write("g.csv", f"{header}\n{lines(form, PAIRS)}")) == 5


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("weight,node1,node2", "{2},{0},{1}"),
        ("person,Edge Weight,friend", "{0},{2},{1}"),
        ("w,u,v", "{2},{0},{1}"),
        ("v,w,value", "{0},{1},{2}"),
        ("a,b,color,weight", "{0},{1},red,{2}"),
    ],
)
def test_a_named_weight_may_stand_anywhere(header, form, write):
    assert edges_of(write("g.csv", f"{header}\n{lines(form, NAMED)}")) == weights_of(NAMED)


@pytest.mark.parametrize("kind", ["maxcut", "clique"])
@pytest.mark.parametrize(
    ("header", "rows"), [("", NAMED), ("cost,person,friend", NAMED), ("cost,node1,node2", LARGE)]
)
def test_ends_that_are_not_the_first_two_columns(header, rows, kind, write):
    path = write("g.csv", f"{header}\n{lines('{2},{0},{1}', rows)}")
    error = asked(lambda path: edges_of(path, kind), path, "--columns 2,3,1")
    assert edges_of(path, **advised(error)) == weights_of(rows)


def test_a_column_named_weight_is_no_end(write):
    path = write("g.csv", "target,weight\n" + lines("{1},{2}", NAMED))
    asked(edges_of, path, "which columns are the ends")
    assert len(edges_of(path, columns="1,2")) == 6


def test_a_row_index_without_a_header(write):
    path = write("g.csv", lines("{i},{},{}", PAIRS[::-1]))
    asked(best_cut, path, "--columns")
    assert best_cut(path, columns="2,3") == best_cut(path, drop_columns="1") == 5


@pytest.mark.parametrize("header", ["0,1", "person,friend"])
def test_a_first_row_that_may_be_a_header(header, write):
    path = write("g.csv", f"{header}\n" + lines("{},{}" if header == "0,1" else "p{},p{}", PAIRS))
    asked(best_cut, path, "--header or --no-header")
    assert (best_cut(path, header=True), best_cut(path, header=False)) == (5, 6)


@pytest.mark.parametrize("text", ["0,1\n1,2\n2,3\n", "0,1\n0,2\n1,2\n", "0\t1\n1\t2\n1\t3\n"])
def test_a_first_row_that_fits_in_as_an_edge_gets_a_note(text, write):
    with pytest.warns(UserWarning, match="Line 1 was read as an edge.*--header"):
        assert len(edges_of(write("g.csv", text))) == 3


def written(writer, graph):
    writer(graph, stream := io.BytesIO())
    return stream.getvalue()


WRITERS = {
    "edgelist": lambda graph: written(nx.write_edgelist, graph),
    "gml": lambda graph: written(nx.write_gml, graph),
    "graphml": lambda graph: written(nx.write_graphml, graph),
    "gexf": lambda graph: written(nx.write_gexf, graph),
    "csv": lambda graph: nx.to_pandas_edgelist(graph).to_csv(index=False),
}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("name", ["cost", "capacity", "travel_time", "jaccard_index"])
def test_numbers_of_unknown_meaning(name, suffix, write):
    graph = nx.Graph([("a", "b", {name: 5.0, "color": "red"}), ("b", "c", {name: 2.0, "color": "blue"})])
    path = write(f"g.{suffix}", WRITERS[suffix](graph))
    error = asked(best_cut, path, f"--weight {name} .* --weight none")
    assert best_cut(path, **advised(error)) == 7
    assert best_cut(path, weight="none") == best_cut(path, weight=None) == 2
    assert sos.load(path, "clique") == problems.clique(nx.path_graph(3))
    asked(lambda path: best_cut(path, weight="price"), path, f"'price'.*{name}")


def test_weight_none_serves_any_graph(write):
    files = {
        "g.col": "p edge 2 1\ne 1 2 5\n",
        "g.txt": "2 1\n1 2 5\n",
        "g.csv": "0,5\n5,0\n",
        "g.ncol": "a b 5",
    }
    for name, text in files.items():
        assert (best_cut(write(name, text)), best_cut(write(name, text), weight="none")) == (5, 1)
    asked(lambda path: best_cut(path, weight="cost"), write("g.col", files["g.col"]), "does not apply")


@pytest.mark.parametrize(
    ("small", "large"),
    [("1e-05", "3e+20"), ("1E-5", "3E20"), ("1.E-05", "+3.e20"), ('".00001"', "3" + "0" * 20)],
)
def test_gml_numbers_are_exact(small, large, write):
    nodes = "".join(f"node [ id {i} graphics [ x 1e-3 ] ]\n" for i in (1, 2, 3))
    edges = f"edge [ source 1 target 2 weight {small} ] edge [ source 2 target 3 weight {large} ]"
    assert best_cut(write("g.gml", f"graph [ {nodes} {edges} ]")) == 3 * 10**20 + Fraction(1, 10**5)


def test_nested_graphml(write):
    inner = '<graph><node id="p"/><node id="q"/><edge source="p" target="q"/></graph>'
    body = f'<node id="a"/><node id="n">{inner}</node><edge source="a" target="p"/>'
    with pytest.warns(UserWarning, match="nested graphs"):
        assert best_cut(write("g.graphml", graphml("", body))) == 2


@pytest.mark.parametrize("scope", ['for="all"', 'for="edge"', ""])
def test_a_graphml_default(scope, write):
    key = f'<key id="d" {scope} attr.name="weight"><default>4</default></key>'
    body = '<node id="a"/><node id="b"/><node id="c"/><edge source="a" target="b"/>'
    body += '<edge source="b" target="c"><data key="d">0.5</data></edge>'
    assert best_cut(write("g.graphml", graphml(key, body))) == 4.5


@pytest.mark.parametrize(
    ("name", "text"),
    [("q.sparse", "3 3\n1 1 -5\n1 2 4\n2 3 -2\n"), ("q.txt", "3 3\n3 3 5\n1 2 4\n2 3 -2\n")],
)
def test_a_quadratic_program_is_not_taken_for_a_cut(name, text, write):
    asked(sos.load, write(name, text), "0-1 quadratic program.*--as maxcut")
    assert best_cut(write(name, text)) == 4


def test_a_small_table_that_may_be_a_matrix(write):
    path = write("g.txt", "1 2 3\n2 3 4\n3 4 5\n")
    asked(best_cut, path, "--format adjacency or --format edges")
    assert (best_cut(path, format="edges"), best_cut(path, format="adjacency")) == (12, 7)
    assert edges_of(write("g.txt", "0 1\n1 2\n")) == weights_of([(0, 1, 1), (1, 2, 1)])


def test_the_samples_have_the_value_that_the_tests_below_keep():
    covariance = FRAME.cov().to_numpy()
    tops = [np.linalg.eigvalsh(covariance[np.ix_(pair, pair)])[-1] for pair in combinations(range(3), 2)]
    assert max(tops) == pytest.approx(4.34, abs=0.005)


SHUFFLED = np.array([7, 2, 11, 4, 0, 9, 5, 1, 10, 3, 8, 6])
LABELS = [
    ("timestamp", 1_700_000_000 + 60 * np.arange(12)),
    ("sample_id", 17 * SHUFFLED),
    ("PatientID", 3 * SHUFFLED**2),
    ("year", 1990 + SHUFFLED // 2),
    ("Jahr", 1990 + SHUFFLED // 2),
    ("t", np.arange(12) / 10),
    ("when", 1_700_000_000.5 + SHUFFLED**3),
    ("seconds", np.arange(12) ** 2),
    ("specimen", 100 + SHUFFLED),
]


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize(("name", "values"), LABELS, ids=[name for name, _ in LABELS])
def test_a_column_that_is_no_measurement(name, values, place, write):
    frame = FRAME.copy()
    frame.insert(place, name, values)
    path = write("t.csv", frame.to_csv(index=False))
    error = asked(pca, path, f"{name}.*--drop-columns {place + 1},")
    assert pca(path, **advised(error)) == problems.sparse_pca(FRAME, 2)
    with pytest.warns(UserWarning, match=f"'{name}' was read as a measurement"):
        assert pca(path, columns="all") == problems.sparse_pca(frame, 2)


def test_one_answer_leaves_out_every_label(write):
    path = write("t.csv", FRAME.assign(id=SHUFFLED, year=2000 + SHUFFLED).to_csv(index=False))
    assert pca(path, **advised(asked(pca, path, "--drop-columns 4,5"))) == problems.sparse_pca(FRAME, 2)


@pytest.mark.parametrize("name", ["age", "count", "reaction_time", "visits_per_year", "body_mass_index"])
def test_a_measurement_in_whole_numbers_does_not_ask(name, write):
    frame = FRAME.assign(**{name: 20 + 3 * SHUFFLED})
    assert pca(write("t.csv", frame.to_csv(index=False))) == problems.sparse_pca(frame.to_numpy(), 2)


@pytest.mark.parametrize(
    ("names", "whole"),
    [
        ((400, 450, 500), False),
        ((3, 1, 2), False),
        ((400.5, 450.5, 500.5), False),
        ((0, 1, 2), True),
        ((2019, 2020, 2021), True),
        ((400, 450, 500), True),
    ],
)
def test_a_header_of_numbers(names, whole, write):
    frame = (5 * FRAME).astype(int) if whole else FRAME
    path = write("t.csv", frame.set_axis(names, axis=1).to_csv(index=False))
    assert pca(path, **advised(asked(pca, path, "--header"))) == problems.sparse_pca(frame.to_numpy(), 2)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_names_in_any_encoding(encoding, write):
    text = "Source;Target\r\nJ\u00f6rg;Zo\u00eb\r\nZo\u00eb;\u0160ime\r\n\u0160ime;J\u00f6rg\r\n"
    path = write("g.csv", text.encode(encoding))
    assert best_cut(path) == 2
    assert set().union(*edges_of(path)) == {"J\u00f6rg", "Zo\u00eb", "\u0160ime"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.col", "c M\u00fcller \x81\x85 x\np edge 2 1\ne 1 2\n"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real symmetric\n% M\u00fcller\n2 2 1\n2 1 +1.0e+0\n"),
        ("g.col", "p edge 2 1\nd 2 L2\nv 1 0.5 0.5\nv 2 0.1 0.9\nx SEED 7\ne 1 2\n"),
    ],
)
def test_latin_1_comments_and_the_rarer_parts_of_a_format(name, text, write):
    assert edges_of(write(name, text.encode("latin-1"))) == weights_of([(1, 2, 1)])


def test_a_stray_cell_among_numbered_vertices(write):
    assert edges_of(write("g.txt", "1E+00 2\n2.0 1.0e+01\n")) == weights_of([(1, 2, 1), (2, 10, 1)])
    asked(edges_of, write("g.txt", lines("{} {}", [*PAIRS, (1, "NaN")])), "'NaN' is an odd name")
    with pytest.warns(UserWarning, match="'#REF!', among numbers"):
        edges_of(write("g.txt", lines("{} {}", [*PAIRS, (1, "#REF!")])))


def test_names_are_escaped_in_notes(write):
    with pytest.warns(UserWarning, match=r"a\\nProved - b\\x1b\[1m"):
        edges_of(write("g.csv", "from,to\n" + '"a\nProved",b\x1b[1m\n' * 2))
