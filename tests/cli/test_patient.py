"""A valid certificate can be checked however short its file is."""

from pathlib import Path

import pytest

import sos
from sos.cli import main


def test_a_file_past_the_limit_on_work_is_checked_on_request(monkeypatch):
    path = Path(__file__).parents[1] / "check" / "released-cusp-with-signs.json"
    monkeypatch.setattr("sos.certificate.limits.SMALL_SECONDS", 1e-6)
    with pytest.raises(sos.LimitError, match="--patient"):
        sos.verify(path)
    assert main(["verify", str(path), "--patient"]) == 0
