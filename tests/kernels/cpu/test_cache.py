"""The disk cache: a damaged file is compiled again, and the folder stays within its limit."""

import os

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


@pytest.mark.parametrize("gone", [True, False])
def test_a_kernel_compiles_with_no_cache_if_numbas_private_parts_change(files, monkeypatch, gone):
    monkeypatch.setattr(cache, "FunctionCache", lambda function, another_argument: None)
    if gone:
        monkeypatch.delattr(cache, "FunctionCache")
    assert [loaded("a"), loaded("a"), files()] == [False, False, []]
