"""A pipe can be read only once."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import sos

pytestmark = pytest.mark.skipif(not Path("/dev/stdin").exists(), reason="needs /dev/stdin")

TRIANGLE = "source,target,cost\na,b,1\nb,c,2\na,c,3\n"  # the best cut parts c from the rest


def piped(text, command):
    done = subprocess.run(
        [sys.executable, "-m", "sos", *command.split()], input=text, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_solve():
    answer = json.loads(piped(TRIANGLE, "solve /dev/stdin --as maxcut --weight cost --degree 4 --json"))
    assert float(answer["estimate"]) == pytest.approx(5, abs=1e-4)


def test_export_of_data():
    proof = piped(TRIANGLE, "export /dev/stdin --as maxcut --weight cost --to coq -o /dev/stdout")
    assert "sos_upper_bound" in proof
    assert "Wrote" not in proof


def test_export_of_a_certificate(tmp_path):
    sos.solve(sos.Problem(minimize="x^2 + 1")).certificate.save(tmp_path / "c.json")
    piped((tmp_path / "c.json").read_text(), f"export /dev/stdin --to coq -o {tmp_path}/proof.v")
    assert "sos_lower_bound" in (tmp_path / "proof.v").read_text()
