"""Tables of samples and matrices, adjacency matrices too, in delimited text with or without names."""

import re

import numpy as np

from sos.algebra.numbers import to_floats
from sos.errors import InputError
from sos.formats.edge_lists import names_edges, vertices
from sos.formats.grid import HEADER_DOUBT, Grid, GridRow, are_row_numbers, is_numeric, is_text, is_whole
from sos.formats.options import ReadOptions, select
from sos.formats.source import fail
from sos.problems import Table
from sos.problems.columns import AUTO, is_quantity, label_columns
from sos.problems.parts import note
from sos.problems.table import is_symmetric

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


def read_table(grid: Grid, options: ReadOptions, may_hold_samples: bool = False) -> Table:
    """The numeric columns of a grid. Among samples, a row or column that may be labels stops the reading."""
    width = max(grid.width, len(grid.rows[0].cells))
    rows = grid.require_width(width, "Quote the cells that hold the separator.", fill=True)
    has_header = _has_header(rows, may_hold_samples) if options.header is None else options.header
    names, body = (rows[0].cells, rows[1:]) if has_header else (None, rows)
    if not body:
        raise InputError("The table has a header but no rows of numbers.")
    if body[-1].cells[0].lower().rstrip(":") in _SUMMARIES:
        fail(body[-1].line, f"the row {body[-1].cells[0]!r} looks like a summary, not data. Remove it.")

    def describe(i: int) -> str:
        return f"Column {i + 1} ({names[i]!r})" if names and names[i] else f"Column {i + 1}"

    columns = options.places(names, width)
    text = [i for i in columns if options.columns in (None, "all") and _holds_names(body, i, names)]
    spare = len(columns) - len(text) == len(body) + 1 > 2 and not may_hold_samples and not options.columns
    if spare and columns[0] == 0 and _are_numbered([row.cells[0] for row in body]):
        text.insert(0, 0)
    if not (columns := [i for i in columns if i not in text]):
        raise InputError("The table has no column of numbers. For a list of edges, give --as a graph KIND.")
    labels = [names[i] or f"column {i + 1}" for i in columns] if names else None
    if text[:1] == [0] and len(body) == len(columns):  # a matrix with named rows
        by_name, text = {row.cells[0]: row for row in body}, text[1:]
        labels = labels or (list(by_name) if len(by_name) == len(body) else None)
        body = [by_name[label] for label in labels] if labels and sorted(by_name) == sorted(labels) else body
    for i in text:
        note(f"{describe(i)} holds names, not measurements, and was left out.")

    values = np.array(grid.numbers(body, columns), object)
    if may_hold_samples and not is_symmetric(values):
        if options.header is None and not has_header and _first_stands_apart(body, columns, values):
            if body[0].cells[-1] != str(len(columns) - 1) or not is_symmetric(values[1:]):
                fail(body[0].line, HEADER_DOUBT)
            return Table(values[1:], [body[0].cells[i] for i in columns])  # a matrix from pandas
        if not options.columns and (doubtful := label_columns(values, labels)):
            dropped = select(options.drop_columns, names, width) + [columns[place] for place in doubtful]
            listed = ",".join(str(i + 1) for i in sorted(dropped))
            raise InputError(
                f"{describe(columns[doubtful[0]])} may be a label, time or row number, not a measurement. "
                f"Leave it out with --drop-columns {listed}, or keep it with --columns all."
            )
    if labels is None and columns != list(range(len(columns))):
        labels = [f"column {i + 1}" for i in columns]
    return Table(values, labels)


def _holds_names(body: list[GridRow], column: int, names: list[str] | None) -> bool:
    """Text without any number, or the row index that pandas and R write under an empty name."""
    if column == 0 and names and not names[0]:
        return True
    if any(is_numeric(row.cells[column]) for row in body):
        return False
    cells = [row.cells[column] for row in body]
    units = [re.sub(r"[\W\d]", "", cell) for cell in cells if is_quantity(cell)]  # as in 5 kg, but not 1a, 2b
    return any(map(is_text, cells)) and (2 * len(units) <= len(cells) or len(set(units)) > 1)


def _has_header(rows: list[GridRow], may_hold_samples: bool) -> bool:
    first, body = rows[0].cells, rows[1:]
    if not body:
        return all(map(is_text, first))
    numeric = [i for i in range(len(first)) if any(is_numeric(row.cells[i]) for row in body)]
    above, index = [first[i] for i in numeric], [row.cells[0] for row in body]
    corner = not first[0] and len(set(first)) == len(first) and all(index)
    if corner and (len(body) == len(first) - 1 or 0 not in numeric or are_row_numbers(index)):
        return True
    if any(map(is_text, above)) and not any(map(is_numeric, above)):
        return True
    if any(map(is_text, above)) or (corner and _are_numbered(first[1:])):
        fail(rows[0].line, HEADER_DOUBT)
    return not may_hold_samples and len(body) == len(above) > 1 and _are_numbered(above)


def _are_numbered(cells: list[str]) -> bool:
    """Whether these are the numbers from 0 or from 1, in any order."""
    return are_row_numbers(sorted(cells, key=lambda cell: (len(cell), cell)))


def _first_stands_apart(rows: list[GridRow], columns: list[int], values: np.ndarray) -> bool:
    """Whether the first row's numbers may be names: 0, 1, 2 from pandas, years, or unlike those below."""
    first = [rows[0].cells[i] for i in columns]
    if len(rows) < 3 or len(columns) < 2 or len(set(first)) < len(first):
        return False
    if all(map(is_whole, first)):
        whole_below = sum(is_whole(row.cells[i]) for row in rows[1:100] for i in columns)
        years = all(1900 <= value <= 2100 for value in values[0])
        if years or are_row_numbers(first, [0]) or 2 * whole_below < len(rows[1:100]) * len(columns):
            return True
    floats = np.clip(to_floats(values.ravel()), -1e300, 1e300).reshape(values.shape)
    low, high = floats[1:].min(axis=0), floats[1:].max(axis=0)
    far = np.maximum(floats[0] - high, low - floats[0]) > 2 * (high - low)
    return len(rows) > 3 and 2 * int(far.sum()) > len(columns)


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
    block = [GridRow(line, [cells[i] for i in columns[-n:] if i < len(cells)]) for line, cells in body]
    if any(len(cells) < n or not all(map(is_numeric, set(cells))) for _, cells in block):
        return n > 3 and not any(is_text(cell) for _, cells in block for cell in cells)
    hollow = not any(re.match("[^eE/]*[1-9]", cells[i]) for i, (_, cells) in enumerate(block))
    if hollow and n > 3:
        return True
    matrix = np.array(grid.numbers(block, range(n)), object)
    below, above = (part(matrix.astype(bool), k).any() for part, k in ((np.tril, -1), (np.triu, 1)))
    tidy = (matrix == matrix.T).all() or (n > 2 and not (below and above))
    if tidy and (n > 3 or (hollow and (n == 3 or extra == 0 or not numeric))):
        return True
    if (hollow and tidy) or (n == 3 and (hollow or tidy)):
        raise InputError("This may be a matrix or edges. Pass --format adjacency or --format edges.")
    return False


def read_adjacency(grid: Grid, options: ReadOptions) -> Table:
    table = read_table(grid, options)
    height, width = table.values.shape
    if height != width:
        raise InputError(
            f"{height} rows of {width} numbers are no adjacency matrix. If a first row or column is names, "
            "pass --header or --drop-columns 1. If the rows are edges, name their ends with --columns."
        )
    return Table(table.values, vertices(list(map(str, table.columns or range(1, width + 1)))))
