import pytest

from trocar.errors import InputError
from trocar.formats.videos import find_procedures


@pytest.fixture
def folder(tmp_path):
    for name in ("a/V1.MP4", "a/V2.mov", "b/V1.MP4", "a/notes.txt", "a/._V2.mov"):
        (tmp_path / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "videos" / name).touch()
    return tmp_path / "videos"


def names(procedures):
    return {
        name: [f"{f.parent.name}/{f.name}" for f in files] for name, files in procedures.items()
    }


def test_each_video_in_a_folder_is_a_procedure(folder):
    found = find_procedures([folder / "a", folder / "a" / "V2.mov"])
    assert names(found) == {"V1": ["a/V1.MP4"], "V2": ["a/V2.mov"]}
    with pytest.raises(InputError, match="would both be the procedure 'V1'"):
        find_procedures([folder])


def test_a_manifest_joins_files_in_its_order(folder):
    text = "File;Procedure;Order\na\\V1.MP4;007;10\nb/V1.MP4;NA;1\na/V2.mov;007;9"
    expected = {"007": ["a/V2.mov", "a/V1.MP4"], "NA": ["b/V1.MP4"]}
    (beside := folder / "parts.csv").write_text(text)
    (elsewhere := folder.parent / "parts.csv").write_text(text)
    assert names(find_procedures([], beside)) == expected
    assert names(find_procedures([folder], elsewhere)) == expected
    assert names(find_procedures([folder / "a/V1.MP4"], beside)) == {"007": expected["007"]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a/V1.MP4,y,1", "same file"),
        ("a/V2.mov,X,1", "same procedure and order"),
        ("a/V3.mov,x,2", "there is no"),
        ("a/V2.mov,,2", "procedure is empty"),
        ("a/V2.mov,x,second", "not a number"),
        ("V1.MP4,x,2", "could be"),
    ],
)
def test_a_bad_row_is_named(folder, row, cause):
    (folder / "parts.csv").write_text(f"file,procedure,order\na/V1.MP4,x,1\n{row}")
    with pytest.raises(InputError, match=f"row 3.*{cause}"):
        find_procedures([folder], folder / "parts.csv")
