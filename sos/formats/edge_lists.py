"""Lists of edges in delimited text, also as Python prints them: `(1, 2)` or `1 2 {'weight': 3}`."""

import re
import unicodedata
from collections.abc import Hashable

from sos.algebra.numbers import ONE, parse_number
from sos.algebra.polynomial import natural_order
from sos.errors import InputError
from sos.formats.cells import is_numeric, is_text, read_numbers
from sos.formats.edge_columns import edge_columns, has_header
from sos.formats.edges import attribute_weights, collect
from sos.formats.grid import Grid, read_grid
from sos.formats.options import ReadOptions
from sos.formats.source import fail
from sos.problems import Graph
from sos.problems.parts import note

LineAttributes = dict[int, dict[str, str]]  # by line

_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})|-?[0-9](\.[0-9]{1,20})?[eE]\+[01]?[0-9]|-?[0-9]{1,17}\.0+")
_TUPLE = re.compile(r"^[ \t]*[(\[{<]([^()\[\]<>{}\n]*+(?:\{.*\})?)[)\]}>],?[ \t]*$", re.MULTILINE)
_TEXT = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_GROUP = rf"[(\[{{](?:{_TEXT}|[^][(){{}}]|[(\[{{][^][(){{}}]*+[)\]}}])*+[)\]}}]"
_OPENING = re.compile(r"""\{(?<=[\s,;|].)(?=['"}]|\w+:|$)""")
_ITEM = re.compile(rf"""({_TEXT}|\w+): ?((?:{_TEXT}|{_GROUP}|[^][(){{}},'"]++)++)(?:, ?|\}}$)|.""")
_WRAPPED = re.compile(r"(?:np\.\w+|Decimal|Fraction)\((.*)\)")


def read_graph_grid(text: str) -> tuple[Grid, LineAttributes]:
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
    return read_grid(re.sub(r"(?<!\w)'([^'\"\n]*)'(?!\w)", r'"\1"', text) if unwrapped else text), attributes


def _plain(value: str) -> str:
    wrapped = _WRAPPED.fullmatch(value)
    return (wrapped[1].replace(", ", "/") if wrapped else value).strip("'\"")


def read_edge_list(grid: Grid, attributes: LineAttributes, options: ReadOptions) -> Graph:
    skip = not attributes and has_header(grid) if options.header is None else options.header
    width = 2 if attributes else len(grid.rows[0].cells) if skip else grid.width
    advice = "Write 'u v' or 'u v weight', and quote names with blanks or commas. For METIS, pass --format."
    if not (body := grid.require_width(width, advice, fill=skip)[skip:]):
        raise InputError("The file has a header but no edges.")
    if attributes and (odd := attributes.keys() ^ {row.line for row in body}):
        fail(min(odd), "expected two names and their attributes, as in: a b {}. Quote names with blanks.")
    if attributes:
        options.refuse("edges with attributes", "columns", "drop_columns")
    header = grid.rows[0].cells if skip else None
    u, v, *column = [0, 1] if attributes else edge_columns(grid, body, header, options)
    for line, cells in body:
        if not (cells[u] and cells[v]):
            fail(line, "an end of this edge is missing. Fill it in, or remove the row.")
        if cells == header and not cells[u].isdecimal():
            fail(line, "the header occurs again. Remove this line.")
    weights = [ONE] * len(body)
    if attributes:
        weights = attribute_weights([attributes[row.line] for row in body], options.weight)
    elif column:
        weights = [weight for (weight,) in read_numbers(body, column, options.decimal, grid.separator)]

    written = list({cells[end]: None for _, cells in body for end in (u, v)})
    _check_names(written, options, bare=not (attributes or header))
    vertex = dict(zip(written, vertices(written), strict=True))
    nodes = sorted(set(vertex.values()), key=lambda x: x if isinstance(x, int) else natural_order(str(x)))
    edges = zip(body, weights, strict=True)
    return collect(nodes, ((line, vertex[cells[u]], vertex[cells[v]], w) for (line, cells), w in edges))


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
            raise InputError(
                f"{name!r} is an odd name for a vertex. Mend it, or name the ends with --columns."
            )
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
