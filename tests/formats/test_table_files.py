import numpy as np
import pandas as pd
import pytest

import sos
from sos import problems

pytestmark = pytest.mark.filterwarnings("ignore:.*left out")

FRAME = pd.DataFrame(
    np.random.default_rng(0).normal(size=(12, 3)).round(2), columns=["width", "leaf size", "h\u00f6he"]
)
CLEAN = FRAME.to_csv(index=False)


def load(path, **options):
    return sos.load(path, "sparse-pca", 2, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        FRAME.to_csv(),
        FRAME.to_csv(index=False, sep="\t"),
        FRAME.to_csv(index=False, sep=";", decimal=","),
        FRAME.to_csv(index=False, sep=" "),
        FRAME.to_csv(index=False, quoting=1, decimal=","),
        FRAME.set_axis(range(1, 13)).to_csv(sep=" ", index_label=False),
        FRAME.assign(species=["a", "b"] * 6).to_csv(index=False),
        "Field data,,\n,,\n" + CLEAN.replace("\n", ",\n") + ",,\n",
        "# measured by us\n" + CLEAN.replace(",", " , ").replace("\n", "\n\n"),
        CLEAN.replace("-", "\u2212"),
    ],
    ids=[
        "clean",
        "index",
        "tabs",
        "semicolons",
        "blanks",
        "quoted",
        "from R",
        "text column",
        "title",
        "padded",
        "minus",
    ],
)
def test_samples_however_they_are_saved(text, write):
    problem = load(write("t.csv", text))
    assert problem == problems.sparse_pca(FRAME, 2)
    assert [problem.label(f"x{i}") for i in (1, 2, 3)] == list(FRAME.columns)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("named", [False, True])
def test_a_symmetric_table_is_the_matrix(index, header, named, write):
    matrix = FRAME.cov() if named else pd.DataFrame(FRAME.cov().to_numpy())
    options = {"drop_columns": "1"} if index and not (header or named) else {}  # bare numbers may be data
    problem = load(write("t.csv", matrix.to_csv(index=index, header=header)), **options)
    assert problem == problems.sparse_pca(FRAME.cov(), 2)
    assert (problem.label("x1") == "width") == (named and (index or header))


def test_numbers_are_exact_decimals(write):
    problem = sos.load(
        write("q.txt", "0.1000000000000000000001 1/3\n1e-1 0\n"),
        "binary-quadratic",
        linear=write("e.txt", "1\n.5\n"),
    )
    assert problem.objective == sos.parse("0.1000000000000000000001*x1^2 + 13/30*x1*x2 + x1 + x2/2")


def test_a_text_column_is_left_out_with_a_note(write):
    with pytest.warns(UserWarning, match=r"Column 4 \('species'\)"):
        load(write("t.csv", FRAME.assign(species="a").to_csv(index=False)))


@pytest.mark.parametrize("last", [[1, 2, 3] * 4, range(1, 13)], ids=["class", "row number"])
def test_a_numeric_column_that_may_be_a_label(last, write):
    path = write("t.csv", FRAME.assign(last=last).to_csv(index=False, header=False))
    with pytest.raises(sos.InputError, match="--drop-columns 4, or keep it with --columns all"):
        load(path)
    assert load(path, drop_columns="4") == load(path, columns="1-2,3") == problems.sparse_pca(FRAME, 2)
    assert load(path, columns="all") == problems.sparse_pca(FRAME.assign(last=last).to_numpy(), 2)


def test_columns_by_name(write):
    path = write("t.csv", CLEAN)
    assert load(path, columns=["leaf size", "width"]) == problems.sparse_pca(FRAME[["leaf size", "width"]], 2)
    with pytest.raises(sos.InputError, match=r"no column 'depth'.*width, leaf size"):
        load(path, columns="depth")


def test_a_header_of_numbers_is_ambiguous(write):
    path = write("t.csv", FRAME.set_axis(range(3), axis=1).to_csv(index=False))
    with pytest.raises(sos.InputError, match="--header or --no-header"):
        load(path)
    assert load(path, header=True) == problems.sparse_pca(FRAME, 2)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,,3", "Line 14, column 2: The value is missing"),
        ("1,2", "Line 14, column 3: The value is missing"),
        ("#N/A,2,3", "Line 14, column 1: The value is missing"),
        ("1,2x,3", "Line 14, column 2: '2x' is not"),
        ("1,2,3,4", "Line 14: this row has 4 cells"),
        ("Total,2,3", "Line 14: .*summary"),
        ('"1,234",2,3', "Line 14: .*--decimal"),
    ],
)
def test_a_bad_row_is_never_dropped(row, cause, write):
    with pytest.raises(sos.InputError, match=cause):
        load(write("t.csv", CLEAN + row))


def test_numpy_files(tmp_path):
    tensor = np.random.default_rng(0).normal(size=(3, 3, 3)).astype(np.float32)
    np.save(tmp_path / "t.npy", tensor)
    np.savez_compressed(tmp_path / "t.npz", tensor=tensor, samples=FRAME.to_numpy())
    assert (
        sos.load(tmp_path / "t.npy")
        == sos.load(tmp_path / "t.npz", item="tensor")
        == problems.tensor_pca(tensor)
    )
    assert load(tmp_path / "t.npz", item="samples", columns="1,3") == problems.sparse_pca(
        FRAME.iloc[:, [0, 2]], 2
    )
    with pytest.raises(sos.InputError, match=r"tensor, samples\. Choose one with --item"):
        sos.load(tmp_path / "t.npz")


def test_pickles_and_cut_arrays_are_refused(tmp_path, write):
    np.save(tmp_path / "objects.npy", np.array([{}, 1], object))
    np.save(tmp_path / "whole.npy", np.ones((3, 3, 3)))
    for path in tmp_path / "objects.npy", write("cut.npy", (tmp_path / "whole.npy").read_bytes()[:-8]):
        with pytest.raises(sos.InputError, match="Cannot read the array"):
            sos.load(path)


@pytest.mark.parametrize(
    ("name", "text", "request_", "advice"),
    [
        ("t.csv", CLEAN, {}, "--as, one of: clique.*sparse-pca"),
        ("g.col", "p edge 2 1\ne 1 2\n", {}, "holds a graph.*--as"),
        ("g.col", "p edge 2 1\ne 1 2\n", {"kind": "sat"}, "holds a graph.*maxcut"),
        ("g.col", "p edge 2 1\ne 1 2\n", {"kind": "clique", "k": 2}, "-k does not apply"),
        ("g.col", "p edge 2 1\ne 1 2\n", {"kind": "clique", "header": True}, "--header does not apply"),
        ("t.csv", CLEAN, {"kind": "sparse-pca"}, "Pass -k"),
        ("t.csv", CLEAN, {"kind": "pca"}, "Unknown kind"),
        ("p.json", '{"variables": ["x"]}', {"kind": "clique"}, "states its own problem"),
    ],
)
def test_a_request_that_does_not_fit_the_file(name, text, request_, advice, write):
    with pytest.raises(sos.InputError, match=advice):
        sos.load(write(name, text), **request_)
