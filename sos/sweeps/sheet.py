"""A figure at its size in print: a title, panels, a legend and a caption.

It is laid out once, in inches, from the widths of its texts. A layout engine would draw it twice more for
each format.
"""

import io
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from sos.solvers.shared import Shared
from sos.sweeps.drawing import legend_entries, plain
from sos.sweeps.ownership import BLANK_SEAL, sealed, signature

COLUMN, PAGE = 3.4, 7.0  # inches: the widths of a two-column paper
_FEW = 6  # curves that fit a column
_LARGE, _SMALL = 8, 7  # points
_LINE, _EDGE, _HEIGHT = 0.135, 0.06, 1.75  # inches: a line of text, the margin, a panel
_SETTINGS = {
    "font.size": _LARGE,
    "axes.titlesize": _LARGE,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.xmargin": 0.08,
    "axes.ymargin": 0.07,
    "xtick.labelsize": _SMALL,
    "ytick.labelsize": _SMALL,
    "legend.fontsize": _SMALL,
    "lines.linewidth": 1,
    "lines.markeredgewidth": 0.8,
    "text.hinting": "none",  # so that a text is equally wide in every format
    "savefig.dpi": 200,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.hashsalt": "sos",
}


def _style() -> Any:
    """From matplotlib's defaults, since the user's own settings may call TeX or change every byte."""
    # The few keys without a dot, such as the backend, are not about the look.
    defaults = {key: rcParamsDefault[key] for key in rcParamsDefault if "." in key}
    return rc_context(defaults | _SETTINGS)


STYLE: Shared[None] = Shared(_style)


@lru_cache(4096)
def _width(text: str, size: int) -> float:
    font = FontProperties(family=["DejaVu Sans"], size=size)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] / 72


def _wrap(text: str, inches: float, size: int = _LARGE, most: int = 4) -> str:
    """Text that `plain` has made safe, in at most `most` lines of this width."""
    lines, used, space = [""], 0.0, 0.32 * size / 72
    for word in re.split("(?<!=) (?!=)", text):
        while _width(word, size) > inches:
            word = word[: len(word) * 9 // 10 - 1].rstrip("\\") + "…"
        if lines[-1] and used + _width(word, size) > inches:
            lines.append("")
            used = 0
        lines[-1] += word + " "
        used += _width(word, size) + space
    if len(lines) > most:
        lines[most - 1 :] = ["…"]
    return "\n".join(line.rstrip() for line in lines)


def _height(*texts: str) -> float:
    return _LINE * max((len(text.splitlines()) for text in texts), default=0)


class Sheet(Figure):
    """A column wide for one panel with few curves, and else a page. Make and fill it under `STYLE`."""

    def __init__(self, title: str, titles: Sequence[str] = ("",), columns: int = 3, curves: int = 0) -> None:
        super().__init__(figsize=(COLUMN if len(titles) == 1 and curves <= _FEW else PAGE, 3))
        self._columns = 2 if len(titles) == 4 else min(columns, len(titles))
        self.panels = [self.add_axes((0, 0, 1, 1), title=plain(text)) for text in titles]
        self._heading = self.suptitle(plain(title), fontsize=_LARGE)
        self._scale: Any = None

    def add_scale(self, image: Any, name: str) -> None:
        """A colour bar, for all the panels."""
        self._scale = self.add_axes((0, 0, 1, 1))
        self.colorbar(
            image, cax=self._scale, orientation="horizontal", label=name, ticks=[0, 0.5, 1], format="%g"
        )
        self._scale.collections[-1].set_edgecolor("face")  # viewers show seams between bare tiles

    def finish(self, *notes: str) -> "Sheet":
        """Add the legend and the caption, and make the figure as tall as its parts need."""
        width = self.get_figwidth()
        inner = width - 2 * _EDGE
        self._heading.set_text(heading := _wrap(self._heading.get_text(), inner))
        boxes, depth = self._place_panels(_EDGE + _height(heading) + 0.06)
        if self._scale:
            boxes[self._scale] = (width / 2 - 1.2, depth + 0.04, 2.4, 0.09)
            depth += 0.62
        legend, legend_top = self._add_legend(inner), depth
        depth += legend.get_window_extent().height / self.dpi + 0.08 if legend else 0
        caption = _wrap(plain(" ".join(filter(None, notes))), inner, _SMALL, 12)
        height = round(depth + 0.9 * _height(caption) + _EDGE + 0.02, 2)

        self.set_size_inches(width, height)
        self._heading.set_y(1 - _EDGE / height)
        for axes, (left, top, across, down) in boxes.items():
            axes.set_position((left / width, 1 - (top + down) / height, across / width, down / height))
        if legend:
            legend.set_bbox_to_anchor((0.5, 1 - legend_top / height))
        if caption:
            self.text(_EDGE / width, 1 - depth / height, caption, fontsize=_SMALL, verticalalignment="top")
        return self

    def _place_panels(self, depth: float) -> tuple[dict[Any, tuple[float, ...]], float]:
        """Each panel's left, top, width and height, and where the last row ends."""
        labels = (axes.yaxis.major.formatter.format_ticks(axes.get_yticks()) for axes in self.panels)
        numbers = 0.15 + max(_width(text, _SMALL) for texts in labels for text in texts)
        names = [_wrap(axes.get_ylabel(), _HEIGHT + 0.3, most=3) for axes in self.panels]
        left = _EDGE + _height(*names)
        step = (self.get_figwidth() - left) / self._columns
        across = step - numbers - 0.14
        boxes: dict[Any, tuple[float, ...]] = {}
        for start in range(0, len(self.panels), self._columns):
            row = self.panels[start : start + self._columns]
            for place, axes in enumerate(row):
                axes.set_title(_wrap(axes.get_title(), across + 0.2))
                axes.set(xlabel=_wrap(axes.get_xlabel(), across + 0.2), ylabel="" if place else names[start])
                axes.xaxis.set_label_coords(0.5, -0.23 / _HEIGHT)
                axes.yaxis.set_label_coords(-numbers / across, 0.5)
            depth += _height(*(axes.get_title() for axes in row)) + 0.06
            boxes |= {
                axes: (left + place * step + numbers, depth, across, _HEIGHT)
                for place, axes in enumerate(row)
            }
            depth += _HEIGHT + 0.3 + _height(*(axes.get_xlabel() for axes in row))
        return boxes, depth

    def _add_legend(self, inches: float) -> Any:
        if not (entries := legend_entries(self)):
            return None
        handle = 4.6 * _SMALL / 72  # with its padding
        labels = [_wrap(label, inches - handle, _SMALL) for label in entries]
        widest = max(_width(line, _SMALL) for label in labels for line in label.split("\n"))
        rows = math.ceil(len(labels) / max(1, int(inches / (widest + handle))))
        spacing = {
            "handlelength": 3,
            "handletextpad": 0.6,
            "columnspacing": 1,
            "labelspacing": 0.35,
            "borderpad": 0,
            "borderaxespad": 0,
        }
        return self.legend(
            entries.values(),
            labels,
            loc="upper center",
            ncols=math.ceil(len(labels) / rows),
            frameon=False,
            **spacing,
        )

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with STYLE:  # the kind of font is read only now
            super().savefig(*arguments, **options)

    def render(self, name: str, source: str = "") -> bytes:
        """The content of the sweep's file of this name. It holds no date, so equal plots are equal files."""
        form, stream = name.rpartition(".")[2], io.BytesIO()
        metadata = {
            "png": signature(name),
            "pdf": {"Creator": BLANK_SEAL, "Keywords": source, "CreationDate": None},
            "svg": {"Creator": BLANK_SEAL, "Source": source, "Date": None},
        }
        self.savefig(stream, format=form, metadata=metadata[form])
        return stream.getvalue() if form == "png" else sealed(name, stream.getvalue())
