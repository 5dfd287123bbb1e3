import pytest

from fastcog.proofs import falsifying, planning, proving


@pytest.fixture(autouse=True)
def brief_searches(monkeypatch):
    """A claim that is false would otherwise be tried on every grid."""
    monkeypatch.setattr(planning, "RESOLUTIONS", (6, 20, 64))
    monkeypatch.setattr(planning, "WANDERING", 10**6)
    monkeypatch.setattr(proving, "SUSPECTS", 10)
    monkeypatch.setattr(falsifying, "EFFORT", 10**8)
    monkeypatch.setattr(falsifying, "PYTHON_SECONDS", 0.05)
