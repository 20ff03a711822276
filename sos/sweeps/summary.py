"""The trials of each method at each point of the grid, and how often it tells the two laws apart."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from sos.planted.statistics import Estimate, mean, proportion
from sos.sweeps.grid import Scalar
from sos.sweeps.record import UNFINISHED, Record, setting_text, version_for

_FALSE_ALARMS = 0.05

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def split(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return dict(parts)


@dataclass(frozen=True, eq=False)
class Group:
    """The null and planted trials of one method and degree on one model."""

    setting: dict[str, Scalar]
    parameters: dict[str, Any]
    method: str
    degree: int | None
    records: list[Record]
    max_size: int | None = None

    @property
    def label(self) -> str:
        name = "SoS" if self.method == "sos" else self.method
        name = name if self.degree is None else f"{name}, degree {self.degree}"
        return name if self.max_size is None else f"{name}, {self.max_size} rows"

    def values(self, column: str, planted: bool | None = None) -> list[Any]:
        outcomes = (record.outcome for record in self.records if planted in (None, record.planted))
        return [value for outcome in outcomes if (value := getattr(outcome, column)) is not None]

    def average(self, column: str, planted: bool | None = None) -> Estimate | None:
        values = self.values(column, planted)
        return mean(values) if values else None

    @cached_property
    def success(self) -> Estimate | None:
        """The power of a test that seldom errs on the other law.

        For SoS it is the share of null trials that are refuted. For a baseline it is the share of planted
        trials whose statistic exceeds that of 95% of the null trials.
        """
        if self.method == "sos":
            hits = [not planted for planted in self.values("says_planted", False)]
        elif null := self.values("statistic", False):
            level = np.quantile(null, 1 - _FALSE_ALARMS, method="higher")
            hits = [value > level for value in self.values("statistic", True)]
        else:
            return None
        return proportion(int(sum(hits)), len(hits)) if hits else None

    def to_row(self) -> dict[str, Any]:
        row = {
            "setting": setting_text(self.setting),
            **self.parameters,
            "method": self.method,
            "degree": self.degree,
            "max_size": self.max_size,
        }
        row |= {
            "cells": len(self.records),
            "unfinished": sum(status in UNFINISHED for status in self.values("status")),
        }
        row |= dict(zip(("success", "success_low", "success_high"), self.success or [None] * 3, strict=True))
        means = {
            "null_bound": self.average("bound", False),
            "planted_bound": self.average("bound", True),
            "overlap": self.average("overlap"),
            "seconds": self.average("seconds"),
        }
        return (
            row
            | {key: item and item.value for key, item in means.items()}
            | {"format_version": version_for(self.max_size)}
        )


def make_groups(records: Iterable[Record]) -> list[Group]:
    parts = split(
        records,
        lambda item: (
            item.parameters["n"],
            setting_text(item.setting),
            item.method,
            item.degree,
            item.max_size,
        ),
    )
    return [
        Group(part[0].setting, part[0].parameters, part[0].method, part[0].degree, part, part[0].max_size)
        for part in parts.values()
    ]
