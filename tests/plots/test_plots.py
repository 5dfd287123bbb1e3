from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image

import fastcog
from fastcog import InputError
from fastcog.animation import animate
from fastcog.plots import draw_curves, draw_partition, scenes, slices
from fastcog.plots.regions import BORDER, PALETTE, SHADES
from fastcog.runs.fanout import fan_out
from fastcog.tasks.builtin import GRIDWORLD, POLE
from sweep_kit import CHEAP, TESTS, command, toy_job
from written_laws import laws_on, linear, plant

SAMPLE = TESTS / "samples" / "results-v1.h5"
POLICY = fastcog.Policy(
    task="pole",
    partition=fastcog.Prototypes(scale=[1] * 4, prototypes=[[-1, 0, -0.1, 0], [1, 0, 0.1, 0]]),
    action=[0, 1],
)


@pytest.fixture(autouse=True)
def _small_images(monkeypatch):
    monkeypatch.setattr(slices, "PIXELS", 129)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_every_pixel_has_its_region():
    def locate(point):
        return int(point[2] * 9 + point[3] / 2 > point[0]) + 2 * (point[3] > 1)

    image = slices.choose_slice(POLE, None, "X=0.5").image(lambda rows: [*map(locate, rows)])
    across, up = (np.linspace(*POLE.extents[name], len(image)) for name in ("theta", "theta_dot"))
    assert image.tolist() == [[locate([0.5, 0, x, y]) for x in across] for y in up]


@pytest.mark.parametrize(
    ("options", "left", "right"),
    [({}, 0, 1), ({"at": {"x": 1}}, 1, 1), ({"axes": "x_dot,theta_dot", "at": "x=-1"}, 0, 0)],
)
def test_the_slice_is_coloured_by_action(ax, options, left, right):
    draw_partition(ax, POLICY, **options)
    image = ax.images[0].get_array()
    assert tuple(image[5, 0]) == to_rgb(PALETTE[left])
    assert tuple(image[5, -1]) == to_rgb(PALETTE[right])


def test_the_trial_and_the_prototypes_are_on_top(ax):
    draw_partition(ax, POLICY, axes=["theta", "x"], steps=30, seed=4, colours=[[1, 0, 0]] * 2)
    prototypes, path = ax.lines[:2]
    assert prototypes.get_xydata().tolist() == [[-0.1, -1], [0.1, 1]]
    expected = fastcog.trajectory(POLICY, steps=30, seed=4).observations[:, [2, 0]]
    np.testing.assert_equal(path.get_xydata(), expected)
    assert tuple(ax.images[0].get_array()[0, 0]) == (1, 0, 0)


@pytest.mark.parametrize("red", ["red", "#ff0000", (1, 0, 0, 0.5), np.array([1.0, 0, 0])])
def test_a_colour_may_take_any_of_matplotlibs_forms(ax, red):
    draw_partition(ax, POLICY, colours=[red, "0.5"])
    assert ax.images[0].get_array()[0, [0, -1]].tolist() == [[1, 0, 0], [0.5, 0.5, 0.5]]


@pytest.mark.parametrize("colours", [["red", "rde"], ["red"], "rg", [(1, 0)] * 2, [0, 1], 3, []])
def test_bad_colours_are_refused(ax, colours):
    with pytest.raises(InputError, match="colours"):
        draw_partition(ax, POLICY, colours=colours)


def test_a_users_task_is_named_not_imported_and_its_text_stays_text(tmp_path):
    task = replace(GRIDWORLD, name=r"$\bad$", compiled=False)
    partition = fastcog.Hyperplane(weights=[1, -1])
    policy = fastcog.Policy(task="own:mine", partition=partition, action=[0, 1])
    with pytest.raises(InputError, match="`task=`"):
        fastcog.plot(policy)
    fastcog.plot(policy, task=task, steps=0, out=tmp_path / "a.svg")
    assert r"$\bad$" in (tmp_path / "a.svg").read_text()


def test_each_setting_has_a_line_and_a_band(ax):
    results = fan_out(toy_job(points=[{"lift": 0}, {"lift": 1}], broken=[6]), seeds=4)
    draw_curves(ax, results, "score")
    assert [line.get_label() for line in ax.lines] == ["lift=0", "lift=1"]
    assert ax.lines[0].get_xydata()[[0, -1]].tolist() == [[10, 3], [30, 5]]  # of 1, 5 and 6
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (2, 5.5)
    draw_curves(ax, results, "score", average="mean", points=[0], label="new")
    assert (ax.lines[2].get_label(), ax.lines[2].get_ydata()[-1]) == ("new, lift=0", 4)
    half = ax.collections[2].get_paths()[0].vertices[:, 1].max() - 4
    assert half == pytest.approx(4.3027 * np.std([1, 5, 6], ddof=1) / 3**0.5, abs=1e-3)
    draw_curves(ax, results, "solved", points="0")
    assert ax.lines[3].get_ydata()[[0, -1]].tolist() == [0, 0.25]  # the run that raised counts


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        ("a.PNG", ["--run=1"], b"\x89PNG"),
        ("a.pdf", ["--measures=Regions"], b"%PDF"),
        ("a.svg", ["--measures=length,solved"], b"<?xml"),
    ],
)
def test_the_command_writes_each_format(tmp_path, capsys, name, options, start):
    assert command(capsys, "plot", SAMPLE, "--out", tmp_path / name, *options)[0] == 0
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out=a.jpg"], "ends in .png"),
        (["--measures=lenght"], "did you mean 'length'?"),
        (["--points=2"], "from 0 to 1"),
        (["--average=mode"], "unknown average"),
        (["--axes=x,theta"], "pick one with --run"),
        (["--run=0", "--points=1"], "for a sweep's curves"),
        (["--run=0", "--axes=x,x"], "two different variables"),
        (["--run=0", "--at=theta=1"], "on an axis"),
        (["--run=0", "--at=x"], "NAME=VALUE"),
        (["--run=0", "--at=x=nan"], "finite"),
    ],
)
def test_a_bad_option_is_named(tmp_path, capsys, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    status, _, complaint = command(capsys, "plot", SAMPLE, "--out=a.png", *options)
    assert status == 2
    assert message in complaint
    assert not list(tmp_path.iterdir())


def test_a_legend_of_long_labels_stays_inside_the_figure():
    grid = {"epsilon": [0.1, 0.3], "max_prototypes": [100, 500], "task.gravity": [9.8, 3.7]}
    results = fastcog.sweep("pole", seeds=1, settings=CHEAP, grid=grid)
    figure = fastcog.plot(results, measures="length,solved")
    figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1


def test_laws_are_coloured_by_an_input_between_its_bounds(ax):
    policy = laws_on(fastcog.Hyperplane(weights=[1, 0], offset=-0.5))
    draw_partition(ax, policy, task=plant(), input="RIGHT")
    image, bar = ax.images[0].get_array(), ax.figure.axes[1]
    for pixel, state in (((0, 0), (-1, -0.5)), ((64, -1), (1, 0)), ((-1, 64), (0, 0.5))):
        assert tuple(image[pixel]) == pytest.approx(SHADES((policy(state)[1] + 0.7) / 0.8)[:3])
    assert tuple(image[5, 96]) == pytest.approx(BORDER)
    assert (bar.get_ylabel(), bar.get_ylim()) == ("right", pytest.approx((-0.7, 0.1)))
    with pytest.raises(InputError, match="unknown input 'up'"):
        draw_partition(ax, policy, task=plant(), input="up")
    with pytest.raises(InputError, match="input is for a policy with laws"):
        draw_partition(ax, POLICY, input="left")


def test_each_input_has_a_panel():
    figure = fastcog.plot(linear(plant(), [0, 0], [[-3, 0], [0, -1]]), steps=5)
    assert [ax.get_ylabel() for ax in figure.axes] == ["y", "y", "left (N)", "right"]
    left, right = (np.asarray(ax.images[0].get_array()) for ax in figure.axes[:2])
    assert (left == left[:1]).all()
    assert (right == right[:, :1]).all()
    assert len(np.unique(left[0], axis=0)) > 50
    assert len(np.unique(right[:, 0], axis=0)) > 50
    assert [len(ax.lines[0].get_xydata()) for ax in figure.axes[:2]] == [5, 5]


def test_an_animation_of_laws_shows_the_inputs(monkeypatch, tmp_path):
    captions, draw = [], scenes.draw
    monkeypatch.setattr(scenes, "draw", lambda *given: captions.append(given[-1]) or draw(*given))
    policy = linear(plant(), [0, 0], [[-1, 0], [0, 9]])
    assert animate(policy, tmp_path / "a.gif", steps=3, start=[0.5, 0.25]) == 3
    assert captions[0] == ["step 1: left=-0.5, right=0.1"]


def test_a_caption_of_many_inputs_is_shown_whole(tmp_path):
    task = plant(inputs={f"motor{i}": 1 for i in range(17)}, units={})
    animate(linear(task, [0] * 17, [[-1, 0.3]] * 17), tmp_path / "a.gif", steps=3, start=[0.5, 1])
    with Image.open(tmp_path / "a.gif") as gif:
        inked = np.array(gif.convert("L"))[: -scenes.HEIGHT] < 128
    assert len(inked) >= 4 * scenes.LINE
    assert inked[:, :100].any()
    assert not inked[:, -12:].any()
