import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.clicks import CROWDS, errors_px, simulate
from trocar.crowd.clicks import METHODS, merge_clicks
from trocar.errors import InputError

each_method = pytest.mark.parametrize("method", METHODS)


def table(*rows):
    return pd.DataFrame(rows, columns=["item", "worker", "keypoint", "x", "y"])


def one_point(*clicks):
    return table(*(("frame", f"w{at}", "tip", x, y) for at, (x, y) in enumerate(clicks)))


def test_the_median_by_hand():
    merged = merge_clicks(one_point((0, 0), (3, 4), (9, 12)), "median")
    assert merged.points.to_dict("records") == [
        {"item": "frame", "keypoint": "tip", "x": 3, "y": 4, "spread_px": 5}
    ]
    assert merged.precision_px.to_dict() == {"w0": 5, "w1": 0, "w2": 10}


@each_method
@pytest.mark.parametrize(
    ("clicks", "expected"),
    [
        ([(7, 9)], (7, 9, 0)),
        ([(7, 9)] * 5, (7, 9, 0)),
        ([(0, 0), (6, 8)], (3, 4, 5)),
        ([(7, 9), (7, 9), (7, 9), (600, 400)], (7, 9, 0)),
    ],
)
def test_degenerate_points(method, clicks, expected):
    (point,) = merge_clicks(one_point(*clicks), method).points.itertuples()
    assert (point.x, point.y, point.spread_px) == pytest.approx(expected, abs=1e-6)


@each_method
def test_no_clicks_give_no_points(method):
    merged = merge_clicks(table(), method)
    assert list(merged.points) == ["item", "keypoint", "x", "y", "spread_px"]
    assert merged.points.empty


@each_method
def test_a_lone_worker_has_no_precision_until_there_is_a_truth(method):
    clicks = one_point((3, 4))
    truth = pd.DataFrame({"item": ["frame", "other"], "keypoint": "tip", "x": 0, "y": 0})
    assert merge_clicks(clicks, method).precision_px.isna().all()
    merged = merge_clicks(clicks, method, truth)
    assert merged.precision_px["w0"] == 5
    assert merged.points.loc[0, ["x", "y"]].tolist() == pytest.approx([3, 4])


@each_method
def test_the_last_of_repeated_clicks_counts(method):
    clicks = table(("007", "NA", "tip", 1, 1), ("007", "NA", "tip", 5, 6))
    assert merge_clicks(clicks, method).points.to_numpy().tolist() == [["007", "tip", 5, 6, 0]]


@pytest.mark.parametrize("crowd", CROWDS)
def test_weighting_beats_the_median_on_simulated_workers(crowd):
    errors = pd.concat(errors_px(*simulate(seed, **CROWDS[crowd])) for seed in range(3)).mean()
    assert errors["weighted"] < errors["median"]


def test_precision_is_the_median_error_of_each_worker():
    rng = np.random.default_rng(0)
    sigmas_px = {"a": 2, "b": 3, "c": 4, "d": 8, "e": 16}
    rows = [(n, w, "tip", *rng.normal(0, s, 2)) for n in range(500) for w, s in sigmas_px.items()]
    expected = {worker: sigma * np.sqrt(np.log(4)) for worker, sigma in sigmas_px.items()}
    assert merge_clicks(table(*rows)).precision_px.to_dict() == pytest.approx(expected, rel=0.15)


def test_the_unit_of_length_does_not_matter():
    clicks, _ = simulate(0, items=10, skill=0.6, strays=0.1)
    small = merge_clicks(clicks.assign(x=clicks.x / 640, y=clicks.y / 640)).points
    np.testing.assert_allclose(small.x * 640, merge_clicks(clicks).points.x, atol=1e-3)


names, pixels = st.sampled_from("abc"), st.integers(0, 640)
keyed_clicks = st.dictionaries(
    st.tuples(names, names, names), st.tuples(pixels, pixels), min_size=1
)


@given(keyed_clicks)
def test_points_lie_among_their_clicks_whatever_the_row_order(keyed):
    clicks = table(*(key + xy for key, xy in keyed.items()))
    points = merge_clicks(clicks).points
    assert points.equals(merge_clicks(clicks[::-1]).points)
    groups, found = clicks.groupby(["item", "keypoint"])[["x", "y"]], points[["x", "y"]].to_numpy()
    np.testing.assert_allclose(found, found.clip(groups.min(), groups.max()), atol=1e-9)


@pytest.mark.parametrize(
    ("clicks", "method", "message"),
    [
        (one_point((1, 1)), "mean", "Use weighted or median"),
        (one_point((1, 1)).drop(columns="worker"), "median", "no column 'worker'"),
        (one_point((1, 1), (np.nan, 1)), "median", "Row 1"),
        (one_point((1, np.inf)), "median", "Row 0"),
        (one_point(("left", 1)), "median", "Row 0"),
        (table((None, "w", "tip", 1, 1)), "median", "Row 0"),
    ],
)
def test_bad_input_is_refused(clicks, method, message):
    with pytest.raises(InputError, match=message):
        merge_clicks(clicks, method)


def test_on_real_clicks_weighting_is_level_with_the_median(data):
    tables = (pd.read_csv(data / "points" / name) for name in ("clicks.csv", "truth.csv"))
    errors = errors_px(*tables).mean()
    assert errors["median"] == pytest.approx(15.86, abs=0.005)
    assert errors["weighted"] < 1.01 * errors["median"]
