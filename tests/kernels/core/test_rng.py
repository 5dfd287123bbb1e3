"""The random streams."""

import numpy as np
import pytest
from scipy import stats

from fastcog_kernels.core import rng
from fastcog_kernels.core.records import STREAM
from fastcog_kernels.cpu.link import CPU, PYTHON, link


@pytest.mark.parametrize("target", [CPU, PYTHON])
def test_xoshiro_gives_the_published_outputs(target):
    stream, kernel = np.array([(1, 2, 3, 4)], STREAM)[0], link(rng.next_word, {}, target)
    assert [kernel(stream) for _ in range(6)] == [
        41943041,
        58720359,
        3588806011781223,
        3591011842654386,
        9228616714210784205,
        9973669472204895162,
    ]


def test_streams_are_distinct_and_do_not_depend_on_their_number():
    many = [rng.streams(100, seed, purpose) for seed in range(3) for purpose in range(3)]
    assert len(set(np.concatenate(many).tolist())) == 900
    assert rng.streams(3, 0, 0).tolist() == many[0][:3].tolist()


@pytest.mark.parametrize("count", [0, 1, 3, 1000])
def test_streams_are_the_words_of_numpys_seed_sequence(count):
    for seed, purpose in (0, ()), (7, (3,)), (2**63 - 1, (6, 2**40)):
        sequence = np.random.SeedSequence(seed, spawn_key=purpose)
        words = sequence.generate_state(4 * count, np.uint64)
        assert rng.streams(count, seed, *purpose).tobytes() == words.tobytes()


def test_every_part_of_a_purpose_counts():
    assert rng.streams(1, 0, 6, 0).tolist() != rng.streams(1, 0, 6, 1).tolist()


def test_a_random_number_is_the_top_53_bits_of_a_word():
    stream, copy = np.repeat(rng.streams(1, 0), 2)
    for _ in range(20):
        assert rng.random(stream) == (int(rng.next_word(copy)) >> 11) / 2**53


def test_the_distributions():
    stream, normal = rng.streams(1, 0)[0], link(rng.normal, {})
    draws = [normal(stream) for _ in range(50_000)]
    assert (np.mean(draws), np.std(draws)) == pytest.approx((0, 1), abs=0.015)
    assert stats.kstest(draws, "norm").pvalue > 0.01
    assert np.bincount([rng.below(stream, 3) for _ in range(1500)]) == pytest.approx(500, abs=60)
