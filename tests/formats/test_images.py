import io

import numpy as np
import pytest
from PIL import Image

from trocar.errors import InputError
from trocar.formats.images import encode_jpeg, read_image


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "png"), ("P", "png"), ("RGBA", "png"), ("CMYK", "jpg")]
)
def test_every_mode_reads_as_rgb(tmp_path, mode, suffix):
    Image.new("RGB", (8, 8), (102, 102, 102)).convert(mode).save(path := tmp_path / f"a.{suffix}")
    assert read_image(path).getpixel((4, 4)) == pytest.approx((102, 102, 102), abs=2)


def test_sixteen_bits_are_scaled(tmp_path):
    Image.fromarray(np.array([[0, 257 * 100, 65535]], np.uint16)).save(tmp_path / "deep.png")
    assert np.asarray(read_image(tmp_path / "deep.png"))[0, :, 0].tolist() == [0, 100, 255]


def test_exif_turns_the_image_and_is_not_stored(tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "Patient Name"})
    Image.new("RGB", (40, 20)).save(tmp_path / "a.jpg", exif=exif, comment="Patient Name")
    stored = encode_jpeg(read_image(tmp_path / "a.jpg"))
    assert Image.open(io.BytesIO(stored)).size == (20, 40)
    assert b"Patient" not in stored


def test_a_broken_or_huge_image_is_named(tmp_path):
    (tmp_path / "broken.png").write_text("no")
    Image.new("1", (7000, 7000)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match=r"broken\.png can't be read"):
        read_image(tmp_path / "broken.png")
    with pytest.raises(InputError, match=r"huge\.png has more than"):
        read_image(tmp_path / "huge.png")
