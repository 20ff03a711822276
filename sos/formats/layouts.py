"""Which of three forms a graph has in delimited text: rudy, an adjacency matrix, or a list of edges."""

import re
from dataclasses import replace

import numpy as np

from sos.algebra.numbers import ONE
from sos.errors import InputError
from sos.formats.cells import is_numeric, is_text, read_numbers
from sos.formats.edge_columns import names_edges
from sos.formats.edge_lists import vertices
from sos.formats.edges import collect_numbered
from sos.formats.grid import Grid
from sos.formats.options import ReadOptions
from sos.formats.source import fail, integers
from sos.formats.tables import read_table
from sos.problems import Graph, Table
from sos.problems.columns import AUTO


def is_rudy(grid: Grid, options: ReadOptions) -> bool:
    (line, first), *body = grid.rows
    if (
        len(first) != 2
        or not all(re.fullmatch("[0-9]{1,18}", cell) for cell in first)
        or options.header is not None
    ):
        return False
    if grid.width == 2 and int(first[1]) == len(body) > 1:
        cells = {cell for row in body for cell in row.cells}
        if all(cell.isdecimal() and len(cell) < 10 and int(cell) <= int(first[0]) for cell in cells):
            fail(line, "this may be an edge or the counts 'n m'. Pass --format edges or --format rudy.")
    return grid.width == 3 or (not body and first[1] == "0" and first[0] != "1")


def is_adjacency(grid: Grid, options: ReadOptions) -> bool:
    """A square block, with or without names, that is symmetric, triangular or 0 on its diagonal."""
    rows, first = grid.rows, grid.rows[0].cells
    if options.columns or options.weight not in (AUTO, None) or names_edges(first):
        return False
    columns = options.places(first, max(grid.width, len(first)))
    extra, numeric = len(rows) - len(columns), is_numeric(first[0])
    body = rows[(extra > 0 or (extra == 0 and not numeric)) if options.header is None else options.header :]
    if body and all(map(is_text, first[1:])) and {row.cells[0] for row in body} <= set(first[1:]):
        return any(cells[2:] and not any(map(is_text, cells[1:])) for _, cells in body)  # names on two sides
    if (n := len(body)) < 2 or len(columns) - n not in (0, 1):
        return grid.width == 1 == len(rows)
    block = [(line, [cells[i] for i in columns[-n:] if i < len(cells)]) for line, cells in body]
    if any(len(cells) < n or not all(map(is_numeric, set(cells))) for _, cells in block):
        return n > 3 and not any(is_text(cell) for _, cells in block for cell in cells)
    hollow = not any(re.match("[^eE/]*[1-9]", cells[i]) for i, (_, cells) in enumerate(block))
    if hollow and n > 3:
        return True
    matrix = np.array(read_numbers(block, range(n), options.decimal, grid.separator), object)
    below, above = (part(matrix.astype(bool), k).any() for part, k in ((np.tril, -1), (np.triu, 1)))
    tidy = (matrix == matrix.T).all() or (n > 2 and not (below and above))
    if tidy and (n > 3 or (hollow and (n == 3 or extra == 0 or not numeric))):
        return True
    if (hollow and tidy) or (n == 3 and (hollow or tidy)):
        raise InputError("This may be a matrix or edges. Pass --format adjacency or --format edges.")
    return False


def read_rudy(grid: Grid, options: ReadOptions) -> Graph:
    """A line `n m`, then `i j weight` for each edge."""
    header, *body = grid.rows
    if len(header.cells) != 2:
        fail(header.line, "expected the counts 'VERTICES EDGES'.")
    n, m = integers(*header)
    width = 2 if all(len(row.cells) == 2 for row in body) else 3
    for line, cells in body:
        if len(cells) != width:
            fail(line, f"this row has {len(cells)} cells. Write each edge as 'i j weight'.")
    if len(body) != m:
        advice = "Get the complete file, or correct the counts; if this line is an edge, give it a weight."
        fail(header.line, f"the counts 'n m' announce {m} edges, but {len(body)} follow. {advice}")
    ends = [integers(line, cells[:2]) for line, cells in body]
    weights = read_numbers(body, [2], options.decimal, grid.separator) if width == 3 else [[ONE]] * m
    edges = ((row.line, i, j, weight) for row, (i, j), (weight,) in zip(body, ends, weights, strict=True))
    return collect_numbered(n, edges, first=0 if any(0 in pair for pair in ends) else 1)


def read_adjacency(grid: Grid, options: ReadOptions) -> Table:
    table = read_table(grid, options)
    height, width = table.values.shape
    if height != width:
        raise InputError(
            f"{height} rows of {width} numbers are no adjacency matrix. If a first row or column is names, "
            "pass --header or --drop-columns 1. If the rows are edges, name their ends with --columns."
        )
    return replace(table, columns=vertices(list(map(str, table.columns or range(1, width + 1)))))
