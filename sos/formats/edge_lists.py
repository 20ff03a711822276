"""Lists of edges in delimited text, also as Python prints them: `(1, 2)` or `1 2 {'weight': 3}`."""

import re
import unicodedata
from collections.abc import Hashable
from itertools import pairwise

from sos.algebra.numbers import ONE, parse_number
from sos.algebra.polynomial import natural_order
from sos.errors import InputError
from sos.formats.edges import collect
from sos.formats.grid import HEADER_DOUBT, Grid, GridRow, are_row_numbers, is_numeric, is_text, read_grid
from sos.formats.options import ReadOptions, select
from sos.formats.source import fail
from sos.problems import Graph
from sos.problems.columns import AUTO, choose_weight, is_bookkeeping, named_weight, numeric_names, words
from sos.problems.graph import attribute_weights
from sos.problems.parts import note

LineAttributes = dict[int, dict[str, str]]  # the attributes of the edge on each line

_FRACTIONAL = re.compile(r"-?[0-9]*[.,][0-9]*[1-9][0-9]*|-?[0-9.]+[eE]-[0-9]+")
_PAIRS = ["source target", "from to", "src dst", "src dest", "source destination", "origin destination"]
_PAIRS += ["head tail"]
_ENDS = [[end + tail for end in pair.split()] for tail in ("", "id", "node", "nodeid") for pair in _PAIRS]
_WEAK_ENDS = [["u", "v"], ["v", "w"], ["i", "j"]]  # no sign of a header: may be vertices
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})|-?[0-9](\.[0-9]{1,20})?[eE]\+[01]?[0-9]|-?[0-9]{1,17}\.0+")
_TUPLE = re.compile(r"^[ \t]*[(\[{<]([^()\[\]<>{}\n]*+(?:\{.*\})?)[)\]}>],?[ \t]*$", re.MULTILINE)
_TEXT = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_GROUP = rf"[(\[{{](?:{_TEXT}|[^][(){{}}]|[(\[{{][^][(){{}}]*+[)\]}}])*+[)\]}}]"
_OPENING = re.compile(r"""\{(?<=[\s,;|].)(?=['"}]|\w+:|$)""")
_ITEM = re.compile(rf"""({_TEXT}|\w+): ?((?:{_TEXT}|{_GROUP}|[^][(){{}},'"]++)++)(?:, ?|\}}$)|.""")
_WRAPPED = re.compile(r"(?:np\.\w+|Decimal|Fraction)\((.*)\)")


def read_graph_grid(text: str, decimal: str | None) -> tuple[Grid, LineAttributes]:
    """The grid that remains without the brackets round an edge and the attributes after it."""
    text, unwrapped = _TUPLE.subn(r"\1", text) if re.search(r"[(\[{<]", text) else (text, 0)
    lines, attributes = text.split("\n"), dict[int, dict[str, str]]()
    for line, written in enumerate(lines, 1) if "{" in text else ():
        if (start := _OPENING.search(written)) and written[0] != "#":
            items = [] if (inside := written[start.end() :].rstrip()) == "}" else _ITEM.findall(inside)
            attributes[line] = {key.strip("'\""): _plain(value) for key, value in items}
            if not inside.endswith("}") or "" in attributes[line]:  # a stray character has no key
                fail(line, "expected attributes like {'weight': 3}. Get the complete file, or mend them.")
            lines[line - 1] = written[: start.start()].rstrip(" \t,;|")
    text = "\n".join(lines)
    text = re.sub(r"(?<!\w)'([^'\"\n]*)'(?!\w)", r'"\1"', text) if unwrapped else text
    return read_grid(text, decimal), attributes


def _plain(value: str) -> str:
    wrapped = _WRAPPED.fullmatch(value)
    return (wrapped[1].replace(", ", "/") if wrapped else value).strip("'\"")


def read_edge_list(grid: Grid, attributes: LineAttributes, options: ReadOptions) -> Graph:
    skip = not attributes and _has_header(grid) if options.header is None else options.header
    width = 2 if attributes else len(grid.rows[0].cells) if skip else grid.width
    advice = "Write 'u v' or 'u v weight', and quote names with blanks or commas. For METIS, pass --format."
    if not (body := grid.require_width(width, advice, fill=skip)[skip:]):
        raise InputError("The file has a header but no edges.")
    header = grid.rows[0].cells if skip else None
    if attributes:
        if odd := attributes.keys() ^ {row.line for row in body}:
            fail(min(odd), "expected two names and their attributes, as in: a b {}. Quote names with blanks.")
        options.refuse("edges with attributes", "columns", "drop_columns")
        triples = [(cells[0], cells[1], attributes[line]) for line, cells in body]
        u, v, weights = 0, 1, attribute_weights(triples, options.weight)
    else:
        u, v, *column = _columns(grid, body, header, options)
        weights = [weight for (weight,) in grid.numbers(body, column)] if column else [ONE] * len(body)
    for line, cells in body:
        if not (cells[u] and cells[v]):
            fail(line, "an end of this edge is missing. Fill it in, or remove the row.")
        if cells == header and not cells[u].isdecimal():
            fail(line, "the header occurs again. Remove this line.")

    written = list({cells[end]: None for _, cells in body for end in (u, v)})
    _check_names(written, options, bare=not (attributes or header))
    vertex = dict(zip(written, vertices(written), strict=True))
    nodes = sorted(set(vertex.values()), key=lambda x: x if isinstance(x, int) else natural_order(str(x)))
    edges = zip(body, weights, strict=True)
    return collect(nodes, ((line, vertex[cells[u]], vertex[cells[v]], w) for (line, cells), w in edges))


def names_edges(cells: list[str]) -> bool:
    """Whether a row names the ends of edges, or their weight beside two other columns."""
    weighted = len(cells) > 2 and "weight" in map(words, cells) and not any(map(is_numeric, cells))
    return weighted or bool(_named_ends(cells, _ENDS))


def _named_ends(names: list[str], pairs: list[list[str]]) -> list[int]:
    plain = [words(name).replace(" ", "") for name in names]
    return next(([plain.index(u), plain.index(v)] for u, v in pairs if u in plain and v in plain), [])


def _has_header(grid: Grid) -> bool:
    (line, first), *body = grid.rows
    recurs = [any(cell in cells and cells != first for _, cells in body) for cell in first[:8]]
    if not first[0] and first[2:] and (all(map(is_text, first[1:])) or are_row_numbers(first[1:])):
        return True  # above the row index that pandas writes
    if body and not any(map(is_numeric, first)):
        names = [i for i, cell in enumerate(first[:8]) if is_text(cell) and not recurs[i]]
        if any(all(is_numeric(cells[i]) for _, cells in body if cells[i:]) for i in names):
            return True  # text above numbers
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


def _columns(grid: Grid, body: list[GridRow], header: list[str] | None, options: ReadOptions) -> list[int]:
    """The places of the two ends, then that of the weight if it is used."""
    width = len(body[0].cells)
    columns = [i for i in options.places(header, width) if options.columns or i or not header or header[0]]
    names = [header[i] if header and is_text(header[i]) else str(i + 1) for i in range(width)]
    ends = [] if options.columns else _named_ends(names, _ENDS + _WEAK_ENDS)
    ends = ends if set(ends) <= set(columns) else []
    weight = [] if options.weight in (AUTO, None) else select([str(options.weight)], header, width)[:1]
    rest = [i for i in columns if i not in ends + weight]
    cells = {i: {row.cells[i] for row in body} for i in rest if len(columns) > 2}
    if not weight and len(columns) > (3 if options.columns else 2):
        named = named_weight({names[i]: cells[i] for i in rest})
        weight = [i for i in rest if names[i] == named][:1]
        rest = [i for i in rest if i not in weight]
    settled, (ends, rest) = bool(ends or options.columns), (ends, rest) if ends else (rest[:2], rest[2:])
    rivalled = rest and not settled and _has_rival(grid, body, {i: cells[i] for i in ends + rest}, names)
    misnamed = not settled and any(words(names[i]) == "weight" for i in ends)
    if rivalled or misnamed or len({*ends} - {*weight}) < 2:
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


def _has_rival(grid: Grid, body: list[GridRow], cells: dict[int, set[str]], names: list[str]) -> bool:
    """Whether a later column could be an end in place of one of the first two."""
    u, v, *rest = cells
    sort = {i: "real" if any(map(_FRACTIONAL.fullmatch, cells[i])) else "whole" for i in cells}
    sort |= {i: "text" for i in cells if not any(map(is_numeric, cells[i]))}
    rivals = [i for i in rest if sort[i] in (sort[u], sort[v])]
    counted = rivals and grid.may_be_frame and are_row_numbers([row.cells[u] for row in body], [0])
    if counted and _is_path(body):
        note("The first column was read as an end of edges. If it numbers the rows, pass --drop-columns 1.")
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


def vertices(names: list[str]) -> list[Hashable]:
    """Integers if every name is one, also when written 3.0; a name such as 007 stays as it is."""
    values = list(map(parse_number, names)) if all(map(_INTEGER.fullmatch, names)) else []
    return [int(value.p) for value in values] if values and all(x.q == 1 for x in values) else list(names)


def _check_names(names: list[str], options: ReadOptions, bare: bool) -> None:
    """Stray punctuation, or a slip in one spelling of a name, would split a vertex in two."""
    others = [name for name in names if not _INTEGER.fullmatch(name)]
    numbered = 2 * len(others) < len(names)
    for name in () if options.columns else others:
        stray = bare and not name.isalnum() and _has_stray_marks(name)
        if stray or (numbered and not is_text(name) and not is_numeric(name)):
            advice = "Mend it, or name the ends with --columns."
            raise InputError(f"{name!r} is an odd name for a vertex. {advice}")
    odd = [name for name in others if not name.isalpha()] if numbered or all(map(is_numeric, names)) else []
    if odd:
        note(f"{odd[0]!r}, among numbers, was read as the name of a vertex. Check that the file lists edges.")
    first: dict[str, str] = {}
    for name in names:
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().strip(".").split())
        if (other := first.setdefault(plain, name)) != name:
            note(f"{other!r} and {name!r} were read as two vertices. If they are one, spell them alike.")
            return


def _has_stray_marks(name: str) -> bool:
    unpaired = sum(map(name.count, "([{")) != sum(map(name.count, ")]}"))
    return unpaired or re.fullmatch(r"[-=<>]+|.*[:;,]", name) is not None
