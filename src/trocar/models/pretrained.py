"""What every pretrained network needs: pixels as it was trained on them, a name, and a cache."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers.utils.logging import set_tqdm_hook

from trocar.formats.files import make_private


def to_pixels(
    images: Sequence[Image.Image], side_px: int, mean: Tensor, deviation: Tensor
) -> Tensor:
    """(images, 3, side_px, side_px). An image is squeezed square, never cropped."""
    size = side_px, side_px
    resized = np.array([image.resize(size, Image.Resampling.BICUBIC) for image in images])
    return ((torch.from_numpy(resized) / 255 - mean) / deviation).permute(0, 3, 1, 2)


def cache_folder(name: str) -> Path:
    """Only its owner can read it, since features show what the pictures do."""
    root = Path(os.environ.get("TROCAR_CACHE") or Path.home() / ".cache" / "trocar")
    root.mkdir(0o700, parents=True, exist_ok=True)
    make_private(root / name)
    return root / name


@contextmanager
def no_loading_bar() -> Iterator[None]:
    """Reading weights takes an instant. A download still shows its progress."""
    previous = set_tqdm_hook(lambda bar, given, named: bar(*given, **named | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(previous)


def weights_digest(network: torch.nn.Module) -> str:
    """Of the values alone and in any order, since a library may rename a network's parts."""
    parts = (hashlib.sha256(p.detach().numpy().tobytes()).digest() for p in network.parameters())
    return hashlib.sha256(b"".join(sorted(parts))).hexdigest()[:16]
