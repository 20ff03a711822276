"""A sweep's folder. Each finished cell is one file, written atomically; the tables are made from those."""

import dataclasses
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Literal

import filelock
import msgspec
from msgspec.structs import replace

import sos
from sos.errors import InputError
from sos.files import PathLike, write_atomically
from sos.planted.model import Model
from sos.sweeps.grid import Cell, Settings
from sos.sweeps.ownership import TABLES, not_ours, require_own
from sos.sweeps.record import COVERED, FORMAT_VERSION, SIZED_VERSION, Record, Reply, version_for
from sos.sweeps.rows import Rows, in_order
from sos.sweeps.summary import Group, make_groups
from sos.sweeps.tables import result_row, to_csv

_MANIFEST, _LOCK = "sweep.json", ".sos-sweep.lock"
_CELL_NAME = re.compile("[0-9a-f]{20}")
_LIMITS = {"time_limit", "memory_limit"}


class _Manifest(msgspec.Struct):
    format: Literal["sos-sweep"]
    version: int
    settings: dict[str, Any]


class _Version(msgspec.Struct):
    version: int
    format: Literal["sos-sweep"] = "sos-sweep"  # a cell's file has none


@contextmanager
def open_folder(
    path: PathLike, kind: type[Model], settings: Settings, retry: bool, plots: Sequence[str]
) -> Iterator["Folder"]:
    """The folder, with this sweep as its only writer. The system frees the lock if the process is killed."""
    root = Path(path)
    _require_room(root, settings, [*TABLES, *plots])  # first, so that no lock is left
    _make(root)
    lock = filelock.FileLock(root / _LOCK)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout as error:
        raise InputError(
            f"Another sweep is writing to {path}. Wait until it ends, or choose another folder."
        ) from error
    except (OSError, NotImplementedError) as error:  # the second on a file system without locks
        raise InputError(f"Cannot lock {path}: {error}. Choose another folder.") from error
    try:
        yield Folder(root, kind, settings, retry)
    finally:
        lock.release()


def _require_room(root: Path, settings: Settings, outputs: Sequence[str]) -> None:
    taken = [name for name in (*outputs, "cells") if os.path.lexists(root / name)]
    if os.path.lexists(root / _MANIFEST):
        _read(root / _MANIFEST, _Manifest)
    elif taken:
        raise InputError(
            f"{root} has its own {taken[0]} and is not a sweep's folder. Move that away, or choose another."
        )
    require_own(root, outputs)
    for name in ["cells", "certificates"] if settings.certificates else ["cells"]:
        if os.path.lexists(root / name) and not (root / name).is_dir():
            raise not_ours(root / name)


class Folder:
    """The cells finished so far, on disk and in `rows`."""

    def __init__(self, path: Path, kind: type[Model], settings: Settings, retry: bool) -> None:
        self.path, self.settings = path, settings
        manifest, wanted = path / _MANIFEST, dataclasses.asdict(settings)
        files = [file for file in path.glob("cells/*.json") if _CELL_NAME.fullmatch(file.stem)]
        found = _read(manifest, _Manifest).settings if manifest.exists() else None
        for name, value in wanted.items():
            if files and found is not None and found.get(name) != value and not (retry and name in _LIMITS):
                other = "retry the unfinished cells" if name in _LIMITS else "keep the first"
                raise InputError(
                    f"The sweep in {path} has {name} = {found.get(name)}, not {value}. "
                    f"Choose another folder, or {other}."
                )
        self.rows = Rows(kind, {file.stem: _read(file, Record) for file in sorted(files)})
        if found != wanted:
            content = msgspec.json.encode(_Manifest("sos-sweep", FORMAT_VERSION, wanted))
            self._write(_MANIFEST, msgspec.json.format(content))

    def add(self, cell: Cell, reply: Reply) -> None:
        if reply.outcome.status == COVERED:  # only the default degree is news
            for name, record in list(self.rows.at_any_degree(cell).items()):
                if record.degree == reply.default_degree:
                    self._keep(name, replace(record, default_degree=reply.default_degree))
            return
        for key, content in reply.files.items():  # first, so that a record never names a missing file
            stem = cell.name if key == "certificate" else f"{cell.name}-pseudo"
            setattr(reply.outcome, key, self._keep_certificate(stem, content))
        earlier = self.rows.find(cell)
        record = Record(
            version=version_for(cell.max_size),
            sos_version=sos.__version__,
            setting=cell.setting,
            parameters=cell.parameters,
            planted=cell.planted,
            trial=cell.trial,
            method=cell.method,
            degree=cell.degree or reply.default_degree,
            max_size=cell.max_size,
            default_degree=reply.default_degree,
            seed=cell.seed(self.settings.seed),
            attempt=earlier.record.attempt + 1 if earlier else 1,
            outcome=reply.outcome,
        )
        self._keep(cell.name, record)

    def add_settings(self, cells: Iterable[Cell]) -> None:
        """Put each cell that ran under another spelling of its parameters on its own setting's curve too."""
        for cell in cells:
            if cell.name not in self.rows.records:
                row = self.rows.find(cell)
                if row and cell.setting not in row.settings:
                    self._keep(cell.name, replace(row.record, setting=cell.setting))

    def groups(self, empirical_cutoff: bool) -> list[Group]:
        records = (replace(row.record, setting=setting) for row in self.rows for setting in row.settings)
        return make_groups(self.rows.kind, in_order(records), empirical_cutoff)

    def write_results(self) -> list[dict[str, Any]]:
        rows = [result_row(self.settings.model, item) for item in in_order(row.record for row in self.rows)]
        self.write_table("results.csv", rows)
        return rows

    def write_table(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            require_own(self.path, [name])
            self._write(name, to_csv(rows).encode())

    def _keep(self, name: str, record: Record) -> None:
        file, content = f"cells/{name}.json", msgspec.json.encode(record)
        if name not in self.rows.records and os.path.lexists(self.path / file):
            raise not_ours(self.path / file)
        self._write(file, content)
        self.rows.put(name, msgspec.json.decode(content, type=Record))  # just as a resumed run sees it

    def _keep_certificate(self, stem: str, content: bytes) -> str:
        """Write under a free name. A file that is there may be the user's, or an earlier attempt's proof."""
        name, numbers = f"certificates/{stem}.json", count(2)
        while os.path.lexists(path := self.path / name):
            if path.is_file() and path.read_bytes() == content:
                return name
            name = f"certificates/{stem}-{next(numbers)}.json"
        self._write(name, content)
        return name

    def _write(self, name: str, content: bytes) -> None:
        _make((self.path / name).parent)
        write_atomically(self.path / name, content)


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Choose another folder.") from error


def _read(path: Path, kind: type[Any]) -> Any:
    if not path.is_file():
        raise not_ours(path)
    try:
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_Version).version) > SIZED_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this release reads up to "
                f"{SIZED_VERSION}. Upgrade sos, or choose another folder."
            )
        return msgspec.json.decode(content, type=kind)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
        fix = (
            "Delete it or move it away, and its cell runs again"
            if kind is Record
            else "Choose another folder"
        )
        raise InputError(f"Cannot read {path} as a sweep's file: {error}. {fix}.") from error
