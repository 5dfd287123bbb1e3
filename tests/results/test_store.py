import json
import shutil

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastcog
from fastcog import InputError
from fastcog.results import draft, writer
from fastcog.runs.fanout import fan_out
from fastcog.runs.job import Order, attempt
from fastcog.runs.planning import make_plan
from sweep_kit import TESTS, command, contents, toy_job, toy_run
from written_laws import laws_on

SAMPLE = TESTS / "samples" / "results-v1.h5"
nan = np.nan


def records(runs, **options):
    run = toy_job(**options).run
    return [attempt(run, Order(number, 0, {}, number), lambda: False) for number in runs]


def writing(path, seeds=12):
    return writer.writing(path, make_plan(toy_job(), seeds, None, None))


def test_the_first_version_of_the_format_still_reads():
    results = fastcog.load(SAMPLE)
    assert (results.kind, results.task) == ("learn", "pole")
    assert results["epsilon"].tolist() == [0.2, 0.4] * 3
    assert results["seed"].tolist() == list(range(7_000_000, 7_000_006))
    assert results.settings(1)["max_trials"] == 40
    assert results.policy(5).partition.regions == results["regions"][5]
    assert np.nanmax(results.curves("steps"), axis=1).tolist() == results["steps"].tolist()


def test_plain_h5py_reads_it_as_documented(tmp_path):
    fan_out(toy_job(points=[{"lift": 0}, {"lift": 10}], broken=[1]), seeds=2, out=tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        assert (file.attrs["format"], file.attrs["version"]) == ("fastcog-results", 2)
        plan = json.loads(file["plan"][()])
        assert plan["points"][file["runs/point"][3]] == {"lift": 10}
        assert plan["versions"][0]["numpy"] == np.__version__
        np.testing.assert_equal(file["runs/score"][:], [0, nan, 2, 13])
        assert list(file["runs/status"].asstr()) == ["unsolved", "error", "solved", "solved"]
        assert list(file["offsets/curves"]) == [0, 1, 1, 4, 5]
        assert list(file["curves/score"]) == [1, 3, 4, 5, 4]
        first, last = file["offsets/policies"][3:5]
        policy = json.loads(file["policies/json"][first:last].tobytes())
        assert policy["partition"]["prototypes"] == [[3, 0, 0, 0]]


def test_curves_come_as_runs_by_points():
    results = fan_out(toy_job(broken=[3]), seeds=4)
    own = [[1, nan, nan], [2, 3, nan], [3, 4, 5], [nan] * 3]
    np.testing.assert_equal(results.curves("score"), own)
    aligned = [[nan, 1, 1, 1], [nan, 2, 3, 3], [nan, 3, 4, 5], [nan] * 4]
    np.testing.assert_equal(results.curves("score", steps=[9, 10, 25, 99]), aligned)
    np.testing.assert_equal(results.curves("score", steps=[9, 10, 25, np.inf]), aligned)


@settings(max_examples=4)
@given(st.lists(st.sets(st.integers(0, 11), min_size=1), min_size=1, max_size=5))
def test_parts_in_any_order_and_overlap_hold_the_same_runs(tmp_path_factory, parts):
    out, everything = tmp_path_factory.mktemp("parts") / "a.h5", set().union(*parts)
    whole = contents(fan_out(toy_job(broken=[0, 1, 2]), seeds=12))
    expected = [whole[run][1:] for run in sorted(everything)]
    with pytest.MonkeyPatch.context() as patch, writing(out) as store:
        patch.setattr(writer, "MAX_SMALL_PARTS", 3)
        patch.setattr(draft, "BLOCK_ENTRIES", 5)
        store.begin()
        for part in parts:
            store.add(records(part, broken=[0, 1, 2]))
        early, late = fastcog.load(out), fastcog.load(out)
        seen = contents(early)
        store.compact()
    assert [row[1:] for row in seen] == expected
    assert contents(late) == contents(fastcog.load(out)) == seen  # though its parts have gone
    assert early.missing.tolist() == sorted(set(range(12)) - everything)


def test_parts_outlive_their_file_and_are_not_adopted(tmp_path):
    out = tmp_path / "a.h5"
    with writing(out) as store:
        store.begin()
        store.add(records([0]))
    out.unlink()
    with pytest.raises(InputError, match="holds runs of a file that has gone"):
        fan_out(toy_job(), seeds=12, out=out)
    shutil.copy(SAMPLE, out)
    with pytest.raises(InputError, match="holds runs of another sweep"):
        fastcog.load(out)


@pytest.mark.unix
def test_a_file_in_use_is_refused_under_any_name(tmp_path):
    (tmp_path / "link.h5").symlink_to(tmp_path / "a.h5")
    with writing(tmp_path / "a.h5"):
        for _ in range(2):  # a refusal must not free the lock
            with pytest.raises(InputError, match="in use"):
                fan_out(toy_job(), seeds=1, out=tmp_path / "link.h5")


def edited(change):
    def make(path):
        shutil.copy(SAMPLE, path)
        with h5py.File(path, "a") as file:
            change(file)

    return make


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("my notes"), "not a fastcog-results file"),
        (lambda path: path.touch(), "not a fastcog-results file"),
        (lambda path: h5py.File(path, "w").close(), "not a fastcog-results file"),
        (lambda path: path.write_bytes(SAMPLE.read_bytes()[:9000]), "cut short"),
        (edited(lambda file: file.attrs.modify("version", 3)), "upgrade fastcog"),
        (edited(lambda file: file.pop("plan")), "damaged"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_untouched(tmp_path, capsys, make, message):
    path = tmp_path / "a.h5"
    make(path)
    before = path.read_bytes()
    for arguments in (
        ("sweep", "pole", "--out", path),
        ("merge", SAMPLE, "--out", path),
        ("merge", path, "--out", tmp_path / "b.h5"),
        ("export", path, "--run=0", "--out", tmp_path / "b.json"),
        ("report", path),
    ):
        status, _, complaint = command(capsys, *arguments)
        assert status == 2
        assert message in complaint
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.pop("runs/status"),
        lambda file: file.create_dataset("runs/extra", data=[1]),
        lambda file: file["offsets/curves"].__setitem__(2, 10**9),
        lambda file: file["runs/run"].__setitem__(0, 3),
        lambda file: file["runs/point"].__setitem__(0, 9),
    ],
)
def test_a_damaged_table_is_named(tmp_path, change):
    edited(change)(tmp_path / "a.h5")
    with pytest.raises(InputError, match="damaged"):
        fastcog.load(tmp_path / "a.h5")


def test_export_names_an_absent_run_and_spares_a_results_file(tmp_path):
    path = shutil.copy(SAMPLE, tmp_path / "a.h5")
    with pytest.raises(InputError, match="no run 6: the stored runs are 0-5"):
        fastcog.export(path, run=6)
    with pytest.raises(InputError, match="left as it is"):
        fastcog.export(path, run=0, out=path)
    assert path.read_bytes() == SAMPLE.read_bytes()


def shard(folder, index, **options):
    path = folder / f"{index}-{len(list(folder.iterdir()))}.h5"
    fan_out(toy_job(**options), seeds=9, shard=(index, 3), out=path)
    return path


def test_merge_names_gaps_which_a_sweep_or_another_merge_fills(tmp_path, capsys):
    first, second, third = (shard(tmp_path, index) for index in (1, 2, 3))
    status, _, complaint = command(capsys, "merge", first, third, first, "--out", tmp_path / "a.h5")
    assert status == 0
    assert "missing 3 of its runs: 1, 4, 7. They belong to shard 2/3" in complaint
    shutil.copy(tmp_path / "a.h5", tmp_path / "b.h5")
    whole = contents(fan_out(toy_job(), seeds=9))
    assert contents(fastcog.merge([second], out=tmp_path / "a.h5")) == whole
    assert contents(fan_out(toy_job(), seeds=9, out=tmp_path / "b.h5")) == whole


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"identity": {"settings": {"alpha": 0.25}}}, "alpha is 0.25, not 0.5"),
        ({"run": toy_run, "bias": 0.5}, "run 0 has score 0.5 in one and 0.0 in the other"),
    ],
)
def test_merge_names_conflicts_and_writes_nothing(tmp_path, options, message):
    files = shard(tmp_path, 1), shard(tmp_path, 1, **options)
    with pytest.raises(InputError, match=f"1-1.h5 conflicts with .*1-0.h5: .*{message}"):
        fastcog.merge(files, out=tmp_path / "a.h5")
    assert set(tmp_path.iterdir()) == set(files)


def test_merge_prefers_a_run_that_finished_to_one_that_raised(tmp_path):
    files = [shard(tmp_path, 1, broken=[0, 3, 6])] + [shard(tmp_path, index) for index in (1, 2, 3)]
    merged = fastcog.merge(files, out=tmp_path / "a.h5")
    assert contents(merged) == contents(fan_out(toy_job(), seeds=9))


def test_a_run_keeps_its_laws(tmp_path):
    policy = laws_on(fastcog.Hyperplane(weights=[1, 0]), inputs={"z": (-1, 1), "a": (0, 1 / 3)})
    run = toy_run({}, 0, None)._replace(policy=policy)
    with writing(tmp_path / "a.h5", seeds=1) as store:
        store.begin()
        store.add([attempt(lambda *_: run, Order(0, 0, {}, 0), lambda: False)])
    stored = fastcog.export(tmp_path / "a.h5", run=0, out=tmp_path / "a.c")
    assert (stored, list(stored.inputs)) == (policy, ["z", "a"])
