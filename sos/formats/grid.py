"""Delimited text as a grid of cells, and the numbers in them: the layer under edge lists and tables."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sos.algebra import Rational
from sos.algebra.numbers import parse_number
from sos.algebra.polynomial import shorten
from sos.errors import InputError, SosError
from sos.formats.source import fail
from sos.problems.parts import note

HEADER_DOUBT = "this row may hold the columns' names or data. Pass --header or --no-header."
_NUMBER = re.compile(
    r"[-+\u2212]?[.,]?[0-9](?:[0-9.,]|[\s'\u2019][0-9]{3})*(?:[eE][-+\u2212]?[0-9]+|/[0-9]+)?"
)
_GROUPED = re.compile(
    r"[-+\u2212]?[1-9][0-9]{0,2}([.,\s'\u2019])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]*)?"
)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "inf", "-inf"}
_COMMENT = re.compile(r"\s*[#%](\s|$|[#%])")
_NUMBERS, _PADDING = re.compile(r"[-+.0-9eE\s]*"), re.compile(r" (?![0-9]{3}\b)|[^0-9] ")  # 1 200 is a number
_DECIMAL_COMMAS = re.compile(
    r"(?=\S+\s)(?:\s*+(?:[-+]?[0-9.]++,[0-9]++(?:[eE][-+]?[0-9]+)?|[^\s,]++)(?!\S))++"
)


class GridRow(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Grid:
    rows: list[GridRow]
    width: int  # of most rows
    separator: str
    decimal: str | None  # the decimal mark, if the user gave it
    may_be_frame: bool  # as pandas and spreadsheets write: no comments, and no blanks for a separator

    def require_width(self, width: int, advice: str, fill: bool) -> list[GridRow]:
        """The rows, all of this width. With `fill`, short ones get empty cells."""
        for line, cells in self.rows:
            if fill and len(cells) < width:
                cells += [""] * (width - len(cells))
            if len(cells) != width:
                fail(line, f"this row has {len(cells)} cells where the others have {width}. {advice}")
        return self.rows

    def numbers(self, rows: list[GridRow], columns: Sequence[int]) -> list[list[Rational]]:
        """The exact values in the given columns."""
        mark = self.decimal or _decimal_mark(rows, columns, self.separator)
        known: dict[str, Rational] = {}
        for line, cells in rows:
            for column in columns:
                if (cell := cells[column]) not in known:
                    try:
                        known[cell] = _value(cell, mark)
                    except SosError as error:
                        raise type(error)(f"Line {line}, column {column + 1}: {error}") from error
        return [[known[cells[column]] for column in columns] for _, cells in rows]


def read_grid(text: str, decimal: str | None) -> Grid:
    """The rows that hold anything, without comments, titles and empty cells at their ends."""
    numbered = enumerate(unicodedata.normalize("NFC", text).split("\n"), 1)
    lines = [(line, text) for line, text in numbered if text.strip()]
    announced = re.fullmatch(r'"?sep=(.)"?', lines[0][1].strip(" ")) if lines else None
    comments = {line: text for line, text in lines if _COMMENT.match(text)}
    lines = [(line, text) for line, text in lines[bool(announced) :] if line not in comments]
    separator = announced[1] if announced else _separator([text for _, text in lines[-50:]])
    rows = [row for row in _split(lines, separator) if any(row.cells)]
    spans = [len(row.cells) for row in rows[:100]]  # as written, with the empty cells at the end
    for _, cells in rows:
        while not cells[-1]:
            cells.pop()
    if not rows:
        raise InputError("The file holds no data, only comments or empty rows.")
    width = max((count, width) for width, count in Counter(len(row.cells) for row in rows).items())[1]
    for line, text in comments.items():
        if line > rows[0].line and separator != " " and text.count(separator) == width - 1:
            note(f"Line {line} was read as a comment. If it is a row, put its first cell in quotes.")
    # "#tag" may be a name and "#N/A" a value, so a row like the others is never taken for a comment.
    rows = [row for row in rows if len(row.cells) == width or not row.cells[0].startswith(("#", "%"))]
    rows = _without_titles(rows, width, spans)
    if not any(row.cells[0] for row in rows):
        margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
        rows, width = [GridRow(line, cells[margin:]) for line, cells in rows], width - margin
    return Grid(rows, width, separator, decimal, separator != " " and not comments)


def _separator(lines: list[str]) -> str:
    """The first of these that most lines hold, else blanks."""
    sample = [re.sub(r'"[^"]*"', "", text).strip(" ") for text in lines]
    for separator in "\t;|,":
        holding = [text for text in sample if separator in text]
        if 2 * len(holding) > len(sample):
            aligned = separator == "\t" and all(map(_NUMBERS.fullmatch, sample))
            aligned = aligned and any(map(_PADDING.search, sample))
            decimal = separator == "," and all(map(_DECIMAL_COMMAS.fullmatch, holding))
            return " " if aligned or decimal else separator
    return " "


def _split(lines: list[tuple[int, str]], separator: str) -> Iterator[GridRow]:
    texts = (" ".join(text.split()) if separator == " " else text.strip(" ") for _, text in lines)
    reader, start = csv.reader((f"{text}\n" for text in texts), delimiter=separator, skipinitialspace=True), 0
    try:
        for raw in reader:
            if raw and raw[-1].endswith("\n") and reader.line_num == len(lines):
                fail(lines[start][0], "a quote is never closed. Close it, or remove it.")
            yield GridRow(lines[start][0], list(map(str.strip, raw)))
            start = reader.line_num
    except csv.Error as error:
        fail(lines[start][0], f"{error}. Check its quotes.")


def _without_titles(rows: list[GridRow], width: int, spans: list[int]) -> list[GridRow]:
    """Drop the lines of text above the table. A header that only lacks its corner cell (from R) stays."""
    start = 0
    while len(cells := rows[start].cells) != width and is_text(next(filter(None, cells))):
        below = rows[start + 1].cells
        if len(cells) == width - 1 > 1 and len(below) == width and sum(map(is_numeric, below[1:])) > 1:
            names = [row.cells[0] for row in rows[start + 1 :]]
            if all(map(is_text, names)) or are_row_numbers(names):
                cells.insert(0, "")
                break
        if len(cells) > 1 and len(below) == width and all(map(is_numeric, cells[1:])):
            break  # a named row of the wrong length is an error, not a title
        if len(cells) > width and len(set(spans[start : start + 2])) == 1:
            break  # a header above empty columns
        start += 1
    for row in rows[:start]:
        note(f"Line {row.line}, {shorten(' '.join(row.cells), 40)!r}, was read as a title and left out.")
    return rows[start:]


def are_row_numbers(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Whether the cells read 0, 1, 2, ... or 1, 2, 3, ..."""
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in starts)


def is_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    return not is_numeric(cell) and cell.lower() not in _MISSING


def is_whole(cell: str) -> bool:
    return cell.lstrip("-").isdecimal()


def _value(cell: str, mark: str) -> Rational:
    if (grouped := _GROUPED.fullmatch(cell)) and grouped[1] != mark:
        cell = cell.replace(grouped[1], "")
    if ("," if mark == "." else ".") in cell:
        raise InputError(f"{cell[:30]!r} is not a number with the decimal mark '{mark}'. See --decimal.")
    if cell.lower() in _MISSING:
        raise InputError("The value is missing or not finite. Fill it in, or remove the row.")
    return parse_number(cell.replace(",", ".").replace("\u2212", "-"))


def _decimal_mark(rows: list[GridRow], columns: Sequence[int], separator: str) -> str:
    """One number such as 0,5 or 1.234,5 shows the mark. Numbers such as 1,234 alone do not."""

    def holding(mark: str, columns: Sequence[int] = columns) -> Iterator[tuple[int, str]]:
        return ((line, cells[i]) for line, cells in rows for i in columns if mark in cells[i])

    doubtful = [(line, cell) for line, cell in holding(",") if is_numeric(cell)]
    for _, cell in doubtful:
        if "." in cell and _GROUPED.fullmatch(cell):
            return "." if cell.rindex(".") > cell.rindex(",") else ","
    if doubtful and not any(holding(".")) and not all(_may_be_thousands(cell) for _, cell in doubtful):
        return ","
    if not doubtful and all(_may_be_thousands(cell) for _, cell in holding(".")):
        # Programs print 1.200 with fixed digits, and then never print 950 beside it.
        mixed = [i for i in columns if separator == ";" or any(is_whole(cells[i]) for _, cells in rows)]
        doubtful = [found for found in holding(".", mixed) if separator in ";\t|" or found[1].endswith("0")]
    for line, cell in doubtful:
        fail(line, f"{cell!r} may hold decimals or thousands. Give the mark: --decimal . or --decimal ,")
    return "."


def _may_be_thousands(cell: str) -> bool:
    return (grouped := _GROUPED.fullmatch(cell)) is not None and grouped[1] in ".,"
