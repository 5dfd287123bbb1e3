"""A picture of a task's state: the apparatus where we know it, and otherwise a row of gauges."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from math import cos, sin
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from fastcog_kernels.tasks import (
    acrobot,
    cartpole,
    continuous_car,
    double_pole,
    maze,
    mountain_car,
    pendulum,
    pole,
    puck,
    swing_up,
)

from ..tasks.task import Task

WIDTH, HEIGHT = 480, 320
LINE = 18  # pixels, in a caption
MAX_GAUGES = 12
INK, FAINT, BODY, LIMIT, GOAL = "#222222", "#bbbbbb", "#0072b2", "#d55e00", "#009e73"
SECOND = "#e69f00"  # body
MAZE_WALLS = (0, 0.75, 0.25), (0.25, 1, 0.5), (0, 0.75, 0.75)  # from x to x, at y

Params = Mapping[str, float]
Point = tuple[float, float]


class Canvas:
    """Draws in a scene's own units, with y upwards."""

    def __init__(self) -> None:
        self.image = Image.new("RGB", (WIDTH, HEIGHT), "white")
        self.pen = ImageDraw.Draw(self.image)
        self.centre, self.zoom = (0.0, 0.0), 1.0

    def frame(self, centre: Point, width: float) -> None:
        self.centre, self.zoom = centre, WIDTH / width

    def pixel(self, point: Point) -> Point:
        x, y = np.clip(np.nan_to_num(np.subtract(point, self.centre)) * self.zoom, -1e4, 1e4)
        return WIDTH / 2 + x, HEIGHT / 2 - y

    def line(self, points: Any, colour: str, width: int = 2) -> None:
        self.pen.line(list(map(self.pixel, points)), colour, width, joint="curve")

    def disc(self, point: Point, colour: str, radius: int) -> None:
        x, y = self.pixel(point)
        self.pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour)


def _cart(canvas: Canvas, p: Params, state: Any, *lengths: float) -> None:
    x, end = state[0], p["x_limit"]
    canvas.frame((0, max(lengths) / 2), max(2.3 * end, 2 * max(lengths)))
    canvas.line([(-end, 0), (end, 0)], FAINT)
    for side in (-end, end):
        canvas.line([(side, -end / 16), (side, end / 16)], LIMIT, 3)
    canvas.line([(x - end / 10, 0), (x + end / 10, 0)], INK, 22)
    for angle, length, colour in zip(state[2::2], lengths, (BODY, SECOND), strict=False):
        canvas.line([(x, 0), (x + length * sin(angle), length * cos(angle))], colour, 6)
    canvas.disc((x, 0), "white", 3)


def _pole(canvas: Canvas, p: Params, state: Any) -> None:
    _cart(canvas, p, state, 2 * p["half_length"])


def _double_pole(canvas: Canvas, p: Params, state: Any) -> None:
    _cart(canvas, p, state, 2 * p["long_half_length"], 2 * p["short_half_length"])


def _swing_up(canvas: Canvas, p: Params, state: Any) -> None:
    _cart(canvas, p, state, p["length"])


def _pendulum(canvas: Canvas, p: Params, state: Any) -> None:
    canvas.frame((0, 0), 3.8)
    canvas.line([(0, 0), (0, 1)], FAINT)
    canvas.line([(0, 0), (-sin(state[0]), cos(state[0]))], BODY, 8)
    canvas.disc((0, 0), INK, 6)


def _maze(canvas: Canvas, p: Params, state: Any) -> None:
    canvas.frame((0.5, 0.53), 1.75)
    for left, right, y in MAZE_WALLS:
        canvas.line([(left, y), (right, y)], FAINT, round(0.1 * canvas.zoom))
    canvas.line([(0, 0.925), (0.15, 0.925)], GOAL, round(0.15 * canvas.zoom))
    canvas.line([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)], INK)
    canvas.disc(state, BODY, 6)


def _puck(canvas: Canvas, p: Params, state: Any) -> None:
    end = p["x_limit"]
    drop = p["beta"] * end**2
    canvas.frame((0, -drop / 2), max(2.3 * end, 2 * abs(drop)))
    canvas.line([(x, -p["beta"] * x * x) for x in np.linspace(-end, end, 60)], INK)
    for side in (-end, end):
        canvas.line([(side, -drop), (side, end / 6 - drop)], LIMIT, 3)
    canvas.disc((state[0], -p["beta"] * state[0] ** 2), BODY, 10)


def _car(canvas: Canvas, p: Params, state: Any, goal: float) -> None:
    def ground(x: float, above: float = 0.0) -> Point:
        return x, 0.4 * sin(3 * x) + above

    canvas.frame(((mountain_car.LEFT + mountain_car.RIGHT) / 2, 0), 2.0)
    canvas.line(map(ground, np.linspace(mountain_car.LEFT, mountain_car.RIGHT, 80)), INK)
    canvas.line([ground(goal), ground(goal, 0.15)], GOAL, 3)
    canvas.disc(ground(state[0]), BODY, 10)


def _acrobot(canvas: Canvas, p: Params, state: Any) -> None:
    links = [np.array([sin(angle), -cos(angle)]) for angle in accumulate(state[:2])]
    joints: Any = list(accumulate(links, initial=np.zeros(2)))
    canvas.frame((0, 0), 6.8)
    canvas.line([(-3, 1), (3, 1)], GOAL)
    canvas.line(joints, BODY, 8)
    for joint in joints[:2]:
        canvas.disc(joint, INK, 6)


def _gauges(canvas: Canvas, task: Task, observation: Any) -> None:
    rows = list(zip(task.extents.items(), observation, strict=True))[:MAX_GAUGES]
    gap = min(48, (HEIGHT - 44) / len(rows))
    for row, ((name, (low, high)), value) in enumerate(rows):
        y = gap * ((len(rows) - 1) / 2 - row) - 10
        share = np.clip((value - low) / (high - low), -0.03, 1.03)
        canvas.line([(-110, y), (150, y)], FAINT, 4)
        canvas.disc((260 * share - 110, y), BODY, 7)
        canvas.pen.text(canvas.pixel((-228, y + 8)), _plain(name)[:16], INK, font_size=13)
        canvas.pen.text(canvas.pixel((168, y + 8)), f"{value:.3g}", INK, font_size=13)


def _plain(text: str) -> str:
    return " ".join(text.split())


SCENES: dict[Callable, Callable[[Canvas, Params, Any], None]] = {
    pole.step: _pole,
    cartpole.step: _pole,
    puck.step: _puck,
    double_pole.step: _double_pole,
    swing_up.step: _swing_up,
    pendulum.step: _pendulum,
    maze.step: _maze,
    mountain_car.step: partial(_car, goal=mountain_car.GOAL),
    continuous_car.step: partial(_car, goal=continuous_car.GOAL),
    acrobot.step: _acrobot,
}


def draw(
    task: Task, params: Params, state: Any, observation: Any = None, caption: Sequence[str] = ()
) -> Image.Image:
    """Each line of the caption after its first makes the picture taller."""
    canvas = Canvas()
    if task.step in SCENES:
        SCENES[task.step](canvas, params, state)
    else:
        _gauges(canvas, task, state if observation is None else observation)
    image = ImageOps.expand(canvas.image, (0, LINE * len(caption[1:]), 0, 0), "white")
    for row, line in enumerate(caption):
        ImageDraw.Draw(image).text((12, 8 + LINE * row), _plain(line), INK, font_size=14)
    return image
