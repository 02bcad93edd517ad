from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trocar.dataset import Annotation, Mark, Record
from trocar.errors import InputError
from trocar.formats.dialect import Dialect
from trocar.formats.marks_csv import write_annotations, write_marks
from trocar.formats.marks_import import read_marks

HEADER = "item,worker,instrument,keypoint,x,y\n"


@given(data=st.data())
def test_records_come_back_as_written(tmp_path_factory, protocol, data):
    point = st.none() | st.tuples(st.integers(0, 640), st.integers(0, 480))
    chosen = data.draw(st.lists(st.sampled_from(protocol.instruments), max_size=2))
    marks = tuple(Mark(i.id, {k.id: data.draw(point) for k in i.keypoints}) for i in chosen)
    frame = {"procedure": "007", "phase": "NA", "index": 0, "time_s": 0.04}
    answers = Annotation("None", marks), Annotation("007", ())
    path = tmp_path_factory.mktemp("csv") / "marks.csv"
    for write, record in {
        write_marks: Record(Path("a.jpg"), reference=marks, split="test", **frame),
        write_annotations: Record(Path("a.jpg"), annotations=answers, **frame),
    }.items():
        write(path, [record])
        assert read_marks(path, Dialect(protocol)) == [record]


def test_a_table_that_a_person_typed(tmp_path, protocol):
    (path := tmp_path / "a.csv").write_text(
        "Pilot, May\n\nImage;Annotator;Tool;Landmark;X;Y\n"
        "in\\a.jpg;Zoë;A/C Cannula;Tip;10,5;20\nin\\a.jpg;Al;No instrument;;;\n"
        "in\\a.jpg;Zoë;ac_cannula;3;640;20\n",
        encoding="cp1252",
    )
    cannula = Mark("ac_cannula", {"tip": (10.5, 20), "limbus": None, "exit": (640, 20)})
    answers = Annotation("Zoë", (cannula,)), Annotation("Al", ())
    assert read_marks(path, Dialect(protocol)) == [Record(Path("in/a.jpg"), annotations=answers)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,w,drill,tip,1,2", "study.toml has no instrument 'drill'"),
        ("a,w,keratome,,,", "row 2: the key point is empty"),
        ("a,w,unlisted,tip,1,2", "row 2: 'unlisted' has no key point 'tip'"),
        ("a,w,none,tip,1,2", "row 2: this row has a point, but no instrument"),
        ("a,w,NA,NA,NA,NA", "row 2: the instrument is empty"),
        ("a,w,keratome,tip,1,", "row 2: give both x and y"),
        ("a,w,keratome,tip,left,2", "row 2: x is 'left'"),
        ("a,,keratome,tip,1,2", "row 2: the worker is empty"),
        ("a,w,keratome,tip,1,2\na,w,keratome,tip,3,4", "row 3: .* a column 'mark'"),
        ("a,w,keratome,tip,1,2\na,w,none,,,", "row 3: .* both an instrument and none"),
    ],
)
def test_faults_are_named_with_their_row(tmp_path, protocol, rows, cause):
    (path := tmp_path / "a.csv").write_text(HEADER + rows)
    with pytest.raises(InputError, match=cause):
        read_marks(path, Dialect(protocol))


@pytest.mark.parametrize("missing", ["", "NA", "NaN", "#N/A", "#NULL!", ".", " "])
def test_a_table_that_went_through_other_programs_reads_as_the_clean_one(
    tmp_path, protocol, missing
):
    rows = [
        "Operation,item,worker,mark,instrument,keypoint,x,y,phase",
        "VID68,7,Ann,1,Cystotome,TIP,1,2,?",
        "vid68,7.0,ann,1.0,cystotome,2.0,3,4,?",
        "?,7,ANN,1,CYSTOTOME,Exit,?,?,?",
        "?,8,1,?,unlisted,?,?,?,?",
        "?,7,1.0,?,None,?,?,?,?",
    ]
    (path := tmp_path / "a.csv").write_text("\n".join(rows).replace("?", missing))
    needle = Mark("cystotome", {"tip": (1, 2), "limbus": (3, 4), "exit": None})
    answers = Annotation("Ann", (needle,)), Annotation("1", ())
    assert read_marks(path, Dialect(protocol)) == [
        Record(Path("7"), procedure="VID68", annotations=answers),
        Record(Path("8"), annotations=(Annotation("1", (Mark("unlisted"),)),)),
    ]


def test_one_name_in_two_procedures_is_not_one_image(tmp_path, protocol):
    (path := tmp_path / "a.csv").write_text(f"video,{HEADER}A,1.png,w,none,,,\nB,1.png,v,none,,,")
    with pytest.raises(InputError, match="write each with its folder"):
        read_marks(path, Dialect(protocol))
