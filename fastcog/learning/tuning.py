"""Every tuning constant of the default learner, with its reason. Whatever else grows, doubles."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from ..base.inputs import Count, InputError, Model, assignments

Share = Annotated[float, Field(gt=0, le=1)]
Some = Annotated[Count, Field(ge=1, le=1024)]
Many = Annotated[Count, Field(ge=16, le=10_000_000)]


class Tuning(Model):
    # Races
    fewest_trials: Annotated[Count, Field(ge=4, le=1024)] = 16
    """That a winner needs. Fewer would miss a failure in one trial of ten."""
    z: Annotated[float, Field(ge=1, le=10)] = 2.0
    """Standard errors that settle a loss, or show a target to be met. A win takes twice that."""
    race_share: Annotated[float, Field(gt=0, le=0.1)] = 0.012
    """Of the steps so far, for one policy's trials in a race. A round has a dozen races."""
    price: Share = 0.25
    """Of size, as a share of the score, once the smaller policy meets the target."""
    least_price: Share = 0.008
    """Of size until then, and in a fit's regret. It keeps out idle prototypes."""
    horizon: Annotated[Count, Field(ge=1, le=10**6)] = 300
    """Steps in the first trials of survival and of a search. Most of their fate shows by then."""
    patience: Annotated[float, Field(ge=1, le=1000)] = 4.0
    """Races without a gain that end a young search. With no target, a run ends once its steps are
    so many times those at its last gain."""

    # Constraints
    penalty: Annotated[float, Field(ge=0, le=1e6)] = 4.0
    """The first cost of passing a bound by its variable's usual size, as a multiple of a return."""
    clearance: Annotated[float, Field(ge=0, le=0.16)] = 0.02
    """The share of that size by which the bounds are first drawn in."""

    # Searches
    population: Annotated[Count, Field(ge=4, le=1024, multiple_of=4)] = 16
    """The least in a generation. Small ones go furthest while the slope is clear."""
    generation_share: Share = 0.002
    """Of the steps so far, for a generation. So the population grows as the slope fades."""
    sigma: Share = 0.1
    """A search's deviation: in standardised units, or as a share of a policy's own spacing."""
    narrowest: Share = 0.15
    """The least share of it that a search may adapt to, and the reciprocal of the most. Noise alone
    would shrink it to nothing."""
    averaging: Share = 0.3
    """The weight of the newest mean in a search's answer, since noise jostles the mean."""
    interval: Annotated[float, Field(ge=0, le=1000)] = 4.0
    """Steps of search for each step of its last race, so that racing stays the lesser cost."""

    # Investigations
    first_states: Many = 1000
    """That are investigated at first. Fewer give values too rough to fit."""
    most_numbers: Many = 200_000
    """That are kept, after which no more are made. It bounds the memory and the time of a round."""
    apart: Annotated[float, Field(gt=0, le=10)] = 0.2
    """Scale units between the ends of a state's mini-trials, so that their values can differ."""
    resolution: Annotated[float, Field(gt=0, le=0.2)] = 0.05
    """The least share of a range that is taken as a scale, or as a finite difference."""
    neighbours: Some = 8
    """The most that a value is interpolated from. More would blur it, and cost time."""
    slip: Annotated[float, Field(ge=0, le=1)] = 0.15
    """The chance of a random action in the expected visits, so that a fit covers near misses."""

    # Fits
    samples: Annotated[Count, Field(ge=16, le=65_536)] = 1024
    """That a fit is made to. Its time grows with them, and more gave no better policies."""
    largest_fit: Annotated[Count, Field(ge=1, le=64)] = 16
    """Prototypes. A larger rule is hard to read, and slow to search."""
    temperature: Share = 0.15
    """A border's first softness, as a share of the samples' variance. It lets borders travel."""
    fit_steps: Some = 32
    """Of each descent, in which the temperature falls to nothing."""
    mends: Annotated[Count, Field(ge=0, le=1024)] = 2
    """Times a round that a fit is made again on its own paths, which show where it goes wrong."""
    teaching: Annotated[Count, Field(ge=1, le=64)] = 6
    """Times the samples, steps and mends, in a fit to a teacher. Exact labels repay a close fit."""


@lru_cache(maxsize=64)
def tuning_of(text: str | None) -> Tuning:
    """From changes such as "population=32 slip=0.2"."""
    words = re.split(r"[\s,;]+", text or "")
    pairs = assignments("it", (x for x in words if x.lower() not in ("", "none")), "NAME=VALUE")
    if len(dict(pairs)) < len(pairs):
        raise InputError("a constant is given twice")
    changes: dict[str, Any] = dict(pairs)
    return Tuning(**changes)


def canonical_text(given: Any) -> str | None:
    """The changes alone, in one order, from text or a mapping."""
    if isinstance(given, Mapping):
        given = " ".join(f"{name}={value}" for name, value in given.items())
    changes = tuning_of(str(given)).model_dump(exclude_defaults=True)
    return " ".join(f"{name}={value!r}" for name, value in changes.items()) or None
