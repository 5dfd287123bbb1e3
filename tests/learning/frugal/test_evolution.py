"""The evolution strategy on functions with a known best, and the draws that feed it."""

import numpy as np
import pytest

from fastcog.learning.frugal.draws import Draws
from fastcog.learning.frugal.evolution import GROUP, Evolution
from fastcog.learning.tuning import Tuning

BEST, SPREAD = np.arange(6.0), np.array([0.3, 0.3, 0.3, 0.3, 0.3, 0.1])


def bowl(points):
    return -((points - BEST) ** 2).sum(axis=-1)


def evolved(merit, generations, seed=0, adapts=True, spread=SPREAD):
    search = Evolution(np.zeros(6), spread, Tuning(), adapts, Draws(seed))
    for _ in range(generations):
        search.tell(merit(search.ask(4)))
    return search


@pytest.mark.parametrize("adapts", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_bottom_of_a_bowl(seed, adapts):
    assert evolved(bowl, 300, seed, adapts).average == pytest.approx(BEST, abs=0.2)


def test_an_adapted_step_lengthens_on_a_slope_and_shortens_at_the_bottom():
    for generations, spread in (30, SPREAD / 10), (300, SPREAD):
        fixed, adapted = (evolved(bowl, generations, 0, x, spread).average for x in (False, True))
        assert 0.7 * bowl(fixed) < bowl(adapted)


def test_candidates_come_in_mirrored_pairs_with_the_given_spread():
    groups = evolved(bowl, 0).ask(2000).reshape(-1, GROUP, 6)
    assert groups.sum(axis=1) == pytest.approx(0, abs=1e-12)
    assert groups.std(axis=(0, 1)) == pytest.approx(SPREAD, rel=0.05)


def test_the_luck_of_a_start_and_the_unit_of_the_merit_change_nothing():
    def lucky(points):
        return 1024 * np.rint(64 * bowl(points)) + 1e6 * (np.arange(len(points)) // GROUP)

    plain = evolved(lambda points: np.rint(64 * bowl(points)), 20)
    assert evolved(lucky, 20).average.tolist() == plain.average.tolist()


@pytest.mark.parametrize("adapts", [False, True])
def test_on_a_plateau_it_stays_and_looks_further_but_not_without_end(adapts):
    search = evolved(lambda points: 0.1 * (np.arange(len(points)) // GROUP), 2000, 0, adapts)
    assert (search.flat, search.average.any()) == (True, False)
    assert 2 < (search.ask(4) / SPREAD).std() < 1000


def test_draws_have_their_distributions_and_depend_on_seed_and_purpose():
    bell, even = Draws(1).bell(100, 200), Draws(1).uniform(20_000)
    assert (bell.mean(), bell.std()) == pytest.approx((0, 1), abs=0.03)
    assert np.quantile(even, [0, 0.3, 1]) == pytest.approx([0, 0.3, 1], abs=0.01)
    assert len({Draws(*key).uniform(1)[0] for key in [(1,), (1,), (2,), (1, 2), (1, 3)]}) == 4


@pytest.mark.parametrize(
    ("weights", "counts"), [([0, 3, 0, 1, 0], [0, 75, 0, 25, 0]), ([0, 0], [50, 50]), ([2], [100])]
)
def test_choices_follow_their_weights(weights, counts):
    chosen = Draws(0).choose(np.array(weights, float), 100)
    assert np.bincount(chosen, minlength=len(counts)).tolist() == counts
