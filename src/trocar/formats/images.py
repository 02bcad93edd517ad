"""Image files: read upright as RGB, written as JPEG with no metadata."""

import hashlib
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from trocar.dataset import Record, Size
from trocar.errors import InputError, Remedy
from trocar.formats.text import check_file

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
MAX_PIXELS = 40_000_000


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def images_under(folder: Path) -> list[Path]:
    """Every image in a folder and below it, leaving out hidden files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if is_image(path) and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    )


def image_finder(listing: Path, folder: Path | None) -> Callable[[str], Path]:
    """Find the images that a listing names: in `folder`, else beside it or one folder down."""
    home = listing.parent
    folders = [folder] if folder else [home, *sorted(p for p in home.iterdir() if p.is_dir())]

    def find(name: str) -> Path:
        relative = name.replace("\\", "/")
        if (folders[0] / relative).is_file():
            return folders[0] / relative
        found = [place / relative for place in folders[1:] if (place / relative).is_file()]
        if len(found) != 1:
            problem = "is in several folders near it" if found else f"is not in {folders[0]}"
            raise InputError(
                f"{listing} lists the image '{name}', which {problem}.",
                Remedy("Name the folder of images", argument="images"),
            )
        return found[0]

    return find


def open_image(path: Path) -> Image.Image:
    """In its own mode, turned as its EXIF tag asks."""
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
    image = open_image(path)
    if image.mode == "F":
        raise InputError(f"{path} holds floating-point values. Save it with 8 or 16 bits.")
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    return image.convert("RGB")


def stored_size(path: Path) -> Size:
    """Of a study's own frame, which is upright. Only its header is read."""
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
    """What a run and the feature cache know an image by, wherever it moves."""
    return hashlib.sha256(image.read_bytes()).hexdigest()[:32]
