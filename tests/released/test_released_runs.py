"""With its settings, the thesis's learner and the tester give what 0.1.0 gave, bit for bit."""

import pytest
from released_kit import RELEASE, behaviour, contents, counts, differences, evaluation, recorded

import fastcog


# Not the puck's run: its delta is above 0, which 0.1.0 ignored in choosing an action.
@pytest.mark.parametrize("name", [name for name in recorded("counts-thesis") if "pole" in name])
def test_the_thesis_preset_learns_the_same(name):
    preset, task, seed = name.split("-")
    learned = fastcog.learn(
        task, seed=int(seed), preset=preset, settings={"consolidate_trigger": 500}
    )
    assert counts(learned) == recorded("counts-thesis")[name]
    assert behaviour(learned.policy) == behaviour(fastcog.Policy.load(RELEASE / f"{name}.json"))


@pytest.mark.parametrize("controller", recorded("controllers"))
def test_a_controller_learns_the_same(controller):
    runs = contents(evaluation(controller), timings=False)
    assert not differences(recorded("controllers")[controller], runs)
