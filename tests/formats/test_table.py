import re
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from trocar.errors import InputError
from trocar.formats.table import marks_missing, numbers, read_table, require_filled, write_table

COLUMNS = {"item": ["item", "frame id"], "label": ["label", "Answer.*"]}
ROWS = [["007", "NA"], ["8", "None"]]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("text", "row_numbers"),
    [
        ("item,label\n007,NA\n8,None", [2, 3]),
        ("\ufeffITEM;Label\r\n007;NA\r\n8;None\r\n", [2, 3]),
        ("label\tx\tFrame_ID\rNA\t1\t007\rNone\t2\t8\r", [2, 3]),
        ('item, label\n"007", "NA"\n 8 , None \n', [2, 3]),
        ("sep=;\nStudy 1, March\n\nitem;label\n007;NA\n\n;\n8;None\n", [5, 8]),
        ("item,label\n007,NA\nitem,label\n8,None\n", [2, 4]),
        ('item,Answer.tool,note,Approve\n007,NA,"two\nlines"\n8,None\n', [2, 3]),
        ('"","item","label"\n"1","007","NA"\n"2","8","None"\n', [2, 3]),
        ('"item" "label"\n"1" "007" "NA"\n"2" "8" "None"\n', [2, 3]),
        ("item\tlabel\n1\t007\tNA\n2\t8\tNone\n", [2, 3]),
    ],
)
def test_tables_as_people_save_them(saved, text, row_numbers):
    table = read_table(saved(text), COLUMNS)
    assert table.to_numpy().tolist() == ROWS
    assert table.index.tolist() == row_numbers


def test_a_workbook_with_a_title(tmp_path):
    cells = [["Study 1", None, None], ["Item", "Label", "x"], ["007", "NA", 1.5], [8, "None", None]]
    pd.DataFrame(cells).to_excel(path := tmp_path / "a.xlsx", header=False, index=False)
    optional = {"x": ["x"], "y": ["y"]}
    assert read_table(path, COLUMNS, optional).to_numpy().tolist() == [
        ["007", "NA", "1.5"],
        ["8", "None", ""],
    ]


def test_a_short_row_has_empty_cells(saved):
    assert read_table(saved("item,label\n1\n"), COLUMNS)["label"].tolist() == [""]


def test_every_program_s_marker_for_a_missing_number():
    markers = ["", "NA", "n/a", "#N/A", "#NULL!", "#DIV/0!", ".", "NaN", "NULL", "-", "?", None]
    assert marks_missing(pd.Series(markers)).all()
    assert not marks_missing(pd.Series(["0", "-1", ".5", "none", "nab", "#1"])).any()


def test_a_failed_look_up_is_no_name(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["item", "label"], ["a", "x"], ["#N/A", "y"]):
        workbook.active.append(row)
    workbook.save(path := tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="row 3: the item is a spreadsheet's error, #N/A"):
        require_filled(read_table(path, COLUMNS), ["item"], path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column 'item' or 'label'"),
        ("item,tool\n1,a\n", "no column 'label'"),
        ("item,label\n\n", "no rows"),
        ("item,label,Label\n1,a,b\n", "could be the label: 'label' or 'Label'"),
        ("item,label\n1,a\n2,b,c\n", "line 3.*Put quotes"),
        ('item,label\n1,"a\n', "not a regular table"),
    ],
)
def test_bad_tables_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text), COLUMNS)


def test_text_is_no_workbook(saved):
    with pytest.raises(InputError, match="not an Excel workbook"):
        read_table(saved("item,label\n1,a\n", "a.xlsx"), COLUMNS)


def test_numbers_take_either_decimal_mark():
    cells = pd.Series(["1.5", "-2,25", "1e2", "1,125"])
    assert numbers(cells, Path("a.csv")).tolist() == [1.5, -2.25, 100, 1.125]


@pytest.mark.parametrize("cell", ["1,125", "1,100.5", "NaN", "inf", "", "about 3"])
def test_a_doubtful_number_is_refused_with_its_row(cell):
    with pytest.raises(InputError, match=f"row 3: .*'{cell}'"):
        numbers(pd.Series(["1", cell], [2, 3], name="x"), Path("a.csv"))


def test_what_is_written_reads_back_but_runs_no_formula(tmp_path):
    labels = ["007", 'a "b", é', "-1", "=1+1", "-x"]
    write_table(path := tmp_path / "a.csv", pd.DataFrame({"item": range(5), "label": labels}))
    assert path.read_text().splitlines()[-3:] == ["2,-1", "3,'=1+1", "4,'-x"]
    assert read_table(path, COLUMNS)["label"].tolist() == labels


@pytest.mark.parametrize("label", ["✓", "≥2", "да", "€"])
def test_a_written_table_is_never_taken_for_another_encoding(tmp_path, label):
    write_table(path := tmp_path / "a.csv", pd.DataFrame({"item": [1, 2], "label": label}))
    assert read_table(path, COLUMNS)["label"].tolist() == [label, label]
    assert pd.read_csv(path).columns.tolist() == ["item", "label"]


def workbook_with_a_stray_cell(folder, cell, dimension):
    """`dimension` takes the place of the tag in which the sheet states its size."""
    workbook = openpyxl.Workbook()
    for row in (["item", "label"], *ROWS):
        workbook.active.append(row)
    workbook.active[cell] = "stray"
    workbook.save(folder / "honest.xlsx")
    path = folder / "a.xlsx"
    with zipfile.ZipFile(folder / "honest.xlsx") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<dimension [^>]*>", dimension, old.read(name)))
    return path


@pytest.mark.parametrize("dimension", [b"", b'<dimension ref="A1"/>', rb"\g<0>"])
def test_a_far_stray_cell_is_refused_in_little_memory(tmp_path, dimension):
    path = workbook_with_a_stray_cell(tmp_path, "XFD40000", dimension)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"50,000,000 cells.*row 40,000 and column 16,384"):
            read_table(path, COLUMNS)
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dimension", [b"", b'<dimension ref="A1"/>'])
def test_a_nearer_stray_cell_is_passed_over(tmp_path, dimension):
    path = workbook_with_a_stray_cell(tmp_path, "XFD3000", dimension)
    assert read_table(path, COLUMNS).to_numpy().tolist() == ROWS


def test_an_old_workbook_is_named_as_such(saved):
    with pytest.raises(InputError, match=r"Save it as \.xlsx"):
        read_table(saved("", "a.xls"), COLUMNS)
