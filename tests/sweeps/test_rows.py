"""One method at one degree on one instance is one row, however it was spelled."""

import csv
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import pytest

import sos
from sos import planted as pl
from sos.cli import main

RELEASED = Path(__file__).parent / "released"  # written by release 0.1.0
QUICK = {"trials": 1, "planted": False, "jobs": 1, "plots": False}


@dataclass(frozen=True)
class Quartic(pl.Model):
    """A user's model that does not state its default degree, which is 4."""

    baselines: ClassVar = {"power": lambda model, data, degree=6: pl.Guess((data**degree).sum())}

    fault: str = ""
    scale: object = 1

    def null(self, rng):
        if self.fault:
            raise {"bug": ZeroDivisionError, "refusal": sos.InputError}[self.fault]("No instance.")
        return rng.standard_normal(self.n)

    def planted(self, rng):
        return self.null(rng), None

    def problem(self, data):
        x = sos.variables("x", self.n)
        return sos.Problem(minimize=sum(x**4) + data @ x)

    def threshold(self, data):
        return 0


def kept(folder):
    return {path: path.read_bytes() for path in folder.glob("*/*.json")}


def as_released(folder, **changes):
    """Take from the records what release 0.1.0 did not write."""
    for path in folder.glob("cells/*.json"):
        record = json.loads(path.read_text())
        del record["default_degree"], record["attempt"]
        path.write_text(json.dumps(record | changes))


def test_the_default_degree_and_its_number_count_each_instance_once(tmp_path, capsys):
    command = ["sweep", "clique", "-n", "8", "--jobs", "1", "--out", str(tmp_path)]
    assert main(command) == 0
    tables = [(tmp_path / name).read_text() for name in ("results.csv", "summary.csv")]
    assert main([*command, "--degree", "2"]) == 0
    assert "Ran 0 of 10 cells" in capsys.readouterr().out
    assert [(tmp_path / name).read_text() for name in ("results.csv", "summary.csv")] == tables
    assert [row["cells"] for row in csv.DictReader(tables[1].splitlines())] == ["10"]


@pytest.mark.parametrize(
    ("model", "n", "method", "default"),
    [
        ("xor", 5, "sos", 4),
        ("xor", 6, "spectral", 2),
        ("tensor-pca", 5, "kikuchi", 2),
        ("clique", 9000, "sos", 2),  # too large to be drawn
        (Quartic, 2, "sos", 4),
        (Quartic, 2, "power", 6),
    ],
)
def test_spellings_agree_in_any_order_and_in_one_list(tmp_path, model, n, method, default):
    for folder, calls in enumerate([(None, default), (default, None), ([None, default], default)]):
        options = QUICK | {"methods": method, "out": tmp_path / str(folder)}
        first = sos.sweep(model, n, calls[0], **options)
        as_released(options["out"])
        second = sos.sweep(model, n, calls[1], **options)
        assert (first.ran, second.ran) == (1, 0)
        assert [row["degree"] for row in second.rows] == [default]
        assert [row["cells"] for row in second.summary] == [1]


def test_another_degree_does_not_stand_in_for_the_default(tmp_path):
    sos.sweep(Quartic, 2, [2, 6], out=tmp_path, **QUICK)
    as_released(tmp_path)
    result = sos.sweep(Quartic, 2, out=tmp_path, **QUICK)
    assert result.ran == 1
    assert {row["degree"]: row["status"] for row in result.rows} == {2: "refused", 4: "bounded", 6: "bounded"}


@pytest.mark.parametrize(("fault", "status"), [("bug", "error"), ("refusal", "refused")])
def test_a_cell_that_fails_before_its_degree_is_known_is_one_row(tmp_path, fault, status):
    for degree in (None, 4, None):
        assert sos.sweep(Quartic, 2, degree, fault=fault, out=tmp_path, **QUICK).statuses == {status: 1}


def test_a_released_cell_that_was_killed_is_retried_under_another_spelling(tmp_path):
    sos.sweep("clique", 6, out=tmp_path, **QUICK)
    as_released(tmp_path, degree=None, outcome={"status": "killed"})
    both = sos.sweep("clique", 6, [2, 4], out=tmp_path, **QUICK)
    assert (both.ran, [(row["degree"], row["status"]) for row in both.rows]) == (
        1,
        [(2, "killed"), (4, "bounded")],
    )
    for degree, ran in ((2, 1), (None, 0)):
        again = sos.sweep("clique", 6, degree, out=tmp_path, retry=True, **QUICK)
        assert (again.ran, again.statuses) == (ran, {"bounded": 2})


@pytest.mark.parametrize(
    "model",
    [
        *(kind(6) for kind in pl.MODELS),
        *(pl.TensorPca(6, order) for order in (2, 4, 5)),
        pl.Xor(6, arity=4),
        pl.Csp(6, predicate="nae"),
    ],
    ids=repr,
)
def test_the_default_degrees_that_a_model_states_are_those_that_are_used(model):
    instance, stated = model.sample(1), dict(model.default_degrees())
    assert stated.pop("sos") == instance.problem.least_degree
    assert stated.keys() == set(filter(model.has_degree, model.baselines))
    for method, degree in stated.items():
        by_default = pl.run_baseline(instance, method).statistic
        assert pl.run_baseline(instance, method, degree).statistic == pytest.approx(by_default)


def test_spellings_of_a_parameter_share_a_row_and_each_keeps_its_curve(tmp_path):
    options = QUICK | {"methods": "edges", "out": tmp_path}
    assert sos.sweep("clique", [16, 25], **options).ran == 2  # k = 8 and 10
    assert sos.sweep("clique", [16, 25], k=[8, "8.0", "2*n^0.5"], **options).ran == 1
    result = sos.sweep("clique", 16, **options)
    assert [(row["n"], row["k"]) for row in result.rows] == [(16, 8), (25, 8), (25, 10)]
    assert sorted((row["setting"], row["n"], row["cells"]) for row in result.summary) == [
        (setting, n, 1) for setting in ("", "k=2*n^0.5", "k=8") for n in (16, 25)
    ]


def test_an_untyped_parameter_is_one_value_as_an_integer_and_as_a_float():
    assert len(sos.sweep(Quartic, 2, scale=[5, 5.0], methods="power", **QUICK).rows) == 1


@pytest.mark.parametrize("degree", [None, 2])
@pytest.mark.parametrize(("name", "sizes"), [("v1", [6, 8]), ("v1-both-spellings", [6])])
def test_a_released_folder_resumes_whole_with_one_row_for_each_instance(tmp_path, name, sizes, degree):
    folder = shutil.copytree(RELEASED / name, tmp_path / name)
    before, manifest = kept(folder), (folder / "sweep.json").read_bytes()
    result = sos.sweep("clique", sizes, degree, trials=1, certificates=True, out=folder)
    assert result.ran == 0
    assert [(row["n"], row["planted"]) for row in result.rows] == [(n, law) for n in sizes for law in (0, 1)]
    assert len((folder / "results.csv").read_text().splitlines()) == 1 + 2 * len(sizes)
    assert [row["cells"] for row in result.summary] == [2] * len(sizes)
    assert (kept(folder), (folder / "sweep.json").read_bytes()) == (before, manifest)
    assert folder / "time.png" in result.plots
    for row in result.rows:
        problem = pl.Clique(row["n"]).sample(row["seed"], row["planted"]).problem
        assert sos.verify(folder / row["certificate"], problem=problem).valid
        assert sos.verify(folder / row["pseudo_certificate"], problem=problem).valid
