import json

import pytest

from trocar.errors import InputError
from trocar.formats.export_folder import LISTING, replacing


def export(file, *others):
    with replacing(file) as draft:
        for name in (draft.name, *others):
            (draft.parent / name).parent.mkdir(exist_ok=True)
            (draft.parent / name).write_text("exported")


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")} - {LISTING}


def test_only_what_the_last_export_alone_had_is_removed(tmp_path):
    export(tmp_path / "a.json", "images/shared", "images/old", "val/old")
    export(tmp_path / "b.csv", "images/shared")
    (tmp_path / "images/mine").touch()
    export(tmp_path / "a.json", "images/new")
    images = {"images", "images/shared", "images/mine", "images/new"}
    assert names_in(tmp_path) == {"a.json", "b.csv", *images}


def test_a_failed_export_changes_nothing(tmp_path):
    export(tmp_path / "a.json", "old")
    with pytest.raises(FileNotFoundError):
        export(tmp_path / "a.json", "new", "no/such/folder")
    assert names_in(tmp_path) == {"a.json", "old"}


def test_a_listing_cannot_remove_files_outside_its_folder(tmp_path):
    export(tmp_path / "out/a.json")
    (tmp_path / "mine").touch()
    (tmp_path / "out" / LISTING).write_text(json.dumps({"a.json": ["../mine"]}))
    export(tmp_path / "out/a.json")
    assert (tmp_path / "mine").exists()


def test_a_file_of_the_users_is_never_replaced(tmp_path):
    (tmp_path / "a_train.json").write_text("mine")
    with pytest.raises(InputError, match=r"would replace .*a_train\.json"):
        export(tmp_path / "a.json", "a_train.json")
    assert names_in(tmp_path) == {"a_train.json"}
    assert (tmp_path / "a_train.json").read_text() == "mine"
