from typing import Annotated

from ..options import Json, OwnTask, PolicyFile, Seed, Text, option
from ..output import print_json, progress_bar


def explain(
    policy: PolicyFile,
    digits: Annotated[
        Text | None, option("Significant digits. [default: enough to do as the policy does]")
    ] = None,
    trials: Annotated[Text, option("Trials that supply the visited states.")] = "50",
    steps: Annotated[Text | None, option("The longest trial. [default: up to 1000]")] = None,
    seed: Seed = "0",
    task: OwnTask = None,
    json: Json = False,
) -> None:
    """Print a policy as rules, in the task's own names and units."""
    from ...shipping.explaining import explain as run

    with progress_bar("explaining"):
        found = run(policy, digits=digits, trials=trials, steps=steps, seed=seed, task=task)
    if json:
        print_json(found.to_dict())
    else:
        print(found)
