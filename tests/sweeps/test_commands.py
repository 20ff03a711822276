"""`sos generate`, `sos low-degree` and `sos sweep`."""

import csv
import json

import pytest

import sos
from sos import planted as pl
from sos.cli import main
from sos.planted.robustness import reaches


def run(command):
    return main(command.split())


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", pl.MODELS)
def test_generate_writes_the_instance_and_its_solution(kind, tmp_path):
    variant = f"--variant {kind.variant}" if kind.variant else ""
    assert run(f"generate {kind.name} {variant} -n 7 --planted --seed 5 -o p.json --solution s.json") == 0
    problem, instance = (
        sos.Problem.from_dict(json.loads((tmp_path / "p.json").read_text())),
        kind(7).sample(5, True),
    )
    assert problem == instance.problem
    point = json.loads((tmp_path / "s.json").read_text())
    assert reaches(problem, [point[name] for name in problem.variables], instance.threshold)


def test_low_degree_prints_the_norm_and_the_crossing(capsys):
    assert run("low-degree clique -n 5 -k 3 --instance-degree 2 --level 2 --json") == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["norm_squared"], report["norm_squared_exact"]) == (2.2, "11/5")
    assert report["crossing"] == {"level": 2, "parameter": "k", "value": 3}  # k = 2 gives 11/10
    assert run("low-degree tensor-pca -n 1e6 --signal 1e4 --instance-degree 10") == 0
    assert "1.41517439" in capsys.readouterr().out


def test_a_norm_past_the_range_of_floats_is_still_reported(capsys):
    command = "low-degree tensor-pca -n 2 --order 2 --signal 1e200 --instance-degree 1"
    assert run(f"{command} --json") == 0
    report = json.loads(capsys.readouterr().out)
    assert report["norm_squared"] is None
    assert report["norm_squared_exact"] == str(1 + 10**400 // 2)


def test_sweep_records_a_degree_that_is_too_low_and_goes_on(tmp_path, capsys):
    assert run("sweep xor -n 6 --degree 2,4 --trials 1 --jobs 1 --out f") == 0
    with (tmp_path / "f/results.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert {"n", "degree", "planted", "trial", "method", "status", "bound", "seconds"} <= rows[0].keys()
    assert {(row["degree"], row["status"]) for row in rows} == {("2", "refused"), ("4", "bounded")}
    assert "2 cells are 'refused'" in capsys.readouterr().out
    assert run("sweep xor -n 6 --degree 2 --trials 1 --jobs 1 --out g") == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("generate clique -n 5 -k 9 -o p.json", "from 1 to 5"),
        ("generate clique -n five -o p.json", "whole number"),
        ("generate clique -n 5 --seed -1 -o p.json", "at least 0"),
        ("generate clique -n 5 -o p.json --solution s.json", "--planted"),
        ("generate clique -n 1e6 -o p.json", "limit"),
        ("generate clique -n 9000 -o p.json", "limit"),
        ("generate tensor-pca -n 400 -o p.json", "limit"),
        ("generate tensor-pca -n 5 -k 3 -o p.json", "order"),
        ("generate clique -n 5 -o missing/p.json", "Cannot write"),
        ("low-degree xor -n 9 --instance-degree 2 --vary noise", "--level"),
        ("sweep clique -n 5,x --out f", "whole number"),
        ("sweep clique -n 5 --degree two --out f", "whole numbers"),
    ],
)
def test_bad_usage_is_explained_and_writes_nothing(command, message, capsys, tmp_path):
    assert run(command) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_text_from_a_folder_cannot_forge_a_line(tmp_path, capsys):
    command, forged = "sweep clique -n 6 --method edges --trials 1 --jobs 1 --out f", "\nProved\x1b[2J"
    assert run(command) == 0
    path = min(tmp_path.glob("f/cells/*.json"))
    record = json.loads(path.read_text())
    record["outcome"] |= {"status": "error", "reason": forged}
    path.write_text(json.dumps(record | {"method": forged}))
    capsys.readouterr()
    assert run(command) == 0
    printed = capsys.readouterr().out
    assert printed.count(r"\nProved\x1b[2J") == 2  # the method in the table, and the reason
    assert "\x1b" not in printed
