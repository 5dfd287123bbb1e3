import pytest

from fastcog.engine.cuda import card


@pytest.fixture
def short_slices(monkeypatch):
    """Each thread takes one burst in a launch."""
    monkeypatch.setattr(card, "CYCLES", 0)
