"""The disk cache: a damaged file is compiled again, and the folder stays within its limit."""

import os
import subprocess
import sys

import numba
import pytest

from fastcog_kernels.cpu import cache
from fastcog_kernels.cpu.link import Kernel


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return lambda: sorted(tmp_path.rglob("kernel-*"))


def loaded(name):
    """Whether a new kernel of this name came from the disk."""

    def double(x):
        return 2 * x

    double.__qualname__ = name
    kernel = Kernel(double)
    assert kernel(21) == 42
    return bool(kernel.function.stats.cache_hits)


def test_a_damaged_file_is_replaced(files):
    assert [loaded("a"), loaded("a")] == [False, True]
    (file,) = files()
    whole = file.read_bytes()
    at = whole.index(b"_ZN")  # in the machine code's symbols, which still unpickle
    for damaged in (b"", whole[:-1], whole[:at] + b"?" + whole[at + 1 :]):
        file.write_bytes(damaged)
        assert [loaded("a"), loaded("a")] == [False, True]
    assert files() == [file]


def test_the_files_used_longest_ago_go_first(files, monkeypatch):
    loaded("a"), loaded("b")
    monkeypatch.setattr(cache, "LIMIT", 2.5 * files()[0].stat().st_size)
    for file in files():
        os.utime(file, (1e9, 1e9))
    assert [loaded("a"), loaded("c"), len(files())] == [True, False, 2]
    assert [loaded("a"), loaded("c"), loaded("b")] == [True, True, False]


DRAW = """
import sys
from numba.core import event
from fastcog_kernels.cpu.link import link
from fastcog_kernels.core.rng import normal, streams

bias = float(sys.argv[1])

def draw(rng):
    return normal(rng) + bias

with event.install_recorder("numba:compile") as compiled:
    print(link(draw, {})(streams(1, 0)[0]))
print(*{e.data["dispatcher"].py_func.__name__ for _, e in compiled.buffer})"""


def test_an_edit_spares_the_helpers_that_it_calls(tmp_path):
    def run(bias):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        value, *names = subprocess.check_output([sys.executable, "-c", DRAW, bias], env=env).split()
        return float(value), names

    (value, names), edited = run("0"), run("1")
    assert b"normal" in names
    assert edited == (value + 1, [b"draw"])
