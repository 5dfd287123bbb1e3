"""The draws, against SciPy's distributions and against themselves in plain Python."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy import stats

import fastcog
from fastcog_kernels.core.draws import log_chance
from fastcog_kernels.core.logarithm import log
from fastcog_kernels.core.rng import streams
from fastcog_kernels.cpu.link import CPU, PYTHON, link

KINDS = "integers", "choice", "exponential", "poisson"
MEANS = 0.05, 3.0, 9.99, 10.0, 14.7, 40.5, 1e3, 1e6 + 0.5, 1e11, 1e15


def fill(kind, numbers, rng, out):
    for index in range(len(out)):
        if kind == 0:
            out[index] = fastcog.integers(rng, numbers[0], numbers[1])
        elif kind == 1:
            out[index] = fastcog.choice(rng, numbers)
        elif kind == 2:
            out[index] = fastcog.exponential(rng, numbers[0])
        else:
            out[index] = fastcog.poisson(rng, numbers[0])


def drawn(kind, numbers, size=400_000, target=CPU):
    out = np.zeros(size)
    link(fill, {}, target)(KINDS.index(kind), np.array(numbers, float), streams(1, 0)[0], out)
    return out


def fit(draws, cdf, edges):
    """The chi-squared test's p-value, for bins that end at the edges."""
    found = np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)
    return stats.chisquare(found, np.diff([0, *cdf(edges), 1]) * len(draws)).pvalue


@pytest.mark.parametrize(("low", "high"), [(1, 7), (-3, 40), (0, 2**22 + 1), (-(2**53), 2**52)])
def test_integers_are_even(low, high):
    draws, law = drawn("integers", (low, high)), stats.randint(low, high)
    assert low <= draws.min() < draws.max() < high
    assert fit(draws, law.cdf, np.unique(np.linspace(low, high - 1, 50)[1:-1] // 1)) > 0.001
    assert (draws % 2).mean() == pytest.approx(0.5, abs=0.02)


def test_a_choice_follows_its_weights():
    weights = np.array([0, 5, 0.01, 0, 2, 1, 0])
    found, law = np.bincount(drawn("choice", weights).astype(int), minlength=7), weights / 8.01
    assert not found[weights == 0].any()
    expected = stats.multinomial(400_000, law).mean()
    assert stats.chisquare(found[law > 0], expected[law > 0]).pvalue > 0.001


@pytest.mark.parametrize("mean", [1e-3, 2.5])
def test_waiting_times_are_exponential(mean):
    assert stats.kstest(drawn("exponential", [mean]), stats.expon(scale=mean).cdf).pvalue > 0.001


@pytest.mark.parametrize("mean", MEANS)
def test_counts_are_poisson(mean):
    # SciPy's own tails fail for huge means, where the normal law is exact to a part in 1e5.
    law = stats.poisson(mean) if mean < 1e7 else stats.norm(mean, mean**0.5)
    edges = np.unique(law.ppf(stats.norm.cdf(np.linspace(-3.5, 3.5, 60))).round())
    assert fit(drawn("poisson", [mean]), law.cdf, edges) > 0.001


def test_the_chance_of_a_count_keeps_its_digits():
    for mean in (10.0, 33.3, 500.0):
        counts = np.arange(3 * mean)
        found = [log_chance(k, mean) for k in counts]
        assert found == pytest.approx(stats.poisson.logpmf(counts, mean), abs=1e-10)
    with localcontext(prec=50):
        k, mean = Decimal(10**15 + 10**8), Decimal(10**15)
        exact = k - mean - k * (k / mean).ln() - (Decimal(math.tau) * k).ln() / 2
    assert log_chance(float(k), float(mean)) == pytest.approx(float(exact), abs=1e-12)


def test_the_logarithm_is_exact_to_rounding():
    rng = np.random.default_rng(0)
    values = [*np.exp(rng.uniform(-700, 700, 500)), *rng.uniform(0.4, 2.1, 2000), 1 - 2**-53, 1.0]
    assert [log(x) for x in values] == pytest.approx([math.log(x) for x in values], 5e-16, 0)


@pytest.mark.parametrize(
    ("kind", "numbers"),
    [("integers", (-2, 9)), ("integers", (5, 3e15)), ("choice", (1, 0.3, 2)), ("exponential", [3])]
    + [("poisson", [mean]) for mean in MEANS],
)
def test_compiled_and_plain_give_the_same_bits(kind, numbers):
    assert drawn(kind, numbers, 300).tolist() == drawn(kind, numbers, 300, PYTHON).tolist()


def test_the_edges_and_the_types():
    rng = streams(1, 0)[0]
    draws = fastcog.integers(rng, 4, 5), fastcog.choice(rng, [0, True]), fastcog.poisson(rng, 0)
    assert repr((*draws, fastcog.exponential(rng, 0))) == "(4, 1, 0, 0.0)"


@pytest.mark.parametrize("target", [CPU, PYTHON])
@pytest.mark.parametrize(
    ("kind", "numbers"),
    [("integers", x) for x in ((3, 3), (0.5, 4), (0, 1e16), (math.nan, 1), (0, math.inf))]
    + [("choice", x) for x in ((), (0, 0), (2, -1), (1, math.nan), (1, math.inf))]
    + [("exponential", [x]) for x in (-1, math.nan, math.inf)]
    + [("poisson", [x]) for x in (-0.1, math.nan, 1.1e15)],
)
def test_bad_arguments_are_refused_by_name(kind, numbers, target):
    with pytest.raises(ValueError, match=f"fastcog.{kind} needs"):
        drawn(kind, numbers, 1, target)
