import os
import signal

import numba
import pytest
from hypothesis import settings

from fastcog.engine.backends.tiers import Tiers

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"  # the test of a real GPU runs in a process of its own
# Commands set this. Numba would see the change at its next compilation, and undo a test's patches.
os.environ["NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING"] = "1"
numba.config.reload_config()

# A shell's background job inherits an ignored Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Seeded, and with no deadline, since a first call may compile.
settings.register_profile("fastcog", derandomize=True, deadline=None, database=None)
settings.load_profile("fastcog")


@pytest.hookimpl(tryfirst=True)  # before -m selects by mark
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "docs" or item.path.name == "test_tutorial.py":
            item.add_marker("docs")
        if item.get_closest_marker("unix") and os.name != "posix":
            item.add_marker(pytest.mark.skip(reason="needs Unix"))


@pytest.fixture(params=["first tier", "second tier"])
def tier(request, monkeypatch):
    """Keeps brief jobs to one tier of their kernels, whatever is cached."""
    monkeypatch.setattr(Tiers, "due", lambda self, args: request.param == "second tier")
