"""What is kept of a cell."""

import msgspec

from sos.sweeps.grid import Scalar

FORMAT_VERSION, SIZED_VERSION = 1, 2  # the second only where a cell has a max_size

ANSWERS = ("bounded", "infeasible", "not_refuted", "no_bound", "computed")
COVERED = "covered"  # in a reply only: the default degree proved to be that of another cell
# A cell with one of these statuses says something about the run, not about the instance.
UNFINISHED = ("time_limit", "memory_limit", "too_large", "killed", "error")


class Outcome(msgspec.Struct, kw_only=True):
    """What running a cell showed. The fields are columns of results.csv, in this order."""

    status: str
    bound: float | None = None
    pseudo_value: float | None = None
    estimate: float | None = None
    best_value: float | None = None
    threshold: float | None = None
    says_planted: bool | None = None
    statistic: float | None = None
    overlap: float | None = None
    pseudo_overlap: float | None = None
    matrix_size: int | None = None
    seconds: float | None = None
    memory_mb: float | None = None
    certificate: str | None = None
    pseudo_certificate: str | None = None
    reason: str = ""


class Record(msgspec.Struct, kw_only=True):
    """The file of one cell. Later releases may add fields, which a reader ignores."""

    version: int
    sos_version: str
    setting: dict[str, Scalar]
    parameters: dict[str, Scalar]
    planted: bool
    trial: int
    method: str
    degree: int | None
    max_size: int | None = None
    default_degree: int | None = None  # of SoS on this instance
    seed: int
    attempt: int = 1  # counts retries, under any spelling of the cell
    outcome: Outcome


class Reply(msgspec.Struct):
    """What a worker sends back. Files travel as bytes, so a cluster needs no shared disk."""

    outcome: Outcome
    files: dict[str, bytes] = {}
    default_degree: int | None = None


def version_for(max_size: int | None) -> int:
    return FORMAT_VERSION if max_size is None else SIZED_VERSION


def setting_text(setting: dict[str, Scalar]) -> str:
    parts = (
        f"{name}={value:.12g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in sorted(setting.items())
    )
    return " ".join(parts)
