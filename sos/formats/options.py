"""The choices that settle an ambiguous file. Each is also an option of the command line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sos.algebra.polynomial import shorten
from sos.errors import InputError
from sos.problems.columns import AUTO

Columns = str | Sequence[str | int] | None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. Columns go by name, by number from 1, by a range such as "1-13", or as "all"."""

    format: str | None = None  # one of FORMATS; by default told from the content, then the suffix
    columns: Columns = None  # the columns to use
    drop_columns: Columns = None  # the columns to leave out
    weight: str | int | None = AUTO  # the column or attribute that holds the edges' weights; "none" or None
    header: bool | None = None  # whether the first row holds the columns' names
    decimal: str | None = None  # the decimal mark, "." or ","; the other may then separate thousands
    item: str | int | None = None  # which graph (from 1) or array (by name) of a file that holds several

    def __post_init__(self) -> None:
        if self.weight == "none":
            object.__setattr__(self, "weight", None)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")

    def refuse(self, name: str, *unused: str) -> None:
        """Stop at an option that this format has no use for. Any graph can do without its weights."""
        for option in unused:
            if getattr(self, option) not in (None, getattr(ReadOptions, option)):
                flag = option.replace("_", "-")
                raise InputError(f"--{flag} does not apply to a file in the format {name}. Leave it out.")

    def choose(self, items: Sequence[Any], what: str) -> Any:
        """The chosen item of a file: a name as it is, anything else by its number."""
        names = [item if isinstance(item, str) else str(i) for i, item in enumerate(items, 1)]
        if not names:
            raise InputError(f"The file holds no {what}.")
        if self.item is None and len(names) == 1:
            return items[0]
        if str(self.item) in names:
            return items[names.index(str(self.item))]
        listed = ", ".join(names[:8]) + (f", ..., {names[-1]}" if len(names) > 8 else "")
        raise InputError(f"The file holds these {what}: {listed}. Choose one with --item.")

    def places(self, names: Sequence[str] | None, width: int) -> list[int]:
        """The columns to use."""
        dropped = set(select(self.drop_columns, names, width))
        return [i for i in select(self.columns or "all", names, width) if i not in dropped]


def select(wanted: Columns, names: Sequence[str] | None, width: int) -> list[int]:
    """The places of columns given by name, by number from 1, by range, or as "all"."""
    whole = isinstance(wanted, str) and wanted in (names or ())
    items = [wanted] if whole else wanted.split(",") if isinstance(wanted, str) else wanted or ()
    places: list[int] = []
    for text in (str(item).strip() for item in items):
        span = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", text)
        if span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= width:
            places += range(int(span[1]) - 1, int(span[2] or span[1]))
        elif names and text in names:
            places.append(names.index(text))
        elif text == "all":
            places += range(width)
        else:
            known = f", or a name: {shorten(', '.join(names), 200)}" if names else ""
            raise InputError(f"There is no column {text!r}. Give a number from 1 to {width}{known}.")
    return list(dict.fromkeys(places))
