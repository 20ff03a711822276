"""Writing files. A regular file is replaced atomically and keeps its mode; a stream is written in place."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sos.errors import InputError

PathLike = str | os.PathLike[str]

STDOUT, STDERR = 1, 2
_DESCRIPTOR_FOLDERS = ("/dev/fd", "/proc/self/fd")
_MAX_LINKS = 40


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Write `content`, text as UTF-8. A reader of a regular file sees the old or the new, never a part."""
    data = content.encode() if isinstance(content, str) else content
    require_writable(path)
    with _explained(path):
        if (descriptor := descriptor_of(path)) is not None:
            for printed in filter(None, (sys.stdout, sys.stderr)):
                printed.flush()  # what was printed first comes first
            # Opening the path anew would empty a file that the shell has opened for appending.
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(data)
        elif (old := _status(path)) and not stat.S_ISREG(old.st_mode):
            Path(path).write_bytes(data)
        else:
            _replace(Path(path).resolve(), data, old)


def require_writable(path: PathLike) -> None:
    """Refuse a path that `write_atomically` could not write, without touching it."""
    with _explained(path):
        if (descriptor := descriptor_of(path)) is not None:
            os.write(descriptor, b"")  # fails unless it is open for writing
            return
        old, folder = _status(path), Path(path).resolve().parent
        if os.path.basename(path) in ("", ".") or (old and stat.S_ISDIR(old.st_mode)):
            raise InputError(f"Cannot write {os.fspath(path)!r}: it is a folder. Give the name of a file.")
        if old and not (old.st_mode & 0o222 and os.access(path, os.W_OK)):  # root has access to anything
            raise InputError(
                f"Cannot write {path}: it is read-only. Make it writable, or choose another path."
            )
        if old and not stat.S_ISREG(old.st_mode):
            return
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: the folder {folder} does not exist. Create it first.")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"Cannot write {path}: permission denied. Choose another path.")


def descriptor_of(path: PathLike) -> int | None:
    """The descriptor that a path like /dev/stdout names, or the standard one that is redirected to it."""
    folders, link = set(map(os.path.realpath, _DESCRIPTOR_FOLDERS)), Path(path)
    for _ in range(_MAX_LINKS):
        if re.fullmatch("[0-9]{1,9}", link.name) and os.path.realpath(link.parent) in folders:
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    redirected = (number for number in (STDOUT, STDERR) if os.path.isfile(path) and is_same(path, number))
    return next(redirected, None)


def is_same(first: PathLike | int, second: PathLike | int) -> bool:
    """Whether two paths or descriptors lead to one file that exists."""
    try:
        return os.path.samestat(os.stat(first), os.stat(second))
    except OSError:
        return False


def _status(path: PathLike) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _replace(target: Path, data: bytes, old: os.stat_result | None) -> None:
    draft = target.parent / f".{secrets.token_hex(8)}.tmp"
    mode = 0o600 if old else 0o666  # whoever opened a laxer draft could read it later
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            if old:
                _copy_access(target, draft, old)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(target: Path, draft: Path, old: os.stat_result) -> None:
    """Give the draft the target's owner, group and permissions, as far as the system allows."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    with suppress(OSError):  # some file systems have no modes
        if draft.stat().st_gid == old.st_gid:
            shutil.copystat(target, draft)  # with any access control list
        else:  # the rights of one group must not pass to another
            draft.chmod(stat.S_IMODE(old.st_mode) & ~stat.S_IRWXG)


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) and is_same(path, STDOUT):
            raise  # as from `print`: a reader like `head` has seen enough
        cause = "it is not open for writing" if error.errno == errno.EBADF else error.strerror
        raise InputError(f"Cannot write {path}: {cause}. Choose another path.") from error
