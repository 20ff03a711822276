"""The text of results.csv and summary.csv."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from sos.sweeps.record import Outcome, Record, setting_text

_IDENTITY = ("planted", "trial", "method", "degree", "max_size", "seed")
COLUMNS = ("model", "setting", *_IDENTITY, "format_version", *Outcome.__struct_fields__)


def result_row(model: str, record: Record) -> dict[str, Any]:
    return {
        "model": model,
        "setting": setting_text(record.setting),
        **record.parameters,
        **{key: getattr(record, key) for key in _IDENTITY},
        **msgspec.structs.asdict(record.outcome),
        "format_version": record.version,
    }


def to_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    columns.sort(key=lambda name: name == "format_version")  # a table is known by its last column
    text = io.StringIO()
    csv.writer(text).writerows([columns, *(_inert(row.get(key) for key in columns) for row in rows)])
    return text.getvalue()


def _inert(values: Iterable[Any]) -> list[Any]:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return [
        f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
        for value in values
    ]
