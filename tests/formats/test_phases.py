import numpy as np
import pandas as pd
import pytest

from trocar.dataset import Stretch
from trocar.errors import InputError
from trocar.formats.phases import read_phases

EDGES_S = np.arange(1001) / 10
"""100 seconds at 10 frames a second."""
TWO = [Stretch("main incision", 1.5, 60), Stretch("OVD removal", 60, 90)]


@pytest.fixture
def read(tmp_path, protocol):
    def read(text, *procedures, protocol=protocol, fps=None, name="file.csv"):
        (tmp_path / name).write_text(text)
        edges_s = dict.fromkeys(procedures or ["op"], EDGES_S)
        return read_phases(tmp_path / name, protocol, edges_s, fps)

    return read


def per_frame(header, separator, runs, first=0):
    names = [name for name, frames in runs for _ in range(frames)]
    return "\n".join([header, *(f"{n}{separator}{name}" for n, name in enumerate(names, first))])


@pytest.mark.parametrize(
    "text",
    [
        "phase,start,end\nmain incision,1.5,60\nOVD removal,60,90",
        "Phases of op\n\nPhase;Start (s);End (s)\novd_removal;60;90\n;;\nMain Incision;1,5;60",
        "phase,start (mm:ss),end (mm:ss)\nmain incision,0:01.5,01:00\nOVD removal,0:01:00,1:30",
        "video,phase,start,end\nOP.mp4,main incision,1.5,60\nop,OVD removal,60,90\nother,x,0,1",
        "Operation,phase,start,end\nop,main incision,1.5,60\nOP,OVD removal,60,90\nother,x,0,1",
        "phase,start_frame,end_frame\nmain incision,15,599\nOVD removal,600,899",
        "phase,first frame,last frame\nmain incision,15,600\nOVD removal,600,899",
        per_frame("Frame\tPhase", "\t", [("Idle", 15), ("MainIncision", 585), ("OVDRemoval", 300)]),
    ],
    ids=lambda text: text[:30],
)
def test_one_operation_in_many_layouts(read, text):
    assert read(text) == {"op": TWO}


def test_cataract_1k_is_read_by_its_seconds_and_its_incisions_by_occurrence(read):
    rows = [
        "Incision,900,990,5,6",
        "Incision,0,240,0,1",
        "Viscoelastic,0,0,7,8",
        "Incision,1,2,9,10",
    ]
    text = "caseId,comment,frame,endFrame,sec,endSec\n" + "\n".join(f"17,{row}" for row in rows)
    assert read(text, "case_17")["case_17"] == [
        Stretch("side incision", 0, 1),
        Stretch("main incision", 5, 6),
        Stretch("main incision", 9, 10),
    ]


def test_cataract_101_has_all_videos_in_one_file_and_its_names_in_another(read, tmp_path):
    text = "VideoID;FrameNo;Phase\n269;10;1\n269;20;2\n269;500;3\n270;0;1\n270;30;1"
    with pytest.raises(InputError, match=r"names beside it in .*phases\.csv"):
        read(text, "case_269")
    (tmp_path / "phases.csv").write_text("Phase;Meaning\n1;Incision\n2;Idle\n3;Rhexis")
    assert read(text, "case_269", "case_270") == {
        "case_269": [Stretch("capsulorhexis", 50, 100)],
        "case_270": [Stretch("side incision", 0, 3), Stretch("main incision", 3, 100)],
    }


@pytest.mark.parametrize("first", [0, 1])
def test_cataracts_numbers_its_steps(read, first):
    text = per_frame("Frame,Steps", ",", [(0, 10), (5, 20), (0, 5), (16, 5)], first)
    assert read(text, fps=10)["op"] == [Stretch("capsulorhexis", 1, 3), Stretch("suturing", 3.5, 4)]


def test_every_step_of_cataracts_has_a_rule(read, protocol):
    steps = range(len(protocol.phase_names.numbered))
    assert len(read(per_frame("Frame,Steps", ",", [(s, 50) for s in (*steps, 3)]))["op"]) == 13


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("start,end", "incission,20,30", "no phase 'incission'"),
        ("start,end", "3,20,30", "no phase '3'"),
        ("start,end", "OVD removal,5,30", "starts before row 2 ends"),
        ("start,end", "OVD removal,20,200", "video ends at 100"),
        ("start,end", "OVD removal,30,20", "not after its start"),
        ("start,end", "OVD removal,20,1:75", "not a time"),
        ("start frame,end frame", "OVD removal,9,30", "starts before row 2 ends"),
        ("start frame,end frame", "OVD removal,20,1200", "has 1000 frames"),
        ("start frame,end frame", "OVD removal,30,20", "before its first"),
        ("start frame,end frame", "OVD removal,20,1.000", "not a frame number"),
        ("frame,note", "OVD removal,0,", "same frame"),
    ],
)
def test_a_bad_row_is_named(read, header, row, cause):
    with pytest.raises(InputError, match=f"row 3.*{cause}"):
        read(f"phase,{header}\nmain incision,0,10\n{row}")


def test_a_rule_that_leads_to_no_phase_is_named(read, protocol):
    with pytest.raises(InputError, match=r"row 2.*'capsulorhexis', which is not among"):
        read("phase,start,end\nRhexis,0,1", protocol=protocol.model_copy(update={"phases": ("a",)}))


def test_several_videos_need_a_procedure_column(read):
    with pytest.raises(InputError, match="'procedure' column"):
        read("phase,start,end\nmain incision,0,10", "a", "b")


def test_a_folder_has_a_file_for_each_procedure(tmp_path, protocol):
    (tmp_path / "video1-phase.txt").write_text("Frame\tPhase\n0\tSuturing")
    (tmp_path / "video1-tool.txt").write_text("Frame\tGrasper\n0\t1")
    (tmp_path / "video11-phase.txt").write_text("Frame\tPhase\n0\tRhexis")
    found = read_phases(tmp_path, protocol, {"video1": EDGES_S, "video11": EDGES_S})
    assert [stretches[0].phase for stretches in found.values()] == ["suturing", "capsulorhexis"]
    with pytest.raises(InputError, match="no phase file for 'video2'"):
        read_phases(tmp_path, protocol, {"video2": EDGES_S})


def test_the_published_files_of_cataract_1k(data, protocol):
    folder = data / "phases" / "cataract-1k"
    found = read_phases(folder, protocol, {case.name: 6 * EDGES_S for case in folder.iterdir()})
    assert len(found) == 6
    for stretches in found.values():
        assert [s.phase for s in stretches[:3]] == list(protocol.phases[:3])
    assert found["case_4863"][1] == Stretch("main incision", 6.85, 12.367)


@pytest.mark.slow
def test_the_published_files_of_cataract_101(data, protocol):
    folder = data / "phases" / "cataract-101"
    videos = pd.read_csv(folder / "videos.csv", sep=";")
    edges_s = {f"case_{v.VideoID}": np.arange(v.Frames + 1) / v.FPS for v in videos.itertuples()}
    found = read_phases(folder, protocol, edges_s)
    assert len(found) == 101
    assert found["case_269"][0] == Stretch("capsulorhexis", 1228 / 25, 2118 / 25)
    assert [s.phase for s in found["case_271"][:3]] == list(protocol.phases[:3])


def test_two_procedures_can_not_take_the_same_rows(read):
    with pytest.raises(InputError, match="row 2 fits both 'left_1' and 'right_1'"):
        read("procedure,phase,start,end\n1,suturing,0,5", "left_1", "right_1")


@pytest.mark.parametrize(
    ("text", "fps"),
    [
        (per_frame("Frame\tPhase", "\t", [("Rhexis", 40), ("suturing", 60)]), 1),
        (per_frame("Frame,Steps", ",", [(5, 200), (16, 300)], first=1), 5),
        ("phase,start frame,end frame\nRhexis,0,79\nsuturing,80,199", 2),
        ("FrameNo;Phase\n0;Idle\n1;Rhexis\n40;suturing", 1),
    ],
    ids=["a row a second", "five a second", "stretches", "starts"],
)
def test_frames_counted_at_a_lower_rate_need_that_rate(read, text, fps):
    with pytest.raises(InputError, match=r"covers only \d+ of 1000 frames.*phase_fps"):
        read(text)
    found = read(text, fps=fps)["op"]
    assert [(s.phase, s.end_s) for s in found] == [("capsulorhexis", 40), ("suturing", 100)]


def test_rows_for_every_tenth_frame_under_its_own_number_need_no_rate(read):
    rows = [f"{n},{'Rhexis' if n < 400 else 'suturing'}" for n in range(0, 1000, 10)]
    found = read("\n".join(["Frame,Phase", *rows]))["op"]
    assert found == [Stretch("capsulorhexis", 0, 40), Stretch("suturing", 40, 100)]


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_a_rate_must_be_one(read, fps):
    with pytest.raises(InputError, match="rate must be"):
        read("Frame,Phase\n0,suturing", fps=fps)


@pytest.mark.parametrize(
    ("name", "about", "is_its_own"),
    [
        ("phases.csv", "case_99", False),
        ("phases.csv", "170", False),
        ("case_99_annotations_phases.csv", None, False),
        ("video02-phase.txt", None, False),
        ("eye3.csv", None, False),
        ("phases.csv", "EYE_17", True),
        ("phases.csv", "17", True),
        ("video017-phase.txt", None, True),
        ("phases-v2 2024.csv", None, True),
    ],
)
def test_the_file_of_another_operation_is_refused(read, name, about, is_its_own):
    text = f"phase,start,end,{'case' if about else 'note'}\nsuturing,0,90,{about}"
    if is_its_own:
        assert read(text, "eye_17_left", name=name) == {"eye_17_left": [Stretch("suturing", 0, 90)]}
    else:
        with pytest.raises(InputError, match="and the video is 'eye_17_left'"):
            read(text, "eye_17_left", name=name)


def test_one_stretch_for_both_incisions_is_called_neither(read, protocol, caplog):
    text = "phase,start,end\nIncision,0,10\nRhexis,10,90"
    assert read(text)["op"] == [Stretch("capsulorhexis", 10, 90)]
    assert "add 'Incision' to the phases" in caplog.text
    advised = protocol.model_copy(update={"phases": ("Incision", *protocol.phases)})
    assert read(text, protocol=advised)["op"][0] == Stretch("Incision", 0, 10)


def test_a_labs_own_numbers_are_not_taken_for_the_steps_of_cataracts(read, protocol):
    text = per_frame("Frame,Phase", ",", [(1, 1000)])
    with pytest.raises(InputError, match="still lists the steps of CATARACTS"):
        read(text)
    names = protocol.phase_names.model_copy(update={"numbered": ("Idle", "suturing")})
    own = protocol.model_copy(update={"phase_names": names})
    assert read(text, protocol=own)["op"] == [Stretch("suturing", 0, 100)]
