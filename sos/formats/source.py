"""A file's bytes and numbered lines, and the errors that name a line."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from sos.algebra import Rational
from sos.algebra.numbers import parse_number
from sos.algebra.polynomial import shorten
from sos.errors import InputError, LimitError, SosError
from sos.files import PathLike
from sos.problems.parts import note

MAX_BYTES = 1 << 29  # after decompression


@dataclass(frozen=True)
class Source:
    data: bytes
    path: str = ""

    @staticmethod
    def read(path: PathLike) -> "Source":
        """The whole content at once, since a pipe can be read only once."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Expected a path, not {type(path).__name__}. See sos.problems for Python data.")
        try:
            with open(path, "rb") as file:
                packed = file.peek(2).startswith(b"\x1f\x8b")
                data = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path}: The gzip file is damaged ({error}). Get a complete copy.") from error
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Check the path.") from error
        require_bytes(len(data))
        if not data.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"):
            raise InputError(f"{path}: The file is empty.")
        return Source(data, os.fspath(path))

    @property
    def suffix(self) -> str:
        return Path(self.path.lower().removesuffix(".gz")).suffix[1:]

    @cached_property
    def text(self) -> str:
        """The text, with every kind of line end as a newline."""
        from bs4.dammit import UnicodeDammit  # slow to import

        # The first encoding that fits is taken. Latin-1 always does, so nothing is left to statistics.
        encodings = [json.detect_encoding(self.data), "windows-1252", "latin-1"]
        text = UnicodeDammit(self.data, user_encodings=encodings).unicode_markup or ""
        if "\0" in text.rstrip("\0"):
            raise InputError("The file is not text, or is cut inside a character. Save it as UTF-8.")
        return text.rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")

    def lines(self, comment: str | tuple[str, ...] = ()) -> Iterator[tuple[int, list[str]]]:
        """The number and the words of each line that is neither blank nor a comment."""
        for number, line in enumerate(self.text.split("\n"), 1):
            if (words := line.split()) and not words[0].startswith(comment):
                yield number, words


def require_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise LimitError(f"The content passes the limit of {MAX_BYTES >> 20} MiB. Use a smaller instance.")


def fail(line: int, cause: str) -> NoReturn:
    raise InputError(f"Line {line}: {cause}" if line else cause)


@contextmanager
def refusing(errors: type[Exception] | tuple[type[Exception], ...], message: str) -> Iterator[None]:
    """Turn a library's errors into ours. Its own words take the place of {} in the message."""
    try:
        yield
    except SosError:
        raise
    except errors as error:
        raise InputError(message.format(error)) from error


def integers(line: int, words: list[str]) -> list[int]:
    try:
        return list(map(int, words))
    except ValueError:
        fail(line, f"expected whole numbers but found {shorten(' '.join(words))!r}.")


def number(line: int, word: str) -> Rational:
    try:
        return parse_number(word)
    except SosError as error:
        raise type(error)(f"Line {line}: {error}") from error


def check_count(line: int, what: str, declared: int, found: int, *other_counts: int) -> None:
    """Too few items mean a cut file. Too many lose nothing, and published files have such headers."""
    counts = f"the header announces {declared} {what}, but the file holds {found}."
    if declared > found and declared not in other_counts:
        fail(line, f"{counts} Get the complete file, or correct the header.")
    if declared < found and declared not in other_counts:
        note(f"Line {line}: {counts} All were read.")
