"""`sos solve`, `sos verify` and the frame around all commands."""

import io
import json
import os
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import pytest

import sos
from sos.cli import COMMANDS, main
from sos.engine.display import live_line

ROOT = Path(__file__).resolve().parents[2]
BOUND = {
    "format": "sos-certificate",
    "version": 1,
    "problem": {"variables": ["x"], "maximize": "x", "constraints": ["x^2 == 1"]},
    "degree": 2,
    "claim": {"kind": "upper_bound", "value": "1"},
    "squares": [{"basis": ["1 - x"], "gram": [["1/2"]]}],
    "multipliers": [{"constraint": 0, "polynomial": "-1/2"}],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "problems", tmp_path, dirs_exist_ok=True)
    (tmp_path / "bound.json").write_text(json.dumps(BOUND))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOS_TRACEBACK", "1")


@pytest.fixture
def run(capsys):
    """Run a command line whose words hold no blanks."""

    def command(line):
        status = main(line.split())
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return command


def answer(run, line):
    done = run(f"solve {line} --json")
    assert (done.status, done.err) == (0, "")
    return json.loads(done.out)


def test_the_planted_clique_is_found_proved_and_verified(run):
    result = answer(run, "planted-clique.clq --degree 4 --solver native --certificate proof.json")
    assert (result["status"], result["best_value"], result["optimal"]) == ("bounded", 8, True)
    assert 8 <= Fraction(result["bound_exact"]) < 9
    assert set(result["best_point"]) == {str(vertex) for vertex in range(1, 31)}
    assert run("verify proof.json --problem planted-clique.clq").status == 0
    assert run("verify proof.json --problem planted-clique.clq --as stable-set").status == 1


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("disc.json", -1 / 8),
        ("rivals.csv --as maxcut --degree 4", 29),
        ("sensors.csv --as sparse-pca -k 3 --degree 4", 6.847172),
        ("spiked-tensor.npy", 12.277946),
        ("--minimize -x^2 --subject-to -x>=-2 -1<=x --subject-to x^2<=9 --degree 4", -4),
        ("--maximize -x^2+1", 1),
    ],
)
def test_bounds_meet_the_true_optimum(line, value, run):
    assert answer(run, line)["bound"] == pytest.approx(value, rel=2e-4, abs=2e-4)


def test_a_threshold_is_refuted_and_belongs_to_the_statement(run):
    assert (
        answer(run, "rivals.csv --as maxcut --at-least 59/2 --max-degree 4 --certificate c.json")["status"]
        == "infeasible"
    )
    assert run("verify c.json --problem rivals.csv --as maxcut --at-least 29.5").status == 0
    assert run("verify c.json --problem rivals.csv --as maxcut --at-least 29").status == 1


def test_a_formula_is_refuted_at_the_least_degree_that_can(run):
    result = answer(run, "pigeons.cnf")
    assert (result["status"], result["degree"]) == ("infeasible", 4)


def test_both_sides_are_saved(run):
    done = run("solve rivals.csv --as maxcut --certificate upper.json --pseudo-expectation lower.json")
    assert "Saved the certificate to upper.json" in done.out
    upper, lower = sos.verify("upper.json"), sos.verify("lower.json")
    assert (upper.valid, lower.valid, lower.claim.kind) == (True, True, "pseudo_expectation")
    assert 29 - 1e-2 <= lower.claim.value <= upper.claim.value


def test_unknown_has_its_own_status_and_writes_nothing(run, monkeypatch):
    nothing = SimpleNamespace(
        status="unknown", certificate=None, pseudo_certificate=None, pseudo_expectation=None
    )
    monkeypatch.setattr(sos, "solve", lambda *_, **__: nothing, raising=False)
    done = run("solve disc.json --certificate c.json --pseudo-expectation e.json")
    assert (done.status, done.err.count("was not written"), Path("c.json").exists()) == (3, 2, False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "COMMAND"),
        ("solve", "Give either a FILE"),
        ("solve disc.json --minimize x", "Give either a FILE"),
        ("solve --minimize x --maximize x", "one objective"),
        ("solve --minimize x --as clique", "--as applies to a data FILE"),
        ("solve --minimize 2x", "write products with *"),
        ("solve missing.json", "missing.json: No such file"),
        ("solve disc.json --degree 3", "degree 4"),
        ("solve disc.json --max-degree 4", "--at-least"),
        ("solve disc.json --at-least many", "not a finite number"),
        ("solve rivals.csv", "--as"),
        ("solve pigeons.cnf --at-least 3", "--as maxsat"),
        ("solve disc.json --certificate ./disc.json", "would replace"),
        ("solve disc.json --certificate a.json --pseudo-expectation a.json", "would replace"),
        ("solve disc.json --certificate nowhere/c.json", "does not exist"),
        ("solve disc.json --certificate .", "is a folder"),
        ("export disc.json --to sdpa -o disc.json", "would replace"),
        ("verify bound.json --as clique", "--problem"),
        ("verify bound.json --budget 10", "conditioning"),
        ("verify disc.json", "sos-certificate"),
    ],
)
def test_refusals_name_the_cause_and_change_nothing(line, message, run):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run(line)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_verify_prints_json_for_every_outcome(run):
    Path("wrong.json").write_text(json.dumps(BOUND | {"claim": {"kind": "upper_bound", "value": "1/2"}}))
    Path("broken.json").write_text("{")
    for name, status in ("bound", 0), ("wrong", 1), ("broken", 2), ("missing", 2):
        done = run(f"verify {name}.json --json")
        verdict = json.loads(done.out)
        assert (done.status, verdict["valid"], bool(verdict["reason"])) == (status, status == 0, True)


def test_the_budget_reaches_the_conditioning_check(run):
    verdicts = [
        json.loads(run(f"verify bound.json --conditioning --budget {b} --json").out) for b in ("1e3", "1/10")
    ]
    assert [verdict["conditioning"]["within_budget"] for verdict in verdicts] == [True, False]


def test_notes_go_to_standard_error(run):
    Path("g.txt").write_text("1 2\n2 3\n1 2\n3 4\n")
    done = run("export g.txt --as maxcut --to sdpa -o g.dat-s")
    assert (done.status, done.err) == (
        0,
        "sos: note: A repeated edge counts once: 1 - 2 on line 3 (1 in all).\n",
    )


@pytest.mark.parametrize(
    ("error", "status"), [(KeyboardInterrupt, 130), (MemoryError, 2), (ZeroDivisionError, 70)]
)
def test_no_failure_gives_a_traceback_or_the_status_of_a_wrong_proof(error, status, run, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.delenv("SOS_TRACEBACK")
    monkeypatch.setattr(sos, "verify", fail, raising=False)
    done = run("verify bound.json")
    assert (done.status, done.err.count("\n")) == (status, 1)


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, run):
    done = run(f"{command} --help")
    assert (done.status, done.out.startswith(f"usage: sos {command}")) == (0, True)


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "sos", "verify", "bound.json"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_verifying_against_a_data_file_loads_no_search_code():
    script = "import sys; from sos.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    line = ["verify", "bound.json", "--problem", "planted-clique.clq"]
    loaded = subprocess.run(
        [sys.executable, "-c", script, *line], capture_output=True, text=True
    ).stdout.split()
    assert "sos.check" in loaded
    assert not {"sos.relaxation", "sos.solvers", "sos.certify", "sos.points", "scipy", "networkx"} & set(
        loaded
    )


def test_the_gap_is_shown_on_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    with live_line() as show:
        show(SimpleNamespace(stage="splitting", bound=8.25, estimate=None, gap=0.03))
    assert "splitting  bound 8.25  gap 3.0e-02" in terminal.getvalue()
