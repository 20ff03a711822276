"""From a folder's records to its rows: one method at one degree on one instance is one row.

A record's file is named after how its cell was asked for. The default degree and its number, or a parameter
and a power of n that equals it, are two spellings of one row, and a folder may hold a record for each.
They are joined here, in memory, so that mending a folder changes no record and can lose none.
"""

import dataclasses
import inspect
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from sos.errors import InputError
from sos.planted.model import Model
from sos.sweeps.grid import Cell, Scalar, cell_name
from sos.sweeps.record import ANSWERS, UNFINISHED, Record, setting_text
from sos.sweeps.summary import split


@dataclass(frozen=True)
class TableRow:
    record: Record
    settings: list[dict[str, Scalar]]  # all that led to this instance; it lies on the curve of each


class Rows:
    """The records by the names of their files, and by task: a method on an instance, at any degree."""

    def __init__(self, kind: type[Model], records: Mapping[str, Record]) -> None:
        self.kind = kind
        self.records: dict[str, Record] = {}
        self._tasks: dict[Hashable, dict[str, Record]] = defaultdict(dict)
        self._declared: dict[Hashable, int | None] = {}
        for name, record in records.items():
            self.put(name, record)

    def put(self, name: str, record: Record) -> None:
        if old := self.records.get(name):
            del self._tasks[_task(old)][name]
        self.records[name] = self._tasks[_task(record)][name] = record

    def at_any_degree(self, cell: Cell) -> dict[str, Record]:
        return self._tasks.get(_task(cell), {})

    def find(self, cell: Cell) -> TableRow | None:
        """The row that answers the cell, under whatever spelling."""
        degree = self._degree(cell)
        same = {name: item for name, item in self.at_any_degree(cell).items() if self._degree(item) == degree}
        if not same and cell.name in self.records:  # the user's model has gained a parameter, say
            same = {cell.name: self.records[cell.name]}
        return self._join(same) if same else None

    def waiting(self, cells: Iterable[Cell], retry: bool) -> list[Cell]:
        """One cell for each row that is missing, or that is unfinished and to be tried again."""
        waiting: dict[Hashable, Cell] = {}
        covered: dict[Hashable, set[int | None]] = defaultdict(set)
        for cell in cells:
            row = self.find(cell)
            if row is None or (retry and row.record.outcome.status in UNFINISHED):
                waiting.setdefault((_task(cell), self._degree(cell)), cell)
                covered[_task(cell)].add(cell.degree)

        def with_covered(cell: Cell) -> Cell:
            kept = (
                record.degree
                for record in self.at_any_degree(cell).values()
                if not (retry and record.outcome.status in UNFINISHED)
            )
            return dataclasses.replace(cell, covered=frozenset(filter(None, {*kept, *covered[_task(cell)]})))

        return [cell if self._degree(cell) else with_covered(cell) for cell in waiting.values()]

    def __iter__(self) -> Iterator[TableRow]:
        for records in self._tasks.values():
            # An untyped parameter that is 5 in one record and 5.0 in another gave each its own instance.
            for part in split(records.items(), lambda item: (self._degree(item[1]), item[1].seed)).values():
                yield self._join(dict(part))

    def _join(self, records: Mapping[str, Record]) -> TableRow:
        best = max((records[name] for name in sorted(records)), key=_worth)
        by_text = {setting_text(record.setting): record.setting for record in records.values()}
        settings = [by_text[text] for text in sorted(by_text)]
        return TableRow(replace(best, setting=settings[0], degree=self._degree(best)), settings)

    def _degree(self, item: Cell | Record) -> int | None:
        """The degree that was asked for, or else the default one, as far as it is known."""
        if item.degree is not None:
            return item.degree
        if item.method != "sos":
            return self._declared_degree(item)
        records = self._tasks.get(_task(item), {})
        for name, record in records.items():
            if shown := _shown_default(name, record):
                return shown
        statuses = {record.degree: record.outcome.status for record in records.values()}
        declared = self._declared_degree(item)
        if declared and (statuses.get(declared) != "refused" or statuses.get(None) == "refused"):
            return declared
        if None not in statuses:
            return None
        # The default's run ended before it had a degree. It stood for the least one that is not too low.
        fitting = (
            degree for degree, status in statuses.items() if status != "refused" or status == statuses[None]
        )
        return min(filter(None, fitting), default=None)

    def _declared_degree(self, item: Cell | Record) -> int | None:
        key = _parameters(item), item.method
        if key not in self._declared:
            self._declared[key] = _declared_default(self.kind, item.parameters, item.method)
        return self._declared[key]


def _parameters(item: Cell | Record) -> Hashable:
    return frozenset(item.parameters.items())


def _task(item: Cell | Record) -> Hashable:
    return _parameters(item), item.planted, item.trial, item.method, item.max_size


def _worth(record: Record) -> tuple[Any, ...]:
    outcome = record.outcome
    return outcome.status not in UNFINISHED, record.attempt, outcome.bound is not None


def _shown_default(name: str, record: Record) -> int | None:
    """The default degree of SoS on the record's instance, where the record tells it."""
    if record.default_degree is not None:
        return record.default_degree
    if record.degree == 2 and record.outcome.status in ANSWERS:  # no degree is lower
        return 2
    identity = record.parameters["n"], record.setting, record.planted, record.trial, record.method
    return record.degree if name == cell_name(*identity, None, record.max_size) else None


def _declared_default(kind: type[Model], parameters: Mapping[str, Any], method: str) -> int | None:
    """The default degree that a baseline's signature or the model states."""
    try:
        if not kind.has_degree(method):
            return None
        if method != "sos":
            default = inspect.signature(kind.baseline(method)).parameters["degree"].default
            if isinstance(default, int):
                return default
        return kind(**parameters).default_degrees().get(method)
    except (InputError, TypeError):  # the user's model has since lost this method or a parameter
        return None


def in_order(records: Iterable[Record]) -> list[Record]:
    def place(record: Record) -> tuple[Any, ...]:
        values = [
            (0, value) if isinstance(value, int | float) else (1, str(value))
            for value in record.parameters.values()
        ]
        setting = setting_text(record.setting)
        return (
            values,
            setting,
            record.method,
            record.degree or 0,
            record.max_size or math.inf,
            record.planted,
            record.trial,
        )

    return sorted(records, key=place)
