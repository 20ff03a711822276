"""The trials of each method at each point of the grid, and how often it tells the two laws apart."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from sos.planted.decisions import direction, sos_statistic
from sos.planted.model import Model
from sos.planted.statistics import Estimate, mean, proportion
from sos.sweeps.grid import Scalar
from sos.sweeps.record import UNFINISHED, Outcome, Record, setting_text, version_for

_FALSE_ALARMS = 0.05
LAWS = {"null": False, "planted": True}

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

    kind: type[Model]
    setting: dict[str, Scalar]
    parameters: dict[str, Any]
    method: str
    degree: int | None
    records: list[Record]
    max_size: int | None
    empirical: bool  # whether `success` is that of the test against the null trials' cutoff

    @property
    def asked(self) -> dict[str, Any]:
        return {"n": self.parameters["n"], **self.setting}

    def values(self, column: str, planted: bool | None = None) -> list[Any]:
        outcomes = (record.outcome for record in self.records if planted in (None, record.planted))
        return [value for outcome in outcomes if (value := getattr(outcome, column)) is not None]

    def average(self, column: str, planted: bool | None = None) -> Estimate | None:
        values = self.values(column, planted)
        return mean(values) if values else None

    @cached_property
    def success(self) -> Estimate | None:
        """The power of a test that seldom errs on the other law.

        If the test is empirical, it is the share of planted trials whose statistic passes that of 95% of
        the null trials. Otherwise it is the share of null trials that are refuted.
        """
        if not self.empirical:
            hits = [not planted for planted in self.values("says_planted", False)]
        elif null := [high for _, high in self._statistics(False)]:
            level = float(np.quantile(null, 1 - _FALSE_ALARMS, method="higher"))
            hits = [low > level for low, high in self._statistics(True) if (low > level) == (high > level)]
        else:
            return None
        return proportion(int(sum(hits)), len(hits)) if hits else None

    def _statistics(self, planted: bool) -> Iterator[tuple[float, float]]:
        """The range of each trial's statistic, larger if planted. Only a solve cut short leaves it open."""
        if self.method != "sos":
            yield from ((value, value) for value in self.values("statistic", planted))
            return
        sign = self._direction
        for outcome in (record.outcome for record in self.records if record.planted == planted):
            if (high := sos_statistic(outcome.bound, outcome.says_planted, sign)) is not None:
                low = outcome.pseudo_value if outcome.status in UNFINISHED and math.isfinite(high) else high
                yield -math.inf if low is None else sign * low, sign * high

    @cached_property
    def shown_direction(self) -> int | None:
        """1 if the program maximises and -1 if it minimises. Records do not say, but nearly all show it."""
        return next(filter(None, (_shown_direction(record.outcome) for record in self.records)), None)

    @cached_property
    def _direction(self) -> int:
        bounded = [record for record in self.records if record.outcome.bound is not None]
        if self.shown_direction or not bounded:
            return self.shown_direction or 1  # verdicts alone compare alike in either sense
        return direction(self.kind(**self.parameters).sample(bounded[0].seed, bounded[0].planted).problem)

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
            **{f"{law}_bound": self.values("bound", planted) for law, planted in LAWS.items()},
            "overlap": self.values("overlap"),
            "seconds": self.values("seconds"),
            **{
                f"{law}_{column}": self.values(column, planted)
                for column in ("pseudo_value", "best_value")
                for law, planted in LAWS.items()
            },
        }
        row |= {key: float(np.mean(values)) if values else None for key, values in means.items()}
        test = "empirical cutoff" if self.empirical else "refutation"
        return row | {"success_test": test, "format_version": version_for(self.max_size)}


def _shown_direction(outcome: Outcome) -> int | None:
    """The threshold lies below an upper bound just if it is not ruled out, and a pseudo-value always does."""
    for value, is_allowed in ((outcome.threshold, outcome.says_planted), (outcome.pseudo_value, True)):
        if outcome.bound is None or value is None or is_allowed is None:
            continue
        if not math.isclose(outcome.bound, value):
            return 1 if (outcome.bound > value) == is_allowed else -1
    return None


def make_groups(kind: type[Model], records: Iterable[Record], empirical_cutoff: bool) -> list[Group]:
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
        Group(
            kind,
            part[0].setting,
            part[0].parameters,
            method,
            degree,
            part,
            size,
            empirical_cutoff or method != "sos",
        )
        for (_, _, method, degree, size), part in parts.items()
    ]
