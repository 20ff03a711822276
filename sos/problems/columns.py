"""What a column or an edge attribute stands for. Files and Python objects follow the same rules."""

import re
import shlex
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sos.algebra.numbers import is_number, to_floats
from sos.algebra.polynomial import shorten
from sos.errors import InputError

AUTO = "auto"  # the weight is whatever is named so; None or "none" is no weight, as in networkx

_WEIGHT = re.compile(r".*\bweights?\b.*|w|wt|value")
_BOOKKEEPING = re.compile(r"(.* )?(id|key|label|type|name|timeset)|(igraph )?index|unnamed \d+|")
_LABEL = re.compile(
    r"(.* )?(id|idx|timestamp|date|datetime|(?<!per )year|code|no|nr|number)|(id|timestamp|date|year) .*"
    r"|index|row|key|time|epoch|month|week|day|class|label|target|group|cluster|category|subject|sample|zip"
    r"|unnamed \d+"
)
_QUANTITY = re.compile(
    r"([a-z]+[=:])?[-+\u2212($\u20ac\u00a3 ]*[.,]?\d[\d.,'\u2019_\s]*([eE][-+]?\d+|/\d+)?"
    r"\s?([%)$\u20ac\u00a3]|[^\W\d]{0,4})"
)


def words(name: Hashable) -> str:
    """A name in lower-case words: "sample id" for SampleID and for sample_id."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()))


def is_quantity(value: Any) -> bool:
    """Whether this is a number, even one with a unit or a key, such as $5, 12 km or cost=5."""
    if isinstance(value, str):
        return _QUANTITY.fullmatch(value) is not None
    return is_number(value) and not isinstance(value, bool | np.bool_)


def is_bookkeeping(name: Hashable) -> bool:
    return _BOOKKEEPING.fullmatch(words(name)) is not None


def numeric_names(columns: Mapping[Any, Iterable[Any]]) -> list[Any]:
    """The columns that could be weights."""
    return [name for name in columns if not is_bookkeeping(name) and any(map(is_quantity, columns[name]))]


def named_weight(columns: Mapping[Any, Iterable[Any]]) -> Any:
    """The one column whose name says that it is the weight, or None."""
    named = [name for name in columns if words(name) == "weight"]
    named = named or [name for name in numeric_names(columns) if _WEIGHT.fullmatch(words(name))]
    return named[0] if len(named) == 1 else None


def choose_weight(columns: Mapping[Any, Iterable[Any]], weight: Any, in_python: bool = False) -> Any:
    """The name of the column that holds the weights, or None. Numbers of unknown meaning get a question."""
    if weight in (None, "none"):
        return None
    if weight != AUTO:
        if weight not in columns:
            known = shorten(", ".join(map(repr, [*columns, "none"])), 200)
            raise InputError(f"The edges have no {weight!r}. As their weight, choose from: {known}.")
        return weight
    if (named := named_weight(columns)) is None and (numeric := numeric_names(columns)):
        use = f"weight={numeric[0]!r}" if in_python else f"--weight {shlex.quote(numeric[0])}"
        raise InputError(
            f"The numbers in {shorten(' or '.join(map(repr, numeric)), 200)} may be the edges' weights. "
            f"Pass {use} to use them, or {'weight=None' if in_python else '--weight none'} for weights of 1."
        )
    return named


def label_columns(table: np.ndarray, names: Sequence[Hashable] | None) -> list[int]:
    """The places in a table of exact samples that may hold a row number, a time or a class.

    Among measurements, such a column would silently take over the covariance.
    """
    height, width = table.shape
    whole = [all(value.q == 1 for value in column) for column in table.T]
    found = []
    for place, column in enumerate(table.T):
        values = np.clip(to_floats(column), -1e300, 1e300)
        steps, low, high, distinct = np.diff(values), values.min(), values.max(), len(set(values.tolist()))
        ordered = bool((steps > 0).all() or (steps < 0).all())
        at_edge = place in (0, width - 1)
        named = names is not None and _LABEL.fullmatch(words(names[place])) and (whole[place] or ordered)
        counts = at_edge and height > 1 + low and low in (0, 1) and (steps == 1).all()
        even = height >= 5 and ordered and np.allclose(steps, steps[0], rtol=1e-6, atol=0)
        serial = height >= 10 and whole[place] and (ordered or high - low + 1 == distinct == height)
        dated = low < high and ((whole[place] and low >= 1900 and high <= 2100) or low > max(1e7, 0.8 * high))
        coded = at_edge and whole[place] and not all(whole) and 1 < distinct <= min(10, height / 3)
        if named or counts or even or serial or dated or coded:
            found.append(place)
    return found
