"""Tables as R, SPSS, Excel and people write them: the clean result, or a refusal with its cause."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from trocar.errors import InputError
from trocar.workflows.tables import find_consensus, measure_agreement

WIDE = pd.DataFrame(
    {
        "item": ["a", "b", "c", "d"],
        "ann": ["hook", "clip", None, "none"],
        "bo": ["hook", "hook", "clip", "none"],
        "cy": ["hook", "clip", "clip", None],
    }
)
LONG = WIDE.melt("item", var_name="worker", value_name="label")
NUMBERED = WIDE.set_axis(["item", "Rater 1", "Rater 2", "Rater 3"], axis=1)
STEPS = {"hook": "1", "clip": "2", "none": "4"}


def figures(table, **options):
    return replace(measure_agreement(table, **options).figures, notes=())


def csv(table, **options):
    return table.to_csv(**{"index": False} | options)


def as_r_writes(table, separator=",", corner='"",'):
    rows = [[n + 1, *row] for n, row in enumerate(table.to_numpy().tolist())]
    lines = [["NA" if pd.isna(cell) else f'"{cell}"' for cell in row] for row in [table, *rows]]
    return corner + "\n".join(map(separator.join, lines))


CLEAN = figures(LONG.dropna())


@pytest.mark.parametrize(
    "text",
    [
        csv(WIDE),
        csv(WIDE, sep=";", na_rep=" "),
        csv(WIDE, index=True),
        "Pilot, May\n\n" + csv(WIDE.rename(columns={"item": "Video"})),
        csv(WIDE.rename(columns={"item": "picture"})),
        csv(WIDE.rename(columns={"item": ""})),
        csv(WIDE.drop(columns="item")),
        csv(WIDE.assign(item=[1, 2, 3, 4]).rename(columns={"item": "essay"})),
        csv(WIDE.assign(Operation="v1", consensus=WIDE["bo"], notes=["blurred", "", "", ""])),
        csv(NUMBERED.assign(site=["x", "x", "y", "y"], label=WIDE["bo"])),
        as_r_writes(WIDE),
        as_r_writes(LONG),
        as_r_writes(WIDE.drop(columns="item"), " ", corner=""),
        *(csv(LONG, na_rep=marker) for marker in ("#N/A", "#NULL!", ".", "NaN", "<NA>")),
        *(csv(WIDE.replace(STEPS), na_rep=marker) for marker in ("NA", "n/a", "-", "NULL")),
    ],
)
def test_other_shapes_and_markers_give_the_clean_figures(saved, text):
    assert figures(saved(text)) == CLEAN


def test_a_column_a_rater_in_a_workbook_or_a_data_frame(tmp_path):
    WIDE.fillna("#N/A").to_excel(tmp_path / "a.xlsx", index=False)
    expected = find_consensus(LONG).table
    for table in (tmp_path / "a.xlsx", WIDE, WIDE.set_index("item"), LONG.set_index("item")):
        assert find_consensus(table).table.to_dict() == expected.to_dict()
    assert figures(WIDE.drop(columns="item")) == CLEAN


def test_the_notes_say_how_the_table_was_read(saved):
    text = csv(WIDE.assign(phase="x", bo=["Hook", "hook", ".", "none"]))
    assert measure_agreement(saved(text)).figures.notes[:5] == (
        "Read with a column for each rater: ann, bo, cy.",
        "Columns passed over: phase.",
        "Empty labels left out: 2.",
        "Labels marked as missing by '.' left out: 1.",
        "The label 'Hook' is read as 'hook'.",
    )


@pytest.mark.parametrize(
    "table",
    [WIDE.assign(site=["x", "x", "y", "y"]), WIDE.assign(rater1="hook", rater2="clip")],
)
def test_a_column_that_may_be_a_rater_is_asked_about(saved, table):
    with pytest.raises(InputError, match=r"may or may not be one.*`raters`"):
        measure_agreement(saved(csv(table)))
    assert figures(saved(csv(table)), raters=["ann", "Bo", "cy"]) == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,who,tool\n1,ann,x\n1,bo,x\n", "no column 'worker' or 'label'"),
        ("item,a,b\n1,1,1\n1,2,1\n2,1,2\n2,2,2\n", "no column 'worker' or 'label'"),
        (",s1,s2,s3\nrater1,1,2,3\nrater2,1,2,2\n", "a row for each rater"),
        ("item,ann_depth,ann_speed,bo_depth,bo_speed\n1,1,2,1,2\n", "one question at a time"),
        ("item,r1,r2\na,1,2\nb,2,2\nMean,1.5,2\n", "row 4: 'Mean' seems to sum up"),
        ("item,ann,ann,bo\na,1,2,1\nb,2,2,2\n", "two columns headed 'ann'"),
        ("1,2,1\n2,2,1\n2,1,1\n", "has no header"),
        ("item,r1,r2\n,1,2\n", "row 2: the item is empty"),
        ("picture,case,r1,r2\na,v1,1,2\nb,v1,2,2\n", "row 3: an earlier row is also about 'v1'"),
        ("", "no column 'item'"),
    ],
)
def test_what_only_looks_like_a_column_a_rater_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        measure_agreement(saved(text))


@pytest.mark.parametrize(
    ("table", "marker"),
    [
        *((LONG, marker) for marker in ("NA", "N/A", "?", "null", "-99")),
        *((LONG.replace(STEPS), code) for code in ("-99", "-99.0", "-9", "-1", "9", "99", "999")),
    ],
)
def test_what_could_be_a_label_or_a_gap_is_asked_about(saved, table, marker):
    path = saved(csv(table, na_rep=marker))
    with pytest.raises(InputError, match=r"row 4: .* could be an answer.*`missing=.*`not_missing="):
        measure_agreement(path)
    assert figures(path, missing=[marker]) == CLEAN
    assert figures(path, not_missing=[marker]).labels == 12


@pytest.mark.parametrize(
    "labels", ["-1 0 1", "-1 1", "-100 -99 0 99", "1 5 9 10", "0 50 99", "7 8 9", "none None x"]
)
def test_an_ordinary_label_is_not_asked_about(labels):
    table = pd.DataFrame({"label": labels.split()}).rename_axis("worker").assign(item="a")
    assert figures(table).labels == len(table)


def test_ids_that_look_like_gaps_or_numbers_stay_text(saved):
    rows = "".join(f"{item},{worker},x\n" for item in ("NA", "007", "7") for worker in ("NA", "."))
    result = find_consensus(saved(f"item,worker,label\n{rows}"))
    assert result.table["item"].tolist() == ["007", "7", "NA"]
    assert result.workers["worker"].tolist() == [".", "NA"]


@pytest.mark.parametrize(
    ("usual", "other"), [("hook", "Hook"), ("phaco", "Phaco."), ("1", "1.0"), ("a b", "A  b")]
)
def test_two_spellings_are_one_label_in_the_references_too(saved, usual, other):
    path = saved(f"item,worker,label\nf1,a,{other}\nf1,b,{usual}\nf1,c,{usual}\n")
    assert find_consensus(path).table[["label", "confidence"]].to_numpy().tolist() == [[usual, 1]]
    assert measure_agreement(path, pd.Series({"F1": other})).figures.accuracy == 1


def test_two_spellings_are_one_id_unless_both_answer_the_same(saved):
    text = "item,worker,label\n1,ann,x\n1.0,bo,x\n2,Ann,y\n2,bo,y\n"
    found = figures(saved(text))
    assert (found.items, found.workers) == (2, 2)
    with pytest.raises(InputError, match="row 6: 'ann' and 'Ann' could be one name or two"):
        measure_agreement(saved(text + "1,Ann,y\n"))


def test_clicks_with_other_spellings_and_markers(saved):
    text = "item,worker,keypoint,x,y\n1,a,tip,1,1\n1,b,TIP,2,2\n1,c,tip.,3,3\n1,d,tip,#NULL!,.\n"
    path, truth = saved(text + "1,e,tip,-99,-99\n"), saved("item,keypoint,x,y\n1,Tip,2,2", "t.csv")
    with pytest.raises(InputError, match="row 6: '-99' could be an answer"):
        find_consensus(path)
    result = find_consensus(path, "median", truth, missing="-99")
    assert result.table[["keypoint", "x", "y"]].to_numpy().tolist() == [["tip", 2, 2]]
    assert result.notes[-1] == "References learnt from: 1."


def two_parts(heading, first=LONG, second=None):
    second = first.replace({"clip": "hook"}) if second is None else second
    return pd.concat([first.assign(**{heading: "p"}), second.assign(**{heading: "q"})])


@pytest.mark.parametrize("heading", ["criterion", "eye", "date", "Operation"])
@pytest.mark.parametrize("shape", [LONG, WIDE])
def test_a_column_that_tells_repeats_apart_is_named(saved, heading, shape):
    path = saved(csv(two_parts(heading, shape)))
    for function in (measure_agreement, find_consensus):
        with pytest.raises(InputError, match=f"'{heading}' tells apart.*`by='{heading}'`"):
            function(path)
    parts = measure_agreement(path, by=heading)
    assert list(parts) == ["p", "q"]
    assert replace(parts["p"].figures, notes=()) == CLEAN
    merged = find_consensus(path, "majority", by=heading).table
    assert merged.groupby(heading)["label"].agg(" ".join).to_dict() == {
        "p": "hook clip clip none",
        "q": "hook hook hook none",
    }


def test_frames_of_one_number_in_two_videos_are_two_items(saved):
    others = LONG.assign(worker=LONG["worker"] + "2")
    path = saved(csv(two_parts("video", second=others).rename(columns={"item": "frame"})))
    with pytest.raises(InputError, match="'video' tells apart"):
        measure_agreement(path)
    merged = find_consensus(path, columns={"item": "video+frame"}).table
    assert merged["item"].tolist()[3:5] == ["p/d", "q/a"]


def test_a_second_such_column_is_joined_to_the_first():
    table = two_parts("round", two_parts("criterion"))
    with pytest.raises(InputError, match=r"`by='criterion\+round'`"):
        measure_agreement(table, by="criterion")
    assert list(measure_agreement(table, by="criterion+round")) == ["p/p", "p/q", "q/p", "q/q"]


def test_a_procedure_is_not_taken_for_an_item_that_has_an_unknown_heading():
    table = pd.DataFrame({"picture": range(8), "case": "v1", "worker": "a", "label": [*"xy"] * 4})
    with pytest.raises(InputError, match="'picture' tells apart"):
        find_consensus(table)


def test_two_instruments_tips_are_not_repeats(saved):
    rows = "".join(f"1,{w},{tool},tip,{x},0\n" for w in "ab" for tool, x in [("l", 1), ("r", 9)])
    path = saved(f"item,worker,tool,keypoint,x,y\n{rows}")
    with pytest.raises(InputError, match="'tool' tells apart"):
        find_consensus(path)
    assert find_consensus(path, by="tool").table["x"].tolist() == pytest.approx([1, 9])


def test_a_true_repeat_is_not_told_apart_by_its_time_or_its_row_s_number(saved):
    table = pd.concat([LONG.head(1).assign(label="clip"), LONG], ignore_index=True)
    table = table.assign(uuid=np.arange(13) * 7, seconds=[4] + [5] * 12, batch="x")
    result = measure_agreement(saved(csv(table, index=True))).figures
    assert replace(result, notes=()) == CLEAN
    assert "Repeated labels left out: 1." in result.notes[1]


def test_references_are_divided_with_the_table():
    table, truth = two_parts("criterion"), pd.DataFrame({"item": "b", "label": ["clip", "x"]})
    parts = measure_agreement(table, truth.assign(criterion=["P", "Q"]), by="criterion")
    assert [part.figures.accuracy for part in parts.values()] == [1, 0]
    with pytest.raises(InputError, match="no column 'criterion'"):
        measure_agreement(table, truth.head(1), by="criterion")


def test_the_critical_view_of_safety_by_criterion(data):
    with pytest.raises(InputError, match="'criterion' tells apart"):
        measure_agreement(data / "endoscapes" / "cvs.csv")
    parts = measure_agreement(data / "endoscapes" / "cvs.csv", by="criterion")
    kappas = {name: round(part.figures.fleiss_kappa, 3) for name, part in parts.items()}
    assert kappas == {"C1": 0.331, "C2": 0.531, "C3": 0.430}


@pytest.mark.parametrize("name", ["CF", "MS", "web"])
def test_classes_with_numbers_for_names_keep_their_nominal_figures(data, name):
    expected = json.loads((data / "crowd" / "reference.json").read_text())[name]
    found = figures(data / "crowd" / name / "labels.csv")
    for figure in ("percent_agreement", "fleiss_kappa", "krippendorff_alpha"):
        assert getattr(found, figure) == pytest.approx(expected[figure], abs=1e-9)
