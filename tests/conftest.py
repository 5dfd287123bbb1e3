import os

import numba
import pytest
from hypothesis import settings

from fastcog.engine.tiers import Tiers

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"  # the test of a real card runs in a process of its own
numba.config.reload_config()

# Seeded, and with no deadline, since a first call may compile.
settings.register_profile("fastcog", derandomize=True, deadline=None, database=None)
settings.load_profile("fastcog")


@pytest.fixture(params=["first tier", "second tier"])
def tier(request, monkeypatch):
    """Keeps brief jobs to one tier of their kernels, whatever is cached."""
    monkeypatch.setattr(Tiers, "due", lambda self, args: request.param == "second tier")
