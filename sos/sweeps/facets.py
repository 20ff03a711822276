"""How the groups of a sweep are shared out among a plot's axes, panels and curves."""

from collections.abc import Sequence
from typing import Any

from sos.planted.parameters import field_named, number_type
from sos.sweeps import words
from sos.sweeps.drawing import is_wide, scale, some
from sos.sweeps.ownership import MAX_PANELS
from sos.sweeps.summary import Group, split


def varying(groups: Sequence[Group]) -> list[str]:
    """The numeric axes of the grid: n first, and the signal strength last."""
    if not groups:
        return []
    kind = groups[0].kind
    names = [
        name
        for name in words.given(groups, [], shared=False)
        if number_type(field_named(kind, name))
        and all(group.parameters.get(name) is not None for group in groups)
    ]
    return sorted(names, key=lambda name: name == kind.strength)


def abscissa(groups: Sequence[Group]) -> str:
    """n, unless there is only one size and something else varies."""
    names = varying(groups)
    return "n" if "n" in names or not names else names[-1]


def facets(
    groups: Sequence[Group], axes: Sequence[str], most: int = MAX_PANELS
) -> tuple[dict[str, list[Group]], str]:
    """The groups that differ only along these axes, under their titles, and a note if some are left out."""
    names = words.given(groups, axes, shared=False)
    ordered = sorted(
        groups,
        key=lambda group: [_order(group.asked.get(name), group.parameters.get(name)) for name in names],
    )
    parts = split(ordered, lambda group: words.setting(group, names))
    note = f"{most} of {len(parts)} settings are shown." if len(parts) > most else ""
    return {title: parts[title] for title in some(parts, most)}, note


def _order(asked: Any, value: Any) -> tuple[int, Any]:
    """By the value used, so that powers of n come in order of size."""
    return (0, value) if isinstance(value, int | float) else (1, str(asked))


def series(groups: Sequence[Group]) -> dict[str, list[Group]]:
    """The groups of each method under its name, SoS first."""
    ordered = sorted(
        groups,
        key=lambda group: (
            group.method != "sos",
            group.method,
            group.degree or 0,
            group.max_size or float("inf"),
        ),
    )
    return split(ordered, words.method)


def parameter_axis(axes: Any, side: str, name: str, groups: Sequence[Group]) -> None:
    values = [group.parameters[name] for group in groups]
    is_ragged = (
        name != "n"
        and side == "y"
        and any(group.setting.get(name) != group.parameters[name] for group in groups)
    )
    ticks = () if is_ragged and isinstance(values[0], float) else values
    scale(axes, side, words.parameter(groups[0].kind, name), is_wide(values), ticks)
