import csv
import json
import signal
import subprocess
import sys

import networkx as nx
import numpy as np
import psutil
import pytest

import sos
from sos import planted as pl
from sos.planted.statistics import Estimate
from sos.sweeps.phase import half_way


def read_table(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_bounds_certificates_and_plots_of_a_clique_sweep(tmp_path):
    result = sos.sweep("clique", [8, 11], [2, 4], k=6, trials=2, out=tmp_path, certificates=True, jobs=2)
    assert len(result.rows) == len(read_table(tmp_path / "results.csv")) == 16
    for row in result.rows:
        instance = pl.Clique(row["n"], k=6).sample(row["seed"], row["planted"])
        largest = max(map(len, nx.find_cliques(nx.Graph(instance.data))))
        assert row["status"] == "bounded"
        assert largest <= row["bound"] < largest + 1
        assert row["says_planted"] == (largest >= 6)
        assert sos.verify(tmp_path / row["certificate"], problem=instance.problem).valid
        assert row["seconds"] > 0 < row["memory_mb"]
        assert row["overlap"] > 0.8 if row["planted"] else row["overlap"] is None
    assert len({row["seed"] for row in result.rows}) == 8  # both degrees meet the same instance
    assert {path.name for path in result.plots} == {"time.png", "bound.png", "degree.png", "success.png"}
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in result.plots)
    assert callable(sos.sweep)


def test_results_depend_on_neither_workers_nor_order_nor_extension(tmp_path, shift, repeatable):
    options = {"methods": ["mean", "sos"], "plots": False}
    whole = sos.sweep(shift, [3, 5], shift=[1, 2], trials=2, jobs=2, **options)
    sos.sweep(shift, 5, shift="2.0", trials=1, jobs=1, out=tmp_path, **options)
    pieced = sos.sweep(shift, [5, 3, 3], shift=[2, 1], trials=2, jobs=1, out=tmp_path, **options)
    assert (whole.ran, pieced.ran) == (32, 28)
    assert repeatable(pieced.rows) == repeatable(whole.rows)
    for row in whole.rows:
        data = shift(row["n"], row["shift"]).sample(row["seed"], row["planted"]).data
        if row["method"] == "sos":
            assert row["bound"] == pytest.approx(abs(data).sum(), rel=1e-3)
        else:
            assert (row["statistic"], row["bound"]) == (data.mean(), None)


def test_a_worker_has_one_blas_thread(shift, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    assert sos.sweep(shift, 3, methods="threads", trials=1, planted=False).rows[0]["statistic"] == 1


@pytest.mark.parametrize(
    ("trouble", "limits", "status"),
    [
        ("hang", {"time_limit": 0.3}, "time_limit"),
        ("hoard", {"memory_limit": 0.3}, "memory_limit"),
        ("die", {}, "killed"),
        ("raise", {}, "error"),
    ],
)
def test_a_cell_in_trouble_is_recorded_and_the_sweep_goes_on(shift, trouble, limits, status):
    result = sos.sweep(
        shift, [4, 5], trouble=trouble, methods="mean", trials=1, planted=False, jobs=1, **limits
    )
    assert [row["status"] for row in result.rows] == [status, "computed"]
    assert result.rows[0]["reason"]
    assert all("sos.sweeps" not in " ".join(child.cmdline()) for child in psutil.Process().children())


def test_retry_runs_only_the_unfinished_cells_and_allows_a_new_limit(tmp_path, shift):
    options = {"trouble": "hang once", "marker": str(tmp_path / "marker"), "methods": "mean", "trials": 1}
    options |= {"out": tmp_path / "out", "plots": False, "jobs": 1}
    assert sos.sweep(shift, 4, time_limit=0.2, **options).statuses == {"time_limit": 1, "computed": 1}
    assert sos.sweep(shift, 4, time_limit=0.2, **options).ran == 0
    with pytest.raises(sos.InputError, match="retry"):
        sos.sweep(shift, 4, time_limit=9, **options)
    again = sos.sweep(shift, 4, time_limit=9, retry=True, **options)
    assert (again.ran, again.statuses) == (1, {"computed": 2})


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_resumes_with_nothing_lost_or_repeated(tmp_path, wait_for, repeatable, ending):
    command = f"sweep clique -n 20,500 --method spectral --trials 15 --jobs 2 --out {tmp_path}"
    with subprocess.Popen(
        [sys.executable, "-m", "sos", *command.split()],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        wait_for(lambda: len(list(tmp_path.glob("cells/*.json"))) >= 5)
        workers = psutil.Process(process.pid).children()
        process.send_signal(ending)
        errors = process.stderr.read()
    wait_for(lambda: all(map(is_gone, workers)))
    before = {path: path.read_bytes() for path in tmp_path.glob("cells/*.json")}
    assert 5 <= len(before) < 60
    if ending == signal.SIGINT:
        assert (process.returncode, errors.count("\n"), "resume" in errors) == (130, 1, True)

    options = {"methods": "spectral", "trials": 15, "jobs": 1, "plots": False}
    resumed = sos.sweep("clique", [20, 500], out=tmp_path, **options)
    assert resumed.ran == 60 - len(before)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert repeatable(resumed.rows) == repeatable(sos.sweep("clique", [20, 500], **options).rows)


VERSION_1 = {
    "sweep.json": '{"format": "sos-sweep", "version": 1, "settings": {"model": "clique", "seed": 0, '
    '"solver": "auto", "gap": 0.0001, "time_limit": null, "memory_limit": null, "certificates": false}}',
    "cells/5476f72f5ca25f8a75aa.json": '{"version": 1, "sos_version": "0.1.0", "setting": {}, '
    '"parameters": {"n": 9, "k": 6}, "planted": false, "trial": 0, "method": "edges", "degree": null, '
    '"seed": 268852593176073, '
    '"outcome": {"status": "computed", "statistic": -1.0, "seconds": 0.5}}',
}


@pytest.fixture
def old_folder(tmp_path):
    (tmp_path / "cells").mkdir()
    for name, text in VERSION_1.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def resume(folder, **options):
    defaults = {"model": "clique", "n": 9, "methods": "edges", "trials": 1, "planted": False, "plots": False}
    return sos.sweep(out=folder, **defaults | options)


def test_a_folder_of_format_version_1_stays_readable_and_its_seeds_stay_the_same(old_folder):
    result = resume(old_folder)
    assert (result.ran, result.rows[0]["statistic"]) == (0, -1)
    assert resume(None).rows[0]["seed"] == result.rows[0]["seed"]


def test_folders_that_do_not_match_are_refused_and_left_alone(old_folder):
    for options, message in [
        ({"seed": 1}, "seed = 0, not 1"),
        ({"model": "block-model", "methods": "sos"}, "model = clique"),
    ]:
        with pytest.raises(sos.InputError, match=message):
            resume(old_folder, **options)
    manifest, (cell,) = old_folder / "sweep.json", old_folder.glob("cells/*")
    assert manifest.read_text() == VERSION_1["sweep.json"]
    cell.write_text("{")
    with pytest.raises(sos.InputError, match="Delete it"):
        resume(old_folder)
    manifest.write_text(json.dumps({"version": 3}))
    with pytest.raises(sos.InputError, match="Upgrade sos"):
        resume(old_folder)
    manifest.unlink()
    with pytest.raises(sos.InputError, match="not a sweep's folder"):
        resume(old_folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree": 3}, "Use 4"),
        ({"n": []}, "no values"),
        ({"k": [3, 10]}, "from 1 to 9"),
        ({"order": 3}, "no parameter 'order'"),
        ({"methods": "pca"}, "no method 'pca'"),
        ({"trials": 0}, "at least 1"),
        ({"trials": 10**9}, "past the limit"),
        ({"jobs": 0}, "at least 1"),
        ({"time_limit": -1}, "positive"),
        ({"solver": "simplex"}, "simplex"),
        ({"model": pl.Model}, "lacks null, planted"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(sos.SosError, match=message):
        resume(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_users_text_stays_text_in_tables_and_plots(tmp_path, shift):
    text = '=SUM(A1), "$\\broken{$"'
    result = sos.sweep(
        shift, [3, 30], shift=[0.01, 4], trouble=text, methods="mean", trials=20, out=tmp_path, jobs=1
    )
    for name in ("results.csv", "summary.csv"):
        assert {row["trouble"] for row in read_table(tmp_path / name)} == {f"'{text}"}
    assert {"phase-success.png", "phase-overlap.png"} <= {path.name for path in result.plots}
    success = {(row["n"], row["shift"]): row["success"] for row in result.summary}
    assert success[30, 4] == 1
    assert success[3, 0.01] < 0.4


def test_a_crossing_and_its_interval_are_interpolated():
    points = [
        (10 + i, Estimate(share, share - 0.1, share + 0.1))
        for i, share in enumerate(np.linspace(0.1, 0.9, 5))
    ]
    assert half_way(points) == pytest.approx((12, 11.5, 12.5))
    assert half_way(points[:2]) is None


def test_a_solve_cut_short_keeps_its_bound_but_gives_no_verdict():
    (row,) = sos.sweep("clique", 30, 4, k=8, trials=1, planted=False, time_limit=1e-6).rows
    graph = nx.Graph(pl.Clique(30).sample(row["seed"]).data)
    assert (row["status"], row["says_planted"]) == ("time_limit", None)
    assert row["bound"] is None or row["bound"] >= max(map(len, nx.find_cliques(graph)))
