"""Certificates that a release wrote open, whole, in every later one."""

import json
from pathlib import Path

import jsonschema
import pytest

import sos
from tests.check.documents import example

FILES = sorted((Path(__file__).parent / "v1").glob("*.json"))


def test_every_kind_of_claim_is_there():
    assert len({json.loads(path.read_text())["claim"]["kind"] for path in FILES}) == 5


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_it_verifies_and_is_written_back_as_it_was(path):
    data = json.loads(path.read_text())
    jsonschema.validate(data, example("schema"))
    verdict = sos.verify(path)
    assert verdict.valid and verdict.claim.to_dict() == data["claim"] and verdict.optimum is None
    assert sos.Certificate.load(path).to_dict() == data
