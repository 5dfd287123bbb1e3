"""The least and the greatest value that some state variables have had after a trial's steps.

A NaN stays in both. `kept` counts the steps before the first that broke a constraint.
"""

from typing import Any

from ..core.primitives import prefer_wide_vectors
from ..core.records import State, Trial, put
from ..core.slots import CONSTRAINTS, WATCHED


def widened(least: float, greatest: float, x: float) -> tuple[float, float]:
    lost = x != x
    return x if (x < least) | lost else least, x if (x > greatest) | lost else greatest


def note(trial: Trial, state: State) -> None:
    least, greatest, within = trial.least, trial.greatest, True
    for k in range(len(WATCHED)):
        least[k], greatest[k] = widened(least[k], greatest[k], state[WATCHED[k]])
    if CONSTRAINTS:
        for k, low, high in CONSTRAINTS:
            within &= (low <= least[k]) & (greatest[k] <= high)
    trial.kept += within


def lane_fields(watched: int, lanes: int) -> dict[str, tuple]:
    rows = "f8", (watched, lanes)
    return {"least": rows, "greatest": rows, "kept": ("i8", lanes)}


def note_in_lanes(lanes: Any, width: int) -> None:
    """As `note`. Each loop has one row, so that it vectorises."""
    prefer_wide_vectors()
    for k in range(len(WATCHED)):
        row, lane = WATCHED[k], 0
        while lane < width:
            ends = widened(lanes.least[k, lane], lanes.greatest[k, lane], lanes.state[row, lane])
            lanes.least[k, lane], lanes.greatest[k, lane] = ends
            lane += 1
    lane = 0
    while lane < width:
        within = True
        if CONSTRAINTS:
            for k, low, high in CONSTRAINTS:
                within &= (low <= lanes.least[k, lane]) & (lanes.greatest[k, lane] <= high)
        lanes.kept[lane] += within
        lane += 1


def load_extremes(lanes: Any, lane: int, trial: Trial) -> None:
    put(lanes.least[:, lane], trial.least)
    put(lanes.greatest[:, lane], trial.greatest)
    lanes.kept[lane] = trial.kept


def store_extremes(lanes: Any, lane: int, trial: Trial) -> None:
    put(trial.least, lanes.least[:, lane])
    put(trial.greatest, lanes.greatest[:, lane])
    trial.kept = lanes.kept[lane]
