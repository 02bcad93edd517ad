import pytest

from trocar.errors import InputError
from trocar.formats.documents import read_json, read_toml, read_yaml
from trocar.formats.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["a,b\n", "item,worker\r\n1,Zoë\r\n", "item;label\n1;canule à air\n2;vésicule, 5 µm\n"]
)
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
    (tmp_path / "raw").write_bytes(b"\x81\x8d\x98")
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / name, max_mb=1)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_a_russian_table(tmp_path, encoding):
    text = "item;worker;label\r\n1;Иванов;крючок\r\n1;Петрова;зажим\r\n"
    (path := tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_text(path) == text


@pytest.mark.parametrize("label", ["抓钳", "はい", "鉗子", "😀", "👍", "≥2", "✓", "5°"])
@pytest.mark.parametrize("rows", ["1;a;{0}\n", "1;{0};x\r\n2;{0};y\r\n3;b;{0}\r\n"])
def test_a_small_table_in_utf_8_is_never_taken_for_a_code_page(tmp_path, rows, label):
    text = "item;worker;label\n" + rows.format(label)
    (path := tmp_path / "a.csv").write_bytes(text.encode())
    assert read_text(path) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_be_in_the_last_row(tmp_path, encoding):
    text = "item,worker\n" + "1,Ann\n" * 50_000 + "2,Zoë\n"
    (path := tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_text(path) == text


@pytest.mark.parametrize("label", ["✓", "≥2", "😀", "€", "да"])
def test_a_format_that_is_unicode_by_its_specification_is_read_so(tmp_path, label):
    (path := tmp_path / "a").write_bytes(f'a = "{label}"'.encode())
    assert read_toml(path, dict) == {"a": label}
    path.write_bytes(f'{{"a": "{label}"}}'.encode())
    assert read_json(path, dict, "JSON") == read_yaml(path, dict, "YAML") == {"a": label}


def test_such_a_format_in_a_code_page_is_refused(tmp_path):
    (path := tmp_path / "a.toml").write_bytes('a = "Zoë"'.encode("cp1252"))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_toml(path, dict)
