"""The cells of a sweep. A cell's seed and name come from what it is, never from when or where it runs."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from sos.errors import InputError, LimitError
from sos.planted.model import Model
from sos.planted.parameters import field_named, number_type, require_count, require_degree, scales_with_n
from sos.relaxation.size import require_max_size

MAX_CELLS = 1_000_000

Scalar = str | int | float | bool | None


@dataclass(frozen=True)
class Settings:
    """What all the cells of a folder have in common."""

    model: str
    seed: int
    solver: str
    gap: float
    certificates: bool
    time_limit: float | None
    memory_limit: float | None


@dataclass(frozen=True, eq=False)
class Cell:
    """One method on one instance."""

    model: Model
    setting: dict[str, Scalar]  # the parameters that were asked for, n aside; a power of n stays as text
    planted: bool
    trial: int
    method: str
    degree: int | None  # None for the method's default
    max_size: int | None = None
    covered: frozenset[int] = frozenset()  # degrees that have their own cell, should the default be one

    @cached_property
    def parameters(self) -> dict[str, Scalar]:
        return self.model.parameters()

    @cached_property
    def name(self) -> str:
        return cell_name(
            self.model.n, self.setting, self.planted, self.trial, self.method, self.degree, self.max_size
        )

    def seed(self, base: int) -> int:
        """Shared by all methods and degrees, so they meet one instance. It fits a spreadsheet's digits."""
        return int(_digest([base, self.model.title(), self.parameters, self.planted, self.trial])[:12], 16)


def cell_name(
    n: Scalar,
    setting: dict[str, Scalar],
    planted: bool,
    trial: int,
    method: str,
    degree: int | None,
    max_size: int | None = None,
) -> str:
    return _digest([n, setting, planted, trial, method, degree, *filter(None, [max_size])])[:20]


def _digest(identity: list[Any]) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()


def listed(values: Any, name: str) -> list[Any]:
    """One axis of the grid, from a single value or several."""
    axis = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not axis:
        raise InputError(f"{name} has no values. Give at least one.")
    return axis


def make_cells(
    kind: type[Model],
    n: Any,
    parameters: Mapping[str, Any],
    degree: Any,
    methods: Any,
    planted: Any,
    trials: int,
    max_size: Any = None,
) -> list[Cell]:
    """Every cell of the grid once, smallest first. A bad value is refused here, before anything runs."""
    axes = {field_named(kind, name).name: listed(values, name) for name, values in parameters.items()}
    degrees = [None if value is None else require_degree(value) for value in listed(degree, "degree")]
    limits = [None if value is None else require_max_size(value) for value in listed(max_size, "max_size")]
    solvers = [
        (method, value, limit)
        for method in listed(methods, "methods")
        for value in (degrees if kind.has_degree(method) else [None])
        for limit in (limits if method == "sos" else [None])
    ]
    laws, sizes = listed(planted, "planted"), listed(n, "n")
    if any(law not in (False, True) for law in laws):
        raise InputError("planted must be False, True or both.")
    count = require_count(trials, "trials", 1) * math.prod(map(len, [sizes, solvers, laws, *axes.values()]))
    if count > MAX_CELLS:
        raise LimitError(f"The grid has {count:,} cells, past the limit of {MAX_CELLS:,}. Use fewer values.")
    cells = (
        Cell(model, setting, bool(law), trial, method, value, limit)
        for model, setting in sorted(_models(kind, sizes, axes), key=lambda pair: pair[0].n)
        for (method, value, limit), trial, law in product(solvers, range(trials), laws)
    )
    return list({cell.name: cell for cell in cells}.values())


def _models(
    kind: type[Model], sizes: list[Any], axes: Mapping[str, list[Any]]
) -> Iterator[tuple[Model, dict[str, Scalar]]]:
    for size, *values in product(sizes, *axes.values()):
        asked = dict(zip(axes, values, strict=True))
        if missing := [field.name for field in dataclasses.fields(kind)[1:] if _is_required(field, asked)]:
            raise InputError(f"The parameter {missing[0]!r} has no default. Give it a value.")
        model, setting = kind(n=size, **asked), {}
        for name, value in model.parameters().items():
            if not isinstance(value, Scalar):
                raise InputError(f"A sweep records its parameters, so {name!r} must be a number or text.")
            field = field_named(kind, name)
            if number_type(field) and scales_with_n(asked.get(name)):
                setting[name] = asked[name].replace(" ", "")
            elif asked.get(name) is not None and value != field.default:
                setting[name] = value
        yield model, setting


def _is_required(field: dataclasses.Field[Any], asked: Mapping[str, Any]) -> bool:
    return field.name not in asked and field.default is field.default_factory is dataclasses.MISSING
