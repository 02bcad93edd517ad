import pytest

from trocar.errors import InputError
from trocar.formats.image_finder import ImageFinder


def lay_out(folder, files):
    for name in files.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


@pytest.mark.parametrize(
    ("listing", "name", "files"),
    [
        ("a.xml", "frame_000000", "images/frame_000000.PNG images/frame_000001.PNG"),
        ("a.xml", "case.1", "images/case.1.png"),
        ("a.json", "Frame.PNG", "frame.png"),
        ("a.json", "caf\u00e9.png", "images/cafe\u0301.png"),
        ("a.json", r"..\..\label-studio\media\upload\4\a.png", "images/a.png"),
        ("a.json", r"C:\Users\Al\case2\a.png", "frames/case2/a.png frames/case1/a.png"),
        ("a.json", "/home/al/case2/left/a.png", "case2/left/a.png case1/left/a.png"),
        ("a.json", "/data/local-files/?d=case2/a%2Bb.png", "case2/a+b.png case1/a+b.png"),
        ("a.json", "https://example.org/b/a%28.png?expires=1", "images/a(.png"),
        ("a.json", "images/a.png", "images/train/a.png"),
        ("a.json", "val/a.png", "valid/a.png train/a.png"),
        ("a.json", "a.png", "a.png thumbnails/a.png"),
        ("a.json", "a.png", "x/y/z/a.png .trash/a.png __MACOSX/a.png"),
        ("annotations/instances_val2017.json", "a.png", "val2017/a.png train2017/a.png"),
        ("annotations/keypoints_Validation.json", "a.png", "images/val/a.png images/train/a.png"),
    ],
)
def test_the_first_of_the_files_is_found(tmp_path, listing, name, files):
    lay_out(tmp_path, f"{files} {listing}")
    assert ImageFinder(tmp_path / listing)(name) == tmp_path / files.split()[0]


@pytest.mark.parametrize(
    ("name", "files", "cause"),
    [
        ("a.png", "train/a.png val/a.png", "could be .*train/a.png or .*val/a.png"),
        ("a.png", "masks/a.png images/train/a.png", "could be"),
        ("a", "images/a.png images/a.jpg", "could be"),
        ("/home/al/case2/a.png", "case1/a.png", "in another folder"),
        ("left/a.png", "right/a.png left/b.png", "in another folder"),
        ("test/a.png", "train/a.png", "in another folder"),
        ("a.jpg", "a.png", "is not in or below"),
        ("a" * 300 + "\0", "a.png", "is not in or below"),
    ],
)
def test_no_image_is_guessed(tmp_path, name, files, cause):
    lay_out(tmp_path, files)
    with pytest.raises(InputError, match=cause):
        ImageFinder(tmp_path / "masks.json")(name)


def test_a_subset_or_a_folder_chooses(tmp_path):
    lay_out(tmp_path, "images/Train/a.png images/pilot/a.png")
    find = ImageFinder(tmp_path / "a.xml")
    assert [find("a", subset).parent.name for subset in ("train", "Pilot")] == ["Train", "pilot"]
    told = ImageFinder(tmp_path / "a.xml", tmp_path / "images/pilot")
    assert told("a.png") == told(str(tmp_path / "a.png")) == tmp_path / "images/pilot/a.png"
    with pytest.raises(InputError, match="Put it there") as raised:
        told("b.png")
    assert raised.value.remedy is None


def test_two_names_never_share_an_image(tmp_path):
    lay_out(tmp_path, "images/a.png")
    find = ImageFinder(tmp_path / "a.json")
    assert find("/left/a.png") == find("a.png")
    with pytest.raises(InputError, match="lists both"):
        find("/right/a.png")


def test_copies_and_links_are_one_image(tmp_path):
    lay_out(tmp_path, "elsewhere/a.png here/a.json")
    for name, target in {"images": "elsewhere", "again": "elsewhere", "loop": "here"}.items():
        (tmp_path / "here" / name).symlink_to(tmp_path / target)
    assert ImageFinder(tmp_path / "here/a.json")("a").read_text() == "elsewhere/a.png"
