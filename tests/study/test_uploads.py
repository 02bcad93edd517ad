import zipfile

from trocar.errors import InputError
from trocar.study.folder import UPLOADS
from trocar.study.media import uploads
from trocar.study.opening import create_study


def test_an_archive_with_any_byte_damaged_is_unpacked_or_refused_in_a_sentence(tmp_path):
    with zipfile.ZipFile(tmp_path / "whole.zip", "w", zipfile.ZIP_LZMA) as whole:
        whole.writestr("é.txt", "grasper")
    content, refused = (tmp_path / "whole.zip").read_bytes(), 0
    with create_study(tmp_path / "study", "blank") as study:
        uploads.unfinished_folder(study).mkdir(parents=True)
        for at, byte in enumerate(content):
            archive = study.folder / UPLOADS / f"{at}.zip"
            archive.write_bytes(content[:at] + bytes([byte ^ 0x55]) + content[at + 1 :])
            try:
                uploads.unpack(study, archive)
            except InputError:
                refused += 1
            assert not archive.exists()
    assert refused
