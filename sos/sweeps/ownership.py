"""Which tables and plots are a sweep's own. Their content tells, so that no list of them can go stale."""

import os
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
_MAX_HEADER = 100_000  # bytes


def signature(name: str) -> dict[str, str]:
    """A plot's PNG metadata. It holds the name, so that a copy under another name is the user's."""
    return {"Software": "sos sweep", "Title": name}


def require_own(folder: Path, names: Iterable[str]) -> None:
    """Refuse unless each of these tables and plots is absent, or is one that a sweep wrote."""
    for path in (folder / name for name in names):
        if os.path.lexists(path):
            if not _is_own(path):
                raise not_ours(path)
            require_writable(path)


def not_ours(path: Path) -> InputError:
    return InputError(
        f"The sweep needs the name {path}, and did not write what is there. "
        "Move or rename it, or choose another folder."
    )


def _is_own(path: Path) -> bool:
    try:
        return path.is_file() and (_is_own_table(path) if path.name in TABLES else _is_own_plot(path))
    except (OSError, ValueError, SyntaxError):  # Pillow raises all three for what is no PNG
        return False


def _is_own_table(path: Path) -> bool:
    with path.open("rb") as stream:
        header = stream.readline(_MAX_HEADER).rstrip()
    return header.startswith(TABLES[path.name]) and header.endswith(b",format_version")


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
