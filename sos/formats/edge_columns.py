"""In a list of edges: whether the first row is a header, and which columns are the ends and the weight."""

import re
from itertools import pairwise

from sos.errors import InputError
from sos.formats.cells import is_numeric, is_text
from sos.formats.grid import HEADER_DOUBT, Grid, GridRow, are_row_numbers
from sos.formats.options import ReadOptions, select
from sos.formats.source import fail
from sos.problems.columns import AUTO, choose_weight, is_bookkeeping, named_weight, numeric_names, words
from sos.problems.parts import note

_FRACTIONAL = re.compile(r"-?[0-9]*[.,][0-9]*[1-9][0-9]*|-?[0-9.]+[eE]-[0-9]+")
_PAIRS = ["source target", "from to", "src dst", "src dest", "source destination", "origin destination"]
_PAIRS += ["head tail"]
_ENDS = [[end + tail for end in pair.split()] for tail in ("", "id", "node", "nodeid") for pair in _PAIRS]
_WEAK_ENDS = [["u", "v"], ["v", "w"], ["i", "j"]]  # no sign of a header: may be vertices


def names_edges(cells: list[str]) -> bool:
    """Whether a row names the ends of edges, or their weight beside two other columns."""
    weighted = len(cells) > 2 and "weight" in map(words, cells) and not any(map(is_numeric, cells))
    return weighted or bool(_named_ends(cells, _ENDS))


def _named_ends(names: list[str], pairs: list[list[str]]) -> list[int]:
    plain = [words(name).replace(" ", "") for name in names]
    return next(([plain.index(u), plain.index(v)] for u, v in pairs if u in plain and v in plain), [])


def has_header(grid: Grid) -> bool:
    (line, first), *body = grid.rows
    recurs = [any(cell in cells and cells != first for _, cells in body) for cell in first[:8]]
    if not first[0] and first[2:] and (all(map(is_text, first[1:])) or are_row_numbers(first[1:])):
        return True  # above the row index that pandas writes
    if body and not any(map(is_numeric, first)):
        for i, cell in enumerate(first[:8]):
            if (
                is_text(cell)
                and not recurs[i]
                and all(is_numeric(cells[i]) for _, cells in body if cells[i:])
            ):
                return True
    if names_edges(first):
        return not any(recurs[:2]) or fail(line, HEADER_DOUBT)
    if body and grid.may_be_frame and are_row_numbers(first, [0]):  # as pandas names unnamed columns
        if grid.separator == "," and not (len(first) == 2 and recurs[0]) and not _is_path(grid.rows):
            fail(line, HEADER_DOUBT)
        note(f"Line {line} was read as an edge. If it numbers the columns, pass --header.")
    strangers = (body or first[2:]) and not any(recurs[:2]) and not any(map(is_numeric, first[:2]))
    if strangers and (not any(map(is_numeric, first)) or (body and is_numeric(body[0].cells[0]))):
        fail(line, HEADER_DOUBT)
    return False


def _is_path(rows: list[GridRow]) -> bool:
    """Whether each edge begins where the last one ended, and the next two columns do not do the same."""
    joined = [all(a.cells[i + 1 : i + 2] == b.cells[i : i + 1] for a, b in pairwise(rows)) for i in (0, 1)]
    return joined == [True, False]


def edge_columns(
    grid: Grid, body: list[GridRow], header: list[str] | None, options: ReadOptions
) -> list[int]:
    """The places of the two ends, then that of the weight if it is used."""
    width = len(body[0].cells)
    columns = [i for i in options.places(header, width) if options.columns or i or not header or header[0]]
    names = [header[i] if header and is_text(header[i]) else str(i + 1) for i in range(width)]
    cells = {i: {row.cells[i] for row in body} for i in columns if len(columns) > 2}
    ends = [] if options.columns else _named_ends(names, _ENDS + _WEAK_ENDS)
    ends = ends if set(ends) <= set(columns) else []
    weight = [] if options.weight in (AUTO, None) else select([str(options.weight)], header, width)[:1]
    rest = [i for i in columns if i not in ends + weight]
    if not weight and len(columns) > (3 if options.columns else 2):
        named = named_weight({names[i]: cells[i] for i in rest})
        weight = [i for i in rest if names[i] == named][:1]
        rest = [i for i in rest if i not in weight]
    settled, (ends, rest) = bool(ends or options.columns), (ends, rest) if ends else (rest[:2], rest[2:])
    if len({*ends} - {*weight}) < 2 or (
        rest and not settled and _has_rival(grid, body, ends + rest, names, cells)
    ):
        raise InputError(
            "It is not clear which columns are the ends of the edges. Name the two ends and any weight with "
            "--columns, as --columns 2,3,1 does. If the file lists no edges, give its --format."
        )
    others = {names[i]: cells[i] for i in rest}
    unnamed = all(names[i].isdecimal() for i in columns) and numeric_names(others)
    if not weight and len(rest) == 1 and (options.columns or unnamed):
        weight = [rest.pop()]
    if not weight:
        choose_weight(others, options.weight)  # asks about any numbers that are left
    if rest:
        note(f"These columns are not used: {', '.join(others)}.")
    return ends if options.weight is None else ends + weight


def _has_rival(
    grid: Grid, body: list[GridRow], columns: list[int], names: list[str], cells: dict[int, set[str]]
) -> bool:
    """Whether a later column could be an end in place of one of the first two."""
    u, v, *rest = columns
    sort = {i: "real" if any(map(_FRACTIONAL.fullmatch, cells[i])) else "whole" for i in columns}
    sort |= {i: "text" for i in columns if not any(map(is_numeric, cells[i]))}
    rivals = [i for i in rest if sort[i] in (sort[u], sort[v])]
    counted = rivals and grid.may_be_frame and are_row_numbers([row.cells[u] for row in body], [0])
    if counted and _is_path(body):
        note(
            "The first column was read as an end of the edges. If it numbers the rows, pass --drop-columns 1."
        )
    return (
        bool(counted and not _is_path(body))
        or "real" in (sort[u], sort[v])
        or sum(sort[i] != "text" for i in rest) > 1
        or any(
            sort[u] != sort[v]
            or (sort[i] == "text" and not cells[i].isdisjoint(cells[u] | cells[v]))
            or names[u][:-1] != names[v][:-1] == names[i][:-1]  # cost, node1, node2
            or (is_bookkeeping(names[u]) and is_bookkeeping(names[v]) == is_bookkeeping(names[i]))
            for i in rivals
        )
    )
