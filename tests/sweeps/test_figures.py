"""The plots' files, content and layout."""

import pickle
import shutil
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import sos
from sos import planted as pl
from sos.cli import main
from sos.sweeps import plots
from sos.sweeps.record import Outcome, Record
from sos.sweeps.summary import make_groups

RELEASED = Path(__file__).parent / "released/v1"


def resume(folder, **options):
    return sos.sweep("clique", [6, 8], trials=1, certificates=True, out=folder, **options)


def drawings(folder):
    return {
        path.name: path.read_bytes() for path in folder.iterdir() if path.suffix in (".png", ".pdf", ".svg")
    }


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    return resume(shutil.copytree(RELEASED, tmp_path_factory.mktemp("figures") / "sweep"))


def invented(kind, grid, methods, empirical=False):
    """Groups with made-up outcomes: a null bound of 5 + trial, and a planted one that is 3 higher."""
    records = []
    for values, (method, degree, size), law, trial in product(
        product(*grid.values()), methods, (0, 1), (0, 1)
    ):
        asked, value = dict(zip(grid, values, strict=True)), 5.0 + 3 * law + trial
        facts = {
            "bound": value,
            "pseudo_value": value - 1,
            "best_value": value - 2,
            "matrix_size": size or 900,
        }
        facts |= {"threshold": 5.5, "says_planted": value > 5.5}
        outcome = Outcome(
            status="bounded",
            seconds=0.1 * value,
            overlap=0.9 if law else None,
            **facts if method == "sos" else {"statistic": value},
        )
        cell = {"planted": bool(law), "trial": trial, "method": method, "degree": degree, "max_size": size}
        cell |= {
            "setting": {key: asked[key] for key in asked if key != "n"},
            "parameters": kind(**asked).parameters(),
        }
        records.append(Record(version=1, sos_version="", seed=len(records), outcome=outcome, **cell))
    return make_groups(kind, records, empirical)


def shown(figure):
    """The box of each text that is really drawn."""
    boxes, draw = {}, Text.draw

    def note(text, renderer):
        if text.get_visible() and text.get_text():
            boxes[text] = text.get_window_extent(renderer)
        draw(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", note)
        FigureCanvasAgg(figure).draw()
    return boxes


def prose(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def require_legible(figure):
    boxes = shown(figure)
    assert figure.get_figwidth() in (3.4, 7) and min(text.get_fontsize() for text in boxes) >= 7
    assert [text for text, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4] == []
    assert [(a, b) for a, b in combinations(boxes, 2) if boxes[a].padded(-0.5).overlaps(boxes[b])] == []
    assert [text for text, axes in product(boxes, figure.axes) if boxes[text].overlaps(axes.bbox)] == []
    assert all(axes.has_data() for axes in figure.axes)


def test_each_plot_has_three_sound_files_and_a_figure(drawn, tmp_path):
    assert [path.name for path in drawn.plots] == [f"{name}.png" for name in drawn.figures]
    drawn.figures["bound"].savefig(tmp_path / "mine.pdf")
    for path in [tmp_path / "mine.pdf", *(path.with_suffix(".pdf") for path in drawn.plots)]:
        pdf = path.read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf
        assert pdf[int(pdf.split()[-2]) :].startswith(b"xref")
    for path in drawn.plots:
        assert ElementTree.parse(path.with_suffix(".svg")).getroot().get("width") == "244.8pt"  # 3.4 inches
    for figure in pickle.loads(pickle.dumps(drawn)).figures.values():
        assert isinstance(figure, Figure)
        require_legible(figure)


def test_the_files_depend_on_neither_the_date_nor_the_users_settings(drawn, tmp_path, monkeypatch):
    folder = shutil.copytree(RELEASED, tmp_path / "again")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"text.usetex": True, "font.family": "serif", "savefig.bbox": "tight"}):
        assert resume(folder).skipped == []
        assert matplotlib.rcParams["text.usetex"]
    assert drawings(folder) == drawings(drawn.plots[0].parent)


def test_a_drawing_is_written_again_only_if_its_plot_has_changed(drawn, tmp_path):
    folder = shutil.copytree(drawn.plots[0].parent, tmp_path / "copy")
    before = {path: path.stat().st_ino for path in [*folder.glob("*.pdf"), *folder.glob("*.svg")]}
    assert resume(folder, empirical_cutoff=True).skipped == []
    replaced = {path.name for path, inode in before.items() if path.stat().st_ino != inode}
    assert replaced == {"degree.pdf", "degree.svg", "success.pdf", "success.svg"}


def test_a_users_pdf_or_svg_is_kept_and_named_and_the_sweep_goes_on(drawn, tmp_path, capsys):
    folder = shutil.copytree(drawn.plots[0].parent, tmp_path / "copy")
    own = drawings(folder)
    mine = {
        "time.pdf": b"%PDF of my own",
        "time.svg": b"",
        "bound.svg": own["bound.svg"].replace(b"#0072b2", b"#000000"),
        "degree.pdf": own["bound.pdf"],
    }
    for name, content in mine.items():
        (folder / name).write_bytes(content)
    (link := folder / "success.svg").unlink()
    link.symlink_to(tmp_path / "elsewhere")
    assert main(f"sweep clique -n 6,8 --trials 1 --certificates --out {folder}".split()) == 0
    printed = capsys.readouterr().out
    assert all(f"{name} is your own file" in printed for name in [*mine, link.name])
    assert not (tmp_path / "elsewhere").exists()
    assert all((folder / name).read_bytes() == content for name, content in mine.items())


def test_the_bound_has_the_pseudo_value_and_the_best_value_beside_it():
    groups = invented(pl.Clique, {"n": [10, 20]}, [("sos", 2, None), ("sos", 4, None)])
    row = groups[0].to_row()
    columns = product(("null", "planted"), ("bound", "pseudo_value", "best_value"))
    assert [row[f"{law}_{column}"] for law, column in columns] == [5.5, 4.5, 3.5, 8.5, 7.5, 6.5]
    figure = dict(plots.figures(groups))["bound"]
    lines = {line.get_label(): line for line in figure.axes[0].lines}
    assert list(lines["SoS, degree 4: bound, planted"].get_ydata()) == [8.5, 8.5]
    assert list(lines["best value found, null"].get_ydata()) == [3.5, 3.5]
    assert {y for line in lines.values() if line.get_marker() == "_" for y in line.get_ydata()} == {4.5, 7.5}
    looks = [(line.get_marker(), line.get_linestyle()) for label, line in lines.items() if label[0] != "_"]
    assert len(set(looks)) == len(looks) == 8  # so no two need colour
    assert "proved upper bound" in prose(figure)


def test_each_curve_says_which_test_it_shows_and_an_empirical_one_claims_no_proof():
    grid, methods = {"n": [10, 20], "p_in": [0.5, 0.9]}, [("sos", 2, None), ("spectral", None, None)]
    mixed, same = (
        dict(plots.figures(invented(pl.BlockModel, grid, methods, flag))) for flag in (False, True)
    )
    for name in ("success", "phase-success"):
        assert "SoS, degree 2: null trials refuted" in prose(mixed[name])
        assert "spectral method: planted trials detected" in prose(mixed[name])
    for name in ("success", "phase-success", "degree"):
        assert "an empirical test" in prose(same[name])
        assert not any(word in prose(same[name]) for word in ("prove", "proof", "refuted", "p_in"))


@dataclass(frozen=True)
class Awkward(pl.Clique):
    note: str = ""


def test_a_crowded_grid_with_awkward_text_stays_legible():
    note = "$\\broken{$ <&> 漢 " + "long" * 40
    grid = {"n": [1000, 1001, 1002, 10**6], "k": [3, 4], "note": [note, "_"]}
    methods = [("sos", 2, None), ("sos", 4, 100), ("sos", 4, None), ("_my$odd$" * 9, None, None)]
    figures = dict(plots.figures(invented(Awkward, grid, methods)))
    for name in ("time", "bound", "size", "degree", "success", "phase-success-1"):
        require_legible(figures[name])
    assert "\\$\\broken{\\$ <&> \\u6f22" in prose(figures["bound"])
    assert "6 of 16 settings are shown" in prose(figures["size"])
    ElementTree.fromstring(figures["degree"].render("degree.svg"))


def test_a_point_with_no_result_is_a_hole_in_a_phase_diagram():
    groups = invented(pl.Clique, {"n": [10, 20], "k": [3, 4, 5]}, [("edges", None, None)])
    figure = dict(plots.figures([group for group in groups if group.asked != {"n": 20, "k": 4}]))[
        "phase-success"
    ]
    tiles = figure.axes[0].collections[0].get_paths()
    assert len(tiles) == 5 and {np.ptp(tile.vertices[:, 1]) for tile in tiles} == {1}
    assert "no result" in prose(figure)
