import pandas as pd
import pytest

from tests.crowd.tables import table_of, truth_of
from trocar.errors import InputError
from trocar.workflows.tables import find_consensus, measure_agreement

BATCH = """\
"HITId","WorkerId","AssignmentStatus","Input.image_url","Answer.tool","Approve","Reject"
"H1","A1","Approved","a.png","phaco"
"H1","A2","Rejected","a.png","none"
"H1","A3","Rejected","a.png","none"
"H2","A1","Submitted","b.png","hook"
"H2","A4","Approved","b.png",""
"""
CLICKS = """\
item;worker;keypoint;x;y
007;a;tip;0;0
007;a;tip;10,5;20
007;b;tip;11,5;21
007;c;tip;300;22
007;c;exit;NA;NA
"""


def labels_in(result):
    return result.table.set_index("item")["label"].to_dict()


def test_a_mechanical_turk_batch_needs_no_options(saved):
    result = find_consensus(str(saved(BATCH)))
    assert labels_in(result) == {"H1": "phaco", "H2": "hook"}
    assert result.notes == (
        "Rows of rejected assignments left out: 2.",
        "Empty labels left out: 1.",
    )


def test_other_columns_and_rejected_work_on_request(saved):
    columns = {"item": "Input.image_url"}
    result = find_consensus(saved(BATCH), "majority", columns=columns, keep_rejected=True)
    assert labels_in(result) == {"a.png": "none", "b.png": "hook"}


def test_references_may_use_the_usual_headings_or_the_chosen_ones(saved):
    for heading in ("item", "Input.image_url"):
        truth = saved(f"{heading},truth\na.png,phaco\na.png,phaco\nb.png,x\nc.png,\n", "truth.csv")
        result = measure_agreement(saved(BATCH), truth, columns={"item": "Input.image_url"})
        assert result.figures.accuracy == 0.5


def test_a_notebook_passes_frames_and_series():
    table = table_of("aab", "bbb").rename(columns={"item": "task"})
    assert measure_agreement(table, truth_of("aa")).figures.accuracy == 0.5
    result = find_consensus(table, truth=truth_of("a.a"))
    assert labels_in(result) == {"i0": "a", "i1": "b"}
    assert result.notes == ("References learnt from: 1.",)


def test_two_encodings_of_an_accent_are_one_label(saved):
    path = saved("item,worker,label\n1,a,caf\u00e9\n1,b,cafe\u0301\n")
    assert measure_agreement(path).figures.percent_agreement == 1


def test_references_that_nobody_gave_are_pointed_out(saved):
    result = measure_agreement(saved("item,worker,label\n1,a,1\n1,b,1"), pd.Series({"1": "yes"}))
    assert "No worker gave any of the references' labels" in result.figures.notes[0]


def test_clicks_are_recognised_and_merged(saved, tmp_path):
    truth = saved("item,keypoint,x,y\n007,tip,11.5,21\n", "truth.csv")
    result = find_consensus(saved(CLICKS), "median", truth, output=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("007,tip,11.5,21.0,")
    assert result.workers.set_index("worker")["precision_px"]["b"] == 0
    assert [note.split(".")[0] for note in result.notes] == [
        "Rows with neither x nor y left out, as not visible: 1",
        "Repeated clicks left out: 1",
        "References learnt from: 1",
    ]


def test_a_named_label_column_wins_over_clicks():
    table = table_of("aa").assign(keypoint="tip", x=1.0, y=2.0)
    assert "x" in find_consensus(table).table
    assert "label" in find_consensus(table, columns={"label": "label"}).table


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("picture,who,label\n1,a,x", {}, "no column 'item' or 'worker'.*`columns`"),
        ("item,worker,label\n1,a,x", {"columns": {"label": "tool"}}, "no column 'tool'"),
        ("item,worker,label\n1,a,x", {"columns": {"task": "item"}}, "no column 'task' to name"),
        ("item,worker,label\n1,a,x\n1,,x", {}, "row 3: the worker is empty"),
        ("item,worker,label\n1,a,", {}, "has no labels"),
        ("HITId,WorkerId,Answer.a,Answer.b\n1,a,x,y", {}, "'Answer.a' or 'Answer.b'"),
        ("item,worker,label,AssignmentStatus\n1,a,x,Rejected", {}, "only rejected"),
        ("item,worker,x,y\n1,a,1,2", {}, "no column 'keypoint'"),
        ("item,worker,keypoint,x,y\n1,a,tip,1,", {}, "row 2: the y is empty"),
        ("item,worker,keypoint,x,y\n1,a,tip,,", {}, "has no clicks"),
        (BATCH, {"truth": pd.Series(["a", "b"], ["H1", "H1"])}, "'H1' already has another"),
    ],
)
def test_bad_input_is_refused(saved, text, options, message):
    with pytest.raises(InputError, match=message):
        find_consensus(saved(text), **options)


@pytest.mark.parametrize(
    ("output", "workers"),
    [
        ("table.csv", None),
        ("truth.csv", None),
        ("link.csv", None),
        ("out.csv", "table.csv"),
        ("out.csv", "truth.csv"),
        ("out.csv", "./out.csv"),
        ("out.csv", "."),
    ],
)
def test_no_output_replaces_an_input_or_the_other(saved, tmp_path, output, workers):
    path, truth = saved(BATCH), saved("item,label\nH1,phaco\n", "truth.csv")
    (tmp_path / "link.csv").hardlink_to(path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    files = {"output": tmp_path / output, "workers_output": workers and f"{tmp_path}/{workers}"}
    with pytest.raises(InputError, match=r"is an input|two outputs|is a folder"):
        find_consensus(path, truth=truth, **files)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_one_value_may_stand_for_a_list():
    table = table_of("aab", "bbb", "ab").replace({"b": "-99"})
    result = measure_agreement(table, missing="-99", subsamples=2)
    assert (result.figures.labels, list(result.subsamples)) == (3, [2])
    assert measure_agreement(table, not_missing=-99).figures.labels == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subsamples": "35"}, "whole numbers"),
        ({"columns": "item"}, "as a mapping"),
        ({"by": ["a", "b"]}, "one heading"),
        ({"level": "ratio"}, "none of: nominal, ordinal, interval"),
        ({"truth": ["a", "b"]}, "not a list"),
        ({"missing": "x", "not_missing": "X"}, "can't be both"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(options, message):
    with pytest.raises(InputError, match=message):
        measure_agreement(table_of("aab"), **options)


def test_intervals_resample_whole_procedures_where_the_table_names_them():
    table = table_of(*["aab", "bbb", "ab"] * 8)
    alone = measure_agreement(table, intervals=True)
    assert "take the items as independent" in alone.figures.notes[-1]
    named = table.assign(Operation=table["item"].str[1:].astype(int) // 2)
    assert measure_agreement(named, intervals=True).bootstrap.resampled == "groups"
