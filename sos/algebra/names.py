"""What may name a variable. A name such as x² would be one variable, though it reads as x^2."""

import re
import unicodedata
from itertools import groupby
from typing import Any

from sos.errors import InputError
from sos.text import BLANK_LETTERS, escaped

NAME = re.compile(r"[^\W\d]\w*")


class DeclaredName(str):
    """A name from a file's list of variables. The file formats allow every match of NAME."""

    __slots__ = ()


def _fault(character: str) -> str | None:
    """What a character is called, if a reader would take it for something other than part of a name."""
    category, form = unicodedata.category(character), unicodedata.decomposition(character)
    if character in BLANK_LETTERS or category == "Cf":
        return "an invisible character"
    if form.startswith("<super>"):
        return "a superscript"
    if form.startswith("<fraction>"):
        return "a fraction"
    return "a numeral" if category == "No" and not form.startswith("<sub>") else None


def misleads(text: str) -> bool:
    return not text.isascii() and any(map(_fault, text))


def shown(text: str) -> str:
    """Text with variables' names in it, with each misleading character escaped."""
    return text if text.isascii() else "".join(escaped(c) if _fault(c) else c for c in text)


def shorten(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 4] + " ..."


def respelling(text: str) -> str:
    """What is wrong with a misleading text, and how to write what it seems to say."""
    parts = [""]
    for fault, run in groupby(text, _fault):
        written = "".join(run)
        plain = unicodedata.normalize("NFKC", written).replace("\u2044", "/").replace("\u2212", "-")
        if fault == "a superscript":
            parts.append(f"^{plain}\0" if plain.isalnum() else f"^({plain})\0")
        elif fault == "a fraction" and (whole := re.search(r"\b[0-9]+$", parts[-1])):
            parts[-1] = f"{parts[-1][: whole.start()]}({whole[0]} + {plain})\0"
        elif fault == "a fraction":
            parts.append(f"({plain})\0" if parts[-1].rstrip().endswith(("/", "^")) else f"\0{plain}\0")
        elif fault != "an invisible character":
            parts.append(plain if fault else written)
    # \0 marks where factors may touch, and so need a *.
    advice = re.sub(r"(?<=[\w)])\0+(?=[\w(])", "*", "".join(parts)).replace("\0", "")
    culprit = next(filter(_fault, text))
    fix = f"Write {advice.strip()}" if advice.strip() and not misleads(advice) else "Leave it out"
    return f"'{culprit}' is {_fault(culprit)}, which cannot be part of a name. {fix}"


def require_name(name: Any) -> str:
    if isinstance(name, str) and not isinstance(name, DeclaredName) and misleads(name):
        raise InputError(f"{respelling(name[:60])} in a polynomial; keep other names in 'labels'.")
    if not isinstance(name, str) or not NAME.fullmatch(name):
        raise InputError(
            f"{name!r:.60} cannot name a variable. Use letters, digits and _, not starting with a digit; "
            "keep other names in 'labels'."
        )
    return name
