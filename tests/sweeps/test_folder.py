"""A folder has one writer, and what the user keeps in it is never overwritten."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import sos
from sos.cli import main
from sos.sweeps import plots, run

RELEASED = Path(__file__).parent / "released/v1"


def sweep(folder, n=6, **options):
    return sos.sweep("clique", n, out=folder, **{"trials": 1, "jobs": 1, "certificates": True} | options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def own_picture():
    image = io.BytesIO()
    Figure().savefig(image, format="png")
    return image.getvalue()


@pytest.fixture
def released(tmp_path):
    """A sweep's folder that has no plots yet."""
    return shutil.copytree(RELEASED, tmp_path / "released")


def test_a_second_sweep_is_refused_and_a_killed_one_leaves_no_lock(tmp_path, wait_for, capsys):
    command = ["sweep", "clique", "-n", "20", "--method", "edges", "--jobs", "1", "--out", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-m", "sos", *command, "--trials", "20000"]) as first:
        try:
            wait_for((tmp_path / "sweep.json").exists)
            assert main([*command, "--seed", "1"]) == 2
            assert "Another sweep is writing" in capsys.readouterr().err
        finally:
            first.kill()
    assert len(sos.sweep("clique", 20, methods="edges", trials=1, out=tmp_path, plots=False).rows) >= 2


def test_the_lock_is_held_while_plots_are_drawn_and_freed_after_an_error(released, monkeypatch):
    monkeypatch.setattr(plots, "draw_all", lambda *_: sweep(released, plots=False))
    with pytest.raises(sos.InputError, match="Wait until it ends"):
        sweep(released)
    assert sweep(released, plots=False).ran == 0


NAMES = ["time.png", "bound.png", "phase-overlap-12.png", "results.csv", "summary.csv", "sweep.json"]


@pytest.mark.parametrize("name", [*NAMES, "cells", "certificates"])
def test_a_users_file_in_a_new_folder_is_refused_before_anything_is_written(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(sos.InputError, match=name):
        sweep(tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((name, b"mine") for name in NAMES),
        ("time.png", own_picture()),
        ("time.png", own_picture()[:20]),
        ("time.png", b""),
        ("results.csv", b"model,setting,n,format_version,my notes\n"),
        ("sweep.json", b'{"format": "another program", "version": 1, "settings": {}}'),
    ],
    ids=range(len(NAMES) + 5),
)
def test_a_users_file_in_a_sweeps_folder_is_refused_before_any_cell_runs(released, name, content):
    (released / name).write_bytes(content)
    before = contents(released)
    with pytest.raises(sos.InputError, match=name):
        sweep(released, 7)
    assert contents(released) == before


def test_a_plot_is_redrawn_but_a_copy_under_another_name_is_the_users(released):
    first = sweep(released).plots[0].read_bytes()
    assert sweep(released, 7).plots[0].read_bytes() != first
    shutil.copy(released / "time.png", released / "phase-success.png")
    with pytest.raises(sos.InputError, match="Move or rename it"):
        sweep(released)
    assert sweep(released, plots=False).ran == 0


def test_a_link_to_nowhere_is_not_written_through(released, tmp_path):
    (released / "time.png").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(sos.InputError, match=r"time\.png"):
        sweep(released)
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize("name", ["time.png", "summary.csv"])
def test_a_file_that_appears_during_the_run_is_kept_and_so_are_the_cells(tmp_path, monkeypatch, name):
    def run_after_the_user(*arguments, run_locally=run.run_locally):
        (tmp_path / name).write_text("mine")
        return run_locally(*arguments)

    with monkeypatch.context() as patch, pytest.raises(sos.InputError, match="Move or rename it"):
        patch.setattr(run, "run_locally", run_after_the_user)
        sweep(tmp_path)
    assert (tmp_path / name).rename(tmp_path / "moved").read_text() == "mine"
    assert sweep(tmp_path).ran == 0


def test_users_files_among_cells_and_certificates_are_left_alone(released):
    cell = released / "cells/3a5e00bf74f012931bf2.json"
    mine = [released / "certificates" / cell.name, released / "cells/notes.json", cell]
    for path in mine:
        path.write_text("mine")
    with pytest.raises(sos.InputError, match="move it away"):
        sweep(released, plots=False)
    mine[-1] = cell.rename(cell.with_suffix(".txt"))
    result = sweep(released, plots=False)
    assert (result.ran, len(result.rows)) == (1, 4)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert all(sos.verify(released / row["certificate"]).valid for row in result.rows)


def test_a_private_table_stays_private(released):
    (released / "results.csv").chmod(0o600)
    sweep(released, plots=False)
    assert (released / "results.csv").stat().st_mode & 0o777 == 0o600
