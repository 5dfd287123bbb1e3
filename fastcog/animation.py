"""A trial as an animated GIF."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from io import BytesIO
from itertools import islice
from pathlib import Path
from textwrap import wrap
from typing import Any

from .base.arguments import typed
from .base.files import PathLike, check_writable, write_atomically
from .base.inputs import MAX_STEPS, InputError, count
from .engine.controllers import open_for_trials
from .engine.trials import Recording, Trajectory, recorded
from .policies.policy import Policy
from .tasks.task import Task

__all__ = ["animate", "check_destination"]

COLUMNS = 56  # of a caption
MAX_FRAMES = 500
FRAME_SECONDS = 0.05  # for a task with no `dt`
SHORTEST, LONGEST = 0.02, 0.2  # viewers slow down any quicker frame


@typed
def check_destination(out: PathLike) -> None:
    """Refuse a file that `animate` could not write, before any long work.

    Args:
        out: The path of a GIF.

    Example:
        >>> from fastcog import animation
        >>> animation.check_destination("trial.gif")
    """
    if Path(out).suffix.lower() != ".gif":
        raise InputError(f"an animation needs a file name that ends in .gif, not {out}")
    check_writable(out)


@typed
def animate(
    policy: Policy | PathLike | Callable[[Any], Any],
    out: PathLike,
    *,
    steps: int | None = None,
    seed: int = 0,
    start: Sequence[float] | None = None,
    settings: Mapping[str, Any] | None = None,
    task: str | Task | None = None,
) -> int:
    """Save the first trial that `trial` runs as a GIF.

    Args:
        policy: A policy or a controller, as in `trial`.
        out: The file to write, which ends in .gif.
        steps: The most steps to show. No more than 500 are.
        seed: It fixes the start and the noise.
        start: The state where the trial begins, in place of a random test start.
        settings: Changes to the parameters and conditions that the policy was learned under.
        task: The policy's task, where it is not built in.

    Returns:
        The number of frames.

    Example:
        >>> from fastcog.animation import animate
        >>> animate(fastcog.learn("pole", seed=1).policy, "pole.gif", steps=20)
        20
    """
    check_destination(out)
    (controller,), world = open_for_trials([policy], task, settings)
    cap = count("steps", controller.task.success.steps if steps is None else steps, 1, MAX_STEPS)
    return _save(recorded(controller, world, min(cap, MAX_FRAMES), seed, start), out)


def _save(recording: Recording, out: PathLike) -> int:
    from .plots.scenes import draw

    task, path, params = recording.task, recording.path, recording.world.params
    captions = [wrap(caption, COLUMNS) for caption in islice(_captions(path, task), MAX_FRAMES)]
    lines = max(map(len, captions))  # a GIF's frames are all of one size
    padded = (caption + [""] * (lines - len(caption)) for caption in captions)
    shown = zip(path.states, path.observations, padded, strict=False)
    frames = (draw(task, params, *frame) for frame in shown)
    seconds = min(max(params.get("dt", FRAME_SECONDS), SHORTEST), LONGEST)
    file = BytesIO()
    next(frames).save(
        file, "GIF", save_all=True, append_images=frames, duration=1000 * seconds, loop=0
    )
    write_atomically(out, file.getvalue())
    return len(captions)


def _captions(path: Trajectory, task: Task) -> Iterator[str]:
    for step, action in enumerate(path.actions):
        if task.continuous:
            inputs = zip(task.inputs, path.inputs[step], strict=True)
            yield f"step {step + 1}: " + ", ".join(f"{name}={x:.3g}" for name, x in inputs)
        else:
            yield f"step {step + 1}: {task.actions[action]}"
