"""The numbers in cells of text, with either decimal mark and with thousands set apart."""

import re
from collections.abc import Sequence

from sos.algebra import Rational
from sos.algebra.numbers import parse_number
from sos.errors import InputError, SosError
from sos.formats.source import fail

_NUMBER = re.compile(
    r"[-+\u2212]?[.,]?[0-9](?:[0-9.,]|[\s'\u2019][0-9]{3})*(?:[eE][-+\u2212]?[0-9]+|/[0-9]+)?"
)
_GROUPED = re.compile(
    r"[-+\u2212]?[1-9][0-9]{0,2}([.,\s'\u2019])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]*)?"
)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "inf", "-inf"}

NumberedCells = Sequence[tuple[int, list[str]]]


def is_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    return not is_numeric(cell) and cell.lower() not in _MISSING


def is_whole(cell: str) -> bool:
    return cell.lstrip("-").isdecimal()


def read_numbers(
    rows: NumberedCells, columns: Sequence[int], mark: str | None, separator: str
) -> list[list[Rational]]:
    """The exact values in the given columns."""
    mark = mark or _decimal_mark(rows, columns, separator)
    known: dict[str, Rational] = {}
    for line, cells in rows:
        for column in columns:
            if (cell := cells[column]) not in known:
                try:
                    known[cell] = _value(cell, mark)
                except SosError as error:
                    raise type(error)(f"Line {line}, column {column + 1}: {error}") from error
    return [[known[cells[column]] for column in columns] for _, cells in rows]


def _value(cell: str, mark: str) -> Rational:
    if (grouped := _GROUPED.fullmatch(cell)) and grouped[1] != mark:
        cell = cell.replace(grouped[1], "")
    if ("," if mark == "." else ".") in cell:
        raise InputError(f"{cell[:30]!r} is not a number with the decimal mark '{mark}'. See --decimal.")
    if cell.lower() in _MISSING:
        raise InputError("The value is missing or not finite. Fill it in, or remove the row.")
    return parse_number(cell.replace(",", ".").replace("\u2212", "-"))


def _decimal_mark(rows: NumberedCells, columns: Sequence[int], separator: str) -> str:
    """One number such as 0,5 or 1.234,5 shows the mark. Numbers such as 1,234 alone do not."""
    commas = [(line, cell) for line, cells in rows for i in columns if "," in (cell := cells[i])]
    for _, cell in commas:
        if "." in cell and _GROUPED.fullmatch(cell):
            return "." if cell.rindex(".") > cell.rindex(",") else ","
    doubtful = [(line, cell) for line, cell in commas if is_numeric(cell)]
    points = ((line, cells[i]) for line, cells in rows for i in columns if "." in cells[i])
    if doubtful and not any(points) and not all(_may_be_thousands(cell) for _, cell in doubtful):
        return ","
    if not doubtful and all(_may_be_thousands(cell) for _, cell in points):
        # Programs print 1.200 with fixed digits, and then never print 950 beside it.
        for i in columns:
            mixed = any(is_whole(cells[i]) for _, cells in rows)
            doubtful += [
                (line, cell)
                for line, cells in rows
                if "." in (cell := cells[i])
                and (separator == ";" or (mixed and (separator in "\t|" or cell.endswith("0"))))
            ]
    if doubtful:
        line, cell = doubtful[0]
        fail(
            line,
            f"{cell!r} may hold decimals or thousands. Give the decimal mark: --decimal . or --decimal ,",
        )
    return "."


def _may_be_thousands(cell: str) -> bool:
    return (grouped := _GROUPED.fullmatch(cell)) is not None and grouped[1] in ".,"
