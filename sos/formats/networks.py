"""Graphs whose vertices and edges carry attributes: GML, GraphML, GEXF and node-link JSON; also graph6."""

import html
import re
from collections.abc import Hashable
from typing import Any
from xml.etree import ElementTree

from sos.algebra.numbers import ONE
from sos.algebra.polynomial import shorten
from sos.errors import InputError
from sos.formats.edges import collect
from sos.formats.options import ReadOptions
from sos.formats.source import Source, fail, refusing
from sos.problems import Graph
from sos.problems.graph import attribute_weights
from sos.problems.parts import note, require_variables

Attributes = dict[str, Any]

_PARTS = ("node", "edge")
_GML = re.compile(r'#.*|(\])|([A-Za-z_]\w*+)\s*+(\[|"[^"]*"|[^\s\[\]"#]+)|(\S+)')


def read_gml(source: Source, options: ReadOptions) -> Graph:
    """Nested lists of keys and values. A list's key collects all lists of that name."""
    stack: list[tuple[Attributes, dict[str, list[Any]]]] = [({}, {})]
    for match in _GML.finditer(source.text):
        close, key, value, stray = match.groups()
        if stray or (close and len(stack) == 1) or (len(stack) == 2 and key in _PARTS and value != "["):
            line = source.text.count("\n", 0, match.start()) + 1
            fail(line, f"expected a GML key and its value but found {shorten(match[0])!r}.")
        if close:
            stack.pop()
        elif value == "[":
            stack.append(({}, {}))
            stack[-2][1].setdefault(key, []).append(stack[-1])
        elif key:
            plain = int(value) if value.isdecimal() and len(value) < 20 else html.unescape(value.strip('"'))
            stack[-1][0][key] = f"{stack[-1][0][key]} {plain}" if key in stack[-1][0] else plain
    if len(stack) > 1:
        raise InputError("The GML ends before its last ']'. Get the complete file.")
    _, lists = options.choose(stack[0][1].get("graph", []), "graphs")
    nodes, edges = ([attributes for attributes, _ in lists.get(key, [])] for key in _PARTS)
    return _graph(nodes, edges, options)


def read_xml(source: Source, options: ReadOptions) -> Graph:
    with refusing(ElementTree.ParseError, "The XML is malformed: {}. Get the complete file."):
        root = ElementTree.fromstring(source.text.lstrip())
    if not root.tag.endswith(("graphml", "gexf")) or root.find(".//{*}hyperedge") is not None:
        raise InputError("Of XML, only GraphML and GEXF are read, and no hyperedges. Save the graph as one.")
    graph = options.choose(root.findall("{*}graph"), "graphs")
    if graph.find(".//{*}node//{*}node") is not None:
        note("The nested graphs were read as one, and a node that holds a graph is a vertex too.")
    return _graph(_xml_items(root, graph, "node"), _xml_items(root, graph, "edge"), options)


def _xml_items(root: ElementTree.Element, graph: ElementTree.Element, part: str) -> list[Attributes]:
    """GraphML declares attributes as <key> and gives them as <data>; GEXF, as <attribute> and <attvalue>."""
    keys = [key for key in root.findall("{*}key") if key.get("for", "all") in (part, "all")]
    keys += graph.findall(f"{{*}}attributes[@class='{part}']/*")
    names = {key.get("id"): key.get("attr.name") or key.get("title") for key in keys}
    names |= {key.get("id"): "label" for key in keys if key.get("yfiles.type") == "nodegraphics"}
    defaults = [(key.get("id"), item) for key in keys for item in key.findall("{*}default")]
    items: list[Any] = []
    for element in graph.iterfind(f".//{{*}}{part}"):
        given = [(item.get("key"), item) for item in element if item.tag.endswith("data")]
        given += [(v.get("for"), v) for item in element if item.tag.endswith("attvalues") for v in item]
        texts = {key: item.get("value") or "".join(item.itertext()) for key, item in defaults + given}
        items.append({names.get(key) or key: text.strip() for key, text in texts.items()} | element.attrib)
    return items


def read_node_link(data: dict[str, Any], options: ReadOptions) -> Graph:
    parts = data.get("nodes"), data.get("edges", data.get("links"))
    if not all(isinstance(part, list) and all(isinstance(item, dict) for item in part) for part in parts):
        raise InputError("Of graphs in JSON, only node-link data is read: lists of 'nodes' and of 'edges'.")
    nodes, edges = (
        [{key: v if type(v) is int else str(v) for key, v in item.items()} for item in part or ()]
        for part in parts
    )
    return _graph([{"id": i} | node for i, node in enumerate(nodes)], edges, options)


def read_graph6(source: Source, options: ReadOptions) -> Graph:
    from networkx import NetworkXError, from_graph6_bytes, from_sparse6_bytes  # slow to import
    from networkx.readwrite.graph6 import data_to_n

    line, words = options.choose(list(source.lines("#")), "graphs")
    code = " ".join(words).removeprefix(">>graph6<<").removeprefix(">>sparse6<<").encode()
    if not re.fullmatch(rb":?[?-~]+", code):
        fail(line, "this is not graph6 or sparse6, which use only the characters from ? to ~.")
    with refusing((NetworkXError, IndexError), f"Line {line}: the graph6 code is cut or too long ({{}})."):
        require_variables(data_to_n([byte - 63 for byte in code.lstrip(b":")[:8]])[0])
        graph = from_sparse6_bytes(code) if code.startswith(b":") else from_graph6_bytes(code)
    return collect(list(graph), ((0, u, v, ONE) for u, v in graph.edges()))


def _graph(nodes: list[Attributes], edges: list[Attributes], options: ReadOptions) -> Graph:
    ids = [node.get("id") for node in nodes]
    if len(set(ids)) < len(ids) or None in ids:
        raise InputError("Two nodes have the same id, or one has none. Give each its own.")
    triples = [(edge.pop("source", None), edge.pop("target", None), edge) for edge in edges]
    weighted = zip(triples, attribute_weights(triples, options.weight), strict=True)
    return collect(ids, ((0, u, v, weight) for (u, v, _), weight in weighted), _labels(nodes))


def _labels(nodes: list[Attributes]) -> list[Hashable]:
    """The vertices' labels, if each has its own."""
    for key in ("label", "name"):
        labels = {str(node[key]): node[key] for node in nodes if node.get(key, "") != ""}
        if len(labels) == len(nodes):
            return list(labels.values())
        if labels:
            note(f"Not every vertex has its own {key}, so vertices go by their ids.")
    return []
