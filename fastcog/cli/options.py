"""Options that several commands share. Numbers stay text here, for the library to check."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    Text = Any  # the library takes text wherever it takes a number
else:
    Text = str


def option(help: str, metavar: str = "N", *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


TASK_HELP = (
    "pole, puck, double-pole, swing-up, maze, gridworld, two-action, gym:ENV_ID, FILE.py:NAME "
    "or MODULE:NAME."
)

PolicyFile = Annotated[str, typer.Argument(metavar="POLICY.json", help="A policy file.")]
CONTROLLER_HELP = "POLICY.json, or a function of the observation as FILE.py:NAME or MODULE:NAME."
Controller = Annotated[str, typer.Argument(metavar="CONTROLLER", help=CONTROLLER_HELP)]
Seed = Annotated[Text, option("The random seed.")]
Preset = Annotated[str, option("default or thesis.", "NAME")]
Changes = Annotated[
    list[str] | None,
    option(
        "Change a setting, a task parameter or a condition. May be repeated.", "KEY=VALUE", "--set"
    ),
]
Conditions = Annotated[
    list[str] | None,
    option(
        "Change a task parameter, draw it from LOW:HIGH for each trial, or set delay or "
        "sensor_noise. May be repeated.",
        "KEY=VALUE",
        "--set",
    ),
]
OwnTask = Annotated[str | None, option("The task, where it is not built in.", "TASK", "--task")]
Device = Annotated[str, option("cpu, or cuda for an NVIDIA GPU.", "NAME")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def parse_changes(pairs: list[str] | None) -> dict[str, str]:
    from ..base.inputs import assignments

    return dict(assignments("--set", pairs or (), "KEY=VALUE"))
