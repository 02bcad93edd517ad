import pytest

from trocar.errors import InputError
from trocar.formats.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["a,b\n", "item,worker\r\n1,Zoë\r\n", "canule à air, 5 µm, €"])
def test_the_usual_encodings(tmp_path, encoding, text):
    (path := tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(path) == text


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone", "does not exist"),
        (".", "is not a file"),
        ("big", "limit of 1 MB"),
        ("raw", "UTF-8"),
    ],
)
def test_what_is_not_a_text_file_is_refused(tmp_path, name, message):
    (tmp_path / "big").write_bytes(b"a" * (2**20 + 1))
    (tmp_path / "raw").write_bytes(b"\x81\x8d\x90")
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / name, max_mb=1)


@pytest.mark.parametrize("label", ["✓", "≥2", "😀"])
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, label):
    (path := tmp_path / "a.csv").write_bytes(
        (text := f"item,label\n1,{label}\n2,{label}\n").encode()
    )
    assert read_text(path) == text
