import json

import cv2
import numpy as np
import pandas as pd
import pytest

import trocar
from tests.motion.test_tracker import TISSUE
from tests.support.archives import entry, mark
from tests.support.protocols import set_settings
from tests.support.reports import Report
from tests.support.studies import client_for
from tests.support.videos import picture, write_video
from trocar.errors import InputError
from trocar.formats.tracks import read_tracks
from trocar.study.enums import Role
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study


def rows_of(x, y=50, frames=None, **more):
    frames = range(len(x)) if frames is None else frames
    return pd.DataFrame({"frame": frames, "instrument": "grasper", "x": x, "y": y} | more)


@pytest.fixture
def measures(tmp_path):
    def of(*tables, **options):
        pd.concat(tables).to_csv(path := tmp_path / "case.csv", index=False)
        return trocar.measure_motion(path, **{"fps": 25} | options).measures

    return of


def reach(length_px, frames):
    """A movement of the least jerk."""
    t = np.linspace(0, 1, frames)
    return length_px * (10 * t**3 - 15 * t**4 + 6 * t**5)


def test_tables_in_pixels_and_in_three_dimensions_are_not_measured_together(tmp_path):
    rows_of(range(30)).to_csv(tmp_path / "video.csv", index=False)
    rows_of(range(30), z=1).to_csv(tmp_path / "robot.csv", index=False)
    with pytest.raises(InputError, match="measure the two kinds separately"):
        trocar.measure_motion([tmp_path / "video.csv", tmp_path / "robot.csv"], fps=25)


def test_a_circle_has_its_length_speed_and_area(measures):
    angles = np.linspace(0, 2 * np.pi, 101)
    [row] = measures(rows_of(200 + 100 * np.cos(angles), 200 + 100 * np.sin(angles))).itertuples()
    assert (row.procedure, row.phase, row.unit, row.movements, row.idle_s) == (
        "case",
        "all",
        "px",
        1,
        0,
    )
    found = row.duration_s, row.path_length, row.mean_speed, row.working_area
    assert found == pytest.approx((4.04, 200 * np.pi, 50 * np.pi, 10_000 * np.pi), rel=0.002)


def test_three_reaches_are_three_smooth_movements_with_rests(measures):
    rest = np.zeros(25)
    x = np.r_[reach(200, 26), rest + 200, 200 - reach(200, 26), rest, reach(200, 26)]
    [smooth] = measures(rows_of(x)).itertuples()
    assert (smooth.movements, round(smooth.smoothness, 1)) == (3, -1.4)
    assert smooth.idle_s == pytest.approx(2.3, abs=0.25)
    [halting] = measures(rows_of(reach(200, 51) + 6 * np.sin(np.arange(51) * 0.6))).itertuples()
    assert halting.smoothness < -2


def test_nothing_is_measured_across_a_gap_and_later_rows_keep_their_phase(measures, tmp_path):
    frames = np.r_[:100, 150:250]
    table = rows_of(4 * frames, frames=frames)
    [row] = measures(table).itertuples()
    assert (row.mean_speed, row.gap_s, row.duration_s, row.path_length) == (100, 2, 8, 792)
    (phases := tmp_path / "phases.csv").write_text("phase;start;end\nfirst;0;0:07\nSecond;7;9\n")
    by_phase = measures(table, phases=phases).set_index("phase")
    assert by_phase["duration_s"].to_dict() == {"first": 5, "Second": 2, "no phase": 1}
    assert by_phase["path_length"].sum() == 792


def test_two_graspers_are_never_one_zigzag(measures):
    still, moving = rows_of(np.full(50, 300), track=1), rows_of(reach(100, 50), track=2)
    assert measures(still, moving)["path_length"].round().tolist() == [0, 100]
    with pytest.raises(InputError, match="two places"):
        measures(*(each.drop(columns="track") for each in (still, moving)))


def test_hands_that_take_turns_differ_from_hands_that_work_together(measures):
    first, second = np.r_[reach(200, 50), np.full(50, 200)], np.r_[np.zeros(50), reach(200, 50)]
    in_turn = measures(rows_of(first), rows_of(second, instrument="hook")).iloc[0]
    at_once = measures(rows_of(first), rows_of(first / 2, instrument="hook")).iloc[0]
    assert (in_turn["partner"], in_turn["both_moving_s"], at_once["speed_correlation"]) == (
        "hook",
        0,
        1,
    )
    assert in_turn["speed_correlation"] < 0 < at_once["both_moving_s"]


def test_depth_counts_in_the_tables_own_unit(measures):
    times_s = np.arange(31) / 30
    table = rows_of(0.03 * times_s, 0, time_s=times_s, z=0.04 * times_s).drop(columns="frame")
    [row] = measures(table, fps=None).itertuples()
    assert (row.path_length, row.idle_s, row.unit) == (0.05, 0, "the table's own")


def deeplabcut(path, individuals):
    """Each has a tip whose x is given. Where that is NaN, the likelihood is still 1."""
    columns = {
        ("net", name, "tip", coordinate): values
        for name, x in individuals.items()
        for coordinate, values in (("x", x), ("y", x * 0 + 9), ("likelihood", 1.0))
    }
    table = pd.DataFrame(columns).rename_axis(
        columns=["scorer", "individuals", "bodyparts", "coords"]
    )
    (table if len(individuals) > 1 else table.droplevel(1, axis=1)).to_csv(path)
    return trocar.measure_motion(path, fps=25, idle_speed=5).measures


def test_deeplabcuts_individuals_are_apart_and_its_empty_cells_a_gap(tmp_path):
    steady = 4.0 * np.arange(100)
    hands = {
        "left": np.where((steady > 158) & (steady < 258), np.nan, steady),
        "right": reach(90, 100),
    }
    both = deeplabcut(tmp_path / "case7DLC_resnet50.csv", hands)
    names = ["duration_s", "path_length", "mean_speed", "gap_s"]
    alone = [
        deeplabcut(tmp_path / "one.csv", {name: x})[names].iloc[0].tolist()
        for name, x in hands.items()
    ]
    assert both[names].to_numpy().tolist() == alone
    assert alone[0] == [3, 292, 100, 1]
    assert both[["procedure", "instrument", "keypoint"]].iloc[0].tolist() == [
        "case7",
        "left",
        "tip",
    ]


def test_the_cameras_motion_is_taken_out_and_a_cut_is_counted(measures, tmp_path):
    pans = 3 * np.arange(60)
    pictures = [TISSUE[240 * (n >= 40) :][:240, pan : pan + 320] for n, pan in enumerate(pans)]
    video = write_video(tmp_path / "pan.mp4", [cv2.resize(each, (640, 480)) for each in pictures])
    on_tissue, with_camera = rows_of(500 - 2 * pans), rows_of(np.full(60, 99), instrument="hook")
    found = measures(on_tissue, with_camera, video=video, fps=None)
    assert found["path_length"].tolist() == pytest.approx([0, 58 * 6], abs=6)
    assert found["camera_unknown_s"].tolist() == [0.04, 0.04]
    assert measures(on_tissue)["camera"].tolist() == ["not removed"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,instrument,x,y\n0,a,1,2\n1,a,2,2", "`fps`"),
        ("instrument,x,y\na,1,2", "'frame' or 'time_s'"),
        ("time,tool,x,y\n0,a,one,2", "row 2"),
        ("time,tool,x,y\n0,a,,\n1,a,NA,NA", "no point"),
        ("scorer,n\nbodyparts,tip\n0,1", "'coords'"),
    ],
)
def test_a_table_that_can_not_be_measured_says_why(tmp_path, text, cause):
    (path := tmp_path / "tracks.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        trocar.measure_motion(path)


def test_a_study_gives_phases_and_ratings_to_set_the_measures_against(tmp_path, cli):
    folder = trocar.init_study(tmp_path / "study", preset="skill")
    set_settings(folder, {"phases": [phase := "suturing"]})
    (tracks := tmp_path / "tracks").mkdir()
    rng = np.random.default_rng(0)
    for n in range(5):
        write_video(
            tmp_path / f"case{n}.mp4", [rng.permuted(picture(at), axis=0) for at in range(50)]
        )
        x = reach(100 * (n + 1) * (1.5 if n == 2 else 1), 50)
        rows_of(x, time_s=np.arange(50) / 25).to_csv(tracks / f"case{n}.tracks.csv", index=False)
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(
        "file,procedure,order\n" + "".join(f"case{n}.mp4,Patient {n},1\n" for n in range(5))
    )
    trocar.sample_clips(folder, manifest=manifest, clips_per_phase=1, clip_seconds=1.9)
    with open_study(folder) as study:
        expert, questions = client_for(study, Role.EXPERT, "e"), study.protocol.questions
        for clip in list_frames(study):
            ratings = {question.id: 5 - int(clip.procedure[-1]) for question in questions}
            expert.put(f"/api/references/{clip.id}", json=ratings).raise_for_status()
        mark(expert, entry("phase", 1, text=phase))
    done = json.loads(
        cli("motion", tracks, "--study", folder, "-o", tmp_path / "m.csv", "--json").stdout
    )
    assert [row["phase"] for row in done["measures"][:2]] == [phase, "no phase"]
    found = (
        pd.read_csv(tmp_path / "m-correlations.csv").set_index("measure").loc["path_length"].iloc[0]
    )
    assert found["low"] < found["spearman"] == pytest.approx(-0.9)
    text = Report(tmp_path / "m.html").text
    assert "no verdict on a surgeon" in text
    assert "Patient" not in (tmp_path / "m-clips.csv").read_text()


def test_depth_is_given_for_every_instrument_or_for_none(tmp_path):
    table = tmp_path / "case.csv"
    rows = "time_s,instrument,x,y,z\n0,hook,1,1,\n1,hook,2,1,\n"
    table.write_text(rows)
    assert "z" not in read_tracks(table, None, None)
    table.write_text(f"{rows}0,grasper,1,1,5\n")
    with pytest.raises(InputError, match="but not for 'hook'"):
        read_tracks(table, None, None)
