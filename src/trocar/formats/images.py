"""Image files: read upright as RGB, written as JPEG with no metadata."""

import hashlib
import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from trocar.dataset import Record, Size
from trocar.errors import InputError
from trocar.formats.text import check_file

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
MAX_PIXELS = 40_000_000
ImageLike = str | Path | Image.Image | NDArray[Any]


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def images_under(folder: Path) -> list[Path]:
    """Every image in a folder and below it, leaving out hidden files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if is_image(path) and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    )


def open_image(path: Path) -> Image.Image:
    """Open an image in its own colour mode, turned upright as its EXIF tag asks."""
    check_file(path, max_mb=200)
    try:
        with Image.open(path) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return ImageOps.exif_transpose(opened)
    except Image.DecompressionBombError:
        raise InputError(f"{path} has more than the limit of {MAX_PIXELS:,} pixels.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} can't be read as an image: {error}.") from None


def read_image(path: Path) -> Image.Image:
    """Read any mode as 8-bit RGB, upright. 16 bits are scaled, not clipped."""
    return _as_rgb(open_image(path), path)


def as_image(given: ImageLike) -> Image.Image:
    """An array is (height, width) or (height, width, 3 or 4), of integers or from 0 to 1."""
    if isinstance(given, str | Path):
        return read_image(Path(given))
    if isinstance(given, Image.Image):
        return _as_rgb(ImageOps.exif_transpose(given), "The image")
    pixels = np.asarray(given)
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)) or not pixels.size:
        raise InputError(
            "An image is a path, a PIL image, or an array of (height, width, 3), and this has "
            f"the shape {pixels.shape}."
        )
    most = 1 if pixels.dtype.kind in "fb" else 65_535 if pixels.dtype == np.uint16 else 255
    if pixels.dtype.kind not in "fbiu" or not 0 <= pixels.min() <= pixels.max() <= most:
        raise InputError(f"The pixels of an array of {pixels.dtype} must be from 0 to {most}.")
    return Image.fromarray((pixels * (255 / most)).round().astype(np.uint8)).convert("RGB")


def _as_rgb(image: Image.Image, name: object) -> Image.Image:
    if image.mode == "F":
        raise InputError(f"{name} holds floating-point values. Save it with 8 or 16 bits.")
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    return image.convert("RGB")


def stored_size(path: Path) -> Size:
    """The size of a study's own frame, which is upright already. Only its header is read."""
    with Image.open(path) as image:
        return image.size


def check_size(record: Record, size: Size) -> None:
    if record.size not in (size, (0, 0)):
        raise InputError(
            f"{record.image} is {size[0]}x{size[1]} when upright, but is listed as "
            f"{record.size[0]}x{record.size[1]}. Was it annotated before it was resized or turned?"
        )


def encode_jpeg(image: Image.Image, quality: int = 95) -> bytes:
    """Only the pixels are kept: a comment or an EXIF field may hold a patient's name."""
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(image)).save(buffer, "JPEG", quality=quality, subsampling=0)
    return buffer.getvalue()


def digest_of(image: Path) -> str:
    """The checksum by which runs and the feature cache recognise an image, wherever it moves."""
    return hashlib.sha256(image.read_bytes()).hexdigest()[:32]
