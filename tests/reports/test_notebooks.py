"""What a real Jupyter kernel shows of each result."""

import re
import sys
from html import unescape

import pytest

from sweep_kit import ENVIRONMENT

SET_UP = """
import fastcog

def step(p, state, action, rng):
    x = state[0] + (0.25 if action else -0.25)
    return (x,), -1.0, abs(x) < 0.15

task = fastcog.Task(
    name="<b>walk</b>", step=step, extents={"<i>x</i>": 1}, actions=2, compiled=False,
    constraints={"<i>x</i>": 2}, success=fastcog.Return(-3.5, steps=8),
)
learned = fastcog.learn(task, settings={"max_steps": 20_000})
"""
CELLS = {  # and some of the text that each must show
    "learned": ["<b>walk</b>: solved", "95% interval", "for <i>x</i>"],
    "fastcog.prune(learned.policy, settings={'economy_steps': 1000})": ["prototypes"],
    "fastcog.explain(learned.policy)": ["<i>x</i>"],
    "fastcog.verify(learned.policy, steps=1, max_seconds=1)": [
        "fails: step 1 of a trial is terminal",
        "<i>x</i>=-1:1",
    ],
    "fastcog.trial(learned.policy)": ["broken in 0 of 50 trials"],
    "fastcog.trial(learned.policy, against=lambda x: 0)": ["<lambda>", "difference in mean return"],
}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """A function from a cell's code to the forms of its result, by their MIME types."""
    pytest.importorskip("ipykernel")
    manager = pytest.importorskip("jupyter_client").KernelManager()
    folder = tmp_path_factory.mktemp("notebook")
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(env=ENVIRONMENT | {"IPYTHONDIR": str(folder)})
    client = manager.client()

    def run(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=300)
        assert reply["content"]["status"] == "ok", reply["content"]
        return [x["content"]["data"] for x in messages if x["msg_type"] == "execute_result"]

    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        run(SET_UP)
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.parametrize("cell", CELLS)
def test_a_result_is_a_short_table_in_which_names_stay_text(shown, cell):
    (forms,) = shown(cell)
    html = forms["text/html"]
    assert 2 <= html.count("<tr>") <= 12
    assert not re.search("<(b|i|lambda)>", html)
    for text in CELLS[cell]:
        assert text in unescape(html)
