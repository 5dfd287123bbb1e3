"""The actions that may be taken on a set, against the policy's own lookup."""

import numpy as np
import pytest

from enclosures import PARTITIONS, SYMBOLS, check_borders, form, holds, point_in
from fastcog.engine.simulator import shared_kernel
from fastcog_kernels.proof.borders import restrict


@pytest.mark.parametrize("kind", PARTITIONS)
def test_the_action_at_each_point_is_followed_there(kind):
    counts = np.array([check_borders(kind, seed) for seed in range(25)])
    single_points = counts[:, :3]
    assert (single_points > 1).any(), "some must tie"
    assert (single_points == 1).mean() > 0.6


def test_a_part_of_a_set_holds_the_points_within_it():
    random = np.random.default_rng(0)
    for _ in range(50):
        whole = np.array([form(random.normal(), random.normal(size=SYMBOLS), 0.1) for _ in "xy"])
        symbols, point = point_in(whole, random)
        low, high = random.uniform(-1, symbols), random.uniform(symbols, 1)
        shared_kernel(restrict)(whole, np.column_stack([low, high]), whole)
        within = (2 * symbols - low - high) / np.maximum(high - low, 1e-300)
        assert all(holds(row, within, x) for row, x in zip(whole, point, strict=True))
