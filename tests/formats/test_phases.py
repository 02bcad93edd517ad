import pytest

from trocar.dataset import Stretch
from trocar.errors import InputError
from trocar.formats.phases import read_phases

PHASES = ["main incision", "OVD removal"]


def read(tmp_path, text, **durations_s):
    (tmp_path / "phases.csv").write_text(text)
    return read_phases(tmp_path / "phases.csv", PHASES, durations_s or {"op": 100})


@pytest.mark.parametrize(
    "text",
    [
        "phase,start,end\nmain incision,1.5,60\nOVD removal,60,90",
        "Phases of op\n\nPhase;Start (s);End (s)\novd_removal;60;90\n;;\nMain Incision;1,5;60",
        "phase,start,end\nmain incision,0:01.5,01:00\nOVD removal,0:01:00,1:30",
        "video,phase,start,end\nOP.mp4,main incision,1.5,60\nop,OVD removal,60,90\nother,x,0,1",
    ],
)
def test_tables_as_people_type_them(tmp_path, text):
    expected = [Stretch("main incision", 1.5, 60), Stretch("OVD removal", 60, 90)]
    assert read(tmp_path, text) == {"op": expected}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("incission,20,30", "no phase 'incission'"),
        ("OVD removal,5,30", "starts before row 2 ends"),
        ("OVD removal,20,200", "video ends at 100"),
        ("OVD removal,30,20", "not after its start"),
        ("OVD removal,20,1:75", "not a time"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"row 3.*{cause}"):
        read(tmp_path, f"phase,start,end\nmain incision,0,10\n{row}")


def test_several_videos_need_a_procedure_column(tmp_path):
    with pytest.raises(InputError, match="'procedure' column"):
        read(tmp_path, "phase,start,end\nmain incision,0,10", a=50, b=50)
