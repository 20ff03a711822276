"""Which tables and plots are a sweep's own. Their content tells, so that no list of them can go stale."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from sos.errors import InputError
from sos.files import require_writable

MAX_PANELS = 12  # of one figure; also the most figures of one phase diagram
TABLES = {"results.csv": b"model,setting,", "summary.csv": b"setting,n,"}  # how their headers begin
PLOTS = (
    *(f"{name}.png" for name in ("time", "bound", "degree", "success")),
    *(
        f"phase-{measure}{number}.png"
        for measure in ("success", "overlap")
        for number in ("", *(f"-{i + 1}" for i in range(MAX_PANELS)))
    ),
)
SIZE_PLOT = "size.png"  # only a sweep over max_size needs this name
_MAX_HEADER, _MAX_DRAWING = 100_000, 100_000_000  # bytes
BLANK_SEAL = "sos sweep " + "0" * 64
_SEAL = re.compile(b"sos sweep [0-9a-f]{64}")


def signature(name: str) -> dict[str, str]:
    """A plot's PNG metadata. It holds the name, so that a copy under another name is the user's."""
    return {"Software": "sos sweep", "Title": name}


def sealed(name: str, content: bytes) -> bytes:
    """A PDF or SVG with a hash of its name and content in place of its seal.

    Editors keep a drawing's metadata, so only a hash tells a file that the user has worked on.
    """
    digest = hashlib.sha256(name.encode() + _SEAL.sub(BLANK_SEAL.encode(), content)).hexdigest()
    return _SEAL.sub(f"sos sweep {digest}".encode(), content)


def is_free(path: Path) -> bool:
    """Whether the name is unused, or is that of a table or plot which a sweep wrote."""
    return not os.path.lexists(path) or _is_own(path)


def require_own(folder: Path, names: Iterable[str]) -> None:
    """Refuse unless each of these tables and plots is absent, or is one that a sweep wrote."""
    for path in (folder / name for name in names):
        if not is_free(path):
            raise not_ours(path)
        if os.path.lexists(path):
            require_writable(path)


def not_ours(path: Path) -> InputError:
    return InputError(
        f"The sweep needs the name {path}, and did not write what is there. "
        "Move or rename it, or choose another folder."
    )


def _is_own(path: Path) -> bool:
    test = {".csv": _is_own_table, ".png": _is_own_plot}.get(path.suffix, _is_own_drawing)
    try:
        return path.is_file() and test(path)
    except (OSError, ValueError, SyntaxError):  # Pillow raises all three for what is no PNG
        return False


def _is_own_table(path: Path) -> bool:
    with path.open("rb") as stream:
        header = stream.readline(_MAX_HEADER).rstrip()
    return header.startswith(TABLES[path.name]) and header.endswith(b",format_version")


def _is_own_drawing(path: Path) -> bool:
    with path.open("rb") as stream:
        content = stream.read(_MAX_DRAWING)
    return bool(_SEAL.search(content)) and sealed(path.name, content) == content


def _is_own_plot(path: Path) -> bool:
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as image:
        facts, (width, height) = image.info, image.size
    if signature(path.name).items() <= facts.items():
        return True
    # Release 0.1.0 did not sign its plots. Their sizes, which are none of matplotlib's own, tell them.
    # Some versions of matplotlib round a side down by one pixel.
    return (
        str(facts.get("Software")).startswith("Matplotlib")
        and any(side - width in (0, 1) for side in (660, 840, 1260))
        and height > 400
        and (110 - height) % 350 in (0, 1)
    )
