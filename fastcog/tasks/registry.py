"""Finding a task by name."""

import os
import sys
from importlib.util import find_spec

from ..base.arguments import typed
from ..base.inputs import MAX_STEPS, InputError, count, normalise, unknown
from ..base.keys import OWN
from .builtin import BUILT_IN, is_built_in
from .own import sources
from .task import Task

GYM = "gym:"
# Each compiled twin's environment as Gymnasium registers it: its class, limit and threshold.
STOCK = {
    "CartPole-v1": ("cartpole:CartPoleEnv", 500, 475),
    "MountainCar-v0": ("mountain_car:MountainCarEnv", 200, -110),
    "Acrobot-v1": ("acrobot:AcrobotEnv", 500, -100),
    "Pendulum-v1": ("pendulum:PendulumEnv", 200, None),
    "MountainCarContinuous-v0": ("continuous_mountain_car:Continuous_MountainCarEnv", 999, 90),
}


@typed
def get_task(task: str | Task) -> Task:
    """Find a task by name, and check it. A file or module is run afresh each time.

    Args:
        task: A built-in name, `FILE.py:NAME`, `MODULE:NAME`, `gym:ENV_ID`, or a `Task`.

    Returns:
        The `Task`.

    Example:
        >>> puck = fastcog.get_task("puck")
        >>> puck.variables, puck.actions
        (('x', 'v'), ('left', 'right'))
    """
    found = find_task(task)
    return found if isinstance(task, Task) else for_learning(found)


def find_task(task: str | Task) -> Task:
    """As `get_task`, but a real environment still needs `for_learning`."""
    found = task if isinstance(task, Task) else _named(task)
    if not is_built_in(found):
        found.check()
    return found


def for_learning(task: Task, max_steps: int | str | None = None) -> Task:
    """Survey a real environment within a run's budget. Any other task is ready as it is."""
    if not hasattr(task, "for_learning"):
        return task
    return task.for_learning(max_steps and count("max_steps", max_steps, 1, MAX_STEPS))


def _named(task: str) -> Task:
    if not isinstance(task, str | os.PathLike):
        raise InputError(f"the task must be a name or a fastcog.Task, not {task!r:.80}")
    text = os.fspath(task).strip()
    for name, built_in in BUILT_IN.items():
        if normalise(text) in (name, name.partition("-v")[0]):  # Gymnasium's version is optional
            if not name.startswith(GYM) or _is_stock(built_in.name.removeprefix(GYM)):
                return built_in
            text = built_in.name
    if normalise(text).startswith(GYM):
        if not find_spec("gymnasium"):
            raise InputError(f"{text} needs Gymnasium: install the extra fastcog[gym]")
        from .gym.wrapped import wrap

        return wrap(text[len(GYM) :])
    if normalise(text).endswith(".py"):
        return _load(text, None)
    where, _, name = text.rpartition(":")
    if not where:
        raise unknown("task", task, (task.name for task in BUILT_IN.values()))
    return _load(where, name)


def _is_stock(env_id: str) -> bool:
    """Whether the ID is still as Gymnasium registers it, as it is before Gymnasium's import."""
    spec = getattr(sys.modules.get("gymnasium"), "registry", {}).get(env_id)
    if spec is None:
        return True
    entry, *limits = STOCK[env_id]
    given = spec.entry_point, spec.max_episode_steps, spec.reward_threshold
    stock = given == (f"gymnasium.envs.classic_control.{entry}", *limits)
    return stock and not (spec.kwargs or spec.additional_wrappers)


def _load(where: str, name: str | None) -> Task:
    """The task called `name` in a file or module, or else its only one."""
    names = sources.run(where)
    tasks = {key: value for key, value in names.items() if isinstance(value, Task)}
    if name in tasks or (not name and len(tasks) == 1):
        return tasks[name or next(iter(tasks))]
    if name in names:
        raise InputError(f"{name} in {where} is a {type(names[name]).__name__}, not a Task")
    if not tasks:
        raise InputError(f"{where} defines no fastcog.Task")
    if not name:
        raise InputError(f"{where} has the tasks {', '.join(tasks)}: choose one as {where}:NAME")
    raise unknown(f"task in {where}", name, tasks)


def label(task: Task) -> str:
    """The name that a file knows a task by."""
    plain = is_built_in(task) or (
        task.name.startswith(GYM) and normalise(task.name) not in BUILT_IN
    )
    return task.name if plain else OWN + task.name


def task_of_file(stored: str, task: str | Task | None) -> Task:
    """The task that a file names, unless the user names one. A file never causes an import."""
    if task is not None:
        return get_task(task)
    if normalise(stored) in BUILT_IN:
        return BUILT_IN[normalise(stored)]
    if ":" in stored:
        name = stored.removeprefix(OWN)
        raise InputError(f"{name!r:.80} is not a built-in task: say where it is with `task=`")
    raise unknown("task", stored, (task.name for task in BUILT_IN.values()))
