"""SoS under the baselines' test."""

import json
import math
import shutil
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import sos
from sos import planted as pl
from sos.cli import main
from sos.sweeps.record import Outcome, Record
from sos.sweeps.summary import make_groups


@dataclass(frozen=True)
class Offset(pl.Model):
    """The optimum is sign * (data + 1), and a planted instance has the larger data."""

    sign: int = 1

    def null(self, rng):
        return int(rng.integers(100))

    def planted(self, rng):
        return int(rng.integers(80, 120)), np.ones(1)

    def problem(self, data):
        x = sos.variables("x", 1)[0]
        sense = "maximize" if self.sign > 0 else "minimize"
        return sos.Problem(**{sense: self.sign * (data + x)}, constraints=[x**2 == 1])

    def threshold(self, data):
        return self.sign * (data + 1)  # the bound itself, so that no record shows the sense


def success(null, planted, sign=1):
    """From outcomes of a program that maximises, mirrored if `sign` is -1."""

    def record(law, facts):
        facts = {"status": "bounded", "threshold": 0.5, "says_planted": True} | facts
        values = {
            key: sign * value for key, value in facts.items() if key in ("bound", "pseudo_value", "threshold")
        }
        cell = {"setting": {}, "parameters": {"n": 2}, "trial": 0, "method": "sos", "degree": 2, "seed": 0}
        return Record(version=1, sos_version="", planted=law, outcome=Outcome(**facts | values), **cell)

    records = [record(law, facts) for law, part in ((False, null), (True, planted)) for facts in part]
    (group,) = make_groups(None, records, empirical_cutoff=True)
    return group.success and group.success.value


@pytest.mark.parametrize("sign", [1, -1])
def test_ties_refutations_and_solves_cut_short(sign):
    null = [{"bound": 3}, {"bound": 5}, {"status": "infeasible", "says_planted": False}]
    assert success(null, [{"bound": 4}, {"bound": 5}, {"bound": 6}, {"status": "no_bound"}], sign) == 2 / 4
    cut = {"status": "time_limit", "says_planted": None}
    settled = [cut | {"bound": 9, "pseudo_value": 6}, cut | {"bound": 4}]
    unsettled = [cut | {"bound": 9, "pseudo_value": 4}, cut | {"bound": 9}, cut]
    assert success(null, settled + unsettled, sign) == 1 / 2
    assert success([*null, cut | {"bound": 7}], [{"bound": 6}], sign) == 0
    assert success([cut], [{"bound": 6}], sign) is None


def test_a_sweep_finds_the_sense_even_if_no_record_shows_it():
    result = sos.sweep(Offset, 2, sign=[1, -1], trials=6, jobs=1, empirical_cutoff=True)
    for line in result.summary:
        rows = [row for row in result.rows if row["sign"] == line["sign"]]
        null, planted = (
            [Offset(2).sample(row["seed"], law).data for row in rows if row["planted"] == law]
            for law in (0, 1)
        )
        assert line["success"] == np.mean(np.array(planted) > max(null)) > 0
        assert line["success_test"] == "empirical cutoff"


@pytest.mark.parametrize("sign", [1, -1])
def test_distinguish_compares_the_bound_with_that_of_19_null_draws(sign):
    model = Offset(2, sign)
    (rng,) = np.random.default_rng(0).spawn(1)
    largest = max(model.null(rng) for _ in range(19))
    decision = pl.distinguish(pl.Instance(model, largest + 1), empirical_cutoff=True)
    assert (decision.planted, decision.empirical) == (True, True)
    assert (decision.statistic, decision.threshold) == pytest.approx(
        (sign * (largest + 2), sign * (largest + 1))
    )
    below = pl.Instance(model, largest - 1)
    assert pl.distinguish(below, threshold=decision.threshold, empirical_cutoff=True).planted is False
    proof = pl.distinguish(below)
    assert (proof.planted, proof.empirical) == (True, False)


def test_a_system_is_detected_if_it_stands_and_the_null_ones_fall():
    dense, sparse = pl.Parity(6, density=5), pl.Parity(6, density=0.2)  # one equation always has a solution
    level = pl.cutoff(dense, "sos", risk=0.25)
    assert level == -math.inf
    for law in (False, True):
        assert pl.distinguish(dense.sample(1, law), threshold=level, empirical_cutoff=True).planted is law
    assert pl.cutoff(sparse, "sos", risk=0.25) == math.inf
    options = {"methods": ["sos", "elimination"], "trials": 2, "jobs": 1, "empirical_cutoff": True}
    summary = sos.sweep("parity", 6, density=[0.2, 5], **options).summary
    found = {(row["density"], row["method"]): row["success"] for row in summary}
    assert found == {key: key[0] == 5 for key in product([0.2, 5], options["methods"])}


def test_a_released_folder_changes_its_test_with_no_cell_run_or_changed(tmp_path, capsys):
    folder = shutil.copytree(Path(__file__).parent / "released/v1", tmp_path / "old")
    before = {path: path.read_bytes() for path in folder.rglob("*.json")}
    command = f"sweep clique -n 6,8 --trials 1 --certificates --out {folder} --empirical-cutoff"
    assert main(command.split()) == 0
    printed = capsys.readouterr().out
    assert "Ran 0 of 4" in printed and "an empirical test" in printed and "proof" not in printed
    assert (folder / "summary.csv").read_text().count("empirical cutoff,1") == 2
    back = sos.sweep("clique", [6, 8], trials=1, certificates=True, out=folder, plots=False)
    assert {row["success_test"] for row in back.summary} == {"refutation"}
    assert {path: path.read_bytes() for path in folder.rglob("*.json")} == before
    assert json.loads((folder / "sweep.json").read_text())["version"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"empirical_cutoff": 0.05}, "True or False"), ({"empirical_cutoff": True, "planted": False}, "both")],
)
def test_a_cutoff_that_makes_no_sense_is_refused_at_once(tmp_path, options, message):
    with pytest.raises(sos.InputError, match=message):
        sos.sweep("clique", 6, out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
