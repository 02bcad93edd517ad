import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from trocar.errors import InputError
from trocar.formats.output_listing import LISTING
from trocar.formats.outputs import Output, adding, check_together
from trocar.report.page import Page, write_page


def write(file, *others, text="first", **settings):
    with Output(file, **settings).replacing() as draft:
        for name in (draft.name, *others):
            (draft.parent / name).parent.mkdir(exist_ok=True)
            (draft.parent / name).write_text(name if name.startswith("images/") else text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LISTING)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def report(path, **tables):
    frames = {name: rows and pd.DataFrame({"n": rows}) for name, rows in tables.items()}
    write_page(path, Page("A report", "", "", []), frames)


def test_only_what_the_last_output_alone_had_is_removed(tmp_path):
    write(tmp_path / "a.json", "images/shared", "images/old", "val/old", "edited")
    write(tmp_path / "b.csv", "images/shared")
    (tmp_path / "images/mine").touch()
    (tmp_path / "edited").write_text("mine")
    write(tmp_path / "a.json", "images/new", text="second")
    images = {"images/shared", "images/mine", "images/new"}
    assert contents(tmp_path).keys() == {"a.json", "b.csv", "edited", *images}
    assert contents(tmp_path)["a.json"] == "second"
    assert not (tmp_path / "val").exists()


def test_a_failed_output_changes_nothing(tmp_path):
    write(tmp_path / "a.json", "old")
    with pytest.raises(FileNotFoundError):
        write(tmp_path / "a.json", "new", "no/such/folder", text="second")
    assert contents(tmp_path) == {"a.json": "first", "old": "first"}


@pytest.mark.parametrize("mine", ["a.json", "z.csv"])
@pytest.mark.parametrize(("earlier", "cause"), [(False, "no record"), (True, "been changed")])
def test_a_users_file_stops_the_whole_output_until_it_is_moved(tmp_path, mine, earlier, cause):
    if earlier:
        write(tmp_path / "a.json", "b.csv", "z.csv")
    (tmp_path / mine).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{mine} .*{cause}"):
        write(tmp_path / "a.json", "b.csv", "z.csv", text="second")
    assert contents(tmp_path) == before
    (tmp_path / mine).unlink()
    write(tmp_path / "a.json", "b.csv", "z.csv", text="second")
    assert set(contents(tmp_path).values()) == {"second"}


def test_the_named_file_is_replaced_and_alone_leaves_no_listing(tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    write(tmp_path / "a.csv", named=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "first")]


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
def test_an_input_is_never_an_output(tmp_path, link):
    (output := (table := tmp_path / "table.csv")).write_text("mine")
    if link:
        link(output := tmp_path / "link.csv", table)
    with pytest.raises(InputError, match="is an input"):
        write(output, named=True, inputs=[table])


@pytest.mark.parametrize(
    "name", ["study.toml", "study.db-wal", "frames/a.json", "run/data.json", "run/scores-val.json"]
)
def test_a_studys_or_a_runs_own_file_is_never_an_output(tmp_path, name):
    (tmp_path / "run").mkdir()
    for sign in ("study.toml", "run/run.json", "run/data.json"):
        (tmp_path / sign).touch()
    with pytest.raises(InputError, match="is reserved for the"):
        write(tmp_path / name, named=True)
    write(tmp_path / "export/data.json", "frames/a.jpg")


def test_two_outputs_cannot_share_a_file(tmp_path):
    with pytest.raises(InputError, match="two outputs"):
        check_together(Output(tmp_path / "a.csv"), Output(tmp_path / "b/../a.csv"))


def test_another_sources_output_is_replaced_only_if_it_is_named(tmp_path):
    write(tmp_path / "a.json", "card.md", source="one")
    with pytest.raises(InputError, match="another study or run"):
        write(tmp_path / "a.json", "card.md", source="two", text="second")
    assert not Output(tmp_path / "a.json", source="two").remove()
    write(tmp_path / "a.json", "card.md", source="two", text="second", named=True)
    assert set(contents(tmp_path).values()) == {"second"}
    assert Output(tmp_path / "a.json", source="two").remove()
    assert list(tmp_path.iterdir()) == []


def test_a_source_adds_to_its_own_files_and_leaves_anothers(tmp_path):
    def describe(name, source, text):
        with adding(tmp_path, [name], source=source) as draft:
            (draft / name).write_text(text)

    for name, source, text in ("a1x", "b1x", "a1y", "c2z"):
        describe(name, source, text)
    with pytest.raises(InputError, match="another study or run"):
        describe("b", "2", "z")
    assert contents(tmp_path) == {"a": "y", "b": "x", "c": "z"}


def test_a_folder_with_the_first_format_of_listing_is_replaced(tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in ("a.json", "old", "../mine"):
        (out / name).write_text("earlier")
    (out / LISTING).write_text(json.dumps({"a.json": ["a.json", "old", "gone", "../mine"]}))
    write(out / "a.json", source="one")
    assert contents(tmp_path) == {"out/a.json": "first", "mine": "earlier"}
    assert json.loads((out / LISTING).read_text())["format"] == 1


def test_a_newer_listing_is_refused(tmp_path):
    (tmp_path / LISTING).write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer Trocar"):
        write(tmp_path / "a.json")


def test_an_output_that_was_interrupted_halfway_is_replaced(tmp_path, monkeypatch):
    write(tmp_path / "a.json", "b", "c")
    move = shutil.move
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", lambda old, new: 1 / (new.name == "b") and move(old, new))
        with pytest.raises(ZeroDivisionError):
            write(tmp_path / "a.json", "b", "c", text="second")
    assert contents(tmp_path) == {"a.json": "first", "b": "second", "c": "first"}
    write(tmp_path / "a.json", "b", "c", text="third")
    assert set(contents(tmp_path).values()) == {"third"}


def test_a_report_leaves_the_users_tables(tmp_path):
    (tmp_path / "absent.csv").write_text("mine")
    report(tmp_path / "index.html", workers=[1], absent=None)
    (tmp_path / "frames.csv").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"frames\.csv"):
        report(tmp_path / "index.html", workers=[2], frames=[2])
    assert contents(tmp_path) == before
    assert before["absent.csv"] == "mine"


def test_a_report_with_no_listing_is_known_by_its_page(tmp_path):
    report(tmp_path / "index.html", workers=[1], old=[1], edited=[1])
    (tmp_path / LISTING).unlink()
    (tmp_path / "edited.csv").write_text("mine")
    with pytest.raises(InputError, match=r"edited\.csv has been changed"):
        report(tmp_path / "index.html", workers=[2], edited=[2])
    report(tmp_path / "index.html", workers=[2])
    assert contents(tmp_path).keys() == {"index.html", "workers.csv", "edited.csv"}
    (tmp_path / "other.html").write_text("<p>Made by Trocar and by me</p>")
    with pytest.raises(InputError, match="no record"):
        report(tmp_path / "other.html")
