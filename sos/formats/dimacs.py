"""Graphs whose header counts their vertices and edges: DIMACS, text and binary, METIS and rudy."""

import re

import numpy as np

from sos.algebra.numbers import ONE
from sos.algebra.polynomial import shorten
from sos.errors import InputError
from sos.formats.edges import Edge, collect_numbered
from sos.formats.grid import Grid
from sos.formats.source import Source, check_count, fail, integers, number
from sos.problems import Graph
from sos.problems.parts import note, require_terms, require_variables

_COUNT = re.compile("[0-9]{1,18}")


def read_dimacs(source: Source) -> Graph:
    header, n, m, edges = _parse(source)
    graph = collect_numbered(n, edges)
    check_count(header, "edges", m, len(edges), len(graph.weights))  # both directions may count as one
    return graph


def _parse(source: Source) -> tuple[int, int, int, list[Edge]]:
    """The header's line, its two counts, and the edges."""
    header = n = m = weighted = bare = 0
    edges: list[Edge] = []
    for line, words in source.lines(("c", "#", "%")):
        if words[0] in ("e", "a") and header and len(words) in (3, 4):
            i, j = integers(line, words[1:3])
            edges.append((line, i, j, number(line, words[3]) if len(words) == 4 else ONE))
            bare += len(words) == 3
        elif words[0] == "p" and not header and len(words) == 4:
            header, (n, m) = line, integers(line, words[2:])
        elif words[0] == "n" and len(words) == 3:
            weighted += words[2] not in ("s", "t")  # the source and sink of a flow
        elif words[0] not in ("d", "v", "x"):  # the geometry and parameters that made the graph
            wanted = "an edge 'e u v' or 'e u v weight'" if header else "the header 'p edge VERTICES EDGES'"
            fail(line, f"expected {wanted} but found {shorten(' '.join(words))!r}. Comments start with 'c'.")
    if not header:
        raise InputError("The header 'p edge VERTICES EDGES' is missing.")
    if bare == 1 < len(edges) and len(words) == 3 and words[0] in ("e", "a"):
        fail(line, "only the last edge has no weight. Get the complete file, or add the weight.")
    if weighted:
        note(f"The {weighted} vertex weights ('n' lines) are not used: every vertex counts 1.")
    return header, n, m, edges


def read_dimacs_binary(source: Source) -> Graph:
    """A byte count, that much text with the header, then the lower triangle as rows of bits."""
    count, _, rest = source.data.partition(b"\n")
    (length,) = integers(1, [count.decode("latin-1")])
    header, n, m, _ = _parse(Source(b"\n" + rest[:length]))
    require_variables(n)
    bits, sizes = np.frombuffer(rest[length:], np.uint8), np.arange(n) // 8 + 1
    if len(bits) != sizes.sum():
        found = f"{n} vertices need a bitmap of {sizes.sum()} bytes, but the file has {len(bits)}."
        raise InputError(f"{found} Get a complete copy, transferred as binary.")
    require_terms(int(np.bitwise_count(bits).sum()), "The edges")
    edges: list[Edge] = []
    for i, row in enumerate(np.split(bits, sizes.cumsum())[:n], 1):
        edges += [(0, i, j + 1, ONE) for j in np.flatnonzero(np.unpackbits(row, count=i)).tolist()]
    check_count(header, "edges", m, len(edges), 2 * len(edges))
    return collect_numbered(n, edges)


def read_metis(source: Source) -> Graph:
    """After the header `n m [flags [weights per vertex]]`, line i lists the neighbours of vertex i."""
    header, words = next(source.lines("%"), (1, []))
    if not re.fullmatch(r"\S+ \S+( [01]{1,3}( \S+)?)?", " ".join(words)):
        fail(header, "expected the METIS header 'VERTICES EDGES [FLAGS]'. For another format, pass --format.")
    n, m, flags, per_vertex = integers(header, words) + [0, 1][len(words) - 2 :]
    skipped, step = flags // 100 + flags // 10 % 10 * per_vertex, 1 + flags % 10
    if skipped:
        note("The vertex sizes and weights are not used: every vertex counts 1.")

    # A blank line is a vertex without neighbours, unless it comes after the last vertex.
    body = enumerate(source.text.split("\n")[header:], header + 1)
    rows = [(line, text.split()[skipped:]) for line, text in body if not text.lstrip().startswith("%")]
    while len(rows) > n and not rows[-1][1]:
        rows.pop()
    if len(rows) != n:
        advice = "In METIS a blank line is a vertex too. For another format, pass --format."
        fail(header, f"the header announces {n} vertices, but {len(rows)} lines follow. {advice}")
    edges: list[Edge] = []
    for vertex, (line, words) in enumerate(rows, 1):
        if len(words) % step:
            fail(line, "each neighbour needs a weight after it, as the header's flags say.")
        weights = [number(line, word) for word in words[1::2]] if step == 2 else [ONE] * len(words)
        edges += [(line, vertex, *rest) for rest in zip(integers(line, words[::step]), weights, strict=True)]
    graph, arcs = collect_numbered(n, edges), {(i, j) for _, i, j, _ in edges}
    for line, i, j, _ in edges:
        if (j, i) not in arcs:
            fail(line, f"vertex {i} lists {j}, but {j} does not list {i}. METIS lists both directions.")
    check_count(header, "edges", m, len(graph.weights), len(edges))
    return graph


def is_rudy(grid: Grid) -> bool:
    """Whether the first row holds the counts `n m`."""
    (line, first), *body = grid.rows
    if len(first) != 2 or not all(map(_COUNT.fullmatch, first)):
        return False
    n, m = map(int, first)
    fits = (_COUNT.fullmatch(cell) and int(cell) <= n for _, cells in body for cell in cells)
    if grid.width == 2 and m == len(body) > 1 and all(fits):
        fail(line, "this may be an edge or the counts 'n m'. Pass --format edges or --format rudy.")
    return grid.width == 3 or (not body and m == 0 and n != 1)


def read_rudy(grid: Grid) -> Graph:
    """A line `n m`, then `i j weight` for each edge."""
    header, *body = grid.rows
    width = 2 if all(len(row.cells) == 2 for row in body) else 3
    for line, cells in grid.rows:
        if len(cells) != (2 if line == header.line else width):
            fail(line, f"this row has {len(cells)} cells. Write the counts 'n m', then edges 'i j weight'.")
    n, m = integers(*header)
    if len(body) != m:
        advice = "Get the complete file, or correct the counts; if this line is an edge, give it a weight."
        fail(header.line, f"the counts 'n m' announce {m} edges, but {len(body)} follow. {advice}")
    ends = [integers(line, cells[:2]) for line, cells in body]
    weights = grid.numbers(body, [2]) if width == 3 else [[ONE]] * m
    edges = ((row.line, i, j, weight) for row, (i, j), (weight,) in zip(body, ends, weights, strict=True))
    return collect_numbered(n, edges, first=0 if any(0 in pair for pair in ends) else 1)
