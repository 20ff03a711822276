"""Arrays in NumPy's formats and Matrix Market."""

import io
import re
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

import numpy as np

from sos.algebra.arrays import exact_array, is_sparse
from sos.algebra.polynomial import shorten
from sos.errors import InputError
from sos.formats.edges import collect_numbered
from sos.formats.options import ReadOptions
from sos.formats.source import Source, check_count, fail, integers, refusing, require_bytes

_DAMAGED = (ValueError, OSError, EOFError, KeyError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error)


def read_numpy(source: Source, options: ReadOptions) -> Any:
    """The array of an .npy file, or one array or the SciPy sparse matrix of an .npz file. Never a pickle."""
    with refusing(_DAMAGED, "Cannot read the array ({}). Save numbers with numpy.save."):
        loaded = np.load(io.BytesIO(source.data), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        if not all(name.endswith(".npy") for name in loaded.zip.namelist()):
            raise InputError("Excel and ZIP files are not read. Save the sheet as CSV, or unpack the file.")
        require_bytes(sum(member.file_size for member in loaded.zip.infolist()))
        if {"format", "shape", "data"} <= set(loaded.files):
            from scipy.sparse import load_npz

            matrix = load_npz(io.BytesIO(source.data))
            if hasattr(matrix, "check_format"):
                matrix.check_format()
            return matrix
        return loaded[options.choose(loaded.files, "arrays")]


def read_matrix_market(source: Source) -> Any:
    """SciPy would fill in missing entries and read 1,5 as 1, so the text is checked first."""
    from scipy.io import mmread

    banner, lines = source.text.lstrip().partition("\n")[0].lower().split(), list(source.lines("%"))
    if len(banner) != 5 or not lines or len(lines[0][1]) != 2 + (banner[2] == "coordinate"):
        raise InputError("Expected '%%MatrixMarket matrix FORMAT FIELD SYMMETRY', then a line of sizes.")
    height, width, *listed = integers(*lines[0])
    if banner[4] != "general" and height != width:
        fail(lines[0][0], f"a {banner[4]} matrix must be square.")
    triangle = height * (height + (-1 if banner[4] == "skew-symmetric" else 1)) // 2
    count = listed[0] if listed else height * width if banner[4] == "general" else triangle
    require_bytes(8 * count)
    value = {"pattern": "", "integer": r" [-+]?\d+"}.get(banner[3], r" [-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    entry = re.compile(r"\d+ \d+" + value if listed else value[1:], re.ASCII)
    texts = [" ".join(words) for _, words in lines]
    for (line, _), text in zip(lines[1:], texts[1:], strict=True):
        if not entry.fullmatch(text):
            fail(line, f"{shorten(text)!r} is no entry of a real matrix of type '{' '.join(banner[2:4])}'.")
    check_count(lines[0][0], "entries", count, len(lines) - 1)
    text = "\n".join([" ".join(["%%MatrixMarket", *banner[1:]]), *texts, ""]).replace("+", "")
    with refusing((ValueError, OverflowError), "The Matrix Market file is malformed: {}"):
        return mmread(io.BytesIO(text.encode()), spmatrix=False)


def listed_graph(matrix: Any) -> Any:
    """Entry by entry, since SciPy would add up an edge that is listed twice."""
    if not is_sparse(matrix) or (n := matrix.shape[0]) != matrix.shape[1]:
        return matrix
    entries = zip(matrix.row.tolist(), matrix.col.tolist(), exact_array(matrix.data), strict=True)
    return collect_numbered(n, ((0, i + 1, j + 1, weight) for i, j, weight in entries if weight))
