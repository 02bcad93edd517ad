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
    def read(text, *procedures, protocol=protocol):
        (tmp_path / "file.csv").write_text(text)
        edges_s = dict.fromkeys(procedures or ["op"], EDGES_S)
        return read_phases(tmp_path / "file.csv", protocol, edges_s)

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
    text = "VideoID;FrameNo;Phase\n269;10;1\n269;20;2\n269;50;3\n270;0;1\n270;30;1"
    with pytest.raises(InputError, match=r"names beside it in .*phases\.csv"):
        read(text, "case_269")
    (tmp_path / "phases.csv").write_text("Phase;Meaning\n1;Incision\n2;Idle\n3;Rhexis")
    assert read(text, "case_269", "case_270") == {
        "case_269": [Stretch("side incision", 1, 2), Stretch("capsulorhexis", 5, 100)],
        "case_270": [Stretch("side incision", 0, 3), Stretch("main incision", 3, 100)],
    }


@pytest.mark.parametrize("first", [0, 1])
def test_cataracts_numbers_its_steps(read, first):
    text = per_frame("Frame,Steps", ",", [(0, 10), (5, 20), (0, 5), (16, 5)], first)
    assert read(text)["op"] == [Stretch("capsulorhexis", 1, 3), Stretch("suturing", 3.5, 4)]


def test_every_step_of_cataracts_has_a_rule(read, protocol):
    steps = range(len(protocol.phase_names.numbered))
    assert len(read(per_frame("Frame,Steps", ",", [(step, 2) for step in steps]))["op"]) == 12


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


def test_the_published_files_of_cataract_101(data, protocol):
    folder = data / "phases" / "cataract-101"
    videos = pd.read_csv(folder / "videos.csv", sep=";")
    edges_s = {f"case_{v.VideoID}": np.arange(v.Frames + 1) / v.FPS for v in videos.itertuples()}
    found = read_phases(folder, protocol, edges_s)
    assert len(found) == 101
    assert found["case_269"][1] == Stretch("capsulorhexis", 1228 / 25, 2118 / 25)


def test_two_procedures_can_not_take_the_same_rows(read):
    with pytest.raises(InputError, match="row 2 fits both 'left_1' and 'right_1'"):
        read("procedure,phase,start,end\n1,suturing,0,5", "left_1", "right_1")
