"""Tell a file's format from its content, or else its suffix. A known format that is not read is named."""

import re

from sos.errors import InputError
from sos.formats.source import Source

_BINARY = {
    rb"\x93NUMPY|PK\x03\x04|PK\x05\x06": "numpy",
    rb"[0-9]+\n(?:c[^\n]*\n|\s)*+p\s+(?:edge|col)": "dimacs-binary",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "bzip2, xz and zstd",
    rb"MATLAB \d|\x89HDF|PAR1\x15|ARROW1": "MAT, HDF5, Parquet and Arrow",
    rb"\xd0\xcf\x11|\x80[\x02-\x05]": "Excel and pickle",
}
_TEXT = {
    r'\A\s*(?:\{\s*(?:"[^"\n]*"\s*:|\})|\[\s*\[|\[\s*[-0-9][^]]*(?:\]\s*)?\Z)': "json",
    r"\A\s*%+(?i:MatrixMarket)": "mtx",
    r"\A\s*<(?:\?xml|!--|graphml|gexf)": "graphml",
    r"\A\s*>>(?:graph|sparse)6<<": "graph6",
    r"^[ \t]*p[ \t]+wcnf\b": "wcnf",
    r"^[ \t]*p[ \t]+[cx]nf\b": "cnf",
    r"^[ \t]*p[ \t]+[a-z]+[ \t]+[0-9]+[ \t]+[0-9]+\s*$": "dimacs",
    r"^[ \t]*graph\s*\[": "gml",
    r"^\*\s*#variable=": "opb",
}
_SUFFIXES = {
    "json": "json", "clq": "dimacs", "col": "dimacs", "dimacs": "dimacs", "mtx": "mtx", "gml": "gml",
    "graphml": "graphml", "gexf": "gexf", "graph": "metis", "metis": "metis", "g6": "graph6", "s6": "graph6",
    "graph6": "graph6", "cnf": "cnf", "xnf": "cnf", "wcnf": "wcnf", "opb": "opb", "wbo": "opb",
    "npy": "numpy", "npz": "numpy", "edges": "edges", "edgelist": "edges", "ncol": "edges",
}  # fmt: skip
_PROGRAM = "Write the problem as a problem file, or as OPB if its variables are bits."
_GRAPH = "Save the graph as GraphML or a list of edges; if this is such a list, pass --format edges."
_NOT_READ = {  # each with its suffixes, a sign in its text, and the way out
    "LP": ("lp", r"\A(\\.*\n|\s)*+m(in|ax)imi[sz]e\s+\w*:|^ *subject to *$|^/\* objective f", _PROGRAM),
    "MPS": ("mps qps", r"^ROWS *\n\s*[NLGE] ", _PROGRAM),
    "QPLIB": ("qplib", r"^[LDCQ][CBMIG][NBLDCQ]\b.*\n *m(in|ax)imi[sz]e", _PROGRAM),
    "GAMS": ("gms", r"\s=[elg]=\s|^ *solve \w+ .*using |^variables +([a-z]\w*,){3}", _PROGRAM),
    "AMPL": ("mod nl", r"^m(in|ax)imize \w+ *:|\Ag\d+ \d+ \d+ \d.*# problem", _PROGRAM),
    "SDPA": ("dat-s", r"= *mdim\b", _PROGRAM),
    "SMT-LIB": ("smt2", r"^\((set-logic|declare-fun) ", _PROGRAM),
    "TSPLIB": ("tsp", r"^(node_coord|edge_weight)_section", _GRAPH),
    "Pajek": ("paj pajek", r"^\*vertices\s+\d", _GRAPH),
    "DOT": ("dot gv", r"^ *(strict )?(di)?graph( +\S+)?\s*\{\s*[^'\s}]", _GRAPH),
    "LEDA": ("leda", r"^leda\.graph", _GRAPH),
    "GDF, DL and SIF": ("gdf dl sif", r"\Anodedef>|\Adl\s+n ?=", _GRAPH),
    "LGL": ("lgl", r"\A# (\d+\n|\S+\n[^\W\d][^\s,;|]*( [-+.\de]+)?\n)", _GRAPH),
    "Adjacency list": ("adjlist multiline_adjlist", r"\A#.*\n# GMT ", _GRAPH),
}


def detect(source: Source) -> str | None:
    """The format's name, or None for delimited text, whose meaning depends on what is asked."""
    for pattern, name in _BINARY.items():
        if re.match(pattern, source.data):
            if name not in ("numpy", "dimacs-binary"):
                raise InputError(f"{name} files are not read. Unpack it, or save it as CSV or .npy.")
            return name
    if source.suffix in ("npy", "npz", "g6"):  # graph6 may begin with any bracket
        return _SUFFIXES[source.suffix]
    head = source.text[:1_000_000]
    for expression, name in _TEXT.items():
        if re.search(expression, head, re.MULTILINE):
            return name
    for name, (suffixes, sign, advice) in _NOT_READ.items():
        if source.suffix in suffixes.split() or re.search(sign, head[:20_000], re.MULTILINE | re.IGNORECASE):
            raise InputError(f"{name} files are not read. {advice}")
    if source.suffix != "csv" and re.search(r"^h(?: -?[0-9]+)+ 0$", source.text, re.MULTILINE):
        return "wcnf"
    if re.search(r"[0-9][ *]+~?x[0-9]+ *(?:[<>]?= *[-+]?[0-9]+ *;|;$)", head[:100_000], re.MULTILINE):
        return "opb"
    return _SUFFIXES.get(source.suffix)
