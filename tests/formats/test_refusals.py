"""Files that are cut short, and formats that are known but not read."""

import pytest

import sos
from tests.formats.helpers import outcome

BANNER = "%%MatrixMarket matrix "
WHOLE = {
    "symmetric.mtx": BANNER + "array real symmetric\n3 3\n1\n2\n3\n4\n5\n6",
    "skew.mtx": BANNER + "array real skew-symmetric\n3 3\n1\n2\n3",
    "general.mtx": BANNER + "array integer general\n2 2\n1\n2\n3\n4",
    "listed.mtx": BANNER + "coordinate real general\n2 2 1\n1 2 3",
    "f.cnf": "p cnf 2 2\n1 0\n-1 2 0",
    "f.wcnf": "p wcnf 2 2 9\n9 1 0\n3 -1 2 0",
    "f.opb": "* #variable= 2 #constraint= 2\nmin: +1 x1 ;\n+1 x1 +1 x2 >= 1 ;\n-1 x2 >= -10 ;",
    "g.col": "p edge 4 4\ne 1 2 5\ne 2 3 5\ne 3 4 5\ne 1 4 5",
    "g.txt": "3 3\n1 2 5\n2 3 5\n1 3 5",
    "g.metis": "3 2 1\n2 15\n1 15 3 25\n2 25",
    "g.gml": "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 weight 25 ] ]",
    "g.graphml": '<graphml><graph><node id="a"/><edge source="a" target="a"/></graph></graphml>',
    "g.json": '{"nodes": [{"id": 1}, {"id": 2}], "links": [{"source": 1, "target": 2}]}',
    "g.g6": "IheA@GUAo",
}
KINDS = {"mtx": "binary-quadratic", "cnf": None, "wcnf": None, "opb": None}


@pytest.mark.parametrize("name", WHOLE)
def test_a_file_that_knows_its_end_is_refused_wherever_it_is_cut(name, write):
    text, kind = WHOLE[name], KINDS.get(name.split(".")[1], "maxcut")
    assert isinstance(sos.load(write(name, text), kind), sos.Problem)
    options = {"format": "rudy"} if name == "g.txt" else {}
    for end in range(len(text)):
        result, _ = outcome(sos.load, write(name, text[:end]), kind=kind, **options)
        assert isinstance(result, sos.InputError), text[:end]


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n3",
        "1 2 5\n2 3 5\n3 4",
        "1 2 5\n2 3 5\n3 4 1e",
        "source,target,weight\na,b,1\nb,c",
        "a b {'weight': 5}\nb c {'weight': 2",
        "a b {'weight': 5}\nb c {",
        "a b {'weight': 5}\nb c",
        "New York Reno {}\nReno Rome {}\nRome Oslo {}",
        "a b weight=5\nb c weight=",
        "(1, 2)\n(2, 3",
        "0,1,1,0,1\n1,0,1,0,1\n1,1,0,1,1\n0,0,1,0,1\n",
        ",a,b,c\na,0,1,1\nb,1,0,1\n",
    ],
)
def test_a_list_or_matrix_that_ends_in_mid_item(text, write):
    assert isinstance(outcome(sos.load, write("g.txt", text), kind="maxcut")[0], sos.InputError)


NOT_READ = {
    "LP.lp": "\\ a model\nMinimize\n obj: 2 x1 + 3 x2\nSubject To\n c1: x1 + x2 >= 1\nEnd\n",
    "MPS.mps": "NAME test\nROWS\n N cost\n G c1\nCOLUMNS\n x cost 1 c1 1\nRHS\n rhs c1 1\nENDATA\n",
    "QPLIB.qplib": "QPLIB_0001\nQBN\nminimize\n2 # number of variables\n1\n2 1 3.5\n",
    "GAMS.gms": "Variables x1,objvar;\nEquations e1;\ne1.. objvar =E= x1*x1;\n",
    "AMPL.mod": "var x >= 0;\nminimize cost: x;\n",
    "TSPLIB.tsp": "NAME: two\nNODE_COORD_SECTION\n1 0 0\n2 1 1\n",
    "Pajek.pajek": '*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2 2.5\n',
    "DOT.dot": "/* a graph */\ngraph {\n  1 -- 0;\n}\n",
    "LEDA.leda": "LEDA.GRAPH\nstring\nvoid\n-2\n",
    "LGL.lgl": "# a\nb 2.5\nc 1\n# b\nc 3\n",
    "Adjacency list.adjlist": "#script.py\n# GMT Sat Jan  2 2027\n# \n0 1 2\n1 2 3\n",
}


@pytest.mark.parametrize("kind", [None, "maxcut", "binary-quadratic", "sat"])
@pytest.mark.parametrize("key", NOT_READ)
def test_a_known_format_is_refused_by_name(key, kind, write):
    name, suffix = key.split(".")
    for path in write("file.txt", NOT_READ[key]), write(f"file.{suffix}", "1 2\n"):
        with pytest.raises(sos.InputError, match=f"{name} files are not read"):
            sos.load(path, kind)


@pytest.mark.parametrize("header", ["var 1;var 2", "Variable 1;Variable 2", "min;max", "rows;name"])
def test_a_header_is_no_sign_of_another_format(header, write):
    problem = sos.load(write("t.csv", f"{header}\n1;2\n2;3\n"), "binary-quadratic")
    assert problem.objective == sos.parse("x1^2 + 4*x1*x2 + 3*x2^2")


def test_format_overrules_a_refusal(write):
    assert len(sos.load(write("g.lgl", "1 2\n"), "maxcut", format="edges").variables) == 2
