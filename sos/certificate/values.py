"""Strict reading of JSON values, and integers packed as base64."""

import base64
import json
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from sos.algebra import Rational
from sos.algebra.names import shorten
from sos.algebra.numbers import MAX_BITS, MAX_DIGITS, parse_number
from sos.certificate.limits import LARGE_FILE, MAX_FILE_BYTES, require_within
from sos.errors import InputError, LimitError
from sos.files import PathLike

_NOUNS = {dict: "an object", list: "a list", str: "text in quotes", int: "an integer", bool: "true or false"}
_DIGITS = f"on the bits of a number ({MAX_DIGITS} digits)"


def malformed(cause: str) -> NoReturn:
    raise InputError(f"Malformed certificate: {cause}.")


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"The key {shorten(repr(key))} is given twice in one JSON object. Keep one.")
    return data


def parse_json(content: bytes, source: str, encoding: str | None = None) -> Any:
    """Without an encoding, any that JSON has is read."""
    try:
        return json.loads(
            content.decode(encoding) if encoding else content, object_pairs_hook=without_repeats
        )
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{source} is not a JSON file in UTF-8: {error}. Save it as one.") from None
    except RecursionError:
        raise LimitError(f"{source} is nested too deeply. A certificate has at most 7 levels.") from None
    except InputError:
        raise
    except ValueError:
        raise LimitError(f"{source} has an integer past the limit of {MAX_DIGITS} digits.") from None


def read_json(path: PathLike, encoding: str | None = None) -> Any:
    try:
        require_within(Path(path).stat().st_size, MAX_FILE_BYTES, "bytes in a file")
        with Path(path).open("rb") as stream:
            content = bytearray()
            while chunk := stream.read(1 << 24):  # a pipe has no size to ask for
                content += chunk
                require_within(len(content), MAX_FILE_BYTES, "bytes in a file")
    except OSError as error:
        raise InputError(f"Cannot read {shorten(str(path), 200)}: {error.strerror}.") from None
    return parse_json(bytes(content), str(path), encoding)


def short_length(data: Any) -> int | None:
    """About the characters of this JSON value without white space, or None if they make a large file."""
    total, waiting = 1, [data]
    while waiting and total < LARGE_FILE:
        item = waiting.pop()
        if isinstance(item, dict | list):
            total += 2 + len(item)
            waiting += [*item, *item.values()] if isinstance(item, dict) else item
        else:
            total += (
                len(item) + 2 if type(item) is str else item.bit_length() // 3 if type(item) is int else 4
            )
    return total if total < LARGE_FILE else None


def typed(value: Any, kind: type, what: str) -> Any:
    if type(value) is not kind:
        malformed(f"{what} must be {_NOUNS[kind]}")
    return value


def fields(
    value: Any, what: str, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Any]:
    """An object with all of the required keys and no unknown ones."""
    for key in typed(value, dict, what):
        if key not in required and key not in optional:
            malformed(
                f"{what} has the unknown key {shorten(repr(key))}; use {', '.join([*required, *optional])}"
            )
    for key in required:
        if key not in value:
            malformed(f"{what} lacks the key {key!r}")
    return value


def read_number(value: Any) -> Rational:
    if type(value) is str:
        return parse_number(value)
    if isinstance(value, float):
        malformed(
            f'{value} is a floating-point number. Write exact numbers in quotes, like "1/3" or "0.25", or '
            "make an exact certificate from the floats with: sos repair FILE -o OUT"
        )
    if type(value) is not int:
        malformed("each number or polynomial must be an integer or text in quotes")
    require_within(value.bit_length(), MAX_BITS, _DIGITS)
    return Rational(value)


def write_number(value: Rational) -> str:
    """Text that `read_number` reads back."""
    text = str(value)
    if len(text) > MAX_DIGITS:
        parse_number(text)
    return text


def pack(integers: np.ndarray) -> dict[str, Any]:
    """Integers of the least width that holds them all, in little-endian two's complement."""
    width = max(int(integers.max(initial=0)), ~int(integers.min(initial=0))).bit_length() // 8 + 1
    if width <= 8:
        data = (
            np.ascontiguousarray(integers.ravel(), "<i8").view(np.uint8).reshape(-1, 8)[:, :width].tobytes()
        )
    else:
        data = b"".join(value.to_bytes(width, "little", signed=True) for value in integers.ravel())
    return {"width": width, "base64": base64.b64encode(data).decode()}


def unpack(value: Any, what: str) -> np.ndarray:
    """Packed integers as int64 or, if they are wider, as Python integers."""
    width = typed(fields(value, what, ("width", "base64"))["width"], int, "a width")
    require_within(8 * (width - 1), MAX_BITS, _DIGITS)
    text = typed(value["base64"], str, "base64")
    try:
        data = base64.b64decode(text, validate=True)
    except ValueError:
        malformed(f"{what} is not valid base64")
    if base64.b64encode(data).decode() != text:
        malformed(f"{what} is not valid base64: it has surplus padding or bits")
    if width < 1 or len(data) % width:
        malformed(f"{what} does not hold a whole number of integers of width {width}")
    if width > 8:
        starts = range(0, len(data), width)
        return np.array([int.from_bytes(data[k : k + width], "little", signed=True) for k in starts], object)
    octets = np.zeros((len(data) // width, 8), np.uint8)
    octets[:, 8 - width :] = np.frombuffer(data, np.uint8).reshape(-1, width)
    return octets.view("<i8").ravel() >> (64 - 8 * width)  # the shift extends the sign
