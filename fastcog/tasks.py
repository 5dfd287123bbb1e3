"""Finding a task by name."""

from .builtin import BUILT_IN
from .inputs import InputError, fold, unknown
from .task import Task

OWN = "own:"  # marks a user's task in a file, so that it is never taken for a built-in one


def get_task(task: str | Task) -> Task:
    """The task that a user has named."""
    if isinstance(task, Task):
        return task
    if fold(task) not in BUILT_IN:
        raise unknown("task", task, (task.name for task in BUILT_IN.values()))
    return BUILT_IN[fold(task)]


def label(task: Task) -> str:
    """The name that a file knows a task by."""
    return task.name if BUILT_IN.get(fold(task.name)) is task else OWN + task.name


def task_of_file(stored: str, task: str | Task | None) -> Task:
    """The task that a file names, unless the user names one. A file never causes an import."""
    if task is not None:
        return get_task(task)
    if fold(stored) in BUILT_IN:
        return BUILT_IN[fold(stored)]
    if ":" in stored:
        name = stored.removeprefix(OWN)
        raise InputError(f"{name!r:.80} is not a built-in task: say where it is with --task")
    raise unknown("task", stored, (task.name for task in BUILT_IN.values()))
